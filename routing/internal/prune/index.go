package prune

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing/internal/delta"
)

// An Index holds the pruners that a table's config turns on. It is immutable.
type Index struct {
	// All has the segments that survive when there is no filter.
	All []int32

	skipsEmpty bool
	timeColumn string
	timeType   string
	format     *pinot.TimeFormat // Nil if the schema has none that can be read.
	time       *timeIndex        // Nil unless the time pruner is on.
	columns    []*columnIndex    // Nil unless the partition pruner is on.
}

// NewIndex returns an index of no segments. Format is nil if the schema has none that
// can be read. TimeType is the time column's data type.
func NewIndex(config *pinot.TableConfig, format *pinot.TimeFormat, timeType string) *Index {
	x := &Index{
		skipsEmpty: slices.Contains(config.Pruners, pinot.PruneEmpty),
		timeColumn: config.TimeColumn,
		timeType:   timeType,
		format:     format,
	}
	if format != nil && !format.ZoneIsGuessed() && slices.Contains(config.Pruners, pinot.PruneTime) {
		x.time = newTimeIndex(nil, nil)
	}
	if slices.Contains(config.Pruners, pinot.PrunePartition) {
		for _, column := range slices.Sorted(maps.Keys(config.Partitioning)) {
			x.columns = append(x.columns, &columnIndex{name: column})
		}
	}
	return x
}

// A Segment is a segment's number and its metadata, which may be blank.
type Segment struct {
	ID int32
	*pinot.Segment
}

// Next returns the index of the table's next version, in which some segments are online.
// Fresh has those of the change.
func (x *Index) Next(change delta.Change, online []int32, fresh []Segment) *Index {
	next := *x
	next.All = online
	if x.skipsEmpty {
		fresh = slices.DeleteFunc(slices.Clone(fresh), func(s Segment) bool { return s.Empty })
		var added []int32
		for _, s := range fresh {
			added = append(added, s.ID)
		}
		if all := change.Apply(x.All, added); len(all) < len(online) {
			next.All = all
		}
	}
	if x.time != nil {
		added := make([]timed, len(fresh))
		for i, s := range fresh {
			added[i] = timed{Range: timesOf(s.Segment), id: s.ID}
		}
		next.time = x.time.next(change, added)
	}
	next.columns = nil
	for _, c := range x.columns {
		next.columns = append(next.columns, c.next(change, fresh))
	}
	return &next
}

// timesOf lets a segment whose times are unknown hold those before 1970 too.
func timesOf(segment *pinot.Segment) Range {
	from, to := segment.Range()
	if to == Always.To {
		return Always
	}
	return Range{From: from, To: to}
}

// PrunesTime reports whether a range of a column can rule segments out.
func (x *Index) PrunesTime(column string) bool { return x.time != nil && column == x.timeColumn }

// A Match is what a filter asks of a table. The zero Match asks nothing.
type Match struct {
	// If timed, a matching row lies within times.
	times ranges
	// If partitioned, a matching row lies in one of these segments.
	partitions         []int32
	timed, partitioned bool
}

// Narrows reports whether the filter may rule a segment out.
func (m *Match) Narrows() bool { return m.timed || m.partitioned }

// Match reads a filter. It returns an [helix.ErrInvalid] for a value that does
// not suit [TimeColumn], even if the time pruner is off, or a partitioned column.
func (x *Index) Match(f *Filter, exactCase bool) (m Match, err error) {
	if f.Op == Unknown {
		return m, nil
	}
	same := strings.EqualFold
	if exactCase {
		same = func(a, b string) bool { return a == b }
	}
	if x.format != nil {
		isTime := func(column string) bool { return column == TimeColumn || same(column, x.timeColumn) }
		reader := timeReader{isTime: isTime, format: *x.format, dataType: x.timeType}
		m.times, err = reader.instants(f, false)
		if err != nil {
			return m, fmt.Errorf("column %s: %w", x.timeColumn, err)
		}
		m.timed = x.time != nil && !m.times.isAlways()
	} else if x.timeColumn == "" && slices.Contains(f.Columns(nil), TimeColumn) {
		return m, fmt.Errorf("%w: the table has no time column", helix.ErrInvalid)
	}
	if x.columns != nil {
		reader := partitionReader{columns: x.columns, sameColumn: same}
		m.partitions, m.partitioned, err = reader.segments(f)
	}
	return m, err
}

// Keep returns the segments that may hold a matching row within a range.
func (x *Index) Keep(m *Match, within Range) []int32 {
	timely, timed := x.timely(m, within)
	switch {
	case timed && m.partitioned:
		return Intersect(timely, m.partitions)
	case m.partitioned:
		return m.partitions
	}
	return timely
}

// timely returns the segments that the time pruner keeps, and whether it was asked at all.
func (x *Index) timely(m *Match, within Range) (ids []int32, timed bool) {
	switch {
	case m.timed && within == Always:
		return x.time.overlapping(m.times), true
	case m.timed:
		return x.time.overlapping(m.times.within(within)), true
	case x.time != nil && within != Always:
		return x.time.overlapping(ranges{within}), true
	}
	return x.All, false
}

// Doubt says, for people, why no partition could rule a segment out, or "" if one could or the
// filter names none.
func (x *Index) Doubt(m *Match, id int32) string {
	for _, c := range x.columns {
		if _, unknown := slices.BinarySearch(c.unknown, id); unknown && m.partitioned {
			return "its metadata's partitions of " + c.name + " are missing, out of range or too many to prune by"
		}
	}
	return ""
}

// Reasons returns a function that says, for people, why [Index.Keep] leaves an
// online segment out, or "" if it does not.
func (x *Index) Reasons(m *Match, within Range) func(id int32) string {
	filtered, _ := x.timely(m, Always)
	bounded, _ := x.timely(m, within)
	return func(id int32) string {
		lacks := func(ids []int32) bool {
			_, found := slices.BinarySearch(ids, id)
			return !found
		}
		switch {
		case lacks(x.All):
			return "it has no rows"
		case lacks(filtered):
			return "its times lie outside the filter's"
		case lacks(bounded):
			return "its times lie beyond the time boundary"
		case m.partitioned && lacks(m.partitions):
			return "it holds none of the filter's partitions"
		}
		return ""
	}
}
