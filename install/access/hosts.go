package access

import (
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

// Resolve gives what the hosts make of every layer in env: the one host asked for, or
// with 0 each that starts. The findings say what they cannot read.
func Resolve(env paths.Env, only permissions.Host) ([]*opencode.Setup, []finding.Finding) {
	loader := opencode.Loader{Files: opencode.Disk{}, Env: &env}
	var setups []*opencode.Setup
	for _, host := range opencode.Hosts() {
		if only == 0 || only == host {
			setups = append(setups, reach.WithToolset(loader.Resolve(host), loader.Files, env, Scopes(env)...))
		}
	}
	problems := Problems(setups)
	for i, problem := range problems {
		if problem.Is(finding.V2KeyOnV1) && only == 0 {
			problems[i].Severity, problems[i].Fix = finding.Note, ""
		} else if !problem.Is(finding.ConfigSyntax) && (only == 0 || setups[0].Starts()) {
			problems[i].Severity = finding.Warning
		}
	}
	if only == 0 {
		setups = Starting(setups)
	}
	return setups, problems
}

// Starting leaves out a host that refuses the config.
func Starting(setups []*opencode.Setup) []*opencode.Setup {
	return slices.DeleteFunc(slices.Clone(setups), func(s *opencode.Setup) bool { return !s.Starts() })
}

// HostName is "OpenCode 1" or "OpenCode 2".
func HostName(host permissions.Host) string { return host.String() }

// Problems are what the hosts refuse or skip, each once, with what each host does about it.
func Problems(setups []*opencode.Setup) (found []finding.Finding) {
	places := map[finding.Finding]int{}
	for _, setup := range setups {
		for _, problem := range setup.Problems {
			key := problem.Finding
			if key.Is(finding.V2KeyOnV1) {
				key.Line = 0 // one migration cures a whole file
			}
			place, known := places[key]
			if !known {
				place, places[key], found = len(found), len(found), append(found, problem.Finding)
			}
			found[place].Message += consequence(setup, problem)
		}
	}
	return found
}

func consequence(setup *opencode.Setup, problem opencode.Problem) string {
	host := "; " + HostName(setup.Host)
	quirk := slices.ContainsFunc(setup.Layers, func(l opencode.Layer) bool { return l.Path == problem.File && l.Err == nil })
	switch {
	case problem.Is(finding.V2KeyOnV1):
		return ""
	case problem.Fatal:
		return host + " does not start"
	case problem.Is(finding.AgentSyntax) && (opencode.KeepsBrokenAgents(setup.Host) || quirk):
		return host + " loads the agent without its settings"
	}
	return host + " skips it"
}
