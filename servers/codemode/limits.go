package codemode

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/scripts"
)

const maxArgumentBytes = 64 << 10

// checkLimits refuses a script whose limits cannot be held.
func (f Folder) checkLimits(name string, front scripts.Frontmatter) error {
	switch {
	case front.Doubt != nil:
		return refuse(statusInvalidInput, "%s:%d: %s", f.shown(name), front.Doubt.Line, front.Doubt.Reason)
	case front.Sandbox != nil:
		return refuse(statusUnavailable, "%s asks for a sandbox, which this build cannot give", name)
	}
	return nil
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
