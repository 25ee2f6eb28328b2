// Package imports brings other hosts' MCP servers into OpenCode, each as `mcp add` would. It writes none of their files.
package imports

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/plugins"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/foreign"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/suggest"
)

// Each costs a pass over every agent's rules.
const maxServers = 100

// Options say what to import.
type Options struct {
	// File is the one to read; "" stands for all that the other hosts have for the scope.
	File string
	// Servers are the names wanted; none stands for all.
	Servers []string
	Access  []install.Access
	// Invoked is the running command's first argument.
	Invoked string
}

// Import plans the servers. One that cannot come as it is is reported and left out.
func Import(plan *install.Plan, options Options) (*install.Workspace, error) {
	w, err := install.Open(plan)
	if err != nil {
		return nil, err
	}
	entries, err := options.entries(plan)
	if err != nil {
		return nil, err
	}
	var asking []string
	for _, e := range entries {
		steps, findings := len(plan.Steps), len(plan.Findings)
		server, err := options.translate(plan, e)
		if err == nil {
			err = checkNoSecretMoves(plan.Scope, e, server)
		}
		if err == nil {
			var added *install.Workspace
			if added, err = plugins.Add(plan, server, options.Access, options.Invoked); err == nil {
				if w = added; w.Lock.Servers[server.Name].Default == "ask" {
					asking = append(asking, server.Name)
				}
				continue
			} else if !concernsOneServer(err) {
				return nil, err
			}
		}
		plan.Steps, plan.Findings = plan.Steps[:steps], plan.Findings[:findings]
		plan.Report(leftOut(e, err))
	}
	if plan.Findings = slices.DeleteFunc(plan.Findings, func(f finding.Finding) bool { return f.Is(finding.ServerAsks) }); len(asking) > 0 {
		plan.Report(finding.ServerAsks.New("agents ask before they use " + strings.Join(asking, ", ")))
	}
	return w, nil
}

func concernsOneServer(err error) bool {
	f, _ := errors.AsType[finding.Finding](err)
	return f.Is(finding.NameTaken) || f.Is(finding.PrefixCollision) || f.Is(finding.BadName)
}

func leftOut(e entry, cause error) finding.Finding {
	skipped := finding.ServerSkipped.Atf(e.file, e.line(), "%.100s is left out: %v", e.Key(), cause)
	if f, ok := errors.AsType[finding.Finding](cause); ok {
		skipped.Message, skipped.Fix = fmt.Sprintf("%.100s is left out: %s", e.Key(), f.Message), f.Fix
		if concernsOneServer(f) {
			skipped.Fix = "If you want it too, add it under another name with `pantheon mcp add`."
		}
		if f.Is(finding.NameTaken) {
			skipped.Severity = finding.Note
		}
	}
	return skipped
}

func (o Options) entries(plan *install.Plan) (all []entry, err error) {
	scope, files := plan.Scope, []string{o.File}
	if o.File == "" {
		files = slices.DeleteFunc(filesOf(scope), func(file string) bool { return !paths.Exists(file) })
	}
	var names []string
	for _, file := range files {
		entries, err := entriesIn(file, scope, o.File == "" && isOutside(scope, file))
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			name := foreign.PlainWord(e.Key())
			if _, ours := catalog.Find(name); !ours {
				if names = append(names, name); len(o.Servers) == 0 || slices.Contains(o.Servers, name) {
					all = append(all, e)
				}
			}
		}
	}
	for _, wanted := range o.Servers {
		if !slices.Contains(names, wanted) {
			return nil, finding.NothingToImport.Atf(o.File, 0, "there is no server %q to import%s", wanted, suggest.Hint(wanted, names)).WithFix("Without --server, a --dry-run lists them.")
		}
	}
	switch {
	case len(all) > maxServers:
		return nil, finding.TooLarge.Atf(o.File, 0, "there are %d servers; the limit is %d at once", len(all), maxServers).WithFix("Choose some with --server.")
	case len(all) == 0 && o.File != "":
		return nil, finding.NothingToImport.At(o.File, 0, `has no server under "mcpServers", "servers" or "mcp_servers", other than Pantheon's`)
	case len(all) == 0:
		return nil, finding.NothingToImport.Newf("no other host has a server in its %s config, other than Pantheon's", scope.Name())
	}
	return all, nil
}

// isOutside reports whether a file of the user's own is being brought into a project.
func isOutside(scope install.Scope, file string) bool {
	_, inside := paths.Within(scope.Root, file)
	return !scope.Global && !inside
}

func (o Options) translate(plan *install.Plan, e entry) (server plugins.Server, err error) {
	respell(e.Value)
	read, err := foreign.Read(e.Item)
	if err = cmp.Or(err, foreign.CheckNames(read.Definition)); err != nil {
		return server, err
	}
	server = plugins.Server{Name: foreign.PlainWord(e.Key()), Bridged: read.Bridged}
	namesTools := len(o.Access) > 0 && !slices.ContainsFunc(o.Access, func(a install.Access) bool { return len(a.Tools) == 0 })
	if key := toolLimit(e.Value); key != "" && !namesTools {
		return server, finding.ServerSkipped.Newf("its %q keeps tools back, which an entry of OpenCode's cannot", key).
			WithFix("Name the tools: `pantheon mcp import --server " + server.Name + " --agent AGENT:TOOL,TOOL`.")
	}
	server.Definition = foreign.MapTexts(read.Definition, func(_, text string) string {
		filled, unfilled := foreign.Fill(e.braced(text), func(name, fallback string) string { return fill(plan, e, name, fallback) })
		err = cmp.Or(err, unfilled)
		return filled
	})
	if server.URL = read.Address(server.URL); err == nil && read.URL != "" {
		err = foreign.CheckURL(server.URL)
	}
	for _, member := range read.Dropped {
		plan.Report(finding.Untranslated.Atf(e.file, e.line(), "%s is imported without its %q", server.Name, member.Key()))
	}
	return server, err
}

func fill(plan *install.Plan, e entry, name, fallback string) string {
	if value, ok := editorValue(name); ok {
		return value
	}
	if input, isInput := strings.CutPrefix(name, "input:"); isInput {
		name = strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(input))
		plan.Report(finding.PluginOption.Newf("the input %s of %s is read from the variable %s", input, e.Key(), name))
	}
	text, remark := foreign.Choose(plan.Scope.Env, name, fallback)
	if remark != "" {
		plan.Report(finding.VariableDefault.At(e.file, e.line(), e.Key()+" "+remark))
	}
	return text
}

// checkNoSecretMoves keeps a secret of the user's own files out of a project's config, which gets committed.
func checkNoSecretMoves(scope install.Scope, e entry, server plugins.Server) error {
	if !isOutside(scope, e.file) {
		return nil
	}
	trial := install.NewPlan(scope)
	if _, err := plugins.Add(trial, server, nil, ""); err == nil && finding.LiteralSecret.In(trial.Findings) {
		return finding.ServerSkipped.New("it would bring a secret into the project").WithFix("Export the secret as a variable and import again; the config then names the variable.")
	}
	return nil
}
