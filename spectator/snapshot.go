package spectator

import (
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/pmap"
	"github.com/strand/strand/internal/watch"
)

// A Snapshot is an immutable copy of the watched parts of a cluster. Reading it
// does no I/O and takes no lock.
type Snapshot struct {
	cluster  *core.Cluster
	revision uint64
	tree     *tree
	merged   pmap.Map[*node]    // By path, the records that are stored in buckets.
	holders  pmap.Map[*reports] // By resource.
	// routable is kept from snapshot to snapshot until its members change, and is
	// made only if a replica table asks.
	routable      func() map[string]bool
	externalViews Set[*helix.View] // At hand for lookups.
}

// next returns the snapshot of a newer tree, at the cost of what changed.
func (s *Snapshot) next(t *tree) *Snapshot {
	n := *s
	n.revision++
	n.tree = t
	reporters := map[string]bool{}
	for _, path := range n.changes(s) {
		if head := t.Node(path); head != nil && head.Value.bucketed() {
			n.merged = n.merged.Set(path, s.decoder().merge(t, path))
		} else {
			n.merged = n.merged.Delete(path)
		}
		if instance, ok := reporterOf(path); ok {
			reporters[instance] = true
		}
		dir, name := core.Split(path)
		if helix.Path(dir) == layout.InstanceConfigs && n.isRoutable(name) != s.isRoutable(name) {
			n.routable = nil
		}
	}
	for instance := range reporters {
		n.indexHolder(instance, s)
	}
	if n.routable == nil {
		n.routable = routableIn(n.InstanceConfigs().dir.Nodes)
	}
	n.externalViews = newSet(&n, layout.ExternalViews, pickView)
	return &n
}

func (s *Snapshot) decoder() decoder { return decoder{cluster: s.cluster} }

// with returns the same records under another freshness.
func (s *Snapshot) with(freshness watch.Freshness) *Snapshot {
	t := *s.tree
	t.Freshness = freshness
	n := *s
	n.tree = &t
	return &n
}

// Cluster returns the cluster's Helix name.
func (s *Snapshot) Cluster() string { return s.cluster.Name() }

// Revision returns a number that grows with each snapshot of one spectator.
func (s *Snapshot) Revision() uint64 { return s.revision }

// Has reports whether topics have been read in full. Of another topic a snapshot
// may hold a part, or nothing.
func (s *Snapshot) Has(topics ...Topic) bool {
	for _, t := range topics {
		for _, w := range t.wants {
			if !s.tree.Has(w) {
				return false
			}
		}
	}
	return true
}

// Stale reports whether the spectator has stopped following ZooKeeper since it
// made this snapshot, or cannot read all of it. Like Age and Err, it is judged
// at the time of the call.
func (s *Snapshot) Stale() bool { return s.Age() > 0 }

// Age returns for how long the snapshot has been stale, counted from the last
// sign of life from ZooKeeper. It is 0 for a fresh one.
func (s *Snapshot) Age() time.Duration {
	age, _ := s.tree.Staleness()
	return age
}

// Err returns why the snapshot is stale, or nil.
func (s *Snapshot) Err() error {
	_, err := s.tree.Staleness()
	if errors.Is(err, watch.ErrUnread) {
		return helix.ErrNotReady
	}
	return err
}

// SessionTimeout returns that of the session that read the snapshot, or 0 if
// none did.
func (s *Snapshot) SessionTimeout() time.Duration { return s.tree.SessionTimeout() }

// Changes yields, in order, the paths of the records and child lists that differ
// from those of an earlier snapshot, which may be nil. It costs what changed.
func (s *Snapshot) Changes(since *Snapshot) iter.Seq[helix.Path] {
	return func(yield func(helix.Path) bool) {
		for _, path := range s.changes(since) {
			if !yield(helix.Path(path)) {
				return
			}
		}
	}
}

func (s *Snapshot) changes(since *Snapshot) []string {
	if since == nil {
		since = &Snapshot{tree: &tree{}}
	}
	paths := s.tree.Changes(since.tree)
	for i, path := range paths {
		// Of Helix's own records, only those in buckets have children.
		if parent, _ := core.Split(path); kindOf(parent) != otherKind {
			paths[i] = parent
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
