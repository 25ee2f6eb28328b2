package doctor

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

func (x *checkup) checkConfigs() {
	for _, problem := range access.Problems(x.setups) {
		if entry, found := x.entryAt(place{File: problem.File, Line: problem.Line}); found && problem.Is(finding.EntryInvalid) {
			if opencode.BareSwitch(entry) {
				continue // checkSwitch says whether that matters
			}
		}
		for _, layer := range x.layers {
			for _, entry := range opencode.Entries(layer.Config) {
				if layer.Path == problem.File && problem.Is(finding.EntryInvalid) && strings.HasPrefix(problem.Message, "server "+entry.Key()+" ") {
					x.explained[entry.Key()], x.invalid[[2]string{layer.Path, entry.Key()}] = true, true
				}
			}
		}
		if x.isMapOfRules(problem) && problem.Is(finding.V2KeyOnV1) {
			problem.Message, problem.Fix = problem.Message+", and no host reads a map under it", `For a map of rules, the key is "permission".`
		} else if x.isMapOfRules(problem) && strings.HasPrefix(problem.Message, "permissions ") && x.hosts.judges(permissions.V1) && finding.V2KeyOnV1.In(x.Findings) {
			continue
		}
		minding := slices.DeleteFunc(slices.Clone(x.setups), func(s *opencode.Setup) bool {
			return !slices.ContainsFunc(s.Problems, func(p opencode.Problem) bool {
				return p.Code == problem.Code && p.File == problem.File && p.Line == problem.Line
			})
		})
		if len(minding) == 1 {
			problem.Severity = x.hosts.severityOn(minding[0].Host)
		}
		x.add(problem)
	}
	for i, layer := range x.layers {
		x.checkForeignPlaceholders(layer)
		x.checkValues(layer)
		for _, later := range x.layers[i+1:] {
			if sameScope(layer.Path, later.Path) {
				x.checkOverride(layer, later)
			}
		}
	}
}

// sameScope is false for a project's file and a global one: there, overriding is the point.
func sameScope(a, b string) bool {
	root := func(file string) string {
		return strings.TrimSuffix(filepath.Dir(file), string(filepath.Separator)+".opencode")
	}
	return root(a) == root(b)
}

func (x *checkup) checkOverride(earlier, later opencode.Layer) {
	var keys []string
	at := place{File: earlier.Path}
	for _, member := range earlier.Config.Members() {
		winner, kind := later.Config.Get(member.Key()), member.Value.Kind()
		if kind == jsonc.Object || kind == jsonc.Array || member.Key() == "$schema" || winner == nil || winner.JSON() == member.Value.JSON() {
			continue
		}
		if keys = append(keys, member.Key()); at.Line == 0 {
			at.Line = member.Line()
		}
	}
	if keys != nil {
		x.report(finding.ConfigOverridden, at, "%s loads later and overrides %s", x.env.Short(later.Path), phrase.List(keys))
	}
}

// isMapOfRules reports whether a "permissions" key is a slip for "permission", which no migration cures.
func (x *checkup) isMapOfRules(problem finding.Finding) bool {
	return slices.ContainsFunc(x.layers, func(l opencode.Layer) bool {
		return l.Path == problem.File && slices.ContainsFunc(opencode.V2RuleKeys(l.Config), func(key *jsonc.Item) bool {
			return key.Line() == problem.Line && key.Value.Kind() == jsonc.Object
		})
	})
}
