package planning

import (
	"strings"

	"github.com/pantheon/pantheon/internal/text/phrase"
)

// Count notes one of several like changes, so that fourteen agents take one line.
func Count(p *Plan, verb, noun string) { p.counts[Step{verb, noun}]++ }

// ForgetCounts is for changes that the plan has taken back.
func ForgetCounts(p *Plan) { clear(p.counts) }

// ReportCounts makes steps of what has been counted so far.
func ReportCounts(p *Plan) {
	for _, verb := range []string{"added", "updated", "replaced", "removed", "restored"} {
		var counts []string
		for _, noun := range []string{"server", "agent", "skill", "command", "plugin", "file"} {
			if n := p.counts[Step{verb, noun}]; n > 0 {
				counts = append(counts, phrase.Count(n, noun))
			}
		}
		if len(counts) > 0 {
			p.Did(verb, "%s", strings.Join(counts, ", "))
		}
	}
	clear(p.counts)
}
