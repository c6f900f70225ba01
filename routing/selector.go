package routing

import (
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

// choice returns how a request chooses replicas, with no mask.
func (t *table) choice(req *Request) replicas.Choice {
	fixed := req.FixedReplica.Or(t.fixed)
	switch {
	case fixed && t.groups != nil:
		return replicas.Choice{} // Pinot starts at the first replica group.
	case fixed:
		return replicas.Choice{Seed: t.fixedSeed, Spread: t.spread(req)}
	default:
		return replicas.Choice{
			Seed:   uint32(req.ID % seedModulus),
			Rotate: t.selector == pinot.Balanced && !t.strict,
			Spread: t.spread(req),
		}
	}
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
	switch {
	case t.custom != nil:
		return t.customPick(req.ID)
	case score == "", req.FixedReplica.Or(t.fixed):
		return nil
	default:
		return t.adaptivePick(req.PreferredPools, score)
	}
}

func (t *table) customPick(requestID uint64) replicas.Pick {
	return func(id int32, candidates []replicas.Candidate, _ int) int {
		position := t.custom(Selection{
			RequestID:  requestID,
			Table:      t.name,
			Segment:    t.replicas.Names[id],
			Candidates: Servers{table: t, candidates: candidates},
		})
		return int(uint(position) % uint(len(candidates)))
	}
}

// A rank orders servers for adaptive selection. The lowest is the best.
type rank struct {
	pool  int // Its position among the preferred pools, or else after them all.
	score float64
}

func (r rank) below(other rank) bool {
	if r.pool != other.pool {
		return r.pool < other.pool
	}
	return r.score < other.score
}

// adaptivePick ranks the servers once, so that a replica group stays together.
// One with no score yet comes first, and ties go to the ordinary choice.
func (t *table) adaptivePick(preferredPools []int, score Score) replicas.Pick {
	ranks := make([]rank, len(t.servers))
	for _, i := range t.replicas.Serving {
		pool := slices.Index(preferredPools, t.servers[i].Pool)
		if pool < 0 {
			pool = len(preferredPools)
		}
		ranks[i] = rank{pool: pool, score: score.of(t.servers[i])}
	}
	return func(_ int32, candidates []replicas.Candidate, best int) int {
		for i, c := range candidates {
			if ranks[c.Server()].below(ranks[candidates[best].Server()]) {
				best = i
			}
		}
		return best
	}
}
