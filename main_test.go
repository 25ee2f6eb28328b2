package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"pantheon": main})
}

// Each script gets $WORK/home as its HOME and finds pantheon on PATH.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "script"),
		RequireExplicitExec: true,
		UpdateScripts:       os.Getenv("UPDATE_GOLDEN") != "",
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, "home")
			env.Setenv("HOME", home)
			env.Setenv("USERPROFILE", home)
			env.Setenv("PANTHEON_TEST_MODEL", os.Getenv("PANTHEON_TEST_MODEL"))
			return os.MkdirAll(home, 0o755)
		},
		Condition: func(name string) (bool, error) {
			if name != "model" {
				return false, errors.New("unknown condition " + name)
			}
			return os.Getenv("PANTHEON_TEST_MODEL") != "", nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits is `exits CODE COMMAND...`: like exec, but it wants that very exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("exit code %d, want %d", got, want)
	}
}

// The `console` blocks of these pages are typed into one shell in an empty HOME, and must print what they show.
// A block whose fence ends in title="FILE" is saved as that file.
func TestTheManualsExamples(t *testing.T) {
	fenced := regexp.MustCompile("(?ms)^```(\\w*)(?: title=\"([^\"]+)\")?\n(.*?)^```$")
	for _, page := range []string{"README.md", "docs/quick-start.md"} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			reader := newReader(t)
			for _, block := range fenced.FindAllStringSubmatch(strings.ReplaceAll(string(text), "\r\n", "\n"), -1) {
				if language, file, body := block[1], block[2], block[3]; file != "" {
					reader.save(file, body)
				} else if language == "console" {
					reader.follow(body)
				}
			}
			if reader.typed == 0 {
				t.Error("the page has no console block")
			}
		})
	}
}

// reader is someone who follows a page of the manual.
type reader struct {
	*testing.T
	shell  *interp.Runner
	screen bytes.Buffer
	typed  int
}

func newReader(t *testing.T) *reader {
	r, home := &reader{T: t}, t.TempDir()
	env := expand.ListEnviron("HOME="+home, "USERPROFILE="+home, "PATH="+os.Getenv("PATH"), "SYSTEMROOT="+os.Getenv("SYSTEMROOT"),
		"GIT_AUTHOR_NAME=reader", "GIT_COMMITTER_NAME=reader", "EMAIL=reader@example.com", "GIT_CONFIG_NOSYSTEM=1")
	var err error
	if r.shell, err = interp.New(interp.Dir(home), interp.Env(env), interp.StdIO(nil, &r.screen, &r.screen)); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *reader) save(file, text string) {
	if err := os.WriteFile(filepath.Join(r.shell.Dir, file), []byte(text), 0o644); err != nil {
		r.Fatal(err)
	}
}

// follow runs each `$ command`. One may fail only where the next shows its exit code.
func (r *reader) follow(block string) {
	steps := strings.Split("\n"+block, "\n$ ")[1:]
	for i, step := range steps {
		command, shown, _ := strings.Cut(step, "\n")
		program, err := syntax.NewParser().Parse(strings.NewReader(command), "")
		if err != nil {
			r.Fatal(err)
		}
		r.screen.Reset()
		r.typed++
		err = r.shell.Run(r.Context(), program.Stmts[0])
		mayFail := i+1 < len(steps) && strings.HasPrefix(steps[i+1], "echo $?")
		if err != nil && !mayFail || !shows(shown, r.screen.String()) {
			r.Fatalf("$ %s\n%s(error: %v)\nThe page shows:\n%s", command, &r.screen, err, shown)
		}
	}
}

// shows compares word by word, since a terminal wraps lines. … stands for any text, and the config's lines may move.
func shows(shown, printed string) bool {
	configLine := regexp.MustCompile(`opencode\.json:\d+`)
	words := func(text string) string {
		return strings.Join(strings.Fields(configLine.ReplaceAllString(filepath.ToSlash(text), "opencode.json:N")), " ")
	}
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(words(shown)), "…", ".*") + "$").MatchString(words(printed))
}
