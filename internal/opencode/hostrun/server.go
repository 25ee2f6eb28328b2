package hostrun

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/sys/process"
	"github.com/pantheon/pantheon/permissions"
)

const (
	pollInterval = 50 * time.Millisecond
	startTimeout = 90 * time.Second
	stopGrace    = 2 * time.Second
)

// Server is a private `opencode serve` for one project, on loopback and behind
// a password of its own. It is safe for concurrent use.
type Server struct {
	Binary

	host  dialect
	model modelRef // overrides the configured ones when set
	tree  *process.Tree
	stop  func()

	seenAgents sync.Map // their names; listing agents costs as much as a short answer
	unasked    sync.Map // the ids of sessions that have used nothing yet
}

// Start runs a host in env's working directory, with env's config, credentials
// and models. ctx bounds only the start; the host runs until Close.
func Start(ctx context.Context, binary Binary, env paths.Env) (*Server, error) {
	// Given port 0, V1 would take 4096 from the user's own server.
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	link := api{
		url: "http://127.0.0.1:" + port, password: rand.Text(),
		client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 8, IdleConnTimeout: 2 * time.Second}},
	}
	s := &Server{Binary: binary, host: v1{link}}
	args := []string{"serve", "--hostname", "127.0.0.1", "--port", port}
	if binary.Host == permissions.V2 {
		// Not the shared background service, and gone when its stdin closes.
		s.host, args = v2{link}, append(args, "--stdio")
	}
	stdin, hold, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	var output process.Tail
	cmd := exec.Command(binary.Path, args...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = env.Dir, stdin, &output, &output
	// Both hosts believe PWD.
	cmd.Env = env.With("PWD="+env.Dir, "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_SERVER_USERNAME=opencode",
		"OPENCODE_SERVER_PASSWORD="+link.password, "OPENCODE_PASSWORD="+link.password).Vars
	if s.tree, err = process.Start(cmd); err != nil {
		hold.Close()
		return nil, fmt.Errorf("cannot start %s: %w", binary.Path, err)
	}
	s.stop = sync.OnceFunc(func() {
		s.tree.Interrupt(stopGrace)
		hold.Close()
		link.client.CloseIdleConnections()
	})
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("OpenCode did not start within %v", startTimeout))
	defer cancel()
	for !strings.Contains(output.String(), link.url) {
		if s.Exited() {
			s.Close()
			return nil, fmt.Errorf("%s serve exited%s", binary.Path, output.Quoted())
		}
		if err := process.Sleep(ctx, pollInterval); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

// Exited reports whether the host is gone.
func (s *Server) Exited() bool {
	select {
	case <-s.tree.Done():
		return true
	default:
		return false
	}
}

// Close ends the host and everything that it started.
func (s *Server) Close() { s.stop() }

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", fmt.Errorf("cannot find a port for OpenCode: %w", err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), nil
}
