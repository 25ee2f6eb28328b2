package memory

import (
	"context"
	"errors"
	"fmt"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/memories"
)

func resources() []tool.Resource {
	return []tool.Resource{
		resource("sessions", "The sessions that have memories.", func(ctx context.Context, store *memories.Store) (string, error) {
			all, err := store.Sessions(ctx)
			return sessionsPage(all), err
		}),
		resource("status", "How many memories there are, and where.", func(ctx context.Context, store *memories.Store) (string, error) {
			stats, err := store.Stats(ctx)
			return statusPage(stats), err
		}),
	}
}

func resource(name, description string, page func(context.Context, *memories.Store) (string, error)) tool.Resource {
	return tool.Resource{
		URI: "pantheon://memory/" + name, Name: "memory " + name, Description: description, Toolset: tool.Full,
		Read: func(ctx context.Context, call *tool.Call, _ map[string]string) (string, error) {
			store, err := memories.Shared(call)
			if err != nil {
				return "", err
			}
			text, err := page(ctx, store)
			if err != nil {
				return "", errors.New(explain(err))
			}
			return text, nil
		},
	}
}

func sessionsPage(sessions []memories.Session) string {
	page := fmt.Appendf(nil, "# Memory sessions\n\nSessions: %d\n", len(sessions))
	for _, session := range sessions {
		page = fmt.Appendf(page, "- %q: %d stored, the latest at %s\n", session.ID, session.Entries, session.Latest)
	}
	return string(page)
}

func statusPage(stats memories.Stats) string {
	page := fmt.Appendf(nil, "# Memory status\n\nEntries: %d, in %s\n", stats.Entries, stats.FileSize)
	for _, namespace := range stats.Namespaces {
		page = fmt.Appendf(page, "- namespace %q: %d\n", namespace.Namespace, namespace.Count)
	}
	return string(page)
}
