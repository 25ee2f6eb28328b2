package servicestate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/pantheon/pantheon/internal/sys/atomicfile"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

// SecretFile holds the bearer of this user's own hosts.
const SecretFile = "mcp.secret"

const shortestSecret = 32

// Secret returns the local secret, and creates it when there is none.
func (f Folder) Secret() (string, error) {
	if secret, err := f.ReadSecret(); !errors.Is(err, fs.ErrNotExist) {
		return secret, err
	}
	unlock, err := f.Lock(SecretFile)
	if err != nil {
		return "", err
	}
	defer unlock()
	if secret, err := f.ReadSecret(); !errors.Is(err, fs.ErrNotExist) {
		return secret, err
	}
	if err := atomicfile.Write(f.Path(SecretFile), NewSecret(), 0o600); err != nil {
		return "", err
	}
	return f.ReadSecret()
}

// SecretPlaceholder is how an OpenCode config reads the secret without holding it.
func (f Folder) SecretPlaceholder() string {
	return "{file:" + filepath.ToSlash(f.Path(SecretFile)) + "}"
}

// NewSecret is the content of a new SecretFile.
func NewSecret() []byte { return []byte(newBearer() + "\n") }

// WatchSecret is Secret for every request, so deleting the file replaces the secret at once.
func (f Folder) WatchSecret() func() (string, error) { return watch(f.Path(SecretFile), f.Secret) }

// ReadSecret is Secret for a command that writes nothing.
func (f Folder) ReadSecret() (string, error) {
	path := f.Path(SecretFile)
	text, err := textfile.Read(path, 4096)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err == nil && runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
		return "", fmt.Errorf("other users can read %s; delete it to get a new secret, or chmod it to 600", path)
	}
	secret := strings.TrimSpace(string(text))
	if len(secret) < shortestSecret || !IsBearer(secret) {
		return "", fmt.Errorf("%s does not hold one word of at least %d characters; delete it to get a new secret", path, shortestSecret)
	}
	return secret, nil
}

// IsBearer reports whether text has the form that RFC 6750 gives a bearer token.
func IsBearer(text string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~+/"
	text = strings.TrimRight(text, "=")
	return text != "" && strings.Trim(text, allowed) == ""
}
