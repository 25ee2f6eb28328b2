package doctor

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/redact"
	"github.com/pantheon/pantheon/permissions"
)

// checkValues looks at every text of a config for placeholders and secrets.
func (x *checkup) checkValues(layer opencode.Layer) {
	var off []*jsonc.Item
	for _, entry := range opencode.Entries(layer.Config) {
		if entry.Off() {
			off = append(off, entry.Item)
		}
	}
	seen := map[string]bool{}
	var walk func(node *jsonc.Node, path string, idle bool)
	walk = func(node *jsonc.Node, path string, idle bool) {
		previous := ""
		for _, it := range node.Items() {
			at, name, text := place{File: layer.Path, Line: it.Line()}, strings.Trim(path+"."+it.Key(), "."), it.Value.Text()
			if it.Value.Kind() == jsonc.Placeholder {
				text = it.Value.JSON()
			}
			for _, match := range opencode.Placeholders().FindAllStringSubmatch(it.Key()+" "+text, -1) {
				if !seen[match[0]] {
					seen[match[0]] = x.checkPlaceholder(at, match[1], match[2], idle, it.Value.Kind() == jsonc.Placeholder)
				}
			}
			if holdsSecret(it.Key(), previous, text) {
				x.report(finding.SecretInline, at, "%s holds a secret in plain text", name)
			}
			walk(it.Value, name, idle || slices.Contains(off, it))
			previous = text
		}
	}
	walk(layer.Config, "", false)
}

// checkPlaceholder says whether it reported one. An idle one lies in an entry that is switched off; a bare one has no quotes.
func (x *checkup) checkPlaceholder(at place, kind, name string, idle, bare bool) bool {
	onV1 := x.hosts.judges(permissions.V1)
	value, set := x.env.Lookup(name)
	switch {
	case kind == "file":
		file := opencode.PlaceholderFile(x.env, filepath.Dir(at.File), name)
		if info, err := os.Stat(file); err == nil && !info.IsDir() || idle && !onV1 {
			return false
		}
		severity, effect := finding.Warning, "OpenCode 2 takes it for empty text"
		if onV1 {
			severity, effect = x.hosts.severityOn(permissions.V1), "OpenCode 1 does not start"
		}
		x.report(finding.FileRefMissing.WithSeverity(severity).WithFix("Create "+x.env.Short(file)+", or correct the path, which starts at the config's folder."), at,
			"{file:%s} does not exist, so %s", name, effect)
	case value == "" && bare:
		x.report(finding.EnvUnset.WithSeverity(finding.Error).WithFix("Set it where OpenCode starts."), at, "%s is not set, which leaves a key without a value, so OpenCode cannot read the file", name)
	case !set && !idle:
		x.report(finding.EnvUnset.WithFix("Set it where OpenCode starts; OpenCode 2 then needs its background service restarted."), at,
			"%s is not set, so {env:%[1]s} gives empty text", name)
	case onV1 && !bare && !json.Valid([]byte(`"`+value+`"`)):
		x.report(finding.EnvBreaksConfig.WithSeverity(x.hosts.severityOn(permissions.V1)), at,
			"%s holds a quote, a backslash or a line break, which OpenCode 1 pastes into the JSON as it is and then does not start", name)
	default:
		return false
	}
	return true
}

// holdsSecret knows one by its shape, or by its name where it looks random. A flag in a list names the next element.
func holdsSecret(key, previous, text string) bool {
	lower := strings.ToLower(text)
	sample := slices.ContainsFunc([]string{"your", "xxx", "example", "<", "...", "{env:", "{file:", "${"}, func(mark string) bool { return strings.Contains(lower, mark) })
	if len(text) < 16 || sample {
		return false
	}
	if len(redact.Find(text)) > 0 {
		return true
	}
	named := fmt.Sprintf("%q: %q", key, text)
	if key == "" {
		named = fmt.Sprintf("%q, %q", previous, text)
	}
	random := strings.ContainsAny(text, "0123456789") && len(strings.Fields(text)) <= 2 && !strings.ContainsAny(text[:1], "/~.")
	return random && redact.Config(named) != named
}
