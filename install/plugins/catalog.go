package plugins

import (
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/suggest"
)

// Ready is a server that can be added by its name alone.
type Ready struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Address     string   `json:"address"`
	Variables   []string `json:"variables"`
	// Needs is what must be there besides the variables.
	Needs string `json:"needs"`

	definition opencode.Definition
}

// Catalog lists the ready servers by name.
func Catalog() []Ready {
	ready := func(name, description, needs string, d opencode.Definition) Ready {
		return Ready{name, description, Server{Definition: d}.address(), variablesOf(d), needs, d}
	}
	npx := func(pkg string) opencode.Definition { return opencode.Definition{Command: []string{"npx", "-y", pkg}} }
	with := func(variable string, d opencode.Definition) opencode.Definition {
		d.Environment = map[string]string{variable: "{env:" + variable + "}"}
		return d
	}
	const github, token = "https://api.githubcopilot.com/mcp/", "GITHUB_PERSONAL_ACCESS_TOKEN"
	return []Ready{
		ready("brave-search", "web search", "Node.js", with("BRAVE_API_KEY", npx("@brave/brave-search-mcp-server"))),
		ready("chrome-devtools", "debug and profile pages in Chrome", "Node.js, Chrome", npx("chrome-devtools-mcp@latest")),
		ready("context7", "current documentation of libraries", "Node.js", npx("@upstash/context7-mcp")),
		ready("github", "GitHub, remote, with OAuth", "`opencode mcp auth github`", opencode.Definition{URL: github}),
		ready("github-docker", "GitHub, in Docker on stdio", "Docker",
			with(token, opencode.Definition{Command: []string{"docker", "run", "-i", "--rm", "-e", token, "ghcr.io/github/github-mcp-server"}})),
		ready("github-token", "GitHub, remote, with a token", "",
			opencode.Definition{URL: github, Headers: map[string]string{"Authorization": "Bearer {env:" + token + "}"}, NoOAuth: true}),
		ready("playwright", "drive a browser", "Node.js", npx("@playwright/mcp@latest")),
	}
}

// FromCatalog is the definition of a ready server.
func FromCatalog(name string) (opencode.Definition, error) {
	var names []string
	for _, ready := range Catalog() {
		if names = append(names, ready.Name); ready.Name == name {
			return ready.definition, nil
		}
	}
	return opencode.Definition{}, finding.UnknownServer.Newf("the catalog has no server %q%s", name, suggest.Hint(name, names)).
		WithFix("Give it `-- COMMAND…` or --url URL; `pantheon mcp catalog` lists those that need neither.")
}
