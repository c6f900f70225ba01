package controller

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
)

// A view follows how one stored view differs from what it should be. It does no I/O.
//
// A partition should have its entry in behind, if that has one, and else what stored shows.
// The encoder holds the same. So only the partitions that change on one side or the other
// are ever compared, and a write that fails or is overwritten leaves the view behind.
type view struct {
	keptRecord
	// stored is as the last snapshot had it, or nil if it was missing or unreadable.
	stored   *helix.View
	presence presence
	behind   map[string]map[string]string // By partition. A nil entry is to be deleted.
	// content is what the entries were last taken from.
	content
	reducing

	// urgent says that a write is not to wait for the pause after the last one.
	urgent  bool
	written time.Time
}

// A content is what a view should hold.
type content struct {
	// fields is nil if there is to be no view.
	fields map[string]string
	// entry returns a partition's states by instance, or nil for none.
	entry func(partition string) map[string]string
	// Either plan tells which partitions there are, or else partitions does.
	plan       *planner.Result
	partitions iter.Seq[string]
	// mayWait reports whether a replica's change of state may be shown late. It is nil if none may.
	mayWait func(partition, from, to string) bool
	// worth says which replicas stay if the view has to be reduced. It is nil if it may not be.
	worth planner.Worth
}

// contentOf returns the content of a whole record, which is nil for no view.
func contentOf(r *helix.Record) content {
	if r == nil {
		return content{}
	}
	entry := func(partition string) map[string]string { return r.Maps[partition] }
	return content{fields: r.Simple, entry: entry, partitions: slices.Values(slices.Sorted(maps.Keys(r.Maps)))}
}

// follow takes in what a snapshot has. That must show the view's last write, if it landed.
func (v *view) follow(stored *helix.View, p presence) {
	for partition := range stored.Changes(v.stored) {
		wanted, wasBehind := v.behind[partition]
		if !wasBehind {
			wanted = entryOf(v.stored.Replicas(partition))
		}
		if shows(stored.Replicas(partition), wanted) {
			delete(v.behind, partition)
			continue
		}
		v.noteBehind(partition, wanted)
		v.inStep = false // Someone else has written it.
	}
	v.stored = stored
	v.presence = p
	if len(v.behind) == 0 {
		v.behind = nil // An empty map would cost by the most that it ever held.
		v.urgent = false
	} else if !v.Dirty() {
		v.inStep = false // The last write has been undone, or a stray bucket hides it.
	}
}

// update takes in what the view should now hold.
func (v *view) update(c content) {
	partitions := v.mayDiffer(c)
	v.content = c
	v.setFields(c.fields)
	for _, partition := range partitions {
		entry := c.entry(partition)
		shown := v.stored.Replicas(partition)
		v.SetMap(partition, entry)
		if shows(shown, entry) {
			delete(v.behind, partition)
			continue
		}
		v.noteBehind(partition, entry)
		v.urgent = v.urgent || !c.entryMayWait(partition, shown, entry)
	}

	switch {
	case v.upToDate():
		v.MarkStored()
		v.inStep = true
	case v.stored == nil:
		v.inStep = false
	}
}

// mayDiffer returns the partitions whose entries in c may not be the ones that the view has.
func (v *view) mayDiffer(c content) []string {
	if c.plan != nil && v.plan != nil {
		return slices.Collect(c.plan.Changes(v.plan))
	}
	if c.plan != nil {
		c.partitions = c.plan.Changes(nil)
	}
	partitions := slices.Collect(c.partitions)
	listed := len(partitions)
	for _, known := range []iter.Seq[string]{v.stored.Changes(nil), maps.Keys(v.behind)} {
		for partition := range known {
			if _, found := slices.BinarySearch(partitions[:listed], partition); !found {
				partitions = append(partitions, partition)
			}
		}
	}
	return partitions
}

func (v *view) noteBehind(partition string, entry map[string]string) {
	if v.behind == nil {
		v.behind = map[string]map[string]string{}
	}
	v.behind[partition] = entry
}

func (v *view) upToDate() bool {
	// The lengths tell a partition that is stored with no replicas from one that is not stored.
	return len(v.behind) == 0 && v.stored.Len() == v.Len() && v.hasFields()
}

func (v *view) hasFields() bool { return v.stored != nil && maps.Equal(v.stored.Fields(), v.fields) }

// due returns when a view that is not up to date is to be written.
func (v *view) due() time.Time {
	if v.urgent || !v.inStep || !v.hasFields() {
		return v.written
	}
	return v.written.Add(rules.ViewPause(v.Len()))
}

func (c content) entryMayWait(partition string, shown helix.Replicas, entry map[string]string) bool {
	if c.mayWait == nil {
		return false
	}
	for instance, state := range shown.All() {
		if !c.mayWait(partition, state, entry[instance]) {
			return false
		}
	}
	for instance, state := range entry {
		if !c.mayWait(partition, shown.State(instance), state) {
			return false
		}
	}
	return true
}

func entryOf(replicas helix.Replicas) map[string]string {
	if replicas.Len() == 0 {
		return nil
	}
	return maps.Collect(replicas.All())
}

func shows(replicas helix.Replicas, entry map[string]string) bool {
	for instance, state := range replicas.All() {
		if wanted, has := entry[instance]; !has || wanted != state {
			return false
		}
	}
	return replicas.Len() == len(entry)
}
