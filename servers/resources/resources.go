// Package resources is the pantheon-resources server: agents, skills, routing,
// plans and notes, read anew for each request. The project comes first, then
// the user's global folders, then the built-in pack.
package resources

import (
	"context"

	"github.com/pantheon/pantheon/internal/mcp/tool"
)

// Server declares the resources.
func Server() tool.Server {
	resource := func(uri, name, description, variable string, read func(*tool.Call, string) (string, error)) tool.Resource {
		return tool.Resource{
			URI: "pantheon://" + uri, Name: name, Description: description,
			Read: func(_ context.Context, call *tool.Call, values map[string]string) (string, error) {
				text, err := read(call, values[variable])
				if err != nil {
					return "", tool.NoResource(err.Error())
				}
				return text, nil
			},
		}
	}
	return tool.Server{
		Name:  "resources",
		Title: "Pantheon Resources",
		Resources: []tool.Resource{
			resource("routing", "Routing", "Who delegates to whom, and what a handoff holds.", "", readRouting),
			resource("agents", "Agents", "Every agent and its role.", "", listAgents),
			resource("agents/{agent_name}", "Agent", "One agent's whole definition.", "agent_name", readAgent),
			resource("skills", "Skills", "Every skill and what it is for.", "", listSkills),
			resource("skills/{name}", "Skill", "One skill's instructions.", "name", readSkill),
			resource("deepwork/{slug}", "Deepwork plan", "The plan of a long task.", "slug", readPlan),
			resource("deepwork/{slug}/status", "Deepwork status", "How far a long task has come.", "slug", readStatus),
			resource("memory-bank/{+path}", "Memory bank", "A file of the project's memory bank, or the list of a folder.", "path", readMemoryBank),
			resource("eval", "Plugin evaluations", "The latest score of every evaluated plugin.", "", listEvaluations),
			resource("eval/{plugin}", "Plugin evaluation", "One plugin's latest report.", "plugin", readEvaluation),
		},
	}
}
