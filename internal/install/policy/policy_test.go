package policy

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/scripts"
)

const example = `# What nobody may change alone.
rules:
  - name: Only iris pushes
    never: {action: bash, resource: "git push*"}
    except: [iris]
  - never: {action: edit}
    agents: [apollo, athena]
  - ask_first: {action: "github_*delete*"}
  - never_together: [{action: webfetch}, {action: shell}]
`

func parsed(t *testing.T, rules ...string) *Policy {
	t.Helper()
	p, err := Parse("policy.yml", []byte("rules:\n  - "+strings.Join(rules, "\n  - ")))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAPolicyReadsAlikeFromAnyEditor(t *testing.T) {
	want, err := Parse("policy.yml", []byte(example))
	if err != nil || len(want.Rules) != 4 || want.Rules[3].Name != "never_together webfetch and bash" || want.Rules[1].Line != 6 || want.Rules[0].Binds("iris") {
		t.Fatalf("%+v, %v", want, err)
	}
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(example)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, text := range []string{
		"\ufeff" + example, strings.ReplaceAll(example, "\n", "\r\n"), string(wide), strings.TrimSpace(example), example + "...\n",
		strings.Replace(example, "# What nobody may change alone.", "---", 1), strings.ReplaceAll(example, "]\n", "] \t# why\n"),
		strings.ReplaceAll(example, "  ", "\t"), strings.ReplaceAll(example, " ", "\u00a0"), strings.Replace(example, "bash", "Bash", 1),
	} {
		if got, err := Parse("policy.yml", []byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
}

func TestAFaultIsRefusedWithItsLine(t *testing.T) {
	for _, c := range []struct {
		old, now string
		line     int
		says     string
	}{
		{"rules:", "rule:", 2, `"rules"`},
		{"except:", "excepts:", 5, `"except"`},
		{"resource:", "resources:", 4, `"resource"`},
		{"action: edit", "action: edti", 6, "no action edti"},
		{"action: edit", "action: git push", 6, "goes in resource"},
		{"action: edit", "action: edit, resource: /etc/*", 6, "relative path"},
		{"action: edit", "action: memory_store, resource: x", 6, "leave out resource"},
		{"{action: edit}", "edit", 6, "must be a map"},
		{"[apollo, athena]", "[]", 7, "names nobody"},
		{"agents: [apollo, athena]", "ask_first: {action: read}", 7, "not both"},
		{`"github_*delete*"`, "*delete", 8, ""},
		{", {action: shell}", "", 9, "two or more"},
		{"  - ask_first", "---\n  - ask_first", 8, "second YAML document"},
		{"# What", strings.Repeat("#", maxBytes), 0, "256 KiB"},
	} {
		_, err := Parse("policy.yml", []byte(strings.Replace(example, c.old, c.now, 1)))
		if f, _ := errors.AsType[finding.Finding](err); !f.Is(finding.PolicyInvalid) || f.Line != c.line || !strings.Contains(f.Message, c.says) {
			t.Errorf("%.40q gave %v, want line %d and %q", c.now, err, c.line, c.says)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(example))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := Parse("policy.yml", data)
		if err == nil && slices.ContainsFunc(p.Rules, func(r Rule) bool { return r.Kind == "" || len(r.Targets) == 0 }) {
			t.Errorf("a rule that demands nothing: %+v", p.Rules)
		}
	})
}

// teamsOf have just these agents, with nothing allowed but what their rules name.
func teamsOf(settings string, agents map[string]string) (teams []*reach.Team) {
	var members []string
	for _, name := range []string{"build", "plan", "general", "explore"} {
		members = append(members, fmt.Sprintf(`%q: {"disable": true}`, name))
	}
	for name, rules := range agents {
		members = append(members, fmt.Sprintf(`%q: {"mode": "all", "permission": {%s}}`, name, rules))
	}
	config := `{` + settings + `"permission": {"*": "deny"}, "agent": {` + strings.Join(members, ", ") + `}}`
	for _, host := range opencode.Hosts() {
		teams = append(teams, reach.New(opencode.Resolve(host, []opencode.Layer{opencode.ConfigLayer("opencode.json", []byte(config))})))
	}
	return teams
}

func TestATeamIsHeldToEachKindOfRule(t *testing.T) {
	const (
		noEdit   = "{name: R, never: {action: edit}, agents: [ann]}"
		noPush   = `{name: R, never: {action: bash, resource: "git push*"}}`
		apart    = "{name: R, never_together: [{action: webfetch}, {action: bash}], agents: [ann]}"
		callsBob = `"task": {"bob": "allow"}`
		runs     = `"pantheon-code-mode_execute_code_script": "allow"`
	)
	chain := map[string]string{"ann": callsBob, "bob": `"task": {"cy": "allow"}`, "cy": `"edit": "allow"`}
	for name, c := range map[string]struct {
		rule, settings, script string
		agents                 map[string]string
		want                   string
	}{
		"kept":             {rule: noEdit, agents: map[string]string{"ann": `"read": "allow"`, "bob": `"edit": "allow"`}},
		"an ask breaches":  {rule: noEdit, agents: map[string]string{"ann": `"edit": {"a": "ask"}`}, want: `is breached: ann may use edit "a"`},
		"crossed patterns": {rule: noPush, agents: map[string]string{"ann": `"bash": {"* --tags": "allow"}`}, want: `is breached: ann may use bash "git push --tags"`},
		"asks":             {rule: `{name: R, ask_first: {action: "gh_*delete*"}}`, agents: map[string]string{"ann": `"gh_*": "ask"`}},
		"does not ask":     {rule: `{name: R, ask_first: {action: "gh_*delete*"}}`, agents: map[string]string{"ann": `"gh_*": "ask", "*_repo": "allow"`}, want: "is breached: ann may use gh_delete_repo without asking"},
		"delegated":        {rule: noEdit, agents: map[string]string{"ann": callsBob, "bob": `"edit": "allow"`}, want: "is breached: ann may use edit through bob"},
		"excepted doer":    {rule: "{name: R, never: {action: edit}, except: [bob]}", agents: map[string]string{"ann": callsBob, "bob": `"edit": "allow"`}},
		"past the depth":   {rule: noEdit, agents: chain},
		"within the depth": {rule: noEdit, settings: `"experimental": {"subagent_depth": 2},`, agents: chain, want: "is breached: ann may use edit through bob → cy"},
		"one of two":       {rule: apart, agents: map[string]string{"ann": `"webfetch": "allow"`, "bob": `"bash": "allow"`}},
		"two by two":       {rule: apart, agents: map[string]string{"ann": `"webfetch": "allow", ` + callsBob, "bob": `"bash": "allow"`}, want: "is breached: ann may use webfetch and use bash through bob"},
		"another spelling": {rule: noPush, agents: map[string]string{"ann": `"bash": {"git *": "allow", "git push*": "deny"}`}, want: "can be got round: ann may run `git -C . push`"},
		"one finding for the ways": {rule: `{name: R, never: {action: read, resource: .env}}`, agents: map[string]string{"ann": `"bash": {"cat *": "allow"}`, "bob": `"edit": {"*.json": "allow"}`},
			want: "can be got round: ann may run `cat .env`; bob may edit the config (opencode.json)"},
		"one more word":      {rule: `{name: R, never: {action: bash, resource: reboot}}`, agents: map[string]string{"ann": `"bash": {"reboot *": "allow", "reboot": "deny"}`}, want: "can be got round: ann may run `reboot ARGUMENT`"},
		"no way known":       {rule: noPush, agents: map[string]string{"ann": `"bash": {"make": "allow"}`}, want: "is not proven: ann may run commands or scripts, and no rule sees what those do"},
		"an open script":     {rule: noEdit, script: "timeout: 5", agents: map[string]string{"ann": runs}, want: "can be got round: ann may run the open script s.sh"},
		"a script not given": {rule: noEdit, script: "timeout: 5", agents: map[string]string{"ann": `"read": "allow"`}},
		"approves its own":   {rule: noEdit, agents: map[string]string{"ann": `"pantheon-code-mode_*": "allow"`}, want: "can be got round: ann may approve any script and run it"},
		"a confined script":  {rule: noEdit, script: "sandbox: true", agents: map[string]string{"ann": runs}, want: "is not proven: ann may run commands or scripts"},
		"one that writes":    {rule: noEdit, script: "sandbox: {write: [build]}", agents: map[string]string{"ann": runs}, want: "can be got round: ann may run the script s.sh"},
		"one that writes elsewhere": {rule: `{name: R, never: {action: edit, resource: "src/*"}}`, script: "sandbox: {write: [build]}", agents: map[string]string{"ann": runs},
			want: "is not proven"},
		"one with the network": {rule: "{name: R, never: {action: webfetch}}", script: "sandbox: {network: true}", agents: map[string]string{"ann": runs}, want: "can be got round: ann may run the script s.sh"},
	} {
		teams := teamsOf(c.settings, c.agents)
		for _, team := range teams {
			if c.script != "" {
				team.Scripts = []scripts.Script{{Name: "s.sh", Frontmatter: scripts.Read([]byte("#!/bin/sh\n# ---\n# " + c.script + "\n# ---\n"))}}
			}
			found := parsed(t, c.rule).Check([]*reach.Team{team}, nil).Findings
			if c.want == "" && len(found) > 0 || c.want != "" && (len(found) != 1 || !strings.Contains(found[0].Message, c.want)) {
				t.Errorf("%s, %s: got %v, want %q", name, team.Host, found, c.want)
			}
		}
	}
}

func TestAPolicyIsLooserOnlyWhenItNoLongerImpliesTheOld(t *testing.T) {
	const push = `never: {action: bash, resource: "git push*"}`
	for _, c := range []struct {
		was, now string
		looser   bool
	}{
		{push, "{name: Renamed, " + push + "}", false},
		{push, `never: {action: shell, resource: "git *"}`, false},
		{push, `never: {action: bash, resource: "git push *"}`, true},
		{push, `ask_first: {action: bash}`, true},
		{push, "{" + push + ", except: [ann]}", true},
		{push, "{" + push + ", agents: [ann, bob]}", true},
		{"{" + push + ", except: [ann]}", push, false},
		{"{" + push + ", agents: [ann]}", "{" + push + ", except: [bob]}", true},
		{"ask_first: {action: edit}", "never: {action: edit}", false},
		{"never_together: [{action: webfetch}, {action: bash}]", "never: {action: webfetch}", false},
		{"never_together: [{action: webfetch}, {action: bash}]", "never_together: [{action: webfetch}, {action: bash}, {action: edit}]", true},
	} {
		if found := parsed(t, c.now).Loosened(parsed(t, c.was), []string{"ann", "bob"}, nil); len(found) > 0 != c.looser {
			t.Errorf("from %s to %s: %v", c.was, c.now, found)
		}
	}
}
