package znrecord

import (
	"slices"

	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/zk/zkconn"
)

// A Change is what is to become of one znode.
type Change struct {
	// Path is absolute.
	Path string
	// Data is nil if the node is to be deleted.
	Data   []byte
	Exists bool
}

// Op returns the operation that makes the change, whatever the node's version.
func (c Change) Op() zkconn.Op {
	switch {
	case c.Data == nil:
		return zkconn.DeleteOp(c.Path, zkconn.AnyVersion)
	case c.Exists:
		return zkconn.SetOp(c.Path, c.Data, zkconn.AnyVersion)
	default:
		return zkconn.CreateOp(c.Path, c.Data, zkconn.Persistent)
	}
}

// Take returns the changes that bring what is stored up to date, in the order of [Replace],
// and counts them as stored. If some node cannot be stored it fails, and takes nothing.
func (e *Encoder) Take() ([]Change, error) {
	if !e.head.dirty {
		return nil, nil
	}
	if err := e.fault(); err != nil {
		return nil, err
	}
	var written, deleted []Change
	for _, name := range core.SortedKeys(e.dirty) {
		bucket := e.dirty[name]
		path := e.bucketPath(name)
		if bucket.empty() {
			deleted = bucket.appendDeletion(deleted, path)
			continue
		}
		id := name
		if e.bucketsShareID {
			id = e.header.ID
		}
		change, err := e.encode(bucket, path, id)
		if err != nil {
			return nil, err
		}
		written = append(written, change)
	}
	head, err := e.encode(&e.head, e.path, e.header.ID)
	if err != nil {
		return nil, err
	}
	e.MarkStored()
	return inOrder(head, head.Exists, written, deleted), nil
}

// TakeDeletion returns the changes that delete all that is stored, and counts them as
// made. The fields stay, so the next [Encoder.Take] would create the record again.
func (e *Encoder) TakeDeletion() []Change {
	var deleted []Change
	for _, name := range core.SortedKeys(e.buckets) {
		deleted = e.buckets[name].appendDeletion(deleted, e.bucketPath(name))
	}
	deleted = e.head.appendDeletion(deleted, e.path)
	e.Rewrite(false, nil)
	return deleted
}

// Untake is told of those of the changes that were last taken which have not been made.
func (e *Encoder) Untake(unmade []Change) {
	e.head.dirty = true
	for _, change := range unmade {
		if change.Path == e.path {
			e.head.exists = change.Exists
			continue
		}
		_, name := core.Split(change.Path)
		if e.buckets[name] == nil {
			e.buckets[name] = new(node)
		}
		e.buckets[name].exists = change.Exists
		e.dirty[name] = e.buckets[name]
	}
}

// Rewrite is for a record of which something unknown is stored, as after a write that
// failed. Exists says whether there is a head, and children names its children. The next
// [Encoder.Take] writes every node, and deletes the children that are no buckets of it.
func (e *Encoder) Rewrite(exists bool, children []string) {
	e.head.exists = exists
	for _, bucket := range e.buckets {
		bucket.exists = false
	}
	for _, name := range children {
		if e.buckets[name] == nil {
			e.buckets[name] = new(node)
		}
		e.buckets[name].exists = true
	}
	e.markAllDirty()
}

// MarkStored counts the record as stored just as it is now, without encoding anything.
func (e *Encoder) MarkStored() {
	for name, bucket := range e.dirty {
		bucket.exists = true
		if bucket.empty() {
			delete(e.buckets, name)
		}
	}
	e.dirty = map[string]*node{} // Clearing a map would cost by the most that it ever held.
	e.head.exists = true
	e.head.dirty = false
}

// fault returns why some field cannot be stored, or nil if all can.
func (e *Encoder) fault() error {
	for _, err := range e.faults {
		return core.WriteError(e.path, err)
	}
	if e.bucketSize == 0 {
		return nil
	}
	for kind := range e.head.fields {
		for misfit := range e.head.fields[kind].all() {
			_, err := Bucket(misfit.name, e.bucketSize)
			return err
		}
	}
	return nil
}

func (e *Encoder) bucketPath(name string) string { return core.Join(e.path, core.Segment(name)) }

func (e *Encoder) encode(n *node, path, id string) (Change, error) {
	var begin core.JSON
	begin.BeginRecord(id, e.header.Simple)
	if begin.Err != nil {
		return Change{}, core.WriteError(path, begin.Err)
	}
	pieces := []core.Piece{core.Literal(begin.Out)}
	pieces = n.fields[mapField].appendPieces(pieces, e.pieceSize)
	pieces = append(pieces, core.Literal(core.AfterMaps))
	pieces = n.fields[listField].appendPieces(pieces, e.pieceSize)
	pieces = append(pieces, core.Literal(core.AfterLists+"}"))
	data, err := e.codec.Pack(path, &e.header, pieces)
	return Change{Path: path, Data: data, Exists: n.exists}, err
}

// appendDeletion appends the deletion of a node, unless it was never stored.
func (n *node) appendDeletion(changes []Change, path string) []Change {
	if !n.exists {
		return changes
	}
	return append(changes, Change{Path: path, Exists: true})
}

// inOrder puts the writes of a record that stays in the order that [Replace] explains.
func inOrder[W any](head W, headExists bool, written, deleted []W) []W {
	if !headExists {
		return slices.Concat([]W{head}, written)
	}
	return slices.Concat(written, []W{head}, deleted)
}
