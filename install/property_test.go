package install

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/jsonc/jsonctest"
	"github.com/pantheon/pantheon/permissions"
)

type (
	object = jsonctest.Object
	member = jsonctest.Member
)

var someActions = []string{
	"*", "edit", "bash", "read", "pantheon-*", "pantheon-memory_*", "pantheon_memory_*", search, store,
	"pantheon-vision_*", "pantheon-vision_vision_ocr", "*_search",
}

func drawEffect(t *rapid.T) string {
	return strconv.Quote(rapid.SampledFrom([]string{"allow", "ask", "deny"}).Draw(t, "effect"))
}

func drawPermission(t *rapid.T) any {
	if rapid.IntRange(0, 7).Draw(t, "word") == 7 {
		return drawEffect(t)
	}
	var rules object
	for range rapid.IntRange(0, 4).Draw(t, "rules") {
		rule := member{Key: rapid.SampledFrom(someActions).Draw(t, "action"), Value: drawEffect(t)}
		if rule.Key == "bash" && rapid.Bool().Draw(t, "nested") {
			rule.Value = object{{Key: "*", Value: drawEffect(t)}, {Key: "git *", Value: drawEffect(t)}}
		}
		rules = append(rules, rule)
	}
	return rules
}

func drawPermissions(t *rapid.T) any {
	var rules jsonctest.Array
	for range rapid.IntRange(0, 4).Draw(t, "rules") {
		action := permissions.V2.Action(rapid.SampledFrom(someActions).Draw(t, "action"))
		rules = append(rules, object{{Key: "action", Value: strconv.Quote(action)}, {Key: "resource", Value: `"*"`}, {Key: "effect", Value: drawEffect(t)}})
	}
	return rules
}

// drawConfig has odd and repeated keys, either or both forms, and rules about the agent scout and our servers.
func drawConfig(t *rapid.T) string {
	other := object{{Key: "other", Value: object{{Key: "type", Value: `"local"`}, {Key: "command", Value: `["x"]`}}}}
	parts := []member{
		{Key: "permission", Value: drawPermission(t)},
		{Key: "agent", Value: object{{Key: "scout", Value: object{{Key: "permission", Value: drawPermission(t)}}}}},
		{Key: "mcp", Value: rapid.SampledFrom([]object{nil, other, {{Key: "servers", Value: other}},
			{{Key: "pantheon-vision", Value: object{{Key: "enabled", Value: "false"}}}}}).Draw(t, "mcp")},
	}
	if rapid.Bool().Draw(t, "v2") {
		parts = append(parts, member{Key: "permissions", Value: drawPermissions(t)},
			member{Key: "agents", Value: object{{Key: "scout", Value: object{{Key: "permissions", Value: drawPermissions(t)}}}}})
	}
	root := jsonctest.AnyObject(t, 1)
	for _, part := range parts {
		if rapid.IntRange(0, 3).Draw(t, part.Key) > 0 {
			root = slices.Insert(root, rapid.IntRange(0, len(root)).Draw(t, "place"), part)
		}
	}
	return jsonctest.Document(t, root)
}

func drawScratch(t *rapid.T, parent string) scratch {
	dir, err := os.MkdirTemp(parent, "")
	must(t, err)
	return newScratch(t, dir, map[string]string{"opencode.json": drawConfig(t), scoutSource: scout})
}

// over plans without touching the disk.
func over(t failer, below *Plan, step func(*Plan) error) *Plan {
	plan := NewPlanOver(below.Scope, below)
	must(t, step(plan))
	return plan
}

func installWith(options Options) func(*Plan) error {
	return func(plan *Plan) error {
		_, err := Install(plan, options)
		return err
	}
}

func TestInstallKeepsEveryByteAndUninstallGivesThemBack(t *testing.T) {
	parent := t.TempDir()
	jsonctest.Check(t, func(t *rapid.T) {
		s := drawScratch(t, parent)
		options := Options{Form: new(rapid.SampledFrom([]permissions.Host{0, permissions.V2}).Draw(t, "form"))}
		installed := over(t, NewPlan(s.Scope), installWith(options))
		text, _ := installed.Read(s.abs("opencode.json"))
		before, _ := jsonc.Parse([]byte(s.read("opencode.json")))
		after, err := jsonc.Parse(text)
		must(t, err)
		if !slices.Equal(slices.Sorted(slices.Values(before.Comments())), slices.Sorted(slices.Values(after.Comments()))) {
			t.Fatalf("comments changed:\n%s", text)
		}
		if again := over(t, installed, installWith(Options{})); len(again.Changes()) > 0 {
			t.Fatalf("a second run changes:\n%s", again.Diff())
		}
		back, _ := over(t, installed, Uninstall).Read(s.abs("opencode.json"))
		if string(back) != s.read("opencode.json") {
			t.Fatalf("had\n%s\ninstalled\n%s\ngot back\n%s", s.read("opencode.json"), text, back)
		}
	})
}

// userDecision is what the user's rules alone give, with the hosts' defaults left out.
func userDecision(setup *opencode.Setup, action, resource string) permissions.Effect {
	rules := slices.DeleteFunc(slices.Clone(setup.RulesOf("scout")), func(r permissions.Rule) bool { return r.Source.File == "" })
	return rules.Decide(setup.Host.Action(action), resource).Effect
}

func TestNoAgentGetsMoreThanItDeclaresOrThanTheUserAllows(t *testing.T) {
	parent := t.TempDir()
	declared := map[string]bool{search: true, store: false, "pantheon-vision_vision_ocr": true, "pantheon-code-mode_execute_code_script": false}
	jsonctest.Check(t, func(t *rapid.T) {
		s := drawScratch(t, parent)
		installed := over(t, NewPlan(s.Scope), installWith(Options{}))
		text, _ := installed.Read(s.abs("opencode.json"))
		for _, host := range opencode.Hosts() {
			before := s.setup(host)
			after := (&opencode.Loader{Files: installed}).ResolvePlaces(host, s.Places(host))
			if !after.Starts() {
				continue
			}
			// A rule with a twin is the original's, and no ceiling.
			twins := slices.ContainsFunc(before.RulesOf("scout"), func(r permissions.Rule) bool { return r.Action == "pantheon_memory_*" })
			for _, action := range slices.Sorted(maps.Keys(declared)) {
				got, limit := after.RulesOf("scout").Decide(action, "*").Effect, userDecision(before, action, "*")
				if !declared[action] && got != permissions.Deny || !twins && got.Looser(limit) {
					t.Fatalf("%s: %s is %s; the user gives %s\n%s", host, action, got, limit, text)
				}
				if _, noted := found(installed, "ceiling"); declared[action] && got != permissions.Allow && !noted {
					t.Fatalf("%s: %s is %s with no note\n%s", host, action, got, text)
				}
				if open := after.RulesOf("build").Decide(action, "*"); open.Effect != permissions.Deny {
					wantFinding(t, installed, "access-open")
				}
			}
			for _, command := range []string{"git push", "ls"} {
				if got := after.RulesOf("scout").Decide(host.Action("bash"), command).Effect; got.Looser(userDecision(before, "bash", command)) {
					t.Fatalf("%s: bash %q is %s, above the user's rule\n%s", host, command, got, text)
				}
			}
			if got := after.RulesOf("scout").Decide("edit", "a.go").Effect; got != permissions.Deny {
				wantFinding(t, installed, "own-rule-loosened")
			}
		}
	})
}
