package memories

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/text/terminal"
)

// exportFormat is on every line, so that exports can be filtered and joined with line tools.
const exportFormat = 2

// Filter picks entries. What is empty picks all.
type Filter struct{ Namespace, Session string }

func (f Filter) picks(e Entry) bool {
	return (f.Namespace == "" || f.Namespace == e.Namespace) && (f.Session == "" || f.Session == e.Session())
}

// EachRecord visits the entries in order of id.
func (s *Store) EachRecord(ctx context.Context, filter Filter, visit func(Record) error) error {
	return s.read(ctx, s.viewed(func(conn *sqlite.Conn, v view) error {
		return eachEntry(conn, v, func(entry Entry) error {
			if !filter.picks(entry) {
				return nil
			}
			record, err := portable(conn, entry)
			if err != nil {
				return err
			}
			if record.Format = exportFormat; entry.Project == "" {
				record.Format = 1 // which an older release reads
			}
			return visit(record)
		})
	}))
}

// ExportJSONL writes an entry a line, in the form that Import reads, and counts them.
func (s *Store) ExportJSONL(ctx context.Context, filter Filter, out io.Writer) (count int, err error) {
	buffered := bufio.NewWriter(out)
	encoder := terminal.NewJSONEncoder(buffered)
	err = s.EachRecord(ctx, filter, func(record Record) error {
		count++
		return encoder.Encode(record)
	})
	return count, cmp.Or(err, buffered.Flush())
}

// ExportMarkdown writes the entries for reading, by namespace and category, and counts them.
func (s *Store) ExportMarkdown(ctx context.Context, filter Filter, out io.Writer) (int, error) {
	type listed struct {
		heading string
		Entry
	}
	var entries []listed
	err := s.EachRecord(ctx, filter, func(record Record) error {
		entries = append(entries, listed{codeSpan(record.Namespace) + " / " + codeSpan(record.Category()), record.Entry})
		return nil
	})
	if err != nil {
		return 0, err
	}
	slices.SortStableFunc(entries, func(a, b listed) int { return cmp.Compare(a.heading, b.heading) })
	buffered := bufio.NewWriter(out)
	fmt.Fprintln(buffered, "# Memories")
	for i, entry := range entries {
		if i == 0 || entry.heading != entries[i-1].heading {
			fmt.Fprintf(buffered, "\n## %s\n", entry.heading)
		}
		entry.writeMarkdown(buffered)
	}
	return len(entries), buffered.Flush()
}

// writeMarkdown keeps the user's text in code, where it cannot become headings or HTML.
func (e Entry) writeMarkdown(out io.Writer) {
	fmt.Fprintf(out, "\n### %d", e.ID)
	if e.Key != nil {
		fmt.Fprintf(out, " %s", codeSpan(*e.Key))
	}
	fmt.Fprintf(out, "\n\nCreated %s", codeSpan(e.CreatedAt))
	if e.Project != "" {
		fmt.Fprintf(out, " in %s", codeSpan(e.Project))
	}
	if e.ExpiresAt != nil {
		fmt.Fprintf(out, ", expires %s", codeSpan(*e.ExpiresAt))
	}
	if e.Metadata != "{}" {
		fmt.Fprintf(out, ", with %s", codeSpan(string(e.Metadata)))
	}
	fence := ticksAround(e.Value, 3)
	fmt.Fprintf(out, ".\n\n%stext\n%s\n%s\n", fence, e.Value, fence)
}

func codeSpan(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	ticks := ticksAround(text, 1)
	if len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// ticksAround is a run of backticks longer than any in text.
func ticksAround(text string, least int) string {
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}
