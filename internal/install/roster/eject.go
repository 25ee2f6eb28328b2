package roster

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/opencode/pack"
	"github.com/pantheon/pantheon/internal/sys/links"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/suggest"
)

// Eject copies a built-in agent to the source folder, where it is the user's to edit, and returns the file.
func Eject(state *owned.State, name string, force bool) (string, error) {
	data, file := PackText(state, name), SourceFile(state, name)
	if name == pack.Policy {
		data, _ = fs.ReadFile(pack.FS(), name) // the pack has one
		file = filepath.Join(state.Scope.Root, ".pantheon", name)
	}
	if data == nil {
		return "", fmt.Errorf("there is no built-in agent %q%s", name, cmp.Or(suggest.Hint(name, BuiltinNames()), "; `pantheon agents list` shows them"))
	}
	if (&Roster{State: state}).packIsNewer() && !force {
		return "", finding.PackNewer.At(state.Scope.LockPath(), 0, "holds a newer "+name+" than this Pantheon could eject").WithSeverity(finding.Error)
	}
	if err := MayEdit(state, file); err != nil {
		return "", err
	}
	old, err := state.Read(file)
	if err != nil || owned.SameText(old, data) {
		return file, err
	}
	if old != nil && !force {
		return "", finding.FileExists.At(file, 0, "exists already")
	}
	if copied, _ := state.Read(state.CopyPath(name)); copied != nil && !state.IsUntouched(state.CopyPath(name)) {
		state.Report(finding.FileKept.At(state.CopyPath(name), 0, "has your edits, and its text wins over the ejected file's").WithFix("Move your edits over, then remove it."))
	}
	state.Did("ejected", "%s to %s", name, state.Scope.Env.Short(file))
	return file, state.Write(file, data, "an agent to edit")
}

// MayEdit refuses a file outside the project that only a committed lock leads to, through its pack.
func MayEdit(state *owned.State, file string) error {
	scope := state.Scope
	if _, inside := paths.Within(scope.Root, file); inside || scope.Global || links.NewGuard(scope.Env, scope.Root).Trusts(scope.LockPath()) {
		return nil
	}
	return finding.LinkOutside.At(scope.LockPath(), 0, "names a pack outside the project, so this would change "+file).WithFix("If that is meant, give --follow-links.")
}
