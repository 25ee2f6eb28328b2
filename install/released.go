package install

import (
	"context"

	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// The released names of what lies in internal/install. Each is described there.
type (
	BackedUp = planning.BackedUp
	Backup   = planning.Backup
	Change   = planning.Change
	Plan     = planning.Plan
	Refusal  = planning.Refusal
	Scope    = planning.Scope
	Step     = planning.Step
)

// Backups are the user's readable backups, newest first.
func Backups(env paths.Env) ([]Backup, error) { return planning.Backups(env) }

// GlobalScope is OpenCode's global config folder.
func GlobalScope(env paths.Env) (Scope, error) { return planning.GlobalScope(env) }

// ProjectScope is the nearest project upward, else the working directory.
func ProjectScope(env paths.Env) (Scope, error) { return planning.ProjectScope(env) }

// ScopeOf is the scope of the folder in which a config lies.
func ScopeOf(env paths.Env, file string) Scope { return planning.ScopeOf(env, file) }

// Interrupted reports whether a command is changing files now, or was killed while it did.
func Interrupted(env paths.Env) bool { return planning.Interrupted(env) }

// NewPlan starts an empty plan over the disk.
func NewPlan(scope Scope) *Plan { return planning.NewPlan(scope) }

// NewPlanOver starts an empty plan over other files.
func NewPlanOver(scope Scope, source opencode.Files) *Plan {
	return planning.NewPlanOver(scope, source)
}

// Run builds a plan and applies it.
func Run(ctx context.Context, env paths.Env, command string, build func() (*Plan, error)) (*Plan, error) {
	return planning.Run(ctx, env, command, build)
}

// Restoring builds, for Run, the inverse of a backup.
func Restoring(env paths.Env, id string, force bool) func() (*Plan, error) {
	return planning.Restoring(env, id, force)
}
