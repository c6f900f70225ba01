package federation

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/routing"
)

// An offer is what one cluster would answer: a plan with its coverage, or an error.
// The zero offer is that of a cluster with nothing to add.
type offer[P any] struct {
	plan     P
	coverage *routing.Coverage
	err      error
}

// A planner plans a query on one of a set of copies.
type planner[P any] func(copies []part, i int) offer[P]

// A shortfall is how far an offer is from a whole and fresh answer. Its fields are in
// the order of their weight.
type shortfall struct {
	refused     bool
	disabled    int
	unavailable int
	stale       bool
}

func (o *offer[P]) shortfall() shortfall {
	if o.err != nil {
		return shortfall{refused: true}
	}
	return shortfall{
		disabled:    len(o.coverage.Disabled),
		unavailable: len(o.coverage.Unavailable),
		stale:       o.coverage.Clusters[0].Status == routing.StatusStale,
	}
}

func (a shortfall) less(b shortfall) bool {
	order := cmp.Or(
		falseFirst(a.refused, b.refused),
		cmp.Compare(a.disabled, b.disabled),
		cmp.Compare(a.unavailable, b.unavailable),
		falseFirst(a.stale, b.stale),
	)
	return order < 0
}

// refuses tells an error that fails the query from one that only costs it a cluster.
func refuses(err error, strict bool) bool {
	switch {
	case errors.Is(err, capability.ErrUnmet):
		return !capabilitiesLapsed(err)
	case errors.Is(err, helix.ErrInvalid) && !errors.Is(err, helix.ErrBadRecord):
		return true
	}
	partial := errors.Is(err, routing.ErrSegmentUnavailable) || errors.Is(err, routing.ErrTableDisabled)
	return strict && partial
}

// capabilitiesLapsed reports that a cluster's gate is closed because nothing can be
// told of its servers, as after a session timeout without its ZooKeeper. That is an
// outage of one cluster, and no reason to keep the query from the others.
func capabilitiesLapsed(err error) bool {
	unmet, ok := errors.AsType[*capability.UnmetError](err)
	return ok && slices.ContainsFunc(unmet.Blockers, func(blocker capability.Member) bool {
		return blocker.Instance == "" && blocker.Reason == capability.Unread
	})
}

// choose asks copies in order until one lacks nothing, and returns the one that
// lacks least, or nil if none has anything to offer. A copy that fails gets that as
// its fault.
func choose[P any](copies []part, strict bool, plan planner[P]) (chosen *part, best offer[P]) {
	for i := range copies {
		p := &copies[i]
		if !p.usable() || !p.anyEnabled() {
			continue
		}
		o := plan(copies, i)
		if o.err == nil && o.coverage == nil {
			continue
		}
		if o.err != nil && !refuses(o.err, strict) {
			p.fault = o.err
			continue
		}
		short := o.shortfall()
		if chosen == nil || short.less(best.shortfall()) {
			chosen = p
			best = o
		}
		if short == (shortfall{}) {
			break
		}
	}
	return chosen, best
}

// A decision is the plans of the chosen clusters, and what is to be said of the rest.
type decision[P any] struct {
	plans  []P
	chosen []*part // The cluster of each plan.
	rest   routing.Coverage
	// missing has the clusters with a fault for which no copy stands in.
	missing []*part
}

// decide chooses a cluster from each set of copies. It returns an error for a query
// that is refused, or lacks more than it may.
func decide[P any](s *survey, plan planner[P]) (decision[P], error) {
	d := decision[P]{
		plans:  make([]P, 0, len(s.parts)+1), // The caller adds one for the rest.
		chosen: make([]*part, 0, len(s.parts)),
	}
	var refusal error
	for copies := range s.groups() {
		chosen, best := choose(copies, s.requests[0].Strict, plan)
		if best.err != nil {
			refusal = joinRefusals(refusal, best.err)
			continue
		}
		if chosen != nil {
			d.plans = append(d.plans, best.plan)
			d.chosen = append(d.chosen, chosen)
		}
		for i := range copies {
			if p := &copies[i]; p != chosen && !p.excluded {
				d.leaveOut(p, chosen)
			}
		}
	}
	if refusal != nil {
		return d, refusal
	}
	return d, d.check(s)
}

// leaveOut accounts for a cluster that is not asked. Its replacement may be nil.
func (d *decision[P]) leaveOut(p, replacement *part) {
	status := p.reported()
	switch {
	case replacement != nil:
		status.ReplacedBy = replacement.Alias
	case p.fault != nil:
		d.missing = append(d.missing, p)
	default:
		for n := range p.tables {
			d.rest.Disabled = p.appendDisabled(d.rest.Disabled, n)
		}
	}
	d.rest.Clusters = append(d.rest.Clusters, status)
}

// check returns an error if the query lacks more than it may.
func (d *decision[P]) check(s *survey) error {
	for n := range s.requests {
		answered := slices.ContainsFunc(d.chosen, func(p *part) bool { return p.tables[n].enabled() })
		if !answered {
			return s.unanswered(n, d.missing)
		}
	}
	strict := s.requests[0].Strict
	for _, p := range d.missing {
		if strict || p.member.Required {
			return p.refusal()
		}
	}
	if strict {
		return d.rest.Check()
	}
	return nil
}

// refusal is the error of a query that cannot do without a cluster. What is wrong
// with one of its tables is not called an outage.
func (p *part) refusal() error {
	ofTable := errors.Is(p.fault, routing.ErrSegmentUnavailable) ||
		errors.Is(p.fault, routing.ErrTableDisabled) ||
		errors.Is(p.fault, helix.ErrBadRecord)
	if ofTable && p.err == nil { // Else the bad record is the cluster's stored entry.
		return p.fault
	}
	return p.unavailable()
}

// unanswered says why no cluster answers for a table.
func (s *survey) unanswered(n int, missing []*part) error {
	if len(missing) > 0 {
		err := missing[0].refusal()
		for _, p := range missing[1:] {
			err = fmt.Errorf("%w; %w", err, p.refusal())
		}
		return err
	}
	var coverage routing.Coverage
	for i := range s.parts {
		if p := &s.parts[i]; p.usable() {
			coverage.Disabled = p.appendDisabled(coverage.Disabled, n)
		}
	}
	if err := coverage.Check(); err != nil {
		return err
	}
	return fmt.Errorf("%w: no cluster has %.*q", routing.ErrNoTable, longestName, s.requests[n].Table)
}

// joinRefusals names all clusters' blockers of a need, so that an operator does not
// find them one upgrade at a time. Of other refusals it keeps the first.
func joinRefusals(first, next error) error {
	a, firstUnmet := errors.AsType[*capability.UnmetError](first)
	b, nextUnmet := errors.AsType[*capability.UnmetError](next)
	if firstUnmet && nextUnmet && a.Need == b.Need {
		return &capability.UnmetError{Need: a.Need, Blockers: slices.Concat(a.Blockers, b.Blockers)}
	}
	return cmp.Or(first, next)
}
