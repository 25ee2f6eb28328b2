package memory

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/memories"
)

const (
	storeExample = `memory_store(value="Billing uses Postgres.", key="billing-db", metadata={"type": "decision"})`
	// truncatedLength is about what truncate keeps, in characters.
	truncatedLength = 5000
)

// jsonText is an argument given either as JSON or as a string that holds JSON.
type jsonText string

func (j *jsonText) UnmarshalJSON(raw []byte) error {
	*j = jsonText(raw)
	if value := gjson.ParseBytes(raw); value.Type == gjson.String {
		*j = jsonText(value.Str)
	}
	return nil
}

func (*jsonText) Schema() json.RawMessage {
	return json.RawMessage(`{"anyOf":[{"type":"string"},{"type":"object"}]}`)
}

// references is a list of entries. The older generation took it as JSON text.
type references []string

func (r *references) UnmarshalJSON(raw []byte) error {
	value := gjson.ParseBytes(raw)
	if value.Type == gjson.String && gjson.Parse(value.Str).IsArray() {
		value = gjson.Parse(value.Str)
	}
	for _, item := range value.Array() {
		if reference := cmp.Or(item.Get("id").String(), item.String()); reference != "" {
			*r = append(*r, reference)
		}
	}
	return nil
}

func (*references) Schema() json.RawMessage {
	return json.RawMessage(`{"type":"array","items":{"type":"string"}}`)
}

type storeArgs struct {
	Value       string   `json:"value" desc:"The text to remember (required). One fact, in words you would search for."`
	Namespace   string   `json:"namespace" default:"default" desc:"A group of memories, such as a topic."`
	Key         string   `json:"key" desc:"A name for memory_recall, unique in the namespace."`
	Metadata    jsonText `json:"metadata" desc:"A JSON object, or its text."`
	TTLSeconds  *int64   `json:"ttl_seconds" desc:"Hide it from searches after this many seconds, up to a year."`
	Replace     bool     `json:"replace" default:"false" desc:"Update the entry that already has this key."`
	AllProjects bool     `json:"all_projects" default:"false" desc:"It holds in every project, as a preference of the user's does."`

	Content    string     `json:"content" toolset:"full" desc:"Another name for value."`
	Category   string     `json:"category" toolset:"full"`
	Agent      string     `json:"agent" toolset:"full"`
	SessionID  string     `json:"session_id" toolset:"full"`
	Importance *float64   `json:"importance" toolset:"full" min:"0" max:"1" desc:"0.5 unless given."`
	Truncate   bool       `json:"truncate" toolset:"full" default:"false" desc:"Fold repeated lines and keep about 5000 characters."`
	Links      references `json:"links" toolset:"full" desc:"Ids of entries to link with."`
}

func (a storeArgs) across() bool { return a.AllProjects }

func storeTool() tool.Tool {
	return declare(tool.Spec{
		Name: "memory_store", Scope: tool.Operator,
		Description: "Remember a fact, decision or lesson for later sessions. Secrets of well-known shapes are redacted.",
	}, func(ctx context.Context, call *tool.Call, store *memories.Store, args storeArgs) (tool.Result, error) {
		if args.Value != "" && args.Content != "" && args.Value != args.Content {
			return tool.Result{}, errors.New("give value or content, not both")
		}
		stored, err := store.Put(ctx, args.draft())
		if problems, ok := errors.AsType[memories.Invalid](err); ok {
			return tool.Object(problem{tool.Problems("memory_store", problems, storeExample)}), nil
		}
		if duplicate, ok := errors.AsType[memories.Duplicate](err); ok {
			return tool.Object(problem{duplicate.Error() + ". Pass replace: true to update it, or choose another key."}), nil
		}
		if call.Options.Toolset != tool.Full {
			return tool.Object(stored), err
		}
		return tool.Object(struct {
			memories.Stored
			Timestamp string `json:"timestamp"`
		}{stored, stored.Timestamp}), err
	})
}

func (a storeArgs) draft() memories.Draft {
	draft := memories.Draft{
		Namespace: a.Namespace, Key: a.Key, Value: cmp.Or(a.Value, a.Content), Metadata: memories.Metadata(a.Metadata),
		TTLSeconds: a.TTLSeconds, Replace: a.Replace, Links: a.Links,
	}
	if a.Metadata != "" && !json.Valid([]byte(a.Metadata)) {
		return draft // to be refused
	}
	for _, field := range [][2]string{{memories.CategoryField, a.Category}, {memories.AgentField, a.Agent}, {memories.SessionField, a.SessionID}} {
		if field[1] != "" {
			draft.Metadata = draft.Metadata.With(field[0], field[1])
		}
	}
	if a.Importance != nil {
		draft.Metadata = draft.Metadata.With(memories.ImportanceField, *a.Importance)
	}
	if a.Truncate {
		draft.Shorten = truncate
	}
	return draft
}

// truncate folds runs of one line, then keeps the start and the end, where a log says most.
func truncate(text string) string {
	lines := strings.Split(text, "\n")
	var folded []string
	for len(lines) > 0 {
		run := slices.IndexFunc(lines, func(line string) bool { return line != lines[0] })
		if run < 0 {
			run = len(lines)
		}
		if folded = append(folded, lines[0]); run > 1 && strings.TrimSpace(lines[0]) != "" {
			folded[len(folded)-1] += fmt.Sprintf(" [%d times]", run)
		}
		lines = lines[run:]
	}
	runes := []rune(strings.Join(folded, "\n"))
	if len(runes) <= truncatedLength {
		return string(runes)
	}
	return string(runes[:truncatedLength/2]) + "\n[…]\n" + string(runes[len(runes)-truncatedLength/2:])
}

type forgetArgs struct {
	ID          *int64 `json:"id" desc:"The entry's id. It wins over key."`
	Key         string `json:"key"`
	Namespace   string `json:"namespace" default:"default" desc:"Where key is looked up."`
	ExpiredOnly bool   `json:"expired_only" default:"false" desc:"Alone: delete every expired entry, in all namespaces."`
	allProjects
}

type forgotten struct {
	Deleted     bool   `json:"deleted"`
	ID          *int64 `json:"id,omitempty"`
	Key         string `json:"key,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	Purged      *int   `json:"purged,omitempty"`
	ExpiredOnly bool   `json:"expired_only,omitempty"`
	Error       string `json:"error,omitempty"`
}

func forgetTool() tool.Tool {
	return declare(tool.Spec{
		Name: "memory_forget", Scope: tool.Operator, Hints: tool.Hints{Destructive: true, Idempotent: true},
		Description: "Delete one memory by id or by key, or all expired ones. This cannot be undone.",
	}, func(ctx context.Context, _ *tool.Call, store *memories.Store, args forgetArgs) (tool.Result, error) {
		if named := args.ID != nil || strings.TrimSpace(args.Key) != ""; named == args.ExpiredOnly {
			return tool.Result{}, errors.New("give an id or a key, or else expired_only: true by itself")
		}
		if args.ExpiredOnly {
			purged, err := store.ForgetExpired(ctx)
			return tool.Object(forgotten{Deleted: purged > 0, Purged: &purged, ExpiredOnly: true}), err
		}
		find := memories.ByKey(args.Namespace, args.Key)
		if args.ID != nil {
			find = memories.ByID(*args.ID)
		}
		entry, err := store.Forget(ctx, find)
		if errors.Is(err, memories.ErrNotFound) {
			return tool.Object(forgotten{Error: err.Error()}), nil
		} else if err != nil {
			return tool.Result{}, err
		}
		result := forgotten{Deleted: true, ID: args.ID, Namespace: entry.Namespace}
		if args.ID == nil {
			result.Key = *entry.Key
		}
		return tool.Object(result), nil
	})
}
