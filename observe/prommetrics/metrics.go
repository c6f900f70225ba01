package prommetrics

import (
	"fmt"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/strand/strand/helix"
)

// Metrics is the metrics of one client, and of all that is built on it.
type Metrics struct {
	registry  prometheus.Registerer
	collector *collector
	// A program may pass the hooks of routing or of federation alone, so each has its own roster.
	routed, federated roster

	sessionEvents *prometheus.CounterVec

	joins, transitions, repairs *prometheus.CounterVec
	refusals                    *prometheus.CounterVec
	transitionTime              *prometheus.HistogramVec
	queueDepth                  *prometheus.GaugeVec

	plans, scatters, failedCalls, ejections, rebuildFailures *prometheus.CounterVec
	rebuildTime                                              *prometheus.HistogramVec

	federatedPlans, connects, failovers *prometheus.CounterVec

	terms, messages, viewWrites, writeFailures *prometheus.CounterVec
	passTime                                   *prometheus.HistogramVec
}

// New registers a set of metrics, all of which have name as their "client" label.
// Any number of sets can share a registry, under different names.
func New(registry prometheus.Registerer, name string) (*Metrics, error) {
	if registry == nil || name == "" {
		return nil, fmt.Errorf("new metrics: %w: it takes a registry and a name", helix.ErrInvalid)
	}
	m := &Metrics{
		registry:  prometheus.WrapRegistererWith(prometheus.Labels{"client": name}, registry),
		collector: &collector{sources: map[*source]bool{}},
	}
	m.defineClient(m.collector)
	m.routed.vectors = m.collector.definedBy(m.defineRouting)
	m.federated.vectors = m.collector.definedBy(m.defineFederation, m.defineParticipant)
	m.defineController(m.collector)
	if err := m.registry.Register(m.collector); err != nil {
		return nil, fmt.Errorf("register the metrics of client %q: %w", name, err)
	}
	return m, nil
}

// The buckets of the histograms, in seconds.
var (
	// A transition may be a promotion of a millisecond, or a download of an hour.
	slowBuckets  = prometheus.ExponentialBuckets(0.001, 4, 12)
	quickBuckets = prometheus.ExponentialBuckets(0.00025, 4, 9)
)

func (m *Metrics) defineClient(c *collector) {
	m.sessionEvents = c.counter("zookeeper_session_events_total",
		"ZooKeeper sessions started, suspended, resumed, expired and closed.",
		"event")
}

func (m *Metrics) defineParticipant(c *collector) {
	m.joins = c.counter("participant_joins_total",
		"Attempts to go live.",
		"cluster", "member", "outcome")
	m.transitions = c.counter("participant_transitions_total",
		"State transitions that have ended.",
		"cluster", "member", "from", "to", "outcome")
	m.transitionTime = c.histogram("participant_transition_duration_seconds",
		"How long state transitions took.",
		slowBuckets, "cluster", "member", "from", "to")
	m.queueDepth = c.gauge("participant_queued_messages",
		"Messages in the instance's queue, running ones included.",
		"cluster", "member")
	m.refusals = c.counter("participant_refused_messages_total",
		"Messages that a participant deleted for want of a handler, or could not read.", "cluster", "member")
	m.repairs = c.counter("participant_config_repairs_total",
		"Times that the instance restored its part of its config.",
		"cluster", "member")
}

func (m *Metrics) defineRouting(c *collector) {
	m.plans = c.counter("routing_plans_total",
		"Plans asked of one cluster: complete, partial, refused by the capability gate, or failed.",
		"cluster", "outcome")
	m.scatters = c.counter("routing_answers_total",
		"Answers gathered from one cluster: complete or partial.",
		"cluster", "outcome")
	m.failedCalls = c.counter("routing_failed_calls_total",
		"Calls to servers that failed, whether or not a retry made up for them.",
		"cluster")
	m.ejections = c.counter("routing_ejections_total",
		"Times that a server was ejected.",
		"cluster")
	m.rebuildTime = c.histogram("routing_rebuild_duration_seconds",
		"How long building a table's routes took.",
		quickBuckets, "cluster")
	m.rebuildFailures = c.counter("routing_rebuild_failures_total",
		"Builds of a table's routes that failed.",
		"cluster")
}

func (m *Metrics) defineFederation(c *collector) {
	m.federatedPlans = c.counter("federation_plans_total",
		"Federated plans: complete, partial, refused by the capability gate, or failed.",
		"outcome")
	m.connects = c.counter("federation_connects_total",
		"Attempts to open and read a secondary.",
		"cluster", "outcome")
	m.failovers = c.counter("federation_failovers_total",
		"Queries that turned from this cluster to a copy.",
		"cluster")
}

func (m *Metrics) defineController(c *collector) {
	m.terms = c.counter("controller_terms_total",
		"Elections won.",
		"cluster")
	m.passTime = c.histogram("controller_pass_duration_seconds",
		"How long the leader's passes took.",
		quickBuckets, "cluster")
	m.messages = c.counter("controller_messages_total",
		"Messages sent.",
		"cluster")
	m.viewWrites = c.counter("controller_view_writes_total",
		"External and customized views written or deleted.",
		"cluster")
	m.writeFailures = c.counter("controller_write_failures_total",
		"Writes that failed, to be tried again.",
		"cluster")
}

// Unregister removes the metrics from their registry, which frees their name.
func (m *Metrics) Unregister() { m.registry.Unregister(m.collector) }

const prefix = "strand_"

// A collector is all of one client's metrics, so that they register all or none.
type collector struct {
	vectors []vector

	mu      sync.Mutex
	sources map[*source]bool
}

// A vector is one metric's series.
type vector interface {
	prometheus.Collector
	DeletePartialMatch(prometheus.Labels) int
}

// definedBy calls some functions that define metrics, and returns those metrics.
func (c *collector) definedBy(definitions ...func(*collector)) []vector {
	before := len(c.vectors)
	for _, define := range definitions {
		define(c)
	}
	return c.vectors[before:]
}

func (c *collector) counter(name, help string, labels ...string) *prometheus.CounterVec {
	return keep(c, prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels))
}

func (c *collector) gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return keep(c, prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: prefix + name, Help: help}, labels))
}

func (c *collector) histogram(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	opts := prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets}
	return keep(c, prometheus.NewHistogramVec(opts, labels))
}

func keep[V vector](c *collector, v V) V {
	c.vectors = append(c.vectors, v)
	return v
}

func (c *collector) Describe(out chan<- *prometheus.Desc) {
	for _, vector := range c.vectors {
		vector.Describe(out)
	}
	for _, g := range gauges {
		out <- g.desc
	}
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	for _, vector := range c.vectors {
		vector.Collect(out)
	}
	for at, value := range c.scrape() {
		labels := at.labels[:at.gauge.labels]
		out <- prometheus.MustNewConstMetric(at.gauge.desc, prometheus.GaugeValue, value, labels...)
	}
}

// text makes a name from outside fit for a label, where bad UTF-8 is a panic.
func text(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }
