package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// Convert writes configs and agent files in the form of one host. The result is
// complete even when something is lost: read Losses, and give its files to Prove.
// The error is for a config that cannot be read, or on which OpenCode 1 would not start.
func Convert(to permissions.Host, files ...File) (Result, error) {
	return convertFiles(to, false, files)
}

func convertFiles(to permissions.Host, literal bool, files []File) (Result, error) {
	if !slices.Contains(opencode.Hosts(), to) {
		return Result{}, fmt.Errorf("cannot convert to %s; the forms are those of OpenCode 1 and 2", to)
	}
	result := newResult(files)
	rulesHidden := result.convertAgentFiles(to, literal)
	err := result.editConfigs(func(e *editor, root *jsonc.Node, _ int) {
		c := &converter{editor: e, to: to, literal: literal, nativeWins: to == permissions.V2 || len(opencode.V2RuleKeys(root)) > 0}
		c.config(root)
		// OpenCode 1 would run those agents without their rules. This key makes it refuse instead.
		if rulesHidden && len(opencode.V2RuleKeys(root)) == 0 {
			root.Set("permissions", jsonc.NewArray())
		}
		rulesHidden = false
	})
	if err != nil {
		return Result{}, err
	}
	onV1 := opencode.Resolve(permissions.V1, layersOf(result.Files))
	if to == permissions.V1 && !onV1.Starts() {
		return Result{}, whyV1Refuses(files, onV1)
	}
	if result.Changed {
		result.warnOfHosts(to, onV1)
	}
	return result, nil
}

// whyV1Refuses names a bad value at its place in the input, since the output is not written.
func whyV1Refuses(input []File, onV1 *opencode.Setup) finding.Finding {
	problems := slices.DeleteFunc(onV1.Problems, func(p opencode.Problem) bool { return !p.Fatal })
	cause := problems[0].Finding
	before := opencode.Resolve(permissions.V2, layersOf(input)).Problems
	if i := slices.IndexFunc(before, func(p opencode.Problem) bool {
		return p.File == cause.File && (p.Message == cause.Message || cause.Is(finding.V2KeyOnV1) && p.Is(finding.BadValue))
	}); i >= 0 {
		cause = before[i].Finding
	}
	cause.Message += "; OpenCode 1 would not start"
	return cause
}

func (r *Result) warnOfHosts(to permissions.Host, onV1 *opencode.Setup) {
	onV2 := opencode.Resolve(permissions.V2, onV1.Layers)
	var modeless []string
	for _, name := range onV1.AgentNames() {
		if there := onV2.Agents[name]; there != nil && there.Mode == "primary" && onV1.Agents[name].Mode == "all" {
			modeless = append(modeless, name)
		}
	}
	if len(modeless) > 0 {
		r.Notes = append(r.Notes, noteOf(finding.AgentMode.New("OpenCode 1 can delegate to an agent without a mode, and OpenCode 2 cannot: "+strings.Join(modeless, ", "))))
	}
	if to == permissions.V1 {
		return
	}
	parting := noteOf(finding.V1WillNotStart.New(
		`OpenCode 1 ignores providers, plugins and agent files' rules in this form, and will no longer start with a file once it has "permissions"`))
	if i := slices.IndexFunc(onV1.Problems, func(p opencode.Problem) bool { return p.Is(finding.V2KeyOnV1) }); i >= 0 {
		parting.File, parting.Message = onV1.Problems[i].File, "OpenCode 1 will no longer start with this file"
	}
	r.Notes = append(r.Notes, parting)
}

// converter takes one file to a host's form. What it cannot convert faithfully stays as it is.
type converter struct {
	*editor
	to permissions.Host
	// nativeWins says which of two entries with one name counts. OpenCode 2 takes
	// its own form, and so does OpenCode 1 where it can read the file at all.
	nativeWins bool
	// literal leaves a rule for write as idle as OpenCode 1 has it, where OpenCode 2 would take it for edit.
	literal bool
	done    []string
}

func (c *converter) config(root *jsonc.Node) {
	if c.to == permissions.V2 {
		c.count(c.serversToV2(root), "server")
		c.count(c.topRulesToV2(root), "top-level rule")
		c.count(c.agentsToV2(root), "agent")
		c.count(c.providersToV2(root), "provider")
		c.count(c.entries(root, "command", "commands", c.commandToV2), "command")
		c.count(c.pluginsToV2(root), "plugin")
		c.count(c.settingsToV2(root), "other setting")
	} else {
		c.count(c.serversToV1(root), "server")
		c.count(c.topRulesToV1(root), "top-level rule")
		c.count(c.agentsToV1(root), "agent")
		c.count(c.entries(root, "providers", "provider", c.providerToV1), "provider")
		c.count(c.entries(root, "commands", "command", c.commandToV1), "command")
		c.count(c.pluginsToV1(root), "plugin")
		c.count(c.settingsToV1(root), "other setting")
	}
	if len(c.done) > 0 {
		c.did("rewrote", "%s", strings.Join(c.done, ", "))
	}
}

func (c *converter) count(n int, noun string) {
	if n > 0 {
		c.done = append(c.done, phrase.Count(n, noun))
	}
}

// incomingWins reports whether a setting in the other form replaces one that is already in the target's.
func (c *converter) incomingWins() bool { return c.nativeWins && c.to == permissions.V1 }

// entries converts a map of named entries and merges it into the target's. convert
// is given the target's map too, and returns false for an entry that has to stay.
func (c *converter) entries(root *jsonc.Node, from, to string, convert func(entry *jsonc.Item, target *jsonc.Node) bool) int {
	source, target := root.Get(from), root.Get(to)
	if !isObject(source) || !absentOr(target, jsonc.Object) {
		return 0
	}
	var converted []*jsonc.Item
	for _, entry := range deduplicated(source) {
		if convert(entry, target) {
			converted = append(converted, entry)
		}
	}
	switch {
	case len(converted) == source.Len() && target == nil:
		only(root, from).Rename(to)
		return len(converted)
	case len(converted) > 0 && target == nil:
		target = jsonc.NewObject()
		root.Insert(root.Index(root.Member(from))+1, jsonc.Member(to, target))
	}
	for _, entry := range converted {
		c.merge(source, entry.Key(), target, entry.Key())
	}
	dropIfEmpty(root, from)
	return len(converted)
}

// merge moves a converted member to the target, unless the target's own overrides it.
func (c *converter) merge(from *jsonc.Node, key string, to *jsonc.Node, newKey string) {
	switch {
	case to.Get(newKey) != nil && !c.incomingWins():
		c.dropShadowed(from, key)
	case from == to:
		c.rename(from, key, newKey)
	default:
		c.move(from, key, to, newKey)
	}
}

// malformed reports an entry that the hosts skip or refuse, and is false so that the entry stays.
func (c *converter) malformed(at *jsonc.Item, why string) bool {
	c.note(finding.BadValue, at, cmp.Or(why, "not a valid value")+"; left unconverted")
	return false
}

// ignored is why a setting is lost when the target has no place for it.
func (c *converter) ignored() string { return c.to.String() + " ignores it" }
