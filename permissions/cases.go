package permissions

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"
)

// Budget is how many steps one question may take: less than a second, and less than 100 MB.
const Budget = 60_000_000

// ErrUndecided is the answer to a question past the Budget. It is neither yes nor no.
var ErrUndecided = errors.New("undecided: too many patterns with several stars overlap")

// Gates are lists that a call must all pass, such as an agent's rules and the host's policies.
type Gates []Rules

// Decide returns the strictest of the lists' winners, and of equals the first.
func (g Gates) Decide(action, resource string) Rule {
	winner := Allow.For(Any)
	for i, rules := range g {
		if rule := rules.Decide(action, resource); i == 0 || winner.Effect.Looser(rule.Effect) {
			winner = rule
		}
	}
	return winner
}

// Calls is a set of calls: those for which a rule that allows wins in each of the lists. With no list, it is all calls.
type Calls []Rules

// Matching is the calls that match the two patterns.
func Matching(action, resource string) Calls {
	return Calls{{{Action: action, Resource: resource, Effect: Allow}}}
}

// And is the calls that are in both sets.
func (c Calls) And(other Calls) Calls { return slices.Concat(c, other) }

// Case stands for all calls that the same rules decide, by one with the shortest action and then the
// shortest resource. In these, a * is a character that no pattern expects, and so stands for any other.
type Case struct {
	Action, Resource string
	// Winners has a rule for each of the Gates that were asked.
	Winners Rules
}

// Cases divides calls by the rules that win for them, shortest first. It is exact: it walks the
// product of the patterns' automata over every action and resource that is not empty.
func Cases(within Calls, gates ...Gates) ([]Case, error) {
	lists := slices.Clone(within)
	if len(lists) == 0 {
		lists = Matching(Any, Any)
	}
	s := solver{guides: len(lists), gates: gates, budget: Budget}
	for _, g := range gates {
		lists = append(lists, g...)
	}
	for i := range s.guides {
		for j := range lists {
			if j != i {
				lists[j] = lists[j].Near(lists[i])
			}
		}
	}
	s.lists = len(lists)
	if err := s.byAction(lists); err != nil {
		return nil, err
	}
	length := func(c Case) int { return utf8.RuneCountInString(c.Action) + utf8.RuneCountInString(c.Resource) }
	slices.SortStableFunc(s.cases, func(a, b Case) int { return length(a) - length(b) })
	return s.cases, nil
}

type solver struct {
	guides, lists int
	gates         []Gates
	budget        int
	cases         []Case
}

// byAction takes a run of rules with one action as one pattern.
func (s *solver) byAction(lists []Rules) error {
	actions := automaton{guides: s.guides}
	for list, rules := range lists {
		for len(rules) > 0 {
			run, length := item{list: list}, 0
			for ; length < len(rules) && rules[length].Action == rules[0].Action; length++ {
				run.hides, run.wanted = run.hides || rules[length].Resource == Any, run.wanted || rules[length].Effect == Allow
			}
			run.rules, rules = rules[:length], rules[length:]
			actions.add(run.rules[0].Action, run)
		}
	}
	return actions.explore(&s.budget, func(action string, matched []int32) error {
		resources := automaton{guides: s.guides}
		for _, at := range matched {
			run := actions.items[at]
			for i, rule := range run.rules {
				resources.add(rule.Resource, item{list: run.list, rules: run.rules[i : i+1], hides: true, wanted: rule.Effect == Allow})
			}
		}
		s.budget -= len(resources.tokens)
		return resources.explore(&s.budget, func(resource string, matched []int32) error {
			winners := make([]*Rule, s.lists)
			for _, at := range matched {
				winners[resources.items[at].list] = &resources.items[at].rules[0]
			}
			s.record(action, resource, winners)
			return nil
		})
	})
}

// record takes each list's winner, which is nil where no rule matches.
func (s *solver) record(action, resource string, winners []*Rule) {
	if slices.ContainsFunc(winners[:s.guides], func(r *Rule) bool { return r == nil || r.Effect != Allow }) {
		return
	}
	c, rest := Case{action, resource, make(Rules, len(s.gates))}, winners[s.guides:]
	for i, g := range s.gates {
		c.Winners[i] = Allow.For(Any)
		for list, rule := range rest[:len(g)] {
			if rule != nil && (list == 0 || c.Winners[i].Effect.Looser(rule.Effect)) {
				c.Winners[i] = *rule
			}
		}
		rest = rest[len(g):]
	}
	s.cases = append(s.cases, c)
}

// Near leaves out the rules that plainly match none of a short guide's calls, since most questions are about few.
func (rules Rules) Near(guide Rules) (kept Rules) {
	const short = 12
	if len(guide) > short {
		return rules
	}
	for _, rule := range rules {
		for _, wanted := range guide {
			if wanted.Effect == Allow && startAlike(wanted.Action, rule.Action) && startAlike(wanted.Resource, rule.Resource) {
				kept = append(kept, rule)
				break
			}
		}
	}
	return kept
}

// startAlike is false when two patterns differ before either has a wildcard.
func startAlike(a, b string) bool {
	for i := 0; i < len(a) && i < len(b); i++ {
		if x, y := a[i], b[i]; x == '*' || x == '?' || x == '\\' || y == '*' || y == '?' || y == '\\' {
			return true
		} else if x != y {
			return false
		}
	}
	return true
}

// Changed holds every call for which the two may have different winners, and few others.
// It takes a host's own rule for another than the same rule in a file.
func Changed(before, after Gates) Calls {
	var changed Rules
	for i := range max(len(before), len(after)) {
		var a, b Rules
		if i < len(before) {
			a = before[i]
		}
		if i < len(after) {
			b = after[i]
		}
		for _, rule := range uncommon(a, b) {
			changed = append(changed, Rule{Action: rule.Action, Resource: rule.Resource, Effect: Allow})
		}
	}
	return Calls{changed}
}

// uncommon are the rules outside a sequence that both lists have. A call that matches none of them meets the same rules in both.
func uncommon(a, b Rules) (rest Rules) {
	key := func(r Rule) Rule {
		r.Source = Source{Line: min(len(r.Source.File), 1)}
		return r
	}
	for len(a) > 0 && len(b) > 0 && key(a[0]) == key(b[0]) {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && key(a[len(a)-1]) == key(b[len(b)-1]) {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	if len(a) == 0 || len(b) == 0 {
		return slices.Concat(a, b)
	}
	places := make(map[Rule]int, len(a))
	for i, rule := range slices.Backward(a) {
		places[key(rule)] = i
	}
	next := 0
	for _, rule := range b {
		if at, shared := places[key(rule)]; shared && at >= next {
			rest, next = append(rest, a[next:at]...), at+1
		} else {
			rest = append(rest, rule)
		}
	}
	return append(rest, a[next:]...)
}

// Differences are the cases to which two lists give different effects, shortest first.
// With none, and no error, the lists decide every call alike.
func Differences(before, after Rules) ([]Case, error) {
	cases, err := Cases(Changed(Gates{before}, Gates{after}), Gates{before}, Gates{after})
	return slices.DeleteFunc(cases, func(c Case) bool { return c.Winners[0].Effect == c.Winners[1].Effect }), err
}

// Shadowers are the later rules that between them decide every call that rules[i] matches; none if it wins for some call.
func (rules Rules) Shadowers(i int) (later Rules, _ error) {
	rule, after := rules[i], rules[i+1:]
	if !slices.ContainsFunc(after, func(r Rule) bool { return r.Matches(rule.Action, rule.Resource) }) {
		return nil, nil
	}
	marked := Rule{Action: Any, Resource: Any}
	cases, err := Cases(Matching(rule.Action, rule.Resource), Gates{append(Rules{marked}, after...)})
	for _, c := range cases {
		if c.Winners[0] == marked {
			return nil, nil
		} else if !slices.Contains(later, c.Winners[0]) {
			later = append(later, c.Winners[0])
		}
	}
	return later, err
}

// Moved returns rules that decide an action which starts with to, as these decide it with from in that place.
func (rules Rules) Moved(from, to string) Rules {
	moved := Rules{Allow.For(to + Any)}
	for _, rule := range rules {
		for _, rest := range Remainders(rule.Action, from) {
			rule.Action = to + rest
			moved = append(moved, rule)
		}
	}
	return slices.Concat(rules, moved)
}

// Remainders are the patterns for what may follow prefix in a name that matches pattern.
func Remainders(pattern, prefix string) (rests []string) {
	pattern = slashed(pattern)
	for i := range len(pattern) + 1 {
		head, rest := pattern[:i], pattern[i:]
		if strings.HasSuffix(head, Any) {
			rest = Any + rest // that star may go on past the prefix
		}
		if glob(head, prefix, true) {
			rests = append(rests, rest)
		}
	}
	return slices.Compact(rests)
}
