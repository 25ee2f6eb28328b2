package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/setting"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// fault is a setting of one file, with what each host does about it.
type fault struct {
	setting.Fault
	file  string
	hosts []permissions.Host
	// effects has a clause for each of the hosts.
	effects []string
}

func (f *fault) place() place { return place{File: f.file, Line: f.Line} }

// faults gathers those of all hosts, each once.
type faults struct {
	all   []*fault
	known map[string]*fault
}

func (all *faults) check(host permissions.Host, file string, shape *setting.Shape, value *jsonc.Node) {
	for _, found := range setting.Check(host, shape, value) {
		key := fmt.Sprint(file, found.Path, found.Cause)
		f := all.known[key]
		if f == nil {
			f = &fault{Fault: found, file: file}
			all.known[key], all.all = f, append(all.all, f)
		}
		if slices.Contains(f.hosts, host) {
			continue
		}
		effect := " skips " + cmp.Or(found.Skipped(), "it")
		if found.Stops {
			effect = " does not start"
		}
		f.hosts, f.effects = append(f.hosts, host), append(f.effects, host.String()+effect)
	}
}

// checkSettings holds every config, agent, command and skill against the table of settings.
func (x *checkup) checkSettings() {
	found := faults{known: map[string]*fault{}}
	for _, setup := range x.setups {
		for _, layer := range setup.Layers {
			if file := layer.Agent; file == nil {
				found.check(setup.Host, layer.Path, setting.Config(), layer.Config)
			} else if layer.Err == nil && file.Quirk == nil {
				found.check(setup.Host, layer.Path, file.ShapeOn(setup.Host), file.Fields)
			}
		}
		for _, p := range x.prompts {
			if p.err == nil && slices.Contains(p.hosts, setup.Host) {
				found.check(setup.Host, p.file, p.shape(), p.Fields)
			}
		}
	}
	var unknown, ignored []*fault
	for _, f := range found.all {
		switch {
		case x.judgedElsewhere(f):
		case f.Cause == setting.Wrong:
			x.reportWrong(f)
		case f.Cause == setting.Unknown:
			unknown = append(unknown, f)
		default:
			ignored = append(ignored, f)
		}
	}
	x.reportUnknown(unknown)
	x.reportIgnored(ignored)
}

// judgedElsewhere is true of an agent's values and a refused entry, which the evaluator reports.
func (x *checkup) judgedElsewhere(f *fault) bool {
	isAgent := slices.ContainsFunc(x.layers, func(l opencode.Layer) bool { return l.Path == f.file && l.Agent != nil }) ||
		len(f.Path) > 1 && slices.ContainsFunc(opencode.Holders, func(h opencode.Holder) bool { return h.Key == f.Path[0] })
	if isAgent && f.Cause == setting.Wrong {
		return slices.ContainsFunc(x.Findings, func(other finding.Finding) bool {
			return other.File == f.file && other.Line == f.Line && other.Is(finding.BadValue)
		})
	}
	return x.invalid[[2]string{f.file, serverOf(f)}] || f.Cause == setting.Unknown && x.said(f.place(), f.Key())
}

// serverOf is the name of the entry in which a fault lies, or "".
func serverOf(f *fault) string {
	switch path := f.Path; {
	case len(path) < 2 || path[0] != "mcp":
		return ""
	case len(path) > 2 && path[1] == "servers":
		return path[2]
	default:
		return path[1]
	}
}

func (x *checkup) reportWrong(f *fault) {
	kind := finding.BadValue.WithFix("Correct or remove it.")
	if len(f.hosts) == 1 {
		kind = kind.WithSeverity(x.hosts.severityOn(f.hosts[0]))
	}
	if server := serverOf(f); server != "" {
		x.explained[server] = true
	}
	x.report(kind, f.place(), "%s %s; %s", cmp.Or(f.Name(), "the file"), f.Why, strings.Join(f.effects, "; "))
}

// reportUnknown gives one finding for one slip, however often it was copied, and one for a file's other unknown keys.
func (x *checkup) reportUnknown(all []*fault) {
	type slip struct {
		key, meant, hosts, file string
		inEntry, passed         bool
	}
	var slips groups[slip]
	for _, f := range all {
		s := slip{hosts: x.who(f.hosts), file: f.file}
		if f.Meant != "" {
			s = slip{f.Key(), f.Meant, s.hosts, "", serverOf(f) != "", f.Passed}
		}
		// What lies in an entry that is switched off does no harm.
		if server := serverOf(f); server == "" || x.setups.Runs(server) {
			slips.add(s, f.Name(), x.origin(f.place(), f.Key()))
		}
	}
	for _, s := range slips.causes {
		names, at := slips.names[s], slips.first[s]
		switch {
		case s.meant == "":
			x.report(finding.KeyUnknown, at, "%s has no setting %s", s.hosts, phrase.List(names))
		case s.inEntry:
			x.report(finding.EntryKeyIgnored.WithFix(fmt.Sprintf("Write that as %q.", s.meant)), at, "%s ignores %s, and starts the server without it", s.hosts, phrase.List(names))
		default:
			x.report(finding.KeyUnknown.WithFix(fmt.Sprintf("Write that as %q.", s.meant)), at, "%s has no setting %s, so it does nothing%s; did you mean %q?",
				s.hosts, names[0], phrase.Alike(len(names)-1), s.meant)
		}
	}
}

func (x *checkup) reportIgnored(all []*fault) {
	type cause struct {
		file string
		host permissions.Host
	}
	var dropped groups[cause]
	for _, f := range all {
		// A config that is meant for OpenCode 2 alone has been reported as that.
		if f.hosts[0] != permissions.V1 || !finding.V2KeyOnV1.In(x.Findings) {
			dropped.add(cause{f.file, f.hosts[0]}, f.Name(), x.origin(f.place(), f.Key()))
		}
	}
	for _, c := range dropped.causes {
		x.report(finding.ValueDropped, dropped.first[c], "%s silently drops %s", c.host, phrase.List(dropped.names[c]))
	}
}
