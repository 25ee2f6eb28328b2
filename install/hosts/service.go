package hosts

import (
	"cmp"
	"errors"
	"io/fs"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/servers"
)

const (
	tokenVariable = "PANTHEON_TOKEN"
	tokenBlank    = "PASTE_THE_BEARER_HERE"
)

// ServiceOptions shape the entries that point at the HTTP service.
type ServiceOptions struct {
	Root              string // for a host that does not say which project it has open
	IncludeCredential bool
}

// ViaService are the five servers as the host should reach them through the
// service, and what the user must still do about the bearer.
func (h Host) ViaService(scope install.Scope, options ServiceOptions) (entries []Server, advice string, err error) {
	state, err := servicestate.In(scope.Env)
	if err != nil {
		return nil, "", err
	}
	address, err := state.Address()
	if err != nil {
		return nil, "", err
	}
	headers := map[string]string{}
	root, rootAdvice, err := h.root(scope, state, options.Root)
	if err != nil {
		return nil, "", err
	}
	if root != "" {
		headers[servicestate.RootHeader] = root
	}
	bearer, advice, err := h.bearer(scope, state, address.TokensOnly, options.IncludeCredential)
	headers["Authorization"] = "Bearer " + bearer
	for _, server := range servers.Catalog() {
		entries = append(entries, Server{Name: server.Key(), Definition: opencode.Definition{
			URL: clientURL(address) + "/mcp/" + server.Name, Headers: headers, NoOAuth: true,
		}})
	}
	return entries, advice + rootAdvice, err
}

// root names the project for a host that may not: in protocol 2026-07-28 the service cannot ask for it.
func (h Host) root(scope install.Scope, state servicestate.Folder, named string) (root, advice string, err error) {
	if named == "" && h.Name == OpenCode {
		return "", "", nil
	}
	if named == "" && scope.Global {
		return "", " " + h.Title + " may not tell the service which project it has open. For the tools that need one, add --project or --root NAME.", nil
	}
	access, err := state.Access()
	if err != nil {
		return "", "", err
	}
	if named != "" {
		name, _, _ := strings.Cut(named, ":")
		_, err = access.Roots.Named(name)
		return named, "", err
	}
	if project, approved := access.Roots.Confine(scope.Root); approved {
		return strings.TrimSuffix(access.Roots.Display(project), ":."), "", nil
	}
	return "", " No root holds this project, so the tools that need one will fail. Run `pantheon service root add`, and then this again.", nil
}

func (h Host) bearer(scope install.Scope, state servicestate.Folder, tokensOnly, include bool) (bearer, advice string, err error) {
	source := "a token from `pantheon service token create`"
	if !tokensOnly {
		source = "the text of " + scope.Env.Short(state.Path(servicestate.SecretFile)) + ", or " + source
	}
	switch {
	case include && !scope.Global:
		return "", "", errors.New("no credential goes into a project; leave out --project or --include-credential")
	case include && tokensOnly:
		return "", "", errors.New("the service is open to others, so it refuses the local secret; leave out --include-credential, and use " + source)
	case include:
		secret, err := state.ReadSecret()
		if errors.Is(err, fs.ErrNotExist) {
			err = errors.New("there is no local secret yet; `pantheon service start` makes it")
		}
		return secret, "It holds the local secret, which can do everything: keep it out of projects and version control.", err
	case h.Name == OpenCode && scope.Global && !tokensOnly:
		advice = "`pantheon install --global --transport http` writes it for you."
		if _, err = state.ReadSecret(); errors.Is(err, fs.ErrNotExist) {
			advice, err = advice+" Otherwise run `pantheon service start` first: OpenCode 1 does not start until that has made the secret's file.", nil
		}
		return state.SecretPlaceholder(), advice, err
	case h.Name == OpenCode || h.Name == codex || h.variable != "":
		return "{env:" + tokenVariable + "}", "Where " + h.Title + " starts, set " + tokenVariable + " to " + source + ".", nil
	case !scope.Global:
		return "", "", errors.New(h.Title + " cannot read a bearer from a variable, and no credential goes into a project; use --global")
	}
	return tokenBlank, "Replace " + tokenBlank + " with " + source + ".", nil
}

// clientURL has this machine's name in place of an address that means "all of mine".
func clientURL(address servicestate.Record) string {
	target, err := url.Parse(strings.TrimSuffix(cmp.Or(address.PublicURL, address.URL), "/"))
	if err != nil {
		return address.URL
	}
	if ip, _ := netip.ParseAddr(target.Hostname()); ip.IsUnspecified() || target.Hostname() == "" {
		name, _ := os.Hostname()
		target.Host = net.JoinHostPort(name, target.Port())
	}
	return target.String()
}
