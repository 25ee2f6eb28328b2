package hostrun

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/sys/paths"
)

func TestAnAgentIsRefusedOnlyWhenTheFilesRuleItOut(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{".opencode/agents/scout.md", "Look around.", "<nil>"},
		{"~/.config/opencode/opencode.json", `{"agent": {"scout": {}}}`, "<nil>"},
		{"opencode.json", `{"plugin": ["more-agents"]}`, "<nil>"},
		{".opencode/plugins/more-agents.js", "export default {}", "<nil>"},
		{"opencode.json", `{"agent": `, "<nil>"},
		{".opencode/agents/scoot.md", "Look around.", `did you mean "scoot"`},
		{"opencode.json", `{"agent": {"scout": {"disable": true}}}`, "no agent"},
		{".opencode/plugins/pantheon-session.js", "export default {}", "`pantheon install`"},
	} {
		home := t.TempDir()
		env := paths.Env{Dir: t.TempDir(), Vars: []string{"HOME=" + home, "USERPROFILE=" + home}}
		write(t, env.Abs(c.file), c.text)
		if got := fmt.Sprint(CheckAgent(env, "scout")); !strings.Contains(got, c.want) {
			t.Errorf("%s with %s: got %s, want %s", c.file, c.text, got, c.want)
		}
	}
}
