// Package pack holds the built-in agents, their skills and their routing.
//
// The pack only narrows the host's own tools: an allow in an agent's
// permission block always carves out of a deny just above it.
package pack

import (
	"embed"
	"io/fs"
)

// Release counts the changes to the pack, so that an older one never replaces a newer. A test says when to raise it.
const Release = 1

//go:embed files
var files embed.FS

//go:embed session.js
var sessionPlugin string

// FS holds agents/NAME.md, skills/NAME/SKILL.md and routing.yml, as any source folder does.
func FS() fs.FS {
	root, _ := fs.Sub(files, "files") // fails only for an invalid name
	return root
}

// SessionPlugin is the host plugin that gives the servers a session id on
// OpenCode 1, and gives agents their digest on both hosts.
func SessionPlugin() []byte { return []byte(sessionPlugin) }
