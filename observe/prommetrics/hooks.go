package prommetrics

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/routing"
)

// The values of the label "outcome".
const (
	succeeded = "succeeded"
	failed    = "failed"
	complete  = "complete"
	partial   = "partial"
	refused   = "refused"
)

var planOutcomes = []string{complete, partial, refused, failed}

func outcomeOf(err error) string {
	if err != nil {
		return failed
	}
	return succeeded
}

func planOutcome(short bool, err error) string {
	switch {
	case errors.Is(err, capability.ErrUnmet):
		return refused
	case err != nil:
		return failed
	case short:
		return partial
	}
	return complete
}

// prime creates a series at 0 for each value of a counter's last label. Prometheus
// sees no increase in a series that first appears at 1.
func prime(counter *prometheus.CounterVec, last []string, labels ...string) {
	for _, value := range last {
		counter.WithLabelValues(append(labels, value)...)
	}
}

// ClientHooks returns what to give [helix.WithHooks]. It counts the sessions of the
// client's participants and controllers too.
func (m *Metrics) ClientHooks() helix.Hooks {
	prime(m.sessionEvents, []string{
		string(helix.SessionStarted),
		string(helix.SessionSuspended),
		string(helix.SessionResumed),
		string(helix.SessionExpired),
		string(helix.SessionClosed),
	})
	return helix.Hooks{
		Session: func(event helix.SessionEvent) { m.sessionEvents.WithLabelValues(string(event)).Inc() },
	}
}

// ParticipantHooks returns what to give [participant.WithHooks]. The instance's id
// is in the label "member", since Prometheus sets "instance" itself.
func (m *Metrics) ParticipantHooks(cluster, instance string) participant.Hooks {
	cluster = text(cluster)
	instance = text(instance)
	prime(m.joins, []string{succeeded, failed}, cluster, instance)
	m.queueDepth.WithLabelValues(cluster, instance)
	m.refusals.WithLabelValues(cluster, instance)
	m.repairs.WithLabelValues(cluster, instance)
	kinds := &transitionKinds{seen: map[[2]string]bool{}}
	badOutcomes := []string{string(participant.Failed), string(participant.TimedOut)}
	// Each hook looks its series up, since a participant may outlive a secondary of its cluster's name.
	return participant.Hooks{
		Join: func(_ time.Duration, err error) { m.joins.WithLabelValues(cluster, instance, outcomeOf(err)).Inc() },
		Transition: func(t participant.Transition, outcome participant.Outcome, took time.Duration) {
			from, to := kinds.labels(t.From, t.To)
			prime(m.transitions, badOutcomes, cluster, instance, from, to)
			m.transitions.WithLabelValues(cluster, instance, from, to, string(outcome)).Inc()
			m.transitionTime.WithLabelValues(cluster, instance, from, to).Observe(took.Seconds())
		},
		QueueDepth: func(messages int) { m.queueDepth.WithLabelValues(cluster, instance).Set(float64(messages)) },
		Refused:    func(messages int) { m.refusals.WithLabelValues(cluster, instance).Add(float64(messages)) },
		Repair:     func() { m.repairs.WithLabelValues(cluster, instance).Inc() },
	}
}

// RouterHooks returns what to give [routing.WithHooks]. A federation passes them on
// to the routers of its secondaries, whose series go when they do.
func (m *Metrics) RouterHooks() routing.Hooks {
	return routing.Hooks{
		Followed: m.routed.followed,
		Planned: func(cluster string, short bool, err error) {
			m.routed.record(cluster, func(label string) {
				m.plans.WithLabelValues(label, planOutcome(short, err)).Inc()
			})
		},
		Scattered: func(cluster string, short bool, failedCalls int) {
			m.routed.record(cluster, func(label string) {
				m.scatters.WithLabelValues(label, planOutcome(short, nil)).Inc()
				m.failedCalls.WithLabelValues(label).Add(float64(failedCalls))
			})
		},
		Rebuilt: func(cluster, _ string, took time.Duration, err error) {
			m.routed.record(cluster, func(label string) {
				// A cluster's first table is built before its first plan.
				prime(m.plans, planOutcomes, label)
				prime(m.scatters, []string{complete, partial}, label)
				m.ejections.WithLabelValues(label)
				m.rebuildTime.WithLabelValues(label).Observe(took.Seconds())
				m.rebuildFailures.WithLabelValues(label).Add(one(err != nil))
			})
		},
		Ejected: func(cluster, _ string, ejected bool) {
			m.routed.record(cluster, func(label string) { m.ejections.WithLabelValues(label).Add(one(ejected)) })
		},
	}
}

// FederationHooks returns what to give [federation.WithHooks]. A secondary's series go
// when it does, and with them those of [Metrics.ParticipantHooks] under its alias.
func (m *Metrics) FederationHooks() federation.Hooks {
	prime(m.federatedPlans, planOutcomes)
	return federation.Hooks{
		Followed: m.federated.followed,
		Planned: func(coverage *routing.Coverage, err error) {
			short := err == nil && coverage.Partial()
			m.federatedPlans.WithLabelValues(planOutcome(short, err)).Inc()
		},
		Connected: func(cluster string, err error) {
			m.federated.record(cluster, func(label string) { m.connects.WithLabelValues(label, outcomeOf(err)).Inc() })
		},
		FailedOver: func(from, _ string) {
			m.federated.record(from, func(label string) { m.failovers.WithLabelValues(label).Inc() })
		},
	}
}

// ControllerHooks returns what to give [controller.WithHooks].
func (m *Metrics) ControllerHooks(cluster string) controller.Hooks {
	cluster = text(cluster)
	terms := m.terms.WithLabelValues(cluster)
	passTime := m.passTime.WithLabelValues(cluster)
	messages := m.messages.WithLabelValues(cluster)
	views := m.viewWrites.WithLabelValues(cluster)
	failures := m.writeFailures.WithLabelValues(cluster)
	return controller.Hooks{
		Leadership: func(leading bool) { terms.Add(one(leading)) },
		Pass: func(p controller.Pass) {
			passTime.Observe(p.Duration.Seconds())
			messages.Add(float64(p.Messages))
			views.Add(float64(p.Views))
			failures.Add(float64(p.Failures))
		},
	}
}

// one returns 1 for true and 0 for false.
func one(is bool) float64 {
	if is {
		return 1
	}
	return 0
}
