package cli

import (
	"context"
	"net/http"
	"slices"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/strand/strand/broker"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/httpguard"
	"github.com/strand/strand/observe/prommetrics"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// meteredRouters is the routers of a command that serves /metrics.
type meteredRouters struct {
	routers
	primary  *helix.Cluster
	registry *prometheus.Registry
	metrics  *prommetrics.Metrics
}

// meteredRouters does no I/O. The command's name is the metrics' "client" label.
func (a *app) meteredRouters(command string, others secondaries, opts ...federation.Option) (*meteredRouters, error) {
	r := &meteredRouters{registry: prometheus.NewRegistry()}
	var err error
	if r.metrics, err = prommetrics.New(r.registry, command); err != nil {
		return nil, err
	}
	if r.primary, err = a.primary(helix.WithHooks(r.metrics.ClientHooks())); err != nil {
		return nil, err
	}
	local, err := routing.New(spectator.New(r.primary), routing.WithHooks(r.metrics.RouterHooks()))
	if err != nil {
		return nil, err
	}
	r.routers, err = a.federate(local, others, append(opts, federation.WithHooks(r.metrics.FederationHooks()))...)
	return r, err
}

// startRouters gives the routers, and then what is built on them, --timeout to read the primary.
func (a *app) startRouters(ctx context.Context, r *meteredRouters, dependants ...func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, a.timeout)
	defer cancel()
	for _, start := range slices.Insert(dependants, 0, r.federated.Start) {
		if err := start(ctx); err != nil {
			return a.withAdvice(ctx, r.primary, err)
		}
	}
	r.metrics.ObserveClient(r.primary.Client())
	r.metrics.ObserveFederation(r.federated)
	return nil
}

func (r *meteredRouters) metricsHandler() http.Handler {
	const scrapesAtOnce = 2
	return httpguard.NewQueue(scrapesAtOnce).Protect(promhttp.HandlerFor(r.registry, promhttp.HandlerOpts{}))
}

// brokerHooks registers a broker's metrics. They are not in prommetrics, since
// every program that uses that would then link the broker.
func (r *meteredRouters) brokerHooks() broker.Hooks {
	queries := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "strand_broker_queries_total",
		Help: "Queries answered: complete, partial or failed.",
	}, []string{"outcome"})
	exceptions := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "strand_broker_errors_total",
		Help: "Answers with exceptions, by Pinot's code of the first.",
	}, []string{"code"})
	forwarded := prometheus.NewCounter(prometheus.CounterOpts{
		Name: "strand_broker_forwarded_queries_total",
		Help: "Queries that went to a Java broker.",
	})
	took := prometheus.NewHistogram(prometheus.HistogramOpts{
		Name:    "strand_broker_query_duration_seconds",
		Help:    "How long queries took.",
		Buckets: prometheus.ExponentialBuckets(0.0005, 2, 17),
	})
	registry := prometheus.WrapRegistererWith(prometheus.Labels{"client": "broker"}, r.registry)
	registry.MustRegister(queries, exceptions, forwarded, took)
	complete := queries.WithLabelValues("complete")
	partial := queries.WithLabelValues("partial")
	failed := queries.WithLabelValues("failed")

	return broker.Hooks{Answered: func(o broker.Outcome) {
		took.Observe(o.Took.Seconds())
		switch {
		case o.Partial:
			partial.Inc()
		case o.Code != 0:
			failed.Inc()
		default:
			complete.Inc()
		}
		if o.Code != 0 {
			exceptions.WithLabelValues(strconv.Itoa(o.Code)).Inc()
		}
		if o.Forwarded {
			forwarded.Inc()
		}
	}}
}
