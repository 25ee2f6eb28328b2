package team

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/opencode/setting"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

// The tiers that `agents model` has a flag for.
const (
	Fast   = "fast"
	Strong = "strong"
)

// CheckModel refuses a name that OpenCode 1 would fail on and OpenCode 2 drop.
func CheckModel(model string) error {
	if setting.IsModelName(model) && !strings.ContainsFunc(model, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		return nil
	}
	return fmt.Errorf("%q is not PROVIDER/MODEL; `opencode models` lists them", model)
}

// SetModel gives an agent a model, or with "" takes its own away: in its file if it has one, and else in the config.
func SetModel(state *owned.State, name, model string) error {
	agent, err := known(state, name)
	if err != nil {
		return err
	}
	config, holder := holderOf(state, name)
	keys := []string{holder.Key, name, "model"}
	choice, chosen := state.ChoiceAt(config, keys...)
	inFile := agent != nil && (agent.File != "" && state.Lock.Prepared[name] != owned.Ejected || agent.Model != "")
	switch {
	case inFile && model != agent.Model:
		if agent.File == "" {
			if agent.File, err = roster.Eject(state, name, false); err != nil {
				return err
			}
		}
		yaml := ""
		if model != "" {
			yaml = frontmatter.Word(model)
		}
		err = cmp.Or(setKey(state, agent.File, "model", yaml), Record(state, name))
	case inFile && model != "", model == config.Root().Get(keys...).Text() && !choice.ByTier, model == "" && choice.ByTier:
		return nil
	case model != "":
		err = state.Choose(config, jsonc.NewString(model), false, keys...)
	case chosen:
		state.Unchoose(config, keys...)
	default:
		config.Root().Get(keys[:2]...).Delete("model")
	}
	if err != nil {
		return err
	}
	state.Did("model", "%s: %s", name, cmp.Or(model, "no choice of its own"))
	return followTiers(state)
}

// SetTiers remembers a model for each of some tiers; with none, it forgets them all.
func SetTiers(state *owned.State, models map[string]string) error {
	if err := requireInstall(state); err != nil {
		return err
	}
	if state.Settings.Tiers == nil || len(models) == 0 {
		state.Settings.Tiers = map[string]string{}
	}
	if maps.Copy(state.Settings.Tiers, models); len(models) == 0 {
		state.Did("model", "no tier has one")
	}
	return followTiers(state)
}

func followTiers(state *owned.State) error {
	team, err := roster.Load(state, roster.Options{})
	if err != nil {
		return err
	}
	team.Agents = slices.DeleteFunc(team.Agents, func(a *roster.Agent) bool {
		_, installed := state.Lock.Agents[a.Name]
		return !installed && a.Origin != owned.InPlace
	})
	return FollowTiers(team)
}

// FollowTiers gives each agent its tier's model, unless it has one of its own.
func FollowTiers(team *roster.Roster) error {
	if len(team.Settings.Tiers)+len(team.Settings.Chosen) == 0 {
		return nil
	}
	given := map[string][]string{}
	for _, agent := range team.Agents {
		config, holder := holderOf(team.State, agent.Name)
		keys, model := []string{holder.Key, agent.Name, "model"}, team.Settings.Tiers[agent.Tier]
		choice, chosen := team.ChoiceAt(config, keys...)
		switch now := config.Root().Get(keys...); {
		case now != nil && (!chosen || !choice.ByTier), agent.Text == nil && agent.Origin != owned.InPlace:
		case model == "" || agent.Model != "":
			team.Unchoose(config, keys...)
		case now.Text() != model:
			given[model] = append(given[model], agent.Name)
			if err := team.Choose(config, jsonc.NewString(model), true, keys...); err != nil {
				return err
			}
		}
	}
	// A model that is left behind would make an agent of its own.
	for name := range team.Lock.Agents {
		config, holder := holderOf(team.State, name)
		if choice, _ := team.ChoiceAt(config, holder.Key, name, "model"); choice.ByTier && team.Find(name) == nil {
			team.Unchoose(config, holder.Key, name, "model")
		}
	}
	for _, model := range slices.Sorted(maps.Keys(given)) {
		team.Did("model", "%s: %s", phrase.List(given[model]), model)
	}
	return nil
}
