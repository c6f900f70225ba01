//go:build interop

// Package node is the Go processes of the chaos rig: servers, a broker and
// controllers. Each logs what it sees to a file, and shows its view over HTTP.
package node

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/interop/chaos/history"
)

// What the rig and its processes agree on.
const (
	SessionTimeout = 3 * time.Second
	// QueryTimeout is a query's deadline, and so the longest that work is in flight.
	QueryTimeout = 2 * time.Second
	// Notice is how long a leaving server gives the broker to turn away.
	Notice = 150 * time.Millisecond

	Table      = "logs_OFFLINE"
	Locks      = "locks" // A MasterSlave resource, for its leases.
	LockCount  = 6
	Capability = "CHAOS_QUERY"
	Alias      = "west"
	// The builds are named by their revision of the capability.
	OldBuild = 1
	NewBuild = 2
)

// A Config is all that a process is told.
type Config struct {
	Role, ID         string
	Connect, Cluster string
	// Control and Data are the addresses to listen on.
	Control, Data string
	Log           string
	Build         int
	// FirstSegment is the number of a server's cluster's first segment.
	FirstSegment int
}

// A View is what a process believes, as text by topic. The rig compares it with
// ZooKeeper's.
type View map[string]string

type role interface {
	Start(context.Context) error
	// stop is the polite way out.
	stop(context.Context) error
	view() View
}

// Run is the whole life of a process. It stops politely on SIGTERM, and at once
// when its input closes, so that it cannot outlive the rig.
func Run(config Config) error {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()

	p, err := newProcess(config)
	if err != nil {
		return err
	}
	r, err := p.newRole()
	if err != nil {
		return err
	}
	control, err := net.Listen("tcp", config.Control)
	if err != nil {
		return err
	}
	// These end with the process.
	go func() { _ = http.Serve(control, p.controlHandler(r)) }()
	go p.journal.flushOften()

	// As a supervisor would, try again after a failure.
	for {
		err := r.Start(ctx)
		if err == nil || ctx.Err() != nil {
			break
		}
		p.log.Warn("cannot start", zap.Error(err))
		time.Sleep(50 * time.Millisecond)
	}
	<-ctx.Done()
	ctx, cancel := context.WithTimeout(context.Background(), 2*SessionTimeout)
	defer cancel()
	return errors.Join(r.stop(ctx), p.journal.flush())
}

type process struct {
	Config
	log      *zap.Logger
	journal  *journal
	sessions Sessions
	cluster  *helix.Cluster
}

func newProcess(config Config) (*process, error) {
	file, err := os.Create(fmt.Sprintf("%s.%d.events", config.Log, os.Getpid()))
	if err != nil {
		return nil, err
	}
	p := &process{Config: config, journal: &journal{out: bufio.NewWriter(file)}}
	p.log, err = zap.NewDevelopment(
		zap.IncreaseLevel(zap.InfoLevel), zap.AddStacktrace(zap.PanicLevel), zap.WithCaller(false))
	if err != nil {
		return nil, err
	}
	client, err := helix.NewClient(config.Connect, p.clientOptions()...)
	if err != nil {
		return nil, err
	}
	p.cluster = client.Cluster(config.Cluster)
	return p, nil
}

func (p *process) clientOptions() []helix.Option {
	return []helix.Option{
		helix.WithSessionTimeout(SessionTimeout),
		helix.WithLogger(p.log),
		helix.WithDialer(p.sessions.Dial),
	}
}

func (p *process) newRole() (role, error) {
	switch p.Role {
	case "server":
		return newServer(p)
	case "broker":
		return newBroker(p)
	default:
		c, err := controller.New(p.cluster, p.ID)
		return candidate{c}, err
	}
}

func (p *process) controlHandler(r role) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /view", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(r.view())
	})
	mux.HandleFunc("GET /expire", func(w http.ResponseWriter, req *http.Request) {
		_ = json.NewEncoder(w).Encode(View{"expired": fmt.Sprint(p.sessions.Expire(req.Context()))})
	})
	return mux
}

type candidate struct{ *controller.Controller }

func (c candidate) stop(context.Context) error { return c.Close() }

func (c candidate) view() View {
	status := c.Status()
	return View{
		"connection": string(status.ZooKeeper.Connection),
		"leader":     status.Leader,
		"leading":    fmt.Sprint(status.Leading),
	}
}

// A journal is a process's log of events.
type journal struct {
	mu  sync.Mutex
	out *bufio.Writer
}

func (j *journal) add(e history.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	_ = json.NewEncoder(j.out).Encode(e) // The writer keeps its error for flush.
	if e.Query == nil && e.Lease == nil {
		_ = j.out.Flush() // These are rare, and a kill must not hide one.
	}
}

func (j *journal) flush() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.out.Flush()
}

func (j *journal) flushOften() {
	for range time.Tick(20 * time.Millisecond) {
		_ = j.flush()
	}
}
