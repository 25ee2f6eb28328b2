package servicestate

import (
	"fmt"

	"github.com/pantheon/pantheon/internal/forge"
)

// MaxTimeoutSeconds is the longest that an agent may be given for one piece of work.
const MaxTimeoutSeconds = 24 * 60 * 60

// Team is the section of service.yaml for the tools that put agents to work.
type Team struct {
	OpenCode           string       `yaml:"opencode" json:"-"` // the executable; by default the first on PATH
	MaxAsks            int          `yaml:"max_asks" json:"max_asks"`
	MaxRunningTasks    int          `yaml:"max_running_tasks" json:"max_running_tasks"`
	MaxQueuedTasks     int          `yaml:"max_queued_tasks" json:"max_queued_tasks"`
	AskTimeoutSeconds  int          `yaml:"ask_timeout_seconds" json:"ask_timeout_seconds"`
	TaskTimeoutSeconds int          `yaml:"task_timeout_seconds" json:"task_timeout_seconds"`
	KeepDays           int          `yaml:"keep_days" json:"keep_days"`
	Forges             []forge.Site `yaml:"forges" json:"forges,omitempty"`
}

func defaultTeam() Team {
	return Team{MaxAsks: 8, MaxRunningTasks: 2, MaxQueuedTasks: 100, AskTimeoutSeconds: 300, TaskTimeoutSeconds: 3600, KeepDays: 90}
}

// checkTeam reports the first setting of the team that is wrong, with its key.
func (s Settings) checkTeam() (key string, err error) {
	for _, number := range []struct {
		key         string
		value, most int
	}{
		{"max_asks", s.Team.MaxAsks, 64},
		{"max_running_tasks", s.Team.MaxRunningTasks, 64},
		{"max_queued_tasks", s.Team.MaxQueuedTasks, 10_000},
		{"ask_timeout_seconds", s.Team.AskTimeoutSeconds, MaxTimeoutSeconds},
		{"task_timeout_seconds", s.Team.TaskTimeoutSeconds, MaxTimeoutSeconds},
		{"keep_days", s.Team.KeepDays, 3650},
	} {
		if number.value < 1 || number.value > number.most {
			return number.key, fmt.Errorf("team.%s must be from 1 to %d, not %d", number.key, number.most, number.value)
		}
	}
	for _, site := range s.Team.Forges {
		if err := site.Check(); err != nil {
			return "forges", err
		}
	}
	return "", nil
}
