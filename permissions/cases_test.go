package permissions

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// names are all texts of one to most characters.
func names(alphabet string, most int) (all []string) {
	for last := []string{""}; most > 0; most-- {
		var longer []string
		for _, name := range last {
			for _, r := range alphabet {
				longer = append(longer, name+string(r))
			}
		}
		all, last = append(all, longer...), longer
	}
	return all
}

// hostMatch is the regular expression that both hosts make of a pattern.
func hostMatch(pattern string) *regexp.Regexp {
	text := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
	if short, optional := strings.CutSuffix(text, " .*"); optional {
		text = short + "( .*)?"
	}
	return regexp.MustCompile("(?s)^" + text + "$")
}

type bruteForce struct {
	names   []string
	matches map[string][]bool
}

func (b *bruteForce) of(pattern string) []bool {
	if b.matches[pattern] == nil {
		expression := hostMatch(pattern)
		for _, name := range b.names {
			b.matches[pattern] = append(b.matches[pattern], expression.MatchString(name))
		}
	}
	return b.matches[pattern]
}

func randomPattern(r *rand.Rand, symbols string, most int) string {
	var pattern []byte
	for range 1 + r.IntN(most) {
		pattern = append(pattern, symbols[r.IntN(len(symbols))])
	}
	return string(pattern)
}

func randomPair(r *rand.Rand) (before, after Rules) {
	line := 0
	rule := func() Rule {
		line++
		return Rule{randomPattern(r, "ab**?", 2), randomPattern(r, "ab **?", 4), []Effect{Allow, Ask, Deny}[r.IntN(3)], Source{"f", line}}
	}
	for range r.IntN(7) {
		before = append(before, rule())
	}
	after = slices.Clone(before)
	for range 1 + r.IntN(3) {
		switch at := r.IntN(len(after) + 1); {
		case at == len(after) || r.IntN(3) == 0:
			after = slices.Insert(after, at, rule())
		case r.IntN(2) == 0:
			after = slices.Delete(after, at, at+1)
		default:
			other := r.IntN(len(after))
			after[at], after[other] = after[other], after[at]
		}
	}
	return before, after
}

// PANTHEON_TEST_PAIRS=all gives the full run of 10,000.
func TestDifferencesAgreeWithBruteForce(t *testing.T) {
	pairs := uint64(1000)
	if os.Getenv("PANTHEON_TEST_PAIRS") != "" {
		pairs = 10_000
	}
	actions, resources := bruteForce{names("abx", 3), map[string][]bool{}}, bruteForce{names("ab x", 5), map[string][]bool{}}
	winners := func(rules Rules, action int) []int {
		won := make([]int, len(resources.names))
		for _, rule := range rules {
			if actions.of(rule.Action)[action] {
				for i, matches := range resources.of(rule.Resource) {
					if matches {
						won[i] = rule.Source.Line
					}
				}
			}
		}
		return won
	}
	differing := 0
	for seed := range pairs {
		before, after := randomPair(rand.New(rand.NewPCG(seed, 14)))
		cases, err := Differences(before, after)
		if err != nil {
			t.Fatal(err)
		}
		var shortest [16][16]int // by the winners' lines
		effects := [16]Effect{Allow}
		for _, rule := range slices.Concat(before, after) {
			effects[rule.Source.Line] = rule.Effect
		}
		for _, c := range slices.Backward(cases) {
			if before.Decide(c.Action, c.Resource) != c.Winners[0] || after.Decide(c.Action, c.Resource) != c.Winners[1] {
				t.Fatalf("seed %d: %v is no example for %v and %v", seed, c, before, after)
			}
			shortest[c.Winners[0].Source.Line][c.Winners[1].Source.Line] = len(c.Action + c.Resource)
		}
		differing += min(len(cases), 1)
		for a, action := range actions.names {
			was, now := winners(before, a), winners(after, a)
			for r, resource := range resources.names {
				if length := shortest[was[r]][now[r]]; effects[was[r]] != effects[now[r]] && (length == 0 || length > len(action)+len(resource)) {
					t.Fatalf("seed %d: %v and %v differ on %q %q, but the cases are %v", seed, before, after, action, resource, cases)
				}
			}
		}
	}
	if t.Logf("%d of %d pairs differ", differing, pairs); differing < int(pairs)/4 || differing == int(pairs) {
		t.Error("the pairs do not test both answers")
	}
}

func TestCoversAndMovedAgreeWithBruteForce(t *testing.T) {
	all := bruteForce{names("ab x", 6), map[string][]bool{}}
	r := rand.New(rand.NewPCG(1, 14))
	for range 400 {
		wide, narrow := "a"+randomPattern(r, "ab **?", 3), "a"+randomPattern(r, "ab **?", 3)
		want := true
		for i, matches := range all.of(narrow) {
			want = want && (!matches || all.of(wide)[i])
		}
		if covers(wide, narrow) != want {
			t.Errorf("covers(%q, %q) is not %v", wide, narrow, want)
		}
		rules := Rules{Deny.For(randomPattern(r, "ab_**?", 5))}
		for _, tool := range names("ab_", 3) {
			if got, want := rules.Moved("ab_", "x_").Decide("x_"+tool, Any).Effect, rules.Decide("ab_"+tool, Any).Effect; got != want {
				t.Fatalf("%v, moved, gives %s to %s", rules, got, tool)
			}
		}
	}
}

func TestARuleCanBeShadowedBySeveralTogether(t *testing.T) {
	shell := func(resource string, effect Effect) Rule {
		return Rule{Action: "bash", Resource: resource, Effect: effect}
	}
	rules := Rules{shell("git *", Deny), shell("git", Allow), shell("git ", Allow), shell("git ?*", Ask)}
	if later, err := rules.Shadowers(0); len(later) != 3 || err != nil {
		t.Errorf("got %v, %v", later, err)
	}
	if later, err := slices.Delete(rules, 2, 3).Shadowers(0); later != nil || err != nil {
		t.Errorf("got %v, %v", later, err)
	}
}

func TestGatesAndSetsOfCalls(t *testing.T) {
	gates := Gates{{Ask.For("bash")}, {{Action: "bash", Resource: "git push*", Effect: Deny}, {Action: "bash", Resource: "* --dry-run", Effect: Allow}}}
	cases, err := Cases(Matching("bash", "git push *").And(Calls{{Allow.For(Any), {Action: Any, Resource: "git push", Effect: Deny}}}), gates)
	var got []string
	for _, c := range cases {
		got = append(got, fmt.Sprintf("%s|%s", c.Resource, c.Winners[0].Effect))
	}
	if want := []string{"git push |deny", "git push --dry-run|ask"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func tangle(format string, n int) (rules Rules) {
	for i := range n {
		rules = append(rules, Rule{Action: "bash", Resource: fmt.Sprintf(format, 'a'+i%26, 'A'+i/26, i), Effect: []Effect{Deny, Allow}[i%2]})
	}
	return rules
}

func TestPastTheBudgetTheAnswerIsUndecided(t *testing.T) {
	if cases, err := Differences(tangle("* --%c%c%d*", 40), nil); err != nil || len(cases) != 20 {
		t.Errorf("40 flags gave %d cases, %v", len(cases), err)
	}
	if cases, err := Differences(tangle("*%c*%c*%d", 26), nil); !errors.Is(err, ErrUndecided) || cases != nil {
		t.Errorf("got %d cases, %v", len(cases), err)
	}
}

func BenchmarkDifferences(b *testing.B) {
	for name, rules := range map[string]Rules{"200 commands": tangle("%c%c run%d *", 200), "undecided": tangle("*%c*%c*%d", 26)} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = Differences(rules, nil)
			}
		})
	}
}
