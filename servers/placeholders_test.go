package servers

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
)

// Each tool is called with its required arguments alone, and on a twin server with every other one zero or empty.
func TestPlaceholdersCountAsLeftOut(t *testing.T) {
	placeholders := map[string]any{"string": "", "": "", "integer": 0, "number": 0.0, "boolean": false, "array": []string{}}
	varying := regexp.MustCompile(`[0-9a-f]{32}|\d{4}-\d\d-\d\d[T ][\d:.+Z]+|\d{15,}|\d{3}[/\\](home|project)`)
	for _, server := range Catalog() {
		var twins [2]*tooltest.Client
		for i := range twins {
			twins[i] = tooltest.In(t, server, tooltest.Env(t), tool.Options{Toolset: tool.Full})
			twins[i].Session = "ses_1"
		}
		for _, one := range server.Tools {
			schema := gjson.ParseBytes(one.Schema(tool.Full))
			plain, filled := map[string]any{}, map[string]any{}
			for name, property := range schema.Get("properties").Map() {
				switch kind := property.Get("type").Str; {
				case name == "value" || schema.Get(`required.#(=="`+name+`")`).Exists():
					plain[name], filled[name] = "1", "1"
					if kind == "integer" {
						plain[name], filled[name] = 1, 1
					}
				case property.Get("minimum").Raw != "0":
					filled[name] = placeholders[kind]
				}
			}
			want, got := twins[0].Call(one.Name, plain).Text, twins[1].Call(one.Name, filled).Text
			if varying.ReplaceAllString(got, "") != varying.ReplaceAllString(want, "") {
				arguments, _ := json.Marshal(filled)
				t.Errorf("%s(%s) gives %s, want %s", one.Name, arguments, got, want)
			}
		}
	}
}
