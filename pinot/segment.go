package pinot

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/strand/strand/helix"
)

// A SegmentStatus says how far a realtime segment has come.
type SegmentStatus string

// The statuses of a realtime segment.
const (
	SegmentInProgress SegmentStatus = "IN_PROGRESS"
	SegmentCommitting SegmentStatus = "COMMITTING"
	SegmentDone       SegmentStatus = "DONE"
	SegmentUploaded   SegmentStatus = "UPLOADED"
)

// A Segment is a segment's metadata. Times are in milliseconds since the epoch,
// and the zero value of each field means unknown.
type Segment struct {
	Name string
	// Start and End bound the time column, both inclusive. If only one of them is
	// stored, the other is -1. Finer times are rounded down, so rows may lie
	// anywhere in End's millisecond.
	Start, End int64
	// Docs counts the rows. Empty tells a count of 0 from an unknown one.
	Docs  int64
	Empty bool

	Created, Pushed, Refreshed int64
	// Status is "" for an offline segment.
	Status SegmentStatus
	// Partitions is sorted by column.
	Partitions []SegmentPartitions
}

// SegmentPartitions says which partitions of one column a segment holds.
type SegmentPartitions struct {
	Column       string
	Partitioning Partitioning
	// IDs is sorted. If it is empty the segment may hold any, as when it is stored with
	// ranges that cover more than about 128 partitions.
	IDs []int
}

// Range returns the times that the segment may hold. If its own are missing,
// negative or inverted, that is all from 0 up.
func (s Segment) Range() (start, end int64) {
	if s.Start < 0 || s.End <= 0 || s.Start > s.End {
		return 0, math.MaxInt64
	}
	return s.Start, s.End
}

// Added returns the time from which the segment's age counts, or 0.
func (s Segment) Added() int64 { return cmp.Or(max(s.Pushed, 0), max(s.Created, 0)) }

// Partition returns the one partition that a segment belongs to, and false if it does not say.
// As in Pinot, the name of a consumed or an uploaded realtime segment tells it, and else the
// metadata does, if that lists one partition of one column.
func (s Segment) Partition() (int, bool) {
	if name, consumed := ParseRealtimeName(s.Name); consumed {
		return name.Partition, true
	}
	if parts := strings.Split(s.Name, "__"); len(parts) == 5 { // PREFIX__TABLE__PARTITION__TIME__SUFFIX.
		if id, err := strconv.Atoi(parts[2]); err == nil {
			return id, true
		}
	}
	if len(s.Partitions) == 1 && len(s.Partitions[0].IDs) == 1 {
		return s.Partitions[0].IDs[0], true
	}
	return 0, false
}

const (
	startField      = "segment.start.time"
	endField        = "segment.end.time"
	unitField       = "segment.time.unit"
	docsField       = "segment.total.docs"
	createdField    = "segment.creation.time"
	pushedField     = "segment.push.time"
	oldPushedField  = "segment.offline.push.time"
	refreshedField  = "segment.refresh.time"
	statusField     = "segment.realtime.status"
	partitionsField = "segment.partition.metadata"
)

// plainSegmentFields are all that [ParseSegment] reads, but for the partitions.
var plainSegmentFields = []string{
	startField, endField, unitField, docsField, createdField, pushedField, oldPushedField, refreshedField, statusField,
}

// ParseSegment reads a segment's metadata. Beside an error it returns all that
// it could read, with the rest unknown, so that a router can keep the segment.
func ParseSegment(r *helix.Record) (Segment, error) {
	in := &reader{record: r}
	docs := in.number(docsField)
	created := in.number(createdField)
	pushed := in.number(pushedField)
	oldPushed := in.number(oldPushedField)
	refreshed := in.number(refreshedField)
	start, end := in.segmentTimes()
	partitions, err := parseSegmentPartitions(r.Simple[partitionsField])
	if err != nil {
		in.fail(partitionsField, err)
	}
	return Segment{
		Name:       r.ID,
		Start:      start,
		End:        end,
		Docs:       max(docs, 0),
		Empty:      docs == 0,
		Created:    max(created, 0),
		Pushed:     cmp.Or(max(pushed, 0), max(oldPushed, 0)),
		Refreshed:  max(refreshed, 0),
		Status:     SegmentStatus(r.Simple[statusField]),
		Partitions: partitions,
	}, in.err
}

// segmentTimes returns a [Segment]'s Start and End.
func (in *reader) segmentTimes() (start, end int64) {
	start = in.number(startField)
	end = in.number(endField)
	if start < 0 && end < 0 {
		return 0, 0
	}
	unit, err := parseUnit(cmp.Or(in.record.Simple[unitField], "DAYS"))
	if err != nil {
		in.fail(unitField, err)
		return 0, 0
	}
	return storedMillis(start, unit), storedMillis(end, unit)
}

// parseSegmentPartitions returns none if those of any column cannot be read.
func parseSegmentPartitions(text string) ([]SegmentPartitions, error) {
	if text == "" {
		return nil, nil
	}
	var decoded partitionMap
	if err := json.Unmarshal([]byte(text), &decoded, jsonOptions); err != nil {
		return nil, err
	}
	var list []SegmentPartitions
	for column, stored := range decoded.Columns {
		p, functionErr := stored.partitioning()
		ids, idsErr := stored.ids(p.Count)
		if err := cmp.Or(functionErr, idsErr); err != nil {
			return nil, fmt.Errorf("column %q: %w", column, err)
		}
		list = append(list, SegmentPartitions{Column: column, Partitioning: p, IDs: ids})
	}
	slices.SortFunc(list, func(a, b SegmentPartitions) int { return strings.Compare(a.Column, b.Column) })
	return list, nil
}

// Apply writes the metadata into a record. It replaces a field that does not
// parse only with a known value.
func (s Segment) Apply(r *helix.Record) error {
	old, _ := ParseSegment(r)
	r.ID = s.Name
	s.writeTimes(r, old)
	s.writeDocs(r, old)
	if s.Pushed != old.Pushed {
		delete(r.Simple, oldPushedField)
	}
	updateInt(r, createdField, old.Created, s.Created)
	updateInt(r, pushedField, old.Pushed, s.Pushed)
	updateInt(r, refreshedField, old.Refreshed, s.Refreshed)
	setText(r, statusField, string(s.Status))
	return s.writePartitions(r, old)
}

func (s Segment) writeTimes(r *helix.Record, old Segment) {
	if s.Start == old.Start && s.End == old.End {
		return
	}
	if s.Start == 0 && s.End == 0 {
		delete(r.Simple, startField)
		delete(r.Simple, endField)
		return
	}
	r.Simple[startField] = strconv.FormatInt(s.Start, 10)
	r.Simple[endField] = strconv.FormatInt(s.End, 10)
	r.Simple[unitField] = "MILLISECONDS"
}

// writeDocs stores 0 for a segment that is empty, and nothing for an unknown count.
func (s Segment) writeDocs(r *helix.Record, old Segment) {
	if s.Docs == 0 && s.Empty {
		r.Simple[docsField] = "0"
		return
	}
	if old.Empty {
		delete(r.Simple, docsField)
	}
	updateInt(r, docsField, old.Docs, s.Docs)
}

func (s Segment) writePartitions(r *helix.Record, old Segment) error {
	if len(old.Partitions) == 0 && len(s.Partitions) == 0 {
		return nil
	}
	if len(old.Partitions) == 0 || len(s.Partitions) == 0 {
		// Nothing of the field is to be kept, and it may not even parse.
		delete(r.Simple, partitionsField)
	}
	edit := editSections(r)
	d := edit.open(partitionsField)
	before := map[string]SegmentPartitions{}
	for _, p := range old.Partitions {
		before[p.Column] = p
	}
	for _, p := range s.Partitions {
		was, stored := before[p.Column]
		delete(before, p.Column)
		if err := p.Partitioning.write(d, was.Partitioning, columnsMember, p.Column); err != nil {
			return fmt.Errorf("segment %q, column %q: %w", s.Name, p.Column, err)
		}
		if !stored || !slices.Equal(p.IDs, was.IDs) {
			set(d, p.IDs, columnsMember, p.Column, "partitions")
			d.remove(columnsMember, p.Column, "partitionRanges")
		}
	}
	for column := range before {
		d.remove(columnsMember, column)
	}
	return edit.save()
}
