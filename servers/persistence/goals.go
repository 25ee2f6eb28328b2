package persistence

import (
	"context"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/google/uuid"
	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

const active, done = "active", "done"

type goal struct {
	ID          string  `json:"goal_id"`
	Title       string  `json:"title"`
	Description *string `json:"description"`
	Status      string  `json:"status"`
	CreatedAt   string  `json:"created_at"`
	UpdatedAt   string  `json:"updated_at"`
	Version     int64   `json:"version"`
}

func answer(g *goal, err error) (tool.Result, error) {
	return tool.Object(struct {
		Goal *goal `json:"goal"`
	}{g}), err
}

// findGoal returns a session's goal by id or, with none, the active one, else the newest.
func findGoal(conn *sqlite.Conn, session, id string) (*goal, error) {
	return database.First(conn, `
		SELECT goal_id, title, description, status, created_at, updated_at, version FROM pantheon_goals
		WHERE session_id = ?1 AND ?2 IN ('', goal_id) ORDER BY status = 'active' DESC, created_at DESC, goal_id DESC LIMIT 1`,
		func(row *sqlite.Stmt) goal {
			return goal{
				row.ColumnText(0), row.ColumnText(1), database.NullableText(row, 2), row.ColumnText(3),
				row.ColumnText(4), row.ColumnText(5), row.ColumnInt64(6),
			}
		}, session, id)
}

// session is the argument that OpenCode 1's plugin fills in. Handlers read it from the call.
type session struct {
	SessionID string `json:"session_id" desc:"Leave out: the host supplies it."`
}

type createArgs struct {
	Title       string  `json:"title" required:"true" desc:"One line, at most 512 characters."`
	Description *string `json:"description" desc:"What done looks like. At most 16384 characters."`
	session
}

func goalCreate() tool.Tool {
	return tool.New(tool.Spec{
		Name: "goal_create", Scope: tool.Operator,
		Description: "Record what this session is working towards. A session has one active goal at a time.",
	}, func(ctx context.Context, call *tool.Call, args createArgs) (tool.Result, error) {
		var c checker
		c.goalSession(call.Session())
		c.goal(&args.Title, args.Description)
		if len(c.problems) > 0 {
			return tool.Failure(tool.Problems("goal_create", c.problems, `goal_create(title="Ship the login form")`)), nil
		}
		id, now := uuid.New(), instant(time.Now())
		g := &goal{hex.EncodeToString(id[:]), args.Title, args.Description, active, now, now, 1}
		return answer(g, write(ctx, call, projectScope, func(conn *sqlite.Conn) error {
			current, err := findGoal(conn, call.Session(), "")
			if err != nil {
				return err
			}
			if current != nil && current.Status == active {
				return fmt.Errorf("goal_create: this session already has an active goal (goal_id %s, version %d); "+
					"change it with goal_update, or close it with goal_done first", current.ID, current.Version)
			}
			return database.Exec(conn, `
				INSERT INTO pantheon_goals (goal_id, session_id, title, description, status, created_at, updated_at, version)
				VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
				g.ID, call.Session(), g.Title, database.Nullable(g.Description), g.Status, g.CreatedAt, g.UpdatedAt, g.Version)
		}))
	})
}

type goalArgs struct {
	ID string `json:"goal_id" desc:"Leave out for the active goal, or else the newest."`
	session
}

func goalGet() tool.Tool {
	return tool.New(tool.Spec{
		Name: "goal_get", Scope: tool.Read, Hints: tool.Reads(),
		Description: "Read this session's goal, with the goal_id and version that goal_update and goal_done need.",
	}, func(ctx context.Context, call *tool.Call, args goalArgs) (tool.Result, error) {
		var c checker
		if c.goalSession(call.Session()); args.ID != "" {
			c.goalID(args.ID)
		}
		if len(c.problems) > 0 {
			return tool.Failure(tool.Problems("goal_get", c.problems, "goal_get()")), nil
		}
		var g *goal
		err := read(ctx, call, projectScope, func(conn *sqlite.Conn) (err error) {
			g, err = findGoal(conn, call.Session(), args.ID)
			return err
		})
		return answer(g, err)
	})
}

// versioned names a goal as the caller last saw it.
type versioned struct {
	ID      string `json:"goal_id" required:"true"`
	Version int64  `json:"expected_version" required:"true" strict:"true" min:"1" desc:"The goal's version, as last read."`
	session
}

type updateArgs struct {
	versioned
	Title            *string `json:"title"`
	Description      *string `json:"description"`
	ClearDescription bool    `json:"clear_description" default:"false"`
}

func goalUpdate() tool.Tool {
	return tool.New(tool.Spec{
		Name: "goal_update", Scope: tool.Operator,
		Description: "Change the title or description of a goal of this session. It never reopens a goal that is done.",
	}, func(ctx context.Context, call *tool.Call, args updateArgs) (tool.Result, error) {
		c := args.check(call)
		c.goal(args.Title, args.Description)
		if args.Description != nil && args.ClearDescription {
			c.add("give description or clear_description, not both")
		}
		if args.Title == nil && args.Description == nil && !args.ClearDescription {
			c.add("nothing to change: give title, description or clear_description")
		}
		if len(c.problems) > 0 {
			return tool.Failure(tool.Problems("goal_update", c.problems, `goal_update(goal_id="…", expected_version=1, title="Ship it")`)), nil
		}
		return answer(args.change(ctx, call, "goal_update", func(g *goal) bool {
			if args.Title != nil {
				g.Title = *args.Title
			}
			if args.Description != nil || args.ClearDescription {
				g.Description = args.Description
			}
			return true
		}))
	})
}

func goalDone() tool.Tool {
	return tool.New(tool.Spec{
		Name: "goal_done", Scope: tool.Operator, Hints: tool.Hints{Idempotent: true},
		Description: "Mark a goal of this session as done, so that another can be created.",
	}, func(ctx context.Context, call *tool.Call, args versioned) (tool.Result, error) {
		if c := args.check(call); len(c.problems) > 0 {
			return tool.Failure(tool.Problems("goal_done", c.problems, `goal_done(goal_id="…", expected_version=1)`)), nil
		}
		return answer(args.change(ctx, call, "goal_done", func(g *goal) bool {
			wasActive := g.Status == active
			g.Status = done
			return wasActive
		}))
	})
}

func (v versioned) check(call *tool.Call) *checker {
	var c checker
	c.goalSession(call.Session())
	c.goalID(v.ID)
	return &c
}

// change saves the goal as edit leaves it, unless edit reports that there is nothing to do.
func (v versioned) change(ctx context.Context, call *tool.Call, name string, edit func(*goal) bool) (g *goal, err error) {
	notFound := fmt.Errorf("%s: goal %q was not found in this session; goal_get shows the current one", name, v.ID)
	if p, err := locate(call, projectScope); err == nil && !paths.Exists(p.path) {
		return nil, notFound
	}
	err = write(ctx, call, projectScope, func(conn *sqlite.Conn) (err error) {
		if g, err = findGoal(conn, call.Session(), v.ID); err != nil {
			return err
		}
		if g == nil {
			return notFound
		}
		if !edit(g) {
			return nil
		}
		if g.Version != v.Version {
			return fmt.Errorf("%s: version conflict: the goal is at version %d, not %d; read it with goal_get and try again", name, g.Version, v.Version)
		}
		g.Version, g.UpdatedAt = g.Version+1, instant(time.Now())
		return database.Exec(conn, "UPDATE pantheon_goals SET title = ?, description = ?, status = ?, updated_at = ?, version = ? WHERE goal_id = ?",
			g.Title, database.Nullable(g.Description), g.Status, g.UpdatedAt, g.Version, g.ID)
	})
	return g, err
}
