package memory

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/store/memories"
)

type searchArgs struct {
	Query          string  `json:"query" required:"true" desc:"Any text: words, an identifier, or a whole question."`
	Namespace      string  `json:"namespace" desc:"Leave out to search all namespaces."`
	TopK           int     `json:"top_k" default:"5" desc:"How many results, up to 50."`
	DecayDays      float64 `json:"decay_days" desc:"Prefer recent entries: a score halves in this many days."`
	IncludeExpired bool    `json:"include_expired" default:"false"`

	NResults       *int   `json:"n_results" toolset:"full" desc:"Another name for top_k, up to 100."`
	CategoryFilter string `json:"category_filter" toolset:"full"`
}

// olderHit also has the older generation's names.
type olderHit struct {
	memories.Hit
	Content    string  `json:"content,omitempty"`
	Timestamp  string  `json:"timestamp"`
	Category   string  `json:"category"`
	Agent      string  `json:"agent"`
	SessionID  string  `json:"session_id"`
	Importance float64 `json:"importance"`
	Freshness  float64 `json:"freshness"`
}

func searchTool() tool.Tool {
	return declare(tool.Spec{
		Name: "memory_search", Scope: tool.Read, Hints: tool.Reads(),
		Description: "Search stored memories by their words, best match first. Any text is a valid query.",
	}, func(ctx context.Context, call *tool.Call, store *memories.Store, args searchArgs) (tool.Result, error) {
		search := memories.Search{
			Query: args.Query, Namespace: args.Namespace, Limit: clamp(args.TopK, 1, 50), DecayDays: args.DecayDays,
			IncludeExpired: args.IncludeExpired, Category: args.CategoryFilter, Weighted: call.Options.Toolset == tool.Full,
		}
		if args.NResults != nil {
			search.Limit = clamp(*args.NResults, 1, 100)
		}
		found, err := store.Search(ctx, search)
		if err != nil {
			return searchFailure(err), nil
		}
		result := tool.List(found.Hits)
		if search.Weighted {
			result = olderResult(found.Hits, args.NResults != nil || args.CategoryFilter != "")
		}
		return result.WithNote(elsewhere(args.Namespace, found.Elsewhere)), nil
	})
}

// olderResult answers a call with the older generation's arguments in that generation's shape.
func olderResult(hits []memories.Hit, olderCall bool) tool.Result {
	results, now := make([]olderHit, len(hits)), time.Now()
	for i, hit := range hits {
		results[i] = olderHit{
			Hit: hit, Timestamp: hit.CreatedAt, Category: hit.Category(), Agent: hit.Agent(), SessionID: hit.Session(),
			Importance: hit.Importance(), Freshness: math.Round(hit.Freshness(now)*1e4) / 1e4,
		}
		if olderCall {
			results[i].Content, results[i].Value = hit.Value, ""
		}
	}
	if !olderCall {
		return tool.List(results)
	}
	return tool.Object(struct {
		Results []olderHit `json:"results"`
	}{results})
}

func searchFailure(err error) tool.Result {
	var failure struct {
		Error struct {
			Type    string `json:"type"`
			Message string `json:"message"`
		} `json:"error"`
	}
	failure.Error.Type, failure.Error.Message = "MemorySearchError", "the search failed; `pantheon doctor` checks the database"
	if errors.As(err, new(*database.Error)) {
		failure.Error.Type, failure.Error.Message = "DatabaseUnavailableError", explain(err)
	} else if errors.As(err, new(memories.Invalid)) {
		failure.Error.Message = err.Error()
	}
	return tool.Object(failure)
}

func elsewhere(namespace string, others []memories.NamespaceCount) string {
	if len(others) == 0 {
		return ""
	}
	names := make([]string, len(others))
	for i, other := range others {
		names[i] = fmt.Sprintf("%q (%d)", other.Namespace, other.Count)
	}
	return fmt.Sprintf("Nothing matches in namespace %.200q. There are matches in %s. Search there, or leave out namespace.", namespace, strings.Join(names, ", "))
}

type recallArgs struct {
	Key       *string `json:"key" required:"unless-full"`
	Namespace string  `json:"namespace" desc:"The default one unless given."`

	Context  *string `json:"context" toolset:"full" desc:"In place of key: search for this text, and answer with a numbered list."`
	NResults int     `json:"n_results" toolset:"full" default:"3" desc:"With context: how many, up to 20."`
}

func recallTool() tool.Tool {
	return declare(tool.Spec{
		Name: "memory_recall", Scope: tool.Read, Hints: tool.Reads(),
		Description: "Read one memory by its exact key. Gives null when there is none; memory_search finds by words.",
	}, func(ctx context.Context, _ *tool.Call, store *memories.Store, args recallArgs) (tool.Result, error) {
		if args.Key != nil && (*args.Key != "" || args.Context == nil) {
			entry, err := store.Get(ctx, memories.ByKey(args.Namespace, *args.Key))
			if errors.Is(err, memories.ErrNotFound) {
				return tool.Null(), nil
			}
			return tool.Object(entry), err
		}
		if args.Context == nil {
			return tool.Result{}, errors.New("give a key to look up, or a context to search for")
		}
		found, err := store.Search(ctx, memories.Search{Query: *args.Context, Namespace: args.Namespace, Limit: clamp(args.NResults, 1, 20), Weighted: true})
		return tool.Text(numbered(found.Hits)).WithNote(elsewhere(args.Namespace, found.Elsewhere)), err
	})
}

func numbered(hits []memories.Hit) string {
	if len(hits) == 0 {
		return "No memory matches."
	}
	lines := make([]string, len(hits))
	for i, hit := range hits {
		lines[i] = fmt.Sprintf("%d. [%s, id %d, %.10s] %s", i+1, hit.Category(), hit.ID, hit.CreatedAt, strings.ReplaceAll(hit.Value, "\n", "\n   "))
	}
	return strings.Join(lines, "\n")
}

type listArgs struct {
	Namespace string `json:"namespace" desc:"Leave out to list all namespaces."`
	Prefix    string `json:"prefix" desc:"Only keys that start with this."`
	Limit     int    `json:"limit" default:"50" desc:"How many, up to 500."`
}

func listTool() tool.Tool {
	return declare(tool.Spec{
		Name: "memory_list", Scope: tool.Read, Hints: tool.Reads(),
		Description: "List memories, newest first, expired ones included.",
	}, func(ctx context.Context, _ *tool.Call, store *memories.Store, args listArgs) (tool.Result, error) {
		entries, err := store.List(ctx, args.Namespace, args.Prefix, clamp(args.Limit, 1, 500))
		if err != nil {
			return tool.List([]problem{{explain(err)}}), nil
		}
		return tool.List(entries), nil
	})
}

func statsTool() tool.Tool {
	return declare(tool.Spec{
		Name: "memory_stats", Scope: tool.Read, Hints: tool.Reads(),
		Description: "Count memories by namespace, and show the largest and the size of the database.",
	}, func(ctx context.Context, _ *tool.Call, store *memories.Store, _ struct{}) (tool.Result, error) {
		stats, err := store.Stats(ctx)
		return tool.Object(stats), err
	})
}
