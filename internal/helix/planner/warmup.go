package planner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/warmup"
)

// warmUpRetry is how long after a failed warm-up another is asked for.
const warmUpRetry = 30 * time.Second

// A WarmUp is what a replica reports of its last warm-up.
type WarmUp struct {
	Request      string // The id of the message that asked for it.
	Warm, Failed bool
}

// An asked is a warm-up that the present move is waiting for.
type asked struct {
	session string
	// outdated is the request that was last answered before this move began. The
	// replica may have fallen behind since, so that answer does not count.
	outdated string
	retry    time.Time
}

// holdTop leaves the top state where it is while its successor could not take
// it at once. It never delays a fail-over, or the disabling of a replica.
func (p *planning) holdTop(part *partition) {
	top := p.model.Top().Name
	if p.model.tops() == 0 || !part.listed || !p.resource.Ideal.Enabled() {
		return
	}
	for _, successor := range part.replicas {
		if successor.target != top || successor.state == top {
			continue
		}
		i := slices.IndexFunc(part.replicas, func(r *replica) bool {
			return r.state == top && r.target != top && r.pending == nil && r.managed() && !p.disabled(part, r)
		})
		if i >= 0 && (p.contested(part, successor) || !p.warm(part, successor)) {
			part.replicas[i].target, successor.target = top, p.model.belowTop(successor.state)
		}
	}
}

// contested reports whether an unread message may be promoting another replica.
func (p *planning) contested(part *partition, successor *replica) bool {
	top := p.model.Top().Name
	return slices.ContainsFunc(part.replicas, func(r *replica) bool {
		return r != successor && r.UnreadMessage && p.model.Next(r.state, top) == top
	})
}

// warm reports whether a replica is ready for the top state, and else sees to
// its warm-up. A member that is not known to report on warm-ups would never
// finish one, and so is always ready.
func (p *planning) warm(part *partition, r *replica) bool {
	if !p.spec.WarmUp || p.cluster.Revision(r.Name, warmup.Name) < warmup.Revision {
		return true
	}
	if r.pending != nil || !p.model.nearTop(r.state) {
		return false
	}
	if r.state == p.model.Initial() {
		return true // The model goes straight to the top, so there is nothing to warm.
	}
	key := Replica{r.Name, part.name}
	report := p.resource.WarmUps[key]
	running := slices.IndexFunc(r.queued, func(m *Pending) bool { return m.Kind == WarmUpRequest })
	a := p.before.warmUps[key]
	if a.session != r.Session {
		a = asked{session: r.Session}
		if running < 0 || r.queued[running].ID != report.Request {
			a.outdated = report.Request
		}
	}
	defer func() { p.memory.warmUps[key] = a }()

	switch answered := report.Request != a.outdated; {
	case answered && report.Warm:
		return true
	case answered && report.Failed:
		if a.retry = cmp.Or(a.retry, p.cluster.Now.Add(warmUpRetry)); a.retry.After(p.cluster.Now) {
			p.Err = cmp.Or(p.Err, fmt.Errorf("the warm-up of %s failed on %s", part.name, r.Name))
			p.wakeAt(a.retry)
			return false
		}
		a = asked{session: r.Session, outdated: report.Request}
	}
	if running < 0 {
		p.want(r, Send{Replica: key, Hop: helix.Hop{From: r.state, To: p.model.Top().Name}, Kind: WarmUpRequest, urgency: balance})
	} else {
		p.keepAttempt(key)
	}
	return false
}
