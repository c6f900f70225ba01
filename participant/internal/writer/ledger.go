package writer

import (
	"maps"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/participant/internal/replica"
)

// A ledger is the records that a session alone writes: its current states and
// warm-ups. It holds them whole, so any number of changes to one record cost one
// write and no read. It does no I/O, and its owner locks it.
type ledger struct {
	// records is by path. One without partitions stays only until the next take.
	records map[string]*resourceRecord
	// dirty is those of the records that have a dirty node.
	dirty map[string]*resourceRecord
}

// A resourceRecord is one resource's record, in one node or in buckets beneath it.
type resourceRecord struct {
	path       string
	header     replica.Header
	bucketSize int // Or 0, and then the entries are in head.
	partitions int // The entries of all nodes together.
	head       node
	buckets    map[string]*node // By name.
}

// A node is one znode of a record.
type node struct {
	entries map[string]map[string]string // By partition. An entry is replaced, never changed.
	// exists is whether the znode is there, once all that was taken has been stored.
	exists bool
	// dirty is whether it has changed since it was last taken.
	dirty bool
}

// An update is what to make of one znode.
type update struct {
	path string
	// recordPath is path, or its parent for a bucket.
	recordPath string
	// content is nil for a node to delete.
	content *helix.Record
	// exists is whether the node should be there already.
	exists bool
}

func newLedger() ledger {
	return ledger{records: map[string]*resourceRecord{}, dirty: map[string]*resourceRecord{}}
}

// set replaces a partition's entry. It asks for a header only if the record is new.
// It fails if the record is in buckets, and the partition's name fits none.
func (l *ledger) set(path, partition string, entry map[string]string, newHeader func() replica.Header) error {
	r := l.records[path]
	if r == nil {
		header := newHeader()
		r = &resourceRecord{
			path:       path,
			header:     header,
			bucketSize: rules.BucketSize(rules.FieldsOf(header)),
			buckets:    map[string]*node{},
		}
	}
	n, err := r.nodeOf(partition)
	if err != nil {
		return err
	}
	if n.entries == nil {
		n.entries = map[string]map[string]string{}
	}
	if _, present := n.entries[partition]; !present {
		r.partitions++
	}
	n.entries[partition] = entry
	l.records[path] = r
	l.markDirty(r, n)
	return nil
}

// remove deletes a partition's entry, if there is one.
func (l *ledger) remove(path, partition string) {
	r := l.records[path]
	if r == nil {
		return
	}
	n, err := r.nodeOf(partition)
	if err != nil {
		return // It fits no bucket, so it was never set.
	}
	if _, present := n.entries[partition]; !present {
		return
	}
	delete(n.entries, partition)
	r.partitions--
	l.markDirty(r, n)
}

func (l *ledger) markDirty(r *resourceRecord, n *node) {
	n.dirty = true
	// The head is rewritten with each bucket, for readers that watch only it.
	r.head.dirty = true
	l.dirty[r.path] = r
}

// markAllDirty has the next take return the whole of a record again.
func (l *ledger) markAllDirty(path string) {
	r := l.records[path]
	if r == nil {
		return
	}
	l.markDirty(r, &r.head)
	for _, bucket := range r.buckets {
		bucket.dirty = true
	}
}

// take returns what has changed since the last call, in an order that can be
// written: a head is created before its buckets, and deleted after them.
func (l *ledger) take() []update {
	var updates []update
	for path, r := range l.dirty {
		if r.partitions > 0 {
			updates = r.appendWrite(updates, path, &r.head)
		}
		for name, bucket := range r.buckets {
			if len(bucket.entries) > 0 {
				updates = r.appendWrite(updates, core.Join(path, name), bucket)
				continue
			}
			updates = r.appendDeletion(updates, core.Join(path, name), bucket)
			delete(r.buckets, name)
		}
		if r.partitions == 0 {
			updates = r.appendDeletion(updates, path, &r.head)
			delete(l.records, path)
		}
	}
	clear(l.dirty)
	return updates
}

// nodeOf returns the node that a partition belongs in, which may be a new bucket.
func (r *resourceRecord) nodeOf(partition string) (*node, error) {
	if r.bucketSize == 0 {
		return &r.head, nil
	}
	name, err := znrecord.Bucket(partition, r.bucketSize)
	if err != nil {
		return nil, err
	}
	if r.buckets[name] == nil {
		r.buckets[name] = new(node)
	}
	return r.buckets[name], nil
}

// appendWrite appends a node's content if it is dirty, and counts it as stored.
func (r *resourceRecord) appendWrite(updates []update, path string, n *node) []update {
	if !n.dirty {
		return updates
	}
	// Java's participants give buckets the resource's id too.
	_, resource := core.Split(r.path)
	// The entries are copied since they are encoded without the lock.
	content := &helix.Record{ID: resource, Simple: r.header, Maps: maps.Clone(n.entries)}
	updates = append(updates, update{path: path, recordPath: r.path, content: content, exists: n.exists})
	n.exists = true
	n.dirty = false
	return updates
}

// appendDeletion appends the deletion of a node, unless it was never stored.
func (r *resourceRecord) appendDeletion(updates []update, path string, n *node) []update {
	if !n.exists {
		return updates
	}
	return append(updates, update{path: path, recordPath: r.path, exists: true})
}
