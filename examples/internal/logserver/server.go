// Package logserver is a data service on Strand: a participant that loads the
// segments that Helix gives it, and answers queries on them over HTTP.
//
// It trusts whoever can reach its port.
package logserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/examples/internal/logs"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/httpguard"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/pinot"
)

// QueryLanguage is the capability of running a revision of [logs.Query]. Servers
// declare it, and brokers require it.
func QueryLanguage(revision int) capability.Capability {
	return capability.Capability{Name: "LOG_QUERY", Revision: revision}
}

// Config describes a server.
type Config struct {
	// ID is the instance id. The default is Server_HOST_PORT.
	ID string
	// Listen is the host and port to serve on, by which others must reach it too.
	Listen  string
	Storage logs.Storage
	// Revision is the newest query language that the server runs, so that this one
	// package can stand for an old build and a new one.
	Revision int
	// Notice is how long Leave goes on serving after telling brokers to turn away.
	Notice time.Duration
}

// A Server is a running log server.
type Server struct {
	addr        string
	revision    int
	participant *participant.Participant
	segments    *segments
	outbox      outbox
	peers       Client
	http        *http.Server
	serving     sync.WaitGroup
}

// Start listens and joins the cluster. Brokers keep away from the server until it
// has loaded its segments.
func Start(ctx context.Context, cluster *helix.Cluster, config Config) (*Server, error) {
	if config.Revision < 1 || config.Revision > logs.LatestRevision {
		return nil, fmt.Errorf("revision %d: want 1 to %d", config.Revision, logs.LatestRevision)
	}
	host, _, err := net.SplitHostPort(config.Listen)
	if err != nil {
		return nil, err
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		return nil, fmt.Errorf("listen on %q: want a host that brokers can dial", config.Listen)
	}
	listener, err := net.Listen("tcp", config.Listen)
	if err != nil {
		return nil, err
	}
	s := &Server{
		addr:     listener.Addr().String(),
		revision: config.Revision,
		segments: newSegments(config.Storage),
		peers:    NewClient(nil),
	}
	port := listener.Addr().(*net.TCPAddr).Port
	id := cmp.Or(config.ID, fmt.Sprintf("Server_%s_%d", host, port))
	if err := s.join(ctx, cluster, id, instanceconfig.Address(host, port), config.Notice); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	s.http = httpguard.NewServer(s.handler(host))
	s.serving.Go(func() { _ = s.http.Serve(listener) })
	return s, nil
}

func (s *Server) join(
	ctx context.Context, cluster *helix.Cluster, id string, address instanceconfig.Edit, notice time.Duration,
) error {
	// A real service leaves the build version to its default, Go's build information.
	capabilities, err := capability.NewRegistry([]capability.Capability{QueryLanguage(s.revision)},
		capability.WithBuildVersion(fmt.Sprintf("%d.0.0", s.revision)))
	if err != nil {
		return err
	}
	s.participant, err = participant.New(cluster, id,
		participant.WithModel(pinot.SegmentModel().Name(), s.segments.transition),
		participant.WithReset(s.segments.reset),
		participant.WithConfig(address),
		participant.WithCapabilities(capabilities),
		participant.WithRebuildable(), // Any server can load any segment from the shared storage.
		participant.WithReadiness(),
		participant.WithLeaveNotice(notice))
	if err != nil {
		return err
	}
	return s.participant.Start(ctx)
}

// ID returns the instance id.
func (s *Server) ID() string { return s.participant.ID() }

// Addr returns the host and port that the server listens on.
func (s *Server) Addr() string { return s.addr }

// WaitServing returns once the server has loaded its segments and asked for queries.
func (s *Server) WaitServing(ctx context.Context) error { return s.participant.WaitServing(ctx) }

// Leave stops without failing a query. It asks brokers to turn away, gives them
// the notice period to do so, finishes the requests that it has, and closes.
func (s *Server) Leave(ctx context.Context) error {
	return errors.Join(s.participant.Leave(ctx, s.http.Shutdown), s.Close())
}

// Close stops at once. It is safe to repeat.
func (s *Server) Close() error {
	err := errors.Join(s.http.Close(), s.participant.Close())
	s.serving.Wait()
	s.peers.Close()
	return err
}
