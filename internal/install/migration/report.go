package migration

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/legacy"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/migrate"
	"github.com/pantheon/pantheon/permissions"
)

func (m *Migration) reportNotes(notes []migrate.Note) {
	for _, note := range notes {
		switch note.Kind {
		case migrate.Change:
			if len(m.Configs) > 1 && note.File != "" {
				note.Message += " in " + m.Scope.Env.Short(note.File)
			}
			m.Did(note.Code, "%s", note.Message)
		case migrate.Remark:
			m.Report(findingOf(note, finding.Note))
		case migrate.Warning:
			m.Report(findingOf(note, finding.Warning))
		case migrate.Loss:
		}
	}
}

func findingOf(note migrate.Note, severity finding.Severity) finding.Finding {
	if note.Setting != "" {
		note.Message = note.Setting + ": " + note.Message
	}
	return finding.Finding{Code: note.Code, Severity: severity, File: note.File, Line: note.Line, Message: note.Message, Fix: note.Fix}
}

// Folded gives each loss once for a file, at its first place: a provider may repeat one for every model.
func Folded(losses []migrate.Note) (folded []migrate.Note) {
	places, repeats := map[migrate.Note]int{}, map[int]int{}
	for _, loss := range losses {
		kind := loss
		kind.Line, kind.Setting = 0, loss.Setting[strings.LastIndex(loss.Setting, ".")+1:]
		if place, seen := places[kind]; seen {
			repeats[place]++
		} else {
			places[kind], folded = len(folded), append(folded, loss)
		}
	}
	for place, more := range repeats {
		folded[place].Message += fmt.Sprintf(" (and %d more like it)", more)
	}
	return folded
}

func (m *Migration) reportLosses(losses []migrate.Note) {
	for _, loss := range Folded(losses) {
		loss.Code, loss.Fix = finding.SettingLost.Code, cmp.Or(loss.Fix, finding.SettingLost.Fix)
		m.Report(findingOf(loss, finding.Warning))
	}
}

func (m *Migration) reportProof() {
	verdict := "no rule decides otherwise"
	if len(m.Proof.Differences) > 0 {
		verdict = fmt.Sprintf("%d differ", agentCount(m.Proof.Differences))
	}
	m.Did("compared", "%s; %s", phrase.Count(m.Proof.Compared, "decision"), verdict)
	m.reportLosses(m.Losses)
	for _, d := range m.Proof.Differences {
		place := cmp.Or(d.Before.Source, d.After.Source)
		m.Report(finding.DecisionDiffers.At(place.File, d.Before.Source.Line, describe(d)+": "+d.Cause).WithFix(d.Remedy))
	}
	var stricter []string
	for _, d := range m.Proof.Defaults {
		if named := 4; len(d.Agents) > named+1 {
			d.Agents = append(d.Agents[:named:named], fmt.Sprintf("%d more", len(d.Agents)-named))
		}
		if d.After.Effect.Looser(d.Before.Effect) {
			m.Report(finding.DefaultLooser.New(d.After.Host.String() + " has a looser default: " + describe(d)))
		} else {
			stricter = append(stricter, describe(d))
		}
	}
	if len(stricter) > 0 {
		m.Report(finding.DefaultStricter.New(m.options.To.String() + " has stricter defaults: " + strings.Join(stricter, "; ")))
	}
}

func agentCount(differences []migrate.Difference) (count int) {
	for _, d := range differences {
		count += len(d.Agents)
	}
	return count
}

// reportAccess lists whose access healing changed.
func (m *Migration) reportAccess(differences []migrate.Difference) {
	var merged []migrate.Difference
	for _, d := range differences {
		i := slices.IndexFunc(merged, func(other migrate.Difference) bool {
			return other.Action == d.Action && other.Before.Effect == d.Before.Effect && other.After.Effect == d.After.Effect
		})
		if i < 0 {
			merged = append(merged, d)
		} else {
			merged[i].Agents = slices.Compact(slices.Sorted(slices.Values(slices.Concat(merged[i].Agents, d.Agents))))
		}
	}
	for _, d := range merged {
		m.Did("access", "%s", describe(d))
	}
}

// describe reads "shell git *: allow -> ask for build, plan".
func describe(d migrate.Difference) string {
	call := d.Action
	if d.Resource != permissions.Any {
		call += " " + d.Resource
	}
	return fmt.Sprintf("%s: %s -> %s for %s", call, Outcome(d.Before), Outcome(d.After), strings.Join(d.Agents, ", "))
}

// Outcome is a decision in a word or two.
func Outcome(d migrate.Decision) string { return cmp.Or(string(d.Effect), "no agent") }

func (m *Migration) reportMissingScripts(servers []legacy.Python) {
	for _, python := range servers {
		env := m.Scope.Env
		env.Dir = m.Scope.Root
		env.Dir = env.Abs(python.Cwd)
		if script := env.Abs(python.Path()); !paths.Exists(script) && paths.Exists(filepath.Join(filepath.Dir(script), python.Old)) {
			m.Report(finding.ScriptMissing.Atf(script, 0, "does not exist yet; the folder still has %s", python.Old))
		}
	}
}

// reportOtherLayers names what keeps the target from reading files that this migration leaves alone.
func (m *Migration) reportOtherLayers() {
	if m.standsAlone() {
		return
	}
	if old := filepath.Join(m.Scope.Root, "config.json"); m.options.To == permissions.V2 && m.Scope.Global && paths.Exists(old) {
		m.Report(finding.V1OnlyFile.At(old, 0, "OpenCode 2 does not read this file, so it was left out"))
	}
	if m.options.To == permissions.V1 {
		loader := opencode.Loader{Files: m.Plan, Env: &m.Scope.Env}
		for _, problem := range loader.Resolve(permissions.V1).Problems {
			if problem.Is(finding.V2KeyOnV1) {
				problem.Severity, problem.Line = finding.Warning, 0
				problem.Fix = "Run `pantheon migrate --to v1` on that file too."
				m.Report(problem.Finding)
			}
		}
	}
}

// suggestHealing is needed because converting keeps what the hosts do, dead settings included.
func (m *Migration) suggestHealing(files []migrate.File) {
	if healed, err := migrate.Heal(launch.Program, files...); err == nil && healed.Changed && !m.options.KeepPython {
		m.Report(finding.CanHeal.New("there are Python entries or settings that no host acts on; `pantheon migrate` without --to heals them"))
	}
}
