package embedding

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func setting(t testing.TB, name, what string) string {
	if os.Getenv(name) == "" {
		t.Skipf("set %s to %s", name, what)
	}
	return os.Getenv(name)
}

func modelFolder(t testing.TB) string {
	return setting(t, "PANTHEON_TEST_MODEL", "a folder with the model, as .ci/run does")
}

func realModel(t testing.TB) *Model {
	m := must(Open(modelFolder(t)))
	t.Cleanup(func() { _ = m.Close() })
	return m
}

func reference(t testing.TB, args ...string) *exec.Cmd {
	python := setting(t, "PANTHEON_TEST_REFERENCE_PYTHON", "a Python that has sentence-transformers and onnxruntime")
	return exec.Command(python, append([]string{"testdata/reference.py"}, args...)...)
}

// samples are odd in every way that a tokenizer cares about.
var samples = []string{
	"", "We chose Postgres for billing.", "parseConfig(a::b, $x) ABC-123 v1.2 C++ `x|y` ~/.ssh",
	"Crème brûlée, Straße, Łódź, İstanbul, ΟΔΥΣΣΕΥΣ, cre\u0300me", "Привет, мир! Ёлка й", "数据库连接池用pgx实现。東京でデータベースを移行 ﾃﾞｰﾀ 﨑",
	"서울에서 배포했습니다", "مَرْحَبًا بالعالم שָׁלוֹם नमस्ते दुनिया สวัสดี Tiếng Việt", "ship it 🚀👩‍💻 ❤️ ½ ﬁ Ⅷ € © “quoted” — …",
	"a [SEP] b[MASK]c [sep] [[CLS]", "tab\tnul\x00bell\azero\u200bwidth\u00a0nbsp\u2028line\u0085next\vv\ufffdx\ue000y\u00adz\r\n",
	strings.Repeat("x", 100) + " " + strings.Repeat("y", 101), strings.Repeat("The nightly job retries unacknowledged invoices. ", 60),
}

func askReference(t *testing.T, texts []string) []byte {
	var in bytes.Buffer
	for _, text := range texts {
		in.Write(append(must(json.Marshal(text)), '\n'))
	}
	cmd := reference(t, "vectors")
	cmd.Stdin = &in
	return must(cmd.Output())
}

func compare(t *testing.T, m *Model, lines []byte, count int) {
	least := float32(1)
	for line := range bytes.Lines(lines) {
		var want struct {
			Text   string
			Tokens []int32
			Vector []float32
		}
		must(0, json.Unmarshal(line, &want))
		if got := m.vocabulary.tokens(want.Text); !slices.Equal(got, want.Tokens) {
			t.Errorf("%+.200q has the tokens\n%v, want\n%v", want.Text, got, want.Tokens)
		}
		cosine := float32(0)
		for i, x := range must(m.Embed(want.Text)) {
			cosine += x * want.Vector[i]
		}
		least, count = min(least, cosine), count-1
	}
	if t.Logf("the least cosine is %.5f", least); !(least >= 0.999) || count != 0 {
		t.Errorf("the least cosine is %f, and %d texts are missing", least, count)
	}
}

func TestRecordedTokensAndVectors(t *testing.T) {
	const recorded = "testdata/vectors.jsonl"
	m := realModel(t)
	if os.Getenv("UPDATE_GOLDEN") != "" {
		must(0, os.WriteFile(recorded, askReference(t, samples), 0o644))
	}
	compare(t, m, must(os.ReadFile(recorded)), len(samples))
}

// The texts are pieces of this manual and this code, of any length, and mixtures of the samples' words and letters.
func TestAThousandTextsBesideSentenceTransformers(t *testing.T) {
	m, random := realModel(t), rand.New(rand.NewPCG(1, 2))
	files := append(must(filepath.Glob("../../docs/*.md")), must(filepath.Glob("../store/*/*.go"))...)
	odd := strings.Join(samples[:11], " ")
	pieces := [][]string{strings.SplitAfter(odd, " "), strings.Split(odd, "")}
	texts := slices.Clone(samples)
	for len(texts) < 1000 {
		text := string(must(os.ReadFile(files[random.IntN(len(files))])))
		text = strings.ToValidUTF8(fmt.Sprintf("%.*s", 8<<random.IntN(10), text[random.IntN(len(text)):]), "")
		if kind := random.IntN(4); kind < len(pieces) {
			text = ""
			for range 2 << random.IntN(8) {
				text += pieces[kind][random.IntN(len(pieces[kind]))]
			}
		}
		texts = append(texts, text)
	}
	compare(t, m, askReference(t, texts), len(texts))
}
