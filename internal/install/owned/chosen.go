package owned

import (
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

// Choice is a setting that a command has changed, as JSON. Was is "" where there was none.
type Choice struct {
	Was string `json:"was,omitempty"`
	Now string `json:"now"`
	// ByTier says that a preset chose it, and may choose again.
	ByTier bool `json:"by_tier,omitempty"`
}

// ChoiceAt is what a command made of a setting, if that still stands.
func (s *State) ChoiceAt(config *Config, keys ...string) (Choice, bool) {
	choice, known := s.Settings.Chosen[s.Rel(config.Path)][Pointer(keys...)]
	return choice, known && config.Root().Get(keys...).JSON() == choice.Now
}

// Choose sets a setting so that Unchoose, or choosing the earlier value, gives back the bytes.
func (s *State) Choose(config *Config, value *jsonc.Node, byTier bool, keys ...string) error {
	choice, stands := s.ChoiceAt(config, keys...)
	if old := config.Root().Get(keys...); !stands {
		if choice = (Choice{}); old != nil {
			choice.Was = old.JSON()
		}
	}
	if choice.Now, choice.ByTier = value.JSON(), byTier; choice.Now == choice.Was {
		s.Unchoose(config, keys...)
		return nil
	}
	holder, err := config.Container(jsonc.Object, keys[:len(keys)-1]...)
	if err != nil {
		return err
	}
	holder.Set(keys[len(keys)-1], value)
	file := s.Rel(config.Path)
	s.Settings.Chosen = orMap(s.Settings.Chosen, map[string]map[string]Choice{})
	s.Settings.Chosen[file] = orMap(s.Settings.Chosen[file], map[string]Choice{})
	s.Settings.Chosen[file][Pointer(keys...)] = choice
	return nil
}

// Unchoose takes back what Choose did, and reports whether that still stood.
func (s *State) Unchoose(config *Config, keys ...string) bool {
	choice, stands := s.ChoiceAt(config, keys...)
	file := s.Rel(config.Path)
	if delete(s.Settings.Chosen[file], Pointer(keys...)); len(s.Settings.Chosen[file]) == 0 {
		delete(s.Settings.Chosen, file)
	}
	if !stands || len(keys) == 0 {
		return false
	}
	if holder, key := config.Root().Get(keys[:len(keys)-1]...), keys[len(keys)-1]; gjson.Valid(choice.Was) {
		holder.Set(key, jsonc.FromJSON(choice.Was))
	} else {
		holder.Delete(key)
	}
	return true
}

// UnchooseAgents takes back the settings of the agents that are installed, which would otherwise outlive their files.
func (s *State) UnchooseAgents() {
	for file, choices := range s.Settings.Chosen {
		config := s.Opened(planning.Abs(s.Scope, file))
		for _, at := range slices.Sorted(maps.Keys(choices)) {
			if keys := KeysOf(at); config != nil && len(keys) == 3 && keys[0] != "mcp" && s.Lock.Agents[keys[1]].Origin != "" && s.Lock.Agents[keys[1]].Origin != InPlace {
				s.Unchoose(config, keys...)
			}
		}
	}
}

// Switched reports whether a command has set the switch of a server's entry.
func (s *Settings) Switched(server string) bool {
	for _, choices := range s.Chosen {
		for at := range choices {
			if keys := KeysOf(at); len(keys) > 2 && keys[0] == "mcp" && keys[len(keys)-2] == server {
				return true
			}
		}
	}
	return false
}
