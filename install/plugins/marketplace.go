package plugins

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

const (
	manifestDir     = ".claude-plugin"
	marketplaceFile = manifestDir + "/marketplace.json"
	registryVersion = 1
)

// plainName is safe as a folder's name and as part of a server's.
var plainName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`) })

// registry is the user's marketplaces. It is in no lock, since it may name this machine's folders.
type registry struct {
	Version      int                   `json:"version"`
	Marketplaces map[string]registered `json:"marketplaces"`

	path string
}

type registered struct {
	source
	Commit string `json:"commit,omitempty"`
}

// catalog is a marketplace's list of plugins.
type catalog struct {
	fetched
	name, file string
	source     source
	root       *jsonc.Node
}

func (j *Job) registry() (*registry, error) {
	dir, err := j.env().Data()
	if err != nil {
		return nil, err
	}
	r := &registry{Version: registryVersion, path: filepath.Join(dir, "marketplaces.json")}
	data, err := j.Plan.Read(r.path)
	if err != nil {
		return nil, err
	}
	if data != nil {
		if err := json.Unmarshal(textfile.Decode(data), r); err != nil || r.Version != registryVersion {
			return nil, finding.MarketplacesDamaged.At(r.path, 0, "is damaged, or from a newer Pantheon")
		}
	}
	if r.Marketplaces == nil {
		r.Marketplaces = map[string]registered{}
	}
	return r, nil
}

func (j *Job) saveRegistry(r *registry) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	if data = append(data, '\n'); len(r.Marketplaces) == 0 {
		data = nil
	}
	return j.Plan.WriteMode(r.path, data, 0o600, "the list of marketplaces")
}

func (r *registry) names() []string { return slices.Sorted(maps.Keys(r.Marketplaces)) }

func (r *registry) find(name string) (registered, error) {
	market, known := r.Marketplaces[name]
	if !known {
		return market, finding.UnknownMarketplace.Newf("there is no marketplace %q%s", name, suggest.Hint(name, r.names()))
	}
	return market, nil
}

func (j *Job) cacheDir(parts ...string) (string, error) {
	cache, err := j.env().Cache()
	return filepath.Join(cache, filepath.Join(parts...)), err
}

// catalog reads a marketplace: a folder as it is now, a repository at the commit or with "" at its newest.
func (j *Job) catalog(ctx context.Context, name string, market registered) (*catalog, error) {
	cached, err := j.cacheDir("marketplaces", name, market.Commit)
	if err != nil {
		return nil, err
	}
	from := fetched{cached, market.Commit, market.String()}
	if market.Folder != "" || market.Commit == "" || !paths.IsDir(cached) {
		if from, err = j.fetch(ctx, market.source, market.Commit, "."); err != nil {
			return nil, err
		}
	}
	files, err := j.open(from, ".")
	if err != nil {
		return nil, err
	}
	if !files.has(marketplaceFile) {
		return nil, finding.BadManifest.Atf(files.label, 0, "has no %s", marketplaceFile).WithFix("For a single plugin, run `pantheon plugin install SOURCE`.")
	}
	c := &catalog{fetched: from, file: files.place(marketplaceFile), source: market.source}
	if c.root, err = files.readObject(marketplaceFile); err != nil {
		return nil, err
	}
	if c.name = cmp.Or(name, c.root.Get("name").Text()); !plainName().MatchString(c.name) {
		return nil, malformed(c.file, c.root.Get("name").Line(), `needs a "name" of letters, digits, dots and hyphens`)
	}
	if c.root.Get("plugins").Kind() != jsonc.Array {
		return nil, malformed(c.file, c.root.Get("plugins").Line(), `needs a list of "plugins"`)
	}
	if market.Folder != "" || from.dir == cached {
		return c, nil
	}
	names, err := files.list(marketplaceLimit)
	j.toStore = append(j.toStore, func() error { return j.storeMarketplace(c, files, names) })
	return c, err
}

// storeMarketplace keeps one commit. After a restore, an older one is fetched again.
func (j *Job) storeMarketplace(c *catalog, files content, names []string) error {
	dir, err := j.cacheDir("marketplaces", c.name)
	if err != nil {
		return err
	}
	older, _ := os.ReadDir(dir)
	for _, commit := range older {
		if commit.Name() != c.commit && plainName().MatchString(commit.Name()) {
			_ = os.RemoveAll(filepath.Join(dir, commit.Name())) // it only takes room
		}
	}
	return files.store(names, filepath.Join(dir, c.commit))
}

func (c *catalog) entry(plugin string) *jsonc.Node {
	for _, item := range c.root.Get("plugins").Items() {
		if item.Value.Get("name").Text() == plugin {
			return item.Value
		}
	}
	return nil
}

func (c *catalog) names() (names []string) {
	for _, item := range c.root.Get("plugins").Items() {
		names = append(names, item.Value.Get("name").Text())
	}
	return names
}

func (c *catalog) summary() string {
	text := c.name + ": " + phrase.Count(len(c.names()), "plugin")
	if c.commit != "" {
		text += " at " + c.commit[:7]
	}
	return text
}

// AddMarketplace plans to remember a marketplace: a folder, a git URL or owner/repo.
func (j *Job) AddMarketplace(ctx context.Context, typed string) (err error) {
	defer func() { err = j.end(err) }()
	r, err := j.registry()
	if err != nil {
		return err
	}
	from, err := parseSource(j.env(), typed)
	if err != nil {
		return err
	}
	c, err := j.catalog(ctx, "", registered{source: from})
	if err != nil {
		return err
	}
	if known, taken := r.Marketplaces[c.name]; taken && known.source != from {
		return finding.NameTaken.Newf("there is a marketplace called %s already, from %s", c.name, known).
			WithFix("Run `pantheon plugin marketplace remove " + c.name + "` first.")
	}
	return j.remember(r, c, "added")
}

func (j *Job) remember(r *registry, c *catalog, verb string) error {
	now := registered{source: c.source}
	if c.source.Folder == "" {
		now.Commit = c.commit
	}
	if r.Marketplaces[c.name] != now {
		j.Plan.Did(verb, "%s", c.summary())
	}
	r.Marketplaces[c.name] = now
	return j.saveRegistry(r)
}

// UpdateMarketplaces plans to take the newest commit of those named, or of all.
func (j *Job) UpdateMarketplaces(ctx context.Context, names []string) (err error) {
	defer func() { err = j.end(err) }()
	r, err := j.registry()
	if err != nil {
		return err
	}
	if len(names) == 0 {
		names = r.names()
	}
	for _, name := range names {
		if _, err := j.newest(ctx, r, name); err != nil {
			return err
		}
	}
	return nil
}

func (j *Job) newest(ctx context.Context, r *registry, name string) (*catalog, error) {
	market, err := r.find(name)
	if err != nil {
		return nil, err
	}
	c, err := j.catalog(ctx, name, registered{source: market.source})
	if err != nil {
		return nil, err
	}
	return c, j.remember(r, c, "updated")
}

// RemoveMarketplace plans to forget a marketplace. Its plugins stay installed.
func (j *Job) RemoveMarketplace(name string) error {
	r, err := j.registry()
	if err != nil {
		return err
	}
	if _, err := r.find(name); err != nil {
		return err
	}
	delete(r.Marketplaces, name)
	j.Plan.Did("removed", "%s", name)
	for _, plugin := range Installed(j.env()) {
		if plugin.Marketplace == name {
			j.Plan.Report(finding.PluginKept.New("the plugin " + plugin.Name + " stays installed"))
		}
	}
	return j.saveRegistry(r)
}

// Marketplace is one that the user has added, with what it offers.
type Marketplace struct {
	Name    string    `json:"name"`
	Source  string    `json:"source"`
	Commit  string    `json:"commit"`
	Plugins []Offered `json:"plugins"`
}

// Offered is a plugin as its marketplace describes it.
type Offered struct {
	Name        string `json:"name"`
	Version     string `json:"version"`
	Description string `json:"description"`
}

// Marketplaces lists them by name. One that cannot be read is reported to the plan.
func (j *Job) Marketplaces(ctx context.Context) (all []Marketplace, err error) {
	defer func() { err = j.end(err) }()
	r, err := j.registry()
	if err != nil {
		return nil, err
	}
	all = []Marketplace{}
	for _, name := range r.names() {
		market := Marketplace{name, r.Marketplaces[name].String(), r.Marketplaces[name].Commit, []Offered{}}
		if c := j.readable(ctx, r, name); c != nil {
			for _, item := range c.root.Get("plugins").Items() {
				text := func(key string) string { return item.Value.Get(key).Text() }
				market.Plugins = append(market.Plugins, Offered{text("name"), text("version"), text("description")})
			}
		}
		all = append(all, market)
	}
	return all, nil
}

// readable keeps one broken marketplace from stopping work with the others.
func (j *Job) readable(ctx context.Context, r *registry, name string) *catalog {
	c, err := j.catalog(ctx, name, r.Marketplaces[name])
	if err != nil {
		j.Plan.Report(finding.MarketplaceUnreadable.New("the marketplace " + name + " cannot be read: " + err.Error()))
		return nil
	}
	return c
}
