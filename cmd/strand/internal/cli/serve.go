package cli

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/observe/health"
	"github.com/strand/strand/observe/statuspage"
)

func (a *app) serve() *cobra.Command {
	var (
		listen string
		others secondaries
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the read-only status page, and metrics",
		Long: `Serve the read-only status page at /, Prometheus metrics at /metrics, and /livez and /readyz, until
SIGINT or SIGTERM. There is no login: whoever can reach the address can read every name in the cluster.`,
		Example: examples("serve\nserve --listen 127.0.0.1:9000 --federate"),
	}
	listenFlag(cmd, &listen, "127.0.0.1:8080")
	others.flags(cmd)
	return a.daemon(cmd, "info", func(ctx context.Context) error {
		handler, err := a.site(ctx, others)
		if err != nil {
			return err
		}
		listener, err := net.Listen("tcp", listen)
		if err != nil {
			return cannotListen(err)
		}
		server := a.httpServer(handler)
		stop := context.AfterFunc(ctx, func() { _ = server.Close() })
		defer stop()
		a.out.Linef("ready: http://%s/", listener.Addr())
		return server.Serve(listener)
	})
}

// site returns the handler of serve, once the primary has been read.
func (a *app) site(ctx context.Context, others secondaries) (http.Handler, error) {
	r, err := a.meteredRouters("serve", others)
	if err != nil {
		return nil, err
	}
	opt := statuspage.WithRouter(r.local)
	if others.federate || len(others.named) > 0 {
		opt = statuspage.WithFederation(r.federated)
	}
	page, err := statuspage.New(r.local.Spectator(), opt)
	if err != nil {
		return nil, err
	}
	a.closeLater(page)
	listener := r.local.Spectator().Listen(admin.Topic()) // The page watches all of that anyway.
	a.closeLater(listener)

	if err := a.startRouters(ctx, r, page.Start, listener.Start); err != nil {
		return nil, err
	}
	r.metrics.ObserveCapacity(listener)

	mux := http.NewServeMux()
	mux.Handle("GET /{$}", page)
	mux.Handle("GET /metrics", r.metricsHandler())
	mux.Handle("GET /livez", health.Live(health.Federation(r.federated)))
	mux.Handle("GET /readyz", health.Ready(health.Federation(r.federated)))
	return mux, nil
}

func (a *app) httpServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       time.Minute,
		ErrorLog:          zap.NewStdLog(a.log),
	}
}

// listenFlag adds --listen. Other interfaces than loopback must be asked for by name.
func listenFlag(cmd *cobra.Command, to *string, initial string) {
	*to = initial
	v := one(to, "ADDRESS", func(text string) (string, error) {
		host, port, err := net.SplitHostPort(text)
		return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), err
	})
	v.initial = initial
	cmd.Flags().Var(v, "listen", "the HOST:PORT to listen on; no host means loopback, and port 0 a free one")
}

func cannotListen(err error) error { return fmt.Errorf("%w; --listen chooses another address", err) }
