package memory

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// conversation is one of LoCoMo's ten.
type conversation struct {
	name      string
	turns     []note // keyed D<session>:<turn>
	sessions  []note // keyed D<session>
	questions []question
}

type note struct{ key, text string }

type question struct {
	text     string
	category int64    // 5 asks about the wrong speaker
	evidence []string // keys of turns
}

// loadLoCoMo reads data/locomo10.json of snap-research/LoCoMo, which is CC BY-NC and so not in this repository.
func loadLoCoMo(b *testing.B) (conversations []conversation) {
	path := os.Getenv("PANTHEON_BENCH_LOCOMO")
	if path == "" {
		b.Skip("set PANTHEON_BENCH_LOCOMO to the path of locomo10.json")
	}
	data, err := os.ReadFile(path)
	if err != nil || !json.Valid(data) {
		b.Fatalf("%s is not a JSON file: %v", path, err)
	}
	turnKey := regexp.MustCompile(`D\d+:\d+`)
	for _, sample := range gjson.ParseBytes(data).Array() {
		c := conversation{name: sample.Get("sample_id").Str}
		for n := 1; sample.Get(fmt.Sprint("conversation.session_", n)).Exists(); n++ {
			var lines []string
			for _, turn := range sample.Get(fmt.Sprint("conversation.session_", n)).Array() {
				line := strings.TrimSpace(turn.Get("speaker").Str + ": " + turn.Get("text").Str + " " + turn.Get("blip_caption").Str)
				c.turns, lines = append(c.turns, note{turn.Get("dia_id").Str, line}), append(lines, line)
			}
			c.sessions = append(c.sessions, note{fmt.Sprint("D", n), strings.Join(lines, "\n")})
		}
		for _, qa := range sample.Get("qa").Array() {
			if evidence := turnKey.FindAllString(qa.Get("evidence").Raw, -1); len(evidence) > 0 {
				c.questions = append(c.questions, question{qa.Get("question").Str, qa.Get("category").Int(), slices.Compact(slices.Sorted(slices.Values(evidence)))})
			}
		}
		conversations = append(conversations, c)
	}
	return conversations
}

func recallAt10(q question, keys []string) float64 {
	missed := slices.DeleteFunc(slices.Clone(q.evidence), func(key string) bool { return slices.Contains(keys, key) })
	return 1 - float64(len(missed))/float64(len(q.evidence))
}

func rightSessionFirst(q question, keys []string) float64 {
	if len(keys) > 0 && slices.ContainsFunc(q.evidence, func(key string) bool { return strings.HasPrefix(key, keys[0]+":") }) {
		return 1
	}
	return 0
}

// BenchmarkLoCoMo reports quality, not time: ours through the tools, and the Python
// server's query on the same file. The ranking was tuned on the first five conversations only.
// With the turns shuffled, an entry's neighbours have nothing to do with it.
func BenchmarkLoCoMo(b *testing.B) {
	b.Run("words", func(b *testing.B) {
		measureLoCoMo(b, func(b *testing.B) *tooltest.Client { return tooltest.New(b, Server()) })
	})
	b.Run("meaning", func(b *testing.B) {
		measureLoCoMo(b, func(b *testing.B) *tooltest.Client { return withModel(b, tool.Options{}) })
	})
}

func measureLoCoMo(b *testing.B, connect func(*testing.B) *tooltest.Client) {
	conversations := loadLoCoMo(b)
	shuffled := func(c conversation) []note {
		notes := slices.Clone(c.turns)
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(notes), func(i, j int) { notes[i], notes[j] = notes[j], notes[i] })
		return notes
	}
	for _, run := range []struct {
		name         string
		notes        func(conversation) []note
		lastCategory int64
		score        func(question, []string) float64
	}{
		{"turns/recall@10", func(c conversation) []note { return c.turns }, 4, recallAt10},
		{"shuffled/recall@10", shuffled, 4, recallAt10},
		{"sessions/first", func(c conversation) []note { return c.sessions }, 5, rightSessionFirst},
		{"sessions/first-in-1-to-4", func(c conversation) []note { return c.sessions }, 4, rightSessionFirst},
	} {
		b.Run(run.name, func(b *testing.B) {
			client := connect(b)
			for _, c := range conversations {
				for _, n := range run.notes(c) {
					client.OK("memory_store", map[string]string{"namespace": c.name, "key": n.key, "value": n.text})
				}
			}
			scores, baseline := map[string][]float64{}, startBaseline(b, client.Base.Env)
			for i, c := range conversations {
				half := []string{"tuned", "held-out"}[2*i/len(conversations)]
				for _, q := range c.questions {
					if q.category > run.lastCategory {
						continue
					}
					request := args{"query": q.text, "namespace": c.name, "top_k": 10}
					ours := client.OK("memory_search", request).Get("result.#.key")
					theirs := askBaseline(b, baseline, request).Get("keys")
					for name, keys := range map[string]gjson.Result{"all": ours, half: ours, "baseline": theirs} {
						scores[name] = append(scores[name], run.score(q, texts(keys)))
					}
				}
			}
			report(b, scores)
		})
	}
}

func report(b *testing.B, scores map[string][]float64) {
	b.ReportMetric(0, "ns/op")
	for name, values := range scores {
		sum := 0.0
		for _, value := range values {
			sum += value
		}
		b.ReportMetric(100*sum/float64(len(values)), "%"+name)
	}
}

func texts(list gjson.Result) (all []string) {
	for _, item := range list.Array() {
		all = append(all, item.Str)
	}
	return all
}

func startBaseline(b *testing.B, env paths.Env) *child {
	return start(b, env, python(b), filepath.Join("testdata", "baseline.py"), fileOf(b, env))
}

func askBaseline(b *testing.B, baseline *child, request args) gjson.Result {
	reply, err := baseline.ask(request)
	if err != nil {
		b.Fatal(err)
	}
	return reply
}
