package owned

import (
	"testing"

	"github.com/pantheon/pantheon/permissions"
)

func TestRuleTextRoundTrips(t *testing.T) {
	for _, action := range []string{"bash", "read *", "", `"`, "`a`"} {
		for _, resource := range []string{"*", "", "git push *", `"x" y`} {
			rule := permissions.Rule{Action: action, Resource: resource, Effect: permissions.Ask}
			if got, ok := parseRuleText(RuleText(rule)); !ok || got != rule {
				t.Errorf("%q gave %+v", RuleText(rule), got)
			}
		}
	}
}
