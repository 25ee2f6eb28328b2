package team

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/fulltext"
	"github.com/pantheon/pantheon/internal/store/memories"
)

const (
	memoryServer  = "memory"
	excerptBytes  = 600
	maxQueryWords = 256
)

type memoryQueryArgs struct {
	Query string `json:"query" required:"true" desc:"Any text: words, an identifier, or a whole question."`
	Limit int    `json:"limit" default:"5" min:"1" max:"50" desc:"How many of each kind."`
}

// recalled is what the team remembers. The two kinds are ranked apart.
type recalled struct {
	Memories []memories.Entry `json:"memories"`
	Answers  []pastAnswer     `json:"answers"`
}

// pastAnswer is an excerpt of a run, whose id pantheon_task_status takes.
type pastAnswer struct {
	ID       string    `json:"id"`
	Agent    string    `json:"agent"`
	Root     string    `json:"root"`
	Question string    `json:"question"`
	Answer   string    `json:"answer"`
	Finished time.Time `json:"finished_at"`
}

func pastAnswers(call *tool.Call, runs []Run, query fulltext.Query) []pastAnswer {
	answers := []pastAnswer{}
	for _, run := range runs {
		answers = append(answers, pastAnswer{run.ID, run.Agent, showRoot(call, run.Root),
			query.Excerpt(run.Question, excerptBytes), query.Excerpt(run.Answer, excerptBytes), run.Finished})
	}
	return answers
}

// memoriesFor opens the memory server's store, or gives nil to a caller who may not use that tool of it.
func (t *team) memoriesFor(call *tool.Call, toolName string) (*memories.Store, error) {
	if !call.Caller.MayCall(tool.Server{Name: memoryServer}, tool.Tool{Spec: tool.Spec{Name: toolName, Scope: tool.Read}}, "") {
		return nil, nil
	}
	call, err := t.callTo(memoryServer, call, inRoot{})
	if err != nil {
		return nil, err
	}
	return memories.Shared(call)
}

func (t *team) searchMemories(ctx context.Context, call *tool.Call, query string, limit int) ([]memories.Entry, error) {
	entries := []memories.Entry{}
	store, err := t.memoriesFor(call, "memory_search")
	if store == nil {
		return entries, err
	}
	found, err := store.Search(ctx, memories.Search{Query: query, Limit: limit})
	for _, hit := range found.Hits {
		hit.Value = hit.Excerpt(fulltext.Parse(query), 4*excerptBytes)
		entries = append(entries, hit.Entry)
	}
	return entries, err
}

func (t *team) queryMemory(ctx context.Context, call *tool.Call, args memoryQueryArgs) (r recalled, err error) {
	if r.Memories, err = t.searchMemories(ctx, call, args.Query, args.Limit); err != nil {
		return r, err
	}
	v, err := t.viewOf(ctx, call)
	if err != nil {
		return r, err
	}
	runs, err := t.store.search(ctx, v, args.Query, args.Limit)
	r.Answers = pastAnswers(call, runs, fulltext.Parse(args.Query))
	return r, err
}

// search finds finished runs that have any of the text's telling words.
func (s *Store) search(ctx context.Context, v view, text string, limit int) ([]Run, error) {
	var phrases []string
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, "\x00", " ")) {
		if len(phrases) < maxQueryWords && !fulltext.Parse(word).Empty() {
			phrases = append(phrases, `"`+strings.ReplaceAll(word, `"`, `""`)+`"`)
		}
	}
	if len(phrases) == 0 {
		return nil, nil
	}
	return rows(ctx, s, `SELECT `+runColumns+` FROM runs JOIN (SELECT rowid AS number, rank FROM answers WHERE answers MATCH ?3) USING (number)
		WHERE `+inView+` ORDER BY rank, number DESC LIMIT ?4`, scanRun, v.with(strings.Join(phrases, " OR "), limit)...)
}

func (t *team) recentMemory(ctx context.Context, call *tool.Call, limit int) (recalled, error) {
	r := recalled{Memories: []memories.Entry{}}
	store, err := t.memoriesFor(call, "memory_list")
	if store != nil {
		var newest []memories.Entry
		newest, err = store.List(ctx, memories.Listing{Limit: limit})
		for _, entry := range slices.DeleteFunc(newest, func(e memories.Entry) bool { return e.Expired(time.Now()) }) {
			entry.Value = abridge(entry.Value)
			r.Memories = append(r.Memories, entry)
		}
	}
	if err != nil {
		return r, err
	}
	v, err := t.viewOf(ctx, call)
	if err != nil {
		return r, err
	}
	runs, err := t.store.runsIn(ctx, v, Filter{State: Done, Limit: limit})
	r.Answers = pastAnswers(call, runs, fulltext.Query{})
	return r, err
}
