package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/text/suggest"
)

const (
	mostProblems = 20
	// A shorter string is copied, so that keeping it does not keep its whole message.
	longString = 1 << 20
)

// View parses JSON without copying it. The bytes must never change afterwards.
func View(document []byte) gjson.Result {
	return gjson.Parse(unsafe.String(unsafe.SliceData(document), len(document)))
}

// decode fills args, or returns every problem at once and how to call the tool.
func (params parameters) decode(tool string, raw json.RawMessage, args reflect.Value) error {
	object := View(raw)
	if !object.IsObject() || !json.Valid(raw) {
		return params.misuse(tool, []string{"the arguments must be an object, not " + describe(object)})
	}
	given := map[string]gjson.Result{}
	for name, value := range object.ForEach {
		given[name.Str] = value
	}
	var problems []string
	for _, p := range params {
		if err := p.decode(given[p.name], args.FieldByIndex(p.index)); err != nil {
			problems = append(problems, p.name+" "+err.Error())
		}
		delete(given, p.name)
	}
	unknown := slices.Sorted(maps.Keys(given))
	for _, name := range unknown[:min(len(unknown), mostProblems)] {
		problems = append(problems, fmt.Sprintf("unknown argument %.80q%s", name, suggest.Hint(name, params.names())))
	}
	if len(problems) > 0 {
		return params.misuse(tool, problems)
	}
	return nil
}

func (params parameters) names() []string {
	names := make([]string, len(params))
	for i, p := range params {
		names[i] = p.name
	}
	return names
}

func (params parameters) misuse(tool string, problems []string) error {
	var text strings.Builder
	for _, problem := range problems {
		fmt.Fprintf(&text, "%s: %s\n", tool, problem)
	}
	usage := make([]string, len(params))
	for i, p := range params {
		separator := "?: "
		if p.required {
			separator = ": "
		}
		usage[i] = p.name + separator + typeName(p.kind)
	}
	return fmt.Errorf("%susage: %s(%s)", text.String(), tool, strings.Join(usage, ", "))
}

func (p parameter) decode(value gjson.Result, field reflect.Value) error {
	if value.Type == gjson.Null || !p.required && p.isPlaceholder(value) {
		if p.required {
			return errors.New("is required")
		}
		fallback, ok := p.tag.Lookup("default")
		if !ok {
			return nil
		}
		value = gjson.Parse(p.literal(fallback))
	}
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(p.kind))
		field = field.Elem()
	}
	if err := assign(field, value, p.tag.Get("strict") == "true"); err != nil {
		return err
	}
	if choices := p.choices(); choices != nil && !slices.Contains(choices, p.literal(value.String())) {
		return fmt.Errorf("must be one of %s, not %s", strings.Join(choices, ", "), describe(value))
	}
	if least, ok := p.tag.Lookup("min"); ok && number(field) < gjson.Parse(least).Num {
		return fmt.Errorf("must be at least %s, not %v", least, field)
	}
	if most, ok := p.tag.Lookup("max"); ok && number(field) > gjson.Parse(most).Num {
		return fmt.Errorf("must be at most %s, not %v", most, field)
	}
	return nil
}

// isPlaceholder knows what some models put into every argument that they have no use for.
// Zero is a value of its own where it is the declared minimum.
func (p parameter) isPlaceholder(value gjson.Result) bool {
	numeric := p.kind.Kind() == reflect.Float64 || reflect.Zero(p.kind).CanInt()
	switch text := strings.TrimSpace(value.Str); {
	case value.Type == gjson.JSON:
		return strings.TrimSpace(value.Raw[1:len(value.Raw)-1]) == ""
	case value.Type == gjson.String && (!numeric || text != "0"):
		return value.Str == ""
	}
	return value.Type != gjson.False && value.Float() == 0 && p.tag.Get("min") != "0"
}

func number(field reflect.Value) float64 {
	if field.CanInt() {
		return float64(field.Int())
	}
	return field.Float()
}

// assign takes numbers and booleans in quotes too, as models often send them, unless strict.
func assign(field reflect.Value, value gjson.Result, strict bool) error {
	if custom, ok := field.Addr().Interface().(Argument); ok {
		if err := custom.UnmarshalJSON([]byte(value.Raw)); err != nil {
			return fmt.Errorf("is not valid: %w", err)
		}
		return nil
	}
	text := value.Raw
	if value.Type == gjson.String && !strict {
		text = strings.TrimSpace(value.Str)
	}
	switch kind := field.Kind(); {
	case kind == reflect.String && value.Type == gjson.String:
		if len(value.Str) < longString {
			value.Str = strings.Clone(value.Str)
		}
		field.SetString(strings.ToValidUTF8(value.Str, "\uFFFD"))
		return nil
	case kind == reflect.Bool && (strings.EqualFold(text, "true") || strings.EqualFold(text, "false")):
		field.SetBool(strings.EqualFold(text, "true"))
		return nil
	case field.CanInt():
		if n, ok := integer(text, strict); ok && !field.OverflowInt(n) {
			field.SetInt(n)
			return nil
		}
	case field.CanFloat():
		if n, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(n) && !math.IsInf(n, 0) {
			field.SetFloat(n)
			return nil
		}
	case kind == reflect.Slice && value.IsArray():
		items := value.Array()
		field.Set(reflect.MakeSlice(field.Type(), len(items), len(items)))
		for i, item := range items {
			if err := assign(field.Index(i), item, strict); err != nil {
				return fmt.Errorf("item %d %w", i+1, err)
			}
		}
		return nil
	}
	article := "a"
	if field.CanInt() {
		article = "an"
	}
	return fmt.Errorf("must be %s %s, not %s", article, typeName(field.Type()), describe(value))
}

// integer also takes 5.0 and 1e3, as far as a float is exact.
func integer(text string, strict bool) (int64, bool) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err == nil || strict {
		return n, err == nil
	}
	f, err := strconv.ParseFloat(text, 64)
	return int64(f), err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53
}

func describe(value gjson.Result) string {
	switch {
	case value.IsObject():
		return "an object"
	case value.IsArray():
		return "a list"
	case value.Type == gjson.String:
		return fmt.Sprintf("the string %.40q", value.Str)
	}
	return fmt.Sprintf("%.40s", value.Raw)
}
