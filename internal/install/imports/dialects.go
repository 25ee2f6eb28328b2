package imports

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/pantheon/pantheon/internal/install/foreign"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

// respell puts the other hosts' keys into Claude Code's words.
func respell(fields *jsonc.Node) {
	if fields.Kind() != jsonc.Object {
		return
	}
	take := func(key string) *jsonc.Node {
		value := fields.Get(key)
		fields.Delete(key)
		return value
	}
	put := func(object, key, text string) {
		if fields.Get(object).Kind() != jsonc.Object {
			fields.Set(object, jsonc.NewObject())
		}
		fields.Get(object).Set(key, jsonc.NewString(text))
	}
	for _, key := range []string{"serverUrl", "httpUrl"} {
		if address := take(key); address != nil {
			fields.Set("url", address.Clone())
		}
	}
	// Cursor and Gemini CLI try both transports, so their entries name none.
	if address, _, _ := strings.Cut(fields.Get("url").Text(), "?"); fields.Get("type") == nil && path.Base(address) == "sse" {
		fields.Set("type", jsonc.NewString("sse"))
	}
	if take("enabled").Is(false) {
		fields.Set("disabled", jsonc.NewBool(true))
	}
	if fields.Get("tools").JSON() == `["*"]` {
		fields.Delete("tools")
	}
	for _, item := range take("env_vars").Items() {
		if name := cmp.Or(item.Value.Text(), item.Value.Get("name").Text()); name != "" && fields.Get("env", name) == nil {
			put("env", name, "${"+name+"}")
		}
	}
	for _, header := range take("http_headers").Members() {
		put("headers", header.Key(), header.Value.Text())
	}
	for _, header := range take("env_http_headers").Members() {
		put("headers", header.Key(), "${"+header.Value.Text()+"}")
	}
	if name := take("bearer_token_env_var").Text(); name != "" {
		put("headers", "Authorization", "Bearer ${"+name+"}")
	}
}

// toolLimit is the key by which an entry keeps some of its server's tools back, or "".
func toolLimit(fields *jsonc.Node) string {
	for _, key := range []string{"includeTools", "enabled_tools", "tools"} {
		if fields.Get(key).Kind() == jsonc.Array {
			return key
		}
	}
	for _, key := range []string{"excludeTools", "disabled_tools", "disabledTools"} {
		if fields.Get(key).Len() > 0 {
			return key
		}
	}
	return ""
}

var bareVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$([A-Za-z_]\w*)`) })

// braced spells each variable of an entry as ${NAME}.
func (e entry) braced(text string) string {
	if filepath.Base(filepath.Dir(e.file)) == ".gemini" {
		text = bareVariable().ReplaceAllString(text, "$${$1}")
	}
	return strings.ReplaceAll(text, "${/}", "/")
}

// editorValue is that of a variable which an editor fills in itself. One that OpenCode has no equal for stays as it is.
func editorValue(name string) (string, bool) {
	switch name {
	case "workspaceFolder", "workspaceRoot", "CLAUDE_PROJECT_DIR":
		return ".", true // OpenCode starts a server where it was opened
	case "userHome":
		return foreign.Reference("HOME"), true
	case "pathSeparator":
		return "/", true
	case "workspaceFolderBasename", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA":
		return "${" + name + "}", true
	}
	return "", false
}
