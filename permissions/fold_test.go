package permissions

import "testing"

// Each verdict is that of new RegExp("^"+a+"$", "si").test(b) in JavaScript.
func TestFoldJoinsWhatJavaScriptDoes(t *testing.T) {
	for pair, same := range map[[2]string]bool{
		{"GIT push", "git PUSH"}: true, {"É", "é"}: true, {"ς", "σ"}: true, {"µ", "μ"}: true,
		{"\u212a", "k"}: false, {"ſ", "s"}: false, {"ı", "i"}: false, {"İ", "i"}: false, {"ẞ", "ß"}: false, {"𐐀", "𐐨"}: false,
	} {
		if got := Fold(pair[0]) == Fold(pair[1]); got != same {
			t.Errorf("%q and %q are the same: %v", pair[0], pair[1], got)
		}
	}
}
