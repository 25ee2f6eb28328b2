package hosts

import (
	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/mcp/mcpclient"
)

// Check finds, in each host that the lock records, the first entry that is gone or cannot start. It changes nothing.
func Check(w *install.Workspace) (findings []finding.Finding) {
	for _, host := range All() {
		if _, recorded := w.Lock.Hosts[host.Name]; !recorded {
			continue
		}
		problem := finding.HostEntry.New("").WithFix("Run `pantheon install --" + w.Scope.Name() + " --host " + host.Name + "`.")
		if e, err := host.edit(w); err != nil {
			problem.Message = err.Error()
		} else {
			problem.File = e.path
			problem.Line, problem.Message = e.firstFault()
		}
		if problem.Message != "" {
			findings = append(findings, problem)
		}
	}
	return findings
}

func (e *edit) firstFault() (line int, message string) {
	for _, name := range e.Lock.Hosts[e.host.Name].Servers {
		entry, exists := e.file.find(name)
		if !exists {
			return 0, "no longer has " + name
		}
		if !e.servesPantheon(name, entry) {
			continue
		}
		if _, found := mcpclient.FindProgram(e.Scope.Env, entry.command[0]); !found {
			return entry.line, name + " runs " + entry.command[0] + ", which is not found"
		}
	}
	return 0, ""
}
