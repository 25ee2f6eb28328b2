package plugins

import (
	"cmp"
	"context"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/owned"
)

// InstallLocked plans every plugin of the scope with the very content that its lock records, as a fresh clone needs.
func (j *Job) InstallLocked(ctx context.Context) (*install.Workspace, error) {
	catalogs := map[registered]*catalog{}
	return j.reinstall(nil, func(w *install.Workspace, name string) (*plugin, error) {
		record := w.Lock.Plugins[name]
		from, err := j.lockedOrigin(ctx, name, record, catalogs)
		if err != nil {
			return nil, err
		}
		p, err := j.load(ctx, w, from)
		if err != nil {
			return nil, err
		}
		// A cloned commit is proof enough; its digest differs on Windows, where no file is executable.
		cloned := from.source.Folder == "" && record.Commit != "" && p.record.Commit == record.Commit
		formatted := p.wordDigest != "" && p.wordDigest == owned.SettingsIn(w.Lock).PluginWords[name]
		if !cloned && !formatted && p.record.Digest != record.Digest {
			return nil, finding.PluginChanged.Atf(w.Scope.LockPath(), 0, "records other files for the plugin %s than %s now has", name, p.label).
				WithFix("To take it as it is now, run `pantheon plugin update " + name + " --" + w.Scope.Name() + "`.")
		}
		// A folder may have moved on by commits that left the plugin alone.
		p.record.Source, p.record.Commit, p.record.MarketplaceCommit = record.Source, record.Commit, record.MarketplaceCommit
		return p, nil
	})
}

// lockedOrigin takes no marketplace of this user's for the lock's just because it has the same name.
func (j *Job) lockedOrigin(ctx context.Context, name string, record install.PluginRecord, catalogs map[registered]*catalog) (origin, error) {
	from, err := j.sourceOf(record)
	if err != nil || record.Marketplace == "" {
		return origin{source: from, pin: record}, err
	}
	market := registered{from, cmp.Or(record.MarketplaceCommit, record.Commit)}
	if catalogs[market] == nil {
		planned := j.toStore
		if catalogs[market], err = j.catalog(ctx, record.Marketplace, market); err != nil {
			return origin{}, err
		}
		// The cache holds one commit of a marketplace, and that stays the user's.
		j.toStore = planned
	}
	listed, err := offering(name, []*catalog{catalogs[market]})
	listed.pin = record
	return listed, err
}

// packageVersion narrows a range or tag to the version that was installed.
func packageVersion(listed string, pin install.PluginRecord) string {
	if isExact := listed != "" && listed[0] >= '0' && listed[0] <= '9'; isExact {
		return listed
	}
	return cmp.Or(pin.Version, listed)
}
