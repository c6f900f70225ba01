package spectator

import (
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
)

// merge returns the head at path as if its buckets were stored in it. It is dated by
// the last change to any of them, and is not ready until all have been read. It decodes
// nothing: each bucket already has its head's form, whose memory the whole shares.
func (d decoder) merge(t *tree, path string) *node {
	merged := *t.Node(path)
	head := merged.Value
	merged.Value = value{}
	dir := t.Dir(path)
	if dir.Listing == nil {
		merged.Err = d.readError(path, helix.ErrNotReady)
		return &merged
	}
	var buckets []*value
	for _, name := range dir.Listing.Names {
		bucket, known := dir.Nodes.Get(name)
		if !known {
			merged.Err = d.readError(core.Join(path, name), helix.ErrNotReady)
			return &merged
		}
		if bucket.Missing { // It has gone since it was listed.
			continue
		}
		merged.Mtime = max(merged.Mtime, bucket.Mtime)
		if bucket.Err != nil {
			merged.Err = bucket.Err
			return &merged
		}
		buckets = append(buckets, &bucket.Value)
	}
	merged.Value = withBuckets(head, buckets)
	return &merged
}

func withBuckets(head value, buckets []*value) value {
	switch form := head.form.(type) {
	case *helix.View:
		return value{form: form.WithBuckets(formsOf[helix.View](buckets))}
	case *helix.IdealState:
		return value{form: form.WithBuckets(formsOf[helix.IdealState](buckets))}
	}
	whole := &backing{data: head.backing.data, buckets: make([]*backing, len(buckets))}
	whole.nearLimit = head.backing.nearLimit
	for i, bucket := range buckets {
		whole.buckets[i] = bucket.backing
	}
	return value{form: pickState(&head).WithBuckets(formsOf[helix.CurrentState](buckets)), backing: whole}
}

func formsOf[T any](values []*value) []*T {
	forms := make([]*T, len(values))
	for i, v := range values {
		forms[i] = formOf[T](v)
	}
	return forms
}
