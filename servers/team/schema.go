package team

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/terminal"
)

const maxSchemaBytes = 32 << 10

// inputSchema is a dynamic tool's JSON Schema, given as an object or as its text.
type inputSchema json.RawMessage

func (*inputSchema) Schema() json.RawMessage { return json.RawMessage(`{"type":"object"}`) }

func (s *inputSchema) UnmarshalJSON(raw []byte) error {
	if text := gjson.ParseBytes(raw); text.Type == gjson.String {
		raw = []byte(text.Str)
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, raw)
	*s = compact.Bytes()
	return err
}

func (s inputSchema) MarshalJSON() ([]byte, error) { return s, nil }

// selfContained refuses every reference to a file or an address.
type selfContained struct{}

func (selfContained) Load(string) (any, error) {
	return nil, errors.New("a $ref may point only inside the schema")
}

const schemaURL = "pantheon:///input_schema"

func (s inputSchema) compile() (*jsonschema.Schema, error) {
	if len(s) > maxSchemaBytes {
		return nil, fmt.Errorf("input_schema is over %s", phrase.Size(maxSchemaBytes))
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(s))
	if object, _ := document.(map[string]any); err != nil || object["type"] != "object" {
		return nil, errors.New(`input_schema must describe an object, as {"type":"object","properties":{"name":{"type":"string"}}} does`)
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(selfContained{})
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(schemaURL)
	if err != nil {
		return nil, fmt.Errorf("input_schema is not a valid JSON Schema: %.1000s", problems(err))
	}
	return schema, nil
}

// validated returns the arguments as the schema saw them, so that a repeated key cannot carry a second value past it.
func validated(schema *jsonschema.Schema, arguments json.RawMessage) ([]byte, error) {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(arguments))
	if err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		return nil, fmt.Errorf("the arguments do not fit the tool's input schema: %.1000s", problems(err))
	}
	var line bytes.Buffer
	err = terminal.NewJSONEncoder(&line).Encode(value)
	return line.Bytes(), err
}

// problems drops the library's first line, which only names the schema, when a list follows.
func problems(err error) string {
	if _, list, found := strings.Cut(err.Error(), "\n"); found {
		return "\n" + list
	}
	return err.Error()
}
