package owned

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/allowlist"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/text/textfile"
	"github.com/pantheon/pantheon/permissions"
)

const (
	lockVersion = 1
	lockReason  = "the record of what Pantheon wrote"
)

// Lock is pantheon.lock: the choices made in a scope, and all that Pantheon wrote
// there. Paths are from the scope's root, so that a team can commit it.
type Lock struct {
	Version int `json:"version"`
	// Choices is nil until `pantheon install` has run.
	Choices *Choices `json:"choices,omitempty"`
	// Config is the file that takes new entries and rules.
	Config  string                   `json:"config,omitempty"`
	Agents  map[string]AgentRecord   `json:"agents,omitempty"`
	Servers map[string]AddedServer   `json:"servers,omitempty"`
	Files   map[string]fileRecord    `json:"files,omitempty"`
	Folders []string                 `json:"folders,omitempty"`
	Configs map[string]*configRecord `json:"configs,omitempty"`
	// Grants are the added servers' tools for agents that have no file here, such as build.
	Grants   map[string]allowlist.List `json:"grants,omitempty"`
	Prepared map[string]preparation    `json:"prepared,omitempty"`
	Plugins  map[string]PluginRecord   `json:"plugins,omitempty"`
	Hosts    map[string]HostRecord     `json:"hosts,omitempty"`

	settings Settings
}

// lockFile is the whole of the file.
type lockFile struct {
	*Lock
	*Settings
}

// Choices are the flags that later installs keep.
type Choices struct {
	Builtin bool             `json:"builtin"`
	Pack    string           `json:"pack,omitempty"`
	Form    permissions.Host `json:"opencode_version,omitempty"` // 0 follows the file
	NoMCP   bool             `json:"no_mcp,omitempty"`
	Toolset string           `json:"toolset,omitempty"`
	// Transport is HTTP, or "" for stdio.
	Transport string `json:"transport,omitempty"`
	// Foreign are those of our names that someone else's entry had first.
	Foreign []string `json:"foreign_entries,omitempty"`
}

// ReadLock gives an empty lock for a scope that has none.
func ReadLock(plan *planning.Plan) (*Lock, error) {
	file := plan.Scope.LockPath()
	data, err := plan.Read(file)
	if err != nil {
		return nil, err
	}
	lock := &Lock{Version: lockVersion}
	if data != nil {
		data = textfile.Decode(data)
		err = json.Unmarshal(data, &lockFile{lock, &lock.settings})
	}
	lock.prepare()
	if lock.Version > lockVersion {
		return nil, finding.LockNewer.Atf(file, 0, "was written by a newer Pantheon (format %d)", lock.Version)
	}
	if err == nil {
		err = lock.validate(plan.Scope)
	}
	if err != nil {
		return nil, DamagedLock(file, data, err)
	}
	return lock, nil
}

// DamagedLock is the finding for a lock that cannot be used.
func DamagedLock(file string, data []byte, cause error) finding.Finding {
	damage := finding.LockDamaged.At(file, 0, "cannot be read: "+cause.Error())
	var syntax *json.SyntaxError
	if errors.As(cause, &syntax) {
		damage.Line = 1 + bytes.Count(data[:syntax.Offset], []byte("\n"))
	}
	return damage
}

// prepare makes the maps that the file leaves out or gives as null.
func (l *Lock) prepare() {
	l.Agents, l.Servers = orMap(l.Agents, map[string]AgentRecord{}), orMap(l.Servers, map[string]AddedServer{})
	l.Files, l.Configs = orMap(l.Files, map[string]fileRecord{}), orMap(l.Configs, map[string]*configRecord{})
	l.Grants, l.Prepared = orMap(l.Grants, map[string]allowlist.List{}), orMap(l.Prepared, map[string]preparation{})
	l.settings.PluginWords = orMap(l.settings.PluginWords, map[string]string{})
	maps.DeleteFunc(l.Configs, func(_ string, record *configRecord) bool { return record == nil })
}

func orMap[V any](m, fallback map[string]V) map[string]V {
	if m == nil {
		return fallback
	}
	return m
}

func (l *Lock) choices() Choices {
	return *cmp.Or(l.Choices, l.settings.Team, &Choices{})
}

func (l *Lock) isEmpty() bool {
	return l.Choices == nil && len(l.Agents)+len(l.Servers)+len(l.Files)+len(l.Configs)+len(l.Plugins)+len(l.Hosts)+len(l.settings.HostAgents) == 0
}

// Forget empties the lock, but for the folders that are still to be removed.
func (s *State) Forget() {
	*s.Lock = Lock{Folders: s.Lock.Folders}
	s.Lock.prepare()
}

// write keeps the line ends that a checkout gave the file.
func (l *Lock) write(plan *planning.Plan) error {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(lockFile{l, &l.settings}); err != nil {
		return err
	}
	old, err := plan.Read(plan.Scope.LockPath())
	if err != nil || SameText(old, out.Bytes()) {
		return err
	}
	return plan.Write(plan.Scope.LockPath(), textfile.EndedLike(old, out.Bytes()), lockReason)
}
