package codemode

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/scripts"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

const maxArgumentBytes = 64 << 10

// checkLimits refuses a script whose limits cannot be read or held, or that lacks the one required.
// For one that asks for a sandbox, it returns that.
func (f Folder) checkLimits(name string, front scripts.Frontmatter) (*confinement, error) {
	switch {
	case front.Doubt != nil:
		return nil, refuse(statusInvalidInput, "%s:%d: %s", f.shown(name), front.Doubt.Line, front.Doubt.Reason)
	case front.Sandbox == nil && f.call.Options.RequireSandbox:
		return nil, refuse(statusInvalidState, "%s has no sandbox, and only confined scripts run here; a person must add `sandbox: true` to its frontmatter and approve it", f.shown(name))
	case front.Sandbox == nil:
		return nil, nil
	}
	c, err := f.confine(*front.Sandbox)
	if err != nil {
		return nil, refuse(statusInvalidInput, "%s: %v", f.shown(name), err)
	}
	return c, nil
}

// confinementFor is nil for a script that runs open. The remark then says so, if it asked for a sandbox.
func (f Folder) confinementFor(name string, script runnable) (c *confinement, remark string, err error) {
	if c = script.asked; c == nil {
		return nil, "", nil
	}
	cannot := canConfine()
	if cannot == nil {
		if script.InProject && holds(c.project, c.home) {
			return nil, "", refuse(statusInvalidInput, "%s: its project holds your home folder, which a confined script may not read; run it in a project", f.shown(name))
		}
		return c, "", nil
	}
	if f.call.Options.RequireSandbox {
		return nil, "", refuse(statusUnavailable, "%s asks for a sandbox, which is required here, and this system cannot confine it: %v", name, cannot)
	}
	state, err := f.call.Env.State()
	if err != nil || !allowsUnconfined(filepath.Join(state, settingsName)) {
		return nil, "", refuse(statusUnavailable, "%s asks for a sandbox, and this system cannot confine it: %v. To run such scripts with all your rights, put `%s: true` in %s",
			name, cannot, unconfinedKey, f.call.Env.Short(filepath.Join(state, settingsName)))
	}
	return nil, fmt.Sprintf("[%s ran WITHOUT its sandbox, as %s in %s allows: %v]\n", name, unconfinedKey, settingsName, cannot), nil
}

// The user's own setting lies in the state folder, where no repository can bring it.
const settingsName, unconfinedKey = "scripts.yaml", "allow_unconfined"

func allowsUnconfined(path string) bool {
	text, _ := textfile.Read(path, 64<<10) // what cannot be read allows nothing
	fields, _ := frontmatter.ReadFields(slices.Collect(strings.Lines(string(text))), 1)
	return fields.Get(unconfinedKey).Is(true)
}

func checkArguments(name string, front scripts.Frontmatter, args []string) error {
	if all := strings.Join(args, " "); len(all) > maxArgumentBytes || strings.Contains(all, "\x00") {
		return refuse(statusInvalidInput, "arguments must hold no NUL and come to at most 64 KB")
	}
	for _, arg := range args {
		switch {
		case front.AllowedArgs == nil || slices.Contains(front.AllowedArgs, arg):
		case len(front.AllowedArgs) == 0:
			return refuse(statusInvalidInput, "%s takes no arguments", name)
		default:
			return refuse(statusInvalidInput, "%s does not allow the argument %.100q; it allows %s", name, arg, strings.Join(front.AllowedArgs, ", "))
		}
	}
	return nil
}
