package servers

import (
	"context"
	"errors"
	"io"

	"github.com/pantheon/pantheon/internal/mcp/dispatch"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// Stdio is one server's conversation with the host that started it.
type Stdio struct {
	In        io.Reader
	Out       io.Writer
	Env       paths.Env
	Options   tool.Options
	Allowlist tool.Allowlist // nil offers everything
}

// Serve answers requests until input ends or ctx is done.
func (s Stdio) Serve(ctx context.Context, server tool.Server) error {
	call := tool.LocalCall(s.Env, s.Options, &tool.Store{})
	call.Caller.Allowlist = s.Allowlist
	conversation := dispatch.Stdio{In: s.In, Out: s.Out, Limit: server.RequestLimit()}
	err := conversation.Serve(ctx, dispatch.New(dispatch.Local(server, call)))
	return errors.Join(err, call.Store.Close())
}
