package servicestate

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// ServersFile holds what the stdio entries gave their servers, before install pointed them at the service.
const ServersFile = "servers.json"

// ServerSetup is one server's variables and arguments, with the host's placeholders still in them.
type ServerSetup struct {
	Environment []Variable   `json:"environment,omitempty"`
	Options     tool.Options `json:"options,omitzero"`
}

// Variable is one member of an entry's environment.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Set adds a variable, or changes it in its place.
func (s *ServerSetup) Set(name, value string) {
	if at := slices.IndexFunc(s.Environment, func(v Variable) bool { return v.Name == name }); at >= 0 {
		s.Environment[at].Value = value
	} else {
		s.Environment = append(s.Environment, Variable{name, value})
	}
}

// In gives what the server runs with, placeholders filled in as for the global config.
func (s ServerSetup) In(service paths.Env) (paths.Env, tool.Options) {
	if len(s.Environment) == 0 && s.Options == (tool.Options{}) {
		return service, s.Options
	}
	config, _ := service.GlobalConfig()
	env := service
	for _, variable := range s.Environment {
		env = env.With(variable.Name + "=" + opencode.Expand(variable.Value, service, config))
	}
	for _, option := range launch.Fields(&s.Options) {
		*option = opencode.Expand(*option, service, config)
	}
	return env, s.Options
}

// CheckPaths refuses a path that counts from the host's working directory, which the service does not share.
func (s ServerSetup) CheckPaths(service paths.Env) error {
	env, options := s.In(paths.Env{Dir: service.Dir, Vars: slices.DeleteFunc(slices.Clone(service.Vars), func(pair string) bool {
		return strings.HasPrefix(pair, "PANTHEON_HOME=") || strings.HasPrefix(pair, "PANTHEON_PROJECT=")
	})})
	named := map[string]string{
		launch.GlobalDB: options.GlobalDB, launch.ScriptsDir: options.ScriptsDir,
		"PANTHEON_HOME": env.Get("PANTHEON_HOME"), "PANTHEON_PROJECT": env.Get("PANTHEON_PROJECT"),
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if path := named[name]; path != "" && !paths.IsAnchored(path) {
			return fmt.Errorf("%s is the relative path %q, and the service does not start in a project; make it absolute", name, path)
		}
	}
	return nil
}

// Servers is the content of ServersFile.
type Servers struct {
	versioned
	ByName map[string]ServerSetup `json:"servers"`
}

// ParseServers reads the bytes of the ServersFile at path; nil stands for no file.
func ParseServers(path string, data []byte) (servers Servers, err error) {
	if data != nil {
		err = decode(path, data, &servers)
	}
	if servers.Version = formatVersion; servers.ByName == nil {
		servers.ByName = map[string]ServerSetup{}
	}
	return servers, err
}

// WatchServers gives the present state to every request. Its callers must not change the value.
func (f Folder) WatchServers() func() (Servers, error) {
	path := f.Path(ServersFile)
	present := watch(path, func() (servers Servers, err error) {
		err = f.read(ServersFile, &servers)
		return servers, err
	})
	return func() (Servers, error) {
		// There is usually none, and watch would try to open it for each request, one at a time.
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return Servers{}, nil
		}
		return present()
	}
}

// Encode gives the file's bytes for a plan to write, or nil when there is nothing to keep.
func (s Servers) Encode() []byte {
	maps.DeleteFunc(s.ByName, func(_ string, setup ServerSetup) bool {
		return len(setup.Environment) == 0 && setup.Options == tool.Options{}
	})
	if len(s.ByName) == 0 {
		return nil
	}
	return encode(s)
}
