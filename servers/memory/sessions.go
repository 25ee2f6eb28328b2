package memory

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/memories"
)

// sessionTools are the older generation's tools that work on many entries.
func sessionTools() []tool.Tool {
	return []tool.Tool{
		declare(older("memory_compress", tool.Operator, tool.Hints{}, "Fold a session's oldest memories into one entry. memory_expand undoes it."), compress),
		declare(older("memory_expand", tool.Operator, tool.Hints{}, "Restore the memories that memory_compress or memory_consolidate folded into an entry."), expand),
		declare(older("memory_consolidate", tool.Operator, tool.Hints{Idempotent: true}, "Merge memories that start alike or, with a model, mean the same, keeping every distinct text."), consolidate),
		declare(older("memory_sessions", tool.Read, tool.Reads(), "List the sessions that have memories, the most recent first."), sessions),
		declare(older("memory_export", tool.Operator, tool.Hints{Destructive: true, Idempotent: true}, "Give memories as Markdown, or write them to a file in the exports folder."), export),
		declare(older("memory_cleanup", tool.Operator, tool.Hints{Destructive: true, Idempotent: true}, "Delete the memories of every session whose id starts with a prefix. This cannot be undone."), cleanup),
	}
}

func each[T any](entries []memories.Entry, field func(memories.Entry) T) []T {
	values := make([]T, len(entries))
	for i, entry := range entries {
		values[i] = field(entry)
	}
	return values
}

func ids(entries []memories.Entry) []int64 {
	return each(entries, func(entry memories.Entry) int64 { return entry.ID })
}

func distinct(entries []memories.Entry, field func(memories.Entry) string) []string {
	return slices.Compact(slices.Sorted(slices.Values(each(entries, field))))
}

type compressArgs struct {
	SessionID  string  `json:"session_id" required:"true"`
	MaxEntries int     `json:"max_entries" default:"50" desc:"How many of the oldest entries to consider, 2 to 500."`
	Ratio      float64 `json:"compression_ratio" default:"0.5" desc:"The share of those to fold, 0.1 to 1."`
}

func compress(ctx context.Context, _ *tool.Call, store *memories.Store, args compressArgs) (tool.Result, error) {
	if args.SessionID == "" {
		return tool.Result{}, errors.New("session_id must not be empty; memory_sessions lists them")
	}
	folded, err := store.Compress(ctx, args.SessionID, clamp(args.MaxEntries, 2, 500), min(max(args.Ratio, 0.1), 1))
	return tool.Object(struct {
		Compressed int      `json:"compressed"`
		SummaryID  int64    `json:"summary_id"`
		OldIDs     []int64  `json:"old_ids_deleted"`
		Categories []string `json:"categories"`
		Agents     []string `json:"agents"`
		Preview    string   `json:"summary_preview"`
	}{
		len(folded.Parts), folded.Summary.ID, ids(folded.Parts),
		distinct(folded.Parts, memories.Entry.Category), distinct(folded.Parts, memories.Entry.Agent), preview(folded.Summary.Value),
	}), err
}

func expand(ctx context.Context, call *tool.Call, store *memories.Store, args entryArgs) (tool.Result, error) {
	folded, err := store.Expand(ctx, args.find())
	content, message := folded.Summary.Value, "This entry holds no folded entries."
	if len(folded.Parts) > 0 {
		content = strings.Join(each(folded.Parts, func(part memories.Entry) string { return part.Value }), "\n\n")
		message = fmt.Sprintf("Restored %d entries.", len(folded.Parts))
	}
	if !call.Fits(tool.Text(content + content)) { // the ids need room too
		content, message = preview(content)+"…", message+" The content is cut; memory_recall gives an entry by its id."
	}
	return tool.Object(struct {
		Content      string  `json:"content"`
		Compressible bool    `json:"compressible"`
		IDs          []int64 `json:"compressed_ids,omitempty"`
		Count        int     `json:"compressed_count,omitempty"`
		Message      string  `json:"message"`
	}{content, len(folded.Parts) > 0, ids(folded.Parts), len(folded.Parts), message}), err
}

type sessionArgs struct {
	SessionID string `json:"session_id" desc:"Leave out for all sessions."`
}

func consolidate(ctx context.Context, _ *tool.Call, store *memories.Store, args sessionArgs) (tool.Result, error) {
	merges, note, err := store.Consolidate(ctx, args.SessionID)
	var parts, summaries []memories.Entry
	for _, merge := range merges {
		parts, summaries = append(parts, merge.Parts...), append(summaries, merge.Summary)
	}
	return tool.Object(struct {
		Merges     int     `json:"merges"`
		MergedIDs  []int64 `json:"merged_ids"`
		SummaryIDs []int64 `json:"summary_ids"`
	}{len(merges), ids(parts), ids(summaries)}).WithNote(note), err
}

type sessionsArgs struct {
	Format string `json:"format" default:"json" enum:"json,markdown"`
}

func sessions(ctx context.Context, _ *tool.Call, store *memories.Store, args sessionsArgs) (tool.Result, error) {
	all, err := store.Sessions(ctx)
	if args.Format == "markdown" {
		return tool.Text(sessionsPage(all)), err
	}
	return tool.Object(struct {
		Sessions []memories.Session `json:"sessions"`
	}{all}), err
}

type exportArgs struct {
	sessionArgs
	Filename string `json:"filename" desc:"A file's name, without a folder. Leave out to get the text itself."`
}

func export(ctx context.Context, call *tool.Call, store *memories.Store, args exportArgs) (tool.Result, error) {
	name := args.Filename
	if name != "" && (strings.ContainsAny(name, `/\:`) || name[0] == '.' || !filepath.IsLocal(name)) {
		return tool.Result{}, fmt.Errorf("filename must be a plain name such as notes.md, not %.200q; it is written in the exports folder", name)
	}
	var page bytes.Buffer
	count, err := store.ExportMarkdown(ctx, memories.Filter{Session: args.SessionID}, &page)
	if name == "" && !call.Fits(tool.Text(page.String())) {
		return tool.Result{}, fmt.Errorf("the export has %d bytes, which is more than a host shows; give a filename", page.Len())
	}
	if err != nil || name == "" {
		return tool.Text(page.String()), err
	}
	dir, err := call.ExportDir()
	if err != nil {
		return tool.Result{}, err
	}
	// An export is text that a model chose, so it never gets a name that a program would run or load.
	if !strings.EqualFold(filepath.Ext(name), ".md") {
		name += ".md"
	}
	return tool.Object(struct {
		Exported int    `json:"exported"`
		Path     string `json:"path"`
	}{count, call.Display(filepath.Join(dir, name))}), writeInside(dir, name, page.Bytes())
}

// writeInside follows no link out of dir.
func writeInside(dir, name string, data []byte) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.WriteFile(name, data, 0o600)
}

type cleanupArgs struct {
	Prefix string `json:"session_prefix" default:"test-" desc:"At least 3 characters."`
}

func cleanup(ctx context.Context, _ *tool.Call, store *memories.Store, args cleanupArgs) (tool.Result, error) {
	if utf8.RuneCountInString(strings.TrimSpace(args.Prefix)) < 3 {
		return tool.Result{}, errors.New("session_prefix must have at least 3 characters")
	}
	deleted, names, err := store.ForgetSessions(ctx, args.Prefix)
	return tool.Object(struct {
		Deleted  int      `json:"deleted"`
		Sessions []string `json:"sessions"`
		Prefix   string   `json:"prefix"`
	}{deleted, names, args.Prefix}), err
}
