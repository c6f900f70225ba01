package planner

import (
	"cmp"
	"slices"

	"github.com/strand/strand/internal/helix/rules"
)

// Limits bound the messages in flight, beside the cluster config's throttles.
type Limits struct {
	// PerInstance caps an instance's queue as [queues] explains, and Queued holds their present
	// lengths, with no more than PerInstance counted of one resource's messages of one kind.
	PerInstance int
	Queued      map[string]int
	Constraints []rules.Constraint
	// Unplanned holds the queued messages that constraints count and no result does:
	// cancellations, and the transitions of resources that could not be planned.
	Unplanned []Send
	// Bulk, unless it is 0, bounds the messages of one call that are no [Send.FailOver].
	// OnlyFailOvers lets none of those through.
	Bulk          int
	OnlyFailOvers bool
}

// A candidate is a message that is wanted or running.
type candidate struct {
	*Send
	throttled bool // Whether the cluster config's throttles apply to its resource.
}

// Admit returns the wanted messages that may be sent now, the most urgent first, and among
// those the ones of the resource with the greatest priority. It costs by the lanes and by
// what it lets through, not by what has to wait.
func Admit(c *Cluster, limits Limits, results []*Result) []Send {
	a := admission{
		limits:    limits,
		throttles: c.Settings.Throttles,
		used:      map[counter]int{},
		queues:    newQueues(limits),
	}
	for _, s := range limits.Unplanned {
		a.use(a.constraintQuotas(s), 1)
	}
	for _, r := range results {
		a.countRunning(r)
	}
	results = slices.Clone(results)
	slices.SortStableFunc(results, func(a, b *Result) int { return cmp.Compare(b.priority, a.priority) })
	for _, urgency := range []urgency{failOver, recovery, balance} {
		for _, r := range results {
			due := r.offered.without(func(l lane) bool { return l.urgency != urgency })
			due.merge(func(_ lane, s *Send) bool { return a.consider(candidate{Send: s, throttled: r.throttled()}) })
		}
	}
	return a.sends
}

// An admission counts what one call of Admit has let through.
type admission struct {
	limits    Limits
	throttles []rules.Throttle
	used      map[counter]int
	queues    queues
	bulk      int // Those that are no fail-overs.
	sends     []Send
}

// countRunning takes one transition for its whole lane, unless a constraint looks at partitions.
func (a *admission) countRunning(r *Result) {
	byPartition := slices.ContainsFunc(a.limits.Constraints, func(c rules.Constraint) bool {
		return c.Patterns[rules.PerPartition] != nil
	})
	for _, sends := range r.running {
		first, _ := sends.First()
		a.queues.countQueued(first, sends.Len())
		if !byPartition {
			a.use(a.quotasOf(candidate{Send: first, throttled: r.throttled()}), sends.Len())
			continue
		}
		for _, s := range sends.All() {
			a.use(a.quotasOf(candidate{Send: s, throttled: r.throttled()}), 1)
		}
	}
}

// consider lets a message through if the limits do. It reports whether a later one of its lane might pass.
func (a *admission) consider(s candidate) (laneIsOpen bool) {
	if !a.queues.hasRoom(s.Send) || (!s.FailOver() && a.bulkIsFull()) {
		return false
	}
	quotas := a.quotasOf(s)
	if slices.ContainsFunc(quotas, a.exhausted) {
		stopsLane := func(q quota) bool { return a.exhausted(q) && q.counter.partition == "" }
		return !slices.ContainsFunc(quotas, stopsLane)
	}
	a.use(quotas, 1)
	a.queues.add(s.Send)
	if !s.FailOver() {
		a.bulk++
	}
	a.sends = append(a.sends, *s.Send)
	return true
}

func (a *admission) bulkIsFull() bool {
	return a.limits.OnlyFailOvers || (a.limits.Bulk > 0 && a.bulk >= a.limits.Bulk)
}

// A counter names one throttle or constraint as applied to one thing, such as an
// instance. The fields that its rule does not count apart are empty.
type counter struct {
	rule                                            string
	resource, partition, instance, hop, messageType string
}

// A quota is a counter that a transition adds to, and the counter's limit.
type quota struct {
	counter counter
	limit   int
}

func (a *admission) exhausted(q quota) bool { return a.used[q.counter] >= q.limit }

func (a *admission) use(quotas []quota, messages int) {
	for _, q := range quotas {
		a.used[q.counter] += messages
	}
}

// quotasOf returns the quotas that a message counts against. Throttles count only transitions.
func (a *admission) quotasOf(s candidate) []quota {
	quotas := a.constraintQuotas(*s.Send)
	if s.Kind != Transition {
		return quotas
	}
	for _, throttle := range a.throttles {
		if s.throttled && throttle.Covers(s.Recovers()) {
			quotas = append(quotas, quota{counter: throttleCounter(throttle, *s.Send), limit: throttle.Limit})
		}
	}
	if s.throttled && s.moves && len(a.throttles) == 0 {
		quotas = append(quotas, quota{counter: counter{instance: s.Instance}, limit: rules.DefaultMoves})
	}
	return quotas
}

func throttleCounter(throttle rules.Throttle, s Send) counter {
	c := counter{rule: throttle.Text}
	switch throttle.Scope {
	case rules.PerResource:
		c.resource = s.Resource
	case rules.PerInstance:
		c.instance = s.Instance
	}
	return c
}
