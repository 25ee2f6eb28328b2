package codemap

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/codemap/link"
	"github.com/pantheon/pantheon/internal/codemap/outline"
)

// A language's tooling is given a file name a line. It prints the name of each file that it judges, and a row for each call:
//
//	file, line, name as written, the definition's file, one of its lines, its name
//
// The definition's file is "" when it is not the project's, and "?" when the tool does not know.
// With "*", the name is a list of full names, of which the first that exists is meant.
func TestCallsAgreeWithEachLanguagesOwnTooling(t *testing.T) {
	folders := filepath.SplitList(os.Getenv("PANTHEON_CODE_CALLS"))
	if len(folders) == 0 {
		t.Skip("PANTHEON_CODE_CALLS names no folder of source code")
	}
	for _, dir := range folders {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			m := mapOf(t, dir)
			_, err := m.ask(t.Context(), func(v *view) error {
				files := map[outline.Language][]string{}
				for _, file := range v.paths {
					language, _ := outline.LanguageOf(file)
					files[language] = append(files[language], file)
				}
				language := slices.MaxFunc(slices.Collect(maps.Keys(files)), func(a, b outline.Language) int { return len(files[a]) - len(files[b]) })
				command := map[outline.Language][2]string{
					outline.Python: {"python3", "python_calls.py"}, outline.Rust: {"python3", "rust_calls.py"},
					outline.Java: {"java", "Calls.java"}, outline.TypeScript: {"node", "typescript_calls.cjs"},
				}[language]
				graph := link.New(v)
				readVerdicts(graph, files[language], runReference(t, m.root, command, files[language])).compare(t, graph, files[language])
				return nil
			})
			must(t, err)
		})
	}
}

// pair is a caller and a callee, each as spellNode gives it.
type pair [2]string

type verdicts struct {
	judged map[string]bool
	calls  map[pair]bool
	known  map[pair]bool // by caller and the name as written: whether the tool followed all those calls
}

// spellNode tells overloads apart in Java, where they are different functions.
func spellNode(n link.Node) string {
	def := n.File.Defs[n.Def]
	if n.File.Language == outline.Java || n.File.Language == outline.Rust {
		return fmt.Sprint(n.File.Path, ":", def.Start, ":", def.Name)
	}
	return n.File.Path + ":" + def.Name
}

// innermost is the last definition that has a line, and the name if one is given.
func innermost(f *link.File, line, name string) (n link.Node, found bool) {
	at, _ := strconv.Atoi(line)
	for i := 0; f != nil && i < len(f.Defs); i++ {
		if def := f.Defs[i]; def.Start <= at && at <= def.End && (name == "" || i > 0 && def.Short() == name) {
			n, found = link.Node{File: f, Def: i}, true
		}
	}
	return n, found
}

func readVerdicts(graph *link.Graph, files []string, rows string) verdicts {
	v, named := verdicts{map[string]bool{}, map[pair]bool{}, map[pair]bool{}}, map[string][]link.Node{}
	for _, file := range files {
		for i, def := range graph.File(file).Defs {
			named[def.Name] = append(named[def.Name], link.Node{File: graph.File(file), Def: i})
		}
	}
	for row := range strings.Lines(rows) {
		fields := strings.Split(strings.TrimSuffix(row, "\n"), "\t")
		if v.judged[fields[0]] = true; len(fields) < 6 {
			continue
		}
		caller, _ := innermost(graph.File(fields[0]), fields[1], "")
		callee, listed := innermost(graph.File(fields[3]), fields[4], fields[5])
		followed := fields[3] != "?"
		for _, name := range strings.Fields(fields[5]) {
			if namesakes := named[name]; fields[3] == "*" && len(namesakes) > 0 {
				callee, listed, followed = namesakes[0], len(namesakes) == 1, len(namesakes) == 1
				break
			}
		}
		written := pair{spellNode(caller), fields[2]}
		if before, seen := v.known[written]; before || !seen {
			v.known[written] = followed
		}
		if listed && link.IsCallable(callee) {
			v.calls[pair{spellNode(caller), spellNode(callee)}] = true
		}
	}
	return v
}

func (v verdicts) compare(t *testing.T, graph *link.Graph, files []string) {
	certain, possible, wrong, unjudged := map[pair]bool{}, map[pair]bool{}, map[string]bool{}, map[pair]bool{}
	for _, file := range files {
		for i, def := range graph.File(file).Defs {
			n := link.Node{File: graph.File(file), Def: i}
			if !link.IsCallable(n) || def.Kind == outline.Macro { // the tools see macros expanded
				continue
			}
			for _, caller := range graph.PossibleCallers(n) {
				if v.judged[caller.File.Path] {
					possible[pair{spellNode(caller), spellNode(n)}] = true
				}
			}
			for _, e := range graph.Around(n, nil) {
				if e.Relation != outline.Calls || e.To != n || !v.judged[e.From.File.Path] {
					continue
				}
				call := pair{spellNode(e.From), spellNode(n)}
				followed, seen := v.known[pair{call[0], def.Short()}]
				switch {
				case v.calls[call]:
					certain[call] = true
				case link.IsConstructor(n) && n.File.Language != outline.Java && !seen: // the edge to its class is judged
				case seen && !followed, !seen && n.File.Language == outline.Rust: // rustc does not see what cfg leaves out
					unjudged[call] = true
				default:
					wrong[call[0]+" calls "+call[1]] = true
				}
			}
		}
	}
	var missed []string
	for call := range v.calls {
		if !certain[call] && !possible[call] {
			missed = append(missed, call[0]+" calls "+call[1])
		}
	}
	slices.SortFunc(missed, cmp.Compare)
	right, found := percent(len(certain), len(wrong)), percent(len(v.calls)-len(missed), len(missed))
	t.Logf("%d files, %d pairs: %.1f%% certain, %.1f%% with the %d possible; of the certain %.2f%% are right, %d wrong, and %d more not judged",
		len(v.judged), len(v.calls), percent(len(certain), len(v.calls)-len(certain)), found, len(possible), right, len(wrong), len(unjudged))
	t.Logf("missed:\n%s\nwrong:\n%s", sample(missed), sample(slices.Sorted(maps.Keys(wrong))))
	if !(right >= 98 && found >= 90) {
		t.Error("want 98% right and 90% found")
	}
}
