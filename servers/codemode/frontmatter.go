package codemode

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/text/textfile"
)

const (
	defaultTimeout      = 30 // seconds
	longestTimeout      = 300
	maxFrontmatterBytes = 16 << 10
	maxArgumentBytes    = 64 << 10
)

// frontmatter is the YAML between two "# ---" lines at the top of a script.
type frontmatter struct {
	metadata    json.RawMessage // the whole map; {} when there is none
	description string
	timeout     int
	allowedArgs []string // nil means any
	inProject   bool
	problem     string // what was ignored
}

func readFrontmatter(source []byte) frontmatter {
	front := frontmatter{metadata: json.RawMessage("{}"), timeout: defaultTimeout}
	block, opened, closed := commentBlock(string(textfile.Decode(source)))
	if !opened || closed && strings.TrimSpace(block) == "" {
		return front
	}
	metadata, ok := asJSON(block)
	if !closed || !ok {
		// A lone "# ---" is often only a rule across the page.
		if closed || strings.Contains(block, "allowed_args") {
			front.problem = "its frontmatter is not a YAML map between two \"# ---\" lines, so it is ignored and any argument is allowed"
		}
		return front
	}
	front.metadata = metadata
	front.description = gjson.GetBytes(metadata, "description").String()
	front.inProject = strings.EqualFold(gjson.GetBytes(metadata, "cwd").Str, "project")
	if timeout := gjson.GetBytes(metadata, "timeout"); timeout.Num >= 1 && !strings.Contains(timeout.Raw, ".") {
		front.timeout = int(min(timeout.Num, longestTimeout))
	} else if timeout.Exists() {
		front.problem = "its timeout is not a whole number of seconds, so the default holds"
	}
	if allowed := gjson.GetBytes(metadata, "allowed_args"); allowed.Exists() {
		if json.Unmarshal([]byte(allowed.Raw), &front.allowedArgs) != nil || front.allowedArgs == nil {
			front.allowedArgs = nil
			front.problem = "its allowed_args is not a list of strings, so any argument is allowed"
		}
	}
	return front
}

func commentBlock(source string) (block string, opened, closed bool) {
	var text strings.Builder
	for line := range strings.Lines(source) {
		line = strings.TrimSpace(line)
		comment, isComment := strings.CutPrefix(line, "#")
		switch comment = strings.TrimSpace(comment); {
		case !isComment && line != "", text.Len() > maxFrontmatterBytes:
			return text.String(), opened, false
		case comment == "---" && opened:
			return text.String(), true, true
		case comment == "---":
			opened = true
		case opened:
			text.WriteString(comment + "\n")
		}
	}
	return text.String(), opened, false
}

func asJSON(block string) (json.RawMessage, bool) {
	// Aliases can make a few lines stand for gigabytes.
	isAlias := func(t *token.Token) bool { return t.Type == token.AliasType }
	if len(block) > maxFrontmatterBytes || slices.ContainsFunc(lexer.Tokenize(block), isAlias) {
		return nil, false
	}
	var values map[string]any
	if yaml.UnmarshalWithOptions([]byte(block), &values, yaml.AllowDuplicateMapKey()) != nil || values == nil {
		return nil, false
	}
	encoded, err := json.Marshal(values)
	return encoded, err == nil
}

func (f frontmatter) allows(name string, args []string) error {
	if all := strings.Join(args, " "); len(all) > maxArgumentBytes || strings.Contains(all, "\x00") {
		return refuse(statusInvalidInput, "arguments must hold no NUL and come to at most 64 KB")
	}
	for _, arg := range args {
		switch {
		case f.allowedArgs == nil || slices.Contains(f.allowedArgs, arg):
		case len(f.allowedArgs) == 0:
			return refuse(statusInvalidInput, "%s takes no arguments", name)
		default:
			return refuse(statusInvalidInput, "%s does not allow the argument %.100q; it allows %s", name, arg, strings.Join(f.allowedArgs, ", "))
		}
	}
	return nil
}
