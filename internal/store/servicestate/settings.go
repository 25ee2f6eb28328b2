package servicestate

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net"
	"net/netip"
	"net/url"
	"reflect"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/forge"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

// SettingsFile is the one file here that people write.
const SettingsFile = "service.yaml"

// RoleSWE adds the tools about a repository.
const RoleSWE = "swe"

const maxSettingsBytes = 64 << 10

// Settings are read when the service starts. They hold no secret.
type Settings struct {
	Listen    string    `yaml:"listen" json:"listen"`
	TLSCert   string    `yaml:"tls_cert" json:"-"`
	TLSKey    string    `yaml:"tls_key" json:"-"`
	PublicURL string    `yaml:"public_url" json:"public_url"`
	Role      string    `yaml:"role" json:"role"` // "" or RoleSWE
	RateLimit RateLimit `yaml:"rate_limit" json:"rate_limit"`
	Audit     Retention `yaml:"audit" json:"audit"`
	Team      Team      `yaml:"team" json:"team"`

	RequireSandbox bool `yaml:"require_sandbox" json:"require_sandbox"` // of every script, dynamic tools' too
}

// RateLimit is for each token client's tool calls and resource reads.
type RateLimit struct {
	RequestsPerMinute int `yaml:"requests_per_minute" json:"requests_per_minute"` // 0 lifts it
	Burst             int `yaml:"burst" json:"burst"`
}

// Retention bounds the audit log.
type Retention struct {
	KeepDays int `yaml:"keep_days" json:"keep_days"`
	MaxRows  int `yaml:"max_rows" json:"max_rows"`
}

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

// DefaultSettings hold where service.yaml is silent.
func DefaultSettings() Settings {
	return Settings{
		Listen:    "127.0.0.1:8099",
		RateLimit: RateLimit{RequestsPerMinute: 60, Burst: 10},
		Audit:     Retention{KeepDays: 90, MaxRows: 500_000},
		Team:      Team{MaxAsks: 8, MaxRunningTasks: 2, MaxQueuedTasks: 100, AskTimeoutSeconds: 300, TaskTimeoutSeconds: 3600, KeepDays: 90},
	}
}

// numberLimit is the range of the setting at a YAML path.
type numberLimit struct {
	path               string
	value, least, most int
}

func (s Settings) numberLimits() []numberLimit {
	return []numberLimit{
		{"rate_limit.requests_per_minute", s.RateLimit.RequestsPerMinute, 0, math.MaxInt},
		{"rate_limit.burst", s.RateLimit.Burst, 1, math.MaxInt},
		{"audit.keep_days", s.Audit.KeepDays, 1, math.MaxInt},
		{"audit.max_rows", s.Audit.MaxRows, 100, math.MaxInt},
		{"team.max_asks", s.Team.MaxAsks, 1, 64},
		{"team.max_running_tasks", s.Team.MaxRunningTasks, 1, 64},
		{"team.max_queued_tasks", s.Team.MaxQueuedTasks, 1, 10_000},
		{"team.ask_timeout_seconds", s.Team.AskTimeoutSeconds, 1, MaxTimeoutSeconds},
		{"team.task_timeout_seconds", s.Team.TaskTimeoutSeconds, 1, MaxTimeoutSeconds},
		{"team.keep_days", s.Team.KeepDays, 1, 3650},
	}
}

// Settings reads service.yaml, which need not exist. Its paths count from its folder.
func (f Folder) Settings() (Settings, error) {
	text, err := textfile.Read(f.Path(SettingsFile), maxSettingsBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Settings{}, err
	}
	settings, line, err := parseSettings(text)
	if err != nil {
		return settings, finding.ServiceSettings.At(f.Path(SettingsFile), line, err.Error())
	}
	here := f.env
	here.Dir = f.Dir
	for _, path := range []*string{&settings.TLSCert, &settings.TLSKey, &settings.Team.OpenCode} {
		if *path != "" {
			*path = here.Abs(*path)
		}
	}
	return settings, nil
}

func parseSettings(text []byte) (settings Settings, line int, err error) {
	settings = DefaultSettings()
	text = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", "  ").Replace(string(text)))
	lines := map[string]int{}
	for _, t := range lexer.Tokenize(string(text)) {
		// The library would cut 0.5 to 0, which lifts a limit, and would skip a second document.
		switch {
		case t.Type == token.AliasType:
			return settings, t.Position.Line, errors.New("aliases are not read here; write the value out")
		case t.Type == token.FloatType:
			return settings, t.Position.Line, fmt.Errorf("%q is not a whole number", t.Value)
		case t.Type == token.DocumentHeaderType && len(lines) > 0:
			return settings, t.Position.Line, errors.New("what follows --- would not be read; remove that line")
		case t.NextType() == token.MappingValueType:
			lines[t.Value] = t.Position.Line
		}
	}
	err = yaml.UnmarshalWithOptions(text, &settings, yaml.DisallowUnknownField())
	if cause, ok := errors.AsType[yaml.Error](err); ok && cause.GetToken() != nil {
		return settings, cause.GetToken().Position.Line, plainly(cause)
	}
	if err != nil {
		return settings, 0, err
	}
	if len(lines) == 0 { // only comments, which decode as nothing at all
		return DefaultSettings(), 0, nil
	}
	for _, limit := range settings.numberLimits() {
		line := lines[limit.path[strings.LastIndexByte(limit.path, '.')+1:]]
		if limit.value < limit.least && limit.most == math.MaxInt {
			return settings, line, fmt.Errorf("%s must be at least %d, not %d", limit.path, limit.least, limit.value)
		} else if limit.value < limit.least || limit.value > limit.most {
			return settings, line, fmt.Errorf("%s must be from %d to %d, not %d", limit.path, limit.least, limit.most, limit.value)
		}
	}
	if settings.Role != "" && settings.Role != RoleSWE {
		return settings, lines["role"], fmt.Errorf("role is %s or left out, not %q", RoleSWE, settings.Role)
	}
	for _, site := range settings.Team.Forges {
		if err := site.Check(); err != nil {
			return settings, lines["forges"], err
		}
	}
	if _, err := settings.listenHost(); err != nil {
		return settings, lines["listen"], err
	}
	_, err = settings.Public()
	return settings, lines["public_url"], err
}

func plainly(cause yaml.Error) error {
	if _, unknown := errors.AsType[*yaml.UnknownFieldError](cause); unknown {
		name := cause.GetToken().Value
		return fmt.Errorf("unknown setting %q%s", name, suggest.Hint(name, keysOf(reflect.TypeFor[Settings]())))
	}
	if wrong, ok := errors.AsType[*yaml.TypeError](cause); ok && wrong.DstType.Kind() == reflect.Int {
		return fmt.Errorf("%q is not a whole number", cause.GetToken().Value)
	}
	return errors.New(cause.GetMessage())
}

func keysOf(t reflect.Type) (keys []string) {
	for field := range t.Fields() {
		keys = append(keys, field.Tag.Get("yaml"))
		if field.Type.Kind() == reflect.Struct {
			keys = append(keys, keysOf(field.Type)...)
		}
	}
	return keys
}

func (s Settings) listenHost() (string, error) {
	host, port, err := net.SplitHostPort(s.Listen)
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
		return "", fmt.Errorf("cannot listen on %q; write HOST:PORT, such as 127.0.0.1:8099", s.Listen)
	}
	return host, nil
}

// Public is the address of the proxy in front of the service, or nil.
func (s Settings) Public() (*url.URL, error) {
	if s.PublicURL == "" {
		return nil, nil
	}
	public, err := url.Parse(s.PublicURL)
	if err != nil || public.Hostname() == "" || public.User != nil || public.Scheme != "https" && public.Scheme != "http" {
		return nil, errors.New("the public URL must look like https://pantheon.example.com")
	}
	return public, nil
}

// Check refuses settings that would send a credential over a network in the clear.
func (s Settings) Check() error {
	host, err := s.listenHost()
	if err != nil {
		return err
	}
	if (s.TLSCert == "") != (s.TLSKey == "") {
		return errors.New("--tls-cert and --tls-key go together; give both")
	}
	if !IsLoopback(host) && s.TLSCert == "" {
		return fmt.Errorf("%s is not a loopback address, so it needs --tls-cert and --tls-key", s.Listen)
	}
	_, err = s.Public()
	return err
}

// TokensOnly reports whether others can reach the service, which then refuses the local secret.
func (s Settings) TokensOnly() bool {
	host, _ := s.listenHost()
	return s.PublicURL != "" || !IsLoopback(host)
}

// URL is where the service answers when it listens at address.
func (s Settings) URL(address string) string {
	if s.TLSCert != "" {
		return "https://" + address
	}
	return "http://" + address
}

// IsLoopback reports whether a host name or address, without a port, is this machine's own.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.Unmap().IsLoopback()
}
