package planning

import (
	"path/filepath"
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/sys/links"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

// confine refuses a project's plan that would write or delete through a link that
// the user did not make. It names the real path of each change that does go outside.
func confine(p *Plan) error {
	if p.Scope.Global {
		return nil
	}
	guard := links.NewGuard(p.Scope.Env, p.Scope.Root)
	var followed []string
	for _, change := range p.Changes() {
		path, name := change.Path, ""
		if change.New == nil {
			path, name = filepath.Split(path) // removing a link does not follow it
		}
		outside, err := guard.Check(path)
		if err != nil {
			return err
		}
		if outside != "" {
			followed = append(followed, p.Scope.Env.Short(filepath.Join(outside, name)))
		}
	}
	if len(followed) > 0 {
		p.Report(finding.LinkFollowed.New("through a link, this changes " + phrase.List(followed)))
	}
	p.emptied = slices.DeleteFunc(p.emptied, func(dir string) bool {
		_, err := guard.Check(filepath.Dir(dir))
		_, inside := paths.Within(p.Scope.Root, dir)
		return err != nil || !inside
	})
	return nil
}

// Preview builds a plan as Run does, and writes nothing.
func Preview(build func() (*Plan, error)) (*Plan, error) {
	plan, err := build()
	if err != nil {
		return plan, err
	}
	return plan, confine(plan)
}
