package permissions

import (
	"slices"
)

// Lowering says that a rule of a ceiling took something from a wanted rule.
type Lowering struct {
	Wanted Rule
	By     Rule
}

// Under returns rules that can follow ceiling without loosening it: wherever
// the ceiling asks or denies, so do the two together. An allow becomes an ask,
// is left out, or is followed by those of the ceiling's exceptions that change a decision.
func (rules Rules) Under(ceiling Rules) (Rules, []Lowering) { return rules.under(ceiling, false) }

// UnderBriefly is Under with a limit named only once for a run of rules about one action, and not for each pair.
func (rules Rules) UnderBriefly(ceiling Rules) (Rules, []Lowering) { return rules.under(ceiling, true) }

// limitUse is what the later rules have made of a limit.
type limitUse struct {
	// restated says that it stands whole after them, and so is needed only there.
	restated bool
	// namedFor is the action for which it needs no further Lowering.
	namedFor string
}

func (rules Rules) under(ceiling Rules, briefly bool) (Rules, []Lowering) {
	var capped Rules
	var lowered []Lowering
	uses := make([]limitUse, len(ceiling))
	wanted := make(map[Rule]bool, len(rules))
	for _, rule := range slices.Backward(rules) {
		wanted[rule] = true
		replacement, limits := lower(rule, ceiling, uses)
		slices.Reverse(replacement)
		capped = append(capped, replacement...)
		for _, limit := range slices.Backward(limits) {
			if !briefly || uses[limit].namedFor != rule.Action {
				lowered = append(lowered, Lowering{rule, ceiling[limit]})
			}
			if briefly {
				uses[limit].namedFor = rule.Action
			}
		}
	}
	slices.Reverse(capped)
	slices.Reverse(lowered)
	if capped = capped.unique(); len(lowered) > 0 {
		capped = capped.withoutIdle(wanted)
	}
	return capped, lowered
}

// Loosening pairs each of the rules that may win over a stricter one of limits with that one.
// It misses none; it may name a rule that several later ones hide between them.
func (rules Rules) Loosening(limits Rules) (found []Lowering) {
	last := make(map[[2]string]int, len(rules))
	for i, rule := range rules {
		last[rule.patterns()] = i
	}
	for i, rule := range rules {
		for at, limit := range slices.Backward(limits) {
			if rule.Effect == Deny {
				break
			}
			if rule.Effect.Looser(limit.Effect) && last[limit.patterns()] <= i && limit.Overlaps(rule) {
				part, _ := intersection(rule, limit)
				covers := func(later Rule) bool { return later.Covers(part) || later.Covers(rule) }
				if !slices.ContainsFunc(rules[i+1:], covers) && !slices.ContainsFunc(limits[at+1:], covers) {
					found = append(found, Lowering{rule, limit})
				}
			}
			if limit.Covers(rule) {
				break
			}
		}
	}
	return found
}

// lower gives what stands for a wanted rule, and the places of the limits that took from it.
func lower(wanted Rule, ceiling Rules, uses []limitUse) (replacement Rules, limits []int) {
	if wanted.Effect == Deny {
		return Rules{wanted}, nil
	}
	granted, first := wanted, 0
	for i, limit := range slices.Backward(ceiling) {
		if limit.Covers(wanted) {
			if wanted.Effect.Looser(limit.Effect) {
				granted.Effect, limits = limit.Effect, append(limits, i)
			}
			first = i + 1
			break
		}
	}
	if granted.Effect != Deny || wanted.Effect != Allow {
		replacement = Rules{granted}
	}
	for i := first; i < len(ceiling); i++ {
		limit := ceiling[i]
		if len(limits) > 0 && uses[i] == (limitUse{true, wanted.Action}) || !limit.Overlaps(wanted) {
			continue
		}
		if wanted.Effect.Looser(limit.Effect) {
			limits = append(limits, i)
		}
		if len(limits) == 0 || uses[i].restated {
			continue
		}
		part, exact := intersection(wanted, limit)
		if part.Effect = stricter(wanted.Effect, limit.Effect); exact || limit.Effect == Deny {
			replacement, uses[i].restated = append(replacement, part), limit.Effect == Deny && part.patterns() == limit.patterns()
		} else if parts := commonParts(wanted, limit, part.Effect); parts != nil {
			replacement = append(replacement, parts...)
		} else if limit.Effect == Ask {
			// No few patterns name just the common part, and a wider ask could open something.
			for i := range replacement {
				replacement[i].Effect = stricter(replacement[i].Effect, Ask)
			}
		}
	}
	return replacement, limits
}

// intersection matches every call that both rules match, and no other when exact.
func intersection(wanted, limit Rule) (part Rule, exact bool) {
	narrower := func(ours, theirs string) (string, bool) {
		if covers(theirs, ours) {
			return ours, true
		}
		return theirs, covers(ours, theirs)
	}
	action, exactAction := narrower(wanted.Action, limit.Action)
	resource, exactResource := narrower(wanted.Resource, limit.Resource)
	return Rule{Action: action, Resource: resource}, exactAction && exactResource
}

// commonParts match just the calls that both rules match; nil when that takes too many.
func commonParts(a, b Rule, effect Effect) (parts Rules) {
	for _, action := range commonPatterns(a.Action, b.Action) {
		for _, resource := range commonPatterns(a.Resource, b.Resource) {
			parts = append(parts, Rule{Action: action, Resource: resource, Effect: effect})
		}
	}
	return parts
}

// withoutIdle drops each rule, but the wanted ones, that a later one hides or that says what the earlier ones do.
func (rules Rules) withoutIdle(wanted map[Rule]bool) (kept Rules) {
	for i, rule := range rules {
		if wanted[rule] || !slices.ContainsFunc(rules[i+1:], func(later Rule) bool { return later.Covers(rule) }) && !kept.Give(rule) {
			kept = append(kept, rule)
		}
	}
	return kept
}

// Give reports whether the rules certainly give a rule's effect to every call that it matches.
func (rules Rules) Give(rule Rule) bool {
	for _, r := range slices.Backward(rules) {
		if r.Effect != rule.Effect && r.Overlaps(rule) {
			return false
		}
		if r.Effect == rule.Effect && r.Covers(rule) {
			return true
		}
	}
	return false
}
