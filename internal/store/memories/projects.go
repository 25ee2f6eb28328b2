package memories

import (
	"fmt"
	"sync"
	"time"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/sys/git"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// A project is a name that is unique in the store. The table pantheon_checkouts has every
// checkout that stored under it, so the project outlives a first commit, a move and a new remote.

// sameProject picks, in this order: the same remote (that of a shallow local clone is a folder);
// the same folder, unless it now holds another repository; the same first commit, unless
// two remotes tell the two apart, as they do for projects that began from one template.
const sameProject = `
SELECT project FROM (SELECT project, rowid AS seen, CASE
  WHEN ?1 != '' AND ?1 IN (remote, folder) THEN 1
  WHEN ?3 != '' AND folder = ?3 AND iif(root != '' AND ?2 != '', root = ?2, '' IN (remote, ?1)) THEN 2
  WHEN ?2 != '' AND root = ?2 AND '' IN (remote, ?1) THEN 3
END AS closeness FROM pantheon_checkouts) WHERE closeness ORDER BY closeness, seen LIMIT 1`

// projectOf is "" for a checkout that has stored nothing yet.
func projectOf(conn *sqlite.Conn, c git.Checkout) (string, error) {
	if c == (git.Checkout{}) {
		return "", nil
	}
	name, err := database.First(conn, sameProject, database.FirstText, c.Remote, c.Root, c.Folder)
	if name == nil {
		return "", err
	}
	return *name, nil
}

// enrol returns a checkout's project. A new one gets the wanted name, numbered if that is taken.
func enrol(conn *sqlite.Conn, c git.Checkout, wanted string) (string, error) {
	if c == (git.Checkout{}) {
		return "", nil
	}
	name, err := projectOf(conn, c)
	for n, candidate := 2, wanted; name == "" && err == nil; n++ {
		var taken int64
		if taken, err = database.Int(conn, "SELECT count(*) FROM pantheon_checkouts WHERE project = ?", candidate); taken == 0 {
			name = candidate
		}
		candidate = fmt.Sprintf("%s-%d", wanted, n)
	}
	if err != nil {
		return "", err
	}
	return name, database.Exec(conn, "INSERT OR IGNORE INTO pantheon_checkouts VALUES (?, ?, ?, ?)", c.Remote, c.Root, c.Folder, name)
}

// portableCheckout lets another store know a project again. It has a folder only where nothing else is known.
func portableCheckout(conn *sqlite.Conn, project string) (*git.Checkout, error) {
	return database.First(conn, `SELECT remote, root, iif(remote = '' AND root = '', folder, '') FROM pantheon_checkouts
		WHERE project = ? ORDER BY remote = '', root = '', rowid DESC LIMIT 1`, func(row *sqlite.Stmt) git.Checkout {
		return git.Checkout{Remote: row.ColumnText(0), Root: row.ColumnText(1), Folder: row.ColumnText(2)}
	}, project)
}

// checkoutLife is how long we rely on what git said of a folder.
const checkoutLife = time.Minute

type checkouts struct{ byFolder sync.Map }

type seenCheckout struct {
	git.Checkout
	at time.Time
}

func (c *checkouts) of(env paths.Env, folder string) git.Checkout {
	if seen, ok := c.byFolder.Load(folder); ok && time.Since(seen.(seenCheckout).at) < checkoutLife {
		return seen.(seenCheckout).Checkout
	}
	checkout := git.Identify(env, folder)
	c.byFolder.Store(folder, seenCheckout{checkout, time.Now()})
	return checkout
}
