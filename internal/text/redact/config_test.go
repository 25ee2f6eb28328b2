package redact

import (
	"strings"
	"testing"
)

func TestConfigMasksValuesByTheirNames(t *testing.T) {
	for _, text := range []string{`"apiKey": "hush"`, `GH_TOKEN = "hush"`, `["x", "--api-key", "hush"]`, `"https://h/?a=1&token=hush"`, `"Authorization": "Basic hush"`,
		`DB_PASS="hush"`, `"PW": "hush"`, `"MYSQL_PWD": "hush"`, `["x", "--passphrase", "hush"]`} {
		if got := Config(text); strings.Contains(got, "hush") {
			t.Errorf("%s became %s", text, got)
		}
	}
	for _, text := range []string{`"apiKey": "{env:KEY}"`, `"vault_get_secret": "deny"`, `"max_tokens": 5`, `"model": "a/b"`, `"BYPASS": "yes"`, `"PWD": "/a"`} {
		if got := Config(text); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}
