// Package opencode holds what is known of the hosts, and the one evaluator:
// it finds the config layers that a host loads, merges them as that host does,
// and gives each agent's rules with the file and line of every one.
package opencode

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// Schema is the value of "$schema". V1 edits a config that lacks it.
const Schema = "https://opencode.ai/config.json"

// Layer is one config or one agent file.
type Layer struct {
	Path   string
	Config *jsonc.Node // a config's root; nil for an empty file
	Agent  *AgentFile
	Err    error // a finding.Finding: why the layer cannot be read
}

// AgentFile is an agent in Markdown.
type AgentFile struct {
	Name    string // its path below the agent folder, without .md
	Primary bool   // it lies in a mode folder
	*frontmatter.Document
}

// NameOn is the name by which a host knows the agent.
func (a *AgentFile) NameOn(host permissions.Host) string {
	if generationOf(host).readsName {
		return a.declaredName()
	}
	return a.Name
}

func (a *AgentFile) declaredName() string { return cmp.Or(a.seenFields().Get("name").Text(), a.Name) }

// seenFields are the fields that the hosts read.
func (a *AgentFile) seenFields() *jsonc.Node {
	if a.Document == nil || a.Quirk != nil {
		return jsonc.NewObject()
	}
	return a.Fields
}

// ParseConfig reads a config, whose root must be an object or missing. The error is a finding.Finding.
func ParseConfig(file string, data []byte) (*jsonc.Document, error) {
	doc, err := jsonc.Parse(data)
	refusal := finding.ConfigSyntax.At(file, 0, "").WithFix("Correct the file and run the command again.")
	var syntax *jsonc.SyntaxError
	switch {
	case errors.As(err, &syntax):
		refusal.Line, refusal.Message = syntax.Line, fmt.Sprintf("%s (line %d, column %d)", syntax.Reason, syntax.Line, syntax.Column)
	case doc.Root != nil && doc.Root.Kind() != jsonc.Object:
		refusal.Line, refusal.Message = doc.Root.Line(), "the config must be one object, in { }"
	default:
		return doc, nil
	}
	return nil, refusal
}

// ConfigLayer is the layer of a config's bytes.
func ConfigLayer(file string, data []byte) Layer {
	doc, err := ParseConfig(file, data)
	if err != nil {
		return Layer{Path: file, Err: err}
	}
	if doc.Root == nil && len(data) > 0 {
		return Layer{Path: file, Err: finding.ConfigSyntax.At(file, 1, "holds only blanks or comments").WithFix("Put {} in it.")}
	}
	return Layer{Path: file, Config: doc.Root}
}

// AgentLayer is the layer of an agent file's bytes; name is its path below the agent folder.
func AgentLayer(file, name string, data []byte) Layer {
	doc, err := frontmatter.Parse(data)
	layer := Layer{Path: file, Agent: &AgentFile{Name: strings.TrimSuffix(name, path.Ext(name)), Document: doc}}
	if err != nil {
		layer.Err = FrontmatterProblem(file, err)
	}
	return layer
}

// FrontmatterProblem is the finding for an error of package frontmatter.
func FrontmatterProblem(file string, err error) finding.Finding {
	problem := finding.AgentSyntax.At(file, 0, strings.TrimPrefix(err.Error(), file+" "))
	var place *frontmatter.Error
	if errors.As(err, &place) {
		problem.Line, problem.Message = place.Line, "cannot read the frontmatter: "+place.Reason
		problem.Fix = "Correct the YAML there: check the indentation, and quote a value that holds a colon."
	}
	return problem
}
