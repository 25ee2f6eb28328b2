//go:build unix

package codemode

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/scripts"
	"github.com/pantheon/pantheon/internal/sys/git"
)

func TestTheManifestIsNotWrittenThroughATrackedLink(t *testing.T) {
	p, outside := newProject(t), filepath.Join(t.TempDir(), "theirs.json")
	env := p.Base.Env
	p.write("a.sh", "true\n")
	if err := os.Symlink(outside, filepath.Join(p.dir, scripts.ManifestName)); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"init", "-q"}, {"add", "."}} {
		if _, err := git.Output(t.Context(), env, 1<<20, args...); err != nil {
			t.Fatal(err)
		}
	}
	got := p.OK("approve_code_script", `{"script_name":"a.sh"}`).Text
	if _, err := os.Stat(outside); err == nil || !strings.Contains(got, "leads out of the project") {
		t.Errorf("got %s, or the file was written", got)
	}
	if _, err := git.Output(t.Context(), env, 1<<20, "rm", "-rq", "--cached", "."); err != nil {
		t.Fatal(err)
	}
	p.add("a.sh", "true\n")
	if _, err := os.Stat(outside); err != nil {
		t.Errorf("the user's own link was not followed: %v", err)
	}
}

func TestAnApprovalOutlastsLineEndsAndTheApprovedTextRuns(t *testing.T) {
	const lf = "cat \"$0\" #\n# end\n"
	crlf := strings.ReplaceAll(lf, "\n", "\r\n")
	for _, row := range []struct {
		approved, saved string
		runs            bool
	}{
		{lf, crlf, true},
		{crlf, lf, true},
		{lf, strings.Replace(lf, "\n", "\r\n", 1), true},
		{lf, crlf + "true\r\n", false},
		{lf, strings.Replace(lf, "end", "e\rnd", 1), false},
		{strings.Replace(lf, "\n", "\r\n", 1), lf, false}, // mixed ends cannot be made again
	} {
		p := newProject(t)
		p.add("a.sh", row.approved)
		p.write("a.sh", row.saved)
		got := p.run("a.sh")
		if row.runs && got.Get("stdout").Str != row.approved || !row.runs && got.Get("status").Str != statusCorruptData {
			t.Errorf("approved as %q and saved as %q: %s", row.approved, row.saved, got.Text)
		}
	}
}
