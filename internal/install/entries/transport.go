package entries

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

// transportSwitch moves the five entries between the transports. What a stdio
// entry gave its server is kept in the service's folder meanwhile.
type transportSwitch struct {
	*owned.State
	folder  servicestate.Folder
	setups  servicestate.Servers
	changed int
}

// switching calls change for each of the five servers' entries.
func switching(state *owned.State, change func(*transportSwitch, located) error) (changed int, err error) {
	s := &transportSwitch{State: state}
	if s.folder, err = servicestate.In(state.Scope.Env); err != nil {
		return 0, err
	}
	file := s.folder.Path(servicestate.ServersFile)
	old, err := state.Read(file)
	if err == nil {
		s.setups, err = servicestate.ParseServers(file, old)
	}
	if err != nil {
		return 0, err
	}
	for _, server := range catalog.Servers() {
		for _, entry := range named(state, server.Key()) {
			before := entry.Value.JSON()
			if err := change(s, entry); err != nil {
				return 0, err
			}
			if before != entry.Value.JSON() {
				s.changed++
			}
		}
	}
	return s.changed, state.WriteMode(file, s.setups.Encode(), 0o600, "the servers' variables and arguments, for the service")
}

// LeaveService makes stdio entries of those that we pointed at the service, or with all, of any that point there.
func LeaveService(state *owned.State, program string, all bool) (int, error) {
	leaves := func(e located) bool { return e.serviceURL() != "" && (all || e.Recorded()) }
	if !state.Scope.Global || !slices.ContainsFunc(state.ServerNames(), func(name string) bool { return slices.ContainsFunc(named(state, name), leaves) }) {
		return 0, nil
	}
	return switching(state, func(s *transportSwitch, entry located) error {
		if leaves(entry) {
			s.toStdio(entry, program)
		}
		return nil
	})
}

func (s *transportSwitch) toStdio(entry located, program string) {
	server, _ := catalog.Find(entry.Key())
	fields, setup := entry.Value, s.setups.ByName[server.Name]
	delete(s.setups.ByName, server.Name)
	fields.Member("url").Rename("command")
	fields.Set("command", jsonc.NewStrings(launch.New(program, server.Name).WithOptions(setup.Options).Words()...))
	fields.Set("type", jsonc.NewString("local"))
	fields.Delete("headers")
	fields.Delete("oauth")
	environment := fields.Get("environment")
	if environment.Kind() != jsonc.Object {
		environment = jsonc.NewObject()
	}
	for _, variable := range setup.Environment {
		if environment.Get(variable.Name) == nil {
			environment.Set(variable.Name, jsonc.NewString(variable.Value))
		}
	}
	if fields.Get("environment") == nil && environment.Len() > 0 {
		fields.Insert(fields.Index(fields.Member("command"))+1, jsonc.Member("environment", environment))
	}
}

// joinService points our entries at the service. asked says that this very command chose so.
func joinService(state *owned.State, asked bool, sandbox *bool) error {
	if !state.Scope.Global {
		return finding.TransportScope.New("--transport http is for your global config only, since its entries name this machine's secret")
	}
	folder, err := servicestate.In(state.Scope.Env)
	if err != nil {
		return err
	}
	base, err := chooseService(state, folder, asked)
	if err != nil {
		return err
	}
	// OpenCode 1 does not start while a {file:…} is missing.
	secret := folder.Path(servicestate.SecretFile)
	if held, err := state.Read(secret); err != nil {
		return err
	} else if held == nil {
		_ = state.WriteMode(secret, servicestate.NewSecret(), 0o600, "the local secret") // it has just been read
	}
	changed, err := switching(state, func(s *transportSwitch, entry located) error { return s.toService(entry, base, sandbox) })
	if changed > 0 {
		state.Did("pointed", "%s at %s", phrase.Count(changed, "server"), base)
	}
	return err
}

// chooseService leaves the entries' address alone while the service is down: it may be started with --listen.
func chooseService(state *owned.State, folder servicestate.Folder, asked bool) (string, error) {
	address, err := folder.Address()
	if err != nil {
		return "", err
	}
	running := address.Process.PID != 0
	if !running {
		state.Report(finding.ServiceDown.New("the service is not running, and OpenCode looks for it only when it starts").WithSeverity(finding.Note).
			WithFix("Run `pantheon service start` first."))
	}
	for _, name := range state.ServerNames() {
		for _, entry := range named(state, name) {
			if now := entry.serviceURL(); now != "" && !asked && (!running || address.TokensOnly) {
				return now, nil
			}
		}
	}
	if address.TokensOnly {
		return "", finding.ServiceTokensOnly.New("the service at " + cmp.Or(address.PublicURL, address.URL) + " is open to others, so it refuses the local secret")
	}
	return address.URL, nil
}

func (s *transportSwitch) toService(entry located, base string, sandbox *bool) error {
	if !entry.Shelf.IsRead() || !entry.servesPantheon() && entry.serviceURL() == "" {
		return nil
	}
	server, _ := catalog.Find(entry.Key())
	setup, err := s.carried(entry, s.setups.ByName[server.Name])
	if err != nil {
		return finding.NotCarried.Atf(entry.Config.Path, entry.Line(), "%s cannot move to the service: %v", entry.Key(), err)
	}
	setup.Options, _ = launch.New("", server.Name).WithOptions(setup.Options).WithSandboxChoice(sandbox).Options()
	setup.Options.Toolset = launch.ToolsetFor(server, s.Lock.Choices.Toolset)
	setup.Options.Memory = cmp.Or(launch.MemoryFor(server, s.Settings.Memory), setup.Options.Memory)
	s.setups.ByName[server.Name] = setup
	fields, bearer := entry.Value, "Bearer "+s.folder.SecretPlaceholder()
	if command := fields.Member("command"); command != nil {
		fields.Annotate(command, command.Value.Comments()...)
		for _, stray := range []string{"url", "headers", "oauth"} {
			fields.Delete(stray)
		}
		command.Rename("url")
		// Without oauth: false, a refused secret would start a login in the browser.
		fields.Insert(fields.Index(command)+1, jsonc.Member("oauth", jsonc.NewBool(false)))
		fields.Insert(fields.Index(command)+1, jsonc.Member("headers", jsonc.NewObject(jsonc.Member("Authorization", jsonc.NewString(bearer))).Inline()))
	}
	fields.Delete("environment")
	fields.Delete("cwd")
	setText(fields, "type", "remote")
	setText(fields, "url", base+"/mcp/"+server.Name)
	setText(fields.Get("headers"), "Authorization", bearer)
	return nil
}

func setText(fields *jsonc.Node, key, text string) {
	if fields.Get(key).Text() != text {
		fields.Set(key, jsonc.NewString(text))
	}
}

// carried is what the service must give the entry's server. An entry that already points there adds to known.
func (s *transportSwitch) carried(entry located, known servicestate.ServerSetup) (setup servicestate.ServerSetup, err error) {
	if setup = known; entry.servesPantheon() {
		options, others := launch.Command{Arguments: entry.arguments()}.Options()
		if len(others) > 0 {
			flag, _, _ := strings.Cut(others[0], "=")
			return setup, fmt.Errorf("the service does not take the argument %q", flag)
		}
		setup = servicestate.ServerSetup{Options: options}
	}
	if cwd := entry.Value.Get("cwd").Text(); cwd != "" && cwd != "." {
		return setup, errors.New(`the service has no "cwd"; name a fixed project as PANTHEON_PROJECT in "environment"`)
	}
	var names []string
	for _, variable := range entry.Value.Get("environment").Members() {
		if variable.Value.Kind() != jsonc.String {
			return setup, fmt.Errorf("the variable %s is not a string", variable.Key())
		}
		setup.Set(variable.Key(), variable.Value.Text())
		if names = append(names, variable.Key()); strings.Contains(variable.Value.Text(), "{env:") {
			s.Report(finding.ServiceVariable.New(variable.Key() + " of " + entry.Key() + " is now filled in from the environment in which the service starts"))
		}
	}
	if entry.servesPantheon() {
		names = append(names, slices.DeleteFunc(entry.arguments(), func(word string) bool {
			return !strings.HasPrefix(word, "--") || word == launch.Toolset || word == launch.Memory
		})...)
	}
	if len(names) > 0 {
		s.Did("carried", "%s of %s to the service", phrase.List(names), entry.Key())
	}
	return setup, setup.CheckPaths(s.Scope.Env)
}
