// Package doctor finds out why a setup does not work. It judges the effect of all
// layers, as each installed host merges them, and changes no file: Fix only plans.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/access"
	otherhosts "github.com/pantheon/pantheon/install/hosts"
	"github.com/pantheon/pantheon/install/plugins"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

// DefaultLimit is the time that a server gets for each step of its handshake.
const DefaultLimit = 10 * time.Second

// Options say how far an examination goes.
type Options struct {
	// All also starts or contacts the servers that are not Pantheon's.
	All   bool
	Limit time.Duration
}

// Report is what an examination saw.
type Report struct {
	Hosts   []hostrun.Binary
	Servers []Handshake
	// Agents counts those whose rules were held against their files.
	Agents int
	// Vision says which gateway and key the vision server would use; "" without one.
	Vision   string
	Findings []finding.Finding
	// Fixable are the scopes in which Fix would cure something.
	Fixable []install.Scope
}

// checkup is one run of the checks.
type checkup struct {
	Report
	Options
	env   paths.Env
	hosts Hosts
	// setups are of the hosts that are judged, and layers are all of theirs, with placeholders as written.
	setups opencode.Table
	layers []opencode.Layer
	// workspaces are the scopes that could be read, the project first.
	workspaces []*install.Workspace
	// explained are the servers whose entries already have a finding.
	explained map[string]bool
}

// Examine runs every check from env's working directory.
func Examine(ctx context.Context, env paths.Env, hosts Hosts, options Options) Report {
	x := &checkup{Report: Report{Hosts: hosts.Installed}, Options: options, env: env, hosts: hosts, explained: map[string]bool{}}
	x.Limit = cmp.Or(x.Limit, DefaultLimit)
	x.add(hosts.findings...)
	x.load()
	x.checkConfigs()
	if x.checkScopes() {
		x.checkEntries()
		x.checkService(ctx)
		x.checkServers(ctx)
		x.checkAccess()
		x.checkRules()
		x.checkAgents()
	}
	x.checkData()
	x.checkProcesses()
	rank := map[finding.Severity]int{finding.Error: 0, finding.Warning: 1, finding.Note: 2}
	slices.SortStableFunc(x.Findings, func(a, b finding.Finding) int { return rank[a.Severity] - rank[b.Severity] })
	return x.Report
}

func (x *checkup) load() {
	raw := opencode.Loader{Files: opencode.Disk{}}
	for _, host := range x.hosts.judged() {
		setups, _ := access.Resolve(x.env, host) // checkConfigs reports the problems
		x.setups = append(x.setups, setups...)
		for _, layer := range raw.Load(opencode.Places(host, x.env)) {
			if !slices.ContainsFunc(x.layers, func(l opencode.Layer) bool { return l.Path == layer.Path }) {
				x.layers = append(x.layers, layer)
			}
		}
	}
}

// checkScopes reports whether the configs can be read, without which most checks would only repeat that.
func (x *checkup) checkScopes() bool {
	if slices.ContainsFunc(x.layers, func(l opencode.Layer) bool { return l.Err != nil && l.Agent == nil }) {
		x.notChecked("entries, servers and rules, since a config cannot be read")
		return false
	}
	for _, scope := range access.Scopes(x.env) {
		w, findings, err := access.Check(scope)
		if err != nil {
			cause := finding.Unreadable.New(err.Error())
			errors.As(err, &cause)
			x.add(cause)
			x.notChecked("the " + scope.Name() + " agents' rules")
			continue
		}
		x.workspaces = append(x.workspaces, w)
		for _, f := range findings {
			x.addFromScope(w, f)
		}
		x.checkFiles(w)
		x.add(slices.Concat(plugins.Check(w), otherhosts.Check(w))...)
	}
	if install.Interrupted(x.env) {
		x.report(finding.Interrupted.WithSeverity(finding.Warning).WithFix("Unless one is running now, run `pantheon install`, which first takes back the unfinished change."), place{},
			"a command that changes files has not finished")
	}
	return true
}

// place is a file and a line.
type place = permissions.Source

func (x *checkup) report(kind finding.Kind, at place, format string, args ...any) {
	x.add(kind.Atf(at.File, at.Line, format, args...))
}

func (x *checkup) add(findings ...finding.Finding) {
	for _, f := range findings {
		if !slices.Contains(x.Findings, f) {
			x.Findings = append(x.Findings, f)
		}
	}
}

// reported says whether a place has a finding already.
func (x *checkup) reported(at place) bool {
	return slices.ContainsFunc(x.Findings, func(f finding.Finding) bool { return f.File == at.File && f.Line == at.Line })
}

func (x *checkup) notChecked(what string) {
	x.report(finding.NotChecked.WithFix("Correct the rest and run the doctor again."), place{}, "could not check %s", what)
}

func (x *checkup) short(at place) string { return finding.Place(x.env.Short(at.File), at.Line) }

// groups gather names by a cause, in the order in which the causes first came.
type groups[K comparable] struct {
	causes []K
	names  map[K][]string
	first  map[K]place
}

func (g *groups[K]) add(cause K, name string, at place) {
	if g.names == nil {
		g.names, g.first = map[K][]string{}, map[K]place{}
	}
	if g.names[cause] == nil {
		g.causes, g.first[cause] = append(g.causes, cause), at
	}
	g.names[cause] = append(g.names[cause], name)
}
