package memory

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pantheon/pantheon/internal/embedding"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
	"github.com/pantheon/pantheon/internal/store/database/dbtest"
	"github.com/pantheon/pantheon/internal/store/fulltext"
	"github.com/pantheon/pantheon/internal/store/memories"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

const databaseQuestion = "Which database do we use?"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// addModel links the real model into a home, and returns its folder there.
func addModel(t testing.TB, env paths.Env) string {
	source := os.Getenv("PANTHEON_TEST_MODEL")
	if source == "" {
		t.Skip("set PANTHEON_TEST_MODEL to a folder with the model, as .ci/run does")
	}
	folder, err := embedding.Folder(env)
	check(t, errors.Join(err, os.MkdirAll(folder, 0o755)))
	for _, name := range []string{"vocab.txt", "model.safetensors"} {
		check(t, os.Symlink(filepath.Join(source, name), filepath.Join(folder, name)))
	}
	return folder
}

func withModel(t testing.TB, options tool.Options) *tooltest.Client {
	env := tooltest.Env(t)
	addModel(t, env)
	return tooltest.In(t, Server(), env, options)
}

func storeAll(c *tooltest.Client, values ...string) {
	for _, value := range values {
		c.OK("memory_store", args{"value": value})
	}
}

// wantFound checks the ids that a query finds, and a part of the note; "" stands for no note.
func wantFound(t *testing.T, c *tooltest.Client, query, ids, note string) {
	t.Helper()
	reply := c.OK("memory_search", args{"query": query})
	want(t, reply, "result.#.id", ids)
	if got := reply.Get("note").Str; !strings.Contains(got, note) || note == "" && got != "" {
		t.Errorf("the note is %q, want %q", got, note)
	}
}

func TestNotesAreFoundByQuestionsThatShareNoWord(t *testing.T) {
	meaning, words := withModel(t, tool.Options{}), tooltest.New(t, Server())
	data, err := os.ReadFile(filepath.Join("testdata", "notes.txt"))
	check(t, err)
	type query struct{ text, answer string }
	queries, last := map[byte][]query{}, ""
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimSpace(line); strings.ContainsAny(line[:1], "#?=!~") {
			queries[line[0]] = append(queries[line[0]], query{line[2:], last})
		} else {
			last = line
			storeAll(meaning, line)
			storeAll(words, line)
		}
	}
	search := func(c *tooltest.Client, text string) []string {
		return texts(c.OK("memory_search", args{"query": text}).Get("result.#.value"))
	}
	found := 0
	for _, q := range queries['?'] {
		if len(fulltext.Parse(q.text).Matches(q.answer)) > 0 {
			t.Errorf("%q shares a word with its answer", q.text)
		}
		if slices.Contains(search(meaning, q.text), q.answer) {
			found++
		}
	}
	for _, q := range queries['='] {
		for _, text := range []string{q.text, "what do we know about " + q.text} {
			before, now := slices.Index(search(words, text), q.answer), slices.Index(search(meaning, text), q.answer)
			if now < 0 || before >= 0 && now > before {
				t.Errorf("%q: the answer fell from place %d to %d", text, before, now)
			}
		}
	}
	answered := func(kind byte) (all []string) {
		for _, q := range queries[kind] {
			if len(search(meaning, q.text)) > len(search(words, q.text)) {
				all = append(all, q.text)
			}
		}
		return all
	}
	nonsense, strays := answered('!'), answered('~')
	t.Logf("%d of %d in the first five; %d identifiers; of %d nonsense queries %q find something, and of %d on other matters %q",
		found, len(queries['?']), len(queries['=']), len(queries['!']), nonsense, len(queries['~']), strays)
	if found*100 < 80*len(queries['?']) || found == 0 || len(nonsense) > 0 || len(strays)*5 > len(queries['~']) {
		t.Error("want 80% found, nothing for nonsense, and nothing for four in five on other matters")
	}
}

func TestMeaningFollowsEveryChange(t *testing.T) {
	c := withModel(t, tool.Options{Toolset: tool.Full})
	other, file := tooltest.In(t, Server(), c.Base.Env, tool.Options{}), fileOf(t, c.Base.Env)
	wantFound(t, other, databaseQuestion, "[]", "")
	if paths.Exists(file) {
		t.Error("a search made the file")
	}
	storeAll(c, "We chose Postgres for billing.", "Lunch is at noon.")
	if got := dbtest.Column(t, file, "SELECT count(*) FROM pantheon_vectors"); got != "2" {
		t.Errorf("%s entries had vectors when their stores returned", got)
	}
	wantFound(t, other, databaseQuestion, "[1]", "")
	c.OK("memory_update", args{"entry_id": 1, "content": "The cat sleeps."})
	wantFound(t, other, databaseQuestion, "[]", "")
	dbtest.Run(t, file, "UPDATE memories SET value = 'Orders are kept in MySQL.' WHERE id = 2")
	wantFound(t, other, databaseQuestion, "[2]", "")
	dbtest.Run(t, file, "UPDATE memories SET expires_at = '2020-01-01T00:00:00Z' WHERE id = 2")
	wantFound(t, other, databaseQuestion, "[]", "")
	dbtest.Run(t, file, "REPLACE INTO memories (id, value) VALUES (1, 'We run MongoDB.'), (3, CAST(x'ff00fe' AS BLOB))")
	wantFound(t, other, "Which NoSQL database do we use?", "[1]", "")
	c.OK("memory_forget", args{"id": 1})
	if got := dbtest.Column(t, file, "SELECT count(*) FROM pantheon_vectors WHERE id = 1"); got != "0" {
		t.Error("a forgotten entry left its vectors")
	}
}

func TestMeaningKeepsToTheProjectAndNamespace(t *testing.T) {
	shop := withModel(t, tool.Options{Memory: tool.ProjectMemory})
	env := shop.Base.Env
	env.Dir = filepath.Join(filepath.Dir(env.Dir), "blog")
	check(t, os.MkdirAll(filepath.Join(env.Dir, ".pantheon"), 0o755))
	blog := tooltest.In(t, Server(), env, tool.Options{Memory: tool.ProjectMemory})
	storeAll(shop, "We chose Postgres for billing.")
	wantFound(t, blog, databaseQuestion, "[]", "")
	want(t, blog.OK("memory_search", args{"query": databaseQuestion, "all_projects": true}), "result.#.id", "[1]")
	want(t, shop.OK("memory_search", args{"query": databaseQuestion, "namespace": "other"}), "result.#.id", "[]")
}

func TestOtherScriptsAreComparedByWordsOnly(t *testing.T) {
	c := withModel(t, tool.Options{Toolset: tool.Full})
	storeAll(c, "Мы выбрали новую базу данных для счетов", "Кошка спит на тёплом подоконнике весь день")
	wantFound(t, c, "кошка", "[2]", "")
	want(t, c.OK("memory_consolidate", nil), "merges", "0")
}

func TestALongEntryIsFoundAndShownByItsPassage(t *testing.T) {
	c := withModel(t, tool.Options{})
	filler := strings.Repeat("The garden needs water, and the roses along the fence bloom in June.\n", 12)
	storeAll(c, filler+strings.Repeat("Invoices and ledgers live in Postgres tables, with one SQL schema a tenant.\n", 3)+filler)
	store, err := memories.Shared(c.Base)
	check(t, err)
	found, err := store.Search(t.Context(), memories.Search{Query: databaseQuestion})
	check(t, err)
	if len(found.Hits) != 1 || !strings.Contains(found.Hits[0].Excerpt(fulltext.Parse(databaseQuestion), 250), "Postgres") {
		t.Errorf("found %+v", found)
	}
}

func TestOldEntriesAreEmbeddedByAJobThatResumes(t *testing.T) {
	const count = 150
	c := tooltest.New(t, Server())
	env := c.Base.Env
	storeAll(c, "We chose Postgres for billing.")
	for i := range count - 1 {
		storeAll(c, fmt.Sprint("Rose ", i))
	}
	wantFound(t, c, databaseQuestion, "[]", "")
	addModel(t, env)
	wantFound(t, c, databaseQuestion, "[]", "not embedded yet")
	c.Close()

	store, err := memories.New(env)
	check(t, err)
	defer store.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	if err := store.Embed(ctx, func(int) { interrupt() }); !errors.Is(err, context.Canceled) {
		t.Fatalf("an interrupted job gave %v", err)
	}
	const first = "SELECT serial FROM pantheon_vectors WHERE id = 1"
	serial := dbtest.Column(t, store.Path, first)

	c = tooltest.In(t, Server(), env, tool.Options{})
	c.OK("memory_search", args{"query": "anything"})
	for deadline := time.Now().Add(time.Minute); dbtest.Column(t, store.Path, "SELECT count(*) FROM pantheon_vectors") != fmt.Sprint(count); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the job did not finish")
		}
	}
	want(t, c.OK("memory_search", args{"query": databaseQuestion}), "[result.0.id,note]", "[1]")
	if serial == "" || dbtest.Column(t, store.Path, first) != serial {
		t.Error("the job started over")
	}
}

func TestSearchFallsBackWithoutASoundModel(t *testing.T) {
	c := tooltest.New(t, Server())
	folder, file := addModel(t, c.Base.Env), fileOf(t, c.Base.Env)
	weights := filepath.Join(folder, "model.safetensors")
	storeAll(c, "We chose Postgres for billing.")
	check(t, os.Rename(weights, weights+".away"))
	wantFound(t, c, "billing", "[1]", "the model is missing")
	check(t, os.WriteFile(weights, []byte("not a model"), 0o644))
	storeAll(c, "Lunch is at noon.")
	wantFound(t, c, "billing", "[1]", "the model is damaged")
	check(t, os.Rename(weights+".away", weights))
	wantFound(t, c, "When do we eat?", "[2]", "")

	dbtest.Run(t, file, "UPDATE pantheon_vectors SET vectors = x'0102'")
	wantFound(t, c, "billing", "[1]", "")
	dbtest.Run(t, file, "DROP TABLE pantheon_vectors")
	wantFound(t, c, databaseQuestion, "[1]", "")
}

func TestConsolidateMergesWhatMeansTheSame(t *testing.T) {
	c := withModel(t, tool.Options{Toolset: tool.Full})
	storeAll(c, "We chose Postgres for billing.", "Postgres runs on port 5433.", "For billing, we picked Postgres.")
	c.OK("memory_store", args{"value": "For billing we chose Postgres.", "namespace": "other"})
	want(t, c.OK("memory_consolidate", nil), "[merged_ids,summary_ids]", "[[1,3],[5]]")
	want(t, c.OK("memory_recall", args{"id": 5}), "value", `"We chose Postgres for billing.\n\nFor billing, we picked Postgres."`)
	want(t, c.OK("memory_consolidate", nil), "merges", "0")
}

func TestMeaningReachesPastWhatAFilterDrops(t *testing.T) {
	c := withModel(t, tool.Options{})
	storeAll(c, "We chose Postgres for billing.", "Our DB is MySQL.")
	dbtest.Run(t, fileOf(t, c.Base.Env), `WITH RECURSIVE n(i) AS (SELECT 3 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)
		INSERT INTO memories (id, value) SELECT i, 'Our DB is MySQL.' FROM n;
		INSERT INTO pantheon_vectors SELECT NULL, id, 'default', '', (SELECT vectors FROM pantheon_vectors WHERE id = 2) FROM pantheon_unembedded;
		DELETE FROM pantheon_unembedded`)
	wantFound(t, c, databaseQuestion, "[2,1]", "")
	dbtest.Run(t, fileOf(t, c.Base.Env), "DELETE FROM memories WHERE id > 1")
	for range 2 { // with the sketches of the deleted, and without
		wantFound(t, c, databaseQuestion, "[1]", "")
	}
}
