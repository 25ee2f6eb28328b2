package setting

import (
	"slices"
	"strings"
	"sync"

	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

// The table follows the schemas in OpenCode 1.19.5 and 2.2.5. TestSpoiltSettings in package hostrun holds it to both.
var (
	// Config is a whole opencode.json.
	Config = sync.OnceValue(config)
	// Agent is an agent in OpenCode 1's form, and NativeAgent one in OpenCode 2's.
	Agent       = sync.OnceValue(agent)
	NativeAgent = sync.OnceValue(nativeAgent)
	// NativeAgentFile may hold the keys of other tools too.
	NativeAgentFile = sync.OnceValue(func() *Shape { return nativeAgent().opened().with(nil) })
	// Command and Skill are the frontmatter of those files.
	Command = sync.OnceValue(func() *Shape {
		return of(keys("name description agent variant", text), keys("model", text), keys("subtask", boolean), keys("subagent", boolean, onlyV2|quiet)).opened().asWhole()
	})
	Skill = sync.OnceValue(func() *Shape {
		return of(keys("name description", text, newer), keys("metadata disable-model-invocation", anything)).opened().asWhole()
	})
)

// IsModelName reports whether a name has the form provider/model.
func IsModelName(name string) bool {
	provider, model, _ := strings.Cut(name, "/")
	return provider != "" && model != "" && !strings.Contains(provider, "#")
}

func modelRef() *Shape {
	name := &Shape{kind: jsonc.String, want: "text such as provider/model", valid: func(n *jsonc.Node) bool { return IsModelName(n.Text()) }}
	ref := either(name, of(keys("providerID model", text, required), keys("variant", text)))
	ref.want = name.want
	return ref
}

func color(themes ...string) *Shape {
	want := `a colour in quotes such as "#FF5733"`
	if themes != nil {
		want += ", or one of " + strings.Join(themes, ", ")
	}
	return &Shape{kind: jsonc.String, want: want, words: themes, valid: func(n *jsonc.Node) bool {
		digits, hex := strings.CutPrefix(n.Text(), "#")
		return hex && len(digits) == 6 && strings.Trim(digits, "0123456789abcdefABCDEF") == "" || slices.Contains(themes, n.Text())
	}}
}

func mode() *Shape { return oneOf("primary", "subagent", "all") }

// permission says only which actions OpenCode 1 takes no patterns for.
func permission() *Shape {
	word := either(text)
	word.want = "allow, ask or deny, with no patterns"
	patternless := &Shape{pick: func(n *jsonc.Node) (*Shape, bool) {
		if n.Kind() == jsonc.Object {
			return word, false
		}
		return anything, false
	}}
	rules := of(keys(strings.Join(action.NoPatterns.Keys(), " "), patternless, onlyV1|quiet))
	rules.others = anything
	return either(rules, anything)
}

func agent() *Shape {
	return of(
		keys("name prompt description", text), keys("model", &Shape{kind: jsonc.String, want: modelRef().want}), keys("variant", text, afterModel),
		keys("temperature top_p", number), keys("steps maxSteps", positive), keys("hidden disable", boolean), keys("mode", mode()),
		keys("color", color("primary", "secondary", "accent", "success", "warning", "error", "info")),
		keys("options", mapOf(anything)), keys("permission", permission()), keys("tools permissions", anything),
	).opened().asWhole().with(map[string]string{
		"system": "prompt", "disabled": "disable", "maxTurns": "steps",
		"allowed-tools": "permission", "allowedTools": "permission", "disallowedTools": "permission", "permissionMode": "permission",
	})
}

func nativeAgent() *Shape {
	return of(
		keys("system description variant", text), keys("model", modelRef()), keys("mode", mode()), keys("hidden disabled", boolean), keys("steps", positive),
		keys("color", anything), keys("request", of(keys("headers", mapOf(text)), keys("body", mapOf(anything)))), keys("permission permissions", anything),
	).asWhole().with(map[string]string{"prompt": "system", "disable": "disabled", "temperature": "request.body", "top_p": "request.body", "tools": "permissions"})
}

func phases() *Shape { return of(keys("startup catalog execution", positive)) }

// server is an entry of either form. What no host can start at all is package opencode's to say.
func server(native bool) *Shape {
	port := &Shape{kind: jsonc.Number, want: "a port from 1 to 65535", valid: func(n *jsonc.Node) bool { return positive.valid(n) && n.Float() <= 65535 }}
	oauth := of(keys("clientId clientSecret scope redirectUri", text), keys("callbackPort", port)).
		with(map[string]string{"client_id": "clientId", "client_secret": "clientSecret"})
	common := slices.Concat(keys("type", text), keys("enabled", boolean), keys("disabled", anything), keys("codemode", boolean, onlyV2|quiet), keys("timeout", either(positive, phases())))
	if native {
		oauth = of(keys("client_id client_secret scope redirect_uri auth_server_metadata_url", text), keys("callback_port", port))
		common = slices.Concat(keys("type", text), keys("enabled protocol", anything), keys("disabled codemode", boolean), keys("timeout", either(positive, phases())))
	}
	shapes := map[string]*Shape{
		"local":  of(common, keys("command", listOf(text), required), keys("cwd", text), keys("environment", mapOf(text))).with(map[string]string{"env": "environment", "args": "command"}),
		"remote": of(common, keys("url", text, required), keys("headers", mapOf(text)), keys("oauth", either(oauth, off))).with(map[string]string{"env": "headers", "environment": "headers"}),
	}
	return &Shape{whole: true, pick: func(n *jsonc.Node) (*Shape, bool) {
		if shape := shapes[n.Get("type").Text()]; shape != nil {
			// With a switch, OpenCode 1 takes a bad entry for one that only switches another file's server.
			return shape, n.Get("enabled").Kind() == jsonc.Bool
		}
		return anything, false
	}}
}

func mcp() *Shape {
	flat, native := server(false), mapOf(server(true))
	// Each of the two keys may also be a server's name.
	unlessServer := func(shape *Shape) *Shape {
		return &Shape{pick: func(n *jsonc.Node) (*Shape, bool) {
			if n.Get("type").Kind() == jsonc.String || n.Get("enabled").Kind() == jsonc.Bool {
				return flat, false
			}
			return shape, n.Kind() == jsonc.Object
		}}
	}
	all := of(keys("servers", unlessServer(native)), keys("timeout", unlessServer(either(phases(), positive))))
	all.others = flat
	return all
}

func provider() *Shape {
	price := slices.Concat(keys("input output", number, required), keys("cache_read cache_write", number))
	media := listOf(oneOf("text", "audio", "image", "video", "pdf"))
	model := of(
		keys("id name family", text), keys("release_date", text, onlyV1|quiet), keys("attachment reasoning temperature experimental", boolean, onlyV1|quiet),
		keys("tool_call", boolean), keys("status", oneOf("alpha", "beta", "deprecated", "active")), keys("reasoning_options", listOf(anything), onlyV1|quiet),
		keys("interleaved", either(boolean, text, of(keys("field", text, required)))),
		keys("cost", of(price, keys("context_over_200k", of(price)))),
		keys("limit", of(keys("context output", number, required), keys("input", number))),
		keys("modalities", of(keys("input output", media))), keys("provider", of(keys("npm api", text))),
		keys("options", mapOf(anything)), keys("headers", mapOf(text)), keys("variants", mapOf(of(keys("disabled", boolean)).opened())),
	)
	options := of(keys("apiKey baseURL enterpriseUrl", text), keys("setCacheKey", boolean), keys("timeout headerTimeout chunkTimeout", either(positive, off))).opened()
	return of(
		keys("api name npm", text), keys("id", text, onlyV1|quiet), keys("env", listOf(text)), keys("whitelist blacklist", listOf(text), onlyV1),
		keys("options", options), keys("models", mapOf(model)),
	).asWhole().with(map[string]string{"apiKey": "options.apiKey", "baseURL": "options.baseURL", "headers": "options.headers"})
}

func nativeProvider() *Shape {
	request := slices.Concat(keys("settings body", mapOf(anything)), keys("headers", mapOf(text)))
	model := of(request, keys("modelID type family name releaseDate package", text), keys("compatibility capabilities", mapOf(anything)), keys("cost", anything),
		keys("variants", listOf(of(request, keys("id", text, required)))), keys("disabled", boolean), keys("limit", of(keys("context input output", count))))
	return of(request, keys("canonical name package", text), keys("env", listOf(text)), keys("compatibility", mapOf(anything)), keys("models", mapOf(model))).
		asWhole().with(map[string]string{"npm": "package", "options": "settings"})
}

func languageServer() *Shape {
	on := of(keys("command", listOf(text), required), keys("extensions", listOf(text)), keys("disabled", boolean), keys("env", mapOf(text)), keys("initialization", mapOf(anything)))
	return &Shape{whole: true, pick: func(n *jsonc.Node) (*Shape, bool) {
		if n.Get("disabled").Is(true) {
			return anything, false
		}
		return on, false
	}}
}

func config() *Shape {
	texts := listOf(text)
	command := slices.Concat(keys("template", text, required), keys("description agent", text), keys("subtask", boolean))
	media := of(keys("image", of(keys("auto_resize", boolean), keys("max_width max_height max_base64_bytes", positive)))).asWhole()
	references := mapOf(either(text, of(keys("repository path branch description", text), keys("hidden", boolean)).asWhole()))
	policies := listOf(of(keys("action resource", text, required), keys("effect", oneOf("allow", "deny"), required)).asWhole())
	return of(
		keys("logLevel", oneOf("DEBUG", "INFO", "WARN", "ERROR"), onlyV1),
		keys("server", of(keys("port", positive), keys("hostname mdnsDomain", text), keys("mdns", boolean), keys("cors", texts)), onlyV1),
		keys("layout", oneOf("auto", "stretch"), onlyV1), keys("subagent_depth", count, onlyV1|moved),
		keys("$schema shell small_model default_agent username", text), keys("model", either(text, modelRef())),
		keys("share", oneOf("manual", "auto", "disabled")), keys("autoshare snapshot", boolean), keys("autoupdate", either(boolean, oneOf("notify"))),
		keys("instructions disabled_providers enabled_providers", texts), keys("plugin", listOf(either(text, listOf(anything)))),
		keys("agent mode", mapOf(Agent())), keys("mcp", mcp()), keys("provider", mapOf(provider())),
		keys("command", mapOf(of(command, keys("model", text), keys("variant", text, afterModel)).asWhole().with(map[string]string{"prompt": "template"}))),
		keys("permission", permission()), keys("tools permissions mcpServers", anything),
		keys("theme keybinds tui", anything), // the terminal interface moves these to its own file
		keys("skills", either(of(keys("paths urls", texts)), texts)), keys("references reference", references), keys("watcher", of(keys("ignore", texts))),
		keys("formatter", either(boolean, mapOf(of(keys("disabled", boolean), keys("command extensions", texts), keys("environment", mapOf(text))).asWhole()))),
		keys("lsp", either(boolean, mapOf(languageServer()))),
		keys("attachment", media), keys("enterprise", of(keys("url", text))), keys("tool_output", of(keys("max_lines max_bytes", positive)).asWhole()),
		keys("compaction", of(
			keys("auto", boolean), keys("prune", boolean, onlyV1), keys("tail_turns", count, onlyV1), keys("preserve_recent_tokens reserved", count),
			keys("keep", of(keys("tokens", count)), newer), keys("buffer", either(count, text), newer),
		)),
		keys("experimental", of(
			keys("disable_paste_summary batch_tool openTelemetry", boolean, onlyV1), keys("primary_tools", texts, onlyV1), keys("continue_loop_on_deny", boolean, onlyV1),
			keys("mcp_timeout", positive), keys("policies", policies), keys("subagent_depth", count, newer),
			keys("portable_shell_scanner todo background_compaction media_blob schedules artifacts", boolean, onlyV2),
			keys("image_generate", either(boolean, of(keys("model", modelRef()))), onlyV2), keys("location_idle_timeout", anything, onlyV2),
		)),

		keys("snapshots", boolean, newer), keys("media", media, newer), keys("agents", mapOf(NativeAgent()), newer),
		keys("commands", mapOf(of(command, keys("model", modelRef()), keys("subagent", boolean, onlyV2|quiet)).asWhole()), newer),
		keys("update", oneOf("disable", "notify", "auto"), onlyV2), keys("timezone", text, onlyV2), keys("policies", policies, onlyV2),
		keys("plugins", listOf(either(text, of(keys("package", text, required), keys("options", mapOf(anything))).asWhole())), onlyV2),
		keys("providers", mapOf(nativeProvider()), onlyV2), keys("websearch worktree warming", anything, onlyV2),
	)
}

// DroppedByV2 are the paths of OpenCode 1's settings that have no equal on OpenCode 2, outside agents and providers.
func DroppedByV2() [][]string {
	var below func(shape *Shape, path ...string) [][]string
	below = func(shape *Shape, path ...string) (found [][]string) {
		for _, f := range shape.fields {
			if at := append(slices.Clone(path), f.key); f.trait == onlyV1 {
				found = append(found, at)
			} else {
				found = append(found, below(f.shape, at...)...)
			}
		}
		return found
	}
	return below(Config())
}

// IsNativeKey reports whether OpenCode 2 knows the key in an agent of its own form.
func IsNativeKey(key string) bool {
	return key != "permission" && slices.Contains(NativeAgent().keys(), key)
}
