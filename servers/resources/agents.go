package resources

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/suggest"
)

// member is an agent or a skill.
type member struct {
	name string // of its file or folder
	root root
	file string
}

func readRouting(call *tool.Call, _ string) (string, error) {
	return readFirst(slices.Concat(
		projectRoots(call, ".opencode", ".pantheon", ".", "src"),
		globalRoots(call, ".", ".pantheon"),
		[]root{{dir: ".", builtIn: true}},
	), "routing.yml")
}

// members lists agents or skills. Installed copies come before their sources,
// since they are what the host runs, and a name hides the same name further on.
func members(call *tool.Call, kind string, identify func(r root, entry string) (member, bool)) (all []member) {
	seen := map[string]bool{}
	for _, r := range slices.Concat(
		projectRoots(call, ".opencode/"+kind+"s", ".opencode/"+kind, ".pantheon/"+kind+"s"),
		globalRoots(call, kind+"s", kind, ".pantheon/"+kind+"s"),
		[]root{{dir: kind + "s", builtIn: true}},
	) {
		for _, entry := range r.list(".") {
			if m, ok := identify(r, entry.Name()); ok && !seen[strings.ToLower(m.name)] {
				seen[strings.ToLower(m.name)] = true
				all = append(all, m)
			}
		}
	}
	return all
}

func agents(call *tool.Call) []member {
	return members(call, "agent", func(r root, file string) (member, bool) {
		stem := strings.TrimSuffix(file, path.Ext(file))
		return member{stem, r, file}, strings.EqualFold(path.Ext(file), ".md") && !strings.EqualFold(stem, "README")
	})
}

func skills(call *tool.Call) []member {
	return members(call, "skill", func(r root, folder string) (member, bool) {
		m := member{folder, r, folder + "/SKILL.md"}
		_, err := r.read(m.file)
		return m, !errors.Is(err, fs.ErrNotExist)
	})
}

func listAgents(call *tool.Call, _ string) (string, error) {
	return listMembers(agents(call), func(description string) string {
		role, _, _ := strings.Cut(description, "—")
		return cmp.Or(strings.TrimSpace(role), "Pantheon agent")
	}), nil
}

func listSkills(call *tool.Call, _ string) (string, error) {
	return listMembers(skills(call), func(description string) string { return cmp.Or(description, "No description") }), nil
}

func listMembers(all []member, summarise func(description string) string) string {
	lines := make([]string, len(all))
	for i, m := range all {
		text, err := m.root.read(m.file)
		name, description := nameAndDescription(text)
		summary := summarise(phrase.OneLine(description))
		if err != nil {
			summary = err.Error()
		} else if m.root.builtIn && !all[0].root.builtIn {
			summary += " (built in, not installed)"
		}
		lines[i] = fmt.Sprintf("- **%s** — %s", phrase.OneLine(cmp.Or(name, m.name)), summary)
	}
	return strings.Join(lines, "\n")
}

// nameAndDescription is empty for frontmatter that cannot be read; install reports that by line.
func nameAndDescription(text string) (name, description string) {
	document, err := frontmatter.Parse([]byte(text))
	if err != nil {
		return "", ""
	}
	return document.Fields.Get("name").Text(), document.Fields.Get("description").Text()
}

func readAgent(call *tool.Call, name string) (string, error) {
	return readMember(agents(call), "agent", name)
}

func readSkill(call *tool.Call, name string) (string, error) {
	return readMember(skills(call), "skill", name)
}

// readMember goes by the name of the file or folder, else by the name that the list shows.
func readMember(all []member, kind, wanted string) (string, error) {
	if i := slices.IndexFunc(all, func(m member) bool { return strings.EqualFold(m.name, wanted) }); i >= 0 {
		return all[i].root.read(all[i].file)
	}
	names := make([]string, len(all))
	for i, m := range all {
		names[i] = m.name
		text, _ := m.root.read(m.file) // one that cannot be read shows no other name
		if name, _ := nameAndDescription(text); name != "" && strings.EqualFold(phrase.OneLine(name), wanted) {
			return text, nil
		}
	}
	return "", fmt.Errorf("%s %.200q not found (pantheon://%ss lists them)%s", kind, wanted, kind, suggest.Hint(wanted, names))
}
