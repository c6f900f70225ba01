package controller

import (
	"context"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
)

// A keptRecord is what a view or a record of holders should say, kept encoded from one pass
// to the next. Whether it needs a write is always judged by the snapshot, never by what was
// written before.
type keptRecord struct {
	*znrecord.Encoder
	path helix.Path
	// inStep says that what is stored is what the encoder last gave, so that the buckets
	// which have changed since are all that there is to write.
	inStep     bool
	bucketSize int
}

func newKeptRecord(cluster *core.Cluster, dir helix.Path, resource string) keptRecord {
	path := dir.Child(resource)
	return keptRecord{Encoder: znrecord.NewEncoder(cluster.Codec(), layout.Abs(cluster, path), resource), path: path}
}

// setFields replaces the simple fields. A record that was in one node may have children left
// from earlier buckets. They would count again once it is in buckets, so it is rewritten then.
func (k *keptRecord) setFields(fields map[string]string) {
	bucketSize := rules.BucketSize(rules.FieldsOf(fields))
	if k.bucketSize == 0 && bucketSize > 0 {
		k.inStep = false
	}
	k.bucketSize = bucketSize
	k.SetSimple(fields)
}

// A presence is what a snapshot shows of a record's nodes.
type presence int

const (
	absent presence = iota
	inOneNode
	maybeInBuckets
)

// storeKept returns the operations that store a record which differs from what is stored.
// If they fail, the caller must clear inStep.
func (t *term) storeKept(ctx context.Context, k *keptRecord, stored presence) ([]zkconn.Op, error) {
	// An encoder with nothing new is wrong about what is stored.
	if !k.inStep || !k.Dirty() {
		children, err := t.prepareRewrite(ctx, k.path, stored)
		if err != nil {
			return nil, err
		}
		k.Rewrite(stored != absent, children)
	}
	changes, err := k.Take()
	k.inStep = err == nil
	ops := make([]zkconn.Op, len(changes))
	for i, change := range changes {
		ops[i] = change.Op()
	}
	return ops, err
}

// prepareRewrite makes sure of a new record's directory, or returns a stored one's children.
// Listing those costs a request, which a fail-over would wait for, so a record in one node is
// spared it. Children of a head that is not in buckets are no part of it.
func (t *term) prepareRewrite(ctx context.Context, path helix.Path, stored presence) (children []string, err error) {
	dir, _ := core.Split(string(path))
	switch {
	case stored == maybeInBuckets:
		children, _, err = t.fence.session.Children(ctx, layout.Abs(t.cluster, path))
	case stored == absent && helix.Path(dir) != layout.ExternalViews:
		err = t.makeDir(ctx, helix.Path(dir))
	}
	return children, err
}

// removeWithChildren returns the operations that delete a node and its children.
func (t *term) removeWithChildren(ctx context.Context, path helix.Path) ([]zkconn.Op, error) {
	children, _, err := t.fence.session.Children(ctx, layout.Abs(t.cluster, path))
	if err != nil {
		return nil, err
	}
	var ops []zkconn.Op
	for _, child := range children {
		ops = append(ops, t.fence.remove(path.Child(child)))
	}
	return append(ops, t.fence.remove(path)), nil
}

// makeDir creates one of the directories that Helix makes on demand.
func (t *term) makeDir(ctx context.Context, dir helix.Path) error {
	abs := layout.Abs(t.cluster, dir)
	if _, err := t.fence.session.Stat(ctx, abs); !isMissing(err) {
		return err
	}
	if parent, _ := core.Split(string(dir)); parent != "" {
		if err := t.makeDir(ctx, helix.Path(parent)); err != nil {
			return err
		}
	}
	// The writes of other resources are being prepared too, and may make it first.
	err := t.fence.commit(ctx, []zkconn.Op{zkconn.CreateOp(abs, nil, zkconn.Persistent)})
	return zkconn.Ignore(err, helix.ErrExists)
}
