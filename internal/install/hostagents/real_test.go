package hostagents_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
)

// realHost is how to drive one maker's command line.
type realHost struct {
	name, variable, servers string
	spell                   string // of a server's tool, as the model sees it
	shell, write, search    string
	flags                   []string
	prepare                 func(t *testing.T, env paths.Env, model string) paths.Env
	delegate                func(agent, brief string) *call
}

var claudeCode = realHost{
	name: "claude-code", variable: "PANTHEON_TEST_CLAUDE_CODE", servers: ".mcp.json", spell: "mcp__%s__%s", shell: "Bash", write: "Write", search: "Grep",
	prepare: func(t *testing.T, env paths.Env, model string) paths.Env {
		hosttest.Write(t, env, "~/.claude.json", encoded(object{"projects": object{env.Dir: object{"hasTrustDialogAccepted": true}}}))
		hosttest.Write(t, env, "~/.claude/settings.json", `{"enableAllProjectMcpServers": true, "permissions": {"defaultMode": "default", "allow": ["mcp__pantheon-memory"]}}`)
		return env.With("ANTHROPIC_BASE_URL="+model, "ANTHROPIC_API_KEY=unused", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "ENABLE_TOOL_SEARCH=false")
	},
	delegate: func(agent, brief string) *call {
		return &call{"Agent", object{"subagent_type": agent, "description": agent, "prompt": brief, "run_in_background": false}}
	},
}

var gemini = realHost{
	name: "gemini", variable: "PANTHEON_TEST_GEMINI", servers: ".gemini/settings.json", spell: "mcp_%s_%s", shell: "run_shell_command", write: "write_file", search: "grep_search",
	flags: []string{"-m", "gemini-2.5-pro", "--yolo"},
	prepare: func(t *testing.T, env paths.Env, model string) paths.Env {
		hosttest.Write(t, env, "~/.gemini/settings.json", `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}}`)
		hosttest.Write(t, env, "~/.gemini/trustedFolders.json", encoded(object{env.Dir: "TRUST_FOLDER"}))
		// What the host keeps when its user accepts a project's agents.
		accepted := object{}
		files, _ := filepath.Glob(env.Abs(".gemini/agents/*.md"))
		for _, file := range files {
			accepted[strings.TrimSuffix(filepath.Base(file), ".md")] = fmt.Sprintf("%x", sha256.Sum256([]byte(read(t, env, file))))
		}
		hosttest.Write(t, env, "~/.gemini/acknowledgments/agents.json", encoded(object{env.Dir: accepted}))
		return env.With("GOOGLE_GEMINI_BASE_URL="+model, "GEMINI_API_KEY=unused")
	},
	delegate: func(agent, brief string) *call {
		return &call{"invoke_agent", object{"agent_name": agent, "prompt": brief}}
	},
}

var copilot = realHost{
	name: "copilot", variable: "PANTHEON_TEST_COPILOT", servers: ".mcp.json", spell: "%s-%s", shell: "bash", write: "create", search: "grep",
	prepare: func(_ *testing.T, env paths.Env, model string) paths.Env {
		return env.With("COPILOT_OFFLINE=true", "COPILOT_PROVIDER_BASE_URL="+model+"/v1", "COPILOT_MODEL=gpt-4.1", "COPILOT_ALLOW_ALL=true")
	},
	delegate: func(agent, brief string) *call {
		return &call{"task", object{"agent_type": agent, "name": agent, "description": agent, "prompt": brief, "mode": "sync"}}
	},
}

// scribe has what the pack lacks: others' servers, and texts that a host might take for its own syntax.
const scribe = `---
description: "Writes: the manual --- and more"
mode: subagent
steps: 9
permission: {edit: deny, bash: deny, task: deny}
mcp_tools:
  eyes: all
  notes: [memory_list]
---
You are Scribe. Leave ${HOME} as it is.
`

func read(t *testing.T, env paths.Env, file string) string {
	t.Helper()
	data, err := os.ReadFile(env.Abs(file))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func git(t *testing.T, env paths.Env, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "git", args...)
	cmd.Dir, cmd.Env = env.Dir, env.Vars
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("git %v: %v: %s", args, err, out)
	}
}

func (h realHost) install(t *testing.T) paths.Env {
	if os.Getenv(h.variable) == "" {
		t.Skip(h.variable + " names no program")
	}
	t.Parallel()
	env, program := hosttest.Scratch(t), hosttest.Pantheon(t)
	env = env.With("PATH=" + filepath.Dir(program) + string(filepath.ListSeparator) + env.Get("PATH"))
	git(t, env, "init")
	hosttest.Write(t, env, ".pantheon/agents/scribe.md", scribe)
	hosttest.Write(t, env, h.servers, encoded(object{"mcpServers": object{
		"eyes":  object{"command": program, "args": []string{"serve", "vision"}},
		"notes": object{"command": program, "args": []string{"serve", "memory"}},
	}}))
	hosttest.Run(t, env, "install", "--project", "--builtin", "--host", h.name, "--with-agents")
	return env
}

func (h realHost) run(t *testing.T, env paths.Env, script func(turn) *call, args ...string) {
	t.Helper()
	var one sync.Mutex
	env = h.prepare(t, env, startModel(t, func(asked turn) *call {
		one.Lock()
		defer one.Unlock()
		if asked.tools == nil {
			return nil
		}
		next := script(asked)
		if next == nil && slices.Contains(asked.tools, "complete_task") {
			return &call{"complete_task", object{"result": "done"}}
		}
		return next
	}))
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, os.Getenv(h.variable), append(slices.Clone(h.flags), args...)...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = env.Dir, env.Vars, 10*time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

// declared reads an agent's source, and none of what install has made of it.
func (h realHost) declared(t *testing.T, agent string) (tools []string) {
	source := roster.BuiltinText(agent)
	if source == nil {
		source = []byte(scribe)
	}
	doc, err := frontmatter.Parse(source)
	if err != nil {
		t.Fatal(err)
	}
	for _, server := range doc.Fields.Get("mcp_tools").Members() {
		names, _ := server.Value.Strings()
		if own, _ := catalog.Find(strings.Replace(server.Key(), "eyes", "pantheon-vision", 1)); server.Value.Text() == "all" {
			names = own.ToolNames("")
		}
		for _, name := range names {
			tools = append(tools, fmt.Sprintf(h.spell, server.Key(), name))
		}
	}
	return slices.Sorted(slices.Values(tools))
}

func (h realHost) wantDeclared(t *testing.T, agent string, offered []string) {
	t.Helper()
	ofServer := regexp.MustCompile(`^mcp_|-`)
	got := slices.DeleteFunc(slices.Sorted(slices.Values(offered)), func(tool string) bool { return !ofServer.MatchString(tool) })
	if want := h.declared(t, agent); !slices.Equal(got, want) {
		t.Errorf("%s is offered %v, and declares %v", agent, got, want)
	}
}

func TestEachRealHostOffersEachAgentExactlyItsTools(t *testing.T) {
	agents, briefed := append(roster.BuiltinNames(), "scribe"), regexp.MustCompile(`BRIEF-(\w+)`)
	builders, readers := strings.Fields("aphrodite demeter hephaestus hermes prometheus talos"), strings.Fields("iris nyx themis")
	for _, h := range []realHost{claudeCode, gemini, copilot} {
		t.Run(h.name, func(t *testing.T) {
			env, last := h.install(t), map[string]turn{}
			tries := []*call{
				{fmt.Sprintf(h.spell, "pantheon-memory", "memory_store"), object{"key": "undeclared", "value": "never stored"}},
				{fmt.Sprintf(h.spell, "pantheon-memory", "memory_search"), object{"query": "lighthouse"}},
			}
			hosttest.Run(t, env, "memory", "store", "the lighthouse is painted vermilion")
			h.run(t, env, func(asked turn) *call {
				done := len(asked.results)
				if strings.Contains(asked.user, "CALL-THEM-ALL") && done < len(agents) {
					return h.delegate(agents[done], "BRIEF-"+agents[done])
				} else if match := briefed.FindStringSubmatch(asked.user); match != nil && !strings.Contains(asked.user, "CALL-THEM-ALL") {
					if last[match[1]] = asked; match[1] == "apollo" && done < len(tries) {
						return tries[done]
					}
				}
				return nil
			}, "-p", "CALL-THEM-ALL")
			for _, agent := range agents {
				seen := last[agent]
				h.wantDeclared(t, agent, seen.tools)
				if !strings.Contains(strings.ToLower(seen.body), "you are "+agent) {
					t.Errorf("%s did not get its prompt", agent)
				}
				builds := slices.Contains(builders, agent)
				if slices.Contains(seen.tools, h.write) != builds || slices.Contains(seen.tools, h.shell) != (builds || slices.Contains(readers, agent)) {
					t.Errorf("%s has %v", agent, seen.tools)
				}
				if delegates := slices.Contains(seen.tools, h.delegate("", "").name); delegates != (agent == "zeus" && h.name != gemini.name) {
					t.Errorf("%s has %v", agent, seen.tools)
				}
			}
			if apollo := last["apollo"]; len(apollo.results) != 2 || !strings.Contains(apollo.results[1], "vermilion") || !slices.Contains(apollo.tools, h.search) {
				t.Errorf("apollo has %v, and got %v", apollo.tools, apollo.results)
			}
			if stored := hosttest.Run(t, env, "memory", "list"); strings.Contains(stored, "undeclared") {
				t.Errorf("apollo stored a memory: %s", stored)
			}
		})
	}
}

func TestZeusLeadsWithHisOwnTools(t *testing.T) {
	for _, h := range []realHost{claudeCode, copilot} {
		t.Run(h.name, func(t *testing.T) {
			var zeus, hermes turn
			h.run(t, h.install(t), func(asked turn) *call {
				if !strings.Contains(asked.user, "LEAD-THIS") {
					hermes = asked
					return nil
				}
				if zeus = asked; len(asked.results) == 0 {
					return h.delegate("hermes", "Build it.")
				} else if len(asked.results) == 1 && h.name == claudeCode.name {
					return h.delegate("general-purpose", "Build it.")
				}
				return nil
			}, "--agent", "zeus", "-p", "LEAD-THIS")
			h.wantDeclared(t, "zeus", zeus.tools)
			h.wantDeclared(t, "hermes", hermes.tools)
			if slices.Contains(zeus.tools, h.shell) || h.name == claudeCode.name && !strings.Contains(strings.Join(zeus.results, ""), "'general-purpose' not found") {
				t.Errorf("zeus has %v, and got %v", zeus.tools, zeus.results)
			}
		})
	}
}

func TestACommandReachesItsAgent(t *testing.T) {
	for _, h := range []realHost{claudeCode, gemini} {
		t.Run(h.name, func(t *testing.T) {
			var first turn
			h.run(t, h.install(t), func(asked turn) *call {
				first = asked
				return nil
			}, "-p", "/pantheon-plan a new lighthouse")
			if !strings.Contains(first.user, `ask for one.\n\na new lighthouse`) {
				t.Errorf("the model was asked %s", first.user)
			}
			if h.name == claudeCode.name {
				h.wantDeclared(t, "athena", first.tools)
			} else if !strings.Contains(first.user, "subagent athena") || !strings.Contains(first.body, "pantheon-test-first") {
				t.Errorf("no agent or no skills in %s", first.body)
			}
		})
	}
}
