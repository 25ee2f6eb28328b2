package servers

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/mcp/tool"
)

func TestTheReferenceIsWhatTheCatalogSays(t *testing.T) {
	const page = "../docs/tools.md"
	want := reference()
	if os.Getenv("UPDATE_GOLDEN") != "" {
		if err := os.WriteFile(page, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(page); err != nil || strings.ReplaceAll(string(got), "\r\n", "\n") != want {
		t.Errorf("%s is out of date (%v); run UPDATE_GOLDEN=1 go test ./servers", page, err)
	}
}

func reference() string {
	var page strings.Builder
	page.WriteString(`# Tool reference

Generated from the catalog by ` + "`UPDATE_GOLDEN=1 go test ./servers`" + `; a test keeps it true. A host puts the server's name
before each tool's, as in ` + "`pantheon-memory_memory_search`" + `. A tool's scope is the least that a token of
[the service](service.md) needs; resources need ` + "`read`" + `. [The servers](servers.md) says what all tools have in common.
`)
	for _, server := range Catalog() {
		fmt.Fprintf(&page, "\n## %s\n", server.Key())
		for _, one := range server.Tools {
			describeTool(&page, one)
		}
		if len(server.Resources) > 0 {
			page.WriteString("\n| Resource | Holds |\n|---|---|\n")
		}
		for _, r := range server.Resources {
			fmt.Fprintf(&page, "| `%s` | %s%s |\n", r.URI, cell(r.Description), onlyFull(r.Toolset != ""))
		}
	}
	return page.String()
}

func cell(text string) string {
	return strings.NewReplacer("|", `\|`, "<", `\<`, "\n", " ").Replace(text)
}

func onlyFull(is bool) string {
	if is {
		return " Only with `--toolset full`."
	}
	return ""
}

func describeTool(page *strings.Builder, one tool.Tool) {
	facts := []string{fmt.Sprintf("Scope `%s`", one.Scope)}
	for i, holds := range []bool{one.Hints.ReadOnly, one.Hints.Destructive, one.Hints.Idempotent, one.Hints.OpenWorld} {
		if holds {
			facts = append(facts, []string{"read-only", "destructive", "idempotent", "reaches outside Pantheon"}[i])
		}
	}
	fmt.Fprintf(page, "\n### %s\n\n%s\n\n%s.%s\n", one.Name, cell(one.Description), strings.Join(facts, "; "), onlyFull(one.Toolset != ""))
	usual, header := gjson.ParseBytes(one.Schema(one.Toolset)), "\n| Argument | Type | Default | Meaning |\n|---|---|---|---|\n"
	for name, schema := range gjson.GetBytes(one.Schema(tool.Full), "properties").ForEach {
		fallback := ""
		if slices.ContainsFunc(usual.Get("required").Array(), func(r gjson.Result) bool { return r.Str == name.Str }) {
			fallback = "required"
		} else if schema.Get("default").Exists() {
			fallback = "`" + schema.Get("default").Raw + "`"
		}
		fmt.Fprintf(page, "%s| `%s` | %s | %s | %s |\n", header, name.Str, typeOf(schema), fallback,
			strings.TrimSpace(cell(schema.Get("description").Str)+onlyFull(!usual.Get("properties."+name.Str).Exists())))
		header = ""
	}
}

func typeOf(schema gjson.Result) string {
	var choices []string
	for _, choice := range schema.Get("enum").Array() {
		choices = append(choices, "`"+choice.String()+"`")
	}
	for _, choice := range schema.Get("anyOf").Array() {
		choices = append(choices, typeOf(choice))
	}
	kind := cmp.Or(strings.Join(choices, " or "), schema.Get("type").Str)
	if kind == "array" {
		kind = "list of " + typeOf(schema.Get("items")) + "s"
	}
	if least := schema.Get("minimum"); least.Exists() {
		kind += " from " + least.Raw
	}
	if most := schema.Get("maximum"); most.Exists() {
		kind += " up to " + most.Raw
	}
	return kind
}

// Model providers refuse a whole request over one name or keyword that they do not know.
func TestEveryToolIsPortable(t *testing.T) {
	name, seen := regexp.MustCompile(`^[a-z][a-z0-9_-]{0,63}$`), map[string]bool{}
	for _, server := range Catalog() {
		for _, one := range server.Tools {
			if !name.MatchString(server.Key()+"_"+one.Name) || seen[one.Name] || one.Description == "" || len(one.Description) > 1024 || !tool.Admin.Includes(one.Scope) {
				t.Errorf("%s needs a name of its own that fits in 64 characters with its prefix, a description of at most 1,024 and a scope", one.Name)
			}
			seen[one.Name] = true
			for _, toolset := range []string{"", tool.Full} {
				schema := one.Schema(toolset)
				if err := compile(schema); err != nil || gjson.GetBytes(schema, "type").Str != "object" || !gjson.GetBytes(schema, "properties").IsObject() {
					t.Errorf("%s: not the JSON Schema of an object with properties (%v): %s", one.Name, err, schema)
				}
				checkPortable(t, one.Name, gjson.ParseBytes(schema))
			}
		}
	}
}

func compile(schema []byte) error {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	compiler := jsonschema.NewCompiler()
	if err == nil {
		err = compiler.AddResource("tool.json", document)
	}
	if err == nil {
		_, err = compiler.Compile("tool.json")
	}
	return err
}

func checkPortable(t *testing.T, place string, schema gjson.Result) {
	t.Helper()
	portable := []string{"type", "properties", "required", "additionalProperties", "items", "description", "enum", "minimum", "maximum", "default", "anyOf"}
	for keyword, value := range schema.ForEach {
		if !slices.Contains(portable, keyword.Str) || value.Type == gjson.Null {
			t.Errorf("%s has %s: %s", place, keyword.Str, value.Raw)
		}
	}
	switch kind := schema.Get("type"); {
	case schema.Get("anyOf").IsArray():
		for _, choice := range schema.Get("anyOf").Array() {
			checkPortable(t, place, choice)
		}
	case kind.Type != gjson.String || kind.Str == "null":
		t.Errorf("%s needs one type, not %s", place, kind.Raw)
	case kind.Str == "array":
		checkPortable(t, place+"[]", schema.Get("items"))
	case kind.Str != "string" && schema.Get("enum").Exists():
		t.Errorf("%s lists choices that are not strings", place)
	}
	for name, property := range schema.Get("properties").ForEach {
		checkPortable(t, place+"."+name.Str, property)
	}
	for _, name := range schema.Get("required").Array() {
		if !schema.Get("properties." + name.Str).Exists() {
			t.Errorf("%s requires %s, which it does not have", place, name.Str)
		}
	}
}
