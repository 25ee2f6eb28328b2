package opencode

import (
	"maps"
	"slices"
	"strconv"

	"github.com/pantheon/pantheon/internal/text/jsonc"
)

// Definition is a server to be written into a config: a Command or a URL.
// Its texts may hold {env:NAME} and {file:PATH}.
type Definition struct {
	Command     []string
	Cwd         string
	Environment map[string]string

	URL     string
	Headers map[string]string
	OAuth   OAuth
	// NoOAuth keeps the host from starting a login when a token is refused.
	NoOAuth bool
}

// OAuth is a client that was registered beforehand.
type OAuth struct {
	ClientID, Scope string
	CallbackPort    int
}

// Entry is the definition in the words of a shelf.
func (d Definition) Entry(shelf Shelf) *jsonc.Node {
	if d.URL == "" {
		entry := LocalEntry(shelf, d.Command)
		SetText(entry, "cwd", d.Cwd)
		SetTexts(entry, "environment", d.Environment)
		return entry
	}
	entry := jsonc.NewObject()
	SetText(entry, "type", "remote")
	SetText(entry, "url", d.URL)
	if shelf == Flat {
		entry.Set("enabled", jsonc.NewBool(true))
	}
	SetTexts(entry, "headers", d.Headers)
	if d.NoOAuth {
		entry.Set("oauth", jsonc.NewBool(false))
	} else if d.OAuth != (OAuth{}) {
		entry.Set("oauth", d.OAuth.object(shelf))
	}
	return entry
}

func (o OAuth) object(shelf Shelf) *jsonc.Node {
	id, port := "clientId", "callbackPort"
	if shelf == Native {
		id, port = "client_id", "callback_port"
	}
	object := jsonc.NewObject()
	SetText(object, id, o.ClientID)
	SetText(object, "scope", o.Scope)
	if o.CallbackPort != 0 {
		object.Set(port, jsonc.FromJSON(strconv.Itoa(o.CallbackPort)))
	}
	return object
}

// SetText gives an entry a string, unless that is empty.
func SetText(entry *jsonc.Node, key, text string) {
	if text != "" {
		entry.Set(key, jsonc.NewString(text))
	}
}

// SetTexts gives an entry an object of strings in order of name, unless there are none.
func SetTexts(entry *jsonc.Node, key string, texts map[string]string) {
	object := jsonc.NewObject()
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		object.Set(name, jsonc.NewString(texts[name]))
	}
	if len(texts) > 0 {
		entry.Set(key, object)
	}
}
