package permissions

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/pantheon/pantheon/internal/text/jsonc/jsonctest"
)

var (
	actions   = []string{"bash", "s_a", "s_b", "t_a", "edit"}
	resources = []string{"*", "git", "git push", "git push -f", "rm -f", "ls"}
)

func drawRules(t *rapid.T, label string) Rules {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Rule {
		return Rule{
			Action:   rapid.SampledFrom([]string{"*", "bash", "s_*", "s_a", "*_a", "s_?"}).Draw(t, "action"),
			Resource: rapid.SampledFrom([]string{"*", "*", "git *", "git push *", "* -f", "ls"}).Draw(t, "resource"),
			Effect:   rapid.SampledFrom([]Effect{Allow, Ask, Deny}).Draw(t, "effect"),
		}
	}), 0, 6).Draw(t, label)
}

func everyCall(visit func(action, resource string)) {
	for _, action := range actions {
		for _, resource := range resources {
			visit(action, resource)
		}
	}
}

func TestRulesUnderACeilingLoosenNeitherItNorThemselves(t *testing.T) {
	jsonctest.Check(t, func(t *rapid.T) {
		ceiling, wanted := drawRules(t, "ceiling"), drawRules(t, "wanted")
		capped, lowered := wanted.Under(ceiling)
		everyCall(func(action, resource string) {
			got := slices.Concat(ceiling, capped).Decide(action, resource).Effect
			limit := stricter(ceiling.Decide(action, resource).Effect, wanted.Decide(action, resource).Effect)
			if got.Looser(limit) || len(lowered) == 0 && got != limit {
				t.Fatalf("%s %q: %s, limit %s, with %v", action, resource, got, limit, capped)
			}
		})
	})
}

func TestAnExactObjectKeepsEveryDecision(t *testing.T) {
	jsonctest.Check(t, func(t *rapid.T) {
		rules := drawRules(t, "rules")
		groups, exact := rules.Object()
		everyCall(func(action, resource string) {
			got, want := slices.Concat(groups...).Decide(action, resource), rules.Decide(action, resource)
			if exact && got.Effect != want.Effect {
				t.Fatalf("%s %q: %v, want %v, in %v", action, resource, got, want, groups)
			}
		})
	})
}

func FuzzPatterns(f *testing.F) {
	f.Add("git *", "* -f", "git -f")
	f.Add(`a\?*`, "a*", "a/é")
	f.Fuzz(func(t *testing.T, a, b, name string) {
		if len(a) > 200 || !utf8.ValidString(a) || !utf8.ValidString(b) || !utf8.ValidString(name) {
			return
		}
		expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(slashed(a)))
		if short, optional := strings.CutSuffix(expression, " .*"); optional {
			expression = short + "( .*)?"
		}
		inA, inB := Match(a, name), Match(b, name)
		if want := regexp.MustCompile("(?s)^" + expression + "$").MatchString(slashed(name)); inA != want {
			t.Fatalf("Match = %v", inA)
		}
		if inA && inB && !overlap(a, b) || inB && !inA && covers(a, b) {
			t.Fatal("overlap or covers contradicts Match")
		}
	})
}
