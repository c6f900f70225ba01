package federation

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/routing"
)

// An offer is what one cluster would answer: a plan with its coverage, or an error.
type offer[P any] struct {
	plan     P
	coverage *routing.Coverage
	err      error
}

// A shortfall is how far an offer is from a whole and fresh answer.
type shortfall struct {
	failed, refused       bool
	disabled, unavailable int
	stale                 bool
}

func (o *offer[P]) shortfall(strict bool) shortfall {
	if o.err != nil {
		return shortfall{failed: !refuses(o.err, strict), refused: true}
	}
	return shortfall{
		disabled: len(o.coverage.Disabled), unavailable: len(o.coverage.Unavailable),
		stale: o.coverage.Clusters[0].Status == routing.StatusStale,
	}
}

func (a shortfall) compare(b shortfall) int {
	return cmp.Or(
		falseFirst(a.failed, b.failed), falseFirst(a.refused, b.refused),
		cmp.Compare(a.disabled, b.disabled), cmp.Compare(a.unavailable, b.unavailable), falseFirst(a.stale, b.stale),
	)
}

// refuses tells an error that fails the query from one that only costs it a cluster.
func refuses(err error, strict bool) bool {
	if strict && (errors.Is(err, routing.ErrSegmentUnavailable) || errors.Is(err, routing.ErrTableDisabled)) {
		return true
	}
	return errors.Is(err, capability.ErrUnmet) || errors.Is(err, helix.ErrInvalid) && !errors.Is(err, helix.ErrBadRecord)
}

// passOverLesserCopies faults each copy that lacks some of another's typed tables,
// such as one half of a hybrid table. Its answer would be short, and look whole.
func (s *survey) passOverLesserCopies() {
	for copies := range s.groups() {
		for i := 0; len(copies) > 1 && i < len(copies); i++ {
			for j, p := 0, &copies[i]; p.usable() && j < len(copies); j++ {
				p.fault = p.lesserThan(&copies[j])
			}
		}
	}
}

func (p *part) lesserThan(other *part) error {
	for n := 0; !other.excluded && n < len(p.tables); n++ {
		own, theirs := &p.tables[n], &other.tables[n]
		renamed := own.Logical != nil && own.beyond(theirs) != "" // Each may have its own members.
		if lacked := theirs.beyond(own); lacked != "" && own.enabled() && theirs.enabled() && !renamed {
			return fmt.Errorf("it lacks table %s, which its copy %s has", lacked, other.Alias)
		}
	}
	return nil
}

// beyond returns a typed table that h has and other lacks, or "".
func (h *holding) beyond(other *holding) string {
	for _, t := range h.Tables {
		if !slices.ContainsFunc(other.Tables, func(o routing.TableDescription) bool { return strings.EqualFold(o.Name, t.Name) }) {
			return t.Name
		}
	}
	return ""
}

// A planner plans a query on one of a set of copies.
type planner[P any] func(copies []part, i int) offer[P]

// choose asks copies in order until one lacks nothing, and returns the one that
// lacks least, or -1 if none has anything to offer. A copy that fails gets that as
// its fault.
func choose[P any](copies []part, strict bool, plan planner[P]) (chosen int, best offer[P]) {
	chosen = -1
	for i := range copies {
		p := &copies[i]
		if !p.usable() || !slices.ContainsFunc(p.tables, func(h holding) bool { return h.enabled() }) {
			continue
		}
		o := plan(copies, i)
		if o.err == nil && o.coverage == nil {
			continue
		}
		short := o.shortfall(strict)
		if short.failed {
			p.fault = o.err
		} else if chosen < 0 || short.compare(best.shortfall(strict)) < 0 {
			chosen, best = i, o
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
	chosen []*part
	rest   routing.Coverage
}

// decide chooses a cluster from each set of copies. It returns an error for a query
// that is refused, or lacks more than it may.
func decide[P any](s *survey, plan planner[P]) (decision[P], error) {
	d := decision[P]{plans: make([]P, 0, len(s.parts)+1), chosen: make([]*part, 0, len(s.parts))}
	strict := s.requests[0].Strict
	var refusal error
	var missing []*part
	for copies := range s.groups() {
		chosen, best := choose(copies, strict, plan)
		replacement := ""
		switch {
		case best.err != nil:
			refusal = joinRefusals(refusal, best.err)
			continue
		case chosen >= 0:
			replacement = copies[chosen].Alias
			d.plans, d.chosen = append(d.plans, best.plan), append(d.chosen, &copies[chosen])
		}
		for i := range copies {
			if p := &copies[i]; i != chosen && !p.excluded {
				if leaveOut(&d.rest, p, replacement); p.fault != nil && chosen < 0 {
					missing = append(missing, p)
				}
			}
		}
	}
	if refusal != nil {
		return d, refusal
	}
	for n := range s.requests {
		if !slices.ContainsFunc(d.chosen, func(p *part) bool { return p.tables[n].enabled() }) {
			return d, s.unanswered(n, missing)
		}
	}
	for _, p := range missing {
		if strict || p.scattered.Required {
			return d, p.refusal()
		}
	}
	if strict {
		return d, d.rest.Check()
	}
	return d, nil
}

func leaveOut(rest *routing.Coverage, p *part, replacement string) {
	status := p.reported()
	status.ReplacedBy = replacement
	rest.Clusters = append(rest.Clusters, status)
	for n := 0; p.fault == nil && replacement == "" && n < len(p.tables); n++ {
		rest.Disabled = p.appendDisabled(rest.Disabled, n)
	}
}

func (p *part) appendDisabled(names []routing.TableName, n int) []routing.TableName {
	for _, t := range p.tables[n].Tables {
		if t.Disabled {
			names = append(names, routing.TableName{Cluster: p.Alias, Table: t.Name})
		}
	}
	return names
}

// refusal is the error of a query that cannot do without a cluster. What is wrong
// with one of its tables is not called an outage.
func (p *part) refusal() error {
	for _, own := range []error{routing.ErrSegmentUnavailable, routing.ErrTableDisabled, helix.ErrBadRecord} {
		if p.err == nil && errors.Is(p.fault, own) {
			return p.fault
		}
	}
	return p.unavailable()
}

// unanswered says why no cluster answers for a table.
func (s *survey) unanswered(n int, missing []*part) error {
	var err error
	for _, p := range missing {
		if err == nil {
			err = p.refusal()
		} else {
			err = fmt.Errorf("%w; %w", err, p.refusal())
		}
	}
	var disabled routing.Coverage
	for i := range s.parts {
		if p := &s.parts[i]; p.usable() {
			disabled.Disabled = p.appendDisabled(disabled.Disabled, n)
		}
	}
	return cmp.Or(err, disabled.Check(), fmt.Errorf("%w: no cluster has %.*q", routing.ErrNoTable, longestName, s.requests[n].Table))
}

// joinRefusals names all clusters' blockers of a need, so that an operator does not
// find them one upgrade at a time.
func joinRefusals(first, next error) error {
	a, gated := errors.AsType[*capability.UnmetError](first)
	b, alike := errors.AsType[*capability.UnmetError](next)
	if gated && alike && a.Need == b.Need {
		return &capability.UnmetError{Need: a.Need, Blockers: slices.Concat(a.Blockers, b.Blockers)}
	}
	return cmp.Or(first, next)
}
