package team

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

// starter asks before it changes anything, until its author has decided.
const starter = `---
description:
mode: all
permission:
  edit: ask
  bash: ask
  task: deny
  opencode_session_move: deny
mcp_tools:
  pantheon-resources: all
  pantheon-memory: [memory_search]
---

You are %s. %s

Read before you change anything, keep to your brief, and end with what you did, how you checked it and what is left.
`

// New writes an agent's file, as a copy of another's if from names one, and installs it.
func New(state *owned.State, name, from, description string) error {
	if err := requireInstall(state); err != nil {
		return err
	}
	if !regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`).MatchString(name) || name == "readme" {
		return finding.BadName.Newf("%.80q cannot be the name of an agent", name).WithFix("Use up to 64 small letters, digits, hyphens and underscores.")
	}
	file := roster.SourceFile(state, name)
	existing, err := Find(state, name)
	if err != nil {
		return err
	}
	if existing != nil || slices.ContainsFunc(state.OnMachine(), func(s *opencode.Setup) bool { return s.Agents[name] != nil || slices.Contains(s.SwitchedOff, name) }) {
		return finding.NameTaken.Newf("there is an agent called %s already", name).WithFix("Choose another name; `pantheon agents list` shows those in use.")
	}
	description = phrase.OneLine(description)
	text := fmt.Appendf(nil, starter, name, description)
	if from != "" {
		if text, err = copyOf(state, from, name); err != nil {
			return err
		}
	}
	if err := cmp.Or(roster.MayEdit(state, file), state.Write(file, text, "a new agent")); err != nil {
		return err
	}
	if err := cmp.Or(setKey(state, file, "description", frontmatter.Word(description)), setKey(state, file, "name", "")); err != nil {
		return err
	}
	state.Did("created", "%s; after editing it, run `pantheon install`", state.Scope.Env.Short(file))
	return regroup(state, name)
}

// copyOf is another agent's file, with its prompt addressed to the new name.
func copyOf(state *owned.State, from, name string) (text []byte, err error) {
	model, err := Find(state, from)
	switch {
	case err != nil:
		return nil, err
	case model == nil:
		text = roster.PackText(state, from)
	case model.Err() != nil:
		return nil, model.Err()
	case model.Text != nil:
		text = model.Text
	case model.File != "":
		text, err = state.Read(model.File)
	}
	if text == nil && err == nil {
		if _, err = known(state, from); err == nil {
			err = fmt.Errorf("%s has no file in this scope to copy; leave out --from", from)
		}
	}
	return regexp.MustCompile(`(?im)^You are `+regexp.QuoteMeta(from)+`\b`).ReplaceAllLiteral(text, []byte("You are "+name)), err
}

// Switch disables or enables an agent: in the config, or in a file that the host reads, from which OpenCode 2 would revive it.
func Switch(state *owned.State, name string, on bool) error {
	agent, err := known(state, name)
	if err != nil {
		return err
	}
	fields := jsonc.NewObject()
	if agent != nil && agent.File != "" {
		data, _ := state.Read(agent.File) // known has read it
		fields = opencode.AgentLayer(agent.File, name, data).Agent.Fields
	}
	key := "disable"
	if fields.Get("disabled") != nil || fields.Get(opencode.ListForm.RulesKey) != nil {
		key = opencode.ListForm.SwitchKey
	}
	offInFile, off := fields.Get(key).Is(true), len(state.OnMachine().Having(name)) == 0
	switch {
	case on && !off && !offInFile && !state.Disables(name), !on && off:
		return nil
	case on:
		state.Did("enabled", "%s", name)
		if err = enableInConfigs(state, name); err == nil && offInFile {
			err = setKey(state, agent.File, key, "")
		}
	case agent != nil && agent.Origin == owned.InPlace:
		state.Did("disabled", "%s", name)
		err = setKey(state, agent.File, key, "true")
	default:
		state.Did("disabled", "%s", name)
		config, holder := holderOf(state, name)
		err = state.Choose(config, jsonc.NewBool(true), false, holder.Key, name, holder.Form.SwitchKey)
	}
	if err != nil {
		return err
	}
	for _, config := range state.Layers {
		if member := config.Root().Member("default_agent"); !on && member != nil && member.Value.Text() == name {
			state.Report(finding.LeftDangling.At(config.Path, member.Line(), "default_agent names "+name+", so OpenCode 1 fails every prompt while it is disabled"))
		}
	}
	return regroup(state, name)
}

func enableInConfigs(state *owned.State, name string) error {
	found := false
	for _, config := range state.Layers {
		for _, holder := range opencode.Holders {
			if keys := []string{holder.Key, name, holder.Form.SwitchKey}; config.Root().Get(keys...).Is(true) {
				if found = true; state.Unchoose(config, keys...) {
					continue
				}
				if err := state.Choose(config, jsonc.NewBool(false), false, keys...); err != nil {
					return err
				}
			}
		}
	}
	if agent, _ := Find(state, name); !found && (agent == nil || agent.File == "") {
		return fmt.Errorf("%s is disabled outside the %s scope; enable it there, as with --global", name, state.Scope.Name())
	}
	return nil
}

// SwitchServer enables or disables a server, in the word that both hosts honour where its entry lies.
func SwitchServer(state *owned.State, name string, on bool) error {
	name, err := serverNamed(state, name)
	if err != nil {
		return err
	}
	entries := slices.DeleteFunc(state.Entries(name), func(e owned.Entry) bool { return !e.Shelf.IsRead() })
	if !slices.ContainsFunc(entries, func(e owned.Entry) bool { return !e.OnlySwitch() || on }) {
		return finding.UnknownServer.Newf("the %s config does not define %s, and OpenCode 2 cannot switch a server from another config", state.Scope.Name(), name).
			WithFix("Switch it where it is defined, with --global or --project; one of the five comes with `pantheon install --servers`.")
	}
	changed := false
	for _, entry := range entries {
		own := opencode.SwitchOn(entry.Shelf)
		for _, key := range []string{"enabled", "disabled"} {
			// The other form's word is put right only where it stands.
			keys, value := append(entry.Shelf.Path(), name, key), (key == "enabled") == on
			if old := entry.Value.Get(key); old.Is(value) || old == nil && (on || key != own) {
				continue
			}
			changed = true
			if choice, stands := state.ChoiceAt(entry.Config, keys...); on && stands && choice.Was == "" {
				state.Unchoose(entry.Config, keys...)
			} else if err := state.Choose(entry.Config, jsonc.NewBool(value), false, keys...); err != nil {
				return err
			}
		}
	}
	if changed {
		state.Did(map[bool]string{true: "enabled", false: "disabled"}[on], "%s", name)
	}
	return nil
}
