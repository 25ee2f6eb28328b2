package channels_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

const (
	npmPackage   = "@pantheon/pantheon"
	globalConfig = "~/.config/opencode/opencode.json"
	ownCopy      = "~/.local/bin/pantheon"
)

func (n *newcomer) wantEntriesToStart(config, program string) {
	n.t.Helper()
	if got := gjson.Get(read(n.t, n.Abs(config)), "mcp.pantheon-memory.command.0").String(); got != program {
		n.t.Errorf("%s starts %q, want %q", config, got, program)
	}
}

func TestWhatNpxInstalledOutlivesItsCache(t *testing.T) {
	n := arrive(t)
	n.serveRegistry()
	wantAll(t, n.shell(0, "npx --yes "+npmPackage+" install --global"), "copied", "add ~/.local/bin to your PATH")
	n.wantEntriesToStart(globalConfig, n.Abs(ownCopy))

	// npx puts its own pantheon first on PATH, which is gone afterwards.
	n.shell(0, "npx --yes "+npmPackage+" install --project")
	n.wantEntriesToStart("opencode.json", n.Abs(ownCopy))
	n.prependPath("~/.local/bin")
	n.shell(0, "npx --yes "+npmPackage+" install --project")
	n.wantEntriesToStart("opencode.json", "pantheon")

	n.shell(0, "rm -r ~/.npm && pantheon permissions check")
	n.callsATool(permissions.V1)
}

func TestNpmsLauncherStaysOutOfTheEntries(t *testing.T) {
	n := arrive(t)
	n.serveRegistry()
	n.prependPath("~/npm/bin")
	wantAll(t, n.shell(0, "npm install --global "+npmPackage+" && pantheon --version"), "pantheon "+n.version+" (commit ")
	wantAll(t, n.shell(2, "pantheon 'in stall'"), `"in stall"`)
	n.shell(0, "pantheon install --project")
	n.wantEntriesToStart("opencode.json", n.Abs(ownCopy))

	// A build with no number stands for the release before an upgrade.
	must(t, os.WriteFile(n.Abs(ownCopy), []byte(read(t, hosttest.Pantheon(t))), 0o755))
	wantAll(t, n.shell(0, ownCopy+" doctor --json"), "copy-stale", "the npm package is "+n.version, "~/npm/bin/pantheon install")
	wantAll(t, n.shell(0, "pantheon doctor --json"), "copy-stale", "doctor --fix")
	if report := n.shell(0, "pantheon doctor --fix >/dev/null && pantheon doctor --json"); strings.Contains(report, "copy-stale") {
		t.Errorf("after the fix: %s", report)
	}

	wantAll(t, n.shell(1, "rm -r ~/npm/lib/node_modules/"+npmPackage+"/node_modules && pantheon --version"), "is missing", "--include=optional")
	n.shell(0, "rm -r ~/npm ~/.npm")
	n.callsATool(permissions.V2)
}

func TestTheScriptInstallsWhatAHostCanUse(t *testing.T) {
	n := arrive(t)
	n.serveReleases(false)
	n.Env = n.With("SCRIPT=" + filepath.Join(n.checkout, ".ci", "install.sh"))
	wantAll(t, n.shell(0, `cat "$SCRIPT" | sh`), "Installed pantheon "+n.version, "to your PATH")
	n.prependPath("~/.local/bin")
	wantAll(t, n.shell(0, "PANTHEON_VERSION="+n.version+` sh "$SCRIPT"`), "Next: pantheon install")
	n.shell(0, "pantheon install --global && pantheon permissions check --global")
	n.wantEntriesToStart(globalConfig, n.Abs(ownCopy))
	n.callsATool(permissions.V1)
}

func TestTheScriptInstallsNothingDoubtful(t *testing.T) {
	n := arrive(t)
	n.serveReleases(true)
	n.Env = n.With("SCRIPT=" + filepath.Join(n.checkout, ".ci", "install.sh"))
	wantAll(t, n.shell(1, `sh "$SCRIPT"`), "does not match its checksum")
	wantAll(t, n.shell(1, `PANTHEON_VERSION=v9.9.9 sh "$SCRIPT"`), "cannot download checksums.txt of the release v9.9.9")
	wantAll(t, n.shell(1, `PANTHEON_VERSION=../x sh "$SCRIPT"`), "must be a tag")
	if paths.Exists(n.Abs("~/.local")) {
		t.Error("a failed install left a folder")
	}
	hosttest.Write(t, n.Env, ownCopy, "another pantheon")
	if wantAll(t, n.shell(1, `sh "$SCRIPT"`), "another program"); read(t, n.Abs(ownCopy)) != "another pantheon" {
		t.Error("another program was replaced")
	}
}

func TestTheActionFailsAWideningAndKeepsTextAsText(t *testing.T) {
	n := arrive(t)
	n.serveReleases(false)
	const branch = "$(echo>ran)"
	n.Env = n.With("GITHUB_ACTION_PATH="+filepath.Join(n.checkout, ".github", "actions", "permissions"), "GITHUB_STEP_SUMMARY="+n.Abs("~/summary"),
		"GITHUB_BASE_REF="+branch, "INPUT_FOLDER=.", "INPUT_BASE=", "INPUT_ALLOW_WIDENING=false")
	install := func(bash string) {
		hosttest.Write(t, n.Env, ".pantheon/agents/scout.md", "---\npermission:\n  bash: "+bash+"\nmcp_tools:\n  pantheon-memory: all\n---\n")
		hosttest.Run(t, n.Env, "install", "--project", "--builtin=false", "--no-mcp")
	}
	install("deny")
	n.shell(0, `git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm base && git update-ref "refs/remotes/origin/$GITHUB_BASE_REF" HEAD`)
	const action = `bash "$GITHUB_ACTION_PATH/run.sh"`
	n.shell(0, action)
	wantAll(t, read(t, n.Abs("~/summary")), "No agent's access has changed")

	install(`{"*": deny, "<img src=x> | [a](b) __c__\n::warning::d": allow}`)
	log := n.shell(1, action)
	if wantAll(t, log, "::error file=.pantheon/agents/scout.md,line=3,title=access-widened::scout gains bash"); strings.Contains(log, "\n::warning") {
		t.Errorf("a pattern became a command:\n%s", log)
	}
	wantAll(t, read(t, n.Abs("~/summary")), "**wider**", `\<img src=x> \| \[a](b) \_\_c__`)
	wantAll(t, n.shell(0, "INPUT_ALLOW_WIDENING=true "+action), "::notice ")
	n.shell(0, "GITHUB_BASE_REF= "+action)
	n.shell(1, "INPUT_BASE=nowhere "+action)
	wantAll(t, n.shell(1, "INPUT_FOLDER='##[warning]' "+action), "::stop-commands::")
	if wantAll(t, read(t, n.Abs("~/summary")), "The comparison failed"); paths.Exists(n.Abs("ran")) {
		t.Error("the branch's name ran as a command")
	}
}

func TestHomebrewAndScoopNameEachArchiveWithItsChecksum(t *testing.T) {
	n := arrive(t)
	download := regexp.MustCompile(`(?s)"(https://[^"]+/releases/download/[^"]+)".*?"([0-9a-f]{64})"`)
	for file, systems := range map[string]int{"homebrew/Casks/pantheon.rb": 4, "scoop/pantheon.json": 2} {
		found := download.FindAllStringSubmatch(read(t, filepath.Join(n.dist, file)), -1)
		if len(found) != systems {
			t.Errorf("%s has %d downloads, want %d", file, len(found), systems)
		}
		for _, match := range found {
			if sum := fmt.Sprintf("%x", sha256.Sum256([]byte(read(t, filepath.Join(n.dist, path.Base(match[1])))))); sum != match[2] {
				t.Errorf("%s gives %s the checksum %s, want %s", file, match[1], match[2], sum)
			}
		}
	}
}
