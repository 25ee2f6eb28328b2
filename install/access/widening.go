package access

import (
	"context"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/changes"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/permissions"
)

// Gain is a call that an agent may make more freely than before.
type Gain struct {
	Agent string
	// Server is "" where Tool is a whole action: the host's, or that of a server in another layer.
	Server     permissions.Server
	Tool, Call string
	From       permissions.Effect
	By         permissions.Rule
	// ByEntry says that the rules are no looser, but the server did not run before.
	ByEntry bool
}

// Finding reads "hermes gains memory_forget".
func (g Gain) Finding() finding.Finding {
	message := g.Agent + " gains " + g.Call
	if g.By.Effect == permissions.Ask {
		message += " (after asking)"
	} else if g.From == permissions.Ask {
		message += " (without asking)"
	}
	return finding.AccessWidened.At(g.By.Source.File, g.By.Source.Line, message)
}

// Gains compares a scope's own layers in earlier files with those in each of the later ones. It has what
// an agent gains by its own calls; `permissions diff` also follows delegation, subfolders and programs.
func Gains(scope install.Scope, earlier opencode.Files, later ...opencode.Files) []Gain {
	return ownGains(changes.Between(scope, earlier, later...))
}

// GainsSince compares a git revision with the files as they are, and as an install would leave them.
func GainsSince(ctx context.Context, w *install.Workspace, ref string) ([]Gain, error) {
	found, err := changes.Since(ctx, changes.Question{Plan: w.Plan, Drifts: len(w.Drift) > 0, Base: ref})
	return ownGains(found), err
}

func ownGains(found []changes.Change) (gains []Gain) {
	for _, c := range found {
		if c.Kind == changes.Undecided {
			gains = append(gains, Gain{Agent: "an agent", Call: "what cannot be decided", From: permissions.Deny})
		}
		if c.Kind != changes.Gain || c.Folder != "" || c.How != reach.ByRule && c.How != reach.ByEntry && c.How != reach.BySwitch {
			continue
		}
		gain := Gain{Agent: c.Agent, Server: c.Server, Tool: permissions.Key(c.Action), Call: c.Call, From: c.From.Effect, By: c.Rule, ByEntry: c.How == reach.ByEntry}
		if c.Server == catalog.Resources {
			gain.Tool = ReadResource
		} else if c.Server != "" {
			gain.Tool = strings.TrimPrefix(c.Action, c.Server.Action(""))
		}
		if gain.ByEntry {
			gain.By.Source = c.At
		}
		gains = append(gains, gain)
	}
	slices.SortStableFunc(gains, func(a, b Gain) int { return strings.Compare(a.Agent, b.Agent) })
	return gains
}
