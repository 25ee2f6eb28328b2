package changes

import (
	"fmt"
	"slices"

	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/permissions"
)

const newServer = " is new or switched on"

// comparePrograms finds what runs now and did not. The same program under a new name is no change.
func (e *edit) comparePrograms(was, now *reach.Team) {
	before, after := was.Programs(e.scope, e.earlier), now.Programs(e.scope, e.later)
	type name struct {
		kind opencode.ProgramKind
		name string
	}
	had, has, same := map[name]bool{}, map[name]bool{}, map[opencode.Program]bool{}
	bare := func(p opencode.Program) opencode.Program {
		return opencode.Program{Kind: p.Kind, Name: p.Name, Value: p.Value}
	}
	for _, p := range before {
		had[name{p.Kind, p.Name}], same[bare(p)] = true, true
	}
	for _, p := range after {
		has[name{p.Kind, p.Name}] = true
	}
	gone := slices.DeleteFunc(before, func(p opencode.Program) bool { return has[name{p.Kind, p.Name}] })
	for _, p := range after {
		known := had[name{p.Kind, p.Name}]
		renamed := slices.IndexFunc(gone, func(old opencode.Program) bool { return old.Kind == p.Kind && old.Value == p.Value })
		switch {
		case same[bare(p)]:
		case known:
			e.add(Change{Kind: Unjudged, Cause: fmt.Sprintf("%s %s has changed", p.Kind, p.Name), At: p.Source})
		case renamed >= 0:
			gone = slices.Delete(gone, renamed, renamed+1)
		case p.Kind == opencode.ServerEntry && !onlyOffersTools(now.Servers[p.Name]):
			e.add(Change{Kind: Unjudged, Cause: "the server " + p.Name + newServer, At: p.Source})
		case p.Kind != opencode.ServerEntry && !p.Passive:
			e.add(Change{Kind: Unjudged, Cause: fmt.Sprintf("%s %s is new", p.Kind, p.Name), At: p.Source})
		}
	}
	cases, err := permissions.Cases(permissions.Changed(permissions.Gates{was.Setup.Uses}, permissions.Gates{now.Setup.Uses}).And(permissions.Matching("plugin.use", permissions.Any)), permissions.Gates{was.Setup.Uses}, permissions.Gates{now.Setup.Uses})
	if err != nil {
		e.add(Change{Kind: Undecided, Cause: "cannot tell which plugins may load: " + err.Error()})
	}
	for _, c := range cases {
		if from := c.Winners[0]; c.Winners[1].Effect.Looser(from.Effect) {
			e.add(Change{Kind: Unjudged, Cause: fmt.Sprintf("the policy `%s` no longer keeps a plugin from loading", from), At: e.lineNow(from.Source)})
		}
	}
}

// onlyOffersTools is true of a server that runs nothing here and is sent nothing of this machine's. The rules judge all that it adds.
func onlyOffersTools(server opencode.Server) bool {
	return server.Value.Get("type").Text() == "remote" && !opencode.HasPlaceholder(opencode.Identity(server.Entry))
}
