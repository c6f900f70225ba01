package routing

import (
	"fmt"
	"maps"
	"slices"

	"github.com/strand/strand/helix"
)

// MaxParallelism is the limit on [StageRequest.Parallelism].
const MaxParallelism = 1024

// noClass is the [Worker.Class] outside a colocated join.
const noClass = -1

// RouteStages is [Router.RouteStages] on the view.
func (v View) RouteStages(req StageRequest) (*StagePlan, error) {
	plan, err := v.routeStages(&req)
	if err != nil {
		v.planned(nil, err)
		return nil, err
	}
	v.planned(&plan.Coverage, nil)
	return plan, nil
}

// A leafScans is one leaf in the making: what the request asks of it, and the scan of
// each typed table that its name stands for.
type leafScans struct {
	Scan
	scans []*scan
	leaf  *Leaf
}

func (l leafScans) colocated() bool { return l.PartitionKey != "" && !l.Replicated }

func (v View) routeStages(req *StageRequest) (*StagePlan, error) {
	requests := req.Requests()
	if err := req.checkSizes(); err != nil {
		return nil, v.routeError(requests[0].Table, err)
	}
	plan := &StagePlan{Leaves: make([]Leaf, len(requests))}
	leaves := make([]leafScans, len(requests))
	for i := range requests {
		leaves[i].leaf = &plan.Leaves[i]
		if len(req.Scans) > 0 {
			leaves[i].Scan = req.Scans[i]
		}
		if err := v.beginLeaf(&leaves[i], &requests[i]); err != nil {
			return nil, v.routeError(requests[i].Table, err)
		}
	}
	if err := v.finishStages(req, plan, leaves); err != nil {
		return nil, v.routeError(requests[0].Table, err)
	}
	return plan, nil
}

func (r *StageRequest) checkSizes() error {
	if r.Parallelism < 0 || r.Parallelism > MaxParallelism {
		return fmt.Errorf("%w: parallelism %d is not from 0 to %d", helix.ErrInvalid, r.Parallelism, MaxParallelism)
	}
	if r.PartitionSize < 0 {
		return fmt.Errorf("%w: partition size %d is negative", helix.ErrInvalid, r.PartitionSize)
	}
	return nil
}

// beginLeaf does what a leaf needs no other for. A colocated one gets its workers
// later, since those of all such leaves are placed together.
func (v View) beginLeaf(l *leafScans, req *Request) error {
	plan, scans, err := v.begin(req)
	if err != nil {
		return err
	}
	l.leaf.Plan = plan
	l.scans = scans
	switch {
	case l.Replicated:
		for _, s := range scans {
			l.leaf.Replicated = append(l.leaf.Replicated, s.replicated(plan))
		}
	case !l.colocated():
		for _, s := range scans {
			if err := s.addTo(plan); err != nil {
				return err
			}
		}
		l.leaf.Workers = workersOf(targetsOf(scans))
	}
	return nil
}

// replicated returns the segments that survive pruning, as a target of no server. Any
// server may read it, so a segment that one of them is still loading is optional.
func (s *scan) replicated(plan *Plan) Target {
	a := s.table.replicas.Unshared(s.pruned())
	s.account(plan, a)
	return Target{
		Server:    Server{Cluster: s.member.Name},
		Table:     s.table.name,
		Segments:  s.table.segments(a.IDs),
		Optional:  s.table.segments(a.Loading),
		TimeBound: s.bound,
	}
}

// finishStages does what concerns all of the leaves.
func (v View) finishStages(req *StageRequest, plan *StagePlan, leaves []leafScans) error {
	if err := v.checkGate(&req.Request); err != nil {
		return err
	}
	if err := v.colocate(req, where(leaves, leafScans.colocated)); err != nil {
		return err
	}
	for _, leaf := range plan.Leaves {
		var targets []Target
		for _, w := range leaf.Workers {
			targets = append(targets, w.Targets...)
		}
		leaf.Plan.Targets = NewTargets(targets...)
		if err := leaf.Plan.finish(); err != nil {
			return err
		}
		plan.add(&leaf.Plan.Coverage)
		numberWorkers(leaf.Workers)
	}
	plan.sort()
	for _, l := range leaves {
		for _, s := range l.scans {
			plan.Clusters[0].noteStale(v.whyStale(s.table)) // Sorting has kept only the first leaf's status.
		}
	}

	servers, err := v.intermediateServers(req, leaves)
	if err != nil {
		return err
	}
	for _, server := range servers {
		worker := Worker{Class: noClass}
		v.member.address(&worker.Server, server)
		for range max(req.Parallelism, 1) {
			worker.ID = len(plan.Intermediate)
			plan.Intermediate = append(plan.Intermediate, worker)
		}
	}
	return nil
}

// workersOf returns a worker for each server. A server's targets are adjacent.
func workersOf(targets Targets) (workers []Worker) {
	for t := range targets.All() {
		if workers == nil || workers[len(workers)-1].Instance != t.Instance {
			workers = append(workers, Worker{Server: t.Server, Class: noClass})
		}
		t.Optional = Segments{}
		worker := &workers[len(workers)-1]
		worker.Targets = append(worker.Targets, t)
	}
	return workers
}

// intermediateServers takes the first of these that has a usable server: the leaves'
// servers, if the request says so; those that hold the tables; any server.
func (v View) intermediateServers(req *StageRequest, leaves []leafScans) ([]*server, error) {
	if req.OnLeaves {
		if servers := v.usable(&req.Request, v.scanningServers(leaves)); len(servers) > 0 {
			return servers, nil
		}
	}
	if servers := v.usable(&req.Request, holdingServers(leaves)); len(servers) > 0 {
		return servers, nil
	}
	all := maps.Collect(v.state.servers.All())
	maps.DeleteFunc(all, func(_ string, s *server) bool { return s.whyNoTableQueries != "" })
	servers := v.usable(&req.Request, all)
	if len(servers) == 0 && len(all) > 0 {
		return nil, fmt.Errorf("no server can run a stage: %w", v.unmet(&req.Request, maps.Keys(all)))
	}
	return servers, nil
}

func (v View) scanningServers(leaves []leafScans) map[string]*server {
	servers := map[string]*server{}
	for _, l := range leaves {
		for _, w := range l.leaf.Workers {
			servers[w.Instance] = v.state.server(w.Instance)
		}
	}
	return servers
}

func holdingServers(leaves []leafScans) map[string]*server {
	servers := map[string]*server{}
	for _, l := range leaves {
		for _, s := range l.scans {
			for _, i := range s.table.replicas.Serving {
				servers[s.table.servers[i].Instance] = s.table.servers[i]
			}
		}
	}
	return servers
}

// usable returns, sorted, the servers that pass the gate: those not ejected, or
// failing that all.
func (v View) usable(req *Request, servers map[string]*server) []*server {
	var capable []*server
	for _, id := range slices.Sorted(maps.Keys(servers)) {
		if v.capable(req, id) {
			capable = append(capable, servers[id])
		}
	}
	now := v.router.health.Now()
	if healthy := where(capable, func(s *server) bool { return !s.health.Avoided(now) }); healthy != nil {
		return healthy
	}
	return capable
}
