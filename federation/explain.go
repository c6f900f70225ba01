package federation

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/routing"
)

// Explain implements [routing.Router]. It has the segments of every cluster that
// was considered, but for copies that were passed over. A schema mismatch or a
// missing cluster is a refusal.
func (r *Router) Explain(ctx context.Context, req routing.Request) (*routing.Explanation, error) {
	if !r.federates(ctx, &req) {
		return r.primary.Explain(ctx, req)
	}
	s, err := r.prepare(ctx, req)
	if err != nil {
		return nil, federateError(req.Table, err)
	}
	mismatch := s.checkSchemas()
	fates := map[string]*routing.Explanation{} // By cluster.
	d, err := decide(s, s.explainInto(fates))
	err = cmp.Or(mismatch, err)

	e := &routing.Explanation{}
	switch {
	case err == nil:
		e.Plan = s.merge(d)
	case len(fates) > 0 && isRefusal(err):
		e.Refusal = federateError(req.Table, err)
	default:
		return nil, federateError(req.Table, err)
	}
	for _, status := range d.rest.Clusters {
		// Such a cluster's fates say where its segments would go, and they go nowhere.
		leftOutOfPlan := e.Plan != nil && capabilitiesLapsed(status.Err)
		if status.ReplacedBy != "" || leftOutOfPlan {
			delete(fates, status.Name)
		}
	}
	for _, alias := range slices.Sorted(maps.Keys(fates)) {
		e.AddSegments(fates[alias])
	}
	return e, nil
}

// explainInto returns a planner that also notes the fates of each cluster's segments.
func (s *survey) explainInto(fates map[string]*routing.Explanation) planner[*routing.Plan] {
	return func(copies []part, i int) offer[*routing.Plan] {
		e, err := s.viewWithFailover(copies, i).Explain(s.requests[0])
		if err != nil {
			return offer[*routing.Plan]{err: err}
		}
		fates[copies[i].Alias] = e
		if e.Refusal != nil {
			return offer[*routing.Plan]{err: e.Refusal}
		}
		return offer[*routing.Plan]{plan: e.Plan, coverage: &e.Plan.Coverage}
	}
}

// isRefusal reports whether an explanation carries an error, in place of failing.
func isRefusal(err error) bool {
	return errors.Is(err, capability.ErrUnmet) ||
		errors.Is(err, ErrSchemaMismatch) ||
		errors.Is(err, helix.ErrUnavailable) ||
		errors.Is(err, routing.ErrSegmentUnavailable) ||
		errors.Is(err, routing.ErrTableDisabled)
}
