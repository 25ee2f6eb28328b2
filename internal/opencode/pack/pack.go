// Package pack holds the built-in agents, their skills and their routing.
//
// The pack only narrows the host's own tools: an allow in an agent's permission
// block carves out of a stricter rule above it. Only zeus's question is new.
package pack

import (
	"embed"
	"io/fs"
)

// Release counts the changes to the pack, so that an older one never replaces a newer. A test says when to raise it.
const Release = 1

// Policy is the file that says what the built-in agents never do.
const Policy = "policy.yml"

//go:embed files
var files embed.FS

//go:embed session.js
var sessionPlugin string

// FS holds agents/NAME.md, skills/NAME/SKILL.md, commands/NAME.md and routing.yml, as any source folder does.
func FS() fs.FS {
	root, _ := fs.Sub(files, "files") // fails only for an invalid name
	return root
}

// SessionPlugin is the host plugin that gives the servers a session id on
// OpenCode 1, and gives agents their digest on both hosts.
func SessionPlugin() []byte { return []byte(sessionPlugin) }
