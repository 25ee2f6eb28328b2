package persistence

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/database"
)

const (
	latestKey    = "latest"
	heartbeatKey = "heartbeat"
	tailKey      = "tail"

	heartbeatTTL  = 5 * 60
	checkpointTTL = 4 * 60 * 60

	// live holds for a row that can be read at the time ?1.
	live = "deleted_at IS NULL AND (expires_at IS NULL OR julianday(expires_at) > julianday(?1))"
)

type saveArgs struct {
	Slug      string `json:"slug" required:"true" desc:"Short name of the piece of work."`
	Key       string `json:"key" required:"true" desc:"Which checkpoint, such as phase:2. Any key but heartbeat and tail also becomes latest."`
	Content   string `json:"content" required:"true" desc:"Plain text, or a JSON object as text. At most 64 KiB."`
	SessionID string `json:"session_id" desc:"Leave out: the host supplies it."`
	TTL       *int64 `json:"ttl" desc:"Seconds to keep it, up to a year. Default 4 hours; 5 minutes for heartbeat."`
	Scope     string `json:"scope" default:"project" enum:"project,global"`
	Revision  *int64 `json:"revision" desc:"Leave out, unless you order saves yourself: one not above the stored revision is ignored."`
}

type saved struct {
	Status    string `json:"status"`
	Namespace string `json:"namespace"`
	Key       string `json:"key"`
	SessionID string `json:"session_id"`
	TTL       int64  `json:"ttl"`
	Revision  int64  `json:"revision"`
}

func contextSave() tool.Tool {
	return tool.New(tool.Spec{
		Name: "context_save", Scope: tool.Operator,
		Description: "Save a checkpoint of this session's work, to read back with context_get after compaction.",
	}, func(ctx context.Context, call *tool.Call, args saveArgs) (tool.Result, error) {
		args.SessionID = checkpointSession(call, args.SessionID)
		if problems := args.problems(); len(problems) > 0 {
			return tool.Failure(tool.Problems("context_save", problems, saveExample)), nil
		}
		result := saved{Namespace: namespace(args.Slug, args.SessionID), Key: args.Key, SessionID: args.SessionID, TTL: args.lifetime()}
		err := write(ctx, call, args.Scope, func(conn *sqlite.Conn) error {
			now := time.Now()
			if err := save(conn, &result, args, now); err != nil {
				return err
			}
			return purge(conn, now)
		})
		return tool.Object(result), err
	})
}

// checkpointSession prefers the argument, so that a new session can resume an earlier one's work.
func checkpointSession(call *tool.Call, argument string) string {
	return cmp.Or(strings.TrimSpace(argument), strings.TrimSpace(call.Session()))
}

func namespace(slug, session string) string { return "checkpoint:" + slug + ":" + session }

func (a saveArgs) lifetime() int64 {
	switch {
	case a.TTL != nil:
		return *a.TTL
	case a.Key == heartbeatKey:
		return heartbeatTTL
	}
	return checkpointTTL
}

func save(conn *sqlite.Conn, result *saved, args saveArgs, now time.Time) error {
	revisions, err := storedRevisions(conn, result.Namespace, args.Key)
	if err != nil {
		return err
	}
	highest := max(revisions[args.Key], revisions[latestKey])
	result.Status, result.Revision = "stored", max(now.UnixNano(), highest+1)
	if args.Revision != nil {
		result.Revision = *args.Revision
	} else if highest == math.MaxInt64 {
		return errors.New("context_save: this checkpoint has reached the highest revision; save under another slug")
	}
	if result.Revision <= revisions[args.Key] {
		result.Status, result.Revision = "stale", revisions[args.Key]
		return nil
	}
	put := func(key string) error {
		return database.Exec(conn, `
			INSERT INTO kv_store (namespace, key, value, expires_at, revision) VALUES (?, ?, ?, ?, ?)
			ON CONFLICT (namespace, key) DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at,
				revision = excluded.revision, updated_at = datetime('now'), deleted_at = NULL`,
			result.Namespace, key, args.Content, instant(now.Add(time.Duration(result.TTL)*time.Second)), result.Revision)
	}
	if err := put(args.Key); err != nil {
		return err
	}
	if args.Key == heartbeatKey || args.Key == tailKey || args.Key == latestKey || result.Revision <= revisions[latestKey] {
		return nil
	}
	return put(latestKey)
}

func storedRevisions(conn *sqlite.Conn, namespace, key string) (map[string]int64, error) {
	revisions := map[string]int64{}
	err := database.Each(conn, "SELECT key, coalesce(revision, updated_at) FROM kv_store WHERE namespace = ? AND key IN (?, ?)",
		func(row *sqlite.Stmt) error {
			// One release kept the revision in updated_at. A date there means none.
			if revision, err := strconv.ParseInt(row.ColumnText(1), 10, 64); err == nil {
				revisions[row.ColumnText(0)] = revision
			}
			return nil
		}, namespace, key, latestKey)
	return revisions, err
}

// purge leaves alone the rows that older tools stored under other namespaces.
func purge(conn *sqlite.Conn, now time.Time) error {
	return database.Exec(conn,
		"DELETE FROM kv_store WHERE namespace GLOB 'checkpoint:*' AND julianday(expires_at) <= julianday(?)", instant(now))
}

type getArgs struct {
	Slug      string `json:"slug" desc:"Short name of the piece of work. Leave out for the one that the session saved last."`
	Key       string `json:"key" default:"latest"`
	SessionID string `json:"session_id" desc:"Leave out for this session's checkpoints."`
	Legacy    bool   `json:"legacy" default:"false" desc:"First look among checkpoints saved before they had sessions."`
	Scope     string `json:"scope" default:"project" enum:"project,global"`
}

func contextGet() tool.Tool {
	return tool.New(tool.Spec{
		Name: "context_get", Scope: tool.Read, Hints: tool.Reads(),
		Description: "Read a checkpoint saved with context_save. Gives null when there is none or it has expired.",
	}, func(ctx context.Context, call *tool.Call, args getArgs) (tool.Result, error) {
		if args.Slug == "" {
			return lastSaved(ctx, call, args)
		}
		var namespaces []string
		if args.Legacy {
			namespaces = append(namespaces, "checkpoint:"+args.Slug)
		}
		if session := checkpointSession(call, args.SessionID); session != "" {
			namespaces = append(namespaces, namespace(args.Slug, session))
		}
		var content *string
		err := read(ctx, call, args.Scope, func(conn *sqlite.Conn) (err error) {
			for i := 0; i < len(namespaces) && content == nil && err == nil; i++ {
				content, err = database.First(conn, "SELECT value FROM kv_store WHERE "+live+" AND namespace = ?2 AND key = ?3",
					database.FirstText, instant(time.Now()), namespaces[i], args.Key)
			}
			return err
		})
		if content == nil {
			return tool.Null(), err
		}
		return tool.Text(*content), nil
	})
}

// lastSaved serves a session that no longer knows its slug.
func lastSaved(ctx context.Context, call *tool.Call, args getArgs) (tool.Result, error) {
	result, ending := tool.Null(), ":"+checkpointSession(call, args.SessionID)
	err := read(ctx, call, args.Scope, func(conn *sqlite.Conn) error {
		return database.Each(conn, "SELECT namespace, value FROM kv_store WHERE "+live+` AND key = ?2 AND namespace GLOB 'checkpoint:*:*'
			AND substr(namespace, -length(?3)) = ?3 ORDER BY julianday(updated_at) DESC, revision DESC LIMIT 1`, func(row *sqlite.Stmt) error {
			slug := strings.TrimSuffix(strings.TrimPrefix(row.ColumnText(0), "checkpoint:"), ending)
			result = tool.Text(row.ColumnText(1)).WithNote("The last checkpoint has the slug " + strconv.Quote(slug) + ".")
			return nil
		}, instant(time.Now()), args.Key, ending)
	})
	return result, err
}
