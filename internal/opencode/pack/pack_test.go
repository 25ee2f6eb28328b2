package pack

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
)

type agent struct {
	Description string         `yaml:"description"`
	Mode        string         `yaml:"mode"`
	Tier        string         `yaml:"tier"`
	Team        string         `yaml:"team"`
	Permission  yaml.MapSlice  `yaml:"permission"`
	MCPTools    map[string]any `yaml:"mcp_tools"`
	Skills      []string       `yaml:"skills"`
	prompt      string
}

// read decodes a file's frontmatter, refusing unknown keys, and returns its body.
func read(t *testing.T, name string, header any) string {
	t.Helper()
	text, err := fs.ReadFile(FS(), name)
	if err != nil {
		t.Fatal(err)
	}
	front, body, _ := strings.Cut(strings.TrimPrefix(string(text), "---\n"), "\n---\n")
	if err := yaml.UnmarshalWithOptions([]byte(front), header, yaml.Strict(), yaml.UseOrderedMap()); err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return body
}

func agents(t *testing.T) map[string]agent {
	t.Helper()
	names, _ := fs.Glob(FS(), "agents/*.md")
	if len(names) != 14 {
		t.Fatalf("%d agents, want 14", len(names))
	}
	all := map[string]agent{}
	for _, name := range names {
		var a agent
		a.prompt = read(t, name, &a)
		all[strings.TrimSuffix(path.Base(name), ".md")] = a
	}
	return all
}

// rules spells one action's rules as "pattern=effect", in order.
func (a agent) rules(action string) (rules []string) {
	switch value := a.Permission.ToMap()[action].(type) {
	case string:
		return []string{"*=" + value}
	case yaml.MapSlice:
		for _, rule := range value {
			rules = append(rules, rule.Key.(string)+"="+rule.Value.(string))
		}
	}
	return rules
}

func (a agent) tools() (tools []string) {
	for _, grant := range a.MCPTools {
		list, _ := grant.([]any)
		for _, tool := range list {
			tools = append(tools, tool.(string))
		}
	}
	return tools
}

func TestOnlyZeusLeadsAndTheRoutingHasEveryOtherAgent(t *testing.T) {
	var routing struct {
		Delegation map[string][]struct{ Target, When string }
	}
	text, _ := fs.ReadFile(FS(), "routing.yml")
	if err := yaml.Unmarshal(text, &routing); err != nil {
		t.Fatal(err)
	}
	all, routed := agents(t), map[string]string{}
	for _, route := range routing.Delegation["zeus"] {
		routed[route.Target] = route.When
	}
	for name, a := range all {
		leads := name == "zeus"
		if (a.Team == "lead") != leads || (a.Mode == "primary") != leads || !leads && routed[name] != a.Description {
			t.Errorf("%s: team %q, mode %q, routed for %q", name, a.Team, a.Mode, routed[name])
		}
		if got := a.rules("task"); !slices.Equal(got, []string{"*=deny"}) || a.Tier != "fast" && a.Tier != "strong" {
			t.Errorf("%s: task rules %v, tier %q", name, got, a.Tier)
		}
	}
}

func TestEveryAllowCarvesOutOfThePacksOwnLimit(t *testing.T) {
	for name, a := range agents(t) {
		for _, item := range a.Permission {
			if rules := a.rules(item.Key.(string)); rules[0] != "*=deny" && rules[0] != "*=ask" && item.Key != "question" {
				t.Errorf("%s: %s starts with %s", name, item.Key, rules[0])
			}
		}
	}
}

func TestAgentsDescribedAsNotEditingAreDeniedIt(t *testing.T) {
	denied := []string{"*=deny"}
	for name, a := range agents(t) {
		readOnly := strings.HasSuffix(a.Description, "read-only")
		if (readOnly || strings.HasSuffix(a.Description, "never edits")) && !slices.Equal(a.rules("edit"), denied) {
			t.Errorf("%s can edit", name)
		}
		if readOnly && !slices.Equal(a.rules("bash"), denied) {
			t.Errorf("%s has a shell", name)
		}
	}
}

var toolName = regexp.MustCompile(`\b(?:memory|code|context|goal|vision|execute|approve)_[a-z_]+`)

func TestAPromptNamesExactlyTheToolsOfItsAllowlist(t *testing.T) {
	for name, a := range agents(t) {
		named := slices.Compact(slices.Sorted(slices.Values(toolName.FindAllString(a.prompt, -1))))
		if granted := slices.Sorted(slices.Values(a.tools())); !slices.Equal(named, granted) {
			t.Errorf("%s names %v, and is granted %v", name, named, granted)
		}
	}
}

func TestEverySkillIsUsedAndNamesNoTool(t *testing.T) {
	used := map[string]bool{}
	for name, a := range agents(t) {
		for _, skill := range a.Skills {
			used[skill] = true
			var header struct{ Name, Description string }
			body := read(t, "skills/"+skill+"/SKILL.md", &header)
			if header.Name != skill || header.Description == "" || toolName.MatchString(body) {
				t.Errorf("%s: header %+v, tools %v", skill, header, toolName.FindAllString(body, -1))
			}
			if !strings.Contains(a.prompt, "`"+skill+"`") {
				t.Errorf("%s's prompt does not say when to load %s", name, skill)
			}
		}
	}
	if skills, _ := fs.ReadDir(FS(), "skills"); len(skills) != len(used) {
		t.Errorf("%d skills, of which %d are used", len(skills), len(used))
	}
}

func TestEachCommandIsOursByNameAndHasAnAgent(t *testing.T) {
	names, _ := fs.Glob(FS(), "commands/*.md")
	for _, name := range names {
		var header struct{ Description, Agent string }
		body := read(t, name, &header)
		if !strings.HasPrefix(name, "commands/pantheon-") || agents(t)[header.Agent].Mode == "" || !strings.Contains(body, "$ARGUMENTS") || strings.Contains(body, "!`") {
			t.Errorf("%s: %+v", name, header)
		}
	}
	if len(names) != 6 {
		t.Errorf("the commands are %v", names)
	}
}
