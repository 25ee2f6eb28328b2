package doctor_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
)

func TestEntriesWhoseServiceIsDownAreNoticed(t *testing.T) {
	t.Parallel()
	c := newClinic(t)
	expect := func(code string, present bool) {
		t.Helper()
		doctor := exec.Command(hosttest.Pantheon(t), "doctor", "--json")
		doctor.Dir, doctor.Env = c.env.Dir, c.env.Vars
		report, _ := doctor.Output() // it exits with 1 when it finds a problem
		if text := string(report); strings.Contains(text, `"`+code+`"`) != present || strings.Contains(text, "server-failed") || !strings.Contains(text, "findings") {
			t.Errorf("want %s to be present (%v) in %s", code, present, text)
		}
	}
	hosttest.StopServiceAtEnd(t, c.env)
	c.run("service", "start", "--listen", "127.0.0.1:0")
	c.run("install", "--global", "--transport", "http")
	expect("service-root", true)
	c.run("service", "root", "add", "here", ".")
	expect("service-root", false)
	expect("service-down", false)
	c.run("service", "stop")
	expect("service-down", true)
}
