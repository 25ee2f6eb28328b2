package migrate

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

// probeFolder differs from run to run.
var probeFolder = regexp.MustCompile(`pantheon-probe-\d+`)

// hostView is what a real host made of a project.
type hostView struct {
	agents []hostrun.Agent
	// config is the file as OpenCode 2 normalised it; nil when it skipped the file.
	config      map[string]any
	diagnostics []string
}

// askHost starts a host on the files, with every server switched off.
func askHost(t *testing.T, host permissions.Host, env paths.Env, files []File) (view hostView) {
	t.Helper()
	var servers []string
	for _, file := range files {
		hosttest.Write(t, env, file.Name, string(file.Data))
		for _, entry := range opencode.Entries(file.layer().Config) {
			servers = append(servers, entry.Key())
		}
		// OpenCode 1 does not start when a {file:…} is missing.
		for _, reference := range opencode.Placeholders().FindAllStringSubmatch(string(file.Data), -1) {
			if name := reference[2]; reference[1] == "file" && filepath.IsLocal(strings.TrimPrefix(name, "~/")) {
				hosttest.Write(t, env, name, "text")
			}
		}
	}
	ctx := context.Background()
	probe, err := hostrun.StartProbe(ctx, hosttest.Host(t, host), env, servers...)
	if err != nil {
		t.Fatal(err)
	}
	defer probe.Close()
	if view.agents, err = probe.Agents(ctx); err != nil {
		t.Fatalf("%s does not start: %v", host, err)
	}
	for _, agent := range view.agents {
		for i, rule := range agent.Rules {
			agent.Rules[i].Resource = probeFolder.ReplaceAllString(rule.Resource, "probe")
		}
	}
	if host == v1 {
		return view
	}
	sources, err := probe.Config(ctx)
	if err != nil {
		t.Fatal(err)
	}
	for _, source := range gjson.ParseBytes(sources).Array() {
		if filepath.Base(source.Get("path").Str) == files[0].Name {
			if err := json.Unmarshal([]byte(probeFolder.ReplaceAllString(source.Get("info").Raw, "probe")), &view.config); err != nil {
				t.Fatal(err)
			}
		}
	}
	view.diagnostics = skippedIn(t, probe.LogDir())
	return view
}

// skippedIn are the log's warnings about a place in a config, or about an agent, each once.
func skippedIn(t *testing.T, dir string) (warnings []string) {
	time.Sleep(1200 * time.Millisecond) // the host writes its log in batches
	field := func(line, key string) string {
		match := regexp.MustCompile(`(?:^| )` + key + `=("(?:[^"\\]|\\.)*"|\S*)`).FindStringSubmatch(line)
		if match == nil {
			return ""
		}
		return strings.Trim(match[1], `"`)
	}
	logs, _ := filepath.Glob(filepath.Join(dir, "*.log"))
	if len(logs) == 0 {
		t.Fatal("the host wrote no log")
	}
	for _, log := range logs {
		text, err := os.ReadFile(log)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			level, message, path := field(line, "level"), field(line, "message"), field(line, "path")
			if (level == "WARN" || level == "ERROR") && (path != "" || strings.Contains(message, "agent")) && !slices.Contains(warnings, message+" "+path) {
				warnings = append(warnings, message+" "+path)
			}
		}
	}
	return warnings
}

// leaves names each value by its path, so that an empty container is like a missing one.
func leaves(into map[string]any, path string, value any) map[string]any {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			leaves(into, path+"/"+key, inner)
		}
	case []any:
		for i, inner := range value {
			leaves(into, fmt.Sprint(path, "/", i), inner)
		}
	default:
		into[path] = value
	}
	return into
}

// requireSameOnV2 reports whether OpenCode 2 accepts the old config.
func requireSameOnV2(t *testing.T, before, after []File) bool {
	env := hosttest.Scratch(t)
	was := askHost(t, v2, env, before)
	if was.config == nil {
		return false
	}
	now := askHost(t, v2, env, after)
	if !reflect.DeepEqual(was.agents, now.agents) {
		t.Errorf("agents were\n%v\nand are\n%v", was.agents, now.agents)
	}
	old, converted := leaves(map[string]any{}, "", was.config), leaves(map[string]any{}, "", now.config)
	all := maps.Clone(old)
	maps.Copy(all, converted)
	for path := range all {
		// OpenCode 2 ignores the depth where OpenCode 1 has it.
		if old[path] != converted[path] && (path != "/experimental/subagent_depth" || old[path] != nil) {
			t.Errorf("%s was %v and is %v", path, old[path], converted[path])
		}
	}
	for _, diagnostic := range now.diagnostics {
		if !slices.Contains(was.diagnostics, diagnostic) {
			t.Errorf("new in the log: %s", diagnostic)
		}
	}
	t.Logf("%d agents, %d settings; %d diagnostics before, %d after", len(now.agents), len(all), len(was.diagnostics), len(now.diagnostics))
	return true
}

func samples(t *testing.T) []File {
	return []File{config(sample(t, "v1.jsonc")), agent("scout", sample(t, "v1.md"))}
}

func TestTheRealV2ResolvesTheSameAfterConverting(t *testing.T) {
	t.Parallel()
	if !requireSameOnV2(t, samples(t), convert(t, v2, samples(t)...).Files) {
		t.Error("OpenCode 2 skipped the sample")
	}
}

func TestTheRealV1DecidesTheSameAfterARoundTrip(t *testing.T) {
	t.Parallel()
	env, back := hosttest.Scratch(t), convert(t, v1, convert(t, v2, samples(t)...).Files...)
	was, now := askHost(t, v1, env, samples(t)), askHost(t, v1, env, back.Files)
	if !reflect.DeepEqual(was.agents, now.agents) {
		t.Errorf("agents were\n%v\nand are\n%v", was.agents, now.agents)
	}
}

// eachCollected runs test on the configs in the folder that PANTHEON_TEST_CONFIGS names.
func eachCollected(t *testing.T, test func(*testing.T, []File)) {
	dir := os.Getenv("PANTHEON_TEST_CONFIGS")
	if dir == "" {
		t.Skip("PANTHEON_TEST_CONFIGS names no folder of configs")
	}
	names, _ := filepath.Glob(filepath.Join(dir, "*.json*"))
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			data, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			test(t, []File{config(string(data))})
		})
	}
}

func TestCollectedConfigsSurviveARoundTrip(t *testing.T) {
	eachCollected(t, func(t *testing.T, before []File) {
		there := convert(t, v2, before...).Files
		back := convert(t, v1, there...).Files
		requireComments(t, before[0], there[0])
		requireComments(t, before[0], back[0])
		requireSameDecisions(t, v2, before[0], back[0])
		differences := Compare(before, back)
		if len(differences) > 0 && len(Prove(v2, before, there).Differences) > 0 {
			t.Skipf("the hosts read it differently, so converting needs --force: %v", differences)
		} else if len(differences) > 0 {
			t.Errorf("decisions differ, and the proof did not say so: %v", differences)
		}
	})
}

func TestCollectedConfigsOnTheRealV2(t *testing.T) {
	eachCollected(t, func(t *testing.T, before []File) {
		if !requireSameOnV2(t, before, convert(t, v2, before...).Files) {
			t.Skip("OpenCode 2 does not accept it")
		}
	})
}

func TestCollectedConfigsOnTheRealV1(t *testing.T) {
	eachCollected(t, func(t *testing.T, before []File) {
		direct, back := convert(t, v1, before...), convert(t, v1, convert(t, v2, before...).Files...)
		askHost(t, v1, hosttest.Scratch(t), back.Files)
		if direct.Changed {
			askHost(t, v1, hosttest.Scratch(t), direct.Files)
		}
	})
}
