package outline

import (
	"encoding/json"
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"
	"github.com/tidwall/jsonc"

	"github.com/pantheon/pantheon/internal/text/frontmatter"
)

// The Locals under which a tsconfig.json's settings are kept as imports. Every
// other import is an entry of its "paths": the pattern in Local, a target in Module.
const (
	Extends = " extends"
	BaseURL = " baseUrl"
)

// The Locals under which a package.json's are. Every other import is an entry of its "exports" or "imports".
const (
	Workspace = " workspace" // a pattern of folders, also from pnpm-workspace.yaml
	Main      = " main"
)

// parseManifest reads go.mod, Cargo.toml, package.json, pnpm-workspace.yaml or tsconfig.json for how imports are spelt.
func parseManifest(name, text string) *File {
	out := &File{}
	switch path.Ext(strings.ToLower(name)) {
	case ".mod":
		for line := range strings.Lines(text) {
			if fields := strings.Fields(line); len(fields) >= 2 && fields[0] == "module" {
				out.Package = strings.Trim(fields[1], "\"`")
			}
		}
	case ".toml":
		var cargo struct{ Package, Lib struct{ Name string } }
		if out.Broken = toml.Unmarshal([]byte(text), &cargo) != nil; !out.Broken {
			out.Package = strings.ReplaceAll(cargo.Package.Name, "-", "_")
			if cargo.Lib.Name != "" {
				out.Package = cargo.Lib.Name
			}
		}
	case ".yaml":
		out.Broken = len(text) > maxWorkspaceBytes || readPnpmWorkspace(out, text) != nil
	default:
		plain := jsonc.ToJSON([]byte(text))
		config := gjson.ParseBytes(plain)
		out.Broken = !json.Valid(plain)
		add := func(local string, modules gjson.Result) {
			for _, module := range modules.Array() {
				out.Imports = append(out.Imports, Import{Local: local, Module: module.String()})
			}
		}
		if strings.EqualFold(name, "package.json") {
			readPackage(out, config)
			break
		}
		add(Extends, config.Get("extends"))
		add(BaseURL, config.Get("compilerOptions.baseUrl"))
		config.Get("compilerOptions.paths").ForEach(func(pattern, targets gjson.Result) bool {
			add(pattern.String(), targets)
			return true
		})
	}
	return out
}

// maxWorkspaceBytes bounds what the YAML parser is given.
const maxWorkspaceBytes = 64 << 10

func readPnpmWorkspace(out *File, text string) error {
	fields, err := frontmatter.ReadFields(strings.Split(text, "\n"), 1)
	if err == nil {
		for _, pattern := range gjson.Get(fields.JSON(), "packages").Array() {
			out.Imports = append(out.Imports, Import{Local: Workspace, Module: pattern.String()})
		}
	}
	return err
}

func readPackage(out *File, config gjson.Result) {
	out.Package = config.Get("name").String()
	// Under conditions such as "import" and "types", any target will do: they are builds of one source.
	var add func(local string, targets gjson.Result, depth int)
	add = func(local string, targets gjson.Result, depth int) {
		if targets.Type == gjson.String {
			out.Imports = append(out.Imports, Import{Local: local, Module: targets.Str})
		} else if targets.Type == gjson.JSON && depth > 0 {
			targets.ForEach(func(key, target gjson.Result) bool {
				if strings.HasPrefix(key.Str, ".") || strings.HasPrefix(key.Str, "#") {
					add(key.Str, target, depth-1)
				} else {
					add(local, target, depth-1)
				}
				return true
			})
		}
	}
	for _, field := range [][2]string{
		{Workspace, "workspaces.packages"}, {".", "exports"}, {"#", "imports"}, {Main, "source"}, {Main, "module"}, {Main, "main"}, {Main, "types"},
	} {
		add(field[0], config.Get(field[1]), 5)
	}
	if workspaces := config.Get("workspaces"); workspaces.IsArray() {
		add(Workspace, workspaces, 1)
	}
}
