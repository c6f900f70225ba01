package cli

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/broker"
	"github.com/strand/strand/httpguard"
	"github.com/strand/strand/observe/health"
	"github.com/strand/strand/participant"
)

const (
	// brokerStopLimit is how long a broker takes at most to leave and to finish its
	// queries. It is less than the 30 seconds that Kubernetes allows by default.
	brokerStopLimit = 25 * time.Second
	// heapFloor is how much garbage may gather besides what the collector allows.
	heapFloor = 16 << 20
)

// brokerFlags is the flags of broker.
type brokerFlags struct {
	engine engine
	door   door
	member membership
}

func (a *app) broker() *cobra.Command {
	var f brokerFlags
	cmd := &cobra.Command{
		Use:   "broker",
		Short: "Answer Pinot's SQL over HTTP, from one cluster or several",
		Long: `Answer Pinot's /query/sql and /health, and serve /metrics, /livez and /readyz, until SIGINT or SIGTERM.
A query is federated if it has the option enableMultiClusterRouting=true. With --federate every query
is, unless that option is false. With no --remote, the secondaries are those stored in the primary.

Pinot's servers trust their broker, so an address other than loopback needs --users-file or
--no-credentials. With --instance it joins the cluster, and on a signal leaves it before it stops.

` + hostRule + " A member's host is allowed too, and with --users-file any is.",
		Example: `  strand broker
  strand broker --federate --remote west=west@zk-west:2181
  strand broker --listen 10.0.0.7:8099 --users-file users.txt --instance Broker_10.0.0.7_8099`,
	}
	f.door.flags(cmd)
	f.engine.flags(cmd)
	cmd.Flags().Var(one(&f.engine.totalMemory, "SIZE", parseSize), "total-memory",
		"the most that all running queries may take together (default 1GiB)")
	f.member.flags(cmd)
	return a.daemon(cmd, "info", func(ctx context.Context) error {
		// With little else on the heap, the collector would run during every large
		// query. It counts this as live, and the system never gives it any pages.
		if os.Getenv("GOGC") == "" {
			defer runtime.KeepAlive(make([]byte, heapFloor))
		}
		s, err := a.newStation(ctx, &f)
		if err != nil {
			return err
		}
		return a.runStation(ctx, s)
	})
}

// A station is a broker with all that it runs on.
type station struct {
	url      string
	listener net.Listener
	server   *http.Server
	routers  *meteredRouters
	federate bool
	// member is nil without --instance.
	member *participant.Participant
}

// newStation listens, and does no other I/O. The end of ctx makes the probes fail.
func (a *app) newStation(ctx context.Context, f *brokerFlags) (*station, error) {
	opts, err := f.engine.options()
	if err != nil {
		return nil, err
	}
	f.engine.others.onRequest = true
	r, err := a.meteredRouters("broker", f.engine.others, f.engine.federationOptions()...)
	if err != nil {
		return nil, err
	}
	listener, guard, err := f.door.open()
	if err != nil {
		return nil, err
	}
	a.closeLater(listener)
	s := &station{url: f.door.scheme() + "://" + listener.Addr().String() + "/", listener: listener, routers: r}
	s.federate = f.engine.others.federate
	if err := f.member.settle(listener.Addr().(*net.TCPAddr)); err != nil {
		return nil, err
	}
	opts = append(opts, guard...)
	opts = append(opts, broker.WithHosts(f.door.hosts()...), broker.WithHooks(r.brokerHooks()))
	if f.member.id != "" {
		opts = append(opts, broker.WithID(f.member.id), broker.WithHosts(f.member.address.host))
		if s.member, err = f.member.participant(r, f.door.cert != ""); err != nil {
			return nil, err
		}
	}
	b, err := a.newBroker(r.federated, opts...)
	if err != nil {
		return nil, err
	}
	s.server = a.httpServer(s.handler(ctx, b, f.door.localOnly))
	return s, nil
}

// handler leaves membership out of the probes: a broker that has lost its
// session still answers, and a ZooKeeper outage must not take all out of service.
func (s *station) handler(ctx context.Context, b *broker.Broker, localOnly bool) http.Handler {
	routes := health.Federation(s.routers.federated)
	running := health.Check{Name: "broker", Err: func() error {
		if ctx.Err() != nil {
			return errors.New("stopping")
		}
		return nil
	}}
	live, ready := health.Live(routes), health.Ready(routes, running)
	if localOnly { // Elsewhere probes carry no credentials, and a load balancer's may have any host name.
		live, ready = b.Protect(live), b.Protect(ready)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", b.Protect(s.routers.metricsHandler()))
	mux.Handle("GET /livez", live)
	mux.Handle("GET /readyz", ready)
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, r *http.Request) {
		if ctx.Err() != nil {
			ready.ServeHTTP(w, r)
		} else {
			b.ServeHTTP(w, r)
		}
	})
	// A mux redirects an unclean path before any of its handlers runs, so the limits go around it.
	own := httpguard.Limits{}.Protect(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, pattern := mux.Handler(r); pattern == "" {
			b.ServeHTTP(w, r)
		} else {
			own.ServeHTTP(w, r)
		}
	})
}

// runStation joins the cluster only once it answers, and answers until it has left.
func (a *app) runStation(ctx context.Context, s *station) error {
	if err := a.startRouters(ctx, s.routers); err != nil {
		return err
	}
	if s.federate && s.routers.alone() {
		a.log.Warn(noSecondaries)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := s.server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		defer s.server.Close()
		stop := s.server.Shutdown
		if s.member != nil {
			// Not within --timeout: the live node of a killed predecessor lasts a session timeout.
			if err := s.member.Start(ctx); err != nil {
				return err
			}
			stop = func(ctx context.Context) error { return s.member.Leave(ctx, s.server.Shutdown) }
		}
		a.ready(ctx, "%s", s.url)

		a.log.Info("stopping")
		stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), brokerStopLimit)
		defer cancel()
		if err := stop(stopping); err != nil {
			a.log.Warn("stopped without finishing in good order", zap.Error(err))
		}
		return nil
	})
	return group.Wait()
}
