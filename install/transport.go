package install

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

// HTTP is the transport of entries that point at the service; stdio's is "".
const HTTP = "http"

func (e Entry) serviceURL() string { return ServiceURL(e.Entry) }

// ServiceURL is the address, without a path, of the service that an entry reaches with the local secret, or "".
func ServiceURL(e opencode.Entry) string {
	server, ours := ourServer(e.Key())
	base, fits := strings.CutSuffix(e.Value.Get("url").Text(), "/mcp/"+server.Name)
	// OpenCode 1 merges a project's local entry into a global remote one, so the type decides.
	if !ours || !fits || e.Value.Get("type").Text() != "remote" || !strings.HasSuffix(e.Value.Get("headers", "Authorization").Text(), servicestate.SecretFile+"}") {
		return ""
	}
	return base
}

// switchboard moves the five entries between the transports. What a stdio
// entry gave its server is kept in the service's folder meanwhile.
type switchboard struct {
	*Workspace
	state   servicestate.Folder
	setups  servicestate.Servers
	changed int
}

// switching calls change for each of the five servers' entries.
func (w *Workspace) switching(change func(*switchboard, Entry) error) (changed int, err error) {
	s := &switchboard{Workspace: w}
	if s.state, err = servicestate.In(w.Scope.Env); err != nil {
		return 0, err
	}
	file := s.state.Path(servicestate.ServersFile)
	old, err := w.Read(file)
	if err == nil {
		s.setups, err = servicestate.ParseServers(file, old)
	}
	if err != nil {
		return 0, err
	}
	for _, server := range catalog() {
		for _, entry := range w.Entries(server.Key()) {
			before := entry.Value.JSON()
			if err := change(s, entry); err != nil {
				return 0, err
			}
			if before != entry.Value.JSON() {
				s.changed++
			}
		}
	}
	return s.changed, w.WriteMode(file, s.setups.Encode(), 0o600, "the servers' variables and arguments, for the service")
}

// leaveService makes stdio entries of those that we pointed at the service, or with all, of any that point there.
func (w *Workspace) leaveService(program string, all bool) (int, error) {
	leaves := func(e Entry) bool { return e.serviceURL() != "" && (all || e.Recorded()) }
	if !w.Scope.Global || !slices.ContainsFunc(w.serverNames(), func(name string) bool { return slices.ContainsFunc(w.Entries(name), leaves) }) {
		return 0, nil
	}
	return w.switching(func(s *switchboard, entry Entry) error {
		if leaves(entry) {
			s.toStdio(entry, program)
		}
		return nil
	})
}

func (s *switchboard) toStdio(entry Entry, program string) {
	server, _ := ourServer(entry.Key())
	fields, setup := entry.Value, s.setups.ByName[server.Name]
	delete(s.setups.ByName, server.Name)
	fields.Member("url").Rename("command")
	fields.Set("command", jsonc.NewStrings(append([]string{program, "serve", server.Name}, setup.Options.Arguments()...)...))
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
func (w *Workspace) joinService(asked bool) error {
	if !w.Scope.Global {
		return finding.TransportScope.New("--transport http is for your global config only, since its entries name this machine's secret")
	}
	state, err := servicestate.In(w.Scope.Env)
	if err != nil {
		return err
	}
	base, err := w.chooseService(state, asked)
	if err != nil {
		return err
	}
	// OpenCode 1 does not start while a {file:…} is missing.
	secret := state.Path(servicestate.SecretFile)
	if held, err := w.Read(secret); err != nil {
		return err
	} else if held == nil {
		_ = w.WriteMode(secret, servicestate.NewSecret(), 0o600, "the local secret") // it has just been read
	}
	changed, err := w.switching(func(s *switchboard, entry Entry) error { return s.toService(entry, base) })
	if changed > 0 {
		w.Did("pointed", "%s at %s", phrase.Count(changed, "server"), base)
	}
	return err
}

// chooseService leaves the entries' address alone while the service is down: it may be started with --listen.
func (w *Workspace) chooseService(state servicestate.Folder, asked bool) (string, error) {
	address, err := state.Address()
	if err != nil {
		return "", err
	}
	running := address.Process.PID != 0
	if !running {
		w.Report(finding.ServiceDown.New("the service is not running, and OpenCode looks for it only when it starts").WithSeverity(finding.Note).
			WithFix("Run `pantheon service start` first."))
	}
	for _, name := range w.serverNames() {
		for _, entry := range w.Entries(name) {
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

func (s *switchboard) toService(entry Entry, base string) error {
	if !entry.isRead() || !entry.servesPantheon() && entry.serviceURL() == "" {
		return nil
	}
	server, _ := ourServer(entry.Key())
	setup, err := s.carried(entry, s.setups.ByName[server.Name])
	if err != nil {
		return finding.NotCarried.Atf(entry.Config.Path, entry.Line(), "%s cannot move to the service: %v", entry.Key(), err)
	}
	if setup.Options.Toolset = ""; len(server.ToolNames(s.Lock.Choices.Toolset)) > len(server.ToolNames("")) {
		setup.Options.Toolset = s.Lock.Choices.Toolset
	}
	s.setups.ByName[server.Name] = setup
	fields, bearer := entry.Value, "Bearer "+s.state.SecretPlaceholder()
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
func (s *switchboard) carried(entry Entry, known servicestate.ServerSetup) (setup servicestate.ServerSetup, err error) {
	if setup = known; entry.servesPantheon() {
		if setup, err = servicestate.SetupFrom(entry.Command()[3:]); err != nil {
			return setup, err
		}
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
		names = append(names, slices.DeleteFunc(entry.Command()[3:], func(word string) bool { return !strings.HasPrefix(word, "--") || word == "--toolset" })...)
	}
	if len(names) > 0 {
		s.Did("carried", "%s of %s to the service", phrase.List(names), entry.Key())
	}
	return setup, setup.CheckPaths(s.Scope.Env)
}
