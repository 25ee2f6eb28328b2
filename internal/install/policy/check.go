package policy

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/permissions"
)

// Unknown finds the names in the policy that are no agent of any of the teams, switched on or off.
func (p *Policy) Unknown(teams []*reach.Team) (found []finding.Finding) {
	var known []string
	for _, team := range teams {
		known = slices.Concat(known, team.Actors(), team.SwitchedOff)
	}
	for _, rule := range p.Rules {
		for _, name := range slices.Sorted(maps.Keys(rule.lines)) {
			if !slices.Contains(known, name) {
				found = append(found, finding.PolicyInvalid.Atf(p.File, rule.lines[name], "there is no agent %q%s", name, suggest.Hint(name, known)).
					WithFix("Correct the name. A policy knows only the agents of its own project or global folder."))
			}
		}
	}
	return found
}

// Verdict is what came of holding teams to a policy.
type Verdict struct {
	// Findings are the breaches, then the ways round a rule, then what cannot be proven.
	Findings []finding.Finding
	// Mendable says that an install would mend one of the breaches.
	Mendable bool
}

// remark is something to say of one of the policy's rules, and of whom it holds.
type remark struct {
	kind      *finding.Kind
	rule      int
	says, fix string
	at        permissions.Source
	agents    []string
}

// judgement is one team held to one rule.
type judgement struct {
	*reach.Team
	Rule
	index   int
	remarks *[]*remark
	verdict *Verdict
	uses    map[deed]reach.Use
	ways    map[deed]reach.Way
	// inRoot says that install writes the rules of the team's folder. breached are the agents that breach the rule in any folder.
	inRoot   bool
	breached map[string]string
	rewrites func(agent string) bool
}

type doer struct {
	name      string
	delegated bool
}

// deed is a doer's use of one of a rule's targets.
type deed struct {
	doer
	target int
}

// Check holds each of the teams to every rule. Those of the policy's own folder come first.
// rewrites says whether an install would change an agent's rules; nil is for a team that has just been installed.
func (p *Policy) Check(teams []*reach.Team, rewrites func(agent string) bool) (verdict Verdict) {
	var remarks []*remark
	for i, rule := range p.Rules {
		breached := map[string]string{}
		for _, team := range teams {
			j := &judgement{team, rule, i, &remarks, &verdict, map[deed]reach.Use{}, map[deed]reach.Way{}, team.Folder == teams[0].Folder, breached, rewrites}
			for _, agent := range team.Actors() {
				if folder, known := breached[agent]; rule.Binds(agent) && (!known || folder == team.Folder) {
					j.judge(agent)
				}
			}
		}
	}
	for _, kind := range []*finding.Kind{&finding.PolicyBreach, &finding.AccessUndecided, &finding.PolicyBypass, &finding.PolicyUnproven} {
		for i, rule := range p.Rules {
			// The worst that is known of a rule is enough.
			outranked := slices.ContainsFunc(remarks, func(r *remark) bool {
				return r.rule == i && r.kind.Severity != kind.Severity && (r.kind.Severity == finding.Error || kind.Severity == finding.Note)
			})
			said := slices.DeleteFunc(slices.Clone(remarks), func(r *remark) bool { return outranked || r.rule != i || r.kind != kind })
			// Each breach has a place and a remedy of its own; the ways round a rule make one finding.
			size := max(1, len(said))
			if kind.Severity == finding.Error {
				size = 1
			}
			for together := range slices.Chunk(said, size) {
				verdict.Findings = append(verdict.Findings, p.finding(rule, together))
			}
		}
	}
	return verdict
}

func (p *Policy) finding(rule Rule, remarks []*remark) finding.Finding {
	const most = 4
	first, name := remarks[0], "the policy's rule “"+rule.Name+"”"
	at := permissions.Source{File: p.File, Line: rule.Line}
	if first.at.File != "" {
		at, name = first.at, name+" ("+finding.Place(filepath.Base(p.File), rule.Line)+")"
	}
	var clauses, agents []string
	for _, r := range remarks {
		slices.Sort(r.agents)
		clauses, agents = append(clauses, strings.TrimSpace(phrase.List(r.agents)+" "+r.says)), append(agents, r.agents...)
	}
	if len(clauses) > most+1 {
		clauses = append(clauses[:most], fmt.Sprintf("and there are %d more ways", len(clauses)-most))
	}
	verdict := map[*finding.Kind]string{
		&finding.PolicyBreach: "is breached:", &finding.AccessUndecided: "is undecided for", &finding.PolicyBypass: "can be got round:", &finding.PolicyUnproven: "is not proven:",
	}[first.kind]
	return first.kind.Atf(at.File, at.Line, "%s %s %s", name, verdict, strings.Join(clauses, "; ")).WithFix(cmp.Or(first.fix, first.kind.Fix)).About(agents...)
}

func inAgentFile(at permissions.Source) bool { return strings.HasSuffix(at.File, ".md") }

// say gathers the agents of which the same is said. Rules in a config are install's to mend, so several of those count as one place.
func (j *judgement) say(kind *finding.Kind, agent string, at permissions.Source, says, fix string) {
	for _, r := range *j.remarks {
		if r.kind == kind && r.rule == j.index && r.says == says && r.fix == fix && (r.at == at || !inAgentFile(r.at) && !inAgentFile(at)) {
			if r.agents = append(r.agents, agent); r.at != at {
				r.at = permissions.Source{}
			}
			return
		}
	}
	*j.remarks = append(*j.remarks, &remark{kind, j.index, says, fix, at, []string{agent}})
}

func (j *judgement) gates(d doer) permissions.Gates {
	if d.delegated {
		return j.Delegated(d.name)
	}
	return j.Gates(d.name)
}

// useOf is the freest call that does the deed.
func (j *judgement) useOf(d deed) reach.Use {
	use, known := j.uses[d]
	if !known {
		var err error
		use, err = j.Loosest(j.gates(d.doer), j.Targets[d.target])
		j.uses[d] = use
		j.doubt(d, err)
	}
	return use
}

// wayOf is how the deed can be done round the rules, or "".
func (j *judgement) wayOf(d deed) reach.Way {
	way, known := j.ways[d]
	if !known {
		var err error
		way, err = j.Around(j.gates(d.doer), j.useOf(d).Call)
		j.ways[d] = way
		j.doubt(d, err)
	}
	return way
}

func (j *judgement) doubt(d deed, err error) {
	if err != nil {
		j.say(&finding.AccessUndecided, d.name, permissions.Source{}, "", "")
	}
}

// means are an agent itself, and then the routes to those whose deeds count as its own.
func (j *judgement) means(agent string) []reach.Route {
	means := []reach.Route{{Chain: []string{agent}}}
	// Each doer answers for itself when the rule binds them all, unless it takes two to breach it.
	if j.Agents == nil && j.Kind != NeverTogether {
		return means
	}
	for _, route := range j.Routes(agent) {
		if !slices.Contains(j.Except, route.Doer()) && (j.Kind == NeverTogether || !j.Binds(route.Doer())) {
			means = append(means, route)
		}
	}
	return means
}

func doerOf(route reach.Route) doer { return doer{route.Doer(), len(route.Chain) > 1} }

func through(route reach.Route) string {
	if len(route.Chain) == 1 {
		return ""
	}
	return " through " + strings.Join(route.Chain[1:], " → ")
}

func (j *judgement) judge(agent string) {
	var (
		means    = j.means(agent)
		parts    []string
		open     reach.Route
		at       permissions.Source
		bypassed bool
	)
	for i := range j.Targets {
		allows := func(route reach.Route) bool { return j.useOf(deed{doerOf(route), i}).Rule.Effect.Looser(j.limit()) }
		getsRound := func(route reach.Route) bool { return j.wayOf(deed{doerOf(route), i}) != "" }
		if n := slices.IndexFunc(means, allows); n >= 0 {
			use := j.useOf(deed{doerOf(means[n]), i})
			if parts, at = append(parts, "use "+reach.Describe(use.Call)+through(means[n])), use.Rule.Source; n > 0 {
				open, at = means[n], means[n].Hops[0].Source
			}
		} else if n := slices.IndexFunc(means, getsRound); n >= 0 {
			parts, bypassed = append(parts, string(j.wayOf(deed{doerOf(means[n]), i}))+through(means[n])), true
		} else {
			j.noteUnproven(means)
			return
		}
	}
	if bypassed {
		j.say(&finding.PolicyBypass, agent, permissions.Source{}, "may "+strings.Join(parts, " and "), "")
		return
	}
	says, fix := "may "+strings.Join(parts, " and "), ""
	if j.breached[agent] = j.Folder; j.Kind == AskFirst {
		says += " without asking"
	}
	if !j.inRoot {
		says += " in " + j.Folder
	}
	switch {
	case j.Kind == NeverTogether:
		fix = "Deny one of these to each of them and to those that they can call, or except them."
	case open.Chain != nil:
		fix = fmt.Sprintf("Limit their \"task\" rule, or add %s to this rule's agents or except.", open.Doer())
	case inAgentFile(at):
		fix = "Change this rule. It comes after all of the config's, so install cannot."
	case !j.inRoot:
		fix = "Limit them in the config of that folder, where install does not write."
	case j.rewrites == nil || !j.rewrites(agent):
		fix = "Deny that in the last of their own rules. Install cannot put one where it would hold."
	default:
		j.verdict.Mendable = true
	}
	j.say(&finding.PolicyBreach, agent, at, says, fix)
}

func (j *judgement) noteUnproven(means []reach.Route) {
	for _, route := range means {
		if way := j.Unproven(j.gates(doerOf(route))); way != "" {
			j.say(&finding.PolicyUnproven, route.Doer(), permissions.Source{}, "may "+string(way), "")
			return
		}
	}
}
