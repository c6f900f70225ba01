package routing

import (
	"slices"

	"github.com/strand/strand/routing/internal/health"
	"github.com/strand/strand/routing/internal/prune"
	"github.com/strand/strand/routing/internal/replicas"
)

// An ejectedPolicy says what replanning does with ejected servers.
type ejectedPolicy int

const (
	skipEjected ejectedPolicy = iota
	ejectedLast               // Use one for a segment that has no other replica.
)

// replan gives segments to servers that pass the request's gate and are not
// barred, and returns the segments that found none.
//
// It prefers the router's newest state, which knows where a segment has just
// moved. A segment that has since been replaced falls back on the plan's own
// replicas, since the query must not see its successor. The gate is always the
// newest.
func (s *scan) replan(
	segments Segments, barred func(instance string) bool, policy ejectedPolicy,
) (targets []Target, left Segments) {
	newest := *s
	newest.state = s.router.state.Load()
	if s.pinned || newest.checkGate(s.req) != nil {
		return nil, segments
	}
	now := s.router.health.Now()
	successor := newest.state.successor(s.table)
	unusable := func(t *table, server *server) bool {
		// The successor's candidates all take queries. An older table's may have stopped.
		stopped := t != successor && newest.state.server(server.Instance).whyNoQueries != ""
		skipped := policy == skipEjected && server.health.Avoided(now)
		return stopped || skipped || barred(server.Instance)
	}

	rest := segments
	for _, t := range []*table{successor, s.table} {
		if t == nil || rest.Len() == 0 {
			continue
		}
		ids, others := t.numbers(rest)
		if s.table.strict && others.Len() > 0 {
			continue // Two builds of the table might choose two servers for one group.
		}
		rescan := newest
		rescan.table = t
		rescan.assigned = rescan.reassign(ids, func(server *server) bool { return unusable(t, server) })
		targets = slices.AppendSeq(targets, targetsOf([]*scan{&rescan}).All())
		rest = others
	}

	left = inNoTarget(segments, targets)
	if s.table.strict && left.Len() > 0 { // All or nothing, so that no group is split between servers.
		return nil, segments
	}
	return targets, left
}

// inNoTarget returns the segments that the targets, which hold no others, leave out.
func inNoTarget(segments Segments, targets []Target) Segments {
	var placed []string
	for _, target := range targets {
		placed = slices.AppendSeq(placed, target.Segments.All())
	}
	if len(placed) == segments.Len() {
		return Segments{}
	}
	_, left := segments.split(NewSegments(placed...))
	return left
}

// reassign uses only the replicas that are loaded. In a strict table, a server
// that has yet to load one of the segments is given none.
func (s *scan) reassign(ids []int32, unusable func(*server) bool) *replicas.Assignment {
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
	// With only a seed, the segments go to as few servers as they can.
	choice := replicas.Choice{
		Seed:       t.choice(s.req).Seed,
		Mask:       s.mask(func(server *server) bool { return loading[server] || unusable(server) }),
		LoadedOnly: true,
	}
	return t.replicas.Assign(ids, choice, t.pick(s.req, s.router.settings.score))
}

// passOn gives each optional segment to the first of the targets that is a candidate
// for it: in an upsert table its rows may have superseded older ones. It returns the
// targets, and further ones for the other segments that a server has loaded.
func (s *scan) passOn(
	optional Segments, targets []Target, barred func(instance string) bool, policy ejectedPolicy,
) []Target {
	for i := range targets {
		if optional.Len() == 0 {
			break
		}
		target := &targets[i]
		t := target.origin.table
		ids, _ := t.numbers(optional)
		target.Optional = t.segments(where(ids, func(id int32) bool {
			_, ok := t.candidateOn(id, target.Instance)
			return ok
		}))
		_, optional = optional.split(target.Optional)
	}
	if optional.Len() == 0 {
		return targets
	}
	further, _ := s.replan(optional, barred, policy) // The rest are still loading everywhere.
	return append(targets, further...)
}

// successor returns a table as it is in this state, or nil.
func (s *state) successor(t *table) *table {
	k := tableKey(t.name)
	if t.resource != nil {
		k = resourceKey(t.name)
	}
	e := s.entry(k)
	switch {
	case e == nil, e.err != nil:
		return nil
	case e.resource != nil:
		return e.under(s).resource.inState(t.state)
	default:
		return e.under(s).table
	}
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
