package opencode

import (
	"os"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// holder builds the JSON object that a cell of the table describes.
func holder(cell string) *jsonc.Node {
	fields := jsonc.NewObject()
	for part := range strings.SplitSeq(strings.TrimPrefix(cell, "-"), "; ") {
		name, list, found := strings.Cut(part, ":")
		if !found {
			continue
		}
		value := jsonc.NewObject()
		if name == "permissions" {
			value = jsonc.NewArray()
		}
		for text := range strings.SplitSeq(strings.TrimSpace(list), ", ") {
			effect, action, _ := strings.Cut(text, " ")
			action, resource, nested := strings.Cut(action, " @")
			rule := permissions.Effect(effect).For(action)
			switch {
			case text == "":
			case text[0] == '=':
				value = jsonc.NewString(text[1:])
			case name == "tools":
				value.Set(action, jsonc.NewBool(effect == "allow"))
			case name == "permissions":
				if nested {
					rule.Resource = resource
				}
				value.Append(ListForm.Item(permissions.Rules{rule}))
			case nested:
				if value.Get(action) == nil {
					value.Set(action, jsonc.NewObject())
				}
				value.Get(action).Set(resource, jsonc.NewString(effect))
			default:
				value.Set(action, jsonc.NewString(effect))
			}
		}
		fields.Set(name, value)
	}
	return fields
}

func TestTheEvaluatorAgreesWithEveryMeasuredCase(t *testing.T) {
	table, err := os.ReadFile("testdata/measured.txt")
	if err != nil {
		t.Fatal(err)
	}
	cases := 0
	for row := range strings.Lines(string(table)) {
		if row[0] == '#' {
			continue
		}
		cells := strings.Split(strings.TrimSpace(row), " | ")
		config, agent, key, hosts := holder(cells[0]), holder(cells[1]), "agent", Hosts()
		if agent.Get("permissions") != nil {
			key = "agents"
		}
		config.Set(key, jsonc.NewObject(jsonc.Member("a", agent)))
		layers := []Layer{ConfigLayer("opencode.json", []byte(config.JSON()))}
		if !Resolve(permissions.V1, layers).Starts() {
			hosts = hosts[1:]
		}
		if native := strings.Contains(row, "permissions:"); native != (len(hosts) == 1) {
			t.Errorf("V1 starts = %v for %s", native, row)
		}
		for call := range strings.SplitSeq(cells[2], ", ") {
			cases++
			name, want, _ := strings.Cut(call, " ")
			server, tool, _ := strings.Cut(name, "/")
			action := permissions.Server(server).Action(tool)
			for _, host := range hosts {
				rules := Resolve(host, layers).Agents["a"].Rules
				got := string(rules.Decide(action, permissions.Any).Effect)
				if rules.Offers(action) && got == "deny" {
					got += "-shown"
				}
				if got != want {
					t.Errorf("%s, %s: %s, want %s, in %s", host, action, got, want, row)
				}
			}
		}
	}
	if cases != 113 {
		t.Errorf("%d cases, want 113", cases)
	}
}
