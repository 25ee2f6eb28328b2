package hostrun

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pantheon/pantheon/internal/opencode"
)

const rejection = "Pantheon's probe rejected this."

const markerStart = "probe-"

// Outcome is what became of a call.
type Outcome string

// The outcomes of a call.
const (
	Succeeded Outcome = "ok"
	Failed    Outcome = "error"    // the tool ran and failed
	Denied    Outcome = "denied"   // it was hidden, or a rule blocked it
	Rejected  Outcome = "rejected" // it prompted, and the answer was no
)

// denials are the hosts' words for a call that a rule or a policy blocks. OpenCode 2 rewords it for plan's edits.
var denials = [...]string{"Permission denied:", "rule which prevents you", "Blocked by", "outside the Plan directory"}

// Result is a call as the model and the user saw it.
type Result struct {
	Outcome Outcome
	Output  string   // the text that the model got
	Prompts []Prompt // what the user was asked
}

// Conversation plays the model's side of one agent's session. Its methods are
// for one goroutine; a Probe can hold many conversations at once.
type Conversation struct {
	// Offer is what the agent was given at the start.
	Offer Offer
	// Turn is the model request that is waiting for a reply.
	Turn Turn
	// AllowPrompts answers permission prompts with "once" instead of rejecting them.
	AllowPrompts bool

	probe   *Probe
	marker  string // the user's message, by which the model knows the conversation
	turns   chan Turn
	replies chan Reply
	stopped chan struct{}
	cause   error // why it stopped
}

// Converse starts a conversation with an agent.
func (p *Probe) Converse(ctx context.Context, agent string) (*Conversation, error) {
	return p.begin(ctx, func(marker string) error {
		id, err := p.Open(ctx, agent, "Pantheon probe")
		if err != nil {
			return err
		}
		last, err := p.host.run(p.lifetime, id, agent, marker, p.model)
		if last.failure != "" {
			return &RunError{last.failure}
		}
		return err
	})
}

// Delegate has this conversation's agent hand work to another, and returns
// the subagent's conversation. End that one before using this one again.
func (c *Conversation) Delegate(ctx context.Context, agent string) (*Conversation, error) {
	return c.probe.begin(ctx, func(marker string) error {
		result, err := c.Use(c.probe.lifetime, c.probe.host.delegation(agent, marker, c.probe.model))
		if err == nil && result.Outcome != Succeeded {
			return fmt.Errorf("delegation to %s: %s: %s", agent, result.Outcome, result.Output)
		}
		return err
	})
}

// begin runs a session in the background, and waits for its first turn.
func (p *Probe) begin(ctx context.Context, run func(marker string) error) (*Conversation, error) {
	servers, err := p.startedServers(ctx)
	if err != nil {
		return nil, err
	}
	c := &Conversation{
		probe: p, marker: markerStart + rand.Text(),
		turns: make(chan Turn), replies: make(chan Reply), stopped: make(chan struct{}),
	}
	p.conversations.Store(c.marker, c)
	go func() {
		c.cause = run(c.marker)
		p.conversations.Delete(c.marker)
		close(c.stopped)
	}()
	if _, err := c.nextTurn(ctx); err != nil {
		return nil, err
	}
	var catalog []string
	if slices.Contains(c.Turn.Tools, executeTool) {
		listing, err := c.Use(ctx, script(listCatalog))
		if err != nil {
			return nil, err
		}
		if listing.Outcome != Succeeded {
			return nil, fmt.Errorf("cannot list the tools behind %s: %s", executeTool, listing.Output)
		}
		catalog = slices.DeleteFunc(strings.Split(listing.Output, "\n"), func(line string) bool { return !strings.HasPrefix(line, "tools") })
	}
	c.Offer = newOffer(c.Turn.Tools, catalog, servers)
	return c, nil
}

// play is the Script of a Probe: it hands each turn to its conversation.
func (p *Probe) play(ctx context.Context, turn Turn) Reply {
	var c *Conversation
	// What a plugin puts before the message, such as recalled memories, may touch the marker.
	for _, word := range strings.Fields(strings.ReplaceAll(strings.Join(turn.User, " "), markerStart, " "+markerStart)) {
		if found, ok := p.conversations.Load(word); ok {
			c = found.(*Conversation)
		}
	}
	if c != nil {
		select {
		case c.turns <- turn:
		case <-ctx.Done():
		}
		select {
		case reply := <-c.replies:
			return reply
		case <-ctx.Done():
		}
	}
	return Reply{Text: "Done."}
}

// Call makes the agent call a server's tool, even one that is hidden from it.
func (c *Conversation) Call(ctx context.Context, server, tool string, arguments any) (Result, error) {
	return c.call(ctx, c.Turn.MCPCall(server, tool, arguments), slices.Contains(c.Offer.MCP[server], sanitize(tool)))
}

// Read makes the agent read a server's resource.
func (c *Conversation) Read(ctx context.Context, server, uri string) (Result, error) {
	function := opencode.ReadResource
	if slices.Contains(c.Turn.Tools, hostNamespace+"_"+opencode.ReadResource) {
		function = hostNamespace + "_" + opencode.ReadResource
	}
	call := c.Turn.route(hostNamespace, opencode.ReadResource, function, object{"server": server, "uri": uri})
	return c.call(ctx, call, slices.Contains(c.Offer.Host, opencode.ReadResource))
}

// Use makes the agent call one of the host's own functions.
func (c *Conversation) Use(ctx context.Context, call ToolCall) (Result, error) {
	return c.call(ctx, call, slices.Contains(c.Turn.Tools, call.Name))
}

// End lets the agent finish, and waits until it has.
func (c *Conversation) End(ctx context.Context) error {
	if err := c.reply(ctx, Reply{Text: "Done."}); err != nil {
		return err
	}
	select {
	case <-c.stopped:
		return c.cause
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *Conversation) call(ctx context.Context, call ToolCall, offered bool) (Result, error) {
	call = call.identified()
	if err := c.reply(ctx, Reply{Call: call}); err != nil {
		return Result{}, err
	}
	prompts, err := c.nextTurn(ctx)
	if err != nil {
		return Result{}, err
	}
	result := Result{Outcome: Failed, Output: c.Turn.resultOf(call.id), Prompts: prompts}
	failed, err := c.probe.host.callFailed(ctx, c.Turn.Session, call.id)
	switch {
	case !failed:
		result.Outcome = Succeeded
	case len(prompts) > 0 && !c.AllowPrompts:
		result.Outcome = Rejected
	case !offered, slices.ContainsFunc(denials[:], func(words string) bool { return strings.Contains(result.Output, words) }):
		result.Outcome = Denied
	}
	return result, err
}

func (c *Conversation) reply(ctx context.Context, reply Reply) error {
	select {
	case c.replies <- reply:
		return nil
	case <-c.stopped:
		return c.whyStopped()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// nextTurn waits for the host to come back to the model, answering its prompts meanwhile.
func (c *Conversation) nextTurn(ctx context.Context) (answered []Prompt, _ error) {
	for {
		select {
		case c.Turn = <-c.turns:
			return answered, nil
		case <-c.stopped:
			return nil, c.whyStopped()
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pollInterval):
		}
		prompts, err := c.probe.host.prompts(ctx)
		for _, prompt := range prompts {
			if prompt.session == c.Turn.Session {
				answered = append(answered, prompt)
				err = errors.Join(err, c.probe.host.answer(ctx, prompt, c.AllowPrompts, rejection))
			}
		}
		if err != nil {
			return nil, err
		}
	}
}

func (c *Conversation) whyStopped() error {
	if c.cause != nil {
		return c.cause
	}
	return errors.New("OpenCode ended the conversation")
}
