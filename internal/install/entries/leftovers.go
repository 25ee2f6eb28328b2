package entries

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/opencode/legacy"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

// ReportLeftovers lists what the healed servers ran on. Nothing is deleted: the venv may be the user's own.
func ReportLeftovers(p *planning.Plan, healed []legacy.Python) {
	scripts := map[string][]string{}
	var folders, venvs []string
	for _, python := range healed {
		env := p.Scope.Env
		env.Dir = p.Scope.Root
		env.Dir = env.Abs(python.Cwd)
		script := env.Abs(python.Path())
		folder := filepath.Dir(script)
		folders, scripts[folder] = append(folders, folder), append(scripts[folder], script)
		venvs = append(venvs, filepath.Dir(filepath.Dir(env.Abs(python.Command[0]))), filepath.Join(p.Scope.Root, ".venv"))
	}
	for _, folder := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		for _, helper := range []string{"_pantheon_paths.py", "eval_store.py", "scrub-secrets.py", "mcp_codemap_module.py", "themis_heuristic_scan.py"} {
			scripts[folder] = append(scripts[folder], filepath.Join(folder, helper))
		}
		leftover(p, folder, "the Python servers' scripts", scripts[folder]...)
	}
	for _, venv := range venvs {
		if paths.Exists(filepath.Join(venv, "pyvenv.cfg")) || strings.HasSuffix(venv, "venv") {
			leftover(p, venv, "a Python environment, which may be your own", venv)
		}
	}
	if home, err := p.Scope.Env.Home(); err == nil && len(healed) > 0 {
		cache := filepath.Join(home, ".cache", "fastembed")
		leftover(p, cache, "a model cache, which other programs may use", cache)
	}
}

func leftover(p *planning.Plan, place, what string, parts ...string) {
	reported := slices.ContainsFunc(p.Findings, func(f finding.Finding) bool { return f.Is(finding.Leftover) && f.File == place })
	if reported || !slices.ContainsFunc(parts, paths.Exists) {
		return
	}
	var size int64
	for _, part := range parts {
		// What cannot be read only makes the figure smaller.
		_ = filepath.WalkDir(part, func(path string, _ fs.DirEntry, _ error) error {
			if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
				size += info.Size()
			}
			return nil
		})
	}
	p.Report(finding.Leftover.At(place, 0, "Pantheon no longer needs "+what+" ("+phrase.Size(size)+"); nothing was deleted"))
}
