package federation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// Route implements [routing.Router]. A federated plan has the targets of every
// cluster that holds the table, each with its own time boundary, and of one of each
// set of copies: the first of those that lack least.
func (r *Router) Route(ctx context.Context, req routing.Request) (*routing.Plan, error) {
	if !r.federates(ctx, &req) {
		return r.primary.Route(ctx, req)
	}
	var plan *routing.Plan
	s, err := r.prepare(ctx, req)
	if err == nil {
		plan, err = s.route()
	}
	if err != nil {
		err = blame(req.Table, err)
		r.planned(nil, err)
		return nil, err
	}
	r.planned(&plan.Coverage, nil)
	return plan, nil
}

func blame(table string, err error) error {
	return fmt.Errorf("federate %.*q: %w", longestName, table, err)
}

// checkRequest finds what is wrong with a request before it can pass for a fault
// of some cluster.
func checkRequest(req *routing.Request) error {
	err := req.Check()
	if err == nil && req.State == "" {
		_, err = pinot.StoredName(req.Table)
	}
	return err
}

func (s *survey) route() (*routing.Plan, error) {
	d, err := decide(s, s.plan)
	if err != nil {
		return nil, err
	}
	return merge(d), nil
}

func merge(d decision[*routing.Plan]) *routing.Plan {
	return routing.Merge(append(d.plans, &routing.Plan{Coverage: d.rest})...)
}

func (s *survey) plan(copies []part, i int) offer[*routing.Plan] {
	plan, err := s.viewOf(copies, i).Route(s.requests[0])
	if err != nil {
		return offer[*routing.Plan]{err: err}
	}
	return offer[*routing.Plan]{plan: plan, coverage: &plan.Coverage}
}

// viewOf returns a cluster's view, set up to fail over to its other copies.
func (s *survey) viewOf(copies []part, i int) routing.View {
	p := &copies[i]
	scattered := p.scattered
	var others []part
	for j := range copies {
		if other := &copies[j]; j != i && other.usable() && other.tables[0].enabled() {
			others = append(others, *other)
		}
	}
	if others != nil {
		scattered.Failover = s.failover(p.Alias, others)
	}
	return p.view.As(scattered)
}

// failover plans on the survey's own views, which have passed the schema check.
func (s *survey) failover(from string, copies []part) func(context.Context) (*routing.Plan, error) {
	req := s.requests[0] // The caller may reuse its slices once Route has returned.
	req.Require, req.PreferredPools = slices.Clone(req.Require), slices.Clone(req.PreferredPools)
	req.Partitions, req.Keys = slices.Clone(req.Partitions), slices.Clone(req.Keys)
	return func(context.Context) (*routing.Plan, error) {
		rest := &survey{Router: s.Router, requests: []routing.Request{req}, parts: slices.Clone(copies)}
		d, err := decide(rest, rest.plan)
		if err != nil {
			return nil, err
		}
		for _, h := range s.hooks {
			if h.FailedOver != nil {
				h.FailedOver(from, d.chosen[0].Alias)
			}
		}
		return d.plans[0], nil
	}
}

// Explain implements [routing.Router]. It has the segments of every cluster that
// was considered, but for copies that were passed over. A schema mismatch or a
// missing cluster is a refusal.
func (r *Router) Explain(ctx context.Context, req routing.Request) (*routing.Explanation, error) {
	if !r.federates(ctx, &req) {
		return r.primary.Explain(ctx, req)
	}
	s, mismatch := r.prepare(ctx, req)
	if s == nil {
		return nil, blame(req.Table, mismatch)
	}
	fates := map[string][]routing.SegmentFate{}
	d, err := decide(s, func(copies []part, i int) offer[*routing.Plan] {
		e, err := s.viewOf(copies, i).Explain(req)
		if err != nil {
			return offer[*routing.Plan]{err: err}
		}
		if fates[copies[i].Alias] = e.Segments; e.Refusal != nil {
			return offer[*routing.Plan]{err: e.Refusal}
		}
		return offer[*routing.Plan]{plan: e.Plan, coverage: &e.Plan.Coverage}
	})
	e := &routing.Explanation{}
	switch err = cmp.Or(mismatch, err); {
	case err == nil:
		e.Plan = merge(d)
	case len(fates) > 0 && explains(err):
		e.Refusal = blame(req.Table, err)
	default:
		return nil, blame(req.Table, err)
	}
	for _, status := range d.rest.Clusters {
		if status.ReplacedBy != "" {
			delete(fates, status.Name)
		}
	}
	for _, own := range fates {
		e.Segments = append(e.Segments, own...)
	}
	slices.SortStableFunc(e.Segments, func(a, b routing.SegmentFate) int { return cmp.Compare(a.Cluster, b.Cluster) })
	return e, nil
}

// explains reports whether an error is a refusal that an explanation carries.
func explains(err error) bool {
	return slices.ContainsFunc([]error{
		capability.ErrUnmet, ErrSchemaMismatch, helix.ErrUnavailable, routing.ErrSegmentUnavailable, routing.ErrTableDisabled,
	}, func(refusal error) bool { return errors.Is(err, refusal) })
}
