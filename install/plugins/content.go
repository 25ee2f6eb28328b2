package plugins

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/atomicfile"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

type limit struct {
	bytes int64
	files int
}

// The limits leave out .git.
var (
	pluginLimit      = limit{100 << 20, 20_000}
	marketplaceLimit = limit{500 << 20, 100_000}
)

// Each of these costs rules for every agent, or a pass over them.
const (
	maxServers = 50
	maxAgents  = 250
)

func (l limit) String() string { return fmt.Sprintf("%d MiB or %d files", l.bytes>>20, l.files) }

// take counts a file, and reports whether it still fits.
func (l *limit) take(size int64) bool {
	l.bytes, l.files = l.bytes-size, l.files-1
	return l.bytes >= 0 && l.files >= 0
}

// content is a plugin's or marketplace's folder. Nothing outside it can be read through it.
type content struct {
	root  *os.Root
	label string
}

func (j *Job) open(from fetched, below string) (content, error) {
	c := content{label: from.label}
	c.label = c.place(below)
	outer, err := os.OpenRoot(from.dir)
	if err == nil {
		defer outer.Close()
		c.root, err = outer.OpenRoot(below)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return c, finding.BadSource.At(c.label, 0, "there is no such folder").WithFix("Check the source, or tell the marketplace's owner.")
	case err != nil:
		return c, finding.BadSource.Atf(c.label, 0, "is not a folder that lies in its source: %v", errors.Unwrap(err))
	}
	j.opened = append(j.opened, c.root)
	return c, nil
}

// place names one of the files for people.
func (c content) place(name string) string {
	if filepath.IsAbs(c.label) {
		return filepath.Join(c.label, filepath.FromSlash(name))
	}
	return strings.TrimSuffix(c.label+"/"+name, "/.")
}

// inside cleans a path that a manifest names, and refuses one that leads out.
func inside(file string, line int, name string) (string, error) {
	clean := path.Clean(strings.ReplaceAll(name, `\`, "/"))
	if !fs.ValidPath(clean) || strings.Contains(clean, ":") {
		return "", finding.PathOutside.Atf(file, line, "the path %q leads out of the plugin or its marketplace", name).
			WithFix("Only paths within it can be installed.")
	}
	return clean, nil
}

func (c content) has(name string) bool {
	_, err := c.root.Stat(name)
	return err == nil
}

func (c content) isFile(name string) bool {
	info, err := c.root.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

func (c content) read(name string) ([]byte, error) {
	if !c.isFile(name) {
		return nil, finding.BadManifest.At(c.place(name), 0, "is missing, or is not a file")
	}
	file, err := c.root.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return textfile.ReadAll(file, c.place(name), jsonc.MaxSize)
}

// readObject reads a manifest, which must hold a JSON object.
func (c content) readObject(name string) (*jsonc.Node, error) {
	data, err := c.read(name)
	if err != nil {
		return nil, err
	}
	doc, err := opencode.ParseConfig(c.place(name), textfile.Decode(data))
	if broken := (finding.Finding{}); errors.As(err, &broken) {
		return nil, malformed(broken.File, broken.Line, "%s", broken.Message)
	} else if err != nil {
		return nil, err
	}
	if doc.Root == nil {
		return nil, malformed(c.place(name), 0, "is empty")
	}
	return doc.Root, nil
}

func malformed(file string, line int, format string, args ...any) finding.Finding {
	return finding.BadManifest.Atf(file, line, format, args...).WithFix("Correct it, or tell its author.")
}

// list is every file and link, in order. It refuses a folder past the limit.
func (c content) list(most limit) (names []string, err error) {
	left := most
	err = fs.WalkDir(c.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Name() == ".git" || !entry.Type().IsRegular() && entry.Type() != fs.ModeSymlink:
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if names = append(names, name); !left.take(info.Size()) {
			return finding.TooLarge.Atf(c.label, 0, "is larger than the limit of %s", most).WithFix("Leave out what it does not need, such as node_modules.")
		}
		return nil
	})
	return names, err
}

// digest names the files' content, and refuses a link that leads out.
func (c content) digest(names []string) (string, error) {
	sum := sha256.New()
	for _, name := range names {
		target, notLink := c.root.Readlink(name)
		if notLink != nil {
			data, err := c.root.ReadFile(name)
			if err != nil {
				return "", err
			}
			fmt.Fprintf(sum, "%q %o %x\n", name, c.mode(name), sha256.Sum256(data))
			continue
		}
		_, err := c.root.Stat(name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) || filepath.IsAbs(target) || !filepath.IsLocal(filepath.Join(path.Dir(name), target)) {
			return "", finding.PathOutside.At(c.place(name), 0, "is a link that leads out of the plugin").WithFix("Replace the link with a copy.")
		}
		fmt.Fprintf(sum, "%q -> %q\n", name, target)
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil)), nil
}

// words is a digest that neither a formatter nor a checkout changes.
func (c content) words(names []string) string {
	sum := sha256.New()
	for _, name := range names {
		data, _ := c.root.ReadFile(name) // digest has read each file, and a link may lead nowhere
		fmt.Fprintf(sum, "%q %s\n", name, owned.WordDigest(name, data))
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}

// store copies the files to a folder of the cache, whole or not at all. What is there already stays.
func (c content) store(names []string, to string) (err error) {
	if paths.IsDir(to) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	partial, err := os.MkdirTemp(filepath.Dir(to), ".partial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(partial)
	for _, name := range names {
		if err := c.copy(name, filepath.Join(partial, filepath.FromSlash(name))); err != nil {
			return err
		}
	}
	// Another command may have got there first.
	if err := atomicfile.Rename(partial, to); err != nil && !paths.IsDir(to) {
		return err
	}
	return nil
}

func (c content) copy(name, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	if target, err := c.root.Readlink(name); err == nil {
		return os.Symlink(target, to)
	}
	data, err := c.root.ReadFile(name)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, c.mode(name))
}

func (c content) mode(name string) fs.FileMode {
	if info, err := c.root.Stat(name); err == nil && info.Mode()&0o100 != 0 {
		return 0o755
	}
	return 0o644
}
