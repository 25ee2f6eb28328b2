package access_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/internal/install/explain"
	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

// world writes seeded rules, and makes seeded calls that touch nothing but its own scratch folders.
type world struct {
	stack
	env paths.Env
}

// patterns is a `permission` value: one effect, or some of the resources with an effect each.
func (w world) patterns(resources ...string) string {
	if w.IntN(8) == 0 {
		return strconv.Quote(w.effect())
	}
	var members []string
	if w.IntN(2) == 0 {
		members = append(members, `"*": `+strconv.Quote(w.pick("allow", "ask", "ask", "deny")))
	}
	for _, at := range w.Perm(len(resources))[:min(len(resources), 2+w.IntN(5))] {
		members = append(members, fmt.Sprintf("%q: %q", resources[at], w.effect()))
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func (w world) permission() string {
	files := []string{"src/*", "*.txt", "**/a.txt", "docs/?.md", "*.env", "~/notes/*", w.env.Dir + "/src/*", "../*", "a.txt", "*/notes/*"}
	var members []string
	for _, member := range [][2]string{
		{"bash", w.patterns("echo *", "echo a", "ls", "ls *", "touch *", "cat *", "* > *", "true", "wc*", "A=1 *", "*.txt", "pwd", "cd *", "mkdir *")},
		{"edit", w.patterns(files...)}, {"read", w.patterns(files...)},
		{"external_directory", w.patterns("~/notes/*", "*/other/*", w.env.Abs("~/other")+"/*", "~/*")},
		{"task", w.patterns("ada", "bo", "gen*", "?y", "build")},
	} {
		if w.IntN(3) > 0 {
			members = append(members, fmt.Sprintf("%q: %s", member[0], member[1]))
		}
	}
	return "{" + strings.Join(members, ", ") + "}"
}

var worldFiles = []string{"a.txt", "src/a.txt", "src/deep/b.go", "docs/x.md", "x.env", "~/notes/a.txt", "~/other/b.md"}

func (w world) write(t *testing.T) {
	for _, file := range worldFiles {
		hosttest.Write(t, w.env, file, "text\n")
	}
	if output, err := exec.Command("git", "init", "-q", w.env.Dir).CombinedOutput(); err != nil {
		t.Fatal(err, string(output))
	}
	var policies []string
	for range w.IntN(3) {
		resource := w.pick("shell:touch *", "edit:docs/*", "read:*.txt", "subagent:bo", "shell:*wc*", "*:src/deep/*")
		policies = append(policies, fmt.Sprintf(`{"action": "tool.use", "resource": %q, "effect": "deny"}`, resource))
	}
	depth, inner, outer := 1+w.IntN(2), "", strings.Join(policies, ", ")
	if w.IntN(2) == 0 && w.host == permissions.V2 {
		inner, outer = outer, inner // OpenCode 1 does not start with those
	}
	hosttest.Write(t, w.env, "opencode.json", fmt.Sprintf(`{"permission": %s, "subagent_depth": %d, "experimental": {"subagent_depth": %[2]d, "policies": [%s]}, "policies": [%s],
		"agent": {"ada": {"mode": "all", "permission": %s}, "cy": {"mode": "primary", "permission": %s}, "lead": {"mode": "primary", "permission": {"task": "allow"}}}}`,
		w.permission(), depth, inner, outer, w.permission(), w.permission()))
	hosttest.Write(t, w.env, ".opencode/agents/bo.md", "---\ndescription: Works\nmode: subagent\npermission: "+w.permission()+"\n---\nWork.\n")
}

func (w world) file() string {
	file := w.pick(worldFiles...)
	if file[0] == '~' || w.IntN(2) == 0 {
		return w.env.Abs(file)
	}
	return w.pick("", "", "./", "src/../") + file
}

func (w world) line() string {
	command := func() string {
		return w.pick("echo a", "echo 'a && ls'", "ls", "ls -a", "true", "pwd", "touch out.txt", "cat "+w.file(), "A=1 ls", "echo a > out", "wc -l a.txt",
			"mkdir -p src", "cd src", "cd "+w.env.Abs("~/notes"), "echo $(pwd)", "> out", "ls "+w.file())
	}
	return fmt.Sprintf(w.pick("%s%.0s", "%s%.0s", "%s && %s", "%s; %s", "%s | %s", "%s || %s", "(%s) && %s", "echo \"$(%s)\"; %s", "if %s; then %s; fi"), command(), command())
}

// question is a key and a resource for explain.
func (w world) question() (key, resource string) {
	switch key = w.pick("bash", "bash", "bash", "edit", "read", "task"); key {
	case "bash":
		return key, w.line()
	case "task":
		return key, w.pick("ada", "bo", "cy", "general", "build")
	}
	return key, w.file()
}

// call is the same as the model would send it.
func (w world) call(key, resource string) hostrun.ToolCall {
	pathKey := map[permissions.Host]string{permissions.V1: "filePath", permissions.V2: "path"}[w.host]
	switch key {
	case "bash":
		return hostrun.ToolCall{Name: w.host.Action(key), Arguments: map[string]any{"command": resource, "description": "a test"}}
	case "edit":
		return hostrun.ToolCall{Name: "write", Arguments: map[string]any{pathKey: resource, "content": "text\n"}}
	case "read":
		return hostrun.ToolCall{Name: "read", Arguments: map[string]any{pathKey: resource}}
	}
	agentKey := map[permissions.Host]string{permissions.V1: "subagent_type", permissions.V2: "agent"}[w.host]
	return hostrun.ToolCall{Name: w.host.Action(key), Arguments: map[string]any{agentKey: resource, "description": "a test", "prompt": "Say done."}}
}

// effectOf reads a call whose prompts were all accepted. It fails the test on one that failed for another reason than access.
func effectOf(t *testing.T, key string, result hostrun.Result) permissions.Effect {
	refused := key == "task" && result.Outcome == hostrun.Failed && (strings.Contains(result.Output, "depth limit") || strings.Contains(result.Output, "cannot run as a subagent"))
	switch {
	case result.Outcome == hostrun.Denied || refused:
		return permissions.Deny
	case result.Outcome != hostrun.Succeeded:
		t.Errorf("the call failed: %+v", result)
	case len(result.Prompts) > 0:
		return permissions.Ask
	}
	return permissions.Allow
}

// PANTHEON_TEST_CALLS=300 gives the full run.
func TestExplainAgreesWithTheHostsOnCallsThatAreMade(t *testing.T) {
	const perAgent, perWorld = 6, 30
	calls, err := strconv.Atoi(os.Getenv("PANTHEON_TEST_CALLS"))
	if err != nil {
		calls = perWorld
	}
	hosttest.EachHost(t, func(t *testing.T, binary hostrun.Binary) {
		made := map[string]int{}
		for seed := range uint64(calls / perWorld) {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				w := world{stack{rand.New(rand.NewPCG(seed, 14)), binary.Host}, hosttest.Scratch(t)}
				w.write(t)
				probe := hosttest.Probe(t, binary, w.env)
				for _, q := range []explain.Question{{Agent: "ada"}, {Agent: "cy"}, {Agent: w.pick("build", "plan")}, {Agent: "ada", Delegated: true}, {Agent: "bo", Delegated: true}} {
					w.compareCalls(t, probe, q, perAgent, made)
				}
			})
		}
		t.Logf("calls: %v", made)
	})
}

func (w world) compareCalls(t *testing.T, probe *hostrun.Probe, q explain.Question, calls int, made map[string]int) {
	setups, _ := access.Resolve(w.env, w.host)
	// Where a policy keeps all work from the agent, it is asked itself.
	first := q.Agent
	if q.Delegated = q.Delegated && setups[0].Gates("lead").Decide(w.host.Action("task"), q.Agent).Effect == permissions.Allow; q.Delegated {
		first = "lead"
	}
	conversation, err := probe.Converse(t.Context(), first)
	if err == nil && q.Delegated {
		conversation, err = conversation.Delegate(t.Context(), q.Agent)
	}
	if err != nil {
		t.Fatal(err)
	}
	conversation.AllowPrompts = true
	for range calls {
		q.Tool, q.Resource = w.question()
		answers, err := explain.Ask(t.Context(), w.env, setups, q)
		if err != nil {
			t.Fatal(err)
		}
		result, err := conversation.Use(t.Context(), w.call(q.Tool, q.Resource))
		if err != nil {
			t.Fatal(err)
		}
		got := effectOf(t, q.Tool, result)
		made[q.Tool+" "+string(got)]++
		if got != answers[0].Rule.Effect {
			t.Errorf("%+v: the host gave %s (%.300s; %v), and explain %+v", q, got, result.Output, result.Prompts, answers[0].Checks)
		}
	}
}

func TestTheHostsKeepTheRulesThatAPolicyNeeds(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, binary hostrun.Binary) {
		env := hosttest.Scratch(t)
		hosttest.Write(t, env, "~/.config/opencode/opencode.json", `{"agent": {"build": {"permission": {"bash": "ask"}}}}`)
		hosttest.Write(t, env, "opencode.json", `{"agent": {"ada": {"permission": {"bash": {"*": "allow", "echo b": "deny"}}}}}`)
		hosttest.Write(t, env, ".pantheon/policy.yml", `rules:
  - never: {action: bash, resource: "touch *"}
  - {ask_first: {action: bash, resource: "echo *"}, agents: [ada]}
  - {never: {action: edit}, agents: [ada]}
  - {never: {action: task, resource: general}, except: [plan]}
`)
		hosttest.Run(t, env, "install", "--project", "--builtin=false", "--no-mcp")
		probe, w := hosttest.Probe(t, binary, env), world{stack{host: binary.Host}, env}
		for agent, rows := range map[string][][3]string{
			"build": {{"bash", "ls", "ask"}, {"bash", "ls && touch x", "deny"}, {"task", "general", "deny"}, {"edit", "a.txt", "allow"}},
			"ada":   {{"bash", "ls", "allow"}, {"bash", "touch x", "deny"}, {"bash", "echo a", "ask"}, {"bash", "echo b", "deny"}, {"edit", "a.txt", "deny"}},
		} {
			conversation, err := probe.Converse(t.Context(), agent)
			if err != nil {
				t.Fatal(err)
			}
			conversation.AllowPrompts = true
			for _, row := range rows {
				result, err := conversation.Use(t.Context(), w.call(row[0], row[1]))
				if err != nil || string(effectOf(t, row[0], result)) != row[2] {
					t.Errorf("%s %v: %+v, %v", agent, row, result, err)
				}
			}
		}
	})
}
