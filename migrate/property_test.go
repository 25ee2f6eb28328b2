package migrate

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/jsonc/jsonctest"
	"github.com/pantheon/pantheon/internal/text/textfile"
	"github.com/pantheon/pantheon/permissions"
)

type (
	object = jsonctest.Object
	array  = jsonctest.Array
)

// generator draws configs in the V1 form or, when mixed, in both at once. Any key may repeat.
type generator struct {
	t     *rapid.T
	mixed bool
}

func (g generator) pick(texts ...string) string { return rapid.SampledFrom(texts).Draw(g.t, "pick") }

func (g generator) object(most int, value func(key string) any, keys ...string) (o object) {
	o = object{}
	for range rapid.IntRange(0, most).Draw(g.t, "members") {
		key := g.pick(keys...)
		o = append(o, jsonctest.Member{Key: key, Value: value(key)})
	}
	return o
}

func (g generator) either(legacy []string, native ...string) []string {
	if g.mixed {
		return append(legacy, native...)
	}
	return legacy
}

func (g generator) effect(string) any { return g.pick(`"allow"`, `"ask"`, `"deny"`) }

var resources = []string{"*", "git *", "git push *", "*.env", `é"`}

func (g generator) rules(key string) any {
	switch key {
	case "tools":
		return g.object(3, func(string) any { return g.pick("true", "false") }, "bash", "write", "edit", "s_*", "s_a", "*")
	case "permissions":
		list := array{}
		for _, rule := range g.object(4, g.effect, "shell", "edit", "subagent", "*", "s_*", "s_a") {
			list = append(list, object{{Key: "action", Value: strconv.Quote(rule.Key)}, {Key: "resource", Value: strconv.Quote(g.pick(resources...))}, {Key: "effect", Value: rule.Value}})
		}
		return list
	}
	return g.object(5, func(action string) any {
		switch {
		case action == "mcp":
			return g.object(3, g.effect, "s", "t.x", "*")
		case rapid.Bool().Draw(g.t, "nested"):
			return g.object(3, g.effect, resources...)
		}
		return g.effect("")
	}, "bash", "edit", "task", "read", "*", "s_*", "s_a", "t_x_*", "mcp")
}

func (g generator) agents(native bool) any {
	keys := []string{"tools", "permission", "permission", "model", "variant", "prompt", "temperature", "options", "disable", "x.y"}
	if native {
		keys = []string{"permissions", "permissions", "model", "system", "request", "disabled"}
	}
	return g.object(3, func(string) any {
		return g.object(4, func(key string) any {
			switch key {
			case "tools", "permission", "permissions":
				return g.rules(key)
			case "temperature":
				return "0.5"
			case "disable", "disabled":
				return g.pick("false", "false", "true")
			case "options":
				return jsonctest.AnyObject(g.t, 1)
			case "request":
				return object{{Key: "body", Value: jsonctest.AnyObject(g.t, 1)}}
			}
			return `"p/m"`
		}, keys...)
	}, "build", "explore", "a", "gpt-4.1")
}

func (g generator) servers(native bool) any {
	extra, keys := object{{Key: "enabled", Value: "false"}, {Key: "timeout", Value: "5"}}, g.either([]string{"s", "t.x"}, "servers")
	if native {
		extra, keys = object{{Key: "disabled", Value: "true"}, {Key: "timeout", Value: object{{Key: "execution", Value: "5"}}}}, []string{"s", "u"}
	}
	return g.object(3, func(name string) any {
		if name == "servers" {
			return g.servers(true)
		}
		return append(object{{Key: "type", Value: `"local"`}, {Key: "command", Value: array{`"x"`}}}, extra[:rapid.IntRange(0, 2).Draw(g.t, "extra")]...)
	}, keys...)
}

// commented is a sample's value as a tree, so that comments are drawn all through it.
func commented(value *jsonc.Node) any {
	o, a := object{}, array{}
	for _, it := range value.Items() {
		inner := commented(it.Value)
		o, a = append(o, jsonctest.Member{Key: it.Key(), Value: inner}), append(a, inner)
	}
	switch value.Kind() {
	case jsonc.Object:
		return o
	case jsonc.Array:
		return a
	}
	return value.JSON()
}

func (g generator) config() File {
	legacy, native := parse(g.t, []byte(sample(g.t, "v1.jsonc"))).Root, parse(g.t, []byte(sample(g.t, "v2.jsonc"))).Root
	root := g.object(7, func(key string) any {
		switch key {
		case "tools", "permission", "permissions":
			return g.rules(key)
		case "agent", "mode", "agents":
			return g.agents(key == "agents")
		case "mcp":
			return g.servers(false)
		case "mcpServers":
			return object{{Key: "v", Value: object{{Key: "command", Value: `"x"`}, {Key: "args", Value: array{`"${A}"`}}}}}
		case "plugin":
			return array{`"a"`, array{`"b"`, jsonctest.AnyObject(g.t, 1)}}
		case "x.unknown":
			return jsonctest.AnyObject(g.t, 2)
		}
		if value := legacy.Get(key); value != nil {
			return commented(value)
		}
		return commented(native.Get(key))
	}, g.either([]string{
		"permission", "agent", "mcp", "permission", "agent", "tools", "mode", "mcpServers", "x.unknown",
		"provider", "command", "plugin", "skills", "compaction", "experimental", "small_model", "autoupdate",
	}, "permissions", "agents", "permissions", "agents", "providers", "commands", "update")...)
	return config(jsonctest.Document(g.t, root))
}

func anyConfig(t *rapid.T) File { return generator{t, rapid.Bool().Draw(t, "mixed")}.config() }

// decisions asks the evaluator about calls that no rule spells out, independently of Prove.
func decisions(host permissions.Host, file File) map[[3]string]permissions.Effect {
	setup, all := opencode.Resolve(host, layersOf([]File{file})), map[[3]string]permissions.Effect{}
	for _, name := range setup.AgentNames() {
		for _, key := range []string{"bash", "edit", "task", "read", "s_a", "s_b", "t_x_a", "other"} {
			for _, resource := range []string{"*", "git log", "git push o", "git a.env", "a.env", `é"`} {
				if resource == "*" || !strings.Contains(key, "_") {
					all[[3]string{name, key, resource}] = setup.Agents[name].Rules.Decide(host.Action(key), resource).Effect
				}
			}
		}
	}
	return all
}

func requireSameDecisions(t failer, host permissions.Host, before, after File) {
	t.Helper()
	was, now := decisions(host, before), decisions(host, after)
	for call, effect := range was {
		if now[call] != effect || len(was) != len(now) {
			t.Fatalf("%s: %q was %s, is %s\n%s\n%s", host, call, effect, now[call], before.Data, after.Data)
		}
	}
}

func requireSameStyle(t failer, before, after File) {
	t.Helper()
	requireComments(t, before, after)
	marked := func(f File) bool { return bytes.HasPrefix(f.Data, []byte(textfile.BOM)) }
	loneLF := bytes.Count(after.Data, []byte("\n")) != bytes.Count(after.Data, []byte("\r\n"))
	if marked(before) != marked(after) || bytes.Contains(before.Data, []byte("\r\n")) && loneLF {
		t.Fatalf("the mark or the line ends changed:\n%q\n%q", before.Data, after.Data)
	}
	if was, now := parse(t, before.Data).Root.Get("x.unknown").JSON(), parse(t, after.Data).Root.Get("x.unknown").JSON(); was != now {
		t.Fatalf("an unknown key %s became %s", was, now)
	}
}

func TestConvertingKeepsCommentsAndStyleAndIsIdempotent(t *testing.T) {
	jsonctest.Check(t, func(t *rapid.T) {
		file := anyConfig(t)
		for _, to := range rapid.Permutation(opencode.Hosts()).Draw(t, "order") {
			converted := convert(t, to, file).Files[0]
			requireSameStyle(t, file, converted)
			if again := convert(t, to, converted); again.Changed {
				t.Fatalf("a second run changes\n%s\nto\n%s", converted.Data, again.Files[0].Data)
			}
			file = converted
		}
	})
}

func TestOpenCode2ReadsTheSameAfterConverting(t *testing.T) {
	jsonctest.Check(t, func(t *rapid.T) {
		before := anyConfig(t)
		after := convert(t, v2, before).Files[0]
		was, now := opencode.Resolve(v2, layersOf([]File{before})), opencode.Resolve(v2, layersOf([]File{after}))
		requireSameDecisions(t, v2, before, after)
		sameRule := func(a, b permissions.Rule) bool {
			return a.Action == b.Action && a.Resource == b.Resource && a.Effect == b.Effect
		}
		for name, agent := range was.Agents {
			if !slices.EqualFunc(agent.Rules, now.Agents[name].Rules, sameRule) || agent.Mode != now.Agents[name].Mode {
				t.Fatalf("agent %s changed:\n%s\n%s", name, before.Data, after.Data)
			}
		}
		for name, server := range was.Servers {
			if now.Servers[name].Shelf != opencode.Native || now.Servers[name].Enabled != server.Enabled {
				t.Fatalf("server %s changed:\n%s\n%s", name, before.Data, after.Data)
			}
		}
	})
}

// Where the hosts read a V1 file differently, OpenCode 2's reading is kept, and the proof must have said so.
func TestARoundTripKeepsEveryDecision(t *testing.T) {
	jsonctest.Check(t, func(t *rapid.T) {
		before := anyConfig(t)
		there := convert(t, v2, before).Files
		back := convert(t, v1, there...).Files[0]
		requireSameDecisions(t, v2, before, back)
		if opencode.Resolve(v1, layersOf([]File{before})).Starts() && len(Prove(v2, []File{before}, there).Differences) == 0 {
			requireSameDecisions(t, v1, before, back)
		}
	})
}

func TestConvertingToV1KeepsWhatItsReaderDecided(t *testing.T) {
	jsonctest.Check(t, func(t *rapid.T) {
		before, reader := generator{t, true}.config(), v2
		if opencode.Resolve(v1, layersOf([]File{before})).Starts() {
			reader = v1
		}
		requireSameDecisions(t, reader, before, convert(t, v1, before).Files[0])
	})
}

func TestHealingOnlyEverLowersAndIsIdempotent(t *testing.T) {
	jsonctest.Check(t, func(t *rapid.T) {
		before := anyConfig(t)
		after := heal(t, before).Files[0]
		requireSameStyle(t, before, after)
		for _, host := range opencode.Hosts() {
			if !opencode.Resolve(host, layersOf([]File{before})).Starts() {
				continue
			}
			was := decisions(host, before)
			for call, effect := range decisions(host, after) {
				isServers := strings.Contains(call[1], "_")
				if effect.Looser(was[call]) || !isServers && effect != was[call] {
					t.Fatalf("%s: %q was %s, is %s\n%s\n%s", host, call, was[call], effect, before.Data, after.Data)
				}
			}
		}
		if again := heal(t, after); again.Changed {
			t.Fatalf("a second run changes\n%s\nto\n%s", after.Data, again.Files[0].Data)
		}
	})
}

// spoiled is a value with some of its parts replaced by values of any other kind.
func spoiled(t *rapid.T, value any) any {
	if rapid.IntRange(0, 24).Draw(t, "spoil") == 13 {
		return rapid.SampledFrom([]any{"null", "1", `""`, `"x"`, "true", "{env:X}", array{}, array{"1", "2"}, object{}, object{{Key: "type", Value: "1"}}}).Draw(t, "value")
	}
	switch value := value.(type) {
	case object:
		for i := range value {
			value[i].Value = spoiled(t, value[i].Value)
		}
	case array:
		for i := range value {
			value[i] = spoiled(t, value[i])
		}
	}
	return value
}

func TestValuesOfTheWrongKindHarmNothingElse(t *testing.T) {
	const others = `{"mcpServers": {"a": {"command": "x", "args": ["y"], "env": {"K": "v"}}, "b": {"url": "u"}}, "plugin": [["a", {}]],
		"plugins": [{"package": "b", "options": {}}], "experimental": {"policies": [{}], "subagent_depth": 1}, "policies": [],
		"permission": {"mcp": {"a": "ask"}}, "agent": {"explore": {"permission": {}}}, "mcp": {"servers": {"enabled": true}}}`
	jsonctest.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom([]string{sample(t, "v1.jsonc"), sample(t, "v2.jsonc"), others}).Draw(t, "sample")
		root, _ := spoiled(t, commented(parse(t, []byte(text)).Root)).(object)
		file := config(jsonctest.Document(t, root))
		requireComments(t, file, heal(t, file).Files[0])
		converted := convert(t, v2, file).Files[0]
		requireComments(t, file, converted)
		requireSameDecisions(t, v2, file, converted)
		if result, err := Convert(v1, file); err == nil {
			requireComments(t, file, result.Files[0])
		}
	})
}

// FuzzMigrate holds, for any input at all, that the result can be read and has every comment.
func FuzzMigrate(f *testing.F) {
	f.Add(`{"agent":{"a":{"tools":{"x":true}/**/}},"provider":{"p":{"models":{"m":{"variants":{"v":{}}}}}}}`, sample(f, "v1.md"))
	f.Add(`{"permissions":[{"action":"a","resource":"b","effect":"ask"}//
	],"mcp":{"servers":{"s":{"type":"remote","url":""}}}}`, sample(f, "v2.md"))
	f.Add(`{"mcpServers":{"a":{"command":"x"}},"permission":{"mcp":{"*":"ask"}},"plugin":[["a",{}]],"policies":[]}`, "")
	f.Fuzz(func(t *testing.T, text, markdown string) {
		files := []File{config(text), agent("a", markdown)}
		for _, run := range []func(...File) (Result, error){
			func(files ...File) (Result, error) { return Convert(v1, files...) },
			func(files ...File) (Result, error) { return Convert(v2, files...) },
			func(files ...File) (Result, error) { return Heal("pantheon", files...) },
			RenameScripts,
		} {
			if result, err := run(files...); err == nil {
				requireComments(t, files[0], result.Files[0])
				Prove(v2, files, result.Files)
			}
		}
	})
}
