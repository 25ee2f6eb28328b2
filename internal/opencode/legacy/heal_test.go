package legacy

import (
	"testing"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

func TestOnlyAnEntryInAnotherHostsWordsIsTranslated(t *testing.T) {
	const old = `{"command":"python3","args":["scripts/memory_mcp.py","-v"],"env":{"A":"${B}"},"timeout":30}`
	for key, want := range map[string]string{
		"mcpServers": `{"type":"local","command":["p","serve","memory","--toolset","full"],"environment":{"A":"{env:B}"},"timeout":30000}`,
		"mcp":        `{"type":"local","command":["p","serve","memory","--toolset","full"],"env":{"A":"${B}"},"timeout":30}`,
	} {
		entry := opencode.Entries(jsonc.FromJSON(`{"` + key + `":{"pantheon-memory":` + old + `}}`))[0]
		python, _ := RecogniseEntry(entry)
		findings := python.Heal(entry, "p", "--toolset", "full").In("opencode.json")
		if got := entry.Value.JSON(); got != want {
			t.Errorf("%s: got %s", key, got)
		}
		if !finding.OptionDropped.In(findings) || finding.TimeoutUnit.In(findings) != (key == "mcpServers") {
			t.Errorf("%s: got %v", key, findings)
		}
	}
}
