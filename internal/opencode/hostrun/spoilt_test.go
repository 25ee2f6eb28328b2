package hostrun_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/doctor"
	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

// fullSetup is valid on both hosts. Names that the user chooses start with "my"; the files' frontmatter is given as JSON.
var fullSetup = map[string]string{
	"opencode.json": `{
"$schema": "https://opencode.ai/config.json", "model": "myprovider/mymodel", "small_model": "myprovider/mymodel", "default_agent": "mylead",
"username": "u", "shell": "sh", "share": "disabled", "snapshot": false, "autoupdate": false, "instructions": ["docs/*.md"], "disabled_providers": ["other"],
"watcher": {"ignore": ["out/**"]}, "skills": {"paths": ["more"]}, "tool_output": {"max_lines": 100, "max_bytes": 9000},
"compaction": {"auto": true, "reserved": 900, "preserve_recent_tokens": 800}, "experimental": {"mcp_timeout": 9000},
"attachment": {"image": {"auto_resize": true, "max_width": 900, "max_height": 900}},
"formatter": {"myformat": {"command": ["true"], "extensions": [".x"], "environment": {"myvar": "v"}, "disabled": false}},
"lsp": {"mylsp": {"command": ["true"], "extensions": [".x"], "env": {"myvar": "v"}, "disabled": false}},
"permission": {"webfetch": "deny", "bash": {"my *": "ask"}, "websearch": "ask"},
"tools": {"glob": false},
"mcp": {
  "mylocal": {"type": "local", "command": ["true"], "environment": {"myvar": "v"}, "cwd": ".", "timeout": 9000},
  "myswitched": {"type": "local", "command": ["true"], "enabled": true, "environment": {"myvar": "v"}, "timeout": 9000},
  "myremote": {"type": "remote", "url": "http://127.0.0.1:9/mcp", "headers": {"myheader": "v"}, "oauth": {"clientId": "c", "scope": "s", "callbackPort": 9}}},
"agent": {"mylead": {"description": "d", "mode": "primary", "model": "myprovider/mymodel", "variant": "v", "prompt": "p", "temperature": 0.5, "top_p": 0.5,
  "steps": 5, "color": "#112233", "hidden": false, "disable": false, "options": {"myoption": 1}, "permission": {"edit": "ask", "task": {"myhelper": "deny"}}}},
"command": {"mycommand": {"template": "t", "description": "d", "agent": "mylead", "model": "myprovider/mymodel", "subtask": false}},
"provider": {"myprovider": {"npm": "@ai-sdk/openai-compatible", "name": "n", "api": "http://127.0.0.1:9", "env": ["MY_KEY"],
  "options": {"baseURL": "http://127.0.0.1:9", "apiKey": "k", "timeout": 9000, "setCacheKey": true},
  "models": {"mymodel": {"id": "i", "name": "n", "family": "f", "tool_call": true, "limit": {"context": 9000, "output": 900},
    "cost": {"input": 1, "output": 2, "cache_read": 1}, "modalities": {"input": ["text"], "output": ["text"]}, "headers": {"myheader": "v"}, "options": {"myoption": 1}}}}}
}`,
	".opencode/agents/myhelper.md":      `{"description": "d", "mode": "subagent", "model": "myprovider/mymodel", "temperature": 0.5, "steps": 5, "hidden": false, "color": "#112233", "permission": {"edit": "ask"}}`,
	".opencode/agents/myplain.md":       `{"description": "d", "mode": "subagent", "model": "myprovider/mymodel", "steps": 5}`,
	".opencode/commands/myfile.md":      `{"description": "d", "agent": "myhelper", "model": "myprovider/mymodel", "subtask": true}`,
	".opencode/skills/myskill/SKILL.md": `{"name": "myskill", "description": "d"}`,
}

// spoil is the full setup with one setting spoilt. A host that takes a wrong value shows its mark.
type spoil struct{ name, file, text, mark string }

func spoils() (all []spoil) {
	for _, file := range slices.Sorted(maps.Keys(fullSetup)) {
		var visit func(path ...string)
		visit = func(path ...string) {
			for _, member := range jsonc.FromJSON(fullSetup[file]).Get(path...).Members() {
				key, text := member.Key(), member.Value.Text()
				add := func(how, mark string, edit func(holder *jsonc.Node)) {
					root := jsonc.FromJSON(fullSetup[file])
					edit(root.Get(path...))
					all = append(all, spoil{fmt.Sprintf("%s %s %s", filepath.Base(file), strings.Join(append(path, key), "."), how), file, root.JSON(), mark})
				}
				wrong := "424242"
				if kind := member.Value.Kind(); kind == jsonc.Number || kind == jsonc.Bool {
					wrong = `"spoilt"`
				}
				if key != "myoption" {
					add("of the wrong type", wrong, func(holder *jsonc.Node) { holder.Set(key, jsonc.FromJSON(wrong)) })
				}
				if !strings.HasPrefix(key, "my") {
					add("misspelt", "", func(holder *jsonc.Node) { holder.Member(key).Rename(key + key[len(key)-1:]) })
				}
				if strings.HasPrefix(text, "my") && key != "name" {
					add("dangling", "", func(holder *jsonc.Node) { holder.Set(key, jsonc.NewString("nowhere")) })
				} else if key == "myhelper" {
					add("dangling", "", func(holder *jsonc.Node) { holder.Member(key).Rename("nowhere") })
				}
				visit(append(slices.Clone(path), key)...)
			}
		}
		visit()
	}
	return all
}

func (s spoil) write(t *testing.T, env paths.Env, folder string) paths.Env {
	env.Dir = filepath.Join(filepath.Dir(env.Dir), folder)
	for file, text := range fullSetup {
		if file == s.file {
			text = s.text
		}
		if strings.HasSuffix(file, ".md") {
			yaml := "---\n"
			for _, member := range jsonc.FromJSON(text).Members() {
				yaml += member.Key() + ": " + strings.ReplaceAll(member.Value.JSON(), `":`, `": `) + "\n"
			}
			text = yaml + "---\nWork.\n"
		}
		hosttest.Write(t, env, file, text)
	}
	return env
}

// complaints are the doctor's errors and warnings, for both hosts.
func complaints(t *testing.T, env paths.Env) (said string) {
	for _, f := range doctor.ExamineConfig(t.Context(), env, doctor.Hosts{}, doctor.Options{}).Findings {
		if f.Severity != finding.Note && !f.Is(finding.CommandMissing) {
			said += f.Code + ": " + f.Message + "\n"
		}
	}
	return said
}

func TestTheDoctorReportsEverySpoiltSetting(t *testing.T) {
	env := hosttest.Scratch(t)
	if said := complaints(t, spoil{}.write(t, env, "valid")); said != "" {
		t.Fatalf("of the valid setup: %s", said)
	}
	all := spoils()
	for _, s := range all {
		if said := complaints(t, s.write(t, env, "spoilt")); said == "" {
			t.Errorf("%s: the doctor is silent", s.name)
		}
	}
	if t.Log(len(all), "spoils"); len(all) < 200 {
		t.Error("too few spoils")
	}
}

// PANTHEON_TEST_SPOILS=all gives the full run.
func TestSpoiltSettingsDoOnTheHostsWhatTheDoctorSays(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, binary hostrun.Binary) {
		env := hosttest.Scratch(t)
		server, err := hostrun.Start(t.Context(), binary, env)
		if err != nil {
			t.Fatal(err)
		}
		defer server.Close()
		counts := map[string]int{}
		for i, s := range append([]spoil{{name: "nothing"}}, spoils()...) {
			if i%23 != 0 && os.Getenv("PANTHEON_TEST_SPOILS") != "all" {
				continue
			}
			project := s.write(t, env, fmt.Sprint(i))
			said, list := complaints(t, project), "config"
			if folder, _, isFile := strings.Cut(strings.TrimPrefix(s.file, ".opencode/"), "s/"); isFile {
				list = folder
			}
			reply, err := server.ListIn(t.Context(), project.Dir, list)
			var refused *hostrun.RefusedError
			if err != nil && !errors.As(err, &refused) {
				t.Fatal(err)
			}
			stops, skips := strings.Contains(said, binary.Host.String()+" does not start"), strings.Contains(said, binary.Host.String()+" skips")
			switch taken := s.mark != "" && strings.Contains(reply.Raw, s.mark); {
			case stops != (refused != nil):
				t.Errorf("%s: the host answers %v, and the doctor %q", s.name, err, said)
			case taken && skips:
				t.Errorf("%s: the host takes it, and the doctor says %q", s.name, said)
			case stops:
				counts["stop the host"]++
			case s.file == "" && !strings.Contains(reply.Raw, "mylead"):
				t.Fatalf("the host has not read the project: %s", reply.Raw)
			case taken:
				counts["are taken"]++
			case s.file != "":
				counts["do nothing"]++
			}
		}
		t.Log(counts)
	})
}
