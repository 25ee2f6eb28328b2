package memory

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/memories"
)

const (
	day           = 24 * time.Hour
	doubtfulAfter = 7 * day
	staleAfter    = 30 * day
	previewLength = 150
)

// reference names an entry: its id as a number or a string, or its key, such as an imported UUID.
type reference string

func (r *reference) UnmarshalJSON(raw []byte) error {
	value := gjson.ParseBytes(raw)
	if value.Type != gjson.String && value.Type != gjson.Number {
		return errors.New("give an entry's id or key")
	}
	*r = reference(value.String())
	return nil
}

func (*reference) Schema() json.RawMessage { return json.RawMessage(`{"type":"string"}`) }

type entryArgs struct {
	EntryID reference `json:"entry_id" required:"true" desc:"The entry's id or key."`
	allProjects
}

func (a entryArgs) find() memories.Selector { return memories.ByReference(string(a.EntryID)) }

func older(name string, scope tool.Scope, hints tool.Hints, description string) tool.Spec {
	return tool.Spec{Name: name, Scope: scope, Hints: hints, Description: description, Toolset: tool.Full}
}

// entryTools are the older generation's tools that work on one entry.
func entryTools() []tool.Tool {
	destructive := tool.Hints{Destructive: true, Idempotent: true}
	return []tool.Tool{
		declare(older("memory_update", tool.Operator, destructive, "Change the text, category or importance of a memory."), update),
		declare(older("memory_delete", tool.Operator, destructive, "Delete a memory. This cannot be undone."), remove),
		declare(older("memory_link", tool.Operator, tool.Hints{Idempotent: true}, "Record a relation between two memories."), link),
		declare(older("memory_traverse", tool.Read, tool.Reads(), "Show the memories that are linked to one."), traverse),
		declare(older("memory_verify", tool.Read, tool.Reads(), "Tell by its age whether a memory can still be trusted."), verify),
	}
}

type updateArgs struct {
	entryArgs
	Content    *string  `json:"content"`
	Category   *string  `json:"category"`
	Importance *float64 `json:"importance" min:"0" max:"1"`
}

func update(ctx context.Context, _ *tool.Call, store *memories.Store, args updateArgs) (tool.Result, error) {
	edit := memories.Edit{Value: args.Content, Category: args.Category, Importance: args.Importance}
	if edit == (memories.Edit{}) {
		return tool.Result{}, errors.New("nothing to change: give content, category or importance")
	}
	redacted, err := store.Update(ctx, args.find(), edit)
	return tool.Object(struct {
		Updated  bool      `json:"updated"`
		EntryID  reference `json:"entry_id"`
		Redacted []string  `json:"redacted,omitempty"`
	}{true, args.EntryID, redacted}), err
}

func remove(ctx context.Context, _ *tool.Call, store *memories.Store, args entryArgs) (tool.Result, error) {
	_, err := store.Forget(ctx, args.find())
	return tool.Object(struct {
		Deleted bool      `json:"deleted"`
		EntryID reference `json:"entry_id"`
	}{true, args.EntryID}), err
}

type linkArgs struct {
	From     reference `json:"from_id" required:"true"`
	To       reference `json:"to_id" required:"true"`
	Relation string    `json:"relation" default:"references"`
}

func link(ctx context.Context, _ *tool.Call, store *memories.Store, args linkArgs) (tool.Result, error) {
	args.Relation = cmp.Or(strings.TrimSpace(args.Relation), memories.DefaultRelation)
	return tool.Object(struct {
		Linked bool `json:"linked"`
		linkArgs
	}{true, args}), store.Link(ctx, string(args.From), string(args.To), args.Relation)
}

type traverseArgs struct {
	entryArgs
	MaxDepth int `json:"max_depth" default:"1" desc:"How many links to follow, up to 3."`
}

func traverse(ctx context.Context, _ *tool.Call, store *memories.Store, args traverseArgs) (tool.Result, error) {
	type node struct {
		Key      *string         `json:"key"`
		Content  string          `json:"content"`
		Category string          `json:"category"`
		Depth    int             `json:"depth"`
		Links    []memories.Edge `json:"links"`
	}
	depth := clamp(args.MaxDepth, 1, 3)
	reached, err := store.Traverse(ctx, args.find(), depth)
	if err != nil {
		return tool.Result{}, err
	}
	graph := map[int64]node{}
	for _, entry := range reached {
		graph[entry.ID] = node{entry.Key, preview(entry.Value), entry.Category(), entry.Depth, entry.Links}
	}
	return tool.Object(struct {
		Root     string         `json:"root"`
		MaxDepth int            `json:"max_depth"`
		Visited  int            `json:"nodes_visited"`
		Graph    map[int64]node `json:"graph"`
	}{fmt.Sprint(reached[0].ID), depth, len(graph), graph}), nil
}

func preview(text string) string { return fmt.Sprintf("%.*s", previewLength, text) }

func verify(ctx context.Context, _ *tool.Call, store *memories.Store, args entryArgs) (tool.Result, error) {
	entry, err := store.Get(ctx, args.find())
	if err != nil {
		return tool.Result{}, err
	}
	now := time.Now()
	age := entry.Age(now)
	var warning *string
	if entry.Expired(now) {
		warning = new("The entry has expired.")
	} else if age > doubtfulAfter {
		warning = new(fmt.Sprintf("The entry is %d days old; check it before you rely on it.", age/day))
	}
	return tool.Object(struct {
		Verified bool    `json:"verified"`
		AgeHours float64 `json:"age_hours"`
		Warning  *string `json:"warning"`
	}{age <= staleAfter && !entry.Expired(now), math.Round(age.Hours()*10) / 10, warning}), nil
}
