package link

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pantheon/pantheon/internal/codemap/outline"
)

// packageCandidates lists the paths that a bare specifier may mean in a package of the project:
// the importer's own, or another of its workspace.
func (g *Graph) packageCandidates(f *File, specifier string) (candidates []string) {
	name, rest, _ := strings.Cut(specifier, "/")
	if strings.HasPrefix(name, "@") {
		second, more, _ := strings.Cut(rest, "/")
		name, rest = name+"/"+second, more
	}
	manifest, subpath := g.packageNamed(f, name), strings.TrimSuffix("./"+rest, "/")
	if manifest == nil {
		return nil
	}
	if strings.HasPrefix(name, "#") {
		subpath = specifier
	}
	targets := matchAliases(manifest.Imports, subpath)
	for _, entry := range manifest.Imports {
		if entry.Local == outline.Main && rest == "" {
			targets = append(targets, entry.Module)
		}
	}
	dir := path.Dir(manifest.Path)
	for _, target := range append(targets, path.Join("dist", rest), rest) {
		// What a package names is mostly built, and not in the repository. Its source comes first.
		steps := strings.Split(path.Clean(target), "/")
		for len(steps) > 0 && slices.Contains([]string{"dist", "build", "lib", "out", "esm", "cjs", "types"}, steps[0]) {
			steps = steps[1:]
			source := path.Join(steps...)
			candidates = append(candidates, path.Join(dir, "src", strings.TrimSuffix(strings.TrimSuffix(source, path.Ext(source)), ".d")))
		}
		candidates = append(candidates, path.Join(dir, target))
	}
	return candidates
}

// packageNamed returns the package.json that a name means for an importer. A name with # means its own.
func (g *Graph) packageNamed(f *File, name string) *File {
	if g.npmPackages == nil {
		g.npmPackages = map[string][]*File{}
		for _, manifest := range g.manifests("package.json") {
			g.npmPackages[manifest.Package] = append(g.npmPackages[manifest.Package], manifest)
		}
	}
	for _, dir := range ancestors(f.Path) {
		own := g.File(path.Join(dir, "package.json"))
		if own != nil && (own.Package == name || strings.HasPrefix(name, "#")) {
			return own
		}
		members := slices.DeleteFunc(slices.Clone(g.npmPackages[name]), func(member *File) bool {
			return !hasMember(own, member) && !hasMember(g.File(path.Join(dir, "pnpm-workspace.yaml")), member)
		})
		if len(members) == 1 {
			return members[0]
		}
	}
	return nil
}

func hasMember(root, member *File) (has bool) {
	for i := 0; root != nil && i < len(root.Imports); i++ {
		pattern, negated := strings.CutPrefix(root.Imports[i].Module, "!")
		if root.Imports[i].Local != outline.Workspace {
			continue
		}
		folder, inside := strings.CutPrefix(path.Dir(member.Path), path.Dir(root.Path)+"/")
		if matches, _ := doublestar.Match(path.Clean(pattern), folder); matches && (inside || path.Dir(root.Path) == ".") {
			has = !negated
		}
	}
	return has
}
