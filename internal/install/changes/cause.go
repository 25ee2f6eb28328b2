package changes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/pantheon/pantheon/internal/install/allowlist"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/textfile"
	"github.com/pantheon/pantheon/permissions"
)

// causeOf says what the author did to bring a gain about, and where. With back, the comparison runs from the later files to the earlier.
func (e *edit) causeOf(c *reach.Comparison, g reach.Gain, back bool) (string, permissions.Source) {
	// word picks by the direction, and here and there place a line of the comparison's Now and of its Was.
	word := func(forward, backward string) string { return map[bool]string{false: forward, true: backward}[back] }
	here, there := func(at permissions.Source) permissions.Source { return at }, e.lineNow
	if back {
		here, there = there, here
	}
	ruleCause := func(agent string, use reach.Use, from permissions.Rule) (string, permissions.Source) {
		old := cmp.Or(c.Renamed[agent], agent)
		if back {
			return e.ruleCause(side{c.Now, agent, use.Rule}, side{c.Was, old, from}, use.Call)
		}
		return e.ruleCause(side{c.Was, old, from}, side{c.Now, agent, use.Rule}, use.Call)
	}
	switch server := serverOf(c.Now, g.Call); {
	case g.How == reach.BySwitch:
		return g.Agent + " is switched on", e.switchOf(c.Was, g.Agent)
	case g.How == reach.ByEntry && c.Now.Runs(string(server)):
		entries := c.Now.Servers[string(server)].Sources
		if c.Was.Runs(string(server)) {
			return "the server " + string(server) + " has changed", here(entries[len(entries)-1])
		}
		return "the server " + string(server) + word(newServer, " is gone or switched off"), here(entries[len(entries)-1])
	case g.How == reach.ByEntry:
		return word("the toolset is larger", "the toolset is smaller"), permissions.Source{File: e.scope.LockPath()}
	case g.How == reach.ByNewAgent:
		return g.Agent + " is new", e.definition(c.Now.Agents[g.Agent])
	case g.How != reach.ByDelegation:
		return ruleCause(g.Agent, g.Use, g.From)
	}
	delegate := c.Now.Host.Action(action.Delegate)
	for i, hop := range g.Route.Hops {
		from, to := g.Route.Chain[i], g.Route.Chain[i+1]
		before := c.Was.Gates(cmp.Or(c.Renamed[from], from)).Decide(delegate, to)
		switch old := cmp.Or(c.Renamed[to], to); {
		case c.Was.Agents[old] == nil:
			return to + word(" is new", " is gone or switched off"), here(e.definition(c.Now.Agents[to]))
		case hop.Effect.Looser(before.Effect):
			return ruleCause(from, reach.Use{Call: opencode.Call{Action: delegate, Resource: to}, Rule: hop}, before)
		case !c.Was.TakesWork(old):
			return to + word(" can now be delegated to", " can no longer be delegated to"), here(e.definition(c.Now.Agents[to]))
		}
	}
	if len(g.Route.Hops) > c.Was.Depth {
		return word("subagent_depth is higher", "subagent_depth is lower"), cmp.Or(here(c.Now.DepthAt), there(c.Was.DepthAt))
	}
	return g.Route.Doer() + word(" keeps more", " keeps less") + " when it is delegated to", here(e.definition(c.Now.Agents[g.Route.Doer()]))
}

// definition is the file that an author edits for an agent.
func (e *edit) definition(agent *opencode.Agent) permissions.Source {
	if file := e.sources[agent.Name]; file != "" {
		return permissions.Source{File: file, Line: 1}
	} else if len(agent.Sources) == 0 {
		return permissions.Source{}
	}
	return agent.Sources[len(agent.Sources)-1]
}

func (e *edit) switchOf(was *reach.Team, agent string) permissions.Source {
	for _, layer := range slices.Backward(was.Layers) {
		if layer.Agent != nil && layer.Agent.NameOn(was.Host) == agent {
			return permissions.Source{File: layer.Path, Line: 1}
		}
		for _, holder := range opencode.Holders {
			if off := layer.Config.Get(holder.Key, agent, holder.Form.SwitchKey); off.Is(true) {
				return e.lineNow(permissions.Source{File: layer.Path, Line: off.Line()})
			}
		}
	}
	return permissions.Source{}
}

// side is the rule that wins for an agent's call, before or after the edit.
type side struct {
	team  *reach.Team
	agent string
	rule  permissions.Rule
}

// find is the agent's last rule in a file that says the same.
func (s side) find(rule permissions.Rule) (permissions.Rule, bool) {
	for _, other := range slices.Backward(slices.Concat(s.team.Gates(s.agent)...)) {
		if other.Same(rule) && (other.Source.File == "") == (rule.Source.File == "") {
			return other, true
		}
	}
	return rule, false
}

func quoted(rule permissions.Rule) string {
	rule.Action = permissions.Key(rule.Action)
	return "`" + rule.String() + "`"
}

func (e *edit) ruleCause(was, now side, call opencode.Call) (string, permissions.Source) {
	if cause, at := e.policyCause(was, now, call); cause != "" {
		return cause, at
	}
	if cause, at := e.allowlistCause(now, call); cause != "" {
		return cause, at
	}
	_, wasThere := was.find(now.rule)
	kept, stays := now.find(was.rule)
	switch agent := now.team.Agents[now.agent]; {
	case agent != nil && agent.RunsAs != "" && (was.team.Agents[was.agent] == nil || was.team.Agents[was.agent].RunsAs != agent.RunsAs):
		return now.agent + " now has the name, and so the rules, of " + agent.RunsAs, e.definition(agent)
	case !wasThere && now.rule.Source.File != "":
		return quoted(now.rule) + " is new", e.written(now, e.later)
	case !stays && was.rule.Source.File != "":
		return quoted(was.rule) + " is gone, or no longer read", e.lineNow(e.written(was, e.earlier))
	case now.rule.Source.File != "":
		return quoted(now.rule) + " now comes after " + quoted(kept), e.written(now, e.later)
	case agent != nil:
		return "the host's own rules for " + now.agent + " differ", e.definition(agent)
	}
	return "the host's own rules differ", permissions.Source{}
}

// policyCause knows the rules that install writes, or takes out, for the policy.
func (e *edit) policyCause(was, now side, call opencode.Call) (string, permissions.Source) {
	if e.was == nil || e.now == nil {
		return "", permissions.Source{}
	}
	host, looser := now.team.Host, now.rule.Effect
	if was.rule.Effect.Looser(looser) {
		looser = was.rule.Effect
	}
	switch before, after := e.was.Limit(host, was.agent, call, looser), e.now.Limit(host, now.agent, call, looser); {
	case before != nil && after == nil && looser == now.rule.Effect:
		return e.loosened[before.Line].Cause, e.loosened[before.Line].At
	case before == nil && after != nil && looser != now.rule.Effect:
		return "the policy's rule “" + after.Name + "” is new or stricter", permissions.Source{File: e.now.File, Line: after.Line}
	}
	return "", permissions.Source{}
}

// allowlistCause finds the line of mcp_tools from which install wrote the rules for a server.
func (e *edit) allowlistCause(now side, call opencode.Call) (string, permissions.Source) {
	file, server := e.sources[now.agent], serverOf(now.team, call)
	if file == "" || server == "" {
		return "", permissions.Source{}
	}
	text := e.versionsOf(file)
	list := fieldsOf(text.later).Member(allowlist.Key)
	if list == nil || list.Value.Get(string(server)).JSON() == fieldsOf(text.earlier).Get(allowlist.Key, string(server)).JSON() {
		return "", permissions.Source{}
	}
	line := list.Line()
	if grant := list.Value.Member(string(server)); grant != nil {
		line = grant.Line()
	}
	return "the " + allowlist.Key + " of " + now.agent + " have changed for " + string(server), permissions.Source{File: file, Line: line}
}

// written is where the author has a rule: in the agent's own file, if install has moved it from there into the config.
func (e *edit) written(s side, files opencode.Files) permissions.Source {
	file := e.sources[s.agent]
	if file == "" {
		return s.rule.Source
	}
	data, _ := files.Read(file) // what cannot be read has no rule
	own, _ := opencode.OwnRules(file, fieldsOf(data))
	for _, rule := range slices.Backward(own.Renamed(s.team.Host.Action)) {
		if rule.Same(s.rule) {
			return rule.Source
		}
	}
	return s.rule.Source
}

func fieldsOf(data []byte) *jsonc.Node {
	if doc, err := frontmatter.Parse(data); err == nil {
		return doc.Fields
	}
	return nil
}

// versions are one file before and after the edit.
type versions struct {
	earlier, later []byte
	edits          []udiff.Edit // once needed
}

func (e *edit) versionsOf(file string) *versions {
	if e.texts[file] == nil {
		earlier, _ := e.earlier.Read(file) // the layers report a file that cannot be read
		later, _ := e.later.Read(file)
		e.texts[file] = &versions{earlier: textfile.WithLF(earlier), later: textfile.WithLF(later)}
	}
	return e.texts[file]
}

// lineNow is where a line of the earlier files stands, or would stand, in the later ones.
func (e *edit) lineNow(at permissions.Source) permissions.Source {
	if at.File == "" || at.Line == 0 {
		return at
	}
	v := e.versionsOf(at.File)
	if len(v.later) == 0 {
		return permissions.Source{File: at.File}
	}
	earlier := string(v.earlier)
	if v.edits == nil {
		v.edits = udiff.Lines(earlier, string(v.later))
	}
	lines := func(text string) int { return strings.Count(text, "\n") }
	shift := 0
	for _, edit := range v.edits {
		first, removed := lines(earlier[:edit.Start])+1, lines(earlier[edit.Start:edit.End])
		if at.Line < first {
			break
		} else if at.Line < first+removed {
			at.Line = first + min(at.Line-first, max(lines(edit.New)-1, 0))
			break
		}
		shift += lines(edit.New) - removed
	}
	at.Line = min(at.Line+shift, max(lines(string(v.later)), 1))
	return at
}
