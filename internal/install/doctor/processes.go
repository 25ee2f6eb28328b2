package doctor

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/sys/process"
	"github.com/pantheon/pantheon/internal/sys/version"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/servers"
)

// Process is a running `pantheon serve`.
type Process struct {
	process.Info
	Server, Project string
	// ParentName is "" when the parent is gone or will not tell.
	ParentName string
	// Orphan says that the host which started it is gone.
	Orphan bool
}

// Processes lists Pantheon's servers. A name is no proof, so each one's executable is read.
func Processes(env paths.Env) (found []Process, err error) {
	all, err := process.List()
	for _, info := range all {
		serve := slices.Index(info.Args, "serve")
		if serve < 1 {
			continue
		}
		if server := serverNamed(info.Args[serve+1:]); server != "" && isThisProgram(info.Program) {
			found = append(found, describe(env, info, server))
		}
	}
	slices.SortFunc(found, func(a, b Process) int { return a.PID - b.PID })
	return found, err
}

func serverNamed(args []string) string {
	for _, word := range args {
		if server, err := servers.Find(word); err == nil {
			return server.Name
		}
	}
	return ""
}

// isThisProgram accepts any version of it.
func isThisProgram(program string) bool {
	if self, err := os.Executable(); err == nil && paths.Same(self, program) {
		return true
	}
	return version.IsPantheon(program)
}

func describe(env paths.Env, info process.Info, server string) Process {
	p := Process{Info: info, Server: server}
	if env.Dir = info.Dir; info.Dir != "" {
		env.Dir = env.Abs(access.Flag(info.Args, "-C"))
		p.Project = env.With("PANTHEON_PROJECT=").Project()
	}
	parent, running := process.Find(info.Parent)
	// On Windows an orphan keeps naming its parent's id, which a younger process may now have.
	if running = running && !parent.Started.After(info.Started); running && len(parent.Args) > 0 {
		p.ParentName = launch.Base(parent.Args[0])
	}
	// A parent of 0 lies outside our container.
	p.Orphan = info.Parent != 0 && (!running || adopts(parent.PID, p.ParentName))
	return p
}

// adopts reports whether a parent is the system's, which takes over orphans. In a container, process 1 may be the host.
func adopts(pid int, name string) bool {
	mayBeHost := slices.ContainsFunc([]string{"opencode", "node", "bun", "claude", "codex", "pantheon"}, func(host string) bool { return strings.Contains(name, host) })
	return pid == 1 && !mayBeHost || name == "systemd"
}

func (x *checkup) checkProcesses() {
	all, err := Processes(x.env)
	if err != nil {
		x.report(finding.NotChecked, place{}, "could not list the running servers: %v", err)
	}
	var orphans []string
	var memory int64
	for _, p := range all {
		if p.Orphan {
			orphans, memory = append(orphans, strconv.Itoa(p.PID)), memory+p.Memory
		}
	}
	if orphans != nil {
		x.report(finding.ProcessOrphan, place{},
			"the host of %s is gone: process %s, holding %s", phrase.Count(len(orphans), "server"), phrase.List(orphans), phrase.Size(memory))
	}
}
