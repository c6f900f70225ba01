package holders

import (
	"iter"
	"maps"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/pmap"
)

// An Index is an immutable [Table]. One that is made from another shares memory with it, so
// that their difference costs what changed. The zero value is empty.
type Index struct{ entries pmap.Sorted[Entry] }

// Index returns the table's entries as an Index.
func (t Table) Index() Index {
	edits := make([]pmap.Edit[Entry], 0, len(t))
	for partition, entry := range t {
		edits = append(edits, pmap.Edit[Entry]{Key: partition, Value: entry})
	}
	return Index{}.With(edits)
}

// With returns the index after some edits, whose keys are partitions.
func (x Index) With(edits []pmap.Edit[Entry]) Index { return Index{entries: x.entries.With(edits)} }

// Len returns the number of entries.
func (x Index) Len() int { return x.entries.Len() }

// Get returns a partition's entry.
func (x Index) Get(partition string) (Entry, bool) { return x.entries.Get(partition) }

// All yields the entries in the order of their partitions.
func (x Index) All() iter.Seq2[string, Entry] { return x.entries.All() }

// Changes yields, in order, the partitions whose entries differ from those of another index.
func (x Index) Changes(since Index) iter.Seq[string] {
	return x.entries.Diff(since.entries, Entry.Equal)
}

// Table returns the entries in a new table.
func (x Index) Table() Table { return maps.Collect(x.All()) }

// Record is [Table.Record].
func (x Index) Record(resource string, bucketSize int) *helix.Record {
	return record(x.All(), resource, bucketSize)
}

// Fields returns the simple fields of [Index.Record].
func (x Index) Fields(bucketSize int) map[string]string { return fields(x.All(), bucketSize) }

// A Reader is [Parse] for one version of a record after another, and reads only the entries
// that differ. The zero Reader has read none.
type Reader struct {
	last  *helix.IdealState
	index Index
}

// Read takes a record in the form in which a snapshot keeps it.
func (r *Reader) Read(stored *helix.IdealState) (Index, error) {
	if stored == r.last {
		return r.index, nil
	}
	if !stored.SameFields(r.last) {
		*r = Reader{} // Any entry may rest on those.
	}
	view := stored.View()
	p, err := newParser(view.Resource(), view.Fields())
	if err != nil {
		return Index{}, err
	}
	var edits []pmap.Edit[Entry]
	for partition := range stored.Changes(r.last) {
		entry, err := p.entry(partition, view.Replicas(partition).All(), stored.Preference(partition))
		if err != nil {
			return Index{}, err
		}
		name := strings.Clone(partition) // It shares memory with its version of the record.
		edits = append(edits, pmap.Edit[Entry]{Key: name, Value: entry, Delete: !view.Has(partition)})
	}
	*r = Reader{last: stored, index: r.index.With(edits)}
	return r.index, nil
}
