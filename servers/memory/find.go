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
	"github.com/pantheon/pantheon/internal/text/phrase"
)

type searchArgs struct {
	Query          string  `json:"query" required:"true" desc:"Any text: words, an identifier, or a whole question."`
	Namespace      string  `json:"namespace" desc:"Leave out to search all namespaces."`
	TopK           int     `json:"top_k" default:"5" desc:"How many results, up to 50."`
	DecayDays      float64 `json:"decay_days" desc:"Prefer recent entries: a score halves in this many days."`
	IncludeExpired bool    `json:"include_expired" default:"false"`
	allProjects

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
		Description: "Search stored memories by their words, and by meaning if a model is installed, best match first. Any text is a valid query.",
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
		render := tool.List[memories.Hit]
		if search.Weighted {
			render = func(hits []memories.Hit) tool.Result {
				return olderResult(hits, args.NResults != nil || args.CategoryFilter != "")
			}
		}
		return answerSearch(call, search, found, render), nil
	})
}

func answerSearch(call *tool.Call, search memories.Search, found memories.Found, render func([]memories.Hit) tool.Result) tool.Result {
	result, cut := fitHits(call, search.Query, found.Hits, render)
	return result.WithNote(phrase.OneLine(cut + " " + elsewhere(search.Namespace, found.Elsewhere) + " " + found.Note))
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
	Key       string `json:"key"`
	Namespace string `json:"namespace" desc:"The default one unless given."`
	ID        int64  `json:"id" desc:"In place of key."`
	Offset    int    `json:"offset" min:"0" desc:"Go on from this byte of a long text, as a note told you."`
	allProjects

	Context  string `json:"context" toolset:"full" desc:"In place of key: search for this text, and answer with a numbered list."`
	NResults int    `json:"n_results" toolset:"full" default:"3" desc:"With context: how many, up to 20."`
}

func recallTool() tool.Tool {
	return declare(tool.Spec{
		Name: "memory_recall", Scope: tool.Read, Hints: tool.Reads(),
		Description: "Read one memory by its exact key or its id. Gives null when there is none; memory_search finds by words.",
	}, func(ctx context.Context, call *tool.Call, store *memories.Store, args recallArgs) (tool.Result, error) {
		find := memories.ByKey(args.Namespace, args.Key)
		switch {
		case args.ID != 0:
			find = memories.ByID(args.ID)
		case args.Key != "":
		case args.Context != "":
			search := memories.Search{Query: args.Context, Namespace: args.Namespace, Limit: clamp(args.NResults, 1, 20), Weighted: true}
			found, err := store.Search(ctx, search)
			return answerSearch(call, search, found, func(hits []memories.Hit) tool.Result { return tool.Text(numbered(hits)) }), err
		case call.Options.Toolset == tool.Full:
			return tool.Result{}, errors.New("give a key or an id to look up, or a context to search for")
		default:
			return tool.Failure("memory_recall: key is required, or else id"), nil
		}
		entry, err := store.Get(ctx, find)
		if errors.Is(err, memories.ErrNotFound) {
			return tool.Null(), nil
		} else if err != nil {
			return tool.Result{}, err
		}
		return page(call, *entry, args.Offset), nil
	})
}

func numbered(hits []memories.Hit) string {
	if len(hits) == 0 {
		return "No memory matches."
	}
	lines := make([]string, len(hits))
	for i, hit := range hits {
		label := fmt.Sprintf("%s, id %d, %.10s", hit.Category(), hit.ID, hit.CreatedAt)
		if hit.Project != "" {
			label += ", project " + hit.Project
		}
		lines[i] = fmt.Sprintf("%d. [%s] %s", i+1, label, strings.ReplaceAll(hit.Value, "\n", "\n   "))
	}
	return strings.Join(lines, "\n")
}

type listArgs struct {
	Namespace string `json:"namespace" desc:"Leave out to list all namespaces."`
	Prefix    string `json:"prefix" desc:"Only keys that start with this."`
	Limit     int    `json:"limit" default:"50" desc:"How many, up to 500."`
	FromHere  bool   `json:"from_this_project" default:"false" desc:"Only what was stored from this project."`
	allProjects
}

func listTool() tool.Tool {
	return declare(tool.Spec{
		Name: "memory_list", Scope: tool.Read, Hints: tool.Reads(),
		Description: "List memories, newest first, expired ones included.",
	}, func(ctx context.Context, call *tool.Call, store *memories.Store, args listArgs) (tool.Result, error) {
		entries, err := store.List(ctx, memories.Listing{Namespace: args.Namespace, Prefix: args.Prefix, FromHere: args.FromHere, Limit: clamp(args.Limit, 1, 500)})
		if err != nil {
			return tool.List([]problem{{explain(err)}}), nil
		}
		return fitEntries(call, entries), nil
	})
}

func statsTool() tool.Tool {
	return declare(tool.Spec{
		Name: "memory_stats", Scope: tool.Read, Hints: tool.Reads(),
		Description: "Count memories by namespace, and show the largest and the size of the database.",
	}, func(ctx context.Context, _ *tool.Call, store *memories.Store, _ allProjects) (tool.Result, error) {
		stats, err := store.Stats(ctx)
		return tool.Object(stats), err
	})
}
