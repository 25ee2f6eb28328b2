package process

import (
	"fmt"
	"time"
)

// Identity names one process for good, and can be stored.
type Identity struct {
	PID   int    `json:"pid"`
	Birth string `json:"birth"` // the system's own record of the start; only compared
}

// Info describes a running process. What the system will not tell is left zero.
type Info struct {
	Identity
	Parent  int
	Started time.Time
	Args    []string
	Program string // a path from which its executable can be read
	Memory  int64  // resident bytes
	Dir     string // working directory

	session int // 0 where the system has none
}

// List returns the running processes.
func List() ([]Info, error) {
	all, err := table()
	for i := range all {
		describe(&all[i])
	}
	return all, err
}

// Find returns the process with the given id, if one is running.
func Find(pid int) (Info, bool) {
	info, ok := entry(pid)
	if ok {
		describe(&info)
	}
	return info, ok
}

// Running reports whether this very process, not a later one with its id, still runs.
func (id Identity) Running() bool {
	info, ok := entry(id.PID)
	return ok && id.PID > 0 && info.Identity == id
}

// Stop asks the process to end, and after the grace kills it and its
// descendants. Windows cannot ask another console's process, so there it is
// killed at once. A process that has already ended is no error.
func (id Identity) Stop(grace time.Duration) error {
	if !id.Running() {
		return nil
	}
	if terminate(id.PID) == nil && id.Await(grace) {
		return nil
	}
	all, _ := table() // without it, the process itself is still ended
	for _, member := range family(all, func(p Info) bool { return p.Identity == id }) {
		if member.Running() {
			kill(member.PID)
		}
	}
	if id.Running() {
		kill(id.PID)
	}
	if !id.Await(2 * time.Second) {
		return fmt.Errorf("cannot end process %d; does it belong to another user?", id.PID)
	}
	return nil
}

// Await reports whether the process ended within the time.
func (id Identity) Await(limit time.Duration) bool {
	for deadline := time.Now().Add(limit); id.Running(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// family returns the processes that are founders, and all their descendants.
func family(all []Info, founder func(Info) bool) []Info {
	var members []Info
	children := map[int][]Info{}
	for _, p := range all {
		if founder(p) {
			members = append(members, p)
		} else {
			children[p.Parent] = append(children[p.Parent], p)
		}
	}
	for i := 0; i < len(members); i++ {
		for _, child := range children[members[i].PID] {
			// On Windows an orphan keeps naming its parent's id, which a younger process may now have.
			if !child.Started.Before(members[i].Started) {
				members = append(members, child)
			}
		}
		delete(children, members[i].PID)
	}
	return members
}
