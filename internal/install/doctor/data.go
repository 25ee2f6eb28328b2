package doctor

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/mcp/mcpclient"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/memories"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/servers/codemode"
	"github.com/pantheon/pantheon/servers/persistence"
	"github.com/pantheon/pantheon/servers/vision"
)

func (x *checkup) checkData() {
	env, _ := x.settingsOf("pantheon-memory")
	x.add(memories.Check(env)...)
	x.add(persistence.Check(x.settingsOf("pantheon-persistence"))...)
	x.checkApprovals(x.settingsOf("pantheon-code-mode"))
	if x.setups.Runs("pantheon-vision") {
		env, _ = x.settingsOf("pantheon-vision")
		x.checkVision(env)
	}
}

// settingsOf are those with which a host starts a server, since its entry can move its data.
func (x *checkup) settingsOf(name string) (paths.Env, tool.Options) {
	for _, setup := range slices.Backward(x.setups) {
		if entry := setup.Servers[name].Entry; entry.Item != nil && install.ServiceURL(entry) != "" {
			return x.serviceSettings(name)
		}
		if options, ours := access.Serves(setup.Servers[name].Entry); ours {
			server := setup.Servers[name]
			return mcpclient.FromEntry(server.Entry, x.env, filepath.Dir(x.definedAt(server).File)).Env, options
		}
	}
	return x.env, tool.Options{}
}

func (x *checkup) checkApprovals(env paths.Env, options tool.Options) {
	folder, err := codemode.Locate(tool.LocalCall(env, options, nil))
	var scripts []codemode.Script
	if err == nil && paths.Exists(folder.Dir) {
		scripts, err = folder.List()
	}
	if err != nil {
		x.report(finding.ScriptUnusable.WithFix("`pantheon script list` says more."), place{File: folder.Dir}, "no script can run: %v", err)
	}
	for _, script := range scripts {
		switch at := (place{File: filepath.Join(folder.Dir, script.Name)}); script.State {
		case codemode.Changed:
			x.report(finding.ScriptChanged.WithFix("Read it, and run `pantheon script approve "+script.Name+"`."), at, "has changed since it was approved, so it does not run")
		case codemode.Missing:
			x.report(finding.ScriptChanged.WithFix("Bring it back, or run `pantheon script revoke "+script.Name+"`."), at, "is approved, but not there")
		case codemode.Unusable:
			x.report(finding.ScriptUnusable.WithFix("Correct or remove it."), at, "cannot run: %s", script.Problem)
		}
	}
}

func (x *checkup) checkVision(env paths.Env) {
	setup, err := vision.Check(env)
	switch {
	case errors.Is(err, vision.ErrNoKey):
		x.report(finding.VisionNoKey, place{}, "vision has no key, so it gives only what can be read locally")
	case err != nil:
		x.report(finding.VisionSetting, place{}, "%v", err)
	case filepath.IsAbs(setup.KeySource):
		x.Vision = setup.Gateway + ", with the key in " + x.env.Short(setup.KeySource)
	case setup.KeySource != "":
		x.Vision = setup.Gateway + ", with the key in " + setup.KeySource
	default:
		x.Vision = setup.Gateway + ", with no key"
	}
}
