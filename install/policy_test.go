package install

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc/jsonctest"
	"github.com/pantheon/pantheon/permissions"
)

const policyFile = ".pantheon/policy.yml"

func policyOf(rules ...string) string { return "rules:\n  - " + strings.Join(rules, "\n  - ") + "\n" }

type demand struct {
	kind, action, resource, agents string
}

func (d demand) limits(agent string, call opencode.Call) (permissions.Effect, bool) {
	binds := d.agents == "" || strings.Contains(d.agents, agent) != strings.Contains(d.agents, "except")
	return map[string]permissions.Effect{"never": permissions.Deny, "ask_first": permissions.Ask}[d.kind],
		binds && permissions.Match(d.action, call.Action) && permissions.Match(d.resource, call.Resource)
}

func drawDemands(t *rapid.T) (demands []demand, text string) {
	var rules []string
	for range rapid.IntRange(1, 3).Draw(t, "demands") {
		d := rapid.SampledFrom([]demand{
			{action: "bash", resource: "git push*"}, {action: "bash", resource: "*"}, {action: "edit", resource: "*"}, {action: "edit", resource: "*.go"},
			{action: "read", resource: "*.key"}, {action: "read", resource: "*"}, {action: "*_search", resource: "*"}, {action: "other_*", resource: "*"}, {action: "task", resource: "general"},
		}).Draw(t, "call")
		d.kind = rapid.SampledFrom([]string{"never", "ask_first"}).Draw(t, "kind")
		d.agents = rapid.SampledFrom([]string{"", ", agents: [scout, plan]", ", except: [scout]"}).Draw(t, "agents")
		demands, rules = append(demands, d), append(rules, fmt.Sprintf("{%s: {action: %q, resource: %q}%s}", d.kind, d.action, d.resource, d.agents))
	}
	return demands, policyOf(rules...)
}

func TestThePolicysRulesHoldLoosenNothingAndLeaveNoTrace(t *testing.T) {
	parent := t.TempDir()
	calls := []opencode.Call{
		{Action: "bash", Resource: "git push"}, {Action: "bash", Resource: "ls"}, {Action: "edit", Resource: "a.go"}, {Action: "edit", Resource: "a.md"},
		{Action: "read", Resource: "a.key"}, {Action: "read", Resource: ".env"}, {Action: "read", Resource: "mcp:pantheon-resources:x"}, {Action: "task", Resource: "general"},
		{Action: "task", Resource: "explore"}, {Action: search, Resource: "*"}, {Action: "other_search", Resource: "*"}, {Action: "other_x", Resource: "*"},
	}
	jsonctest.Check(t, func(t *rapid.T) {
		s := drawScratch(t, parent)
		plain := over(t, NewPlan(s.Scope), installWith(Options{}))
		demands, policy := drawDemands(t)
		s.write(policyFile, policy)
		held := over(t, NewPlan(s.Scope), installWith(Options{}))
		text, _ := held.Read(s.abs("opencode.json"))
		asks := strings.Contains(policy, "ask_first")
		for _, host := range opencode.Hosts() {
			before, after := (&opencode.Loader{Files: plain}).ResolvePlaces(host, s.Places(host)), (&opencode.Loader{Files: held}).ResolvePlaces(host, s.Places(host))
			if before.Starts() != after.Starts() || !slices.Equal(before.AgentNames(), after.AgentNames()) {
				t.Fatalf("%s has other agents, or does not start:\n%s", host, text)
			} else if !after.Starts() {
				continue
			}
			for _, agent := range after.AgentNames() {
				for _, call := range calls {
					want := before.Gates(agent).Decide(host.Action(call.Action), call.Resource).Effect
					for _, d := range demands {
						if limit, applies := d.limits(agent, call); applies && want.Looser(limit) {
							want = limit
						}
					}
					// One block serves both hosts, so an ask stays under what either of them denies.
					if got := after.Gates(agent).Decide(host.Action(call.Action), call.Resource).Effect; got.Looser(want) || got != want && !asks {
						t.Fatalf("%s: %s has %s for %v, want %s\n%s%s", host, agent, got, call, want, policy, text)
					}
				}
			}
		}
		if again := over(t, held, installWith(Options{})); len(again.Changes()) > 0 {
			t.Fatalf("a second run changes:\n%s", again.Diff())
		}
		if back, _ := over(t, held, Uninstall).Read(s.abs("opencode.json")); string(back) != s.read("opencode.json") {
			t.Fatalf("had\n%s\ninstalled\n%s\ngot back\n%s", s.read("opencode.json"), text, back)
		}
	})
}

func TestThePolicyLimitsAGrantAndComesAndGoes(t *testing.T) {
	s := newScratch(t, t.TempDir(), map[string]string{scoutSource: scout, "opencode.json": `{"permission": {"external_directory": {"*": "allow", "~/keys/*": "deny"}}}`})
	s.install(Options{})
	plain := s.read("opencode.json")
	s.write(policyFile, policyOf("never: {action: memory_search}", `never: {action: bash, resource: "git push*"}`, "ask_first: {action: external_directory}", `never: {action: edit, resource: "*.lock"}`))
	if f, short := found(s.install(Options{}), "access-short"); short {
		t.Errorf("the policy's own limit is reported: %v", f)
	}
	s.expect("scout "+search+"=deny", "scout bash git push=deny", "scout bash git status=allow", "a-later-agent bash git push=deny",
		"build external_directory /srv/*=ask", "build external_directory "+s.Env.Abs("~/keys")+"/*=deny")
	if s.setup(permissions.V2).RulesOf("explore").Offers("edit") {
		t.Error("explore is shown a tool that it can never use")
	}
	held := s.read("opencode.json")
	s.edit(`"scout"`, `"git push*": "deny"`, `"git push*": "allow"`)
	if s.install(Options{}); s.read("opencode.json") != held {
		t.Errorf("a loosened rule is not mended:\n%s", s.read("opencode.json"))
	}
	must(t, os.Remove(s.abs(policyFile)))
	if s.install(Options{}); s.read("opencode.json") != plain {
		t.Errorf("without the policy:\n%s\nwant\n%s", s.read("opencode.json"), plain)
	}
}

// OpenCode 1 merges by key, so a project's "bash" would take the place of the global one.
func TestThePolicyKeepsAGlobalRuleAndAProjectIsToldOfTheGlobalPolicy(t *testing.T) {
	s := newScratch(t, t.TempDir(), map[string]string{
		scoutSource: scout, policyFile: policyOf(`{never: {action: bash, resource: "git push*"}, except: [scout]}`),
		"../home/.config/opencode/opencode.json": `{"agent": {"build": {"permission": {"bash": "ask"}}}}`,
		"../home/.config/opencode/" + policyFile: policyOf(`never: {action: bash, resource: "git push*"}`),
	})
	wantFinding(t, s.install(Options{}), "policy-breach", "in this project", `scout may use bash "git push"`, "global policy")
	s.expect("build bash ls=ask", "build bash git push=deny", "scout bash git push=allow")
}

func TestInstallRefusesAPolicyInDoubt(t *testing.T) {
	for _, policy := range []string{policyOf("never: {action: edit}", "nevr: {action: bash}"), policyOf("never: {action: edit}", "{never: {action: bash}, agents: [scot]}")} {
		s := newScratch(t, t.TempDir(), map[string]string{scoutSource: scout, policyFile: policy})
		_, err := Install(NewPlan(s.Scope), Options{})
		if f, _ := errors.AsType[finding.Finding](err); !f.Is(finding.PolicyInvalid) || f.Line != 3 {
			t.Errorf("%s gave %v", policy, err)
		}
	}
}
