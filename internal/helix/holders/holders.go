// Package holders is the record of which instances hold a current copy of each
// partition of a resource. Strand's controller keeps it, an operator who accepts a
// loss edits it, and participants read it.
//
// The controller stores a change before it sends any transition that rests on it. So
// a copy that the record does not mark is certain not to serve before it has been
// loaded again, and a leader may acknowledge a write without it.
package holders

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules/field"
)

// Dir has a record for each resource that keeps data on its instances' disks.
const Dir = layout.PropertyStore + "/" + layout.Own + "/HOLDERS"

// Path returns where a resource's record lies.
func Path(resource string) helix.Path { return Dir.Child(resource) }

const (
	formatField = "FORMAT_VERSION"
	format      = "1"

	// restoredKey is in the map of each partition that has an [Entry.Restored]. No instance's
	// name has a slash. They share one list of instances, which is JSON in instancesField.
	restoredKey    = "STRAND/RESTORED"
	instancesField = "RESTORED_INSTANCES"
)

// A Mark says what is known of one instance's copy.
type Mark string

// The marks. A copy with none is stale, or was never made.
const (
	// First is a copy of a new partition, which is to start empty. It may have begun
	// to serve without the controller's having heard so.
	First Mark = "FIRST"
	// Current is a copy without which the partition has not served.
	Current Mark = "CURRENT"
	// Copying is being made, or brought up to date, from a copy that serves.
	Copying Mark = "COPYING"
	// Void was being made when no copy served any longer. Whatever its handler says,
	// it may lack data, so it goes back to its initial state.
	Void Mark = "VOID"
)

// An Entry is what is known of one partition. Once it is in a [Table] it is not changed.
type Entry struct {
	// Marks is by instance.
	Marks map[string]Mark
	// Former holds the instances whose copies were once current, the latest first.
	Former []string
	// Restored is nil unless the entry comes from a dump, and has not been confirmed since.
	// The partition may have gone on after the dump was taken, so the marks prove nothing.
	Restored *Restored
}

// Restored is what the entries of one table that come from a dump have in common.
type Restored struct {
	// Instances were running when the dump was taken, so any may have a later copy. It is sorted.
	Instances []string
}

func (r *Restored) same(other *Restored) bool {
	return r == other || (r != nil && other != nil && slices.Equal(r.Instances, other.Instances))
}

// Witnesses returns the instances that must all be live before an entry that comes from a
// dump can be confirmed, sorted. Any other entry has none.
func (e Entry) Witnesses() []string {
	if e.Restored == nil {
		return nil
	}
	witnesses := slices.Concat(e.Restored.Instances, e.With(First, Current, Copying))
	slices.Sort(witnesses)
	return slices.Compact(witnesses)
}

// With returns the instances that have one of some marks, sorted.
func (e Entry) With(marks ...Mark) []string {
	var instances []string
	for instance, mark := range e.Marks {
		if slices.Contains(marks, mark) {
			instances = slices.Grow(instances, len(e.Marks)-len(instances))
			instances = append(instances, instance)
		}
	}
	slices.Sort(instances)
	return instances
}

// Has reports whether any copy has a mark.
func (e Entry) Has(mark Mark) bool {
	for _, given := range e.Marks {
		if given == mark {
			return true
		}
	}
	return false
}

// New reports whether the partition is known to have no data.
func (e Entry) New() bool { return !e.Has(Current) && e.Restored == nil }

// GoOnFrom returns the entry once the loss of its current copies has been accepted. The
// copy on one instance is current in their place, or with "" the partition is new again.
func (e Entry) GoOnFrom(instance string) Entry {
	givenUp := e.With(Current, First)
	next := Entry{Marks: map[string]Mark{}, Former: slices.Concat(givenUp, e.Former)}
	for _, other := range e.With(Copying, Void) {
		next.Marks[other] = Void
	}
	if instance != "" {
		next.Marks[instance] = Current
		next.Former = slices.DeleteFunc(next.Former, func(former string) bool { return former == instance })
	}
	return next
}

// Equal reports whether two entries say the same.
func (e Entry) Equal(other Entry) bool {
	return e.Restored.same(other.Restored) && maps.Equal(e.Marks, other.Marks) && slices.Equal(e.Former, other.Former)
}

// A Table is one resource's entries, by partition.
type Table map[string]Entry

// Equal reports whether two tables say the same.
func (t Table) Equal(other Table) bool { return maps.EqualFunc(t, other, Entry.Equal) }

// Parse reads a record whose buckets have been merged. Its errors are
// [helix.ErrBadRecord]: a record that is not understood must not pass for an empty one.
func Parse(r *helix.Record) (Table, error) {
	p, err := newParser(r.ID, r.Simple)
	if err != nil {
		return nil, err
	}
	table := make(Table, len(r.Maps))
	for partition, stored := range r.Maps {
		table[partition], err = p.entry(partition, maps.All(stored), r.Lists[partition])
		if err != nil {
			return nil, err
		}
	}
	return table, nil
}

// A parser reads the entries of one record.
type parser struct {
	resource string
	restored *Restored
}

func newParser(resource string, simple map[string]string) (parser, error) {
	if stored := simple[formatField]; stored != format {
		return parser{}, fmt.Errorf("%w: the holders of %q have format %q, and this build reads %s",
			helix.ErrBadRecord, resource, stored, format)
	}
	restored := new(Restored)
	if list, has := simple[instancesField]; has {
		if err := json.Unmarshal([]byte(list), &restored.Instances); err != nil {
			const problem = "%w: %s of the holders of %q: %w"
			return parser{}, fmt.Errorf(problem, helix.ErrBadRecord, instancesField, resource, err)
		}
	}
	return parser{resource: resource, restored: restored}, nil
}

func (p parser) entry(partition string, stored iter.Seq2[string, string], former []string) (Entry, error) {
	entry := Entry{Marks: map[string]Mark{}, Former: former}
	for instance, text := range stored {
		if instance == restoredKey {
			entry.Restored = p.restored
			continue
		}
		mark := Mark(text)
		if !slices.Contains([]Mark{First, Current, Copying, Void}, mark) {
			return Entry{}, fmt.Errorf("%w: the holders of %q mark %q on %q as %q",
				helix.ErrBadRecord, p.resource, partition, instance, text)
		}
		entry.Marks[instance] = mark
	}
	return entry, nil
}

// Record returns the table as it is stored, or nil if it is empty. A resource whose
// other records lie in buckets is too large for one node here too, so this takes its
// bucket size, which is 0 for none.
func (t Table) Record(resource string, bucketSize int) *helix.Record {
	return record(maps.All(t), resource, bucketSize)
}

func record(entries iter.Seq2[string, Entry], resource string, bucketSize int) *helix.Record {
	r := helix.NewRecord(resource)
	r.Simple = fields(entries, bucketSize)
	for partition, entry := range entries {
		r.Maps[partition] = entry.Stored()
		if len(entry.Former) > 0 {
			r.Lists[partition] = entry.Former
		}
	}
	if len(r.Maps) == 0 {
		return nil
	}
	return r
}

func fields(entries iter.Seq2[string, Entry], bucketSize int) map[string]string {
	simple := map[string]string{formatField: format}
	if bucketSize > 0 {
		simple[field.BucketSize] = strconv.Itoa(bucketSize)
	}
	for _, entry := range entries {
		if entry.Restored != nil {
			list, _ := json.Marshal(entry.Restored.Instances) // Names are valid UTF-8.
			simple[instancesField] = string(list)
			break
		}
	}
	return simple
}

// Stored returns the entry's map field. Its list field is Former, unless that is empty.
func (e Entry) Stored() map[string]string {
	marks := make(map[string]string, len(e.Marks))
	for instance, mark := range e.Marks {
		marks[instance] = string(mark)
	}
	if e.Restored != nil {
		marks[restoredKey] = "true"
	}
	return marks
}
