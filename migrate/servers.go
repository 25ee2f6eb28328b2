package migrate

import (
	"cmp"
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

func onShelf(root *jsonc.Node, shelf opencode.Shelf) []opencode.Entry {
	return slices.DeleteFunc(opencode.Entries(root), func(e opencode.Entry) bool { return e.Shelf != shelf })
}

func (c *converter) movable(entry opencode.Entry) bool {
	switch {
	case entry.OnlySwitch() && entry.Value.Get("enabled") != nil:
		const why = "OpenCode 2 ignores an entry that only switches a server of another file"
		if entry.Off() && entry.Key() != "servers" {
			c.loseLimit(entry.Item, why, `Repeat the whole entry here, or deny "SERVER_*".`)
		} else if entry.Key() != "servers" || len(entry.Value.Members()) > 1 {
			c.lose(entry.Item, why)
		}
		return false
	case opencode.Lacks(entry.Value) != "":
		return c.malformed(entry.Item, `a server needs "type": "local" with a list as its command, or "remote" with a url`)
	case misfit(entry.Value, jsonc.Bool, "enabled", "disabled") != nil || !absentOr(entry.Value.Get("timeout"), jsonc.Number, jsonc.Object):
		c.note(finding.LeftAsItIs, entry.Item, "stays where it is, since its switch or timeout is not a plain value")
		return false
	}
	return true
}

func (c *converter) serversToV2(root *jsonc.Node) int {
	mcp := root.Get("mcp")
	moving := slices.DeleteFunc(onShelf(root, opencode.Flat), func(e opencode.Entry) bool {
		rival := mcp.Get("servers", e.Key())
		return !c.movable(e) || isObject(rival) && opencode.Lacks(rival) != "" && opencode.Lacks(mcp.Get("servers")) != ""
	})
	if len(moving) == 0 {
		return 0
	}
	if shelf := mcp.Member("servers"); shelf != nil && (!isObject(shelf.Value) || !opencode.NativeShelfUsable(root)) {
		i := slices.IndexFunc(moving, func(e opencode.Entry) bool { return e.Item == shelf })
		if i < 0 {
			c.malformed(shelf, "the hosts take it for one server, so none can move there; `pantheon migrate` heals that")
			return 0
		}
		// A server that is itself called "servers" makes way first.
		c.nest(mcp, "servers", "servers", "servers")
	}
	for _, entry := range moving {
		if entry.Value.Get("disabled").Is(true) {
			c.note(finding.SwitchedOff, entry.Item, `is now off on OpenCode 2 too, which ignores "disabled" outside mcp.servers`)
		}
		c.reshape(entry, opencode.Native)
		switch {
		case entry.Key() == "servers":
		case mcp.Get("servers", entry.Key()) != nil:
			c.dropShadowed(mcp, entry.Key())
		default:
			c.nest(mcp, entry.Key(), "servers", entry.Key())
		}
	}
	return len(moving)
}

func (c *converter) serversToV1(root *jsonc.Node) (moved int) {
	mcp := root.Get("mcp")
	native := onShelf(root, opencode.Native)
	if len(native) == 0 {
		return 0
	}
	shelf := only(mcp, "servers")
	for _, entry := range native {
		if entry.Key() == "servers" || entry.Key() == "timeout" || !c.movable(entry) {
			continue
		}
		moved++
		if mcp.Get(entry.Key()) != nil && !c.incomingWins() {
			c.dropShadowed(shelf.Value, entry.Key())
			continue
		}
		c.dropShadowed(mcp, entry.Key())
		c.loseAll(entry.Value, c.ignored(), "protocol")
		c.oneTimeout(entry.Value.Member("timeout"))
		c.reshape(entry, opencode.Flat)
		mcp.Insert(mcp.Index(shelf), shelf.Value.Detach(only(shelf.Value, entry.Key())))
	}
	dropIfEmpty(mcp, "servers")
	return moved
}

// oneTimeout is the limit that stands for all of a native timeout's phases on OpenCode 1.
func (c *converter) oneTimeout(it *jsonc.Item) *jsonc.Node {
	if it == nil || !isObject(it.Value) {
		return nil
	}
	limit := cmp.Or(it.Value.Get("execution"), it.Value.Get("catalog"), it.Value.Get("startup"))
	if slices.ContainsFunc(it.Value.Members(), func(phase *jsonc.Item) bool { return phase.Value.JSON() != limit.JSON() }) {
		c.lose(it, "OpenCode 1 has one timeout for all phases; it becomes "+limit.JSON())
	}
	return limit
}

func (e *editor) reshape(entry opencode.Entry, shelf opencode.Shelf) {
	deduplicated(entry.Value)
	entry.Reshape(shelf)
	for _, names := range [][2]string{
		{"clientId", "client_id"}, {"clientSecret", "client_secret"}, {"callbackPort", "callback_port"}, {"redirectUri", "redirect_uri"},
	} {
		if shelf == opencode.Flat {
			slices.Reverse(names[:])
		}
		e.rename(entry.Value.Get("oauth"), names[0], names[1])
	}
}
