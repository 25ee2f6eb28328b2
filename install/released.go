package install

import (
	"context"

	"github.com/pantheon/pantheon/internal/install/allowlist"
	"github.com/pantheon/pantheon/internal/install/entries"
	"github.com/pantheon/pantheon/internal/install/migration"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/install/rules"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/migrate"
	"github.com/pantheon/pantheon/permissions"
)

// The released names of what lies in internal/install. Each is described there.
type (
	BackedUp       = planning.BackedUp
	Access         = owned.Access
	AddedServer    = owned.AddedServer
	Choices        = owned.Choices
	Config         = owned.Config
	Entry          = owned.Entry
	File           = owned.File
	HostRecord     = owned.HostRecord
	Lock           = owned.Lock
	Origin         = owned.Origin
	PluginRecord   = owned.PluginRecord
	Agent          = roster.Summary
	Allowlist      = allowlist.List
	Drift          = rules.Drift
	Backup         = planning.Backup
	Change         = planning.Change
	Plan           = planning.Plan
	Refusal        = planning.Refusal
	Scope          = planning.Scope
	Step           = planning.Step
	Migration      = migration.Migration
	MigrateOptions = migration.Options
)

func Backups(env paths.Env) ([]Backup, error)   { return planning.Backups(env) }
func GlobalScope(env paths.Env) (Scope, error)  { return planning.GlobalScope(env) }
func ProjectScope(env paths.Env) (Scope, error) { return planning.ProjectScope(env) }
func ScopeOf(env paths.Env, file string) Scope  { return planning.ScopeOf(env, file) }
func Interrupted(env paths.Env) bool            { return planning.Interrupted(env) }
func NewPlan(scope Scope) *Plan                 { return planning.NewPlan(scope) }
func NewPlanOver(scope Scope, source opencode.Files) *Plan {
	return planning.NewPlanOver(scope, source)
}
func Run(ctx context.Context, env paths.Env, command string, build func() (*Plan, error)) (*Plan, error) {
	return planning.Run(ctx, env, command, build)
}

// Restoring builds, for Run, the inverse of a backup.
func Restoring(env paths.Env, id string, force bool) func() (*Plan, error) {
	return planning.Restoring(env, id, force)
}

const (
	Builtin = owned.Builtin
	HTTP    = owned.HTTP
	InPlace = owned.InPlace
	Plugin  = owned.Plugin
	Source  = owned.Source
)

func ServiceURL(e opencode.Entry) string { return owned.ServiceURL(e) }

func (w *Workspace) AddEntry(name string, build func(opencode.Shelf) *jsonc.Node) error {
	return entries.Add(w.state, name, build)
}
func (w *Workspace) Config(path string) (*Config, error) { return w.state.Config(path) }
func (w *Workspace) Eject(name string, force bool) (string, error) {
	return roster.Eject(w.state, name, force)
}
func (w *Workspace) Entries(name string) []Entry { return w.state.Entries(name) }
func (w *Workspace) Form() permissions.Host      { return w.state.Form().Host }
func (w *Workspace) Main() *Config               { return w.state.Main }
func (w *Workspace) RemoveEntry(name string)     { entries.Remove(w.state, name) }
func (w *Workspace) Save() error                 { return w.state.Save() }
func (w *Workspace) SourceFolder() string        { return roster.SourceFolder(w.state) }
func (w *Workspace) SyncFiles(owner string, files []File) error {
	return w.state.SyncFiles(owner, files)
}

// The codes of the findings that stop a conversion unless it is forced.
const (
	CodeDecisionDiffers = "decision-differs"
	CodeSettingLost     = "setting-lost"
)

func Migrate(plan *Plan, options MigrateOptions) (*Migration, error) {
	return migration.Migrate(plan, options, false)
}
func MigrateText(env paths.Env, name string, data []byte, options MigrateOptions) (*Migration, error) {
	return migration.MigrateText(env, name, data, options, false)
}
func Folded(losses []migrate.Note) []migrate.Note { return migration.Folded(losses) }
func Outcome(d migrate.Decision) string           { return migration.Outcome(d) }
