// Package foreign reads an MCP server's entry in the words of Claude Code, its plugins,
// and the hosts that took those words over.
package foreign

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

// Server is an entry whose texts still hold their ${VARIABLES}.
type Server struct {
	opencode.Definition
	// Bridged says that the URL speaks HTTP+SSE or WebSocket.
	Bridged bool
	// Dropped are the members that OpenCode has no place for.
	Dropped []*jsonc.Item

	socket bool
}

// Address gives a WebSocket's URL, once its variables are filled in, the scheme by which the bridge knows it.
func (s Server) Address(filled string) string {
	if rest, overHTTP := strings.CutPrefix(filled, "http"); overHTTP && s.socket {
		return "ws" + rest
	}
	return filled
}

// Malformed is an entry that no host would take. Any other error is one that OpenCode cannot run.
type Malformed struct {
	Line    int
	Message string
}

func (m Malformed) Error() string { return m.Message }

// Read translates an entry.
func Read(item *jsonc.Item) (server Server, err error) {
	if err := checkShape(item); err != nil {
		return server, err
	}
	fields := item.Value
	kind := strings.ToLower(fields.Get("type").Text())
	if kind == "" && fields.Get("command") == nil {
		kind = "http"
	}
	known := []string{"type", "description", "title", "disabled"}
	switch kind {
	case "", "stdio", "local":
		known = append(known, "command", "args", "env", "cwd")
		if server.Command = (opencode.Entry{Item: item}).Command(); fields.Get("command").Text() == "" {
			return server, Malformed{item.Line(), fmt.Sprintf(`the server %q needs a "command"`, item.Key())}
		}
		server.Cwd, server.Environment = fields.Get("cwd").Text(), Texts(fields.Get("env"))
	case "http", "streamable-http", "streamablehttp", "sse", "ws", "websocket":
		server.URL, server.Headers = fields.Get("url").Text(), Texts(fields.Get("headers"))
		server.OAuth = opencode.OAuth{
			ClientID: fields.Get("oauth", "clientId").Text(), Scope: fields.Get("oauth", "scopes").Text(), CallbackPort: int(fields.Get("oauth", "callbackPort").Float()),
		}
		if scopes, isList := fields.Get("oauth", "scopes").Strings(); isList {
			server.OAuth.Scope = strings.Join(scopes, " ")
		}
		if server.Bridged = kind == "sse" || kind[0] == 'w'; server.URL == "" {
			return server, errors.New("it has no URL")
		}
		server.socket = kind[0] == 'w'
		if known = append(known, "url", "headers"); !server.Bridged {
			known = append(known, "oauth")
		}
	default:
		return server, errors.New("OpenCode has no servers of the type " + kind)
	}
	if fields.Get("disabled").Is(true) {
		return server, errors.New("it is switched off")
	}
	for _, member := range fields.Members() {
		if !slices.Contains(known, member.Key()) {
			server.Dropped = append(server.Dropped, member)
		}
	}
	if secret := fields.Get("oauth").Member("clientSecret"); secret != nil && !server.Bridged {
		server.Dropped = append(server.Dropped, secret)
	}
	return server, nil
}

func checkShape(item *jsonc.Item) error {
	if item.Value.Kind() != jsonc.Object || item.Value.Get("command") == nil && item.Value.Get("url") == nil && item.Value.Get("type") == nil {
		return Malformed{item.Line(), fmt.Sprintf(`the server %q must be an object with a "command" or a "url"`, item.Key())}
	}
	for _, member := range item.Value.Members() {
		_, isList := member.Value.Strings()
		shape := ""
		switch key, kind := member.Key(), member.Value.Kind(); {
		case kind == jsonc.Null:
		case slices.Contains([]string{"type", "command", "url", "cwd"}, key) && kind != jsonc.String:
			shape = "a string"
		case key == "args" && !isList:
			shape = "a list of strings"
		case (key == "env" || key == "headers") && kind != jsonc.Object:
			shape = "an object"
		}
		if shape != "" {
			return Malformed{member.Line(), fmt.Sprintf("%q of the server %q must be %s", member.Key(), item.Key(), shape)}
		}
	}
	return nil
}

// Texts is an object of strings. It also spells out numbers and booleans.
func Texts(object *jsonc.Node) map[string]string {
	texts := map[string]string{}
	for _, member := range object.Members() {
		if texts[member.Key()] = member.Value.JSON(); member.Value.Kind() == jsonc.String {
			texts[member.Key()] = member.Value.Text()
		}
	}
	return texts
}

// PlainWord puts a hyphen for each run of what a name cannot hold.
func PlainWord(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return !strings.ContainsRune("._-", r) && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	}), "-")
}

// CheckURL refuses what is not the address of a server, unless it starts with a variable.
func CheckURL(address string) error {
	scheme, rest, _ := strings.Cut(strings.ToLower(address), "://")
	known := slices.Contains([]string{"http", "https", "ws", "wss"}, scheme) && rest != "" && !strings.ContainsAny(rest, " \t\r\n")
	if !known && !strings.HasPrefix(address, "{env:") && !strings.HasPrefix(address, "${") {
		return errors.New("the URL must start with https://, http://, wss:// or ws://, and hold no blank")
	}
	return nil
}
