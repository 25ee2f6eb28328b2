package tool

import "slices"

// Scope is what a token of the HTTP service may do. Each includes those before it.
type Scope string

// Read queries; Operator also stores, runs and asks; Admin also approves and registers.
const (
	Read     Scope = "read"
	Operator Scope = "operator"
	Admin    Scope = "admin"
)

// Includes reports whether s is enough for needed. An unknown scope on either side never is.
func (s Scope) Includes(needed Scope) bool {
	order := []Scope{Read, Operator, Admin}
	return slices.Contains(order, needed) && slices.Index(order, s) >= slices.Index(order, needed)
}

// All stands for every tool of a server in an Allowlist.
const All = "*"

// Allowlist maps a server's Key to the tools that an agent may use.
// A nil Allowlist allows everything; an empty one, nothing.
type Allowlist map[string][]string

// Caller is who makes a call. On stdio it has no name and the Admin scope.
type Caller struct {
	Client string
	// Token tells a token from an earlier one of the same Client. It is no secret, and "" for the owner.
	Token     string
	Roots     []string // a token's folders
	Scope     Scope
	Agent     string    // the agent that it is bound to, if any
	Allowlist Allowlist // that agent's
	// MemoryRoots, unless nil, are the folders whose projects' memories are all that the caller may see or change.
	MemoryRoots []string
}

// Owner is the person who started the process, and may do everything.
func Owner() Caller { return Caller{Scope: Admin} }

// MayCall reports whether a tool is listed for the caller, and callable.
func (c Caller) MayCall(server Server, t Tool, toolset string) bool {
	granted := c.Allowlist[server.Key()]
	return inToolset(t.Toolset, toolset) && c.Scope.Includes(t.Scope) &&
		(c.Allowlist == nil || slices.Contains(granted, All) || slices.Contains(granted, t.Name))
}

// MayRead reports whether a resource is listed for the caller, and readable.
// An agent reads the resources of each server on which it is granted something.
func (c Caller) MayRead(server Server, r Resource, toolset string) bool {
	return inToolset(r.Toolset, toolset) && c.Scope.Includes(Read) &&
		(c.Allowlist == nil || len(c.Allowlist[server.Key()]) > 0)
}
