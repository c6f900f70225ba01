package admin

import (
	"errors"
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
)

// The simple fields of an ideal state.
const (
	modelField      = "STATE_MODEL_DEF_REF"
	modeField       = "REBALANCE_MODE"
	oldModeField    = "IDEAL_STATE_MODE"
	partitionsField = "NUM_PARTITIONS"
	replicasField   = "REPLICAS"
	enabledField    = "HELIX_ENABLED"
	tagField        = "INSTANCE_GROUP_TAG"
	minActiveField  = "MIN_ACTIVE_REPLICAS"
	delayField      = "REBALANCE_DELAY"

	anyLiveInstance = "ANY_LIVEINSTANCE"
)

// oldModes holds the modes that Strand can place, by their older names.
var oldModes = map[helix.Mode]string{helix.FullAuto: "AUTO_REBALANCE", helix.SemiAuto: "AUTO", helix.Customized: "CUSTOMIZED"}

// A storedIdealState is an ideal state's own node, and its buckets if it has any.
type storedIdealState struct {
	head    node
	buckets map[string]node
	// Merged is the caller's to change.
	merged *helix.Record
}

func newIdealState(resource, model string, mode helix.Mode) storedIdealState {
	r := helix.NewRecord(resource)
	r.Simple = map[string]string{
		modelField: model, modeField: string(mode), oldModeField: oldModes[mode],
		partitionsField: "0", replicasField: "0", "STATE_MODEL_FACTORY_NAME": "DEFAULT",
	}
	return storedIdealState{head: missing(layout.IdealStates.Child(resource)), merged: r}
}

func (t *txn) readIdealState(resource string) (storedIdealState, error) {
	head, err := t.read(layout.IdealStates.Child(resource))
	if err != nil {
		return storedIdealState{}, err
	}
	s := storedIdealState{head: head, buckets: map[string]node{}, merged: head.record.Clone()}
	if head.record.Int(layout.BucketSizeField, 0) <= 0 {
		return s, nil
	}
	names, err := t.children(head.path)
	if err != nil {
		return s, err
	}
	for _, name := range names {
		bucket, err := t.read(head.path.Child(name))
		if errors.Is(err, helix.ErrNotFound) {
			continue
		}
		if err != nil {
			return s, err
		}
		s.buckets[name] = bucket
		layout.MergeBucket(s.merged, bucket.record.Clone())
	}
	return s, nil
}

// writeIdealState writes the nodes that differ from the merged record.
func (t *txn) writeIdealState(s storedIdealState) error {
	head, buckets, err := layout.SplitBuckets(s.merged)
	if err != nil {
		return err
	}
	before := len(t.writes)
	if s.head.missing {
		if err := t.write(s.head, head); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(buckets)) {
		n, ok := s.buckets[name]
		if !ok {
			n = missing(s.head.path.Child(name))
		}
		if err := t.edit(n, func(r *helix.Record) error {
			r.Simple, r.Lists, r.Maps = buckets[name].Simple, buckets[name].Lists, buckets[name].Maps
			return nil
		}); err != nil {
			return err
		}
	}
	for name, n := range s.buckets {
		if buckets[name] == nil {
			t.remove(n.path, n.version)
		}
	}
	if s.head.missing {
		return nil
	}
	if len(t.writes) > before {
		// Rewriting the head with any bucket puts writers of different buckets in order.
		s.head.record = helix.NewRecord("")
	}
	return t.write(s.head, head)
}

// parseIdealState gives a record the reading that every other role has of it.
func parseIdealState(r *helix.Record) (*helix.IdealState, error) {
	data, err := r.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return helix.ParseIdealState(data)
}

func hasPartition(r *helix.Record, partition string) bool {
	_, listed := r.Lists[partition]
	_, mapped := r.Maps[partition]
	return listed || mapped
}
