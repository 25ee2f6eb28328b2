package cli

import (
	"math"
	"testing"
)

func TestAUsageLineSaysHowManyArgumentsThereAre(t *testing.T) {
	const many = math.MaxInt
	for usage, want := range map[string][2]int{
		"": {0, 0}, "NAME": {1, 1}, "[FILE]": {0, 1}, "ID|NAME|FILE": {1, 1}, "SERVER TOOL [JSON]": {2, 3}, "NAME DIR": {2, 2},
		"WORDS...": {1, many}, "[NAME…]": {0, many}, "NAME [-- COMMAND…]": {1, many}, "TEXT... | -": {1, many},
		"AGENT SERVER[:TOOL,…]": {2, 2}, "NAME... | --all": {0, many}, "ID | --key KEY | --expired": {0, 1}, "[PATH | -]": {0, 1},
		"[NAME[@MARKETPLACE] | FOLDER | GIT-URL]": {0, 1}, "FOLDER | GIT-URL[#REF] | OWNER/REPO": {1, 1}, "a|b | bridge URL": {1, 2},
	} {
		if least, most := arity(usage); [2]int{least, most} != want {
			t.Errorf("%q takes %d to %d, want %v", usage, least, most, want)
		}
	}
}
