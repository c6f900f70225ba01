package federation

import (
	"context"
	"slices"

	"github.com/strand/strand/routing"
)

// describe answers a federated [routing.Request.DescribeOnly].
func (r *Router) describe(ctx context.Context, req routing.Request) (*routing.Plan, error) {
	if req.Table == "" {
		return r.describePrimary(ctx, req)
	}
	s, err := r.prepare(ctx, req)
	if err != nil {
		return nil, federateError(req.Table, err)
	}
	d, err := decide(s, func(copies []part, i int) offer[*routing.Plan] {
		return offerOf(copies[i].view.As(copies[i].member).Route(req))
	})
	if err != nil {
		return nil, federateError(req.Table, err)
	}
	plan := s.merge(d)
	for i := range s.parts {
		// A copy may be asked after all, if the chosen one turns out to lack segments.
		p := &s.parts[i]
		if !p.usable() || !p.anyEnabled() || slices.Contains(d.chosen, p) {
			continue
		}
		description, _ := p.view.As(p.member).Describe(req) // The survey has done so, without an error.
		plan.Descriptions = append(plan.Descriptions, description)
	}
	slices.SortStableFunc(plan.Descriptions, func(a, b routing.Description) int {
		return trueFirst(a.Cluster == r.name, b.Cluster == r.name)
	})
	return plan, nil
}

// describePrimary is for a request with no table. It waits for no secondary.
func (r *Router) describePrimary(ctx context.Context, req routing.Request) (*routing.Plan, error) {
	ro, err := r.rosterOf(ctx)
	if err != nil {
		return nil, federateError(req.Table, err)
	}
	s := &survey{Router: r, roster: ro, requests: []routing.Request{req}}
	if err := ro.checkNamed(s.requests); err != nil {
		return nil, federateError(req.Table, err)
	}
	s.chooseParts()
	plan, err := r.primary.View().Route(req)
	if err != nil {
		return nil, err
	}
	plan.Federated = s.hasSecondaries()
	return plan, nil
}
