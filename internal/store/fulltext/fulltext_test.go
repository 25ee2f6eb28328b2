package fulltext

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"zombiezen.com/go/sqlite"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// indexOf indexes texts with ids from 0, stored the given time apart.
func indexOf(t testing.TB, apart time.Duration, texts ...string) *sqlite.Conn {
	conn, err := sqlite.OpenConn(":memory:", sqlite.OpenReadWrite)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	check(t, Reset(conn))
	for i, text := range texts {
		check(t, Add(conn, []Document{{ID: int64(i), Space: "s", Text: text, Stored: time.Unix(1e9, 0).Add(time.Duration(i) * apart)}}))
	}
	return conn
}

func ranked(t testing.TB, conn *sqlite.Conn, query string) (ids []int64, scores map[int64]float64) {
	ranking, err := Parse(query).Rank(conn, Within{})
	check(t, err)
	for scores = map[int64]float64{}; ranking.Best() > 0; {
		score := ranking.Best()
		id, err := ranking.Next()
		check(t, err)
		ids, scores[id] = append(ids, id), score
	}
	return ids, scores
}

func TestAnyTextFindsItsEntryFirst(t *testing.T) {
	cases := map[string][]string{
		"Fixed in ABC-123 today":        {"ABC-123", "abc123", `"ABC-123`},
		"ABC has 123 users":             {"users"},
		"Frozen on 2026-03-14":          {"2026-03-14", "freezing"},
		"Call a::b, then pass -x":       {"a::b", "-x"},
		"Pinned to v1.2":                {"v1.2"},
		"The engine is C++":             {"C++"},
		"The launcher is C#":            {"c#"},
		"The driver is C":               {"C"},
		"Do NOT reboot":                 {"NOT", "reboot*"},
		"parseConfig reads HTTPServer":  {"parse config", "parse_config", "PARSECONFIG", "http server"},
		"Crème brûlée, Straße, Łódź":    {"creme", "BRULEE", "strasse", "lodz", "cre\u0300me"},
		"数据库连接池用pgx实现":                  {"连接", "连接池", "pgx", "池"},
		"東京でデータベースを移行":                  {"東京", "データベース", "ﾃﾞｰﾀ"},
		"서울에서 배포했습니다":                   {"서울", "배포"},
		"Привет, мир":                   {"МИР"},
		"Authentication uses passkeys":  {"auth", "passkey's"},
		"We chose Postgres for billing": {"which database did we pick for billing", "What did we choose?"},
	}
	texts := slices.Sorted(maps.Keys(cases))
	conn := indexOf(t, time.Hour, texts...)
	for id, text := range texts {
		for _, query := range cases[text] {
			if ids, _ := ranked(t, conn, query); len(ids) == 0 || ids[0] != int64(id) {
				t.Errorf("%q finds %v, want %d (%s) first", query, ids, id, text)
			}
		}
	}
	for _, query := range []string{"", `"`, "*", "of the", "text: NEAR(zebra^)", "\x00\xff", "接连"} {
		if ids, _ := ranked(t, conn, query); len(ids) > 0 {
			t.Errorf("%q finds %v", query, ids)
		}
	}
}

func TestWordsCloseTogetherBeatWordsFarApart(t *testing.T) {
	filler := strings.Repeat("some filler goes on a line\n", 60)
	if ids, _ := ranked(t, indexOf(t, time.Hour, "kiln\n"+filler+"glaze", filler+"kiln glaze"), "kiln glaze"); !slices.Equal(ids, []int64{1, 0}) {
		t.Errorf("got %v", ids)
	}
}

func TestNeighboursSupportAMatchButNeverMakeOne(t *testing.T) {
	texts := []string{"the kiln is blue", "one", "two", "three", "which glaze", "unrelated", "the kiln is red"}
	if ids, _ := ranked(t, indexOf(t, time.Second, texts...), "kiln glaze"); !slices.Equal(ids, []int64{4, 6, 0}) {
		t.Errorf("stored together: %v", ids)
	}
	if ids, _ := ranked(t, indexOf(t, time.Hour, texts...), "kiln glaze"); !slices.Equal(ids, []int64{4, 0, 6}) {
		t.Errorf("stored hours apart: %v", ids)
	}
}

func TestOnlyClusteredTermsShowCohesion(t *testing.T) {
	at := func(slots ...int64) []postings {
		for i := range slots {
			slots[i] <<= slotShift
		}
		return []postings{{rows: slots}}
	}
	clustered, spread := cohesion(at(10, 11, 13, 500, 502), 1000), cohesion(at(10, 90, 200, 300, 380, 500, 600, 700, 800, 900), 1000)
	if clustered < 0.9 || spread > 0.2 {
		t.Errorf("clustered %f, spread %f", clustered, spread)
	}
}

func TestRemovingDocumentsEqualsNeverAddingThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	texts := make([]string, 40)
	for i := range texts {
		for range random.IntN(150) {
			texts[i] += fmt.Sprint("w", random.IntN(60), " ")
		}
	}
	edited, fresh := indexOf(t, time.Hour, texts...), indexOf(t, time.Hour, texts[:25]...)
	for id := range int64(15) {
		check(t, Remove(edited, 25+id))
	}
	for i := range 20 {
		query := fmt.Sprint("w", i, " w", 59-i)
		_, got := ranked(t, edited, query)
		if _, want := ranked(t, fresh, query); len(got) == 0 || !maps.Equal(got, want) {
			t.Errorf("%s: %v, want %v", query, got, want)
		}
	}
}

func TestExcerptShowsWhereMostWordsMatch(t *testing.T) {
	filler := strings.Repeat("filler ", 40)
	query := Parse("kilns glaze")
	excerpt := query.Excerpt("kiln "+filler+"Kiln and glazing "+filler, 60)
	var marked []string
	for _, span := range query.Matches(excerpt) {
		marked = append(marked, excerpt[span.Start:span.End])
	}
	if !slices.Equal(marked, []string{"Kiln", "glazing"}) || !strings.HasPrefix(excerpt, "…filler") || !strings.HasSuffix(excerpt, "…") {
		t.Errorf("%q marks %q", excerpt, marked)
	}
}

func FuzzATextFindsItself(f *testing.F) {
	for _, seed := range []string{`"a" OR b*`, "ABC-123 a::b C++ don't", "parseHTTPConfig's", "连接池ﾃﾞｰﾀ서울", "é\u0301½ﷺ℀", "\x00\xff"} {
		f.Add(seed)
	}
	conn := indexOf(f, 0)
	f.Fuzz(func(t *testing.T, text string) {
		check(t, Add(conn, []Document{{ID: 1, Space: "s", Text: text}}))
		ids, _ := ranked(t, conn, text)
		check(t, Remove(conn, 1))
		query := Parse(text)
		matches := query.Matches(text)
		if (len(ids) == 0) != query.Empty() || (len(matches) == 0) != query.Empty() {
			t.Errorf("terms %v find %v at %v", query.terms, ids, matches)
		}
		done := -1
		for _, span := range matches {
			if span.Start <= done || span.End <= span.Start || !utf8.ValidString(text[span.Start:span.End]) {
				t.Errorf("bad spans %v", matches)
			}
			done = span.End
		}
		if excerpt := query.Excerpt(text, 20); utf8.ValidString(text) && !utf8.ValidString(excerpt) {
			t.Errorf("excerpt %q", excerpt)
		}
	})
}
