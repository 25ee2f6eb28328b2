package suggest

import "testing"

func TestNearestFindsTyposAndNothingFar(t *testing.T) {
	names := []string{"memory_search", "memory_store", "pantheon-vision"}
	for typed, want := range map[string]string{
		"memory_serach": "memory_search", "Memory_Store": "memory_store", "vision": "pantheon-vision", "github": "", "": "",
	} {
		if got, _ := Nearest(typed, names); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", typed, got, want)
		}
	}
}
