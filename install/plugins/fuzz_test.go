package plugins

import (
	"strings"
	"testing"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

func FuzzAPluginsTextNeverMakesTheHostReadAFile(f *testing.F) {
	for _, seed := range []string{"Bearer ${T}", "${U:-a}/${PLUGIN_ROOT}", "{${PLUGIN_NAME}:x}", "{fi${A}le:x}", "${A:-{file:x}}", "Bash({file:x}), Read"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p := &plugin{name: "file", w: &install.Workspace{Plan: install.NewPlan(install.Scope{})}}
		server := Server{Definition: opencode.Definition{URL: "u", Headers: map[string]string{"A": text}}}
		if p.substitute(&server, declared{"", jsonc.Member("s", nil)}) == nil {
			// The hosts fill in variables first, and an unset one leaves nothing.
			written := strings.ReplaceAll(server.Headers["A"], "{file:", "{kept:")
			if written != server.Headers["A"] || strings.Contains(opencode.Expand(written, paths.Env{}, ""), "{file:") {
				t.Errorf("%q became %q", text, server.Headers["A"])
			}
		}
		for _, rule := range p.limitsOf("a.md", jsonc.NewObject(jsonc.Member("tools", jsonc.NewString(text)))) {
			if strings.Contains(rule.Action+rule.Resource, "{") {
				t.Errorf("%q became %+v", text, rule)
			}
		}
	})
}
