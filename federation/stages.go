package federation

import (
	"context"
	"fmt"
	"slices"

	"github.com/strand/strand/routing"
)

// RouteStages implements [routing.Router]. Each cluster scans those of the tables
// that it holds, and supplies intermediate workers for them: see
// [routing.StagePlan.Near]. Colocated and replicated joins hold within each cluster,
// so rows of different clusters do not meet in them. Copies are chosen as in
// [Router.Route]. Only the leaf of a query with one plain scan fails over in
// [routing.Scatter], since the leaves of a join must stay together.
func (r *Router) RouteStages(ctx context.Context, req routing.StageRequest) (*routing.StagePlan, error) {
	if !r.federates(ctx, &req.Request) {
		return r.primary.RouteStages(ctx, req)
	}
	requests := req.Requests()
	var d decision[*routing.StagePlan]
	s, err := r.prepare(ctx, requests...)
	if err == nil {
		d, err = decide(s, func(copies []part, i int) offer[*routing.StagePlan] { return s.planStages(req, copies, i) })
	}
	if err != nil {
		err = blame(requests[0].Table, err)
		r.planned(nil, err)
		return nil, err
	}
	plan := routing.MergeStages(append(d.plans, &routing.StagePlan{Coverage: d.rest})...)
	for n, leaf := range plan.Leaves {
		leaf.Plan.Disabled = slices.DeleteFunc(slices.Clone(plan.Disabled), func(t routing.TableName) bool { return !s.scans(n, t) })
	}
	r.planned(&plan.Coverage, nil)
	return plan, nil
}

// scans reports whether a request's name stands for a typed table.
func (s *survey) scans(n int, table routing.TableName) bool {
	p := &s.parts[slices.IndexFunc(s.parts, func(p part) bool { return p.Alias == table.Cluster })]
	return slices.ContainsFunc(p.tables[n].Tables, func(t routing.TableDescription) bool { return t.Name == table.Table })
}

// planStages plans those of a query's scans that one cluster holds. The offer is
// empty if the cluster has only tables to join with, and no rows to join them to.
func (s *survey) planStages(req routing.StageRequest, copies []part, i int) (o offer[*routing.StagePlan]) {
	p, all := &copies[i], req.Scans
	req.Scans = nil
	var disabled []routing.TableName
	for n, scan := range all {
		switch {
		case p.tables[n].enabled():
			req.Scans = append(req.Scans, scan)
		case scan.Replicated:
			o.err = fmt.Errorf("it cannot join with replicated table %s, which it lacks or has disabled", scan.Table)
		case p.tables[n].held():
			disabled = p.appendDisabled(disabled, n)
		case slices.ContainsFunc(copies, func(other part) bool { return !other.excluded && other.tables[n].held() }):
			o.err = fmt.Errorf("it lacks table %s, which a copy of it has", scan.Table)
		}
	}
	hasRows := func(scan routing.Scan) bool { return !scan.Replicated }
	if slices.ContainsFunc(all, hasRows) && !slices.ContainsFunc(req.Scans, hasRows) {
		return offer[*routing.StagePlan]{}
	}
	if o.err == nil && req.Strict {
		o.err = (&routing.Coverage{Disabled: disabled}).Check()
	}
	if o.err != nil {
		return o
	}
	view := p.view.As(p.scattered)
	if len(all) == 0 || len(all) == 1 && all[0].PartitionKey == "" && !all[0].Replicated {
		view = s.viewOf(copies, i)
	}
	if o.plan, o.err = view.RouteStages(req); o.err != nil {
		return o
	}
	if len(req.Scans) < len(all) {
		o.plan.Leaves = spread(o.plan.Leaves, all, func(n int) bool { return p.tables[n].enabled() })
	}
	o.plan.Disabled, o.coverage = append(o.plan.Disabled, disabled...), &o.plan.Coverage
	return o
}

// spread returns a leaf for each scan, given those of the scans that were planned.
// A colocated scan that was not gets idle workers beside its partners', so that
// workers of the same id still meet once the clusters' are put together.
func spread(planned []routing.Leaf, scans []routing.Scan, wasPlanned func(n int) bool) []routing.Leaf {
	colocated := func(n int) bool { return scans[n].PartitionKey != "" && !scans[n].Replicated }
	leaves := make([]routing.Leaf, len(scans))
	var partners []routing.Worker
	for n := range scans {
		if wasPlanned(n) {
			if leaves[n], planned = planned[0], planned[1:]; colocated(n) {
				partners = leaves[n].Workers
			}
		}
	}
	for n := range scans {
		if !wasPlanned(n) && colocated(n) {
			for _, idle := range partners {
				idle.Targets = nil
				leaves[n].Workers = append(leaves[n].Workers, idle)
			}
		}
	}
	return leaves
}
