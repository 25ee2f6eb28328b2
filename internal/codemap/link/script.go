package link

import (
	"path"
	"strings"

	"github.com/pantheon/pantheon/internal/codemap/outline"
)

// scriptModule finds the file of a TypeScript or JavaScript import.
func (g *Graph) scriptModule(f *File, specifier string) []Node {
	key := binding{file: f, scoped: scoped{-1, specifier}}
	if _, known := g.bindings[key]; !known {
		g.bindings[key] = g.findScript(f, specifier)
	}
	return g.bindings[key]
}

func (g *Graph) findScript(f *File, specifier string) []Node {
	candidates := []string{path.Join(path.Dir(f.Path), specifier)}
	if first, _, _ := strings.Cut(specifier, "/"); first != "." && first != ".." {
		candidates = append(g.scriptAliases(f, specifier), g.packageCandidates(f, specifier)...)
	} else if last := path.Base(specifier); last == "." || last == ".." || strings.HasSuffix(specifier, "/") {
		candidates[0] = path.Join(candidates[0], "index")
	}
	for _, name := range candidates {
		if nodes := g.firstModule(scriptFiles(f, name)...); nodes != nil {
			return nodes
		}
	}
	return []Node{outside}
}

// scriptFiles lists the files that a path may mean. TypeScript imports a.ts as "a.js".
func scriptFiles(importer *File, name string) (files []string) {
	extension := path.Ext(name)
	if strings.Contains(path.Ext(importer.Path), "js") {
		files = []string{name, name + ".js", name + ".jsx"}
	}
	switch stem := strings.TrimSuffix(name, extension); extension {
	case ".js", ".jsx":
		return append(files, stem+".ts", stem+".tsx", stem+".d.ts", name)
	case ".mjs", ".cjs":
		typed := strings.Replace(extension, "js", "ts", 1)
		return append(files, stem+typed, stem+".d"+typed, name)
	case ".ts", ".tsx", ".mts", ".cts":
		return []string{name}
	case ".vue", ".svelte":
		files = append(files, name)
	}
	for _, stem := range []string{name, path.Join(name, "index")} {
		files = append(files, stem+".ts", stem+".tsx", stem+".d.ts", stem+".js", stem+".jsx", stem+".vue")
	}
	return files
}

// scriptSettings are a tsconfig.json's, with those that it extends.
type scriptSettings struct {
	baseURL  string // "" when not set
	paths    []outline.Import
	pathsDir string
}

// scriptAliases maps a bare specifier by the "paths" and "baseUrl" of the nearest tsconfig.json.
func (g *Graph) scriptAliases(f *File, specifier string) (candidates []string) {
	var settings scriptSettings
	for _, dir := range ancestors(f.Path) {
		read := map[string]bool{}
		// Vite's template keeps the settings of the sources in tsconfig.app.json.
		for _, name := range []string{"jsconfig.json", "tsconfig.app.json", "tsconfig.json"} {
			g.readScriptSettings(path.Join(dir, name), &settings, read)
		}
		if len(read) > 0 {
			break
		}
	}
	if settings.baseURL != "" {
		settings.pathsDir = settings.baseURL
	}
	for _, target := range matchAliases(settings.paths, specifier) {
		candidates = append(candidates, path.Join(settings.pathsDir, target))
	}
	if settings.baseURL != "" {
		candidates = append(candidates, path.Join(settings.baseURL, specifier))
	}
	return candidates
}

func (g *Graph) readScriptSettings(name string, settings *scriptSettings, read map[string]bool) {
	config := g.File(name)
	if config == nil || read[name] {
		return
	}
	read[name] = true
	var paths []outline.Import
	for _, setting := range config.Imports {
		switch target := path.Join(path.Dir(name), setting.Module); setting.Local {
		case outline.Extends:
			g.readScriptSettings(strings.TrimSuffix(target, ".json")+".json", settings, read)
		case outline.BaseURL:
			settings.baseURL = target
		default:
			paths = append(paths, setting)
		}
	}
	if paths != nil {
		settings.paths, settings.pathsDir = paths, path.Dir(name)
	}
}

// matchAliases returns the targets of the pattern that fits a specifier best, with * filled in.
func matchAliases(aliases []outline.Import, specifier string) (targets []string) {
	longest := -1
	for _, alias := range aliases {
		prefix, suffix, wild := strings.Cut(alias.Local, "*")
		middle, starts := strings.CutPrefix(specifier, prefix)
		middle, ends := strings.CutSuffix(middle, suffix)
		length := len(prefix)
		if !wild {
			length++ // an exact pattern wins
		}
		if !starts || !ends || !wild && middle != "" || length < longest {
			continue
		}
		if length > longest {
			longest, targets = length, nil
		}
		targets = append(targets, strings.Replace(alias.Module, "*", middle, 1))
	}
	return targets
}
