package watch

import "github.com/strand/strand/internal/zk/zkconn"

// A key is one thing that ZooKeeper can watch: a node's data or its child list.
type key struct {
	path string // relative to the cache's root
	list bool
}

// A watchMode says when an entry has a watch. Each mode covers the ones before it.
type watchMode uint8

const (
	// unwatched is for a node that never changes.
	unwatched watchMode = iota
	// watchWhileExists is for a listed child: its parent's list tells when it comes back.
	watchWhileExists
	// watchAlways also watches for a missing node, at the cost of a watch that may never fire.
	watchAlways
)

// An entry is what the cache knows of one key, however many want it.
type entry[V any] struct {
	key
	mode watchMode // the highest that any claim has asked for
	// attempted tells that it has been read, or that a read has failed for a reason other
	// than a lost connection. Either way, nobody waits for it any longer.
	attempted bool
	stamp     stamp       // of the last read that succeeded
	claims    []*claim[V] // empty only once the entry has been dropped
}

// dropped reports whether the entry has left the graph. Lists of work may still point to it.
func (e *entry[V]) dropped() bool { return len(e.claims) == 0 }

// lacksWatchFor reports whether an earlier read has left the entry without a watch that mode calls for.
func (e *entry[V]) lacksWatchFor(mode watchMode) bool {
	if !e.attempted || mode <= e.mode {
		return false
	}
	return e.mode == unwatched || e.stamp.missing()
}

// A claim is one reason to keep an entry. The claims of a subscriber's want form a tree.
type claim[V any] struct {
	rule     *Rule[V]
	entry    *entry[V]
	root     *rootWant[V]
	children map[string]*claim[V] // what rule.Child brings in, by name
	further  []*claim[V]          // what rule.Then brings in, in its order
}

func (c *claim[V]) isFor(w Want[V]) bool { return c.rule == w.Rule && c.entry.path == w.Path }

// A rootWant is a want that some subscription has, as opposed to one that a rule brought in.
type rootWant[V any] struct {
	want  Want[V]
	claim *claim[V]
	// unattempted counts its claims, at any depth, on entries that have not been attempted.
	unattempted int
	// loaded is set for good when that count first reaches zero. Until then, new entries
	// wait in backlog, and changes are reported to no subscriber.
	loaded  bool
	backlog []*entry[V]
}

// A stamp tells one state of a key from another.
type stamp struct {
	// zxid is that of the last change, and -1 for a missing node. It means
	// nothing to another session, which may be with a rebuilt ensemble.
	zxid int64
	// sum is a hash of the data and its metadata. It spares decoding what a new session
	// reads again unchanged. It is 0 for a list.
	sum uint64
	// large tells that the data is too big to read just for a comparison.
	large bool
}

var missingStamp = stamp{zxid: -1}

func (s stamp) missing() bool { return s == missingStamp }

// stampOf returns the key's stamp without its sum.
func (k key) stampOf(stat zkconn.Stat) stamp {
	s := stamp{zxid: stat.Mzxid, large: stat.DataLength > smallNode}
	if k.list {
		s.zxid = stat.Pzxid
	}
	return s
}
