package prommetrics

import (
	"maps"
	"math"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/usage"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// A gauge is read at each scrape.
type gauge struct {
	desc   *prometheus.Desc
	labels int
	// Merge settles a series that two parts report, as two routers of one cluster do.
	merge func(a, b float64) float64
}

func newGauge(name, help string, merge func(a, b float64) float64, labels ...string) *gauge {
	return &gauge{desc: prometheus.NewDesc(prefix+name, help, labels, nil), labels: len(labels), merge: merge}
}

var (
	connected = newGauge("zookeeper_connected",
		"Whether the client's shared session is connected.",
		math.Min)
	viewAge = newGauge("view_age_seconds",
		"For how long the view of a cluster has been stale, or 0.",
		math.Max, "cluster")
	usable = newGauge("view_usable",
		"Whether there is a view of a cluster to route by, fresh or stale.",
		math.Min, "cluster")
	minimum = newGauge("capability_minimum_revision",
		"The revision of a capability that is in effect.",
		math.Min, "cluster", "type", "capability")
	joined = newGauge("participant_joined",
		"Whether the instance is live.",
		math.Max, "cluster", "member")
	serving = newGauge("participant_serving",
		"Whether the instance is live, stores its states, and is neither loading nor leaving.",
		math.Max, "cluster", "member")
	replicas = newGauge("participant_replicas",
		"The instance's replicas in a state.",
		math.Max, "cluster", "member", "state")
	leading = newGauge("controller_leading",
		"Whether the controller leads.",
		math.Max, "cluster")
	problems = newGauge("controller_problems",
		"Resources and instances that the leader cannot run as asked.",
		math.Max, "cluster")
	used = newGauge("instance_used",
		"What the instance's replicas weigh, by a capacity key.",
		math.Max, "cluster", "member", "key")
	capacity = newGauge("instance_capacity",
		"The instance's capacity of a key, if it has one.",
		math.Min, "cluster", "member", "key")

	gauges = []*gauge{connected, viewAge, usable, minimum, joined, serving, replicas, leading, problems, used, capacity}
)

// A series is one gauge with values for its labels.
type series struct {
	gauge  *gauge
	labels [3]string // An array, so that a series can be a key. No gauge has more labels.
}

// A sample is the gauges' values at one scrape.
type sample map[series]float64

func (s sample) set(g *gauge, value float64, labels ...string) {
	at := series{gauge: g}
	for i, label := range labels {
		at.labels[i] = text(label)
	}
	if other, ok := s[at]; ok {
		value = g.merge(value, other)
	}
	s[at] = value
}

// A source adds the present values of one observed part to a sample.
type source func(sample)

func (m *Metrics) observe(read source) (stop func()) {
	c := m.collector
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sources[&read] = true
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.sources, &read)
	}
}

func (c *collector) scrape() sample {
	c.mu.Lock()
	sources := slices.Collect(maps.Keys(c.sources))
	c.mu.Unlock()
	s := sample{}
	for _, read := range sources {
		(*read)(s)
	}
	return s
}

// ObserveClient reports whether the session of a client's spectators is connected.
func (m *Metrics) ObserveClient(c *helix.Client) (stop func()) {
	return m.observe(func(s sample) { s.set(connected, one(c.Status().Connection == helix.Connected)) })
}

// ObserveListener reports the age of a listener's view.
func (m *Metrics) ObserveListener(l *spectator.Listener) (stop func()) {
	return m.observe(func(s sample) {
		snap := l.Snapshot()
		s.set(viewAge, snap.Age().Seconds(), snap.Cluster())
	})
}

// ObserveCapacity reports each instance's use and capacity of each of the cluster's capacity
// keys. It reports nothing unless the listener's snapshot has admin.Topic().
func (m *Metrics) ObserveCapacity(l *spectator.Listener) (stop func()) {
	return m.observe(func(s sample) {
		snap := l.Snapshot()
		if !snap.Has(inputs.Topic()) {
			return
		}
		for _, level := range usage.In(snap) {
			s.set(used, float64(level.Used), snap.Cluster(), level.Instance, level.Key)
			if level.Stated() {
				s.set(capacity, float64(level.Capacity), snap.Cluster(), level.Instance, level.Key)
			}
		}
	})
}

// ObserveTracker reports the minimums in each of a tracker's clusters.
func (m *Metrics) ObserveTracker(t *capability.Tracker) (stop func()) {
	return m.observe(func(s sample) {
		readings := map[string]*capability.Reading{}
		for _, reading := range t.Readings() {
			readings[reading.Cluster()] = reading
		}
		s.setMinimums(readings)
	})
}

// ObserveRouter reports the age of a router's view, and the minimums at its gate.
func (m *Metrics) ObserveRouter(r *routing.ClusterRouter) (stop func()) {
	return m.observe(func(s sample) {
		view := r.View()
		status := view.Status()
		s.setView(status)
		s.setMinimums(map[string]*capability.Reading{status.Name: view.Capabilities()})
	})
}

// ObserveFederation is [Metrics.ObserveRouter] for the primary and each secondary.
func (m *Metrics) ObserveFederation(f *federation.Router) (stop func()) {
	return m.observe(func(s sample) {
		readings := map[string]*capability.Reading{}
		for _, c := range f.Clusters() {
			s.setView(c.ClusterStatus)
			readings[c.Name] = c.Capabilities
		}
		s.setMinimums(readings)
	})
}

func (s sample) setView(status routing.ClusterStatus) {
	s.set(viewAge, status.Age.Seconds(), status.Name)
	s.set(usable, one(status.Status != routing.StatusUnavailable), status.Name)
}

// setMinimums gives every cluster a series for each capability that any has, an
// unread one too, so that the least of them is what the gate goes by.
func (s sample) setMinimums(readings map[string]*capability.Reading) {
	known := map[capability.Capability]bool{}
	for _, reading := range readings {
		if reading == nil {
			continue
		}
		for _, kind := range reading.Types() {
			for _, name := range reading.Names(kind) {
				known[capability.Capability{Name: name, Type: kind}] = true
			}
		}
	}
	for cluster, reading := range readings {
		for c := range known {
			if reading != nil {
				c.Revision = reading.Minimum(c.Type, c.Name)
			}
			s.set(minimum, float64(c.Revision), cluster, string(c.Type), c.Name)
		}
	}
}

// ObserveParticipant reports whether an instance is live and serving, and its
// replicas by state.
func (m *Metrics) ObserveParticipant(cluster string, p *participant.Participant) (stop func()) {
	return m.observe(func(s sample) {
		status := p.Status()
		s.set(joined, one(status.Joined), cluster, p.ID())
		s.set(serving, one(status.Serving), cluster, p.ID())
		states := map[string]float64{helix.Error: 0}
		for replica := range p.Replicas() {
			states[replica.State]++
		}
		for state, n := range states {
			s.set(replicas, n, cluster, p.ID(), state)
		}
	})
}

// ObserveController reports whether a controller leads, and counts its problems.
func (m *Metrics) ObserveController(cluster string, c *controller.Controller) (stop func()) {
	return m.observe(func(s sample) {
		status := c.Status()
		s.set(leading, one(status.Leading), cluster)
		s.set(problems, float64(len(status.Problems)), cluster)
	})
}
