package install

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/textfile"
	"github.com/pantheon/pantheon/permissions"
)

const historiesVariable = "PANTHEON_TEST_HISTORIES"

var damages = []func(string) string{
	func(string) string { return "" },
	func(text string) string { return "# Scout\n" + text },
	func(text string) string { return "<<<<<<< HEAD\n" + text + "=======\n>>>>>>> other\n" },
	func(text string) string { return strings.TrimPrefix(text, "---\n") },
	func(text string) string { return strings.Replace(text, "permission:", "permision:", 1) },
	func(text string) string { return strings.Replace(text, "permission:", "Permission:", 1) },
	func(text string) string { return strings.Replace(text, "  bash: ", "bash: ", 1) },
	func(text string) string { return strings.Replace(text, "---\n", "---\nmode: helper\n", 1) },
	func(text string) string { return strings.Replace(text, "---\n", "---\ndescription: d\n---\n", 1) },
}

// format stands for prettier and a checkout with core.autocrlf.
func (s scratch) format() {
	for name, text := range s.tree() {
		if strings.HasSuffix(name, ".md") {
			text = strings.NewReplacer("\n---\nYou", "\n---\n\nYou", "* one *thing*", "- one _thing_").Replace(text)
		}
		if text != "/" && !s.isLink(name) {
			s.write(name, string(textfile.WithCRLF([]byte(text))))
		}
	}
}

func (s scratch) isLink(name string) bool {
	_, err := os.Readlink(s.abs(name))
	return err == nil
}

// history is a project to which random things happen.
type history struct {
	scratch
	*rand.Rand
	log []string
	// damaged has the texts that were spoilt, and byHand the rules that the user put into agents' blocks.
	damaged         map[string]bool
	byHand, dropped permissions.Rules
	// warned says that the last command named a key which was there before an install, and so stays.
	warned bool
	edited bool
}

var (
	historyAgents = []string{"a", "b", "c"}
	historyCalls  = []permissions.Rule{
		{Action: "bash", Resource: "ls"}, {Action: "bash", Resource: "git push x"}, {Action: "bash", Resource: "git add a.pem"}, {Action: "bash", Resource: "rm x"},
		{Action: "edit", Resource: "a.go"}, {Action: "edit", Resource: "a.md"}, {Action: "webfetch", Resource: "x"}, {Action: search, Resource: "*"}, {Action: store, Resource: "*"},
	}
)

func pick[T any](h *history, from ...T) T { return from[h.IntN(len(from))] }

func (h *history) fail(format string, args ...any) {
	h.t.Fatalf("%s\nafter:\n  %s\n%s", fmt.Sprintf(format, args...), strings.Join(h.log, "\n  "), h.read("opencode.json")+h.read(".opencode/pantheon.lock"))
}

func (h *history) note(format string, args ...any) {
	h.log = append(h.log, fmt.Sprintf(format, args...))
}

func (h *history) effect() permissions.Effect {
	return pick(h, permissions.Allow, permissions.Ask, permissions.Deny)
}

func (h *history) fileOf(name string) string {
	if name != "c" {
		return ".pantheon/agents/" + name + ".md"
	}
	return ".opencode/agents/c.md"
}

func (h *history) writeAgent() {
	lines := []string{"mode: all", "permission:", "  bash: " + pick(h, "allow", "ask", "deny", `{"*": allow, "git push*": deny}`, `{"*": deny, "git *": allow}`, `{"git push*": ask}`)}
	if h.IntN(2) == 0 {
		lines = append(lines, "  edit: "+pick(h, "allow", "deny", `{"*": deny, "*.md": allow}`))
	}
	lines = append(lines, "mcp_tools:", "  pantheon-memory: "+pick(h, "all", "[memory_search]", "[memory_store]", "[]"))
	name := pick(h, historyAgents...)
	h.note("write %s: %s", name, strings.Join(lines, ";"))
	h.write(h.fileOf(name), agentFile(lines...))
}

func (h *history) damage() {
	file, how := h.fileOf(pick(h, historyAgents...)), h.IntN(len(damages))
	if text := string(textfile.WithLF([]byte(h.read(file)))); strings.HasPrefix(text, "---\nmode: all\npermission:\n  bash") {
		h.note("damage %s in way %d", file, how)
		h.write(file, damages[how](text))
		h.damaged[words(h.read(file))] = true
	}
}

func words(text string) string { return strings.Join(strings.Fields(text), " ") }

// editConfig sets a rule by hand, at the top level or in an agent's block.
func (h *history) editConfig() {
	h.edited = true
	doc, err := jsonc.Parse([]byte(cmp.Or(h.read("opencode.json"), "{}")))
	must(h.t, err)
	form, holder, agent := opencode.FormIn(doc.Root), doc.Root, pick(h, "", "", "a", "b")
	child := func(key string, fresh *jsonc.Node) {
		if holder.Get(key).Kind() != fresh.Kind() {
			holder.Set(key, fresh)
		}
		holder = holder.Get(key)
	}
	rule := pick(h, permissions.Rule{Action: "bash", Resource: pick(h, "*", "rm *", "git push*", "*.pem")}, permissions.Deny.For(pick(h, "edit", "webfetch", "*", store)))
	rule.Effect, rule.Action = h.effect(), form.Spell(rule.Action)
	if h.note("set %s for %q", rule, agent); agent != "" {
		child(form.AgentsKey, jsonc.NewObject())
		child(agent, jsonc.NewObject())
		h.byHand = append(h.byHand, permissions.Rules{rule}.Renamed(permissions.Key)...)
	}
	child(form.RulesKey, map[bool]*jsonc.Node{true: jsonc.NewObject(), false: jsonc.NewArray()}[form.Keyed])
	switch item := form.Item(permissions.Rules{rule}); {
	case !form.Keyed:
		holder.Append(item)
	case holder.Get(rule.Action).Kind() == jsonc.Object:
		holder.Get(rule.Action).Set(rule.Resource, jsonc.NewString(string(rule.Effect)))
	default:
		holder.Set(rule.Action, item.Value)
	}
	mark := jsonc.Member(fmt.Sprint("mine-", len(h.log)), jsonc.NewString("kept"))
	doc.Root.Insert(0, mark)
	doc.Root.Annotate(mark, fmt.Sprint("// mine-", len(h.log), " is kept"))
	h.write("opencode.json", string(doc.Bytes()))
}

// plant does what a hostile repository can: a link that leads out, and a record of what lies behind it.
func (h *history) plant() {
	name := pick(h, ".opencode/agents/a.md", ".opencode/skills", ".opencode/plugins")
	h.note("link %s", name)
	target := filepath.Join(filepath.Dir(h.Root), "outside")
	if strings.HasSuffix(name, ".md") {
		target = filepath.Join(target, "x", "notes")
	}
	must(h.t, errors.Join(os.MkdirAll(h.abs(".opencode/agents"), 0o755), os.RemoveAll(h.abs(name))))
	_ = os.Symlink(target, h.abs(name)) // some systems do not let us
	record := `"files": {".opencode/skills/x/notes": {"owner": "pack", "digest": "` + planning.Digest([]byte("keep"))[:16] + `"},`
	if lock := h.read(".opencode/pantheon.lock"); lock != "" {
		h.write(".opencode/pantheon.lock", strings.Replace(lock, `"files": {`, record, 1))
	}
	h.command()
	_ = os.Remove(h.abs(name))
}

func withWorkspace(change func(*Workspace) error) func(*Plan) error {
	return func(plan *Plan) error {
		w, err := Open(plan)
		if err != nil {
			return err
		}
		return change(w)
	}
}

func adding(server, agent string) func(*Plan) error {
	return withWorkspace(func(w *Workspace) error {
		var access []Access
		if agent != "" {
			access = []Access{{Agent: agent}}
		}
		if err := w.AddServer(server, opencode.Definition{Command: []string{"x"}}, access); err != nil {
			return err
		}
		return w.Finish(server)
	})
}

func removing(server string) func(*Plan) error {
	return withWorkspace(func(w *Workspace) error {
		if err := w.RemoveServer(server); err != nil {
			return err
		}
		return w.Finish(server)
	})
}

func (h *history) drawCommand() func(*Plan) error {
	switch n := h.IntN(16); n {
	case 0:
		agent := pick(h, "", "a", "c", "build", "hermes")
		h.note("mcp add --agent %q", agent)
		return adding("s", agent)
	case 1:
		h.note("mcp remove")
		return removing("s")
	case 2, 3:
		to := pick(h, opencode.Hosts()...)
		h.note("migrate to %d", to)
		return func(plan *Plan) error { _, err := Migrate(plan, MigrateOptions{To: to}); return err }
	case 4:
		h.note("eject")
		return withWorkspace(func(w *Workspace) error { _, err := w.Eject("hermes", false); return err })
	case 5:
		h.note("uninstall")
		return Uninstall
	case 6, 7, 8:
		options := Options{Builtin: new(h.IntN(8) == 0), Form: new(permissions.Host(h.IntN(3))), NoMCP: new(h.IntN(4) == 0), Toolset: new(pick(h, "", "full")), Force: h.IntN(4) == 0}
		h.note("install builtin=%t form=%d no-mcp=%t toolset=%q force=%t", *options.Builtin, *options.Form, *options.NoMCP, *options.Toolset, options.Force)
		return installWith(options)
	}
	h.note("install")
	return installWith(Options{})
}

func (h *history) command() { h.apply(h.drawCommand()) }

// apply holds that a command, refused or not, loses nothing of the user's. It reports whether all went well.
func (h *history) apply(step func(*Plan) error) bool {
	before := h.tree()
	plan, err := planning.Preview(func() (*Plan, error) {
		plan := NewPlan(h.Scope)
		return plan, step(plan)
	})
	if err != nil {
		h.note("  refused: %v", err)
		return false
	}
	h.put(planning.InSafeOrder(plan))
	h.warned = finding.OwnRuleLoosened.In(plan.Findings)
	for _, mark := range regexp.MustCompile(`"mine-\d+"|// mine-\d+ is kept`).FindAllString(before["opencode.json"], -1) {
		if !strings.Contains(h.read("opencode.json"), mark) {
			h.fail("%s is lost", mark)
		}
	}
	for _, name := range historyAgents {
		if file := h.fileOf(name); strings.Count(before[file], "You look") != strings.Count(h.read(file), "You look") {
			h.fail("the text of %s is lost", file)
		}
	}
	return !finding.Has(plan.Findings, finding.Error)
}

// put is Run without the backup and the waiting for the disk. It follows links as Run does.
func (h *history) put(changes []Change) {
	for _, change := range changes {
		if change.New == nil {
			must(h.t, os.Remove(change.Path))
		} else {
			h.write(h.rel(change.Path), string(change.New))
		}
	}
}

// kill stops a command between two files, and does not roll it back.
func (h *history) kill() {
	plan := NewPlan(h.Scope)
	if h.drawCommand()(plan) != nil {
		return
	}
	changes := planning.InSafeOrder(plan)
	done := h.IntN(len(changes) + 1)
	h.note("  killed after %d of %d files", done, len(changes))
	before, after := h.setup(permissions.V2), (&opencode.Loader{Files: plan}).ResolvePlaces(permissions.V2, h.Places(permissions.V2))
	h.put(changes[:done])
	now := h.setup(permissions.V2)
	for _, name := range now.AgentNames() {
		for _, call := range historyCalls {
			looser := func(than *opencode.Setup) bool {
				return than.Agents[name] == nil || decide(now, name, call).Effect.Looser(decide(than, name, call).Effect)
			}
			if looser(before) && looser(after) {
				h.fail("%s has %s for %s %s", name, decide(now, name, call), call.Action, call.Resource)
			}
		}
	}
}

func decide(setup *opencode.Setup, agent string, call permissions.Rule) permissions.Rule {
	return setup.RulesOf(agent).Decide(setup.Host.Action(call.Action), call.Resource)
}

func (h *history) lay(tree map[string]string) {
	must(h.t, os.RemoveAll(h.Root))
	must(h.t, os.MkdirAll(h.Root, 0o755))
	for name, text := range tree {
		if text != "/" {
			h.write(name, text)
		}
	}
}

// merge lets two branches change agents and the config, and keeps either side of each file that conflicts.
func (h *history) merge() {
	if h.note("install, and branch"); !h.apply(installWith(Options{})) {
		return
	}
	base := h.tree()
	var sides [2]map[string]string
	for i := range sides {
		h.lay(base)
		for range 1 + h.IntN(3) {
			pick(h, h.writeAgent, h.writeAgent, h.writeAgent, h.editConfig)()
		}
		h.note("install on side %d", i)
		h.apply(installWith(Options{}))
		sides[i] = h.tree()
	}
	merged := maps.Clone(sides[0])
	for _, name := range slices.Sorted(maps.Keys(sides[1])) {
		if ours, theirs := sides[0][name], sides[1][name]; ours == base[name] || ours == theirs {
			merged[name] = theirs
		} else if theirs != base[name] {
			merged[name] = h.mergeFile(name, ours, base[name], theirs)
		}
	}
	h.lay(merged)
	h.hold()
	if h.note("install after the merge"); h.apply(installWith(Options{})) {
		h.holdLimits(historyAgents[:2], true)
	}
}

func (h *history) mergeFile(name string, texts ...string) string {
	args := []string{"merge-file", "-p"}
	for i, text := range texts {
		args = append(args, filepath.Join(h.Root, fmt.Sprint(i)))
		h.write(fmt.Sprint(i), text)
	}
	if out, err := exec.Command("git", args...).Output(); err == nil {
		if _, err := jsonc.Parse(out); err == nil || strings.HasSuffix(name, ".md") {
			h.note("%s merges", name)
			return string(out)
		}
	}
	side := h.IntN(2)
	h.note("%s conflicts; side %d is kept", name, side)
	// No file tells a rule that only the dropped side of an agent had from one that the user wrote.
	if doc, err := frontmatter.Parse([]byte(texts[2-2*side])); err == nil && strings.HasPrefix(name, ".pantheon") {
		dropped, _ := opencode.OwnRules("", doc.Fields)
		h.dropped = append(h.dropped, dropped...)
	}
	return texts[2*side]
}

// hold is the promise of a check that passes without a warning.
func (h *history) hold() {
	w, err := Check(NewPlan(h.Scope))
	if err == nil && len(w.Drift) == 0 && !slices.ContainsFunc(w.Findings, func(f finding.Finding) bool {
		// This one is about no limit, and would excuse every history with an agent read in place.
		return f.Severity != finding.Note && !f.Is(finding.AllowlistSent)
	}) {
		h.holdLimits(historyAgents, false)
	}
}

func (h *history) holdLimits(agents []string, userMayLoosen bool) {
	for _, name := range agents {
		text := h.read(h.fileOf(name))
		if text == "" {
			continue
		}
		doc, err := frontmatter.Parse([]byte(text))
		if err != nil || h.damaged[words(text)] {
			h.fail("%s is damaged, and that passes", name)
		}
		own, _ := opencode.OwnRules("", doc.Fields)
		tools := doc.Fields.Get("mcp_tools", "pantheon-memory").JSON()
		for _, host := range opencode.Hosts() {
			if setup := h.setup(host); setup.Starts() && setup.Agents[name] != nil {
				h.holdAgent(setup, name, own, tools, userMayLoosen)
			}
		}
	}
}

func (h *history) holdAgent(setup *opencode.Setup, name string, own permissions.Rules, tools string, userMayLoosen bool) {
	ceiling := slices.DeleteFunc(slices.Clone(setup.TopLevel), func(r permissions.Rule) bool { return strings.HasSuffix(r.Action, "_*") })
	usersBlock := func(action string) bool {
		return slices.ContainsFunc(h.byHand, func(r permissions.Rule) bool {
			return r.Effect != permissions.Deny && permissions.Match(r.Action, action)
		})
	}
	for _, call := range historyCalls {
		got, file := decide(setup, name, call), own.Decide(call.Action, call.Resource).Effect
		if tool, isTool := strings.CutPrefix(call.Action, "pantheon-memory_"); isTool && tools != `"all"` && !strings.Contains(tools, tool) {
			file = permissions.Deny
		}
		dropped := len(permissions.Rules{got}.Renamed(permissions.Key).Without(h.dropped)) == 0
		if got.Effect.Looser(file) && (!userMayLoosen || !usersBlock(call.Action) && !h.warned) {
			h.fail("%s: %s has %s for %s %s, and its file says %s", setup.Host, name, got, call.Action, call.Resource, file)
		}
		if limit := ceiling.Decide(setup.Host.Action(call.Action), call.Resource); got.Effect.Looser(limit.Effect) && !usersBlock(call.Action) && !dropped {
			h.fail("%s: %s has %s for %s %s, above the user's %s", setup.Host, name, got, call.Action, call.Resource, limit)
		}
	}
}

// addAndRemove holds that a remove undoes wholly.
func (h *history) addAndRemove() {
	if h.note("install, add and remove"); !h.apply(installWith(Options{})) {
		return
	}
	files := func() map[string]string {
		tree := h.tree()
		maps.DeleteFunc(tree, func(_, text string) bool { return text == "/" })
		return tree
	}
	// A rule that was put by hand behind ours moves in front of them when its block is next written.
	lines := func(text string) []string { return slices.Sorted(strings.FieldsSeq(strings.ReplaceAll(text, ",", ""))) }
	before, agent := files(), pick(h, "", "a", "c", "build", "hermes")
	if h.apply(adding("t", agent)) && h.apply(removing("t")) && !maps.Equal(before, files()) {
		for name, text := range files() {
			if text != before[name] && (!h.edited || !slices.Equal(lines(text), lines(before[name]))) {
				h.fail("a server for %q left a trace:\n%s", agent, udiff.Unified(name, name, before[name], text))
			}
		}
		if len(files()) < len(before) {
			h.fail("a server for %q took a file with it", agent)
		}
	}
}

func TestRandomHistoriesLoseNoDenialAndNoByte(t *testing.T) {
	count, _ := strconv.Atoi(os.Getenv(historiesVariable))
	for seed := range cmp.Or(count, 25) {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			dir := t.TempDir()
			around := newScratch(t, dir, map[string]string{"opencode.json": "{}", "../outside/x/notes": "keep", "../home/notes": "keep"})
			h := &history{scratch: around, Rand: rand.New(rand.NewPCG(uint64(seed), 1)), damaged: map[string]bool{}}
			h.writeAgent()
			for range 12 {
				pick(h, h.command, h.command, h.command, h.command, h.writeAgent, h.writeAgent, h.editConfig, h.editConfig, h.merge, h.merge, h.kill,
					pick(h, h.damage, h.plant, h.addAndRemove, func() { h.note("format"); h.format() }, func() { h.note("lose the lock"); _ = os.Remove(h.LockPath()) }),
					h.addAndRemove)()
				h.hold()
			}
			must(t, os.RemoveAll(h.Root))
			around.Root = dir
			if want := map[string]string{".": "/", "home": "/", "home/notes": "keep", "outside": "/", "outside/x": "/", "outside/x/notes": "keep"}; !maps.Equal(around.tree(), want) {
				t.Fatalf("outside the project: %v\nafter %q", around.tree(), h.log)
			}
		})
	}
}
