package doctor

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"slices"

	"github.com/tidwall/gjson"
	"golang.org/x/mod/semver"

	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/mcp/mcpclient"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/sys/process"
	"github.com/pantheon/pantheon/internal/sys/version"
)

// checkCopy finds entries that start a copy of the program which an upgrade has left behind.
func (x *checkup) checkCopy(ctx context.Context) {
	own, err := planning.CopyOfProgram(x.env)
	checks := x.serverChecks()
	at := slices.IndexFunc(checks, func(t *serverCheck) bool {
		program, _ := mcpclient.FindProgram(planning.WithLastingPath(t.target.Env), append(t.target.Command, "")[0])
		return access.IsOurs(t.entry) && paths.Same(program, own)
	})
	// A link is someone else's to keep up to date.
	if info, _ := os.Lstat(own); err != nil || at < 0 || info == nil || !info.Mode().IsRegular() {
		return
	}
	copied, entry := x.versionOf(ctx, own), checks[at].at
	report := func(fix, other, its string) {
		x.report(finding.CopyStale.WithFix(fix), entry, "the servers run the copy at %s, which is %s, but %s is %s", x.env.Short(own), copied, other, its)
	}
	if running, err := os.Executable(); err == nil && !paths.Same(running, own) {
		switch order := semver.Compare(version.Number(), copied); {
		case order > 0:
			report(x.offerFix(entry.File, "Run `pantheon install`."), "this program", version.Number())
			return
		case order == 0 && planning.IsPassing(running) && !sameBytes(running, own):
			report(x.offerFix(entry.File, "Run `pantheon install`."), "this program", "another build")
			return
		}
	}
	// The copy may come first on PATH, and so be the program that runs now.
	for _, launcher := range planning.Launchers(x.env) {
		if latest := x.versionOf(ctx, launcher); semver.Compare(latest, copied) > 0 {
			report("Run `"+x.env.Short(launcher)+" install`.", "the npm package", latest)
			return
		}
	}
}

func (x *checkup) versionOf(ctx context.Context, program string) string {
	ctx, cancel := context.WithTimeout(ctx, x.Limit)
	defer cancel()
	var out process.Tail
	cmd := exec.Command(program, "version", "--json")
	cmd.Env, cmd.Stdout = x.env.Vars, &out
	if err := process.Run(ctx, cmd); err != nil {
		return "of no known version"
	}
	return gjson.Get(out.String(), "version").String()
}

func sameBytes(a, b string) bool {
	first, errA := os.ReadFile(a)
	second, errB := os.ReadFile(b)
	return errA == nil && errB == nil && bytes.Equal(first, second)
}
