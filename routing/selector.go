package routing

import (
	"cmp"
	"slices"

	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing/internal/replicas"
)

// Pinot reduces request ids by this before it selects.
const seedModulus = 1_000_000_000

// A Selector chooses the server for one segment, and returns its position among
// the candidates, of which there is at least one. It is called for each segment
// of each request, from many goroutines. A position out of range wraps around.
type Selector func(Selection) int

// A Selection is what a [Selector] chooses from.
type Selection struct {
	RequestID      uint64
	Table, Segment string
	// Candidates have passed the gate, and are valid only during the call.
	Candidates Servers
}

// A Score is a measure of load for adaptive selection.
type Score string

// Pinot's scores.
const (
	InFlight Score = "NUM_INFLIGHT_REQ" // The calls in flight.
	Latency  Score = "LATENCY"          // A moving average of answers' durations.
	Hybrid   Score = "HYBRID"           // Latency times the cube of the queue.
)

func (s Score) of(server *server) float64 {
	switch s {
	case InFlight:
		return server.health.InFlight()
	case Latency:
		return server.health.Latency()
	}
	return server.health.Hybrid()
}

func (t *table) choice(req *Request) replicas.Choice {
	switch {
	case req.FixedReplica.Or(t.fixed) && t.groups != nil:
		return replicas.Choice{}
	case req.FixedReplica.Or(t.fixed):
		return replicas.Choice{Seed: t.fixedSeed, Spread: t.spread(req)}
	}
	return replicas.Choice{Seed: uint32(req.ID % seedModulus), Rotate: t.selector == pinot.Balanced, Spread: t.spread(req)}
}

// spread is 0 for a strict table, whose groups must each stay on one server.
func (t *table) spread(req *Request) int {
	if t.selector != pinot.ReplicaGroup || t.strict {
		return 0
	}
	return min(req.ReplicaGroups, len(t.servers))
}

// pick returns nil if the choice alone decides.
func (t *table) pick(req *Request, score Score) replicas.Pick {
	if t.custom != nil {
		requestID := req.ID
		return func(id int32, candidates []replicas.Candidate, _ int) int {
			position := t.custom(Selection{requestID, t.name, t.replicas.Names[id], Servers{t, candidates}})
			return int(uint(position) % uint(len(candidates)))
		}
	}
	if score == "" || req.FixedReplica.Or(t.fixed) {
		return nil
	}

	// Servers are ranked once, so that a replica group stays together. One with
	// no score yet comes first, and ties go to the ordinary choice.
	type rank struct {
		pool  uint
		score float64
	}
	ranks := make([]rank, len(t.servers))
	for _, i := range t.replicas.Serving {
		ranks[i] = rank{uint(slices.Index(req.PreferredPools, t.servers[i].Pool)), score.of(t.servers[i])}
	}
	return func(_ int32, candidates []replicas.Candidate, best int) int {
		for i, c := range candidates {
			a, b := ranks[c.Server()], ranks[candidates[best].Server()]
			if cmp.Or(cmp.Compare(a.pool, b.pool), cmp.Compare(a.score, b.score)) < 0 {
				best = i
			}
		}
		return best
	}
}
