package changes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// Group is all that one cause does.
type Group struct {
	Cause string
	At    permissions.Source
	// Kind is the worst of what it does.
	Kind    Kind
	Effects []*Effect
}

// Effect is the same gain or loss of several agents.
type Effect struct {
	Kind          Kind
	Agents, Calls []string
	From, To      permissions.Effect
	// Through is the chain of agents that the work is handed down.
	Through   []string
	Only      permissions.Host
	Folder    string
	Overrides bool
	Windows   bool
}

// Groups sorts changes by their causes, with those that only narrow last.
func Groups(all []Change) (groups []*Group) {
	type cause struct {
		text string
		at   permissions.Source
	}
	byCause := map[cause]*Group{}
	for _, c := range all {
		g := byCause[cause{c.Cause, c.At}]
		if g == nil {
			g = &Group{Cause: c.Cause, At: c.At, Kind: c.Kind}
			byCause[cause{c.Cause, c.At}], groups = g, append(groups, g)
		}
		if g.Kind == Loss || c.Agent == "" {
			g.Kind = c.Kind
		}
		if c.Agent != "" {
			g.Effects = append(g.Effects, effectOf(c))
		}
	}
	for _, g := range groups {
		g.Effects = merged(g.Effects)
	}
	narrows := func(g *Group) int { return map[bool]int{true: 1}[g.Kind == Loss] }
	slices.SortStableFunc(groups, func(a, b *Group) int {
		return cmp.Or(narrows(a)-narrows(b), cmp.Compare(a.At.File, b.At.File), a.At.Line-b.At.Line)
	})
	return groups
}

func effectOf(c Change) *Effect {
	e := &Effect{Kind: c.Kind, Agents: []string{c.Agent}, Calls: []string{c.Call}, From: c.From.Effect, To: c.Rule.Effect, Only: c.Only, Folder: c.Folder, Overrides: c.How == reach.ByOverride, Windows: c.Windows}
	if c.How == reach.ByDelegation {
		e.Through = c.Route.Chain[1:]
	}
	return e
}

// merged joins the agents of each call, and then the calls of the same agents where there are many.
func merged(effects []*Effect) []*Effect {
	const few = 3
	alike := func(key func(*Effect) string) (sets [][]*Effect) {
		places := map[string]int{}
		for _, e := range effects {
			k := fmt.Sprint(e.Kind, e.manner(), key(e))
			if _, known := places[k]; !known {
				places[k], sets = len(sets), append(sets, nil)
			}
			sets[places[k]] = append(sets[places[k]], e)
		}
		effects = nil
		return sets
	}
	for _, set := range alike(func(e *Effect) string { return e.Calls[0] }) {
		for _, e := range set[1:] {
			set[0].Agents = append(set[0].Agents, e.Agents...)
		}
		slices.Sort(set[0].Agents)
		effects = append(effects, set[0])
	}
	for _, set := range alike(func(e *Effect) string { return fmt.Sprintf("%q", e.Agents) }) {
		if len(set) > few || set[0].Through != nil {
			for _, e := range set[1:] {
				set[0].Calls = append(set[0].Calls, e.Calls...)
			}
			set = set[:1]
			reach.SortByWeight(set[0].Calls)
		}
		effects = append(effects, set...)
	}
	return effects
}

// String reads "hermes gains memory_forget".
func (e *Effect) String() string {
	verb := map[Kind]string{Gain: " gain", Loss: " lose"}[e.Kind]
	if len(e.Agents) == 1 {
		verb += "s"
	}
	return phrase.List(e.Agents) + verb + " " + phrase.List(e.Calls) + e.manner()
}

func (e *Effect) manner() string {
	var text string
	var remarks []string
	if e.Through != nil {
		text += " through " + strings.Join(e.Through, " → ")
	}
	if e.Folder != "" {
		text += " in " + e.Folder
	}
	switch {
	case e.Overrides:
		remarks = append(remarks, "over any global rule that asks or denies")
	case e.Kind == Loss && e.To == permissions.Ask, e.Kind == Gain && e.From == permissions.Ask:
		remarks = append(remarks, "without asking")
	case e.Kind == Gain && e.To == permissions.Ask:
		remarks = append(remarks, "after asking")
	}
	if e.Only != 0 {
		remarks = append(remarks, "on "+e.Only.String())
	}
	if e.Windows {
		remarks = append(remarks, opencode.IgnoringCase)
	}
	if remarks != nil {
		text += " (" + strings.Join(remarks, ", ") + ")"
	}
	return text
}

// Findings are the errors for all but the losses.
func Findings(groups []*Group) (found []finding.Finding) {
	for _, g := range groups {
		switch g.Kind {
		case Unjudged:
			found = append(found, finding.AccessUnjudged.At(g.At.File, g.At.Line, g.Cause+", and no rule says what that does"))
		case Loosened:
			found = append(found, finding.PolicyLoosened.At(g.At.File, g.At.Line, g.Cause))
		case Undecided:
			found = append(found, finding.AccessUndecided.At(g.At.File, g.At.Line, g.Cause))
		}
		found = append(found, g.gains()...)
	}
	return found
}

// gains has a finding for each gain, but only one for all that a cause opens through many other agents.
func (g *Group) gains() (found []finding.Finding) {
	const few = 3
	gains := slices.DeleteFunc(slices.Clone(g.Effects), func(e *Effect) bool { return e.Kind != Gain })
	delegated := slices.DeleteFunc(slices.Clone(gains), func(e *Effect) bool { return e.Through == nil })
	for _, e := range gains {
		if e.Through == nil || len(delegated) <= few {
			found = append(found, finding.AccessWidened.At(g.At.File, g.At.Line, e.String()).About(e.Agents...))
		}
	}
	if len(delegated) <= few {
		return found
	}
	var agents, calls, doers []string
	for _, e := range delegated {
		agents, calls, doers = append(agents, e.Agents...), append(calls, e.Calls...), append(doers, e.Through[len(e.Through)-1])
	}
	reach.SortByWeight(calls)
	return append(found, finding.AccessWidened.Atf(g.At.File, g.At.Line, "%s can have more done through %s, such as %s", phrase.List(agents), phrase.List(doers), calls[0]).
		WithFix("`pantheon permissions diff` lists each gain.").About(agents...))
}
