package launch

import (
	"slices"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/mcp/tool"
)

func parse(t *testing.T, line string) Command {
	t.Helper()
	command, ok := Parse(strings.Fields(line))
	if !ok {
		t.Fatalf("%s is not read", line)
	}
	return command
}

func TestEditingOneFlagKeepsTheOthersAsTyped(t *testing.T) {
	for _, c := range []struct{ before, value, after string }{
		{"--global-db=/a -v", "full", "--global-db=/a -v --toolset full"},
		{"--toolset=full -v", "full", "--toolset=full -v"},
		{"--toolset default -v --toolset=full", "", "-v"},
		{"--scripts-dir --toolset", "", "--scripts-dir --toolset"},
	} {
		got := parse(t, "p serve memory "+c.before).With(Toolset, c.value)
		if strings.Join(got.Words(), " ") != "p serve memory "+c.after {
			t.Errorf("%s with %q: %v", c.before, c.value, got.Words())
		}
	}
}

func TestOptionsSurviveTheCommandLine(t *testing.T) {
	command := parse(t, `C:\bin\Pantheon.exe serve persistence --project-db=a --agent zeus --global-db b --project-db c --toolset`)
	options, others := command.Options()
	if options != (tool.Options{ProjectDB: "c", GlobalDB: "b"}) || !slices.Equal(others, []string{"--agent", "zeus", "--toolset"}) {
		t.Errorf("got %+v and %v", options, others)
	}
	if !command.NamesPantheon() || !command.Serves("pantheon-persistence") || command.Serves("pantheon-memory") {
		t.Errorf("%+v is not recognised", command)
	}
	if _, ok := Parse([]string{"pantheon", "doctor", "memory"}); ok {
		t.Error("another command is taken for a server")
	}
}
