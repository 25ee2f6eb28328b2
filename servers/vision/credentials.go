package vision

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

const (
	zenPrefix    = "https://opencode.ai/zen/"
	zenEndpoint  = zenPrefix + "v1/chat/completions"
	goEndpoint   = zenPrefix + "go/v1/chat/completions"
	defaultModel = "mimo-v2.5"
	// Zen lacks that one. This is its cheapest paid model that takes images in a chat completion.
	defaultZenModel = "glm-5.3-flash"
	defaultTimeout  = 20
	maxTimeout      = 600
	maxAuthBytes    = 1 << 20
)

// ErrNoKey means that no gateway is set up, so the tools give local facts only.
var ErrNoKey = errors.New("no API key was found")

// Setup says which gateway the tools would ask. It never holds the key.
type Setup struct {
	Gateway   string // "OpenCode Zen", "OpenCode Go", or the host of PANTHEON_VISION_BASE_URL
	Model     string
	KeySource string // a variable's name or a file's path; "" for a gateway that is given no key
}

// Check finds the gateway and key as a call would, and contacts nobody. Its
// error, ErrNoKey or a wrong setting, says what to do.
func Check(env paths.Env) (Setup, error) {
	g, err := findGateway(env)
	return g.Setup, err
}

func findGateway(env paths.Env) (gateway, error) {
	setting := func(name string) string { return strings.TrimSpace(env.Get(name)) }
	seconds, err := strconv.Atoi(cmp.Or(setting("PANTHEON_VISION_TIMEOUT"), strconv.Itoa(defaultTimeout)))
	if err != nil || seconds < 1 || seconds > maxTimeout {
		return gateway{}, fmt.Errorf("PANTHEON_VISION_TIMEOUT must be a number of seconds from 1 to %d", maxTimeout)
	}
	g := gateway{timeout: time.Duration(seconds) * time.Second}
	g.Model = cmp.Or(setting("PANTHEON_VISION_MODEL"), defaultModel)

	if base := setting("PANTHEON_VISION_BASE_URL"); base != "" {
		address, err := url.Parse(base)
		if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
			return gateway{}, errors.New("PANTHEON_VISION_BASE_URL must be an http(s) URL, such as http://localhost:11434/v1")
		}
		address.Path = strings.TrimSuffix(strings.TrimRight(address.Path, "/"), "/chat/completions") + "/chat/completions"
		g.Gateway, g.endpoint = address.Host, address.String()
		if g.key = setting("PANTHEON_VISION_API_KEY"); g.key != "" {
			g.KeySource = "PANTHEON_VISION_API_KEY"
		}
		return g, nil
	}

	found, err := findKey(env, strings.HasPrefix(g.Model, "opencode/"))
	if err != nil {
		return gateway{}, err
	}
	g.key, g.KeySource, g.organisation = found.key, found.source, found.organisation
	g.Gateway, g.endpoint = "OpenCode Go", goEndpoint
	if found.zen {
		g.Gateway, g.endpoint = "OpenCode Zen", zenEndpoint
		g.Model = cmp.Or(setting("PANTHEON_VISION_MODEL"), defaultZenModel)
	}
	g.Model = g.Model[strings.LastIndexByte(g.Model, '/')+1:] // Zen answers a prefixed name with 401
	return g, nil
}

type credential struct {
	key, source  string
	zen          bool // as opposed to OpenCode Go
	organisation string
	expired      bool // a login's token, which only OpenCode can renew
}

// findKey looks on every call, so that signing in needs no restart.
func findKey(env paths.Env, zenModel bool) (credential, error) {
	for _, name := range []string{"PANTHEON_OPENCODE_API_KEY", "OPENCODE_API_KEY"} {
		if key := strings.TrimSpace(env.Get(name)); key != "" {
			return credential{key: key, source: name, zen: zenModel}, nil
		}
	}
	databaseFile, authFile := env.HostDatabase(), ""
	if data, err := env.HostData(); err == nil {
		authFile = filepath.Join(data, "auth.json")
	}
	expiredIn := ""
	for _, store := range []struct {
		file string
		read func(file, integration string) []string
	}{{databaseFile, storedInDatabase}, {authFile, storedInAuthFile}} {
		for _, integration := range []string{"opencode-go", "opencode"} {
			for _, stored := range store.read(store.file, integration) {
				found := credentialIn(gjson.Parse(stored))
				if found.source, found.zen = store.file, integration == "opencode"; found.expired {
					expiredIn = store.file
				} else if found.key != "" {
					return found, nil
				}
			}
		}
	}
	if expiredIn != "" {
		return credential{}, fmt.Errorf("%w: the login in %s has expired. Use an OpenCode model once, which renews it, or set PANTHEON_OPENCODE_API_KEY", ErrNoKey, env.Short(expiredIn))
	}
	return credential{}, fmt.Errorf("%w. Set PANTHEON_OPENCODE_API_KEY or OPENCODE_API_KEY, sign in with `opencode auth login` "+
		"(read from %s, then auth.json), or set PANTHEON_VISION_BASE_URL to use another gateway", ErrNoKey, env.Short(cmp.Or(databaseFile, "opencode.db")))
}

// storedInDatabase also takes a row whose active is NULL, as OpenCode 2 leaves a key that it imported.
func storedInDatabase(file, integration string) []string {
	// OpenCode 1's database has no such table, and a store that cannot be read holds no key.
	values, _ := database.Inspect(file, func(conn *sqlite.Conn) ([]string, error) {
		return database.Rows(conn, `SELECT value FROM credential
			WHERE integration_id = ? AND coalesce(active, 1) = 1 ORDER BY active DESC`, database.FirstText, integration)
	})
	return values
}

func storedInAuthFile(file, integration string) []string {
	text, err := textfile.Read(file, maxAuthBytes)
	if err != nil || !gjson.ValidBytes(text) {
		return nil
	}
	return []string{gjson.GetBytes(text, integration).Raw}
}

func credentialIn(stored gjson.Result) credential {
	expires := stored.Get("expires").Int() // 0 for never
	return credential{
		key: keyIn(stored), organisation: stored.Get("metadata.orgID").Str,
		expired: stored.Get("type").Str == "oauth" && expires > 0 && expires <= time.Now().UnixMilli(),
	}
}

func keyIn(stored gjson.Result) string {
	if !stored.IsObject() {
		return strings.TrimSpace(stored.Str)
	}
	for _, member := range []string{"key", "apiKey", "api_key", "token", "accessToken", "access_token", "access"} {
		if key := strings.TrimSpace(stored.Get(member).Str); key != "" {
			return key
		}
	}
	return ""
}
