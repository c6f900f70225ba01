package routing

import (
	"fmt"
	"maps"
	"slices"

	"github.com/strand/strand/helix"
)

// MaxParallelism is the limit on [StageRequest.Parallelism].
const MaxParallelism = 1024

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

// A leafScans is the scans of one leaf, and the plan that they fill.
type leafScans struct {
	Scan
	scans []*scan
	leaf  *Leaf
}

func (v View) routeStages(req *StageRequest) (*StagePlan, error) {
	requests := req.Requests()
	first := requests[0].Table
	if req.Parallelism < 0 || req.Parallelism > MaxParallelism || req.PartitionSize < 0 {
		return nil, v.routeError(first, fmt.Errorf("%w: parallelism %d or partition size %d", helix.ErrInvalid, req.Parallelism, req.PartitionSize))
	}
	plan := &StagePlan{Leaves: make([]Leaf, len(requests))}
	leaves := make([]leafScans, len(requests))
	for i := range requests {
		l := &leaves[i]
		if l.leaf = &plan.Leaves[i]; len(req.Scans) > 0 {
			l.Scan = req.Scans[i]
		}
		var err error
		if l.leaf.Plan, l.scans, err = v.begin(&requests[i]); err == nil {
			err = l.plan()
		}
		if err != nil {
			return nil, v.routeError(requests[i].Table, err)
		}
	}
	if err := v.checkGate(&req.Request); err != nil {
		return nil, v.routeError(first, err)
	}
	if err := v.colocate(req, where(leaves, leafScans.colocated)); err != nil {
		return nil, v.routeError(first, err)
	}

	for _, leaf := range plan.Leaves {
		var targets []Target
		for _, w := range leaf.Workers {
			targets = append(targets, w.Targets...)
		}
		leaf.Plan.Targets = NewTargets(targets...)
		if err := leaf.Plan.finish(); err != nil {
			return nil, v.routeError(first, err)
		}
		plan.add(&leaf.Plan.Coverage)
		numberWorkers(leaf.Workers)
	}
	plan.sort()
	var err error
	plan.Intermediate, err = v.intermediate(req, leaves)
	return plan, v.routeError(first, err)
}

func (l leafScans) colocated() bool { return l.PartitionKey != "" && !l.Replicated }

// plan leaves a colocated leaf for later, since those are placed together.
func (l leafScans) plan() error {
	if l.colocated() {
		return nil
	}
	plan := l.leaf.Plan
	for _, s := range l.scans {
		if l.Replicated {
			ids := s.pruned()
			plan.Pruned += len(s.table.replicas.Online) - len(ids)
			l.leaf.Replicated = append(l.leaf.Replicated, Target{
				Server: Server{Cluster: s.member.Name}, Table: s.table.name, Segments: s.table.segments(ids), TimeBound: s.bound,
			})
		} else if err := s.addTo(plan); err != nil {
			return err
		}
	}
	if !l.Replicated {
		l.leaf.Workers = workersOf(targetsOf(l.scans))
	}
	return nil
}

// workersOf returns a worker for each server.
func workersOf(targets Targets) (workers []Worker) {
	for t := range targets.All() {
		if workers == nil || workers[len(workers)-1].Instance != t.Instance {
			workers = append(workers, Worker{Server: t.Server, Class: -1})
		}
		t.Optional = Segments{}
		worker := &workers[len(workers)-1]
		worker.Targets = append(worker.Targets, t)
	}
	return workers
}

// intermediate takes the first of these that has a usable server: the leaves'
// servers, if the request says so; those that hold the tables; any server.
func (v View) intermediate(req *StageRequest, leaves []leafScans) ([]Worker, error) {
	scanning, holding := map[string]*server{}, map[string]*server{}
	for _, l := range leaves {
		for _, w := range l.leaf.Workers {
			if req.OnLeaves {
				scanning[w.Instance] = v.state.server(w.Instance)
			}
		}
		for _, s := range l.scans {
			for _, i := range s.table.replicas.Serving {
				holding[s.table.servers[i].Instance] = s.table.servers[i]
			}
		}
	}
	servers := v.usable(&req.Request, scanning)
	if servers == nil {
		servers = v.usable(&req.Request, holding)
	}
	if servers == nil {
		all := maps.Collect(v.state.servers.All())
		maps.DeleteFunc(all, func(_ string, s *server) bool { return s.whyNoTableQueries != "" })
		if servers = v.usable(&req.Request, all); servers == nil && len(all) > 0 {
			return nil, fmt.Errorf("no server can run a stage: %w", v.unmet(&req.Request, maps.Keys(all)))
		}
	}

	var workers []Worker
	for _, server := range servers {
		worker := Worker{Class: -1}
		v.member.address(&worker.Server, server)
		for range max(req.Parallelism, 1) {
			worker.ID = len(workers)
			workers = append(workers, worker)
		}
	}
	return workers, nil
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
