package servicestate

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/suggest"
)

const (
	accessFile = "access.json"
	// LocalClient is the name of whoever holds the local secret.
	LocalClient = "local"
	// OutputRoot stands for the exports folder in results.
	OutputRoot = "output"
	// rootMemoriesMark starts the hash of a token with that limit. An older Pantheon,
	// which would overlook the limit or drop it, then knows no such bearer.
	rootMemoriesMark = "root-memories:"
)

// Access says who may use the service, and which folders it may touch.
type Access struct {
	versioned
	Roots  Roots   `json:"roots"`
	Output string  `json:"output,omitempty"` // for exports
	Tokens []Token `json:"tokens"`
}

// Grant is what a token allows.
type Grant struct {
	Client  string     `json:"client"`
	Scope   tool.Scope `json:"scope"`
	Agent   string     `json:"agent,omitempty"`
	Roots   []string   `json:"roots"`
	Created time.Time  `json:"created_at"`
	Expires time.Time  `json:"expires_at,omitzero"`
	// RootMemories keeps it to the memories of the projects in its roots.
	RootMemories bool `json:"root_memories,omitempty"`
	// ID is the token's alone, while Client may be given again. Token and Client fill it in.
	ID string `json:"-"`
}

// Expired reports whether the token's time is over.
func (g Grant) Expired() bool { return !g.Expires.IsZero() && !time.Now().Before(g.Expires) }

// Token is a grant and the hash of its bearer, which is random, so one round of SHA-256 is enough.
type Token struct {
	Grant
	Hash string `json:"sha256"`
}

func (t Token) identified() Grant {
	t.ID = t.Hash[max(0, len(t.Hash)-16):]
	return t.Grant
}

// Access reads the present state. Until it is first edited, the one root is the home folder.
func (f Folder) Access() (Access, error) {
	access := Access{Tokens: []Token{}}
	err := f.read(accessFile, &access)
	if access.Roots == nil {
		access.Roots = Roots{}
		if home, noHome := f.env.Home(); noHome == nil && access.Version == 0 {
			access.Roots = Roots{{Name: "home", Dir: home}}
		}
	}
	for i := range access.Tokens {
		token := &access.Tokens[i]
		token.RootMemories = token.RootMemories || strings.HasPrefix(token.Hash, rootMemoriesMark)
	}
	access.Version = formatVersion
	return access, err
}

// WatchAccess is Access for every request. Its callers must not change the value.
func (f Folder) WatchAccess() func() (Access, error) { return watch(f.Path(accessFile), f.Access) }

// EditAccess applies a change, which holds from the service's next request.
func (f Folder) EditAccess(dryRun bool, change func(*Access) error) error {
	return edit(f, accessFile, dryRun, f.Access, change)
}

// newBearer has a prefix by which redaction and secret scanners know it.
func newBearer() string {
	random := make([]byte, 32)
	_, _ = rand.Read(random) // never fails
	return "pantheon_" + hex.EncodeToString(random)
}

func hashOf(bearer string) string {
	sum := sha256.Sum256([]byte(bearer))
	return hex.EncodeToString(sum[:])
}

// Token returns the grant of a bearer, expired or not.
func (a Access) Token(bearer string) (Grant, bool) {
	hash := []byte(hashOf(bearer))
	for _, token := range a.Tokens {
		if subtle.ConstantTimeCompare(hash, []byte(strings.TrimPrefix(token.Hash, rootMemoriesMark))) == 1 {
			return token.identified(), true
		}
	}
	return Grant{}, false
}

// Client returns the grant of a client's token, expired or not.
func (a Access) Client(name string) (Grant, bool) {
	for _, token := range a.Tokens {
		if token.Client == name {
			return token.identified(), true
		}
	}
	return Grant{}, false
}

// AddToken returns the new bearer, which is kept nowhere. It replaces only an expired token.
func (a *Access) AddToken(grant Grant) (string, error) {
	if err := checkName("client", grant.Client); err != nil {
		return "", err
	}
	if strings.EqualFold(grant.Client, LocalClient) {
		return "", fmt.Errorf("%q is the name of the local secret; choose another", LocalClient)
	}
	if old, taken := a.Client(grant.Client); taken && !old.Expired() {
		return "", fmt.Errorf("%s already has a token; first run `pantheon service token revoke --client %[1]s`", grant.Client)
	}
	for _, name := range grant.Roots {
		if _, err := a.Roots.Named(name); err != nil {
			return "", err
		}
	}
	bearer := newBearer()
	hash := hashOf(bearer)
	if grant.RootMemories {
		hash = rootMemoriesMark + hash
	}
	a.Tokens = append(slices.DeleteFunc(a.Tokens, func(t Token) bool { return t.Client == grant.Client }), Token{grant, hash})
	return bearer, nil
}

// RevokeToken removes a client's token.
func (a *Access) RevokeToken(client string) error {
	at, hint := suggest.Find(a.Tokens, client, func(t Token) string { return t.Client })
	if at < 0 {
		return fmt.Errorf("no token has the client %q%s", client, hint)
	}
	a.Tokens = slices.Delete(a.Tokens, at, at+1)
	return nil
}

// AddRoot approves a folder under a name.
func (a *Access) AddRoot(root Root) error {
	if err := checkName("root", root.Name); err != nil {
		return err
	}
	// In a path, these would read as a drive, a URL or the exports folder.
	if len(root.Name) == 1 || slices.Contains([]string{OutputRoot, "data", "file", "http", "https"}, root.Name) {
		return fmt.Errorf("%q cannot name a root, since %q means something else in a path; choose another", root.Name, root.Name+":")
	}
	if !paths.IsDir(root.Dir) {
		return fmt.Errorf("%s is not a folder", root.Dir)
	}
	if old, unknown := a.Roots.Named(root.Name); unknown != nil {
		a.Roots = append(a.Roots, root)
	} else if old != root {
		return fmt.Errorf("the root %s is already %s; first run `pantheon service root remove %[1]s`", old.Name, old.Dir)
	}
	return nil
}

// RemoveRoot also takes the root from every token, so that a later root of that name is not theirs.
func (a *Access) RemoveRoot(name string) error {
	if _, err := a.Roots.Named(name); err != nil {
		return err
	}
	a.Roots = slices.DeleteFunc(a.Roots, func(r Root) bool { return r.Name == name })
	for i := range a.Tokens {
		a.Tokens[i].Roots = slices.DeleteFunc(a.Tokens[i].Roots, func(root string) bool { return root == name })
	}
	return nil
}
