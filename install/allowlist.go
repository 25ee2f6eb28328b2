package install

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

const allTools = "all"

// Allowlist is an agent's mcp_tools: one grant for each server that it names, in order of name.
type Allowlist []permissions.Grant

// Of returns the grant on a server, which gives nothing when the server is not named.
func (a Allowlist) Of(server permissions.Server) (grant permissions.Grant, named bool) {
	for _, grant := range a {
		if grant.Server == server {
			return grant, true
		}
	}
	return permissions.Grant{Server: server}, false
}

// Allows reports whether the list gives a tool of a server.
func (a Allowlist) Allows(server permissions.Server, tool string) bool {
	grant, _ := a.Of(server)
	return grant.All || slices.Contains(grant.Tools, tool)
}

// covers reports whether the list gives everything that a rule names.
func (a Allowlist) covers(rule permissions.Rule) bool {
	return slices.ContainsFunc(a, func(grant permissions.Grant) bool {
		return slices.ContainsFunc(grant.Rules(), func(r permissions.Rule) bool { return r.Effect == permissions.Allow && r.Covers(rule) })
	})
}

// revoked names the same servers and gives nothing of them.
func (a Allowlist) revoked() (none Allowlist) {
	for _, grant := range a {
		none = append(none, permissions.Grant{Server: grant.Server})
	}
	return none
}

// closing also names the servers of others, and gives nothing of those that are new.
func (a Allowlist) closing(others Allowlist) Allowlist {
	for _, other := range others {
		if grant, named := a.Of(other.Server); !named {
			a = append(a, grant)
		}
	}
	return a.sorted()
}

func (a Allowlist) sorted() Allowlist {
	slices.SortFunc(a, func(x, y permissions.Grant) int { return cmp.Compare(x.Server, y.Server) })
	return a
}

// MarshalJSON writes the shape that frontmatter has.
func (a Allowlist) MarshalJSON() ([]byte, error) {
	object := jsonc.NewObject()
	for _, grant := range a {
		if grant.All {
			object.Set(string(grant.Server), jsonc.NewString(allTools))
		} else {
			object.Set(string(grant.Server), jsonc.NewStrings(grant.Tools...))
		}
	}
	return []byte(object.JSON()), nil
}

// UnmarshalJSON reads what MarshalJSON writes.
func (a *Allowlist) UnmarshalJSON(data []byte) error {
	var servers map[permissions.Server]json.RawMessage
	if err := json.Unmarshal(data, &servers); err != nil {
		return err
	}
	for server, tools := range servers {
		grant := permissions.Grant{Server: server, All: string(tools) == `"`+allTools+`"`}
		if !grant.All && json.Unmarshal(tools, &grant.Tools) != nil {
			return fmt.Errorf("the tools of %s must be all or a list", server)
		}
		*a = append(*a, grant)
	}
	a.sorted()
	return nil
}
