package hostrun

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pantheon/pantheon/internal/text/textfile"
)

// Diagnostic is a warning or error in the host's log, which is the only place
// where V2 says what it skipped in a config.
type Diagnostic struct {
	Level   string // WARN or ERROR
	Message string // such as "configuration normalization diagnostic"
	File    string // the config file, if it names one
	Path    string // the place in that file
	Detail  string // the other fields, as logged
}

// Diagnostics lists what the host has logged so far, each once. A host reads
// its config only when asked something, so call Agents first. It writes its log
// in batches, and this waits about a second for the last.
func (p *Probe) Diagnostics(ctx context.Context) ([]Diagnostic, error) {
	if err := pause(ctx, logDelay); err != nil {
		return nil, err
	}
	logs, _ := filepath.Glob(filepath.Join(p.scratch, "data", "opencode", "log", "*.log"))
	var all []Diagnostic
	for _, log := range logs {
		text, err := textfile.Read(log, maxReplyBytes)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(text)) {
			d := readDiagnostic(line)
			if (d.Level == "WARN" || d.Level == "ERROR") && d.Message != offlineWarning && !slices.Contains(all, d) {
				all = append(all, d)
			}
		}
	}
	return all, nil
}

const (
	logDelay = 1200 * time.Millisecond
	// The probe itself causes this one, by keeping V1 off the network.
	offlineWarning = "background dependency install failed"
)

// readDiagnostic reads a line of key=value fields, whose values may be quoted.
func readDiagnostic(line string) (d Diagnostic) {
	var detail []string
	for {
		key, rest, found := strings.Cut(strings.TrimSpace(line), "=")
		if !found {
			d.Detail = strings.Join(detail, " ")
			return d
		}
		raw, err := strconv.QuotedPrefix(rest)
		value, _ := strconv.Unquote(raw)
		if err != nil {
			raw, _, _ = strings.Cut(rest, " ")
			value = raw
		}
		line = rest[len(raw):]
		switch key {
		case "level":
			d.Level = value
		case "message":
			d.Message = value
		case "source":
			d.File = value
		case "path":
			d.Path = value
		case "timestamp", "run", "role", "http.span":
		default:
			detail = append(detail, key+"="+raw)
		}
	}
}
