package persistence

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

const (
	maxNameLength   = 128
	maxContentBytes = 65536
	maxTTL          = 365 * 24 * 60 * 60
	maxListItems    = 100

	noSession   = "no session is known. OpenCode supplies it (version 1 through the plugin that `pantheon install` adds), as do Codex and, on stdio, Claude Code; another client passes session_id"
	saveExample = `context_save(slug="login", key="phase:2", content='{"goal":{"objective":"Ship the form"},"phase":{"current":2,"total":4}}')`
)

// checker gathers every violation, so that a model can mend them in one try.
type checker struct{ problems []string }

func (c *checker) add(format string, args ...any) {
	c.problems = append(c.problems, fmt.Sprintf(format, args...))
}

func (a saveArgs) problems() []string {
	var c checker
	c.name("slug", a.Slug)
	c.name("key", a.Key)
	if a.SessionID == "" {
		c.add(noSession)
	} else {
		c.name("session_id", a.SessionID)
	}
	if a.TTL != nil && (*a.TTL < 1 || *a.TTL > maxTTL) {
		c.add("ttl must be from 1 to %d seconds, not %d", maxTTL, *a.TTL)
	}
	if a.Revision != nil && *a.Revision < 1 {
		c.add("revision must be at least 1, not %d", *a.Revision)
	}
	c.content(a.Key, a.Content)
	return c.problems
}

func (c *checker) name(argument, value string) {
	switch length := utf8.RuneCountInString(value); {
	case strings.TrimSpace(value) == "":
		c.add("%s must not be blank", argument)
	case length > maxNameLength:
		c.add("%s has %d characters; the limit is %d", argument, length, maxNameLength)
	case strings.ContainsFunc(value, func(r rune) bool { return r < ' ' }):
		c.add("%s must not hold control characters", argument)
	}
}

func (c *checker) content(key, text string) {
	if len(text) > maxContentBytes {
		c.add("content has %d bytes; the limit is %d", len(text), maxContentBytes)
		return
	}
	if !gjson.Valid(text) {
		return // plain text is a checkpoint too
	}
	root := member{"content", gjson.Parse(text)}
	if key == tailKey && root.IsArray() {
		c.tail(root)
		return
	}
	if !root.IsObject() {
		c.wrong(root, "a JSON object or plain text")
		return
	}
	if v := root.get("version"); v.present() && v.Num < 1 && strings.TrimSpace(v.Str) == "" {
		c.wrong(v, "a number from 1 or a string that is not blank")
	}
	if goal := root.get("goal"); c.object(goal) {
		c.text(goal.get("id"), 128)
		c.text(goal.get("objective"), 4096)
		c.text(goal.get("status"), 64)
	}
	if phase := root.get("phase"); c.object(phase) {
		c.count(phase.get("current"))
		c.count(phase.get("total"))
		c.text(phase.get("name"), 256)
	}
	if delegations := root.get("delegations"); c.object(delegations) {
		c.inFlight(delegations.get("in_flight"))
	}
	if heartbeat := root.get("heartbeat"); c.object(heartbeat) {
		c.text(heartbeat.get("status"), 64)
		c.count(heartbeat.get("turn_count"))
	}
	c.tail(root.get("tail"))
}

func (c *checker) inFlight(list member) {
	for _, item := range c.items(list) {
		if !item.IsObject() {
			c.wrong(item, "an object")
			continue
		}
		for _, name := range []string{"alias", "agent", "task_id"} {
			c.text(item.get(name), 256)
		}
	}
}

func (c *checker) tail(list member) {
	for _, item := range c.items(list) {
		if !item.present() {
			c.wrong(item, "a string")
		}
		c.text(item, 4096)
	}
}

// member is a part of the content, and its path for messages.
type member struct {
	path string
	gjson.Result
}

func (m member) get(name string) member { return member{m.path + "." + name, m.Get(name)} }
func (m member) present() bool          { return m.Type != gjson.Null }

func (c *checker) wrong(m member, want string) {
	got := map[gjson.Type]string{gjson.Null: "null", gjson.True: "a boolean", gjson.False: "a boolean", gjson.String: "a string"}[m.Type]
	switch {
	case m.Type == gjson.Number:
		got = fmt.Sprintf("the number %.30s", m.Raw)
	case m.IsArray():
		got = "an array"
	case m.IsObject():
		got = "an object"
	}
	c.add("%s must be %s, not %s", m.path, want, got)
}

func (c *checker) object(m member) bool {
	if m.present() && !m.IsObject() {
		c.wrong(m, "an object")
	}
	return m.IsObject()
}

func (c *checker) text(m member, limit int) {
	if m.present() && m.Type != gjson.String {
		c.wrong(m, "a string")
	} else if len(m.Str) > limit {
		c.add("%s has %d bytes; the limit is %d", m.path, len(m.Str), limit)
	}
}

func (c *checker) count(m member) {
	if _, err := strconv.ParseUint(m.Raw, 10, 64); m.present() && err != nil {
		c.wrong(m, "an integer from 0")
	}
}

func (c *checker) items(m member) (items []member) {
	if m.present() && !m.IsArray() {
		c.wrong(m, "an array")
		return nil
	}
	values := m.Array()
	if len(values) > maxListItems {
		c.add("%s has %d items; the limit is %d", m.path, len(values), maxListItems)
		return nil
	}
	for i, value := range values {
		items = append(items, member{fmt.Sprintf("%s[%d]", m.path, i), value})
	}
	return items
}

// prose checks a goal's title or description. allowed are the control characters that it may hold.
func (c *checker) prose(argument string, value *string, limit int, allowed string) {
	if value == nil {
		return
	}
	if length := utf8.RuneCountInString(*value); length > limit {
		c.add("%s has %d characters; the limit is %d", argument, length, limit)
	}
	if strings.ContainsFunc(*value, func(r rune) bool { return (r < ' ' || r == 0x7f) && !strings.ContainsRune(allowed, r) }) {
		c.add("%s must not hold control characters", argument)
	}
}

func (c *checker) goal(title, description *string) {
	if title != nil && strings.TrimSpace(*title) == "" {
		c.add("title must not be blank")
	}
	c.prose("title", title, 512, "")
	c.prose("description", description, 16384, "\t\n\r")
}

func (c *checker) goalSession(id string) {
	const allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"
	rest, prefixed := strings.CutPrefix(id, "ses_")
	if id == "" {
		c.add(noSession)
	} else if !prefixed || rest == "" || len(id) > maxNameLength || strings.Trim(rest, allowed) != "" {
		c.add("the session id must be ses_ and then 1 to 124 letters, digits, _ or -")
	}
}

func (c *checker) goalID(id string) {
	if id == "" || utf8.RuneCountInString(id) > 64 {
		c.add("goal_id must have 1 to 64 characters; goal_get shows it")
	}
}
