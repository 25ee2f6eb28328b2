// Package mcpclient talks to an MCP server the way a host would: it starts or
// contacts what a config entry names, lists and calls tools, and leaves no process.
package mcpclient

import (
	"time"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// DefaultLimit is the time that both hosts give a server to connect.
const DefaultLimit = 30 * time.Second

// Target is a server with its placeholders filled in. It holds secrets: never print it.
type Target struct {
	// Command starts a local server, in Env's folder and with its variables.
	Command []string
	Env     paths.Env
	// URL and Headers reach a remote server, when there is no Command.
	URL     string
	Headers map[string]string
	// Stateless also accepts a server that speaks only 2026-07-28, as OpenCode 2 does when the entry says so.
	Stateless bool
}

// FromEntry is the server that a host started in env would make of an entry.
// configDir is the folder of the entry's file, from which {file:…} is resolved.
func FromEntry(entry opencode.Entry, env paths.Env, configDir string) Target {
	expand := func(text string) string { return opencode.Expand(text, env, configDir) }
	target := Target{Env: env, Headers: map[string]string{}}
	protocol := entry.Value.Get("protocol").Text()
	target.Stateless = protocol == "auto" || protocol == statelessVersion
	if entry.Value.Get("type").Text() == "remote" {
		target.URL = expand(entry.Value.Get("url").Text())
		for _, header := range entry.Value.Get("headers").Members() {
			target.Headers[expand(header.Key())] = expand(header.Value.Text())
		}
		return target
	}
	for _, word := range entry.Command() {
		target.Command = append(target.Command, expand(word))
	}
	for _, variable := range entry.Value.Get("environment").Members() {
		target.Env = target.Env.With(expand(variable.Key()) + "=" + expand(variable.Value.Text()))
	}
	if cwd := entry.Value.Get("cwd").Text(); cwd != "" {
		target.Env.Dir = env.Abs(expand(cwd))
	}
	return target
}
