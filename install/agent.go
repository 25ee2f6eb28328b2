package install

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/permissions"
)

// Origin is where an agent comes from. A later one wins a name.
type Origin string

// Agents of the first two are copied to the host's folder; the third lie there already.
const (
	Builtin Origin = "builtin"
	Source  Origin = "source"
	InPlace Origin = "in-place"
)

// Agent is one agent of a scope.
type Agent struct {
	Name, Mode, Description string
	Origin                  Origin
	// File is where its mcp_tools is, or would be, written; "" for a built-in one.
	File string
	// Prompt starts on PromptLine of File.
	Prompt     string
	PromptLine int
	// Managed agents get rules: those that we install, and those that declare mcp_tools.
	Managed bool
	// Edited says that the user has changed our copy.
	Edited bool
	// Disabled says that the scope's config switches it off.
	Disabled  bool
	Allowlist Allowlist

	declares bool
	alias    string            // the name that V1 takes from the frontmatter, if another
	own      permissions.Rules // that we move from its file into the config
	shadowed Allowlist         // of the built-in agent of this name
	granted  permissions.Rules // its server rules, under the user's ceiling
	copyText []byte            // nil leaves the copy as it is
	findings []finding.Finding // reported only if this is the file that wins the name
}

// names are those under which the hosts that read this form know the agent.
func (a *Agent) names(form permissions.Host) []string {
	switch {
	case !a.Managed:
		return nil
	case a.alias != "" && form == permissions.V1:
		return []string{a.Name, a.alias}
	}
	return []string{a.Name}
}

func (a *Agent) howToGrant() string {
	if a.File == "" {
		return "To grant it, run `pantheon agents eject " + a.Name + "` and add it to " + allowlistKey + "."
	}
	return "To grant it, add it to the agent's " + allowlistKey + "."
}

// recordedAgent is an agent as the last install left it.
func (w *Workspace) recordedAgent(name string) *Agent {
	record := w.Lock.Agents[name]
	return &Agent{
		Name: name, Origin: record.Origin, Managed: true, Allowlist: record.Allowlist,
		alias: record.Alias, own: permissions.Rules(record.Own), shadowed: record.Shadowed,
	}
}

// unreadableAgent keeps an installed agent's file and limits, and takes its grants away.
func (w *Workspace) unreadableAgent(name, file string, origin Origin, problems ...finding.Finding) *Agent {
	agent := w.recordedAgent(name)
	_, agent.Managed = w.Lock.Agents[name]
	agent.Origin, agent.File, agent.Allowlist, agent.findings = origin, file, agent.Allowlist.revoked(), problems
	return agent
}

func (w *Workspace) describedAgent(name, file string, origin Origin, doc *frontmatter.Document) *Agent {
	agent := &Agent{
		Name: name, Origin: origin, File: file, Mode: doc.Fields.Get("mode").Text(),
		Description: strings.TrimSpace(doc.Fields.Get("description").Text()), Prompt: doc.Body, PromptLine: doc.BodyLine,
	}
	reader := allowlistReader{file: file, toolset: w.Lock.choices().Toolset, configured: w.serverNames()}
	agent.Allowlist, agent.declares = reader.read(doc.Fields)
	agent.findings = reader.findings
	// Another server is open to an agent that does not name it, so a slip must not take its name away.
	if finding.Has(agent.findings, finding.Error) {
		agent.Allowlist = agent.Allowlist.closing(slices.Concat(reader.meant, w.Lock.Agents[name].Allowlist))
	}
	return agent
}

// sourceAgent reads an agent that we copy. It is nil for a file with no frontmatter, such as a README.
func (w *Workspace) sourceAgent(name, file string, origin Origin, data []byte) *Agent {
	doc, err := frontmatter.Parse(data)
	if err != nil {
		problem := opencode.FrontmatterProblem(file, err)
		agent := w.unreadableAgent(name, file, origin, problem)
		agent.declares = mentionsAllowlist(data)
		return agent
	}
	if doc.Fields.Len() == 0 && strings.EqualFold(name, "readme") {
		return nil
	}
	agent := w.describedAgent(name, file, origin, doc)
	agent.Managed, agent.Mode = true, cmp.Or(agent.Mode, "all")
	var problems []finding.Finding
	if agent.own, problems = opencode.OwnRules(file, doc.Fields); len(problems) == 0 {
		if agent.copyText, err = hostCopy(doc, agent); err != nil {
			problems = append(problems, opencode.FrontmatterProblem(file, err))
		}
	}
	if len(problems) > 0 {
		unreadable := w.unreadableAgent(name, file, origin, append(problems, agent.findings...)...)
		unreadable.declares = agent.declares
		return unreadable
	}
	return agent
}

// hostCopy leaves out what V1 would send to the model provider, the rules, which
// go into the config, and a name that only V1 would follow.
func hostCopy(doc *frontmatter.Document, agent *Agent) ([]byte, error) {
	dropped := []string{allowlistKey, "skills", "permission", "permissions", "tools"}
	if doc.Fields.Get("name").Text() != agent.Name {
		dropped = append(dropped, "name")
	}
	if err := doc.Drop(dropped...); err != nil {
		return nil, err
	}
	// Without a mode, V2 would not let anyone delegate to it.
	if doc.Fields.Get("mode") == nil {
		if err := doc.Set("mode", "mode: "+agent.Mode); err != nil {
			return nil, err
		}
	}
	return doc.Bytes(), nil
}

// hostAgent reads a file that lies in the host's folder, as the hosts will.
func (w *Workspace) hostAgent(layer opencode.Layer) *Agent {
	file := layer.Agent
	if layer.Err != nil || file.Quirk != nil {
		cause := layer.Err
		if cause == nil {
			cause = file.Quirk
		}
		problem := opencode.FrontmatterProblem(layer.Path, cause)
		errors.As(cause, &problem)
		data, _ := w.Read(layer.Path)
		agent := w.unreadableAgent(file.Name, layer.Path, InPlace)
		if agent.declares = mentionsAllowlist(data); !agent.declares && !agent.Managed {
			problem.Severity = finding.Warning
		}
		agent.findings = []finding.Finding{problem}
		return agent
	}
	agent := w.describedAgent(file.Name, layer.Path, InPlace, file.Document)
	agent.Managed = agent.declares
	if name := file.NameOn(permissions.V1); name != agent.Name && agent.Managed {
		agent.alias = name
		agent.findings = append(agent.findings, finding.AgentName.At(layer.Path, file.Fields.Member("name").Line(),
			"OpenCode 1 calls this agent "+name+" and OpenCode 2 calls it "+agent.Name+", so both names get its rules"))
	}
	return agent
}
