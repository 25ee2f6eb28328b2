// Package allowlist reads and edits an agent's mcp_tools.
//
// Package install has released List, so what it did not export is a function here, not a method.
package allowlist

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// Key is the frontmatter's, and All the word for every tool of a server.
const (
	Key = "mcp_tools"
	All = "all"
)

// List is an agent's mcp_tools: one grant for each server that it names, in order of name.
type List []permissions.Grant

// Of returns the grant on a server, which gives nothing when the server is not named.
func (a List) Of(server permissions.Server) (grant permissions.Grant, named bool) {
	for _, grant := range a {
		if grant.Server == server {
			return grant, true
		}
	}
	return permissions.Grant{Server: server}, false
}

// Allows reports whether the list gives a tool of a server.
func (a List) Allows(server permissions.Server, tool string) bool {
	grant, _ := a.Of(server)
	return grant.All || slices.Contains(grant.Tools, tool)
}

// Covers reports whether the list gives everything that a rule names.
func Covers(a List, rule permissions.Rule) bool {
	return slices.ContainsFunc(a, func(grant permissions.Grant) bool {
		return slices.ContainsFunc(grant.Rules(), func(r permissions.Rule) bool { return r.Effect == permissions.Allow && r.Covers(rule) })
	})
}

// Revoked names the same servers and gives nothing of them.
func Revoked(a List) (none List) {
	for _, grant := range a {
		none = append(none, permissions.Grant{Server: grant.Server})
	}
	return none
}

// closing also names the servers of others, and gives nothing of those that are new.
func closing(a List, others List) List {
	for _, other := range others {
		if grant, named := a.Of(other.Server); !named {
			a = append(a, grant)
		}
	}
	return sorted(a)
}

func sorted(a List) List {
	slices.SortFunc(a, func(x, y permissions.Grant) int { return cmp.Compare(x.Server, y.Server) })
	return a
}

// MarshalJSON writes the shape that frontmatter has.
func (a List) MarshalJSON() ([]byte, error) {
	object := jsonc.NewObject()
	for _, grant := range a {
		if grant.All {
			object.Set(string(grant.Server), jsonc.NewString(All))
		} else {
			object.Set(string(grant.Server), jsonc.NewStrings(grant.Tools...))
		}
	}
	return []byte(object.JSON()), nil
}

// UnmarshalJSON reads what MarshalJSON writes.
func (a *List) UnmarshalJSON(data []byte) error {
	var servers map[permissions.Server]json.RawMessage
	if err := json.Unmarshal(data, &servers); err != nil {
		return err
	}
	for server, tools := range servers {
		grant := permissions.Grant{Server: server, All: string(tools) == `"`+All+`"`}
		if !grant.All && json.Unmarshal(tools, &grant.Tools) != nil {
			return fmt.Errorf("the tools of %s must be all or a list", server)
		}
		*a = append(*a, grant)
	}
	sorted(*a)
	return nil
}

// With adds to what the list gives of a server.
func With(a List, grant permissions.Grant) List {
	merged, _ := a.Of(grant.Server)
	merged.Tools = slices.Clone(merged.Tools)
	for _, tool := range grant.Tools {
		if !slices.Contains(merged.Tools, tool) {
			merged.Tools = append(merged.Tools, tool)
		}
	}
	if merged.All = merged.All || grant.All; merged.All {
		merged.Tools = nil
	}
	return sorted(append(Without(a, string(grant.Server)), merged))
}

// Without no longer names the server.
func Without(a List, server string) List {
	return slices.DeleteFunc(slices.Clone(a), func(grant permissions.Grant) bool { return string(grant.Server) == server })
}
