package migrate

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// convertAgentFiles reports whether it put rules where OpenCode 1 does not see them.
func (r *Result) convertAgentFiles(to permissions.Host, literal bool) (rulesHidden bool) {
	converted := 0
	for i, file := range r.Files {
		if file.ReadOnly || file.Agent == "" {
			continue
		}
		c := &converter{editor: newEditor(file, nil), to: to, literal: literal, nativeWins: true}
		data := file.Data
		if doc := c.agentFile(file.layer()); doc != nil {
			data, converted = doc.Bytes(), converted+1
			rulesHidden = rulesHidden || doc.Fields.Get("permissions") != nil
		}
		r.record(i, data, c.editor)
	}
	if converted > 0 {
		r.Notes = append(r.Notes, Note{Kind: Change, Code: "rewrote", Message: phrase.Count(converted, "agent file")})
	}
	return rulesHidden
}

// agentFile returns the converted file, or nil when it stays as it is.
func (c *converter) agentFile(layer opencode.Layer) *frontmatter.Document {
	problem, doc := layer.Err, layer.Agent.Document
	if problem == nil && doc.Quirk != nil {
		problem = doc.Quirk
	}
	if problem != nil {
		c.unreadable(problem)
		return nil
	}
	fields := doc.Fields.Clone()
	switch {
	case len(fields.Members()) != fields.Len():
		c.unreadable(&frontmatter.Error{Line: 1, Reason: "a key is there twice"})
		return nil
	case c.to == permissions.V1:
		if !c.valid(fields, countsInV2Form) {
			return nil
		}
		c.agentToV1(fields)
	case opencode.ReadsAsNative(fields):
		return nil
	case fields.Member("mcp_tools") != nil:
		c.note(finding.LeftInV1Form, fields.Member("mcp_tools"), "has no place in the native form, so the file stays in the V1 form, which OpenCode 2 reads")
		return nil
	case !c.agentToV2(jsonc.Member(layer.Agent.Name, fields)):
		return nil
	case fields.Get("name").Text() == layer.Agent.Name:
		fields.Delete("name")
	default:
		c.discard(fields, "OpenCode 2 names an agent after its file", "name")
	}
	if fields.JSON() == doc.Fields.JSON() {
		return nil
	}
	if err := rewrite(doc, fields); err != nil {
		c.unreadable(err)
		return nil
	}
	return doc
}

func (c *converter) unreadable(err error) {
	problem := opencode.FrontmatterProblem(c.file, err)
	var known finding.Finding
	if errors.As(err, &known) {
		problem = known
	}
	c.note(finding.Kind{Code: problem.Code, Severity: finding.Warning, Fix: problem.Fix}, place("", problem.Line), problem.Message+"; the file is left as it is")
}

// rewrite gives doc those fields. Keys whose value is the same keep their lines.
func rewrite(doc *frontmatter.Document, fields *jsonc.Node) error {
	differs := func(it *jsonc.Item, other *jsonc.Node) bool { return other.Get(it.Key()).JSON() != it.Value.JSON() }
	gone := slices.DeleteFunc(doc.Fields.Members(), func(it *jsonc.Item) bool { return !differs(it, fields) })
	fresh := slices.DeleteFunc(fields.Members(), func(it *jsonc.Item) bool { return !differs(it, doc.Fields) })
	var comments []yamlComment
	for _, it := range gone {
		comments = append(comments, commentsOf(doc.Source(it.Key()), it.Line())...)
	}
	writer := newYAMLWriter(fresh, comments)
	blocks := placeAmong(gone, fresh, fields)
	for n, block := range blocks {
		var yaml strings.Builder
		for _, it := range block.members {
			yaml.WriteString(writer.member(it))
		}
		if n == len(blocks)-1 {
			yaml.WriteString(writer.rest())
		}
		if err := doc.Replace(block.instead, block.members[0].Key(), yaml.String()); err != nil {
			return err
		}
	}
	for _, it := range gone {
		if fields.Get(it.Key()) == nil && doc.Fields.Get(it.Key()) != nil {
			if err := doc.Replace(it.Key(), "", writer.rest()); err != nil {
				return err
			}
		}
	}
	return nil
}

// block is new keys that are written together, instead of an old one.
type block struct {
	instead string
	members []*jsonc.Item
}

// placeAmong puts each fresh key where it was or where it came from, and otherwise after the one before it.
func placeAmong(gone, fresh []*jsonc.Item, fields *jsonc.Node) (blocks []block) {
	for _, it := range fresh {
		instead := ""
		for _, old := range gone {
			if old.Key() == it.Key() {
				instead = old.Key()
				break
			}
			if fields.Get(old.Key()) == nil && old.Line() <= firstLine(it) {
				instead = old.Key()
			}
		}
		if len(blocks) > 0 && (instead == "" || slices.ContainsFunc(blocks, func(b block) bool { return b.instead == instead })) {
			last := &blocks[len(blocks)-1]
			last.members = append(last.members, it)
		} else {
			blocks = append(blocks, block{cmp.Or(instead, it.Key()), []*jsonc.Item{it}})
		}
	}
	return blocks
}

// firstLine is the line of an item or, when it is new, of the first one inside it that is not.
func firstLine(it *jsonc.Item) int {
	if inner := it.Value.Items(); it.Line() == 0 && len(inner) > 0 {
		return firstLine(inner[0])
	}
	return it.Line()
}
