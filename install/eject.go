package install

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode/pack"
	"github.com/pantheon/pantheon/internal/text/suggest"
)

// Eject copies a built-in agent to the source folder, where it is the user's to edit, and returns the file.
func (w *Workspace) Eject(name string, force bool) (string, error) {
	data, err := fs.ReadFile(pack.FS(), "agents/"+name+".md")
	if err != nil {
		return "", fmt.Errorf("there is no built-in agent %q%s", name, cmp.Or(suggest.Hint(name, builtinNames()), "; `pantheon agents list` shows them"))
	}
	file := filepath.Join(cmp.Or(w.SourceFolder(), filepath.Join(w.Scope.Root, ".pantheon")), "agents", name+".md")
	old, err := w.Read(file)
	if err != nil || sameText(old, data) {
		return file, err
	}
	if old != nil && !force {
		return "", finding.FileExists.At(file, 0, "exists already")
	}
	if copied, _ := w.Read(w.copyPath(name)); copied != nil && !w.isUntouched(w.copyPath(name)) {
		w.Report(keptFile(w.copyPath(name), "has your edits, and its text wins over the ejected file's", "Move your edits over, then remove it."))
	}
	w.Did("ejected", "%s to %s", name, w.Scope.Env.Short(file))
	return file, w.Write(file, data, "an agent to edit")
}
