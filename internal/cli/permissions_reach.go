package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pantheon/pantheon/internal/install/explain"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// reachReport is an explain.Detail. Only is "v1" or "v2" for what holds on one host of the two.
type reachReport struct {
	Patterns []patternReport   `json:"patterns"`
	Through  []throughReport   `json:"through"`
	Shells   []reach.Way       `json:"shells"`
	Confined map[string]string `json:"confined"`
}

type patternReport struct {
	ruleReport
	Only string `json:"only,omitempty"`
}

type throughReport struct {
	Chain []string `json:"chain"`
	Calls []string `json:"calls"`
	Only  string   `json:"only,omitempty"`
}

// hostKey is "v1", or "" for no host.
func hostKey(host permissions.Host) string {
	if host == 0 {
		return ""
	}
	return fmt.Sprintf("v%d", host)
}

// onlyOn follows what holds on one host of the two.
func onlyOn(host permissions.Host) string {
	if host == 0 {
		return ""
	}
	return fmt.Sprintf(" (V%d)", host)
}

func (a *app) reachReport(d *explain.Detail) *reachReport {
	if d == nil {
		return nil
	}
	report := &reachReport{[]patternReport{}, []throughReport{}, append([]reach.Way{}, d.Shells...), d.Confined}
	for _, p := range d.Patterns {
		report.Patterns = append(report.Patterns, patternReport{a.ruleReport(p.Rule), hostKey(p.Only)})
	}
	for _, t := range d.Through {
		report.Through = append(report.Through, throughReport{t.Chain, t.Calls, hostKey(t.Only)})
	}
	return report
}

func hostCells(held map[string]explain.Held) map[string]map[string]string {
	cells := map[string]map[string]string{}
	for agent, h := range held {
		cells[agent] = map[string]string{}
		for key := range h {
			cells[agent][key] = h.Loosest(key).String()
		}
	}
	return cells
}

// headline is an action's name in a table or a diagram.
func headline(key string) string {
	return cmp.Or(map[string]string{action.Shell: "shell", "webfetch": "fetch", "websearch": "search", action.Outside: "outside", action.Delegate: "delegate"}[key], key)
}

func holdingRows(agents []string, held map[string]explain.Held) [][]string {
	rows := [][]string{{"AGENT"}}
	for _, key := range explain.Headlines() {
		rows[0] = append(rows[0], headline(key))
	}
	for _, agent := range agents {
		row := []string{agent}
		for _, key := range explain.Headlines() {
			var each []string
			for _, span := range held[agent][key] {
				each = append(each, strings.Replace(span.String(), string(permissions.Deny), "-", 1))
			}
			row = append(row, strings.Join(slices.Compact(each), "/"))
		}
		rows = append(rows, row)
	}
	return rows
}

func (a *app) printHoldings(agents []string, held map[string]explain.Held) {
	a.out.Printf("\n")
	a.out.Table(holdingRows(agents, held))
	a.out.Printf("\n2/9 is two tools of nine, and ask/allow is OpenCode 1's effect and then 2's.\n")
	a.out.Printf("`pantheon permissions show AGENT` names the tools and the patterns.\n")
}

func (a *app) printDetail(d *explain.Detail) {
	for _, key := range explain.Detailed() {
		a.printTitle(key)
		patterns := slices.DeleteFunc(slices.Clone(d.Patterns), func(p explain.Pattern) bool { return p.Key != key })
		if key == action.Delegate && !slices.ContainsFunc(patterns, func(p explain.Pattern) bool { return p.Effect != permissions.Deny }) {
			patterns = []explain.Pattern{{Rule: permissions.Deny.For(key)}}
		}
		for _, effect := range []permissions.Effect{permissions.Allow, permissions.Ask, permissions.Deny} {
			if texts := patternTexts(patterns, effect); texts != nil {
				a.printWrapped(fmt.Sprintf("  %-6s ", effect), strings.Join(texts, ", "))
			}
		}
	}
	if len(d.Through) > 0 {
		a.printTitle("through other agents")
	}
	for _, t := range d.Through {
		a.printWrapped("  ", strings.Join(t.Chain[1:], " → ")+onlyOn(t.Only)+":")
		a.printWrapped("    ", phrase.List(t.Calls))
	}
	if len(d.Confined) > 0 {
		a.printTitle("through scripts")
	}
	for _, name := range slices.Sorted(maps.Keys(d.Confined)) {
		a.printWrapped("  ", name+": "+d.Confined[name])
	}
	if len(d.Shells) > 0 {
		a.printTitle("as good as a shell")
	}
	for _, way := range d.Shells {
		a.printWrapped("  ", "may "+string(way))
	}
}

func patternTexts(patterns []explain.Pattern, effect permissions.Effect) (texts []string) {
	var rest []string
	for _, p := range patterns {
		excepted := slices.ContainsFunc(patterns, func(other explain.Pattern) bool {
			return other.Resource != permissions.Any && (other.Only == 0 || p.Only == 0 || other.Only == p.Only)
		})
		switch {
		case p.Effect != effect:
		case p.Resource == permissions.Any && excepted:
			rest = append(rest, "all others"+onlyOn(p.Only))
		case p.Resource == permissions.Any:
			rest = append(rest, "all"+onlyOn(p.Only))
		case p.Key == action.Delegate:
			texts = append(texts, p.Resource+onlyOn(p.Only))
		default:
			texts = append(texts, strconv.Quote(p.Resource)+onlyOn(p.Only))
		}
	}
	return append(texts, rest...)
}
