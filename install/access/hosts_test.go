package access_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

// stack writes seeded layers. OpenCode 1 gets them without the configs' `permissions`, which stop it.
type stack struct {
	*rand.Rand
	host permissions.Host
}

func (s stack) pick(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s stack) action() string {
	return s.pick("*", "pantheon-*", "pantheon-memory_*", "pantheon-memory_*", "pantheon-vision_*", "pantheon-memory_memory_*",
		"pantheon-memory_memory_stats", "pantheon-memory_memory_stats", "pantheon-memory_memory_s*", "*_memory_????", "pantheon-memory_code_query",
		"pantheon-vision_vision_ocr", "*_vision_*", "pantheon_memory_*", "read", "opencode_read_mcp_resource")
}

func (s stack) effect() string { return s.pick("allow", "allow", "deny", "deny", "ask") }

// members are up to four, with different keys, in a syntax that is both JSON and YAML.
func (s stack) members(value func() string) string {
	var keys, members []string
	for range 1 + s.IntN(4) {
		if key := s.action(); !slices.Contains(keys, key) {
			keys, members = append(keys, key), append(members, fmt.Sprintf("%q: %s", key, value()))
		}
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func (s stack) legacyFields() (fields []string) {
	if s.IntN(3) == 0 {
		fields = append(fields, `"tools": `+s.members(func() string { return s.pick("true", "false") }))
	}
	if s.IntN(4) > 0 {
		fields = append(fields, `"permission": `+s.members(func() string {
			return fmt.Sprintf(s.pick(`%q`, `%q`, `%q`, `%q`, `{"*": %q}`, `{"other": %q}`), s.effect())
		}))
	}
	return fields
}

func (s stack) nativeField() string {
	var rules []string
	for range 1 + s.IntN(4) {
		rules = append(rules, fmt.Sprintf(`{"action": %q, "resource": %q, "effect": %q}`, s.action(), s.pick("*", "*", "*", "other"), s.effect()))
	}
	return `"permissions": [` + strings.Join(rules, ", ") + "]"
}

func (s stack) config() string {
	fields := s.legacyFields()
	if native := s.nativeField(); s.IntN(3) == 0 && s.host == permissions.V2 {
		fields = append(fields, native)
	}
	var legacy, native []string
	for _, agent := range []string{"ada", "bo", "build"} {
		if s.IntN(2) == 0 {
			legacy = append(legacy, fmt.Sprintf("%q: {%s}", agent, strings.Join(s.legacyFields(), ", ")))
		}
		if rules := s.nativeField(); s.IntN(5) == 0 {
			if s.host == permissions.V1 {
				rules = ""
			}
			native = append(native, fmt.Sprintf("%q: {%s}", agent, rules))
		}
	}
	fields = append(fields, `"agent": {`+strings.Join(legacy, ", ")+"}", `"agents": {`+strings.Join(native, ", ")+"}")
	return "{\n" + strings.Join(fields, ",\n") + "\n}\n"
}

func (s stack) write(t *testing.T, env paths.Env) {
	var entries []string
	for _, server := range []string{"memory", "resources", "vision"} {
		entries = append(entries, fmt.Sprintf(`"pantheon-%s": {"type": "local", "command": [%q, "serve", %[1]q]}`, server, hosttest.Pantheon(t)))
	}
	hosttest.Write(t, env, "~/.config/opencode/opencode.json", `{"mcp": {`+strings.Join(entries, ", ")+"}}")
	for _, file := range []string{"~/.config/opencode/opencode.jsonc", "opencode.json", "opencode.jsonc", ".opencode/opencode.json"} {
		if s.IntN(3) > 0 {
			hosttest.Write(t, env, file, s.config())
		}
	}
	for _, file := range []string{"~/.config/opencode/agents/ada.md", ".opencode/agents/ada.md", ".opencode/agent/bo.md"} {
		fields := append(s.legacyFields(), "mode: "+s.pick("all", "primary", "subagent"))
		if s.IntN(4) == 0 {
			fields = append(fields, s.nativeField())
		}
		if s.IntN(3) > 0 {
			hosttest.Write(t, env, file, "---\n"+strings.Join(fields, "\n")+"\n---\nWork.\n")
		}
	}
}

// PANTHEON_TEST_STACKS=20 gives the full run.
func TestShowAgreesWithTheHostsOnRandomStacks(t *testing.T) {
	stacks, err := strconv.Atoi(os.Getenv("PANTHEON_TEST_STACKS"))
	if err != nil {
		stacks = 2
	}
	hosttest.EachHost(t, func(t *testing.T, binary hostrun.Binary) {
		cells := map[permissions.Effect]int{}
		for seed := range uint64(stacks) {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				env := hosttest.Scratch(t)
				stack{rand.New(rand.NewPCG(seed, 4)), binary.Host}.write(t, env)
				compareStack(t, env, binary, cells)
			})
		}
		t.Logf("cells: %v", cells)
	})
}

func compareStack(t *testing.T, env paths.Env, binary hostrun.Binary, cells map[permissions.Effect]int) {
	var shown struct {
		Agents    map[string]access.Row
		Resources map[string]permissions.Effect
	}
	output := hosttest.Run(t, env, "permissions", "show", "--json", "--opencode-version", fmt.Sprintf("v%d", binary.Host))
	if err := json.Unmarshal([]byte(output), &shown); err != nil {
		t.Fatal(err)
	}
	probe := hosttest.Probe(t, binary, env)
	setups, _ := access.Resolve(env, binary.Host)
	verdict, err := access.Compare(t.Context(), probe, setups[0])
	if err != nil || len(verdict.Findings) > 0 || verdict.Agents != len(shown.Agents) {
		t.Fatalf("%d agents of %d compared: %v %v", verdict.Agents, len(shown.Agents), verdict.Findings, err)
	}
	for agent, row := range shown.Agents {
		cells[shown.Resources[agent]]++
		for _, server := range []permissions.Server{"pantheon-memory", "pantheon-vision"} {
			for _, effect := range row[server] {
				cells[effect]++
			}
		}
	}
	// A real call tells allow from ask without the host's list of rules.
	outcomes := map[permissions.Effect]hostrun.Outcome{permissions.Allow: hostrun.Succeeded, permissions.Ask: hostrun.Rejected, permissions.Deny: hostrun.Denied}
	for _, agent := range []string{"ada", "build"} {
		if shown.Agents[agent] == nil {
			continue
		}
		conversation, err := probe.Converse(t.Context(), agent)
		if err != nil {
			t.Fatal(err)
		}
		result, err := conversation.Call(t.Context(), "pantheon-memory", "memory_stats", nil)
		if effect := shown.Agents[agent]["pantheon-memory"]["memory_stats"]; err != nil || result.Outcome != outcomes[effect] {
			t.Errorf("%s has %s for memory_stats, but the call gave %+v, %v", agent, effect, result, err)
		}
	}
}

func TestVerifyStartsNoOtherServerAndLeavesNothing(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, binary hostrun.Binary) {
		env := hosttest.Scratch(t)
		config := fmt.Sprintf(`{"mcp": {"other": {"type": "local", "command": ["touch", "started"]},
			"pantheon-memory": {"type": "local", "command": [%q, "serve", "memory"]}}}`, hosttest.Pantheon(t))
		hosttest.Write(t, env, "opencode.json", config)
		cells := map[permissions.Host]string{permissions.V1: "100", permissions.V2: "124"}[binary.Host] // nine tools, and 16 or 22 of the host's actions
		output := hosttest.Run(t, env, "permissions", "verify", "--opencode-bin", binary.Path)
		if !strings.Contains(output, "all "+cells+" cells of 4 agents") || !strings.Contains(output, "nor compared: other") {
			t.Errorf("verify printed:\n%s", output)
		}
		project, _ := os.ReadDir(env.Dir)
		home, _ := os.ReadDir(env.Abs("~"))
		if now, _ := os.ReadFile(env.Abs("opencode.json")); string(now) != config || len(project) != 1 || len(home) != 0 {
			t.Errorf("verify left %v, %v and the config %s", project, home, now)
		}
		hosttest.RequireNoProcess(t, env)
	})
}

func TestCompareReportsRulesThatTheTableLacks(t *testing.T) {
	binary, env := hosttest.Host(t, permissions.V2), hosttest.Scratch(t)
	hosttest.Write(t, env, "opencode.json", fmt.Sprintf(`{"mcp": {"pantheon-vision": {"type": "local", "command": [%q, "serve", "vision"]}}}`, hosttest.Pantheon(t)))
	setups, _ := access.Resolve(env, binary.Host)
	unseen := `OPENCODE_CONFIG_CONTENT={"agent": {"build": {"permission": {"*_ocr": "deny", "*_analyze": "ask", "bash": {"rm *": "ask"}}}}}`
	verdict, err := access.Compare(t.Context(), hosttest.Probe(t, binary, env.With(unseen)), setups[0])
	var messages []string
	for _, f := range verdict.Findings {
		messages = append(messages, f.Message)
	}
	want := []string{"build has deny for vision_ocr on the host, but allow in the table", "build has ask for vision_analyze on the host, but allow in the table",
		`build has ask for bash "rm" on the host, but allow in the table`}
	if err != nil || !slices.Equal(messages, want) {
		t.Errorf("got %q, %v", messages, err)
	}
}

func TestVerifyWorksUnderAProviderLock(t *testing.T) {
	binary := hosttest.Host(t, permissions.V2)
	provider := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the user's own provider was asked") }))
	t.Cleanup(provider.Close)
	for lock, mute := range map[string]bool{
		`"enabled_providers": ["anthropic"], "providers": {"anthropic": {"settings": {"baseURL": "` + provider.URL + `"}}}`: false,
		`"policies": [{"action": "provider.use", "resource": "*", "effect": "deny"}]`:                                       true,
	} {
		env := hosttest.Scratch(t)
		hosttest.Write(t, env, "~/.config/opencode/opencode.json", "{"+lock+"}")
		hosttest.Run(t, env, "install", "--project", "--builtin=false")
		if output := hosttest.Run(t, env, "permissions", "verify", "--opencode-bin", binary.Path); !strings.Contains(output, "It agrees") || strings.Contains(output, "allows no provider") != mute {
			t.Errorf("under %s, verify printed:\n%s", lock, output)
		}
	}
}
