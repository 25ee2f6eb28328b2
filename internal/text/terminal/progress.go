package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
)

const barWidth = 30

// Progress is a bar that shows only on a terminal, not under NO_COLOR, and not for work that ends at its first step.
type Progress struct {
	out   io.Writer
	label string
	total int
	shown int // the width of the line
}

// NewProgress prepares a bar for total steps.
func NewProgress(out io.Writer, label string, total int) *Progress {
	if !Is(out) || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" {
		out = io.Discard
	}
	return &Progress{out: out, label: label, total: total}
}

// Show draws the bar over the last one.
func (p *Progress) Show(done int) {
	if done < p.total {
		filled := strings.Repeat("=", barWidth*done/p.total)
		p.shown, _ = fmt.Fprintf(p.out, "\r%s [%-*s] %d/%d", p.label, barWidth, filled, done, p.total)
	}
}

// Clear removes the bar.
func (p *Progress) Clear() {
	if p.shown > 0 {
		_, _ = fmt.Fprintf(p.out, "\r%*s\r", p.shown, "")
	}
}
