package spectator

import (
	"time"

	"github.com/strand/strand/helix"
)

// Supposing returns the snapshot that there would be if some records were stored now, by
// their paths within the cluster. Each is whole, whatever its BUCKET_SIZE, and nil stands
// for its deletion. Nothing is written.
func (s *Snapshot) Supposing(records map[helix.Path]*helix.Record) *Snapshot {
	if len(records) == 0 {
		return s
	}
	now := time.Now().UnixMilli()
	nodes := make(map[string]*node, len(records))
	for path, r := range records {
		nodes[string(path)] = supposedNode(string(path), r, s.tree.Node(string(path)), now)
	}
	return s.next(s.tree.With(nodes))
}

// supposedNode returns what the write of a record makes of a node, which may be nil.
func supposedNode(path string, r *helix.Record, stored *node, now int64) *node {
	if r == nil {
		return &node{Missing: true}
	}
	n := &node{Ctime: now, Mtime: now}
	if stored != nil && !stored.Missing {
		n.Ctime = stored.Ctime
		n.Version = stored.Version + 1
	}
	if k, _ := formKind(path); k != otherKind {
		json, _ := r.MarshalJSON() // It never fails.
		n.Value.form, n.Err = parseKind(k, json, 0, value{})
	}
	n.Value.backing = &backing{whole: r.Clone()}
	return n
}
