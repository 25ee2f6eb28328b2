package doctor

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/mcp/mcpclient"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/legacy"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/permissions"
)

// Handshake is a server that answered.
type Handshake struct {
	Name  string
	Tools []string
	// Took is the time from its start to its list of tools.
	Took time.Duration
}

// serverCheck is one server as a host would start it.
type serverCheck struct {
	Handshake
	entry   opencode.Entry
	at      place
	target  mcpclient.Target
	toolset string
	// limit is the entry's own time to start, if it has one.
	limit time.Duration
	// plain says that a host gives the model each tool under its whole name.
	plain     bool
	stateless bool
	oldSSE    bool
	err       error
}

// serverChecks has one for each server, or two where the hosts start it differently.
func (x *checkup) serverChecks() (all []*serverCheck) {
	for _, setup := range x.setups {
		for _, name := range slices.Sorted(maps.Keys(setup.Servers)) {
			if !access.Runs(setup, name) || x.explained[name] {
				continue
			}
			server := setup.Servers[name]
			t := &serverCheck{Handshake: Handshake{Name: name}, entry: server.Entry, at: x.definedAt(server), toolset: setup.Toolset}
			if options, ours := access.Serves(server.Entry); ours {
				t.toolset = options.Toolset
			}
			t.limit, t.plain = setup.StartLimit(name), setup.Host == permissions.V1 || server.Value.Get("codemode").Is(false)
			t.target = mcpclient.FromEntry(server.Entry, x.env, filepath.Dir(t.at.File))
			if !slices.ContainsFunc(all, func(other *serverCheck) bool {
				return other.Name == name && opencode.Identity(other.entry) == opencode.Identity(t.entry)
			}) {
				all = append(all, t)
			}
		}
	}
	return all
}

// definedAt passes over a later entry that only switches or tunes the server.
func (x *checkup) definedAt(server opencode.Server) place {
	for _, at := range slices.Backward(server.Sources) {
		if entry, found := x.entryAt(at); !found || !entry.OnlySwitch() {
			return at
		}
	}
	return server.Sources[0]
}

func (x *checkup) scriptExists(entry fileEntry, python legacy.Python) bool {
	dir := filepath.Dir(entry.file)
	return paths.Exists(mcpclient.FromEntry(entry.Entry, x.env, dir).Env.Abs(opencode.Expand(python.Path(), x.env, dir)))
}

func (x *checkup) checkServers(ctx context.Context) {
	var skipped []string
	var tried []*serverCheck
	var group sync.WaitGroup
	for _, t := range x.startable(x.serverChecks()) {
		ours := access.IsOurs(t.entry) || x.isWrapper(t)
		if _, named := access.Ours(t.Name); named && !ours {
			x.report(finding.EntryForeign, t.at, "%s runs something other than Pantheon's server", t.Name)
		}
		if !x.All && (!ours || x.configOnly) {
			skipped = append(skipped, t.Name)
			continue
		}
		tried = append(tried, t)
		group.Go(func() { t.run(ctx, x.limitFor(t)) })
	}
	group.Wait()
	x.reportFailures(tried)
	for _, t := range tried {
		if t.err == nil {
			x.Servers = append(x.Servers, t.Handshake)
			x.checkTools(t)
		}
	}
	if skipped != nil {
		x.report(finding.NotChecked.WithSeverity(finding.Note).WithFix("`pantheon doctor --all` starts or contacts every server."), place{}, "did not try %s", phrase.List(skipped))
	}
}

// limitFor is what the entry allows, unless the user has given a time.
func (x *checkup) limitFor(t *serverCheck) time.Duration {
	if x.Limit == DefaultLimit && t.limit > 0 {
		return min(t.limit, mcpclient.DefaultLimit*4)
	}
	return x.Limit
}

// longestToolName is what the larger providers take.
const longestToolName = 64

// isWrapper reports whether the user has given one of the five entries that Pantheon wrote another command.
func (x *checkup) isWrapper(t *serverCheck) bool {
	_, named := access.Ours(t.Name)
	return named && t.target.URL == "" && slices.ContainsFunc(x.workspaces, func(w *install.Workspace) bool {
		return slices.ContainsFunc(w.Entries(t.Name), func(e install.Entry) bool { return e.Config.Path == t.at.File && e.Recorded() })
	})
}

// startable reports the servers whose program or folder is not there, and returns the others.
func (x *checkup) startable(all []*serverCheck) (rest []*serverCheck) {
	type cause struct {
		program, file string
		ours          bool
	}
	var missing groups[cause]
	for _, t := range all {
		if t.entry.Value.Get("type").Text() != "local" {
			rest = append(rest, t)
			continue
		}
		if !paths.IsDir(t.target.Env.Dir) {
			x.report(finding.CwdMissing, t.at, "%s cannot start in %s, which does not exist", t.Name, t.entry.Value.Get("cwd").Text())
			continue
		}
		if _, found := mcpclient.FindProgram(t.target.Env, append(t.target.Command, "")[0]); found {
			rest = append(rest, t)
			continue
		}
		_, serves := launch.Parse(t.target.Command)
		// As written, since a placeholder may stand for a secret.
		c := cause{append(t.entry.Command(), "")[0], t.at.File, access.IsOurs(t.entry) || x.isWrapper(t) && serves}
		missing.add(c, t.Name, t.at)
	}
	for _, c := range missing.causes {
		fix := "Install it, correct the command, or switch the entry off."
		if c.ours {
			fix = x.offerFix(c.file, fix)
		}
		x.report(finding.CommandMissing.WithFix(fix), missing.first[c], "there is no program %q to start %s", c.program, phrase.List(missing.names[c]))
	}
	return rest
}

func (t *serverCheck) run(ctx context.Context, limit time.Duration) {
	start := time.Now()
	client, err := mcpclient.Connect(ctx, t.target, limit)
	if t.err = err; err != nil {
		return
	}
	defer client.Close()
	tools, err := client.Tools(ctx)
	t.Took, t.oldSSE, t.stateless, t.err = time.Since(start), client.OldSSE, client.Stateless, err
	for _, tool := range tools {
		t.Tools = append(t.Tools, tool.Name)
	}
}

func (x *checkup) reportFailures(tried []*serverCheck) {
	var failed groups[string]
	for _, t := range tried {
		if errors.Is(t.err, mcpclient.ErrNeedsLogin) && !t.entry.Value.Get("oauth").Is(false) && t.entry.Value.Get("headers").Len() == 0 {
			x.report(finding.NotChecked.WithFix("If OpenCode shows it as failed too, run `opencode mcp auth`."), t.at, "could not check %s, which wants a login that only OpenCode holds", t.Name)
		} else if t.err != nil {
			why := opencode.Masked(t.err.Error(), t.entry.Value, x.env, filepath.Dir(t.at.File))
			failed.add(why, t.Name, t.at)
		}
	}
	for _, why := range failed.causes {
		x.report(finding.ServerFailed.WithFix("Correct the entry, or run its command by hand to see more. --timeout allows a slow one more time."), failed.first[why],
			"the handshake with %s failed: %s", phrase.List(failed.names[why]), phrase.OneLine(why))
	}
}

func (x *checkup) checkTools(t *serverCheck) {
	if t.oldSSE && x.hosts.judges(permissions.V2) {
		x.report(finding.EntryTransport.WithSeverity(x.hosts.severityOn(permissions.V2)).WithFix("Use the server's Streamable HTTP address, often /mcp."), t.at,
			"%s speaks only the older SSE transport, which OpenCode 2 does not", t.Name)
	}
	if t.stateless && x.hosts.judges(permissions.V1) {
		x.report(finding.EntryTransport.WithSeverity(x.hosts.severityOn(permissions.V1)).WithFix("Use OpenCode 2, or a version of the server that also speaks 2025-11-25."), t.at,
			"%s speaks only MCP 2026-07-28, which OpenCode 1 does not", t.Name)
	}
	long := slices.DeleteFunc(slices.Clone(t.Tools), func(name string) bool {
		full := permissions.Server(t.Name).Action(name)
		return len(full) <= longestToolName || !slices.ContainsFunc(x.teams, func(team *reach.Team) bool {
			return slices.ContainsFunc(team.AgentNames(), func(agent string) bool { return team.RulesOf(agent).Offers(full) })
		})
	})
	if len(long) > 0 && t.plain {
		x.report(finding.ToolNameLong, t.at, "with %s before it, the name of %s passes %d characters, for which some providers refuse the whole request",
			permissions.Server(t.Name).Action(""), phrase.List(long), longestToolName)
	}
	if server, named := access.Ours(t.Name); named {
		if lacking := without(server.ToolNames(t.toolset), t.Tools); len(lacking) > 0 {
			x.report(finding.ServerOutdated, t.at, "%s is not this version of Pantheon: it lacks %s", t.Name, phrase.List(lacking))
		}
		return
	}
	for _, agent := range x.managed() {
		grant, _ := agent.Allowlist.Of(permissions.Server(t.Name))
		for _, name := range without(grant.Tools, t.Tools) {
			x.report(finding.UnknownTool.WithFix("Correct mcp_tools, and run `pantheon install`."), placeOfWord(agent.File, name),
				"%s has no tool %q%s", t.Name, name, suggest.Hint(name, t.Tools))
		}
	}
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
