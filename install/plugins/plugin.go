package plugins

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/suggest"
)

// origin is where a plugin comes from: a marketplace's entry, or a source of its own.
type origin struct {
	market *catalog
	entry  *jsonc.Node
	source source
	// pin is the lock's record where that very version is wanted, else empty.
	pin install.PluginRecord
}

// Install plans a plugin: NAME[@MARKETPLACE], a folder, a git URL or owner/repo. Installing one again updates it.
func (j *Job) Install(ctx context.Context, typed string, access []install.Access) (_ *install.Workspace, err error) {
	defer func() { err = j.end(err) }()
	w, err := install.Open(j.Plan)
	if err != nil {
		return nil, err
	}
	from, err := j.locate(ctx, typed)
	if err != nil {
		return nil, err
	}
	p, err := j.load(ctx, w, from)
	if err != nil {
		return nil, err
	}
	if old, taken := w.Lock.Plugins[p.name]; taken && (old.Marketplace != p.record.Marketplace || old.Marketplace == "" && old.Source != p.record.Source) {
		return nil, finding.NameTaken.Newf("there is a plugin called %s already, from %s", p.name, cmp.Or(old.Marketplace, old.Source)).
			WithFix("Run `pantheon plugin remove " + p.name + "` first.")
	}
	if err := p.install(access, j.Invoked); err != nil {
		return nil, err
	}
	return w, w.Finish(subjects(w.Lock.Plugins[p.name])...)
}

func subjects(record install.PluginRecord) []string {
	return slices.AppendSeq(slices.Clone(record.Agents), maps.Keys(record.Servers))
}

func (j *Job) locate(ctx context.Context, typed string) (origin, error) {
	name, marketplace, _ := strings.Cut(typed, "@")
	if !plainName().MatchString(name) || strings.ContainsAny(typed, `/\:`) {
		from, err := parseSource(j.env(), typed)
		return origin{source: from}, err
	}
	r, err := j.registry()
	if err != nil {
		return origin{}, err
	}
	var catalogs []*catalog
	if marketplace == "" {
		for _, name := range r.names() {
			catalogs = append(catalogs, j.readable(ctx, r, name))
		}
	} else if market, err := r.find(marketplace); err != nil {
		return origin{}, err
	} else if c, err := j.catalog(ctx, marketplace, market); err != nil {
		return origin{}, err
	} else {
		catalogs = []*catalog{c}
	}
	from, err := offering(name, catalogs)
	if err != nil && from.market == nil && paths.IsDir(j.env().Abs(typed)) {
		return origin{source: source{Folder: j.env().Abs(typed)}}, nil
	}
	return from, err
}

// offering finds the one marketplace that lists a plugin. A nil catalog is one that cannot be read.
func offering(name string, catalogs []*catalog) (from origin, err error) {
	var known []string
	for _, c := range catalogs {
		if c == nil {
			continue
		}
		known = append(known, c.names()...)
		entry := cmp.Or(c.entry(name), c.entry(c.root.Get("renames", name).Text()))
		if entry == nil || entry.Get("name").Text() == "" {
			continue
		}
		if from.market != nil {
			return from, finding.AmbiguousPlugin.Newf("both %s and %s have a plugin %s", from.market.name, c.name, name).
				WithFix("Say which, as in " + name + "@" + c.name + ".")
		}
		from = origin{market: c, entry: entry, source: c.source}
	}
	switch {
	case from.market != nil:
		return from, nil
	case len(catalogs) == 0:
		return from, finding.UnknownPlugin.Newf("there is no plugin %q, and no marketplace to look in", name).
			WithFix("Run `pantheon plugin marketplace add SOURCE`, or give a folder or git URL.")
	case slices.Contains(catalogs, nil):
		return from, finding.UnknownPlugin.Newf("there is no plugin %q, but a marketplace cannot be read", name).
			WithFix("`pantheon plugin marketplace list` says why.")
	}
	return from, finding.UnknownPlugin.Newf("there is no plugin %q%s", name, suggest.Hint(name, known)).
		WithFix("`pantheon plugin list --available` shows them, and `pantheon plugin marketplace update` looks for new ones.")
}

// load fetches a plugin and reads its manifest.
func (j *Job) load(ctx context.Context, w *install.Workspace, from origin) (_ *plugin, err error) {
	p := &plugin{w: w, dropped: map[string][]string{}, record: install.PluginRecord{Source: from.source.inLock(w.Scope.Root)}}
	var got fetched
	below, entry := ".", declaration{fields: from.entry}
	if from.market == nil {
		got, err = j.fetch(ctx, from.source, from.pin.Commit, below)
	} else {
		p.record.Marketplace, entry.file = from.market.name, from.market.file
		got, below, err = j.fetchListed(ctx, from)
		p.sharesRoot = got == from.market.fetched && below == "."
		if got.commit != from.market.commit {
			p.record.MarketplaceCommit = from.market.commit
		}
	}
	if err != nil {
		return nil, err
	}
	if p.content, err = j.open(got, below); err != nil {
		return nil, err
	}
	files, err := p.list(pluginLimit)
	if err != nil {
		return nil, err
	}
	if p.record.Digest, err = p.digest(files); err != nil {
		return nil, err
	}
	if _, inProject := paths.Within(w.Scope.Root, got.dir); inProject && !w.Scope.Global {
		p.wordDigest = p.words(files)
	}
	if err := p.readManifest(entry); err != nil {
		return nil, err
	}
	p.record.Commit = got.commit
	if p.home, err = homeOf(j.env(), p.name, p.record); err != nil {
		return nil, err
	}
	data, err := j.env().Data()
	p.data = filepath.Join(data, "plugin-data", p.name)
	j.toStore = append(j.toStore, func() error {
		if err := p.store(files, p.home); err != nil || !p.usesData {
			return err
		}
		return os.MkdirAll(p.data, 0o700)
	})
	return p, err
}

// homeOf never changes its content, so a restored config finds what it ran before.
func homeOf(env paths.Env, name string, record install.PluginRecord) (string, error) {
	cache, err := env.Cache()
	return filepath.Join(cache, "plugins", cmp.Or(record.Marketplace, "_direct"), name, cmp.Or(record.Version, "_unversioned"), record.Digest), err
}

// Update plans the newest version of the plugins named, or of all in the scope.
func (j *Job) Update(ctx context.Context, names []string) (*install.Workspace, error) {
	catalogs := map[string]*catalog{}
	return j.reinstall(names, func(w *install.Workspace, name string) (*plugin, error) {
		from, err := j.originOf(ctx, name, w.Lock.Plugins[name], catalogs)
		if err != nil {
			return nil, err
		}
		return j.load(ctx, w, from)
	})
}

// reinstall plans the plugins named, or all in the scope, as load finds them.
func (j *Job) reinstall(names []string, load func(w *install.Workspace, name string) (*plugin, error)) (_ *install.Workspace, err error) {
	defer func() { err = j.end(err) }()
	w, err := install.Open(j.Plan)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(w.Lock.Plugins))
	}
	var changed []string
	for _, typed := range names {
		name, _, err := installedAs(w, typed)
		if err != nil {
			return nil, err
		}
		p, err := load(w, name)
		if err != nil {
			return nil, err
		}
		if p.name != name {
			return nil, finding.PluginRenamed.Newf("the plugin %s is now called %s", name, p.name)
		}
		if err := p.install(nil, j.Invoked); err != nil {
			return nil, err
		}
		changed = append(changed, subjects(w.Lock.Plugins[name])...)
	}
	if len(names) == 0 {
		return w, nil
	}
	return w, w.Finish(changed...)
}

// originOf needs only the lock, so it works for a teammate who never added the marketplace.
func (j *Job) originOf(ctx context.Context, name string, record install.PluginRecord, catalogs map[string]*catalog) (origin, error) {
	r, err := j.registry()
	if err != nil {
		return origin{}, err
	}
	c := catalogs[record.Marketplace]
	if _, added := r.Marketplaces[record.Marketplace]; c == nil && added {
		c, err = j.newest(ctx, r, record.Marketplace)
	} else if c == nil {
		var from source
		if from, err = j.sourceOf(record); err != nil || record.Marketplace == "" {
			return origin{source: from}, err
		}
		c, err = j.catalog(ctx, record.Marketplace, registered{source: from})
	}
	if err != nil {
		return origin{}, err
	}
	catalogs[record.Marketplace] = c
	return offering(name, []*catalog{c})
}

func (j *Job) sourceOf(record install.PluginRecord) (source, error) {
	env := j.env()
	env.Dir = j.Plan.Scope.Root
	return parseSource(env, record.Source)
}

func installedAs(w *install.Workspace, typed string) (string, install.PluginRecord, error) {
	name, marketplace, _ := strings.Cut(typed, "@")
	record, installed := w.Lock.Plugins[name]
	if !installed || marketplace != "" && marketplace != record.Marketplace {
		return name, record, finding.UnknownPlugin.Newf("the %s config has no plugin %q%s", w.Scope.Name(), typed, suggest.Hint(typed, slices.Collect(maps.Keys(w.Lock.Plugins)))).
			WithFix("`pantheon plugin list` shows the plugins; --project and --global choose where to look.")
	}
	return name, record, nil
}

// RemovePlugin plans to take away all that a plugin added. Its folder stays in the cache, for a restore.
func RemovePlugin(plan *install.Plan, typed string) (*install.Workspace, error) {
	w, err := install.Open(plan)
	if err != nil {
		return nil, err
	}
	name, record, err := installedAs(w, typed)
	if err != nil {
		return nil, err
	}
	if err := w.SyncFiles(owner(name), nil); err != nil {
		return nil, err
	}
	if err := removeStale(w, record, install.PluginRecord{}); err != nil {
		return nil, err
	}
	delete(w.Lock.Plugins, name)
	return w, w.Finish()
}

// Listed is an installed plugin.
type Listed struct {
	Name        string   `json:"name"`
	Version     string   `json:"version"`
	Scope       string   `json:"scope"`
	Marketplace string   `json:"marketplace"`
	Source      string   `json:"source"`
	Commit      string   `json:"commit"`
	Servers     []string `json:"servers"`
	Agents      []string `json:"agents"`
	// Cached is false when its files must be fetched again, as on a teammate's machine.
	Cached bool `json:"cached"`
}

// Installed lists the project's plugins, then the global ones.
func Installed(env paths.Env) []Listed {
	all := []Listed{}
	for _, w := range workspacesOf(env) {
		for _, name := range slices.Sorted(maps.Keys(w.Lock.Plugins)) {
			record := w.Lock.Plugins[name]
			home, _ := homeOf(env, name, record)
			all = append(all, Listed{
				name, record.Version, w.Scope.Name(), record.Marketplace, record.Source, record.Commit,
				append([]string{}, slices.Sorted(maps.Keys(record.Servers))...), append([]string{}, record.Agents...), paths.IsDir(home),
			})
		}
	}
	return all
}
