package roster

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/allowlist"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/permissions"
)

// Summary is what package install has released of an Agent.
type Summary struct {
	Name, Mode, Description string
	Origin                  owned.Origin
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
	Allowlist allowlist.List
}

// Agent is one agent of a scope.
type Agent struct {
	Summary
	Alias    string            // the name that V1 takes from the frontmatter, if another
	Own      permissions.Rules // that we move from its file into the config
	InFile   permissions.Rules // that the hosts read from its file, for one that lies in their folder
	Shadowed allowlist.List    // of the built-in agent of this name
	// Role is its description, if a lead may call it. Team are those that this one calls, if it Leads.
	Role  string
	Leads bool
	Team  []*Agent
	// Tier and Model are as its file has them.
	Tier, Model string
	// Text is that of the file in the pack or source folder.
	Text []byte

	declares  bool
	sendsList bool              // the host reads the file that has its mcp_tools
	copyText  []byte            // nil leaves the copy as it is
	findings  []finding.Finding // reported only if this is the file that wins the name
}

// Record is the agent as the lock keeps it.
func (a *Agent) Record() owned.AgentRecord {
	return owned.AgentRecord{Origin: a.Origin, Alias: a.Alias, Allowlist: a.Allowlist, Own: owned.StoredRules(a.Own), Shadowed: a.Shadowed, InFile: owned.StoredRules(a.InFile), Role: a.Role}
}

// Err is the first error in the agent's file, or nil.
func (a *Agent) Err() error {
	for _, problem := range a.findings {
		if problem.Severity == finding.Error {
			return problem
		}
	}
	return nil
}

// Names are those under which the hosts that read this form know the agent.
func (a *Agent) Names(form *opencode.Form) []string {
	switch {
	case !a.Managed:
		return nil
	case a.Alias != "" && form.ReadBy(permissions.V1):
		return []string{a.Name, a.Alias}
	}
	return []string{a.Name}
}

// HowToGrant is a remedy.
func (a *Agent) HowToGrant() string {
	return "To grant it, run `pantheon agents grant " + a.Name + " SERVER:TOOL`."
}

// recordedAgent is an agent as the last install left it.
func (r *Roster) recordedAgent(name string) *Agent {
	record := r.Lock.Agents[name]
	return &Agent{
		Summary: Summary{Name: name, Origin: record.Origin, Managed: true, Allowlist: record.Allowlist},
		Alias:   record.Alias, Own: permissions.Rules(record.Own), Shadowed: record.Shadowed, InFile: permissions.Rules(record.InFile), Role: record.Role,
	}
}

// unreadableAgent keeps an installed agent's file and limits, and takes its grants away.
func (r *Roster) unreadableAgent(name, file string, origin owned.Origin, problems ...finding.Finding) *Agent {
	agent := r.recordedAgent(name)
	_, agent.Managed = r.Lock.Agents[name]
	if agent.InFile != nil {
		agent.Own = agent.InFile
	}
	agent.Origin, agent.File, agent.Allowlist, agent.findings = origin, file, allowlist.Revoked(agent.Allowlist), problems
	return agent
}

func (r *Roster) describedAgent(name, file string, origin owned.Origin, doc *frontmatter.Document) *Agent {
	agent := &Agent{Summary: Summary{
		Name: name, Origin: origin, File: file, Mode: doc.Fields.Get("mode").Text(),
		Description: strings.TrimSpace(doc.Fields.Get("description").Text()), Prompt: doc.Body, PromptLine: doc.BodyLine,
	}}
	agent.Tier, agent.Model, agent.Role = doc.Fields.Get(TierKey).Text(), doc.Fields.Get("model").Text(), roleIn(doc.Fields, agent.Mode)
	agent.Allowlist, agent.declares, agent.findings = allowlist.Read(file, doc.Fields, r.Choices().Toolset, r.ServerNames(), r.Lock.Agents[name].Allowlist)
	return agent
}

// source is an agent's file, parsed, and the copy that the host gets. err is why one of the two is missing.
type source struct {
	data, copyText []byte
	doc            *frontmatter.Document
	err            error
}

func parseSource(name string, data []byte) source {
	doc, err := frontmatter.Parse(data)
	if err != nil {
		return source{data: data, err: err}
	}
	edited := *doc // an edit replaces a document's parts, and changes none
	copyText, err := hostCopy(&edited, name)
	return source{data, copyText, doc, err}
}

// sourceAgent reads an agent that we copy. It is nil for a file with no frontmatter, such as a README.
func (r *Roster) sourceAgent(name, file string, origin owned.Origin, from source) *Agent {
	data, doc := from.data, from.doc
	if from.doc == nil {
		problem := opencode.FrontmatterProblem(file, from.err)
		agent := r.unreadableAgent(name, file, origin, problem)
		agent.declares = allowlist.IsMentioned(data)
		return agent
	}
	if doc.Fields.Len() == 0 && strings.EqualFold(name, "readme") {
		return nil
	}
	agent := r.describedAgent(name, file, origin, doc)
	agent.Managed, agent.Mode = true, cmp.Or(agent.Mode, "all")
	agent.Text, agent.Role, agent.Leads = data, roleIn(doc.Fields, agent.Mode), doc.Fields.Get(TeamKey).Text() == "lead"
	var problems []finding.Finding
	if agent.Own, problems = opencode.OwnRules(file, doc.Fields); origin != owned.Builtin {
		problems = append(problems, r.damage(name, file, origin, doc)...)
	}
	if len(problems) == 0 {
		if agent.copyText = slices.Clone(from.copyText); from.err != nil {
			problems = append(problems, opencode.FrontmatterProblem(file, from.err))
		}
	}
	if len(problems) > 0 {
		unreadable := r.unreadableAgent(name, file, origin, append(problems, agent.findings...)...)
		unreadable.declares = agent.declares || allowlist.IsMentioned(data)
		return unreadable
	}
	return agent
}

// hostCopy leaves out what V1 would send to the model provider, the rules, which
// go into the config, and a name that only V1 would follow.
func hostCopy(doc *frontmatter.Document, name string) ([]byte, error) {
	dropped := []string{allowlist.Key, TeamKey, TierKey, "skills", "permission", "permissions", "tools"}
	if doc.Fields.Get("name").Text() != name {
		dropped = append(dropped, "name")
	}
	if err := doc.Drop(dropped...); err != nil {
		return nil, err
	}
	// Without a mode, V2 would not let anyone delegate to it.
	if doc.Fields.Get("mode") == nil {
		if err := doc.Set("mode", "mode: all"); err != nil {
			return nil, err
		}
	}
	return ownPart(doc.Bytes()), nil
}

// hostAgent reads a file that lies in the host's folder, as the hosts will.
func (r *Roster) hostAgent(layer opencode.Layer) *Agent {
	file := layer.Agent
	if layer.Err != nil || file.Quirk != nil {
		cause := layer.Err
		if cause == nil {
			cause = file.Quirk
		}
		problem := opencode.FrontmatterProblem(layer.Path, cause)
		errors.As(cause, &problem)
		data, _ := r.Read(layer.Path)
		agent := r.unreadableAgent(file.Name, layer.Path, owned.InPlace)
		if agent.declares = allowlist.IsMentioned(data); !agent.declares && !agent.Managed {
			problem.Severity = finding.Warning
		}
		agent.findings = []finding.Finding{problem}
		return agent
	}
	agent := r.describedAgent(file.Name, layer.Path, owned.InPlace, file.Document)
	agent.Managed, agent.sendsList = agent.declares, agent.declares
	var problems []finding.Finding
	agent.InFile, problems = opencode.OwnRules(layer.Path, file.Fields)
	problems = append(problems, r.damage(file.Name, layer.Path, owned.InPlace, file.Document)...)
	if len(problems) > 0 {
		data, _ := r.Read(layer.Path)
		unreadable := r.unreadableAgent(file.Name, layer.Path, owned.InPlace, append(problems, agent.findings...)...)
		// Another's agent is the doctor's affair.
		if unreadable.declares = agent.declares || allowlist.IsMentioned(data); unreadable.declares || unreadable.Managed {
			return unreadable
		}
	}
	if name := file.NameOn(permissions.V1); name != agent.Name && agent.Managed {
		agent.Alias = name
		agent.findings = append(agent.findings, finding.AgentName.At(layer.Path, file.Fields.Member("name").Line(),
			"OpenCode 1 calls this agent "+name+" and OpenCode 2 calls it "+agent.Name+", so both names get its rules"))
	}
	return agent
}
