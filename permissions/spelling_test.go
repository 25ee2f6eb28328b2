package permissions_test

import (
	"testing"

	"github.com/pantheon/pantheon/permissions"
)

func TestANameIsSpeltByItsUTF16Units(t *testing.T) {
	for server, want := range map[permissions.Server]string{"a.b": "a_b_t", "é": "__t", "a🚀b": "a__b_t", "\xff": "__t"} {
		if got := server.Action("t"); got != want {
			t.Errorf("%q: got %s, want %s", server, got, want)
		}
	}
}
