package codemap

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/codemap/outline"
)

// gap is a sort of source that the map does not read.
type gap struct {
	what  string
	calls outline.Language // whose definitions it can use directly, if any
}

// gaps counts files.
type gaps map[gap]int

func (g *gaps) add(one gap) {
	if *g == nil {
		*g = gaps{}
	}
	(*g)[one]++
}

// addUnsupported counts a file if it is source code.
func (g *gaps) addUnsupported(file string) {
	switch extension := strings.ToLower(path.Ext(file)); extension {
	case ".kt", ".scala", ".groovy", ".clj", ".jsp":
		g.add(gap{extension + " files", outline.Java})
	case ".astro", ".mdx", ".coffee":
		g.add(gap{extension + " files", outline.TypeScript})
	case ".pyx", ".ipynb":
		g.add(gap{extension + " files", outline.Python})
	case ".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".m", ".mm", ".cs", ".fs", ".vb", ".rb", ".php", ".swift", ".dart", ".lua", ".pl", ".pm", ".r", ".jl",
		".ex", ".exs", ".erl", ".hs", ".ml", ".elm", ".zig", ".nim", ".sol", ".sh", ".bash", ".ps1", ".sql", ".proto", ".tf":
		g.add(gap{what: extension + " files"})
	}
}

// addRead counts a file of a known language if some of it is missing.
func (g *gaps) addRead(file record) {
	switch {
	case file.language == outline.Manifest:
	case file.state == tooLarge:
		g.add(gap{"files that are too large", file.language})
	case file.state == faulty:
		g.add(gap{"parts of files with errors", file.language})
	case outline.IsComponent(file.path):
		g.add(gap{"the templates of Vue and Svelte files", file.language})
	}
}

// note names what may hide a definition, or with a language, a use of one of its definitions.
func (g gaps) note(language outline.Language) string {
	const most = 6
	counts := map[string]int{}
	for one, files := range g {
		if language == "" || one.calls == language {
			counts[one.what] += files
		}
	}
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
	for i, name := range names {
		names[i] = fmt.Sprintf("%s (%d)", name, counts[name])
	}
	if len(names) == 0 {
		return ""
	} else if len(names) > most {
		names = append(names[:most], "and others")
	}
	return "The map does not cover " + strings.Join(names, ", ") + "; search their text."
}
