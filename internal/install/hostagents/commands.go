package hostagents

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

const allArguments = "$ARGUMENTS"

// command is a slash command of OpenCode's. Without an agent it runs in the main session.
type command struct {
	name, description, body string
	agent                   member
}

func (e *edition) writeCommand(file owned.File) {
	c := command{name: strings.TrimSuffix(file.Path, ".md")}
	doc, err := frontmatter.Parse(file.Data)
	if err != nil {
		e.leaveOut(c, "its frontmatter cannot be read")
		return
	}
	c.description, c.body = phrase.OneLine(doc.Fields.Get("description").Text()), strings.TrimSpace(strings.ReplaceAll(doc.Body, "\r\n", "\n"))
	agent := doc.Fields.Get("agent").Text()
	if at := slices.IndexFunc(e.agents, func(m member) bool { return m.name == agent }); at >= 0 {
		c.agent = e.agents[at]
	} else if agent != "" && agent != "build" {
		e.leaveOut(c, "the host lacks its agent")
		return
	}
	e.command(e, c)
}

func (e *edition) leaveOut(c command, why string) {
	e.tightened("/"+c.name, "", "there is no %s, since "+why)
}

func (e *edition) addCommand(path string, data []byte) {
	e.files = append(e.files, owned.File{Path: path, Data: data, Noun: "command"})
}

func position() *regexp.Regexp { return regexp.MustCompile(`\$[1-9][0-9]?`) }

// needsOpenCode reports whether a command takes its arguments one by one, or fills in a program's output.
func (c command) needsOpenCode() bool {
	return position().MatchString(c.body) || strings.Contains(c.body, "!`")
}

// claudeCommand runs in its agent, with that one's tools. No agent may start it, since that would be a way to delegate.
func claudeCommand(e *edition, c command) {
	hidden := slices.ContainsFunc(e.team.skills, func(skill owned.File) bool { return skill.Path == c.name+"/SKILL.md" })
	if hidden {
		c.name += "-run"
	}
	path := e.path("commands/" + c.name + ".md")
	if hidden {
		e.tightened("/"+c.name, path, "a skill would hide a command of its name, so type %s")
	}
	var h header
	h.set("description", word(c.description))
	if h.set("disable-model-invocation", "true"); c.agent.name != "" {
		h.set("context", "fork")
		h.set("agent", word(c.agent.name))
	}
	// Claude Code counts from 0.
	e.addCommand(path, h.above(position().ReplaceAllStringFunc(c.body, func(number string) string {
		n, _ := strconv.Atoi(number[1:]) // they are digits
		return allArguments + "[" + strconv.Itoa(n-1) + "]"
	})))
}

// geminiCommand can only ask the main session to hand the work on.
func geminiCommand(e *edition, c command) {
	if c.needsOpenCode() || strings.Contains(c.body, "!{") || strings.Contains(c.body, "@{") {
		e.leaveOut(c, "the host would read its placeholders otherwise")
		return
	}
	path, prompt := e.path("commands/"+c.name+".toml"), strings.ReplaceAll(c.body, allArguments, "{{args}}")
	switch {
	case c.agent.primary:
		prompt = "Lead this work as " + c.agent.name + " would: give each part to the subagent that fits, with `invoke_agent`, and change nothing yourself.\n\n" + prompt
	case c.agent.name != "":
		prompt = "Give this to the subagent " + c.agent.name + " with `invoke_agent`, along with what it needs from our conversation. Do none of it yourself.\n\n" + prompt
	}
	if c.agent.name != "" {
		e.unheld("", path, "", "a command runs in the main session, with all its tools, and only asks it to call the agents")
	}
	data, _ := toml.Marshal(struct { // strings always can be
		Description string `toml:"description,omitempty"`
		Prompt      string `toml:"prompt,multiline"`
	}{c.description, prompt + "\n"})
	e.addCommand(path, append([]byte(notice), data...))
}

// copilotCommand is a prompt file, which VS Code follows with what the user has typed.
func copilotCommand(e *edition, c command) {
	switch {
	case e.state.Scope.Global:
		e.leaveOut(c, "only a project can have prompt files")
		return
	case c.needsOpenCode() || strings.Contains(c.name, "/"):
		e.leaveOut(c, "a prompt file has no such placeholders or folders")
		return
	}
	var h header
	if h.set("description", word(c.description)); c.agent.name != "" {
		h.set("agent", word(c.agent.name))
	}
	path, body := e.path("prompts/"+c.name+".prompt.md"), strings.TrimSpace(strings.TrimSuffix(c.body, allArguments))
	e.tightened("", path, "the commands are prompt files, which only VS Code reads")
	e.addCommand(path, h.above(strings.ReplaceAll(body, allArguments, "${input:arguments}")))
}
