// Package service offers Pantheon's servers over Streamable HTTP. Every
// request passes one gate (Host, credential, size, rate) and leaves one row in
// the audit log; behind the gate is the same dispatch as on stdio.
package service

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/audit"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/sys/version"
)

const (
	// A client gets this long to send its headers, and three times as long for a body or to take a write.
	clientPatience = 10 * time.Second
	// lastCallsGrace is how long calls in flight may take once the service is asked to stop.
	lastCallsGrace = 30 * time.Second
)

// Config is what a service is started with.
type Config struct {
	Env      paths.Env
	Settings servicestate.Settings
	Servers  []tool.Server
	Mounts   []Mount
	// Allowlist gives an agent's tools, for a token that is bound to it and has these roots.
	Allowlist func(agent string, roots servicestate.Roots) (tool.Allowlist, error)
	Log       io.Writer

	patience time.Duration // clientPatience, unless a test is in a hurry
}

// Service is a listening service.
type Service struct {
	Config
	State   servicestate.Folder
	Audit   *audit.Log
	URL     string
	Started time.Time

	log         *log.Logger
	listener    net.Listener
	public      *url.URL
	certificate *x509.Certificate
	access      func() (servicestate.Access, error)
	secret      func() (string, error)
	setups      func() (servicestate.Servers, error)
	store       tool.Store
	mounted     []Mounted
	endpoints   map[string]*endpoint
	sessions    sessions
	limiters    sync.Map // a bucket to its *rate.Limiter
	allowlists  allowlists
	room        room
	stopping    chan struct{}
	undo        []func() error
}

// Listen takes the port and opens the service's files. Serve must follow.
func Listen(ctx context.Context, config Config) (*Service, error) {
	config.patience = cmp.Or(config.patience, clientPatience)
	// Each client names its own project; the folder in which the service was started is none.
	config.Env = config.Env.With("PANTHEON_PROJECT=")
	s := &Service{Config: config, Started: time.Now(), room: newRoom(), stopping: make(chan struct{})}
	s.log = log.New(config.Log, "", log.LstdFlags)
	for _, step := range []func(context.Context) error{s.readState, s.claim, s.bind, s.openAudit, s.mount, s.announce} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, s.close())
		}
	}
	return s, nil
}

func (s *Service) readState(context.Context) (err error) {
	if err := s.Settings.Check(); err != nil {
		return err
	}
	if s.State, err = servicestate.In(s.Env); err != nil {
		return err
	}
	s.Env.Dir = s.State.Dir
	s.access, s.secret, s.setups = s.State.WatchAccess(), s.State.WatchSecret(), s.State.WatchServers()
	s.public, _ = s.Settings.Public() // checked above
	_, badAccess := s.access()
	_, badSecret := s.secret()
	_, badSetups := s.setups()
	return errors.Join(badAccess, badSecret, badSetups)
}

func (s *Service) claim(context.Context) error {
	release, err := s.State.Claim(servicestate.Server)
	if err == nil {
		s.undo = append(s.undo, func() error { release(); return nil })
	}
	return err
}

func (s *Service) bind(ctx context.Context) error {
	var secure *tls.Config
	if s.Settings.TLSCert != "" {
		pair, err := tls.LoadX509KeyPair(s.Settings.TLSCert, s.Settings.TLSKey)
		if err != nil {
			return fmt.Errorf("cannot use the certificate %s with the key %s; both must be PEM files: %w", s.Settings.TLSCert, s.Settings.TLSKey, err)
		}
		s.certificate, secure = pair.Leaf, &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.Settings.Listen)
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		err = failed.Err
	}
	if err != nil {
		return fmt.Errorf("cannot listen on %s (%w); free that port, or choose another with --listen", s.Settings.Listen, err)
	}
	s.undo = append(s.undo, func() error { _ = listener.Close(); return nil }) // Serve has usually closed it
	s.listener, s.URL = listener, s.Settings.URL(listener.Addr().String())
	if secure != nil {
		s.listener = tls.NewListener(listener, secure)
	}
	return nil
}

func (s *Service) openAudit(ctx context.Context) (err error) {
	const longest = 100 * 365 // days; a Duration overflows soon after
	keep := audit.Retention{Age: time.Duration(min(s.Settings.Audit.KeepDays, longest)) * 24 * time.Hour, Rows: s.Settings.Audit.MaxRows}
	if s.Audit, err = audit.Open(ctx, s.State.Path(audit.File), keep); err == nil {
		s.undo = append(s.undo, s.Audit.Close, s.store.Close)
	}
	return err
}

func (s *Service) announce(context.Context) error {
	return s.State.Announce(servicestate.Server, servicestate.Record{
		URL: s.URL, PublicURL: s.Settings.PublicURL, TokensOnly: s.Settings.TokensOnly(), Release: version.Number(),
	})
}

func (s *Service) close() (err error) {
	for i := len(s.undo) - 1; i >= 0; i-- {
		err = errors.Join(err, s.undo[i]())
	}
	return err
}

// Serve answers until ctx ends, then finishes the calls in flight and closes everything.
func (s *Service) Serve(ctx context.Context) error {
	calls, cancelCalls := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelCalls()
	server := &http.Server{
		Handler:           http.HandlerFunc(s.serveHTTP),
		BaseContext:       func(net.Listener) context.Context { return calls },
		ReadHeaderTimeout: s.patience,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          s.log,
	}
	s.log.Printf("listening on %s", s.URL)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	close(s.stopping)
	defer time.AfterFunc(lastCallsGrace, cancelCalls).Stop()
	limit, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastCallsGrace+2*time.Second)
	defer cancel()
	if server.Shutdown(limit) != nil {
		_ = server.Close()
	}
	err = errors.Join(err, s.close())
	s.log.Print("stopped")
	return err
}

// Logf writes a line to the service's log.
func (s *Service) Logf(format string, args ...any) { s.log.Printf(format, args...) }
