// Package redact finds secrets of well-known shapes in text. It errs towards
// leaving text alone: a word is a secret by its form, never by its length only.
package redact

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

// Mark stands where a secret was. It needs no escaping inside a JSON string.
const Mark = "[redacted]"

// Secret is where one lies in a text, and what it is ("GitHub token").
type Secret struct {
	Start, End int
	Kind       string
}

// Find returns the secrets in text, in order and without overlap.
func Find(text string) []Secret {
	var found []Secret
	lower := strings.ToLower(text)
	for _, s := range shapes() {
		// Most text has no clue, and so never pays for compiling a pattern.
		if !slices.ContainsFunc(s.clues, func(clue string) bool { return strings.Contains(lower, clue) }) {
			continue
		}
		for _, match := range s.pattern().FindAllStringSubmatchIndex(text, -1) {
			start, end := match[len(match)-2], match[len(match)-1]
			if s.plausible == nil || s.plausible(text[start:end]) {
				found = append(found, Secret{start, end, s.kind})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Secret) int { return a.Start - b.Start })
	var apart []Secret
	for _, secret := range found {
		if last := len(apart) - 1; last >= 0 && secret.Start < apart[last].End {
			apart[last].End = max(apart[last].End, secret.End)
		} else {
			apart = append(apart, secret)
		}
	}
	return apart
}

// Text replaces each secret with Mark, and returns the kinds that it replaced.
func Text(text string) (clean string, kinds []string) {
	secrets := Find(text)
	if len(secrets) == 0 {
		return text, nil
	}
	var out strings.Builder
	done := 0
	for _, secret := range secrets {
		out.WriteString(text[done:secret.Start] + Mark)
		done = secret.End
		if !slices.Contains(kinds, secret.Kind) {
			kinds = append(kinds, secret.Kind)
		}
	}
	return out.String() + text[done:], kinds
}

// Clean is Text for a caller that need not say what it took out.
func Clean(text string) string {
	clean, _ := Text(text)
	return clean
}

// WithoutURL is a failed request's cause without its address, which may hold a key.
func WithoutURL(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}
