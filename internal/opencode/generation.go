package opencode

import (
	"fmt"
	"strings"

	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

// generation is all that one major version of OpenCode does in its own way.
// A new one is a file like v2.go, and its name in generations.
type generation struct {
	host permissions.Host
	// defaults come before an agent's rules, and final after them. They are as measured, less those that name a folder of the machine.
	defaults, final string
	builtin         []builtinAgent
	defaultMode     string // of an agent that names none

	strict      bool // it does not start with a config that it cannot read
	keepsBroken bool // it loads an agent whose frontmatter it cannot read, without its settings
	readsName   bool // an agent file's `name` field counts, over the file's name
	expandsAll  bool // ~ is expanded in every resource, and not just in paths
	nativeFirst bool // within a config, mcp.servers.NAME wins over mcp.NAME

	callsPrimaries bool         // an agent of any mode can be delegated to
	lacks          action.Trait // of the actions that it does not have
	shell          shellReading

	// path spells a file for the rules of read and edit.
	path func(site Site, file string) string
	// losses are the denies that an agent with these rules gets when it is delegated to.
	losses func(*Setup, permissions.Rules) permissions.Rules
	// folders orders the .opencode folders of dirs, which are outermost first.
	folders      func(dirs []string) []Place
	globalPlaces func(dir string) []Place
	places       func(env paths.Env) []Place
	// define reads the layers: it sets the top-level rules, and gives what they say of agents, in order.
	define func(*Setup) []definition
	// server is what the host makes of an entry, given that of the earlier layers.
	server func(earlier, later Entry) (_ Entry, enabled bool)
	// refuses says why the host does not use an entry, if so, and whether that stops it.
	refuses func(Entry) (reason string, fatal bool)
	spell   func(Call) Call
}

var generations = [...]*generation{&v1, &v2}

// Hosts are the generations of OpenCode, oldest first.
func Hosts() (hosts []permissions.Host) {
	for _, g := range generations {
		hosts = append(hosts, g.host)
	}
	return hosts
}

// HostNamed is the host with a major version such as "2" or "v2"; 0 for none.
func HostNamed(version string) permissions.Host {
	for _, host := range Hosts() {
		if strings.TrimPrefix(strings.ToLower(version), "v") == fmt.Sprint(int(host)) {
			return host
		}
	}
	return 0
}

// KeepsBrokenAgents reports whether the host loads an agent whose frontmatter it cannot read.
func KeepsBrokenAgents(host permissions.Host) bool { return generationOf(host).keepsBroken }

// generationOf takes an unknown host for the newest.
func generationOf(host permissions.Host) *generation {
	for _, g := range generations {
		if g.host == host {
			return g
		}
	}
	return generations[len(generations)-1]
}

// builtinAgent is an agent that the host has without any config. The host alone uses one with no mode.
type builtinAgent struct{ name, mode, rules string }

const envFiles = "ask read *.env, ask read *.env.*, allow read *.env.example"

// parseRules reads "EFFECT ACTION [RESOURCE], …".
func parseRules(text string) (rules permissions.Rules) {
	for row := range strings.SplitSeq(text, ",") {
		if words := append(strings.Fields(row), permissions.Any); len(words) > 2 {
			rules = append(rules, permissions.Rule{Effect: permissions.Effect(words[0]), Action: words[1], Resource: words[2]})
		}
	}
	return rules
}
