package team

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/redact"
)

// heartbeat is how often a client hears that nothing has changed, which keeps it from giving up.
const heartbeat = 5 * time.Second

type workArgs struct {
	Agent string `json:"agent" desc:"Who does the work; pantheon_config lists the agents. Default: zeus, or the agent that the token is bound to."`
	inRoot
	timeLimit
}

type timeLimit struct {
	TimeoutSeconds int `json:"timeout_seconds" min:"1" max:"86400" desc:"Stop the agent after this long. Default: as in the service's settings."`
}

type askArgs struct {
	Question     string `json:"question" required:"true" desc:"What to ask or have done. The agent sees nothing else of your conversation."`
	Conversation string `json:"conversation_id" desc:"From an earlier answer or task of yours, to go on with the same agent in the same root."`
	workArgs
}

type taskArgs struct {
	Task string `json:"task" required:"true" desc:"The work, with all that the agent needs to know."`
	workArgs
}

type taskStatusArgs struct {
	ID string `json:"task_id" required:"true" desc:"The id that pantheon_task_create gave."`
}

func (t *team) askTools() []tool.Tool {
	acts := tool.Hints{Destructive: true, OpenWorld: true}
	return []tool.Tool{
		declare(tool.Spec{Name: "pantheon_ask", Scope: tool.Operator, Hints: acts,
			Description: "Ask one of the team's agents and wait for its answer. It works in the project with its own tools, and may change files."}, t.ask),
		declare(tool.Spec{Name: "pantheon_task_create", Scope: tool.Operator, Hints: acts,
			Description: "Queue work for an agent and return at once. Follow it with pantheon_task_status."}, t.createTask),
		declare(tool.Spec{Name: "pantheon_task_status", Scope: tool.Read, Hints: tool.Reads(),
			Description: "Read a task's state (queued, running, done, failed, cancelled or interrupted), with its answer or error."}, t.taskStatus),
	}
}

// agentFor is the agent that a caller gets when it names one, or none.
func agentFor(caller tool.Caller, named string) (string, error) {
	if caller.Agent != "" && named != "" && named != caller.Agent {
		return "", refusal{fmt.Errorf("this token is bound to %s and cannot ask %.80q; leave out agent", caller.Agent, named)}
	}
	return cmp.Or(named, caller.Agent), nil
}

// newRun checks what a caller asks for, and returns the run that would do it.
func (t *team) newRun(call *tool.Call, kind string, args workArgs, text string) (_ Run, err error) {
	r := Request{Client: call.Caller.Client, Question: text, TimeoutSeconds: args.TimeoutSeconds, token: call.Caller.Token}
	if r.Agent, err = agentFor(call.Caller, args.Agent); err != nil {
		return Run{}, err
	}
	if r.Root, err = t.project(call, args.inRoot); err != nil {
		return Run{}, err
	}
	if kind == kindTask {
		return r.Task(t.settings)
	}
	return r.run(kind, Running, t.settings.AskTimeoutSeconds)
}

func (t *team) ask(ctx context.Context, call *tool.Call, args askArgs) (tool.Result, error) {
	if args.Conversation != "" {
		return t.askAgain(ctx, call, args)
	}
	run, err := t.newRun(call, kindAsk, args.workArgs, args.Question)
	if err != nil {
		return tool.Result{}, err
	}
	return t.answer(ctx, call, run)
}

func (t *team) askAgain(ctx context.Context, call *tool.Call, args askArgs) (tool.Result, error) {
	found, err := t.store.runs(ctx, "conversation = ? AND client = ? AND token IN ('', ?) ORDER BY number DESC LIMIT 1",
		args.Conversation, call.Caller.Client, call.Caller.Token)
	if err != nil {
		return tool.Result{}, err
	}
	if len(found) == 0 {
		return tool.Result{}, fmt.Errorf("you have no conversation %.80q; leave out conversation_id to start one", args.Conversation)
	}
	last := found[0]
	if last.State.Final() && last.session == "" {
		return tool.Result{}, fmt.Errorf("OpenCode holds nothing of %s; leave out conversation_id to start anew", last.Conversation)
	}
	args.Agent, args.Root = cmp.Or(args.Agent, last.Agent), cmp.Or(args.Root, call.Display(last.Root))
	run, err := t.newRun(call, kindAsk, args.workArgs, args.Question)
	if err != nil {
		return tool.Result{}, err
	}
	if run.Agent != last.Agent || run.Root != last.Root {
		return tool.Result{}, fmt.Errorf("that conversation is with %s in %s; leave out agent and root, or conversation_id", last.Agent, showRoot(call, last.Root))
	}
	run.Conversation, run.session, run.hostVersion = last.Conversation, last.session, last.hostVersion
	return t.answer(ctx, call, run)
}

type reply struct {
	Answer       string           `json:"answer"`
	Agent        string           `json:"agent"`
	Conversation string           `json:"conversation_id"`
	Model        string           `json:"model"`
	DurationMS   int64            `json:"duration_ms"`
	Usage        hostrun.Usage    `json:"usage"`
	Rejected     []hostrun.Prompt `json:"rejected_prompts,omitempty"`
}

// answer carries a run out while its caller waits.
func (t *team) answer(ctx context.Context, call *tool.Call, run Run) (tool.Result, error) {
	t.working.Add(1)
	defer t.working.Done()
	run.Started = run.Created
	busy := fmt.Errorf("the team is busy with %s; try again, use pantheon_task_create, or raise team.max_asks in service.yaml",
		phrase.Count(t.settings.MaxAsks, "question"))
	if err := t.store.add(ctx, run, t.settings.MaxAsks, busy); err != nil {
		return tool.Result{}, err
	}
	t.work(ctx, &run, reporter(call, run.Agent))

	result := tool.Object(reply{run.Answer, run.Agent, run.Conversation, run.Model, run.duration().Milliseconds(), run.Usage, run.Rejected})
	switch {
	case run.State != Done:
		result = tool.Failure(redact.Clean(shown(call, run).Error))
	case len(run.Rejected) > 0:
		var actions []string
		for _, prompt := range run.Rejected {
			actions = append(actions, prompt.Action)
		}
		result = result.WithNote(fmt.Sprintf("%s went on without what needs a person's approval: %s.", run.Agent, strings.Join(actions, ", ")))
	case run.Answer == "":
		result = result.WithNote(run.Agent + " finished without a word. Ask for a report with this conversation_id.")
	}
	result.Cost = run.Usage.Cost
	return result, nil
}

// reporter passes an agent's activity on as progress, or is nil when the client wants none.
func reporter(call *tool.Call, agent string) func(activity string) {
	if call.OnProgress == nil {
		return nil
	}
	var count float64
	var last string
	var lastAt time.Time
	report := func(activity string) {
		if activity != last || time.Since(lastAt) >= heartbeat {
			count, last, lastAt = count+1, activity, time.Now()
			call.Progress(count, 0, activity)
		}
	}
	report("asking " + agent)
	return report
}

func (t *team) createTask(ctx context.Context, call *tool.Call, args taskArgs) (tool.Result, error) {
	task, err := t.newRun(call, kindTask, args.workArgs, args.Task)
	if err == nil {
		err = task.CheckAgent(t.service.Env)
	}
	if err == nil {
		err = t.store.Enqueue(ctx, task, t.settings)
	}
	t.wakeQueue()
	return tool.Object(struct {
		ID    string `json:"task_id"`
		State State  `json:"state"`
		Agent string `json:"agent"`
		Root  string `json:"root"`
	}{task.ID, task.State, task.Agent, showRoot(call, task.Root)}), err
}

func (t *team) taskStatus(ctx context.Context, call *tool.Call, args taskStatusArgs) (tool.Result, error) {
	v, err := t.viewOf(ctx, call)
	if err != nil {
		return tool.Result{}, err
	}
	run, err := t.store.runIn(ctx, v, args.ID)
	return tool.Object(shown(call, run)), err
}
