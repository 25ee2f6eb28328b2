package hostrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/sys/process"
)

const (
	watchInterval    = 300 * time.Millisecond
	interruptTimeout = 10 * time.Second
	unattended       = "Nobody is here to approve or answer this. Go on without it, and say so in your answer."
)

// Question is work for one agent.
type Question struct {
	Agent   string
	Text    string
	Session string // from Open, for the same agent
	// Progress, if set, hears what the agent is doing several times a second.
	Progress func(activity string)
}

// Answer is what came of a Question, as far as it got.
type Answer struct {
	Text     string
	Model    string   // provider/model
	Usage    Usage    // of this question alone, subagents included
	Rejected []Prompt // what would have needed a person
}

// Usage is tokens and cost as the host reported them. An unpriced model costs 0.
type Usage struct {
	Input      int64   `json:"input_tokens"`
	Output     int64   `json:"output_tokens"`
	Reasoning  int64   `json:"reasoning_tokens"`
	CacheRead  int64   `json:"cache_read_tokens"`
	CacheWrite int64   `json:"cache_write_tokens"`
	Cost       float64 `json:"cost_usd"`
}

// Plus is the sum of two usages.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Input + v.Input, u.Output + v.Output, u.Reasoning + v.Reasoning, u.CacheRead + v.CacheRead, u.CacheWrite + v.CacheWrite, u.Cost + v.Cost}
}

func (u Usage) minus(v Usage) Usage {
	return u.Plus(Usage{-v.Input, -v.Output, -v.Reasoning, -v.CacheRead, -v.CacheWrite, -v.Cost})
}

// Prompt is a request for permission, or a question, that waits for a person.
type Prompt struct {
	Action    string   `json:"action"`
	Resources []string `json:"resources,omitempty"`

	id, session string
	isQuestion  bool
}

func readQuestion(q gjson.Result) Prompt {
	return Prompt{Action: "question", id: q.Get("id").Str, session: q.Get("sessionID").Str, isQuestion: true}
}

// RunError is a run that the host ended without an answer, most often for want of a working model.
type RunError struct{ Reason string }

func (e *RunError) Error() string { return "OpenCode could not finish: " + e.Reason }

// Open starts a session with an agent. It refuses one that the host does not
// have, where the host might run another in its place.
func (s *Server) Open(ctx context.Context, agent, title string) (string, error) {
	if err := s.RequireAgent(ctx, agent); err != nil {
		return "", err
	}
	id, err := s.host.create(ctx, agent, title, s.model)
	if err == nil {
		s.unasked.Store(id, true)
	}
	return id, err
}

// RequireAgent fails, naming the agents that there are, unless the host has this one.
func (s *Server) RequireAgent(ctx context.Context, name string) error {
	if _, seen := s.seenAgents.Load(name); seen {
		return nil
	}
	agents, err := s.Agents(ctx)
	for _, agent := range agents {
		s.seenAgents.Store(agent.Name, true)
	}
	if err != nil || slices.ContainsFunc(agents, func(a Agent) bool { return a.Name == name }) {
		return err
	}
	var known []string
	for _, agent := range agents {
		if !agent.Hidden {
			known = append(known, agent.Name)
		}
	}
	return noSuchAgent(name, known)
}

// Ask has an agent work until it answers, rejecting every prompt on the way.
// When ctx ends first, the host's work is interrupted, so that it cannot resume.
func (s *Server) Ask(ctx context.Context, q Question) (_ Answer, err error) {
	var before Usage
	if _, first := s.unasked.LoadAndDelete(q.Session); !first {
		if before, err = s.usage(ctx, q.Session); err != nil {
			return Answer{}, err
		}
	}
	watchCtx, stopWatching := context.WithCancel(ctx)
	rejected := make(chan []Prompt, 1)
	go func() { rejected <- s.watch(watchCtx, q) }()
	last, err := s.host.run(ctx, q.Session, q.Agent, q.Text, s.model)
	stopWatching()
	answer := Answer{Text: last.text, Model: last.model, Rejected: <-rejected}

	cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), interruptTimeout)
	defer cancel()
	if err != nil {
		if failure := s.interrupt(cleanup, q.Session); failure != nil && ctx.Err() != nil {
			s.Close() // the only other way to stop the work
		}
	}
	after, usageErr := s.usageAfter(cleanup, q.Session, last)
	if usageErr == nil {
		answer.Usage = after.minus(before)
	}
	var refused *RefusedError
	switch {
	case errors.As(err, &refused):
		return answer, &RunError{refused.Message}
	case err != nil:
		return answer, err
	case last.failure != "":
		return answer, &RunError{last.failure}
	case last.agent != q.Agent:
		return Answer{Usage: answer.Usage}, fmt.Errorf("OpenCode answered as %q, not as %s, so the answer was dropped", last.agent, q.Agent)
	}
	return answer, usageErr
}

// Prompt is the least that gets an answer: a new session and one message, with
// none of Ask's checks, accounts or care for prompts. Ask is measured against it.
func (s *Server) Prompt(ctx context.Context, agent, text string) (string, error) {
	id, err := s.host.create(ctx, agent, "Pantheon", s.model)
	if err != nil {
		return "", err
	}
	last, err := s.host.run(ctx, id, agent, text, s.model)
	if err == nil && last.failure != "" {
		err = &RunError{last.failure}
	}
	return last.text, err
}

// PreventResume keeps work that a dying host left in a session from being resumed, as
// V2's background service would do when it next starts. It returns the session
// that now holds the conversation, or "" when none does.
func (s *Server) PreventResume(ctx context.Context, session string) (string, error) {
	return s.host.preventResume(ctx, session)
}

// family is a session followed by those of its subagents, at any depth.
func (s *Server) family(ctx context.Context, id string) ([]session, error) {
	var root session
	var rootErr, err error
	var reading sync.WaitGroup
	reading.Go(func() { root, rootErr = s.host.session(ctx, id) })
	family := []session{{id: id}}
	for i := 0; i < len(family) && err == nil; i++ {
		var children []session
		children, err = s.host.children(ctx, family[i].id)
		family = append(family, children...)
	}
	reading.Wait()
	family[0] = root
	return family, cmp.Or(rootErr, err)
}

func (s *Server) usage(ctx context.Context, id string) (total Usage, _ error) {
	family, err := s.family(ctx, id)
	for _, member := range family {
		total = total.Plus(member.usage)
	}
	return total, err
}

// usageAfter does not ask for subagents when the last step, with no tool, was all of the session.
func (s *Server) usageAfter(ctx context.Context, id string, last message) (Usage, error) {
	if last.usage != (Usage{}) && len(last.tools) == 0 {
		if root, err := s.host.session(ctx, id); err == nil && root.usage == last.usage {
			return root.usage, nil
		}
	}
	return s.usage(ctx, id)
}

// interrupt also stops subagents, which may be working in the background.
func (s *Server) interrupt(ctx context.Context, id string) error {
	if err := s.host.interrupt(ctx, id); err != nil {
		return err
	}
	family, err := s.family(ctx, id)
	for _, member := range family[1:] {
		err = errors.Join(err, s.host.interrupt(ctx, member.id))
	}
	return err
}

// watch reports progress and rejects prompts until ctx ends. A look that fails
// is made again; a host that is gone fails the run itself.
func (s *Server) watch(ctx context.Context, q Question) (rejected []Prompt) {
	for process.Sleep(ctx, watchInterval) == nil {
		prompts, _ := s.host.prompts(ctx)
		for _, prompt := range prompts {
			if !s.descends(ctx, prompt.session, q.Session) {
				continue
			}
			// The run may end, and ctx with it, before the host has confirmed.
			if err := s.host.answer(ctx, prompt, false, unattended); err == nil || ctx.Err() != nil {
				rejected = append(rejected, prompt)
			}
		}
		if q.Progress == nil {
			continue
		}
		if step, err := s.host.latest(ctx, q.Session); err == nil && len(step.tools) > 0 {
			q.Progress(q.Agent + " is using " + step.tools[len(step.tools)-1])
		} else if err == nil {
			q.Progress(q.Agent + " is waiting for the model")
		}
	}
	return rejected
}

func (s *Server) descends(ctx context.Context, id, ancestor string) bool {
	for id != ancestor && id != "" {
		info, _ := s.host.session(ctx, id)
		id = info.parent
	}
	return id == ancestor
}
