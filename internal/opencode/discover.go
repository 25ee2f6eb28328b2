package opencode

import (
	"cmp"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

// Place is somewhere that a host looks: a config file, a folder's agents, or a variable's text.
type Place struct {
	File     string
	AgentsIn string
	Variable string
}

// AgentFolders are those of a config folder that hold agents.
var AgentFolders = [...]string{"agent", "agents", "mode", "modes"}

// ConfigsIn are the two config files of a folder, in load order.
func ConfigsIn(dir string) []Place {
	return []Place{{File: filepath.Join(dir, "opencode.json")}, {File: filepath.Join(dir, "opencode.jsonc")}}
}

func folder(dir string) []Place { return append(ConfigsIn(dir), Place{AgentsIn: dir}) }

// ProjectPlaces are a project's own files, which both hosts load in this order.
func ProjectPlaces(root string) []Place {
	return append(ConfigsIn(root), projectFolders([]string{root})...)
}

// NestedPlaces are the files of dirs, outermost first, in the order in which a host started in the last of them loads them.
func NestedPlaces(host permissions.Host, dirs ...string) []Place {
	return append(projectConfigs(paths.Env{}, dirs), generationOf(host).folders(dirs)...)
}

// GlobalPlaces are the files of the global config folder.
func GlobalPlaces(host permissions.Host, dir string) []Place {
	return generationOf(host).globalPlaces(dir)
}

// Places are all that a host started in env.Dir loads, in order.
func Places(host permissions.Host, env paths.Env) []Place { return generationOf(host).places(env) }

// projectConfigs are the file that OPENCODE_CONFIG names, and the configs in dirs.
func projectConfigs(env paths.Env, dirs []string) (places []Place) {
	if file := env.Get("OPENCODE_CONFIG"); file != "" {
		places = append(places, Place{File: env.Abs(file)})
	}
	for _, dir := range dirs {
		places = append(places, ConfigsIn(dir)...)
	}
	return places
}

func projectFolders(dirs []string) (places []Place) {
	for _, dir := range dirs {
		places = append(places, folder(filepath.Join(dir, ".opencode"))...)
	}
	return places
}

// overrides come after all of the user's files.
func overrides(env paths.Env) []Place {
	return append([]Place{{Variable: "OPENCODE_CONFIG_CONTENT"}}, ConfigsIn(managedDir(env))...)
}

// permissionVariable holds a `permission` object that V1 merges last.
const permissionVariable = "OPENCODE_PERMISSION"

// ProjectSwitches hide a project's files. OpenCode 1 knows only the last, and OpenCode 2 takes the first that is set.
var ProjectSwitches = [...]string{"OPENCODE_CONFIG_PROJECT_DISABLE", "OPENCODE_DISABLE_PROJECT_CONFIG"}

// ancestors are the folders searched for project files, outermost first; none if the switch is on.
func ancestors(env paths.Env, off string, last func(dir string) bool) (dirs []string) {
	if off == "1" || strings.EqualFold(off, "true") {
		return nil
	}
	for dir := env.Dir; ; dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
		if filepath.Dir(dir) == dir || last(dir) {
			slices.Reverse(dirs)
			return dirs
		}
	}
}

func managedDir(env paths.Env) string {
	switch runtime.GOOS {
	case "darwin":
		return "/Library/Application Support/opencode"
	case "windows":
		return filepath.Join(cmp.Or(env.Get("ProgramData"), `C:\ProgramData`), "opencode")
	}
	return "/etc/opencode"
}

// Loader reads places into layers, parsing each version of a file once.
type Loader struct {
	Files Files
	// Env, when set, fills in {env:…}, {file:…} and ~ as a host on this machine would.
	Env *paths.Env
	// Assume, when set without Env, stands for each rule's effect that is a placeholder; Assumed says that there was one.
	Assume  permissions.Effect
	Assumed bool

	parsed map[[2]string]Layer
}

// Resolve gives what a host started in Env.Dir makes of all its layers.
func (l *Loader) Resolve(host permissions.Host) *Setup {
	return l.ResolvePlaces(host, Places(host, *l.Env))
}

// ResolvePlaces gives what a host makes of just those places.
func (l *Loader) ResolvePlaces(host permissions.Host, places []Place) *Setup {
	setup := Resolve(host, l.Load(places))
	if l.Env != nil {
		setup.expandHome(*l.Env)
	}
	return setup
}

// Load returns a layer for each file that exists.
func (l *Loader) Load(places []Place) (layers []Layer) {
	for _, place := range places {
		switch {
		case place.File != "":
			layers = l.appendFile(layers, place.File, func(data []byte) Layer { return l.config(place.File, data) })
		case place.AgentsIn != "":
			layers = append(layers, l.agents(place.AgentsIn)...)
		case l.Env != nil && l.Env.Get(place.Variable) != "":
			text := l.Env.Get(place.Variable)
			if place.Variable == permissionVariable {
				text = `{"permission":` + text + `}`
			}
			layers = append(layers, l.config("$"+place.Variable, []byte(text)))
		}
	}
	return layers
}

func (l *Loader) config(file string, data []byte) Layer {
	layer := ConfigLayer(file, data)
	if l.Env != nil {
		substitute(layer.Config, *l.Env, filepath.Dir(file))
	} else if l.Assume != "" {
		l.Assumed = assumeEffects(layer.Config, l.Assume) || l.Assumed
	}
	return layer
}

func (l *Loader) agents(dir string) (layers []Layer) {
	for _, kind := range AgentFolders {
		primary := strings.HasPrefix(kind, "mode")
		names, err := l.Files.List(filepath.Join(dir, kind))
		if err != nil {
			layers = append(layers, unreadable(filepath.Join(dir, kind), err))
		}
		for _, name := range names {
			if !strings.HasSuffix(name, ".md") || primary && strings.Contains(name, "/") {
				continue
			}
			file := filepath.Join(dir, kind, filepath.FromSlash(name))
			layers = l.appendFile(layers, file, func(data []byte) Layer {
				layer := AgentLayer(file, name, data)
				layer.Agent.Primary = primary
				return layer
			})
		}
	}
	return layers
}

func (l *Loader) appendFile(layers []Layer, file string, parse func([]byte) Layer) []Layer {
	data, err := l.Files.Read(file)
	if err != nil {
		return append(layers, unreadable(file, err))
	}
	if data == nil {
		return layers
	}
	key := [2]string{file, string(data)}
	if _, known := l.parsed[key]; !known {
		if l.parsed == nil {
			l.parsed = map[[2]string]Layer{}
		}
		l.parsed[key] = parse(data)
	}
	return append(layers, l.parsed[key])
}

func unreadable(file string, err error) Layer {
	return Layer{Path: file, Err: finding.Unreadable.At(file, 0, err.Error()).WithFix("Make it readable, or move it away.")}
}
