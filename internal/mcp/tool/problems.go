package tool

import (
	"fmt"
	"strings"
)

// Problems tells a model all that is wrong with a call, a line each, and then shows a right one.
func Problems(name string, problems []string, example string) string {
	var text strings.Builder
	if len(problems) > 1 {
		fmt.Fprintf(&text, "%s: %d problems\n", name, len(problems))
	}
	for _, problem := range problems {
		fmt.Fprintf(&text, "%s: %s\n", name, problem)
	}
	return text.String() + "example: " + example
}
