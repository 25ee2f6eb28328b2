package doctor

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

// Hosts are the OpenCode programs of a machine.
type Hosts struct {
	Installed []hostrun.Binary
	// Unused are the versions that lie only in some version manager's folder, while PATH has another.
	Unused []permissions.Host

	findings []finding.Finding
}

// FindHosts asks the program at path, or with "" each one that is installed, for its version.
func FindHosts(ctx context.Context, env paths.Env, path string) (hosts Hosts) {
	if path != "" {
		binary, err := hostrun.Identify(ctx, env, path)
		if err != nil {
			return Hosts{findings: []finding.Finding{finding.HostUnusable.New(err.Error()).WithSeverity(finding.Error).WithFix("Correct --opencode-bin.")}}
		}
		return Hosts{Installed: []hostrun.Binary{binary}}
	}
	var err error
	if hosts.Installed, err = hostrun.Installed(ctx, env); err != nil {
		hosts.findings = []finding.Finding{finding.HostUnusable.New(err.Error()).WithFix("Install it again, or remove it.")}
	} else if len(hosts.Installed) == 0 {
		hosts.findings = []finding.Finding{finding.HostMissing.New(hostrun.ErrNotInstalled.Error() + ", so the files are judged for both versions")}
	}
	onPath := slices.DeleteFunc(slices.Clone(hosts.Installed), func(b hostrun.Binary) bool {
		return !slices.ContainsFunc(filepath.SplitList(env.Get("PATH")), func(dir string) bool { return filepath.Clean(dir) == filepath.Dir(b.Path) })
	})
	for _, host := range opencode.Hosts() {
		if len(onPath) > 0 && has(hosts.Installed, host) && !has(onPath, host) {
			hosts.Unused = append(hosts.Unused, host)
		}
	}
	return hosts
}

func has(binaries []hostrun.Binary, host permissions.Host) bool {
	return slices.ContainsFunc(binaries, func(b hostrun.Binary) bool { return b.Host == host })
}

// judged are the installed versions, or both when none is.
func (h Hosts) judged() []permissions.Host {
	return slices.DeleteFunc(opencode.Hosts(), func(host permissions.Host) bool { return len(h.Installed) > 0 && !has(h.Installed, host) })
}

func (h Hosts) judges(host permissions.Host) bool { return slices.Contains(h.judged(), host) }

// severityOn is that of a fault which only this host minds.
func (h Hosts) severityOn(host permissions.Host) finding.Severity {
	if has(h.Installed, host) && !slices.Contains(h.Unused, host) {
		return finding.Error
	}
	return finding.Warning
}

// who names hosts, as "OpenCode" where they are all that are judged.
func (x *checkup) who(hosts []permissions.Host) string {
	if len(hosts) == len(x.hosts.judged()) {
		return "OpenCode"
	}
	return hosts[0].String()
}

// onEachHost says what the judged hosts do, given a clause for each generation.
func (x *checkup) onEachHost(clauses ...string) string {
	var said []string
	for i, host := range opencode.Hosts() {
		if x.hosts.judges(host) {
			said = append(said, host.String()+" "+clauses[i])
		}
	}
	return strings.Join(said, ", and ")
}
