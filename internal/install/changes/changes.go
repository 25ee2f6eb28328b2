// Package changes says what an edit of a scope's files does to its agents: what they gain and
// lose, what runs anew beyond the rules, and which line the author edited to bring that about.
package changes

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/install/policy"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// Kind is what sort of Change one is.
type Kind string

// The kinds. All but a Loss fail `check --base`.
const (
	Gain      Kind = "gain"
	Loss      Kind = "loss"
	Unjudged  Kind = "unjudged"  // something runs that no rule gates
	Loosened  Kind = "loosened"  // the policy demands less
	Undecided Kind = "undecided" // the comparison passed its budget
)

// Change is one thing that an edit does. Only a Gain or a Loss has the fields of a reach.Gain,
// in which Rule is always the later rule and From the earlier.
type Change struct {
	Kind Kind
	reach.Gain
	// Call is an example in words, and Server the server that it goes to, if that is known.
	Call   string
	Server permissions.Server
	// Only is the one host of the two on which this holds, or 0. Folder is where a host must start for it to hold.
	Only   permissions.Host
	Folder string
	// Windows says that it holds only there, where rules are matched without regard to case.
	Windows bool
	// Cause says what the author did, and At where.
	Cause string
	At    permissions.Source
}

// Question asks what has changed since the git revision Base.
type Question struct {
	// Plan has the files as an install would leave them; Drifts says that their rules are not those on disk.
	Plan   *planning.Plan
	Drifts bool
	// Agents are those whose rules Pantheon writes, with the files that it writes them from.
	Agents []*roster.Summary
	Base   string
	Losses bool
}

// Since compares the revision with the files as they are, and as an install would leave them.
func Since(ctx context.Context, q Question) ([]Change, error) {
	var (
		folders []string
		listErr error
		listing sync.WaitGroup
	)
	listing.Go(func() { folders, listErr = reach.Folders(ctx, q.Plan.Scope) })
	base, err := openRevision(ctx, q.Plan.Scope, q.Base)
	listing.Wait()
	if err := cmp.Or(err, listErr); err != nil {
		return nil, err
	}
	e := newEdit(q.Plan.Scope, base)
	e.windows = true
	e.losses, e.folders = q.Losses, slices.Compact(slices.Sorted(slices.Values(append(folders, reach.FoldersOf(base.below(base.prefix))...))))
	for _, agent := range q.Agents {
		if agent.Managed && agent.File != "" {
			e.sources[agent.Name] = agent.File
		}
	}
	if e.compare(opencode.Disk{}); q.Drifts {
		e.compare(q.Plan)
	}
	return e.found, base.failure
}

// Between compares earlier files of a scope's root with each of the later ones.
func Between(scope planning.Scope, earlier opencode.Files, later ...opencode.Files) []Change {
	e := newEdit(scope, earlier)
	for _, files := range later {
		e.compare(files)
	}
	return e.found
}

// edit gathers what holds on any host, in any folder and with any value of a variable, each once.
type edit struct {
	scope          planning.Scope
	earlier, later opencode.Files
	folders        []string
	sources        map[string]string
	// losses and windows say whether those are looked for too.
	losses, windows bool

	found  []Change
	places map[identity]int
	// was and now are the policies of the scope's root.
	was, now *policy.Policy
	// loosened is by the line of a rule of was.
	loosened map[int]Change
	texts    map[string]*versions
}

type identity struct {
	kind                 Kind
	agent, call, through string
	effect               permissions.Effect
	at                   permissions.Source
	folder               string
}

func newEdit(scope planning.Scope, earlier opencode.Files) *edit {
	return &edit{scope: scope, earlier: earlier, folders: []string{""}, sources: map[string]string{}, places: map[identity]int{}}
}

func (e *edit) compare(later opencode.Files) {
	e.later, e.texts, e.loosened = later, map[string]*versions{}, map[int]Change{}
	e.was, e.now = e.policies("")
	// An effect that comes from {env:…} or {file:…} may be either.
	for _, assume := range []permissions.Effect{permissions.Allow, permissions.Deny} {
		loader := &opencode.Loader{Assume: assume}
		for _, folder := range e.folders {
			e.compareFolder(loader, folder)
		}
		if !loader.Assumed {
			break
		}
	}
}

// policies has none for a file that cannot be read: check refuses the later one, and the earlier one bound nobody.
func (e *edit) policies(folder string) (was, now *policy.Policy) {
	load := func(files opencode.Files) *policy.Policy {
		p, err := policy.Load(files, planning.Abs(e.scope, folder))
		if err != nil {
			return nil
		}
		return p
	}
	return load(e.earlier), load(e.later)
}

func (e *edit) compareFolder(loader *opencode.Loader, folder string) {
	var pairs []*reach.Comparison
	for _, host := range opencode.Hosts() {
		loader.Files = e.earlier
		was := reach.In(e.scope, loader, host, folder)
		loader.Files = e.later
		now := reach.In(e.scope, loader, host, folder)
		if fatal := slices.IndexFunc(was.Problems, func(p opencode.Problem) bool { return p.Fatal }); fatal >= 0 && now.Starts() {
			e.add(Change{Kind: Unjudged, Cause: host.String() + " did not start before, and now does", At: e.lineNow(permissions.Source{File: was.Problems[fatal].File, Line: was.Problems[fatal].Line})})
		} else if now.Starts() {
			pairs = append(pairs, reach.Compare(was, now, !e.scope.Global))
		}
	}
	e.comparePolicies(pairs, folder)
	for _, c := range pairs {
		only := c.Now.Host
		if len(pairs) == 1 {
			only = 0
		}
		e.compareAccess(c, only)
		e.comparePrograms(c.Was, c.Now)
	}
}

func (e *edit) comparePolicies(pairs []*reach.Comparison, folder string) {
	was, now := e.policies(folder)
	if was == nil || now == nil {
		return
	}
	var agents []string
	renamed := map[string]string{}
	for _, c := range pairs {
		agents = append(agents, c.Now.AgentNames()...)
		maps.Copy(renamed, c.Renamed)
	}
	for _, l := range now.Loosened(was, slices.Compact(slices.Sorted(slices.Values(agents))), renamed) {
		change := Change{Kind: Loosened, Cause: l.String(), At: e.lineNow(permissions.Source{File: was.File, Line: l.Line})}
		if e.add(change); folder == "" {
			e.loosened[l.Line] = change
		}
	}
}

func (e *edit) compareAccess(c *reach.Comparison, only permissions.Host) {
	gains, err := c.Gains()
	if err != nil {
		e.add(Change{Kind: Undecided, Cause: "cannot tell what is gained by " + phrase.OneLine(err.Error())})
	}
	if e.addAll(Gain, c, gains, only); e.windows && (c.Was.HasCapitals() || c.Now.HasCapitals()) {
		e.compareOnWindows(reach.Compare(c.Was.OnWindows(), c.Now.OnWindows(), false), gains, only)
	}
	if !e.losses {
		return
	}
	// A loss is a gain of the way back. One that is undecided harms nobody.
	back := reach.Compare(c.Now, c.Was, false)
	losses, _ := back.Gains()
	losses = slices.DeleteFunc(losses, func(g reach.Gain) bool { return c.Now.Agents[g.Agent] == nil && back.Renamed[g.Agent] == "" })
	e.addAll(Loss, back, losses, only)
	for _, name := range c.Was.AgentNames() {
		if was := c.Was.Agents[name]; c.Now.Agents[name] == nil && !slices.Contains(slices.Collect(maps.Values(c.Renamed)), name) {
			change := Change{Kind: Loss, Gain: reach.Gain{Agent: name, How: reach.BySwitch}, Call: "all its tools", Only: only, Folder: c.Now.Folder, Cause: name + " is gone or switched off"}
			if change.From.Effect, change.Rule.Effect = permissions.Allow, permissions.Deny; len(was.Sources) > 0 {
				change.At = e.lineNow(e.definition(was))
			}
			e.add(change)
		}
	}
}

// compareOnWindows adds what is gained there by other rules than the known gains have.
func (e *edit) compareOnWindows(c *reach.Comparison, known []reach.Gain, only permissions.Host) {
	gains, err := c.Gains()
	if err != nil {
		e.add(Change{Kind: Undecided, Cause: "cannot tell what is gained on Windows by " + phrase.OneLine(err.Error())})
	}
	e.addAll(Gain, c, slices.DeleteFunc(gains, func(g reach.Gain) bool {
		return slices.ContainsFunc(known, func(other reach.Gain) bool {
			return other.Agent == g.Agent && other.Rule == g.Rule && other.From == g.From
		})
	}), only)
}

// addAll keeps one example for each action that a cause changes for an agent.
func (e *edit) addAll(kind Kind, c *reach.Comparison, gains []reach.Gain, only permissions.Host) {
	seen := map[identity]bool{}
	overrides := func(g reach.Gain) int { return map[reach.How]int{reach.ByOverride: 1}[g.How] }
	slices.SortStableFunc(gains, func(a, b reach.Gain) int { return overrides(a) - overrides(b) })
	for _, gain := range gains {
		change := Change{Kind: kind, Gain: gain, Call: reach.Describe(gain.Call), Server: serverOf(c.Now, gain.Call), Only: only, Folder: c.Now.Folder, Windows: c.Now.Caseless}
		change.Cause, change.At = e.causeOf(c, gain, kind == Loss)
		if gain.How == reach.BySwitch {
			change.Call = "all its tools, as it is no longer switched off"
		}
		if kind == Loss {
			change.Agent, change.From, change.Rule = cmp.Or(c.Renamed[gain.Agent], gain.Agent), gain.Rule, gain.From
		}
		key := change.identity()
		if key.call, key.at = change.Cause+gain.Action, change.At; change.Server != "" {
			key.effect = "" // the hosts' ask for *.env also matches a resource
		}
		if !seen[key] {
			seen[key] = true
			e.add(change)
		}
	}
}

func serverOf(team *reach.Team, call opencode.Call) (server permissions.Server) {
	if reach.Describe(call) == string(catalog.Resources) {
		return catalog.Resources
	}
	for _, name := range slices.Concat(catalog.Keys(), serversIn(team)) {
		if strings.HasPrefix(call.Action, name.Action("")) && len(name) > len(server) {
			server = name
		}
	}
	return server
}

func serversIn(team *reach.Team) (names []permissions.Server) {
	for name := range team.Servers {
		names = append(names, permissions.Server(name))
	}
	return names
}

func (c Change) identity() identity {
	if c.Agent == "" {
		return identity{kind: c.Kind, call: c.Cause, at: c.At}
	}
	return identity{kind: c.Kind, agent: c.Agent, call: c.Call, through: strings.Join(c.Route.Chain, "\x00"), effect: c.Rule.Effect}
}

// add passes over what holds in a folder above too.
func (e *edit) add(c Change) {
	key := c.identity()
	for key.folder = c.Folder; ; key.folder = key.folder[:max(strings.LastIndexByte(key.folder, '/'), 0)] {
		if at, known := e.places[key]; known {
			if other := &e.found[at]; other.Only != c.Only && other.Folder == c.Folder {
				if other.How == reach.ByOverride {
					*other = c
				}
				other.Only = 0
			}
			return
		}
		if key.folder == "" {
			break
		}
	}
	key.folder = c.Folder
	e.places[key], e.found = len(e.found), append(e.found, c)
}
