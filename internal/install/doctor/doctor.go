// Package doctor finds out why a setup does not work. It judges the effect of all
// layers, as each installed host merges them, and changes no file: Fix only plans.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/access"
	otherhosts "github.com/pantheon/pantheon/install/hosts"
	"github.com/pantheon/pantheon/install/plugins"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/hostagents"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/sys/paths"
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
	// invalid are the entries that a host refuses, by file and name.
	invalid map[[2]string]bool
	// dangling are the names that have been reported as leading nowhere.
	dangling map[string]bool
	// unreadScope says that the agents of a scope are not known.
	unreadScope bool
	configOnly  bool

	teams    []*reach.Team
	prompts  []*prompt
	programs func() []opencode.Program
}

// Examine runs every check from env's working directory.
func Examine(ctx context.Context, env paths.Env, hosts Hosts, options Options) Report {
	x := newCheckup(env, hosts, options)
	if x.checkReadable() {
		x.checkScopes()
		x.checkFiles()
		x.checkMissing()
		x.checkCopy(ctx)
		x.checkService(ctx)
		x.checkServers(ctx)
		x.checkAccess()
		x.checkRules()
		x.checkLifted()
		x.checkAgents()
	}
	x.checkData()
	x.checkProcesses()
	return x.finish()
}

// ExamineConfig judges the host's files as they are. It asks for no install, and starts no server without Options.All.
func ExamineConfig(ctx context.Context, env paths.Env, hosts Hosts, options Options) Report {
	x := newCheckup(env, hosts, options)
	if x.configOnly = true; x.checkReadable() {
		x.checkScopes()
		x.checkFiles()
		x.checkServers(ctx)
		x.checkRules()
		x.checkLifted()
		x.checkAgents()
	}
	return x.finish()
}

func newCheckup(env paths.Env, hosts Hosts, options Options) *checkup {
	x := &checkup{Report: Report{Hosts: hosts.Installed}, Options: options, env: env, hosts: hosts, explained: map[string]bool{}, invalid: map[[2]string]bool{}, dangling: map[string]bool{}}
	x.Limit = cmp.Or(x.Limit, DefaultLimit)
	x.add(hosts.findings...)
	x.checkHidden()
	x.load()
	x.checkConfigs()
	return x
}

// checkFiles judges what the files say, setting by setting.
func (x *checkup) checkFiles() {
	x.checkSettings()
	x.checkPrompts()
	x.checkNames()
	x.checkEntries()
}

func (x *checkup) finish() Report {
	rank := map[finding.Severity]int{finding.Error: 0, finding.Warning: 1, finding.Note: 2}
	slices.SortStableFunc(x.Findings, func(a, b finding.Finding) int { return rank[a.Severity] - rank[b.Severity] })
	return x.Report
}

func (x *checkup) load() {
	raw := opencode.Loader{Files: opencode.Disk{}}
	for _, host := range x.hosts.judged() {
		setups, _ := access.Resolve(x.env, host) // checkConfigs reports the problems
		x.setups = append(x.setups, setups...)
		x.loadPrompts(host, opencode.Places(host, x.env))
		for _, layer := range raw.Load(opencode.Places(host, x.env)) {
			if !slices.ContainsFunc(x.layers, func(l opencode.Layer) bool { return l.Path == layer.Path }) {
				x.layers = append(x.layers, layer)
			}
		}
	}
	x.teams = reach.Teams(x.setups...)
	x.programs = sync.OnceValue(func() (all []opencode.Program) {
		for _, setup := range x.setups {
			all = append(all, setup.Programs(opencode.Disk{}, opencode.Places(setup.Host, x.env), x.env.Dir)...)
		}
		return all
	})
}

// checkReadable reports whether the configs can be read, without which most checks would only repeat that.
func (x *checkup) checkReadable() bool {
	if slices.ContainsFunc(x.layers, func(l opencode.Layer) bool { return l.Err != nil && l.Agent == nil }) {
		x.notChecked("entries, servers and rules, since a config cannot be read")
		return false
	}
	return true
}

// checkScopes holds what is installed against its lock and its agents' files.
func (x *checkup) checkScopes() {
	for _, scope := range access.Scopes(x.env) {
		if x.configOnly && !paths.Exists(scope.LockPath()) {
			continue
		}
		w, findings, err := access.Check(scope)
		if err != nil {
			x.unreadScope = true
			cause := finding.Unreadable.New(err.Error())
			errors.As(err, &cause)
			x.add(cause)
			x.notChecked("the " + scope.Name() + " agents' rules")
			continue
		}
		x.workspaces = append(x.workspaces, w)
		for _, f := range hostagents.Check(scope, findings, true) {
			x.addFromScope(w, f)
		}
		x.checkInstalledFiles(w)
		x.add(slices.Concat(plugins.Check(w), otherhosts.Check(w))...)
	}
	if install.Interrupted(x.env) {
		x.report(finding.Interrupted.WithSeverity(finding.Warning).WithFix("Unless one is running now, run `pantheon install`, which first takes back the unfinished change."), place{},
			"a command that changes files has not finished")
	}
}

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

func (x *checkup) notChecked(what string) {
	x.report(finding.NotChecked.WithFix("Correct the rest and run the doctor again."), place{}, "could not check %s", what)
}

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
