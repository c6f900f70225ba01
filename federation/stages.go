package federation

import (
	"context"
	"fmt"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/routing"
)

// RouteStages implements [routing.Router]. Each cluster scans those of the tables
// that it holds, and supplies intermediate workers for them: see
// [routing.StagePlan.Near].
//
// A colocated or replicated join is done within each cluster, so rows of different
// clusters do not meet in it. If its tables lie in several, it is a [helix.ErrInvalid]
// unless the request has JoinWithinClusters. A join of plain scans has no such limit.
//
// Copies are chosen as in [Router.Route]. Only the leaf of a query with one plain scan
// fails over in [routing.Scatter], since the leaves of a join must stay together.
func (r *Router) RouteStages(ctx context.Context, req routing.StageRequest) (*routing.StagePlan, error) {
	if !r.federates(ctx, &req.Request) {
		return r.primary.RouteStages(ctx, req)
	}
	requests := req.Requests()
	plan, err := r.routeStages(ctx, req, requests)
	if err != nil {
		err = federateError(requests[0].Table, err)
		r.planned(nil, err)
		return nil, err
	}
	r.planned(&plan.Coverage, nil)
	return plan, nil
}

func (r *Router) routeStages(
	ctx context.Context, req routing.StageRequest, requests []routing.Request,
) (*routing.StagePlan, error) {
	s, err := r.prepare(ctx, requests...)
	if err != nil {
		return nil, err
	}
	if err := s.checkSchemas(); err != nil {
		return nil, err
	}
	if !req.JoinWithinClusters {
		if err := s.checkRowsMeet(req.Scans); err != nil {
			return nil, err
		}
	}
	d, err := decide(s, func(copies []part, i int) offer[*routing.StagePlan] { return s.planStages(req, copies, i) })
	if err != nil {
		return nil, err
	}
	plan := routing.MergeStages(append(d.plans, &routing.StagePlan{Coverage: d.rest})...)
	for n, leaf := range plan.Leaves {
		leaf.Plan.Disabled = s.scannedBy(n, plan.Disabled)
	}
	return plan, nil
}

func isReplicated(scan routing.Scan) bool { return scan.Replicated }
func isColocated(scan routing.Scan) bool  { return scan.PartitionKey != "" && !scan.Replicated }

// hasWorkers reports whether a scan reads rows that others are joined to.
func hasWorkers(scan routing.Scan) bool { return !scan.Replicated }

// checkRowsMeet refuses a join in place whose rows lie in several clusters.
//
// Colocated scans must all be in one, and so must a lone one, whose caller counts on
// one worker having all rows of a key. A replicated table may be joined to any other
// scan, so beside one they must all be in one cluster.
func (s *survey) checkRowsMeet(scans []routing.Scan) error {
	kind, mustMeet := "colocated", isColocated
	if len(scans) > 1 && slices.ContainsFunc(scans, isReplicated) {
		kind = "replicated"
		mustMeet = func(routing.Scan) bool { return true }
	}
	holdsAny := func(p part) bool {
		for n, scan := range scans {
			if mustMeet(scan) && p.usable() && p.tables[n].enabled() {
				return true
			}
		}
		return false
	}
	var holders []string // One for each set of copies.
	for copies := range s.groups() {
		if i := slices.IndexFunc(copies, holdsAny); i >= 0 {
			holders = append(holders, copies[i].Alias)
		}
	}
	if len(holders) < 2 {
		return nil
	}
	return fmt.Errorf("%w: rows of clusters %s and %s would not meet in a %s join: "+
		"use plain scans, or set JoinWithinClusters if they need not", helix.ErrInvalid, holders[0], holders[1], kind)
}

// scannedBy returns those of some typed tables that a request's name stands for.
func (s *survey) scannedBy(n int, tables []routing.TableName) []routing.TableName {
	var scanned []routing.TableName
	for _, table := range tables {
		for _, held := range s.partOf(table.Cluster).tables[n].Tables {
			if held.Name == table.Table {
				scanned = append(scanned, table)
			}
		}
	}
	return scanned
}

// planStages plans those of a query's scans that one cluster holds. The offer is
// empty if the cluster has only tables to join with, and no rows to join them to.
func (s *survey) planStages(req routing.StageRequest, copies []part, i int) offer[*routing.StagePlan] {
	p, all := &copies[i], req.Scans
	own, disabled, err := p.ownScans(all, copies)
	if slices.ContainsFunc(all, hasWorkers) && !slices.ContainsFunc(own, hasWorkers) {
		return offer[*routing.StagePlan]{}
	}
	if err == nil && req.Strict {
		err = (&routing.Coverage{Disabled: disabled}).Check()
	}
	if err != nil {
		return offer[*routing.StagePlan]{err: err}
	}

	view := p.view.As(p.member)
	if isLonePlainScan(all) {
		view = s.viewWithFailover(copies, i)
	}
	req.Scans = own
	plan, err := view.RouteStages(req)
	if err != nil {
		return offer[*routing.StagePlan]{err: err}
	}
	if len(own) < len(all) {
		plan.Leaves = p.spread(plan.Leaves, all)
	}
	plan.Disabled = append(plan.Disabled, disabled...)
	return offer[*routing.StagePlan]{plan: plan, coverage: &plan.Coverage}
}

func isLonePlainScan(scans []routing.Scan) bool {
	if len(scans) == 0 {
		return true // The request's own table is the scan.
	}
	return len(scans) == 1 && !isColocated(scans[0]) && !isReplicated(scans[0])
}

// ownScans returns the scans that a cluster can do, and the tables that it has
// disabled. Beside them it returns an error if it cannot do without one of the others.
func (p *part) ownScans(all []routing.Scan, copies []part) (
	own []routing.Scan, disabled []routing.TableName, err error,
) {
	for n, scan := range all {
		heldByCopy := func(other part) bool { return !other.excluded && other.tables[n].held() }
		switch {
		case p.tables[n].enabled():
			own = append(own, scan)
		case scan.Replicated:
			err = fmt.Errorf("it cannot join with replicated table %s, which it lacks or has disabled", scan.Table)
		case p.tables[n].held():
			disabled = p.appendDisabled(disabled, n)
		case slices.ContainsFunc(copies, heldByCopy):
			err = fmt.Errorf("it lacks table %s, which a copy of it has", scan.Table)
		}
	}
	return own, disabled, err
}

// spread returns a leaf for each scan, given those of the cluster's own scans. Any
// other colocated scan gets idle workers beside its partners', so that workers of the
// same id still meet once the clusters' are put together.
func (p *part) spread(planned []routing.Leaf, scans []routing.Scan) []routing.Leaf {
	leaves := make([]routing.Leaf, len(scans))
	var partners []routing.Worker
	for n, scan := range scans {
		if !p.tables[n].enabled() {
			continue
		}
		leaves[n] = planned[0]
		planned = planned[1:]
		if isColocated(scan) {
			partners = leaves[n].Workers
		}
	}
	for n, scan := range scans {
		if p.tables[n].enabled() || !isColocated(scan) {
			continue
		}
		for _, idle := range partners {
			idle.Targets = nil
			leaves[n].Workers = append(leaves[n].Workers, idle)
		}
	}
	return leaves
}
