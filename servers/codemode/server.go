package codemode

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/scripts"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

// Server is pantheon-code-mode.
func Server() tool.Server {
	return tool.Server{
		Name:  "code-mode",
		Title: "Pantheon Code Mode",
		Tools: []tool.Tool{
			tool.New(tool.Spec{
				Name:        "execute_code_script",
				Description: "Run an approved .sh or .py script of the project by name. pantheon://code-mode/scripts lists them.",
				Hints:       tool.Hints{Destructive: true, OpenWorld: true},
				Scope:       tool.Operator,
			}, execute),
			tool.New(tool.Spec{
				Name:        "approve_code_script",
				Description: "Approve a script as it is now, so that it may run. Any later edit withdraws the approval.",
				Hints:       tool.Hints{Destructive: true, Idempotent: true},
				Scope:       tool.Admin,
			}, approve),
		},
		Resources: []tool.Resource{
			{URI: "pantheon://code-mode/scripts", Name: "scripts", Description: "The names of the code-mode scripts.", Read: listScripts},
			{URI: "pantheon://code-mode/scripts/{script_name}", Name: "script", Description: "One script's frontmatter and source.", Read: showScript},
		},
	}
}

type scriptArgs struct {
	Name string `json:"script_name" required:"true" desc:"The script's file name, such as lint.sh."`
	JSON bool   `json:"json_output" default:"false" desc:"Answer with an object instead of text."`
}

type executeArgs struct {
	scriptArgs
	Args []string `json:"args" desc:"Arguments, passed as they are; no shell reads them."`
}

// verdict is an answer that is not a script's outcome.
type verdict struct {
	Status  string `json:"status"`
	Error   string `json:"error,omitempty"`
	Message string `json:"message,omitempty"`
}

func (v verdict) result(asJSON bool) tool.Result {
	if asJSON {
		return tool.Object(v)
	}
	return tool.Text("[" + v.Status + "] " + v.Error + v.Message)
}

func execute(ctx context.Context, call *tool.Call, args executeArgs) (tool.Result, error) {
	var outcome Outcome
	folder, err := Locate(call)
	if err == nil {
		outcome, err = folder.Run(ctx, strings.TrimSpace(args.Name), args.Args, nil)
	}
	if refused, ok := errors.AsType[refusal](err); ok {
		return verdict{Status: refused.status, Error: refused.message}.result(args.JSON).AsRefusal(), nil
	}
	if args.JSON {
		return tool.Object(outcome), err
	}
	return tool.Text(outcome.Text()), err
}

func approve(_ context.Context, call *tool.Call, args scriptArgs) (tool.Result, error) {
	var listed []Script
	folder, err := Locate(call)
	if err == nil {
		listed, err = folder.Approve([]string{strings.TrimSpace(args.Name)}, false)
	}
	if refused, ok := errors.AsType[refusal](err); ok {
		return verdict{Status: refused.status, Message: refused.message}.result(args.JSON).AsRefusal(), nil
	}
	if err != nil {
		return tool.Result{}, err
	}
	message := fmt.Sprintf("approved %s with SHA-256 %s", listed[0].Name, listed[0].Digest)
	return verdict{Status: statusOK, Message: message}.result(args.JSON).WithNote(listed[0].Problem), nil
}

func listScripts(_ context.Context, call *tool.Call, _ map[string]string) (string, error) {
	folder, err := Locate(call)
	if err != nil {
		return "", err
	}
	names := scriptNames(folder.Dir)
	if len(names) == 0 {
		return fmt.Sprintf("No scripts. They are .sh and .py files in %s.", folder.shown("")), nil
	}
	return "- " + strings.Join(names, "\n- "), nil
}

func showScript(_ context.Context, call *tool.Call, values map[string]string) (string, error) {
	folder, err := Locate(call)
	if err != nil {
		return "", err
	}
	source, err := folder.read(strings.TrimSpace(values["script_name"]))
	if err != nil {
		return "", tool.NoResource("[" + statusInvalidInput + "] " + err.Error())
	}
	var header strings.Builder
	for key, value := range gjson.ParseBytes(scripts.Read(source).Metadata).ForEach {
		fmt.Fprintf(&header, "%s: %s\n", key, value)
	}
	text := strings.ToValidUTF8(string(textfile.Decode(source)), "\uFFFD")
	if header.Len() == 0 {
		return text, nil
	}
	return "# metadata\n" + header.String() + "\n" + text, nil
}
