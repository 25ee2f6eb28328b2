package team

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/servers/codemode"
)

const (
	scriptServer    = "code-mode"
	maxDynamicTools = 200
	maxDescription  = 2000
	// reservedPrefix keeps today's and later built-in tools of the team free of twins.
	reservedPrefix = "pantheon_"
)

var toolName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`) })

// dynamicTool is an approved script that clients call by name.
type dynamicTool struct {
	Name        string      `json:"name"`
	Description string      `json:"description"`
	Schema      inputSchema `json:"input_schema"`
	Script      string      `json:"script_name"`
	Client      string      `json:"registered_by"`
	Created     time.Time   `json:"registered_at"`
	Problem     string      `json:"problem,omitempty"` // why a call would be refused now

	project, folder string // project is "" for a global script
}

// registry holds the dynamic tools as the service lists them.
type registry struct {
	changing sync.Mutex // one registration at a time
	served   atomic.Pointer[[]tool.Tool]
}

func (r *registry) tools() []tool.Tool { return *r.served.Load() }

type registerArgs struct {
	Name        string      `json:"name" required:"true" desc:"The new tool's name: letters, digits, _ and -."`
	Description string      `json:"description" required:"true" desc:"What it does, for the model that will call it."`
	Schema      inputSchema `json:"input_schema" required:"true" desc:"The JSON Schema of its arguments, of type object."`
	Script      string      `json:"script_name" required:"true" desc:"An approved code-mode script. It gets the arguments as JSON on stdin."`
	Replace     bool        `json:"replace" default:"false" desc:"Replace the dynamic tool that has this name."`
	inRoot
}

type unregisterArgs struct {
	Name string `json:"name" required:"true"`
}

func (t *team) registryTools() []tool.Tool {
	return []tool.Tool{
		declare(tool.Spec{Name: "pantheon_register_tool", Scope: tool.Admin, Hints: tool.Hints{Destructive: true},
			Description: "Offer an approved code-mode script as a tool that every operator can call."}, t.register),
		declare(tool.Spec{Name: "pantheon_unregister_tool", Scope: tool.Admin, Hints: tool.Hints{Destructive: true, Idempotent: true},
			Description: "Remove a dynamic tool. Its script stays."}, t.unregister),
		declare(tool.Spec{Name: "pantheon_list_dynamic_tools", Scope: tool.Read, Hints: tool.Reads(),
			Description: "List the tools that were registered at run time, and why any of them would not run."}, t.listDynamic),
	}
}

func (s *Store) dynamicTools(ctx context.Context) ([]dynamicTool, error) {
	return rows(ctx, s, `SELECT name, description, input_schema, script, client, created_ms, project, folder FROM dynamic_tools ORDER BY name`,
		func(row *sqlite.Stmt) dynamicTool {
			return dynamicTool{
				Name: row.GetText("name"), Description: row.GetText("description"), Schema: inputSchema(row.GetText("input_schema")),
				Script: row.GetText("script"), Client: row.GetText("client"), Created: scanTime(row, "created_ms"),
				project: row.GetText("project"), folder: row.GetText("folder"),
			}
		})
}

func (t *team) loadDynamicTools(ctx context.Context) error {
	stored, err := t.store.dynamicTools(ctx)
	if err != nil {
		return err
	}
	var served []tool.Tool
	for _, d := range stored {
		if t.checkName(d.Name) == nil { // a later release may have taken it
			served = append(served, t.serve(d))
		}
	}
	t.registry.served.Store(&served)
	return nil
}

func (t *team) checkName(name string) error {
	builtIn := func(s tool.Server) bool {
		return slices.ContainsFunc(s.Tools, func(other tool.Tool) bool { return strings.EqualFold(other.Name, name) })
	}
	switch {
	case !toolName().MatchString(name):
		return fmt.Errorf("%.80q cannot name a tool; use up to 64 letters, digits, _ and -, starting with a letter", name)
	case strings.HasPrefix(strings.ToLower(name), reservedPrefix), slices.ContainsFunc(t.service.Servers, builtIn):
		return refusal{fmt.Errorf("%s is reserved: built-in tools, and names that start with %s, cannot be replaced or removed", name, reservedPrefix)}
	}
	return nil
}

func (t *team) register(ctx context.Context, call *tool.Call, args registerArgs) (tool.Result, error) {
	d := dynamicTool{Name: args.Name, Description: strings.TrimSpace(args.Description), Schema: args.Schema, Script: args.Script, Client: call.Caller.Client, Created: now()}
	if err := t.checkName(d.Name); err != nil {
		return tool.Result{}, err
	}
	if d.Description == "" || utf8.RuneCountInString(d.Description) > maxDescription {
		return tool.Result{}, fmt.Errorf("say what the tool does in description, in up to %d characters", maxDescription)
	}
	if _, err := d.Schema.compile(); err != nil {
		return tool.Result{}, err
	}
	scripts, err := t.callTo(scriptServer, call, args.inRoot)
	if err != nil {
		return tool.Result{}, err
	}
	folder, err := codemode.Locate(scripts)
	if err == nil {
		err = folder.Check(d.Script)
	}
	if err != nil {
		return tool.Result{}, refusal{err}
	}
	d.folder = folder.Dir
	d.project, _ = scripts.Project() // a global script needs none
	return tool.Object(d), t.changeRegistry(ctx, d.Name, func(taken bool, all []dynamicTool) error {
		switch {
		case taken && !args.Replace:
			return fmt.Errorf("there is a tool %s already; pass replace: true, or choose another name", d.Name)
		case !taken && len(all) >= maxDynamicTools:
			return fmt.Errorf("there are %d dynamic tools, which is the limit; unregister one", len(all))
		}
		return t.store.exec(ctx, `INSERT OR REPLACE INTO dynamic_tools(name, description, input_schema, script, client, created_ms, project, folder)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?)`, d.Name, d.Description, string(d.Schema), d.Script, d.Client, d.Created.UnixMilli(), d.project, d.folder)
	})
}

func (t *team) unregister(ctx context.Context, _ *tool.Call, args unregisterArgs) (tool.Result, error) {
	return tool.Text("removed " + args.Name), t.changeRegistry(ctx, args.Name, func(taken bool, all []dynamicTool) error {
		if taken {
			return t.store.exec(ctx, `DELETE FROM dynamic_tools WHERE name = ?`, args.Name)
		}
		if err := t.checkName(args.Name); err != nil {
			return err
		}
		_, hint := suggest.Find(all, args.Name, func(d dynamicTool) string { return d.Name })
		return fmt.Errorf("there is no dynamic tool %s (pantheon_list_dynamic_tools lists them)%s", args.Name, hint)
	})
}

// changeRegistry applies a change to the tool of a name, and tells the clients.
func (t *team) changeRegistry(ctx context.Context, name string, change func(taken bool, all []dynamicTool) error) error {
	t.registry.changing.Lock()
	defer t.registry.changing.Unlock()
	all, err := t.store.dynamicTools(ctx)
	if err == nil {
		err = change(slices.ContainsFunc(all, func(d dynamicTool) bool { return strings.EqualFold(d.Name, name) }), all)
	}
	if err != nil {
		return err
	}
	defer t.service.ToolsChanged()
	return t.loadDynamicTools(context.WithoutCancel(ctx))
}

func (t *team) listDynamic(ctx context.Context, _ *tool.Call, _ struct{}) (tool.Result, error) {
	all, err := t.store.dynamicTools(ctx)
	for i, d := range all {
		_, unusable := t.scriptOf(d)
		if problem := errors.Join(t.checkName(d.Name), unusable); problem != nil {
			all[i].Problem = problem.Error()
		}
	}
	return tool.List(all), err
}

// inProject is a file view whose project is fixed.
type inProject struct {
	tool.Files
	dir string
}

func (f inProject) Project() (string, error) {
	if f.dir == "" {
		return "", tool.ErrNoProject
	}
	return f.dir, nil
}

// scriptOf finds a tool's script where it was registered, whoever calls. That
// place must still be in one of the service's roots, and the script approved.
func (t *team) scriptOf(d dynamicTool) (codemode.Folder, error) {
	owner, err := t.service.CallFor(servicestate.LocalClient, scriptServer, "")
	if err != nil {
		return codemode.Folder{}, err
	}
	for _, dir := range []string{d.project, d.folder} {
		if _, outside := owner.Resolve(dir); dir != "" && outside != nil {
			return codemode.Folder{}, fmt.Errorf("the script of %s is no longer in an approved root; the service's owner can add it back with `pantheon service root add`", d.Name)
		}
	}
	owner.Files, owner.Options.ScriptsDir = inProject{owner.Files, d.project}, d.folder
	folder, err := codemode.Locate(owner)
	if err == nil {
		err = folder.Check(d.Script)
	}
	return folder, err
}

func (t *team) serve(d dynamicTool) tool.Tool {
	compiled := sync.OnceValues(d.Schema.compile)
	spec := tool.Spec{Name: d.Name, Description: d.Description, Scope: tool.Operator, Hints: tool.Hints{Destructive: true, OpenWorld: true}}
	return tool.NewRaw(spec, json.RawMessage(d.Schema), func(ctx context.Context, _ *tool.Call, arguments json.RawMessage) (tool.Result, error) {
		schema, err := compiled()
		if err != nil {
			return tool.Result{}, err
		}
		stdin, err := validated(schema, arguments)
		if err != nil {
			return tool.Result{}, err
		}
		folder, refused := t.scriptOf(d)
		if refused != nil {
			return tool.Failure(refused.Error()).AsRefusal(), nil
		}
		outcome, err := folder.Run(ctx, d.Script, nil, stdin)
		return resultOf(outcome), err
	})
}

// resultOf answers with what a script printed; a JSON object becomes the structured value.
func resultOf(outcome codemode.Outcome) tool.Result {
	printed := strings.TrimSpace(outcome.Stdout)
	switch {
	case outcome.ExitCode != 0:
		return tool.Failure(outcome.Text())
	case strings.HasPrefix(printed, "{") && json.Valid([]byte(printed)):
		return tool.Object(json.RawMessage(printed))
	}
	return tool.Text(strings.TrimRight(outcome.Stdout, "\r\n"))
}
