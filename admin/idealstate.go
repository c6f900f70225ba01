package admin

import (
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/znrecord"
)

// A storedRecord is a record's own node, and its buckets if it has any.
type storedRecord struct {
	head    node
	buckets map[string]node // By name.
	// original is the whole record as it was read, or nil if there is none.
	original *helix.Record
	// merged begins as a copy of that, and is the caller's to change.
	merged *helix.Record
}

func newIdealState(resource, model string, mode helix.Mode) storedRecord {
	r := helix.NewRecord(resource)
	r.Simple = map[string]string{
		field.ModelRef:       model,
		field.RebalanceMode:  string(mode),
		field.IdealStateMode: oldModes[mode],
		field.Partitions:     "0",
		field.Replicas:       "0",
		field.Factory:        message.DefaultFactory,
	}
	return storedRecord{head: missing(layout.IdealStates.Child(resource)), merged: r}
}

func (t *txn) readIdealState(resource string) (storedRecord, error) {
	return t.readWhole(layout.IdealStates.Child(resource))
}

// readWhole reads a record that may lie in buckets.
func (t *txn) readWhole(path helix.Path) (storedRecord, error) {
	head, err := t.read(path)
	if err != nil {
		return storedRecord{}, err
	}
	s := storedRecord{head: head, buckets: map[string]node{}, original: head.record}
	if znrecord.InBuckets(head.record) {
		s.original = head.record.Clone()
	}
	list := func() ([]string, error) { return t.children(head.path) }
	read := func(name string) (*helix.Record, error) {
		bucket, err := t.read(head.path.Child(name))
		if err != nil {
			return nil, err
		}
		s.buckets[name] = bucket
		return bucket.record.Clone(), nil
	}
	if err := znrecord.MergeBuckets(s.original, list, read); err != nil {
		return storedRecord{}, err
	}
	s.merged = s.original.Clone()
	return s, nil
}

// readLeftovers adds to the stored buckets the children of a head that is not in buckets.
// A change that was given up halfway leaves such. They are no part of the record, but
// would become so if it went back into buckets and they were not replaced.
func (t *txn) readLeftovers(s storedRecord) error {
	names, err := t.children(s.head.path)
	if err != nil {
		return err
	}
	for _, name := range names {
		bucket, err := t.readOrNew(s.head.path.Child(name))
		if err != nil {
			return err
		}
		if !bucket.missing {
			s.buckets[name] = bucket
		}
	}
	return nil
}

// writeWhole writes the nodes that differ from the merged record.
//
// The head is rewritten whenever a bucket changes, even with the same bytes. Its
// version then puts the writers of different buckets in order.
func (t *txn) writeWhole(s storedRecord) error {
	entersBuckets := znrecord.InBuckets(s.merged) && !znrecord.InBuckets(s.head.record)
	if entersBuckets && s.head.stat.NumChildren > 0 {
		if err := t.readLeftovers(s); err != nil {
			return err
		}
	}
	parts, err := znrecord.Replace(s.head.path, !s.head.missing, slices.Sorted(maps.Keys(s.buckets)), s.merged)
	if err != nil {
		return err
	}
	unchangedBucket := func(part znrecord.Part) bool { return part.Path != s.head.path && s.holds(part) }
	parts = slices.DeleteFunc(parts, unchangedBucket)
	if onlyHead := len(parts) == 1; onlyHead && s.holds(parts[0]) {
		return nil
	}
	t.differences.note(Change{Path: s.head.path, Before: s.original, After: s.merged})
	for _, part := range parts {
		n := s.node(part)
		if part.Record == nil {
			t.remove(n.path, n.stat)
			continue
		}
		if err := t.put(n, s.record(part)); err != nil {
			return err
		}
	}
	return nil
}

// node returns a part's node as it was read.
func (s storedRecord) node(part znrecord.Part) node {
	_, name := core.Split(string(part.Path))
	switch {
	case part.Path == s.head.path:
		return s.head
	case part.Exists:
		return s.buckets[name]
	default:
		return missing(part.Path)
	}
}

// record returns what to store for a part. A bucket keeps whatever it has beside its fields.
func (s storedRecord) record(part znrecord.Part) *helix.Record {
	if part.Path == s.head.path || !part.Exists {
		return part.Record
	}
	r := *s.node(part).record
	r.Simple = part.Record.Simple
	r.Lists = part.Record.Lists
	r.Maps = part.Record.Maps
	return &r
}

// holds reports whether a part is stored already.
func (s storedRecord) holds(part znrecord.Part) bool {
	return part.Exists && part.Record != nil && s.record(part).Equal(s.node(part).record)
}

func hasPartition(r *helix.Record, partition string) bool {
	_, listed := r.Lists[partition]
	_, mapped := r.Maps[partition]
	return listed || mapped
}
