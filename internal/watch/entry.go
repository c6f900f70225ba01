package watch

import (
	"slices"

	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/zk/zkconn"
)

// A key is one thing that ZooKeeper can watch: a directory's child list, or the data
// of one of its children.
type key struct {
	dir  string // relative to the cache's root
	name string // empty for a list
	list bool
}

func listKey(path string) key { return key{dir: path, list: true} }

func dataKey(path string) key {
	dir, name := core.Split(path)
	return key{dir: dir, name: name}
}

func (k key) path() string { return core.Join(k.dir, k.name) }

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

// An entry is what the cache knows of one key, however many want it. A large table
// has one for each segment, so it is kept small.
type entry[V any] struct {
	dir    *directory[V]
	name   string
	claims []claim[V] // empty only once the entry has been dropped
	stamp  stamp      // of the last read that succeeded
	list   bool
	mode   watchMode // the highest that any claim has asked for
	whole  bool      // whether any claim has asked for a value that is not abridged
	armed  bool      // whether a read may have left it a watch of its own
	// attempted tells that it has been read, or that a read has failed for a reason other
	// than a lost connection. Either way, nobody waits for it any longer.
	attempted bool
}

func (e *entry[V]) key() key { return key{dir: e.dir.path, name: e.name, list: e.list} }

func (e *entry[V]) path() string { return e.key().path() }

// dropped reports whether the entry has left the graph. Lists of work may still point to it.
func (e *entry[V]) dropped() bool { return len(e.claims) == 0 }

// needsOwnWatch reports whether a read of the entry has to set a watch.
func (e *entry[V]) needsOwnWatch() bool {
	return e.list || e.mode != unwatched && !e.dir.covered
}

// lacksWatchFor reports whether an earlier read has left the entry without a watch that mode calls for.
func (e *entry[V]) lacksWatchFor(mode watchMode) bool {
	if !e.attempted || mode <= e.mode {
		return false
	}
	return e.mode == unwatched || e.stamp.missing()
}

// removeClaim removes one claim that is equal to c.
func (e *entry[V]) removeClaim(c claim[V]) {
	i := slices.Index(e.claims, c)
	e.claims = slices.Concat(e.claims[:i], e.claims[i+1:]) // Other entries may share the slice.
}

// A claim is one reason to keep an entry: a rule that applies to it on behalf of a
// subscriber's want. What the claim has brought in is not stored, since it follows from
// the rule and the entry's content in the graph's tree.
type claim[V any] struct {
	rule *Rule[V]
	root *rootWant[V]
}

// further returns what a claim on an entry's data brings in while that is node, which may be nil.
func (c claim[V]) further(e *entry[V], node *Node[V]) []Want[V] {
	if c.rule.Then == nil || node == nil || node.Missing || node.Err != nil {
		return nil
	}
	return c.rule.Then(e.path(), c.root.want.Arg, node.Value)
}

// A rootWant is a want that some subscription has, as opposed to one that a rule brought in.
type rootWant[V any] struct {
	want Want[V]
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
	// size is that of the node's data.
	size int32
}

var missingStamp = stamp{zxid: -1}

func (s stamp) missing() bool { return s == missingStamp }

// stampOf returns the entry's stamp without its sum.
func (e *entry[V]) stampOf(stat zkconn.Stat) stamp {
	s := stamp{zxid: stat.Mzxid, size: stat.DataLength}
	if e.list {
		s.zxid = stat.Pzxid
	}
	return s
}
