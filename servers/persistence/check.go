package persistence

import (
	"time"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

// Check reports on the databases that a server started with env and options
// would use, and on live data in those that it would pass over. It changes no file.
func Check(env paths.Env, options tool.Options) []finding.Finding {
	const repair = "Nothing to do: no tool searches it, and a write that it hinders rebuilds it."
	var findings []finding.Finding
	if global, err := globalPath(env, options); err == nil {
		findings = database.Diagnose(global, format(), mirror().Sound, repair)
	}
	project := env.Project()
	used := projectPlace(env, project, options).path
	findings = append(findings, database.Diagnose(used, format(), mirror().Sound, repair)...)
	for _, other := range existing(env, project, projectFile) {
		if paths.Same(other, used) {
			continue
		}
		count, err := database.Inspect(other, countLive)
		if err != nil {
			unreadable := database.Finding(other, err)
			unreadable.Severity = finding.Warning
			findings = append(findings, unreadable)
		} else if count > 0 {
			findings = append(findings, finding.DataNotInUse.Atf(other, 0,
				"holds %s (checkpoints or active goals), but this project uses %s", phrase.Count(count, "live row"), env.Short(used)))
		}
	}
	return findings
}

func countLive(conn *sqlite.Conn) (int, error) {
	checkpoints, err := database.Int(conn, "SELECT count(*) FROM kv_store WHERE namespace GLOB 'checkpoint:*' AND "+live, instant(time.Now()))
	if err != nil {
		return 0, err
	}
	if has, err := database.Has(conn, "pantheon_goals"); !has {
		return int(checkpoints), err
	}
	goals, err := database.Int(conn, "SELECT count(*) FROM pantheon_goals WHERE status = 'active'")
	return int(checkpoints + goals), err
}
