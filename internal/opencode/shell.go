package opencode

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxCommandLine is the most that Linux passes to a shell as one argument.
const maxCommandLine = 128 << 10

// shellReading is how a host divides a command line into what it judges.
type shellReading struct {
	// seesRedirects says that every redirection is in some command's text. Otherwise only
	// the first command of a chain or pipe has those that follow it, and the others go unjudged.
	seesRedirects bool
	// seesTests says that [ … ] is a command.
	seesTests bool
	// fileCommands have their arguments checked against the outside gate.
	fileCommands []string
	// onlyFolders says that such an argument is taken for a folder, and that cd is a command when its argument is not known.
	onlyFolders bool
}

var folderCommands = []string{"cd", "chdir", "popd", "pushd"}

// splitter reads one command line.
type splitter struct {
	shellReading
	line            string
	commands, paths []string
	// later are the statements that are not the first of their chain, and timed gives the start of a `time` before one.
	later map[*syntax.Stmt]bool
	timed map[*syntax.Stmt]uint
}

// split gives each command of a line as it was typed, at any depth, and the paths that the host sees in them.
func (r shellReading) split(line string) (commands, paths []string, _ error) {
	if len(line) > maxCommandLine {
		return nil, nil, fmt.Errorf("the command line is longer than the limit of %d KiB", maxCommandLine>>10)
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil, nil, fmt.Errorf("cannot tell how OpenCode divides this command line (%w); correct its syntax", err)
	}
	s := &splitter{shellReading: r, line: line, later: map[*syntax.Stmt]bool{}, timed: map[*syntax.Stmt]uint{}}
	syntax.Walk(file, func(node syntax.Node) bool {
		if statement, ok := node.(*syntax.Stmt); ok {
			s.statement(statement)
		}
		return true
	})
	return s.commands, s.paths, nil
}

func (s *splitter) statement(statement *syntax.Stmt) {
	switch command := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		s.later[command.X], s.later[command.Y] = s.later[statement] || statement.Negated, true
		if start, timed := s.timed[statement]; timed {
			s.timed[command.X] = start
		}
	case *syntax.TimeClause:
		s.later[command.Stmt], s.timed[command.Stmt] = s.later[statement], command.Pos().Offset()
	case *syntax.LetClause:
		s.add(statement)
		return
	case *syntax.CallExpr:
		if len(command.Args) > 0 {
			if s.isJudged(command.Args) {
				s.add(statement)
			}
			return
		}
	}
	if redirects := statement.Redirs; s.seesRedirects && len(redirects) > 0 {
		s.commands = append(s.commands, s.line[redirects[0].Pos().Offset():s.endOf(redirects[len(redirects)-1])])
	}
}

func (s *splitter) add(statement *syntax.Stmt) {
	start, end := statement.Cmd.Pos().Offset(), statement.Cmd.End().Offset()
	if at, timed := s.timed[statement]; timed {
		start = at
	}
	for _, redirect := range statement.Redirs {
		start = min(start, redirect.Pos().Offset())
		if s.seesRedirects || !s.later[statement] && !statement.Negated || redirect.Op == syntax.WordHdoc {
			end = max(end, s.endOf(redirect))
		}
	}
	s.commands = append(s.commands, strings.TrimSpace(s.line[start:end]))
}

func (s *splitter) endOf(redirect *syntax.Redirect) uint {
	return min(redirect.End().Offset(), uint(len(s.line)))
}

func (s *splitter) text(word *syntax.Word) string {
	return s.line[word.Pos().Offset():word.End().Offset()]
}

// isJudged notes a command's paths, and reports whether the rules for commands are asked about it.
func (s *splitter) isJudged(words []*syntax.Word) bool {
	name := s.text(words[0])
	if s.onlyFolders && (name == "command" || name == "builtin") && len(words) > 1 && slices.Contains(folderCommands, s.text(words[1])) {
		s.isJudged(words[1:])
		return true
	}
	moves, known := slices.Contains(folderCommands, name), len(words) > 1
	if !moves && !slices.Contains(s.fileCommands, name) {
		return name != "unset" && (name != "[" || s.seesTests)
	}
	for _, word := range words[1:] {
		path, whole := literalPath(s.text(word))
		if known = known && whole; path != "" && (whole || !s.onlyFolders) && (name != "chmod" || path[0] != '+') {
			s.paths = append(s.paths, path)
		}
	}
	return !moves || s.onlyFolders && !known
}

// literalPath is as much of an argument as is known without running anything.
func literalPath(word string) (path string, whole bool) {
	if len(word) > 1 && (word[0] == '"' || word[0] == '\'') && word[len(word)-1] == word[0] {
		word = word[1 : len(word)-1]
	}
	path = word
	if glob := strings.IndexAny(word, "?*["); glob >= 0 {
		path = word[:glob]
	}
	if strings.HasPrefix(path, "-") || strings.ContainsAny(path, "$`<>") {
		return "", false
	}
	return path, path == word
}
