package routing

import (
	"slices"

	"github.com/strand/strand/routing/internal/health"
	"github.com/strand/strand/routing/internal/prune"
	"github.com/strand/strand/routing/internal/replicas"
)

// replan gives segments to servers that pass the request's gate and are not
// barred, and returns the segments that found none. It uses ejected servers only
// as a last resort, and only if desperate.
//
// It prefers the router's newest state, which knows where a segment has just
// moved. A segment that has since been replaced falls back on the plan's own
// replicas, since the query must not see its successor. The gate is always the
// newest.
func (s *scan) replan(segments Segments, barred func(instance string) bool, desperate bool) (targets []Target, left Segments) {
	newest := *s
	newest.state = s.router.state.Load()
	if s.pinned || newest.checkGate(s.req) != nil {
		return nil, segments
	}
	now := s.router.health.Now()
	rule := func(server *server) bool {
		return barred(server.Instance) || newest.state.server(server.Instance).whyNoQueries != "" || !desperate && server.health.Avoided(now)
	}

	rest := segments
	for _, t := range []*table{newest.state.successor(s.table), s.table} {
		if t == nil || rest.Len() == 0 {
			continue
		}
		ids, others := t.numbers(rest)
		if s.table.strict && others.Len() > 0 {
			continue // Two builds of the table might choose two servers for one group.
		}
		on := newest
		on.table, rest = t, others
		on.assigned = on.reassign(ids, rule)
		targets = slices.AppendSeq(targets, targetsOf([]*scan{&on}).All())
	}
	var placed []string
	for _, target := range targets {
		placed = slices.AppendSeq(placed, target.Segments.All())
	}
	if len(placed) == segments.Len() {
		return targets, Segments{}
	}
	if s.table.strict { // All or nothing, so that no group is split between servers.
		return nil, segments
	}
	_, left = segments.split(NewSegments(placed...))
	return targets, left
}

// reassign uses only the replicas that are loaded. In a strict table, a server
// that has yet to load one of the segments is given none.
func (s *scan) reassign(ids []int32, barred func(*server) bool) *replicas.Assignment {
	t := s.table
	loading := map[*server]bool{}
	if t.strict {
		for _, id := range prune.Intersect(ids, t.replicas.New) {
			for _, c := range t.replicas.Candidates(id) {
				if c.Optional() {
					loading[t.servers[c.Server()]] = true
				}
			}
		}
	}
	choice := t.choice(s.req)
	choice.Rotate, choice.Spread, choice.LoadedOnly = false, 0, true
	choice.Mask = s.mask(func(server *server) bool { return loading[server] || barred(server) })
	return t.replicas.Assign(ids, choice, t.pick(s.req, s.router.settings.score))
}

// passOn gives each optional segment to the first of the targets that is a
// candidate for it. In an upsert table its rows may have superseded older ones.
func passOn(optional Segments, targets []Target) {
	for i := 0; i < len(targets) && optional.Len() > 0; i++ {
		t := targets[i].origin.table
		ids, _ := t.numbers(optional)
		targets[i].Optional = t.segments(where(ids, func(id int32) bool {
			return slices.ContainsFunc(t.replicas.Candidates(id), func(c replicas.Candidate) bool {
				return t.replicas.Instances[c.Server()] == targets[i].Instance
			})
		}))
		_, optional = optional.split(targets[i].Optional)
	}
}

// successor returns a table as it is in this state, or nil.
func (s *state) successor(t *table) *table {
	if t.resource != nil {
		if e := s.entry(resourceKey(t.name)); e != nil && e.err == nil {
			return e.resource.inState(t.state)
		}
	} else if e := s.entry(tableKey(t.name)); e != nil && e.err == nil {
		return e.table
	}
	return nil
}

// health returns the record of a target's server, or nil if it has none.
func (t *Target) health() *health.Server {
	if t.origin == nil {
		return nil
	}
	table := t.origin.table
	if i, found := slices.BinarySearch(table.replicas.Instances, t.Instance); found {
		return table.servers[i].health
	}
	return nil
}
