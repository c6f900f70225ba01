package federation

import (
	"context"
	"fmt"
	"slices"

	"github.com/strand/strand/routing"
)

// Route implements [routing.Router]. A federated plan has the targets of every
// cluster that holds the table, each with its own time boundary, and of one of each
// set of copies: the first of those that lack least.
func (r *Router) Route(ctx context.Context, req routing.Request) (*routing.Plan, error) {
	if !r.federates(ctx, &req) {
		return r.primary.Route(ctx, req)
	}
	if req.DescribeOnly {
		return r.describe(ctx, req)
	}
	plan, err := r.route(ctx, req)
	if err != nil {
		err = federateError(req.Table, err)
		r.planned(nil, err)
		return nil, err
	}
	r.planned(&plan.Coverage, nil)
	return plan, nil
}

func (r *Router) route(ctx context.Context, req routing.Request) (*routing.Plan, error) {
	s, err := r.prepare(ctx, req)
	if err != nil {
		return nil, err
	}
	if err := s.checkSchemas(); err != nil {
		return nil, err
	}
	d, err := decide(s, s.plan)
	if err != nil {
		return nil, err
	}
	return s.merge(d), nil
}

func federateError(table string, err error) error {
	return fmt.Errorf("federate %.*q: %w", longestName, table, err)
}

func (s *survey) merge(d decision[*routing.Plan]) *routing.Plan {
	rest := &routing.Plan{Coverage: d.rest, Federated: s.hasSecondaries()}
	return routing.Merge(append(d.plans, rest)...)
}

// plan is the planner of a single-stage query.
func (s *survey) plan(copies []part, i int) offer[*routing.Plan] {
	return offerOf(s.viewWithFailover(copies, i).Route(s.requests[0]))
}

func offerOf(plan *routing.Plan, err error) offer[*routing.Plan] {
	if err != nil {
		return offer[*routing.Plan]{err: err}
	}
	return offer[*routing.Plan]{plan: plan, coverage: &plan.Coverage}
}

// viewWithFailover returns a cluster's view, set up to fail over to its other copies.
func (s *survey) viewWithFailover(copies []part, i int) routing.View {
	var others []part
	for j := range copies {
		if other := &copies[j]; j != i && other.usable() && other.tables[0].enabled() {
			others = append(others, *other)
		}
	}
	p := &copies[i]
	member := p.member
	if len(others) > 0 {
		member.Failover = s.failover(p.Alias, others)
	}
	return p.view.As(member)
}

// failover plans on the survey's own views, which have passed the schema check.
func (s *survey) failover(from string, copies []part) func(context.Context) (*routing.Plan, error) {
	req := s.requests[0]
	req.DescribeOnly = false // Explain does not heed it.
	// The caller may reuse its slices once Route has returned.
	req.Require = slices.Clone(req.Require)
	req.PreferredPools = slices.Clone(req.PreferredPools)
	req.Partitions = slices.Clone(req.Partitions)
	req.Keys = slices.Clone(req.Keys)
	return func(context.Context) (*routing.Plan, error) {
		// Deciding marks faults in the parts, and a plan may be run more than once.
		rest := &survey{
			Router:   s.Router,
			roster:   s.roster,
			requests: []routing.Request{req},
			parts:    slices.Clone(copies),
		}
		d, err := decide(rest, rest.plan)
		if err != nil {
			return nil, err
		}
		s.failedOver(from, d.chosen[0].Alias)
		return d.plans[0], nil
	}
}
