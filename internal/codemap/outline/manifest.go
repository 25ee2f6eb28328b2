package outline

import (
	"encoding/json"
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"
	"github.com/tidwall/jsonc"
)

// The Locals under which a tsconfig.json's settings are kept as imports. Every
// other import is an entry of its "paths": the pattern in Local, a target in Module.
const (
	Extends = " extends"
	BaseURL = " baseUrl"
)

// parseManifest reads go.mod, Cargo.toml or tsconfig.json for how imports are spelt.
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
	default:
		plain := jsonc.ToJSON([]byte(text))
		config := gjson.ParseBytes(plain)
		out.Broken = !json.Valid(plain)
		add := func(local string, modules gjson.Result) {
			for _, module := range modules.Array() {
				out.Imports = append(out.Imports, Import{Local: local, Module: module.String()})
			}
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
