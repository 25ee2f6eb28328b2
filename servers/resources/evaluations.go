package resources

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

const mostEvaluations = 100

// evaluation is a memory in the namespace plugin_eval, with the key eval:PLUGIN:DATE.
type evaluation struct {
	plugin, date, score, created, report string
}

// evaluations returns them newest first, with the report only for one plugin.
func evaluations(call *tool.Call, reportOf string) ([]evaluation, error) {
	data, err := call.Env.Data()
	if err != nil {
		return nil, err
	}
	all, err := database.Inspect(filepath.Join(data, "memory", "memory.db"), func(conn *sqlite.Conn) ([]evaluation, error) {
		if has, err := database.Has(conn, "memories"); !has {
			return nil, err
		}
		// datetime() evens out the two ways in which times were written.
		return database.Rows(conn, `SELECT substr(key, 6), metadata, created_at, value FROM memories
			WHERE namespace = 'plugin_eval' AND key GLOB 'eval:*:*' ORDER BY datetime(created_at) DESC, id DESC`,
			func(row *sqlite.Stmt) evaluation {
				key := row.ColumnText(0)
				colon := strings.LastIndexByte(key, ':')
				score := cmp.Or(gjson.Get(row.ColumnText(1), "score").String(), "?")
				e := evaluation{plugin: key[:max(colon, 0)], date: key[colon+1:], score: score, created: row.ColumnText(2)}
				if e.plugin == reportOf {
					e.report = row.ColumnText(3)
				}
				return e
			})
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if failure, ok := errors.AsType[*database.Error](err); ok {
		return nil, fmt.Errorf("the memory database %s; run `pantheon doctor`", failure.Problem())
	}
	return all, err
}

func listEvaluations(call *tool.Call, _ string) (string, error) {
	all, err := evaluations(call, "")
	if len(all) == 0 {
		return "No plugin has been evaluated yet.", err
	}
	slices.SortStableFunc(all, func(a, b evaluation) int { return strings.Compare(b.date, a.date) })
	var lines []string
	listed := map[string]bool{}
	for _, e := range all {
		if !listed[e.plugin] && len(lines) < mostEvaluations {
			listed[e.plugin] = true
			lines = append(lines, fmt.Sprintf("- **%s** — score %s (evaluated %s)", phrase.OneLine(e.plugin), phrase.OneLine(e.score), e.created))
		}
	}
	return "# Plugin Eval Certification\n\n" + strings.Join(lines, "\n"), nil
}

func readEvaluation(call *tool.Call, plugin string) (string, error) {
	if strings.ContainsAny(plugin, `/\`) || strings.Contains(plugin, "..") {
		return "", fmt.Errorf("%.200q is not a plugin's name; pantheon://eval lists them", plugin)
	}
	all, err := evaluations(call, plugin)
	i := slices.IndexFunc(all, func(e evaluation) bool { return e.plugin == plugin })
	if i < 0 {
		return "", cmp.Or(err, fmt.Errorf("No evaluation of %.200q was found; pantheon://eval lists them.", plugin)) //nolint:staticcheck // a sentence, as it was released
	}
	e, fence := all[i], "```"
	for strings.Contains(e.report, fence) {
		fence += fence
	}
	return fmt.Sprintf("# Eval Report: %s\n\n**Score:** %s\n**Evaluated:** %s\n\n%sjson\n%s\n%s", plugin, e.score, e.created, fence, e.report, fence), nil
}
