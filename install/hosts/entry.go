package hosts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/servers"
)

// Server is one entry, local or remote, with OpenCode's {env:NAME} for a variable.
type Server struct {
	Name string
	opencode.Definition
	// passed are variables that a host must hand on: Codex keeps back most, and Gemini CLI those with KEY in their name.
	passed []string
}

// Options are the arguments of `pantheon serve`. A nil one stays as an entry has it.
type Options struct {
	Agent, Toolset *string

	memory  string // the scope's choice
	sandbox *bool
}

// Own are the five servers as the host should start them in a scope.
func (h Host) Own(scope install.Scope, program string, options Options) (own []Server) {
	for _, server := range servers.Catalog() {
		entry := Server{Name: server.Key(), passed: []string{
			"PANTHEON_HOME", "PANTHEON_PROJECT", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
		}}
		if server.Name == "vision" {
			entry.passed = append(entry.passed, "OPENCODE_API_KEY", "PANTHEON_OPENCODE_API_KEY",
				"PANTHEON_VISION_API_KEY", "PANTHEON_VISION_BASE_URL", "PANTHEON_VISION_MODEL", "PANTHEON_VISION_TIMEOUT")
		}
		if server.Name == "code-mode" {
			entry.passed = append(entry.passed, "EVAL_JUDGE_MODEL", "OPENAI_API_KEY", "OPENAI_BASE_URL")
		}
		if entry.Command = options.command(server, launch.New(program, server.Name)); h.knowsWorkspace(scope) {
			entry.Environment = map[string]string{"PANTHEON_PROJECT": "${workspaceFolder}"}
		}
		own = append(own, entry)
	}
	return own
}

func (h Host) knowsWorkspace(scope install.Scope) bool {
	return h.editor && h.variable != "" && !h.GlobalOnly() && !scope.Global
}

// command keeps the arguments that an entry has, but for those that the options replace.
func (o Options) command(server tool.Server, command launch.Command) []string {
	if o.Toolset != nil {
		command = command.With(launch.Toolset, launch.ToolsetFor(server, *o.Toolset))
	}
	if memory := launch.MemoryFor(server, o.memory); memory != "" {
		command = command.With(launch.Memory, memory)
	}
	if o.Agent != nil {
		command = command.With(launch.Agent, *o.Agent)
	}
	return command.WithSandboxChoice(o.sandbox).Words()
}

// Fragment is the text that gives the host these servers.
func (h Host) Fragment(entries []Server) (string, error) {
	file, err := h.open(&install.HostRecord{}, "", nil)
	if err != nil {
		return "", err
	}
	for _, server := range entries {
		if err := h.add(file, server); err != nil {
			return "", err
		}
	}
	return string(file.bytes()), nil
}

func (h Host) add(file serverFile, server Server) error {
	entry, err := h.entry(server)
	if err != nil {
		return fmt.Errorf("%s: %w", server.Name, err)
	}
	return file.add(server.Name, entry)
}

func (h Host) entry(server Server) (*jsonc.Node, error) {
	if h.Name == OpenCode {
		return server.Entry(opencode.Flat), nil
	}
	entry, kind := jsonc.NewObject(), "stdio"
	if server.URL != "" {
		kind = "http"
	}
	if h.typed {
		opencode.SetText(entry, "type", kind)
	}
	switch {
	case server.URL == "":
		opencode.SetText(entry, "command", server.Command[0])
		entry.Set("args", jsonc.NewStrings(server.Command[1:]...))
		opencode.SetText(entry, "cwd", server.Cwd)
		opencode.SetTexts(entry, "env", h.environment(server))
		if h.Name == codex && len(server.passed) > 0 {
			entry.Set("env_vars", jsonc.NewStrings(server.passed...))
		}
	case h.Name == codex:
		opencode.SetText(entry, h.urlKey, server.URL)
		setCodexHeaders(entry, server.Headers)
	default:
		opencode.SetText(entry, h.urlKey, server.URL)
		opencode.SetTexts(entry, "headers", server.Headers)
	}
	return entry, h.respell(entry)
}

func (h Host) environment(server Server) map[string]string {
	variables := map[string]string{}
	for _, name := range server.passed {
		if h.Name == gemini && strings.Contains(name, "KEY") {
			variables[name] = "{env:" + name + "}"
		}
	}
	maps.Copy(variables, server.Environment)
	return variables
}

// setCodexHeaders uses the keys that name a variable, since Codex fills in none within a text.
func setCodexHeaders(entry *jsonc.Node, headers map[string]string) {
	literal, variables := map[string]string{}, map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		match := opencode.Placeholders().FindStringSubmatch(headers[name])
		switch {
		case match != nil && match[1] == "env" && headers[name] == match[0]:
			variables[name] = match[2]
		case match != nil && match[1] == "env" && headers[name] == "Bearer "+match[0] && strings.EqualFold(name, "Authorization"):
			opencode.SetText(entry, "bearer_token_env_var", match[2])
		default:
			literal[name] = headers[name]
		}
	}
	opencode.SetTexts(entry, "http_headers", literal)
	opencode.SetTexts(entry, "env_http_headers", variables)
}

// respell puts OpenCode's placeholders into the host's words.
func (h Host) respell(container *jsonc.Node) (err error) {
	for _, item := range container.Items() {
		text := opencode.Placeholders().ReplaceAllStringFunc(item.Value.Text(), func(placeholder string) string {
			name, isVariable := strings.CutPrefix(strings.TrimSuffix(placeholder, "}"), "{env:")
			if !isVariable || h.variable == "" {
				err = fmt.Errorf("%s has no way to say %s there", h.Title, placeholder)
			}
			return strings.Replace(h.variable, "%s", name, 1)
		})
		if err = cmp.Or(err, h.respell(item.Value)); text != item.Value.Text() {
			container.Replace(item, jsonc.NewString(text))
		}
	}
	return err
}
