package cli

import (
	"context"
	"net"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/httpguard"
	"github.com/strand/strand/observe/health"
	"github.com/strand/strand/observe/statuspage"
)

func (a *app) serve() *cobra.Command {
	var (
		at     endpoint
		others secondaries
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the read-only status page, and metrics",
		Long: `Serve the read-only status page at /, Prometheus metrics at /metrics, and /livez and /readyz, until
SIGINT or SIGTERM. There is no login: whoever can reach the address can read every name in the cluster.

` + hostRule,
		Example: examples("serve\nserve --listen 127.0.0.1:9000 --federate"),
	}
	at.flags(cmd, "127.0.0.1:8080")
	others.flags(cmd)
	return a.daemon(cmd, "info", func(ctx context.Context) error {
		address, err := net.ResolveTCPAddr("tcp", at.listen)
		if err != nil {
			return cannotListen(err)
		}
		handler, err := a.site(ctx, others, at.hosts(), address.IP.IsLoopback())
		if err != nil {
			return err
		}
		listener, err := net.ListenTCP("tcp", address)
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
func (a *app) site(
	ctx context.Context, others secondaries, hosts httpguard.Hosts, loopback bool,
) (http.Handler, error) {
	r, err := a.meteredRouters("serve", others)
	if err != nil {
		return nil, err
	}
	opt := statuspage.WithRouter(r.local)
	if others.federate || len(others.named) > 0 {
		opt = statuspage.WithFederation(r.federated)
	}
	page, err := statuspage.New(r.local.Spectator(), opt, statuspage.WithHosts(hosts...))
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

	routes := health.Federation(r.federated)
	live, ready := health.Live(routes), health.Ready(routes)
	if loopback { // Elsewhere a load balancer may probe, under a name of its own.
		live, ready = hosts.Protect(live), hosts.Protect(ready)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", page)
	mux.Handle("GET /metrics", hosts.Protect(r.metricsHandler()))
	mux.Handle("GET /livez", live)
	mux.Handle("GET /readyz", ready)
	return httpguard.Limits{}.Protect(mux), nil
}
