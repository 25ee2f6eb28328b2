// Package launch reads and writes the command line that starts a server,
// `PROGRAM serve SERVER ARGUMENTS…`. It touches no file.
package launch

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pantheon/pantheon/internal/mcp/tool"
)

// Program starts Pantheon where it is on PATH.
const Program = "pantheon"

// The flags of `pantheon serve`.
const (
	Agent      = "--agent"
	GlobalDB   = "--global-db"
	Memory     = "--memory"
	ProjectDB  = "--project-db"
	ScriptsDir = "--scripts-dir"
	Toolset    = "--toolset"

	RequireSandbox = "--require-sandbox" // takes no value
)

// Command keeps its arguments as they were typed, so that editing one flag leaves the others alone.
type Command struct {
	Program, Server string
	Arguments       []string
}

// New is the command that runs a server.
func New(program, server string, arguments ...string) Command {
	return Command{program, server, arguments}
}

// Parse takes any program that is told to serve; NamesPantheon and Serves say whose it is.
func Parse(words []string) (Command, bool) {
	if len(words) < 3 || words[1] != "serve" {
		return Command{}, false
	}
	return New(words[0], words[2], words[3:]...), true
}

// Words are the command line.
func (c Command) Words() []string {
	return append([]string{c.Program, "serve", c.Server}, c.Arguments...)
}

// Base is the last part of a path of any system.
func Base(file string) string { return file[strings.LastIndexAny(file, `/\`)+1:] }

// NamesPantheon goes by the program's file name alone.
func (c Command) NamesPantheon() bool {
	return strings.HasPrefix(strings.ToLower(Base(c.Program)), Program)
}

// Serves reports whether this is the server that a config knows under key.
func (c Command) Serves(key string) bool { return key == tool.Server{Name: c.Server}.Key() }

// Argument is one of the flags with its value, or any other word, which has no Flag.
type Argument struct {
	Flag, Value string
	Words       []string
}

// Split pairs each flag that takes a value with it, be it joined by = or the next word.
func Split(words []string) (arguments []Argument) {
	for len(words) > 0 {
		flag, value, joined := strings.Cut(words[0], "=")
		length := 1
		switch known := flag == Agent || Fields(&tool.Options{})[flag] != nil; {
		case known && !joined && len(words) > 1:
			value, length = words[1], 2
		case !known || !joined:
			flag, value = "", ""
		}
		arguments, words = append(arguments, Argument{flag, value, words[:length]}), words[length:]
	}
	return arguments
}

// Flag is the last value that the command gives a flag.
func (c Command) Flag(flag string) (value string) {
	for _, argument := range Split(c.Arguments) {
		if argument.Flag == flag {
			value = argument.Value
		}
	}
	return value
}

// With gives a flag that value, or with "" takes it out.
func (c Command) With(flag, value string) Command {
	if value != "" && c.Flag(flag) == value {
		return c
	}
	edited := New(c.Program, c.Server)
	for _, argument := range Split(c.Arguments) {
		if argument.Flag != flag {
			edited.Arguments = append(edited.Arguments, argument.Words...)
		}
	}
	if value != "" {
		edited.Arguments = append(edited.Arguments, flag, value)
	}
	return edited
}

// ToolsetFor is the toolset to start a server with: "" where it would add no tool.
func ToolsetFor(server tool.Server, toolset string) string {
	if len(server.ToolNames(toolset)) == len(server.ToolNames("")) {
		return ""
	}
	return toolset
}

// MemoryFor is the choice of memory to start a server with: "" for one that keeps none.
func MemoryFor(server tool.Server, memory string) string {
	if server.Name != "memory" {
		return ""
	}
	return memory
}

// Fields maps each flag to its place in the options.
func Fields(o *tool.Options) map[string]*string {
	return map[string]*string{ProjectDB: &o.ProjectDB, GlobalDB: &o.GlobalDB, ScriptsDir: &o.ScriptsDir, Toolset: &o.Toolset, Memory: &o.Memory}
}

// Options are what the command tells its server, and the words that are none of them.
func (c Command) Options() (options tool.Options, others []string) {
	for _, argument := range Split(c.Arguments) {
		if field := Fields(&options)[argument.Flag]; field != nil {
			*field = argument.Value
		} else if on, is := requiresSandbox(argument.Words[0]); is {
			options.RequireSandbox = on
		} else {
			others = append(others, argument.Words...)
		}
	}
	return options, others
}

// WithOptions gives each flag its value in the options.
func (c Command) WithOptions(options tool.Options) Command {
	fields := Fields(&options)
	for _, flag := range slices.Sorted(maps.Keys(fields)) {
		c = c.With(flag, *fields[flag])
	}
	return c.requiringSandbox(options.RequireSandbox)
}

func (c Command) requiringSandbox(on bool) Command {
	if options, _ := c.Options(); options.RequireSandbox == on {
		return c
	}
	c.Arguments = slices.DeleteFunc(slices.Clone(c.Arguments), func(word string) bool {
		_, is := requiresSandbox(word)
		return is
	})
	if on {
		c.Arguments = append(c.Arguments, RequireSandbox)
	}
	return c
}

// WithSandboxChoice adds that flag or takes it out, for the server that runs scripts, where a choice was made.
func (c Command) WithSandboxChoice(choice *bool) Command {
	if choice == nil || c.Server != "code-mode" {
		return c
	}
	return c.requiringSandbox(*choice)
}

// requiresSandbox reads a word as the command line's parser does, which also takes one dash.
func requiresSandbox(word string) (on, is bool) {
	flag, value, joined := strings.Cut(word, "=")
	on, _ = strconv.ParseBool(value)
	return on || !joined, flag == RequireSandbox || flag == RequireSandbox[1:]
}
