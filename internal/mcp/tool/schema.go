package tool

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

// Argument is a field type that reads itself. Its pointer has the methods.
type Argument interface {
	json.Unmarshaler
	// Schema is a JSON Schema object. Some providers reject a "type" that is an array.
	Schema() json.RawMessage
}

// parameter is one field of an argument struct.
type parameter struct {
	name     string
	index    []int
	kind     reflect.Type // without its pointer
	tag      reflect.StructTag
	required bool
}

type parameters []parameter

func parametersOf(args reflect.Type) parameters {
	var params parameters
	for _, field := range reflect.VisibleFields(args) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		kind := field.Type
		if kind.Kind() == reflect.Pointer {
			kind = kind.Elem()
		}
		params = append(params, parameter{name: name, index: field.Index, kind: kind, tag: field.Tag})
	}
	return params
}

// in returns the parameters as a toolset has them.
func (params parameters) in(toolset string) parameters {
	served := make(parameters, 0, len(params))
	for _, p := range params {
		if inToolset(p.tag.Get("toolset"), toolset) {
			required := p.tag.Get("required")
			p.required = required == "true" || required == "unless-full" && toolset != Full
			served = append(served, p)
		}
	}
	return served
}

// schema keeps the declared order, and to the keywords that every model provider accepts.
func (params parameters) schema() json.RawMessage {
	var properties, required []string
	for _, p := range params {
		properties = append(properties, quoted(p.name)+":"+p.schema())
		if p.required {
			required = append(required, quoted(p.name))
		}
	}
	schema := `{"type":"object","properties":{` + strings.Join(properties, ",") + "}"
	if len(required) > 0 {
		schema += `,"required":[` + strings.Join(required, ",") + "]"
	}
	return json.RawMessage(schema + `,"additionalProperties":false}`)
}

func (p parameter) schema() string {
	var members []string
	if own := typeMembers(p.kind); own != "" {
		members = append(members, own)
	}
	add := func(keyword, tag string, literal func(string) string) {
		if value, ok := p.tag.Lookup(tag); ok {
			members = append(members, quoted(keyword)+":"+literal(value))
		}
	}
	add("description", "desc", quoted)
	add("enum", "enum", func(string) string { return "[" + strings.Join(p.choices(), ",") + "]" })
	add("minimum", "min", p.literal)
	add("maximum", "max", p.literal)
	add("default", "default", p.literal)
	return "{" + strings.Join(members, ",") + "}"
}

// literal turns a tag's value into JSON.
func (p parameter) literal(value string) string {
	if p.kind.Kind() == reflect.String {
		return quoted(value)
	}
	return value
}

// choices are the enum's values as JSON.
func (p parameter) choices() []string {
	var choices []string
	for choice := range strings.FieldsFuncSeq(p.tag.Get("enum"), func(r rune) bool { return r == ',' }) {
		choices = append(choices, p.literal(choice))
	}
	return choices
}

// typeMembers is the inside of a type's schema object.
func typeMembers(t reflect.Type) string {
	if custom, ok := reflect.New(t).Interface().(Argument); ok {
		schema := strings.TrimSpace(string(custom.Schema()))
		return strings.TrimSpace(schema[1 : len(schema)-1])
	}
	if t.Kind() == reflect.Slice {
		return `"type":"array","items":{` + typeMembers(t.Elem()) + "}"
	}
	return `"type":"` + typeName(t) + `"`
}

func typeName(t reflect.Type) string {
	if reflect.PointerTo(t).Implements(reflect.TypeFor[Argument]()) {
		return "value"
	}
	switch t.Kind() {
	case reflect.String:
		return "string"
	case reflect.Bool:
		return "boolean"
	case reflect.Int, reflect.Int32, reflect.Int64:
		return "integer"
	case reflect.Float64:
		return "number"
	case reflect.Slice:
		return "list of " + typeName(t.Elem()) + "s"
	}
	panic(fmt.Sprintf("tool: %v cannot be an argument; make it a tool.Argument", t))
}

func quoted(text string) string {
	encoded, _ := encode(text) // a string always encodes
	return string(encoded)
}
