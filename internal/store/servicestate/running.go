package servicestate

import (
	"fmt"
	"os"
	"time"

	"github.com/pantheon/pantheon/internal/sys/process"
)

// Part is one of the service's two processes.
type Part string

// The Monitor, which `service start` leaves in the background, restarts the Server.
const (
	Server  Part = "service"
	Monitor Part = "monitor"
)

// Record is what a process says of itself while it runs.
type Record struct {
	versioned
	Process    process.Identity `json:"process"`
	Started    time.Time        `json:"started_at"`
	URL        string           `json:"url,omitempty"`
	PublicURL  string           `json:"public_url,omitempty"`
	TokensOnly bool             `json:"tokens_only,omitempty"`
	Release    string           `json:"release,omitempty"`
}

func (r Part) file() string { return string(r) + ".json" }

// Running returns the record of the process in a part, if that very process still runs.
func (f Folder) Running(part Part) (Record, bool) {
	var record Record
	if f.read(part.file(), &record) != nil || !record.Process.Running() {
		return Record{}, false
	}
	return record, true
}

// Claim makes this process the only one in a part, until release.
func (f Folder) Claim(part Part) (release func(), err error) {
	lock, err := f.lockFile(string(part))
	if err != nil {
		return nil, err
	}
	if taken, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !taken {
		return nil, fmt.Errorf("the service is already running; see `pantheon service status`, or end it with `pantheon service stop`")
	}
	return func() {
		_ = os.Remove(f.Path(part.file()))
		_ = lock.Close()
	}, nil
}

// Announce records this process in the part that it has claimed.
func (f Folder) Announce(part Part, record Record) error {
	self, _ := process.Find(os.Getpid())
	record.Version, record.Process, record.Started = formatVersion, self.Identity, time.Now().UTC().Truncate(time.Second)
	return f.write(part.file(), record)
}

// Address describes the running service, or else the one that service.yaml would start.
func (f Folder) Address() (Record, error) {
	if record, ok := f.Running(Server); ok {
		return record, nil
	}
	settings, err := f.Settings()
	return Record{URL: settings.URL(settings.Listen), PublicURL: settings.PublicURL, TokensOnly: settings.TokensOnly()}, err
}

// LeftRecord reports whether a process got as far as serving, and then ended without tidying up.
func (f Folder) LeftRecord(pid int) bool {
	var record Record
	return f.read(Server.file(), &record) == nil && record.Process.PID == pid
}
