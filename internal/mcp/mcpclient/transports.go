package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/sys/process"
)

// How long a server may take to end by itself once its input is closed.
const exitGrace = 500 * time.Millisecond

type localServer struct {
	wire   *transport.Stdio
	tree   *process.Tree
	stderr process.Tail
	output *os.File
}

func startLocal(target Target) (*localServer, error) {
	if !paths.IsDir(target.Env.Dir) {
		return nil, fmt.Errorf("its working directory %s does not exist", target.Env.Dir)
	}
	program, found := FindProgram(target.Env, target.Command[0])
	if !found {
		return nil, fmt.Errorf("the command %q was not found, or cannot be run", target.Command[0])
	}
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = stdin.Close() }()
	output, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, input.Close())
	}
	defer func() { _ = stdout.Close() }()
	s := &localServer{output: output}
	cmd := exec.Command(program, target.Command[1:]...)
	cmd.Dir, cmd.Env = target.Env.Dir, target.Env.With("PWD="+target.Env.Dir).Vars
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &s.stderr
	if s.tree, err = process.Start(cmd); err != nil {
		return nil, errors.Join(err, input.Close(), output.Close())
	}
	s.wire = transport.NewIO(io.LimitReader(output, maxMessage), input, nil)
	transport.WithCommandLogger(slog.New(slog.DiscardHandler))(s.wire)
	return s, nil
}

// FindProgram looks a command up as a host in env would: on env's PATH, or from its folder.
func FindProgram(env paths.Env, name string) (string, bool) {
	dirs := filepath.SplitList(env.Get("PATH"))
	if filepath.IsAbs(name) {
		dirs = []string{""}
	} else if filepath.Base(name) != name {
		dirs = []string{env.Dir}
	}
	for _, dir := range dirs {
		if program, err := exec.LookPath(env.Abs(filepath.Join(dir, name))); err == nil {
			return program, true
		}
	}
	return "", false
}

// explain prefers the server's exit to the broken pipe that it caused.
func (s *localServer) explain(err error) error {
	select {
	case <-s.tree.Done():
		if exit := s.tree.Wait(); exit != nil {
			return fmt.Errorf("the server ended without an answer (%w)", exit)
		}
		return errors.New("the server ended without an answer")
	case <-time.After(exitGrace):
		return err
	}
}

func (s *localServer) stop() {
	select {
	case <-s.tree.Done():
	case <-time.After(exitGrace):
		s.tree.Interrupt(exitGrace)
	}
	_ = s.output.Close() // only read from
}

func remoteWire(target Target, oldSSE bool) (transport.Interface, error) {
	if address, err := url.Parse(target.URL); err != nil || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("the URL must start with http:// or https://")
	}
	quiet := slog.New(slog.DiscardHandler)
	if oldSSE {
		return transport.NewSSE(target.URL, transport.WithHeaders(target.Headers),
			transport.WithSSELogger(quiet), transport.WithMaxMessageBytes(maxMessage))
	}
	return transport.NewStreamableHTTP(target.URL, transport.WithHTTPHeaders(target.Headers),
		transport.WithHTTPLogger(quiet), transport.WithHTTPMaxMessageBytes(maxMessage))
}

// answerer gives a server what both hosts do: one root, the working directory.
func answerer(target Target) transport.RequestHandler {
	return func(_ context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
		switch request.Method {
		case "ping":
			return transport.NewJSONRPCResultResponse(request.ID, json.RawMessage(`{}`)), nil
		case "roots/list":
			roots, err := json.Marshal(mcp.ListRootsResult{Roots: []mcp.Root{{URI: paths.FileURI(target.Env.Dir)}}})
			return transport.NewJSONRPCResultResponse(request.ID, roots), err
		}
		return transport.NewJSONRPCErrorResponse(request.ID, mcp.METHOD_NOT_FOUND, "not supported", nil), nil
	}
}
