package redact

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// Samples are put together here so that no scanner takes this file for a leak.
var random = strings.Repeat("a1B2", 10)

func TestWellKnownShapesAreReplacedInTextAndInJSON(t *testing.T) {
	pem := "-----BEGIN RSA " + "PRIVATE KEY-----\n" + random + "\n"
	for _, c := range []struct{ before, secret, after, kind string }{
		{"key:\n", pem + "-----END RSA PRIVATE KEY-----", "\nrest", "private key"},
		{"", strings.TrimSpace(pem), " (cut short)", "private key"},
		{"id ", "AKIA" + strings.Repeat("Q7", 8), ".", "AWS access key"},
		{"line\n", "ghp_" + random, "", "GitHub token"},
		{"GITHUB_TOKEN=", "github_pat_" + random, "", "GitHub token"},
		{"x%3Fkey%3D", "pantheon_" + strings.Repeat("a1", 32), "", "Pantheon token"},
		{"<", "ghp_" + random, ">", "GitHub token"},
		{"", "glpat-" + random, "", "GitLab token"},
		{"", "xoxb-1234-" + random, "", "Slack token"},
		{"", "sk_live_" + random, "", "Stripe key"},
		{"?key=", "AIza" + random[:35], "&q=1", "Google key"},
		{"", "npm_" + random, "", "package registry token"},
		{"use ", "sk-ant-api03-" + random, " now", "API key"},
		{"", "eyJ" + random + ".eyJ" + random + "." + random, "", "JSON web token"},
		{"Authorization: Bearer ", random, "", "bearer token"},
		{"Authorization: Basic ", random + "==", "", "basic credentials"},
		{"postgres://app:", "tiger", "@db/shop", "password in a URL"},
		{`{"api_key": "`, random, `"}`, "assigned secret"},
		{"DB_PASSWORD=", "hunter2hunter2", "\nPORT=1", "assigned secret"},
	} {
		text, want := c.before+c.secret+c.after, c.before+Mark+c.after
		if got, kinds := Text(text); got != want || !slices.Equal(kinds, []string{c.kind}) {
			t.Errorf("%q became %q, %v", text, got, kinds)
		}
		quoted, _ := json.Marshal(text)
		clean, _ := Text(string(quoted))
		var got string
		if err := json.Unmarshal([]byte(clean), &got); err != nil || got != want {
			t.Errorf("%s became %s", quoted, clean)
		}
	}
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	for _, text := range []string{
		"commit 3f786850e387550fdab836ed7e6dc881de23001b", "task-runner-for-the-2026-migration", "sk-learn-pipeline-for-v2-models",
		"password: required", "max_token=100000000", "token = config.oauth2Token", "api_key={env:KEY2_NAME}", "SECRET=$S3_SECRET_VALUE",
		"the bearer authentication-scheme", "https://example.com:8080/a@b", "postgres://app:${PASSWORD}@db", `{"token": 1234567e10}`,
		"private_key=/etc/ssl/key2024", "files start with -----BEGIN " + "PRIVATE KEY----- and go on",
	} {
		if got, kinds := Text(text); got != text || kinds != nil {
			t.Errorf("%q became %q, %v", text, got, kinds)
		}
	}
}

func FuzzSecretsLieInOrderInsideTheText(f *testing.F) {
	f.Add("token=ghp_" + random + " İ://a:b@c")
	f.Fuzz(func(t *testing.T, text string) {
		done := 0
		for _, secret := range Find(text) {
			if secret.Start < done || secret.End <= secret.Start || secret.End > len(text) {
				t.Fatalf("%+v after %d", secret, done)
			}
			done = secret.End
		}
	})
}
