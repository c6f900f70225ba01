package federation

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/strand/strand/internal/concur"
)

// A pair is two sources, the one that was added earlier first.
type pair struct{ older, newer *source }

// verdicts has every pair that is not unrelated. It is immutable.
type verdicts map[pair]verdict

func (v verdicts) between(a, b *source) verdict {
	return cmp.Or(v[pair{older: a, newer: b}], v[pair{older: b, newer: a}])
}

// An identifier keeps the verdicts on a router's sources up to date.
//
// A source is compared with all others before its router can be seen. So a request
// that has seen a router, and then finds the verdicts unchanged, has those that bear
// on it.
type identifier struct {
	log     *zap.Logger
	current atomic.Pointer[verdicts] // Never nil. A new pointer means a change.

	mu      sync.Mutex // Held to replace current, and never while waiting for ZooKeeper.
	sources []*source  // In the order in which they were added.
}

func newIdentifier(log *zap.Logger) *identifier {
	id := &identifier{log: log}
	id.current.Store(&verdicts{})
	return id
}

// add returns once a source has a verdict against every other, which may be undecided.
func (id *identifier) add(ctx context.Context, s *source) {
	id.mu.Lock()
	id.sources = append(id.sources, s)
	id.mu.Unlock()
	id.review(ctx, s)
}

func (id *identifier) remove(s *source) {
	id.mu.Lock()
	defer id.mu.Unlock()
	for _, p := range id.pairsOf(s) {
		id.set(p, unrelated)
	}
	id.sources = slices.DeleteFunc(id.sources, func(other *source) bool { return other == s })
}

// follow reviews a source whenever its records or their freshness change, until ctx
// ends.
func (id *identifier) follow(ctx context.Context, s *source) {
	pace := concur.NewBackoff()
	for range s.listener.Watch(ctx) {
		pace.Reset()
		for !id.review(ctx, s) {
			if concur.Sleep(ctx, pace.NextBackOff()) != nil {
				return
			}
		}
	}
}

// review brings a source's verdicts up to date. It reports false if one of them is
// still to be checked.
func (id *identifier) review(ctx context.Context, s *source) bool {
	unchecked := id.judge(s)
	if len(unchecked) == 0 {
		return true
	}
	for _, p := range unchecked {
		if v, ok := compareInSync(ctx, p.older, p.newer); ok {
			id.record(p, v)
		}
	}
	// Either source may have changed while we waited.
	return len(id.judge(s)) == 0
}

// judge updates a source's verdicts from the snapshots at hand. It returns the pairs
// that should be checked and can be. One with a stale source cannot, and is reviewed
// again when that source is back.
func (id *identifier) judge(s *source) (unchecked []pair) {
	id.mu.Lock()
	defer id.mu.Unlock()
	for _, p := range id.pairsOf(s) {
		a, b := p.older.sample(), p.newer.sample()
		earlier := (*id.current.Load())[p]
		next, check := earlier.after(weigh(a, b))
		id.set(p, next)
		if check && !a.snap.Stale() && !b.snap.Stale() {
			unchecked = append(unchecked, p)
		}
	}
	return unchecked
}

// record sets a verdict, unless one of the sources has been removed.
func (id *identifier) record(p pair, v verdict) {
	id.mu.Lock()
	defer id.mu.Unlock()
	if slices.Contains(id.sources, p.older) && slices.Contains(id.sources, p.newer) {
		id.set(p, v)
	}
}

// pairsOf pairs a source with each other that has its path. The caller holds mu.
func (id *identifier) pairsOf(s *source) []pair {
	var pairs []pair
	position := slices.Index(id.sources, s)
	for i, other := range id.sources {
		switch {
		case other.path != s.path:
		case i < position:
			pairs = append(pairs, pair{older: other, newer: s})
		case i > position:
			pairs = append(pairs, pair{older: s, newer: other})
		}
	}
	return pairs
}

// set publishes a verdict if it is news. The caller holds mu.
func (id *identifier) set(p pair, v verdict) {
	current := *id.current.Load()
	if current[p] == v {
		return
	}
	next := maps.Clone(current)
	next[p] = v
	if v == unrelated {
		delete(next, p)
	}
	id.current.Store(&next)
	if v == identical {
		id.log.Info("secondary is a cluster that is known by another name, so a query asks only one of them",
			zap.String("secondary", p.newer.alias), zap.String("other", p.older.alias))
	}
}
