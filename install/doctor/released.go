// Package doctor finds out why a setup does not work. It keeps the released names of internal/install/doctor.
package doctor

import (
	"context"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/install/doctor"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// DefaultLimit is the time that a server gets for each step of its handshake.
const DefaultLimit = doctor.DefaultLimit

type (
	// Options say how far an examination goes.
	Options = doctor.Options
	// Report is what an examination saw.
	Report = doctor.Report
	// Handshake is a server that answered.
	Handshake = doctor.Handshake
	// Hosts are the OpenCode programs of a machine.
	Hosts = doctor.Hosts
	// Process is a running `pantheon serve`.
	Process = doctor.Process
)

// Examine runs every check from env's working directory.
func Examine(ctx context.Context, env paths.Env, hosts Hosts, options Options) Report {
	return doctor.Examine(ctx, env, hosts, options)
}

// FindHosts asks the program at path, or with "" each one that is installed, for its version.
func FindHosts(ctx context.Context, env paths.Env, path string) Hosts {
	return doctor.FindHosts(ctx, env, path)
}

// Fix plans an install with the scope's remembered choices.
func Fix(scope install.Scope, invoked string) (*install.Plan, error) {
	return doctor.Fix(scope, invoked)
}

// Processes lists Pantheon's servers.
func Processes(env paths.Env) ([]Process, error) { return doctor.Processes(env) }
