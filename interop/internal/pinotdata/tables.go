package pinotdata

import (
	"maps"
	"slices"
	"strconv"
	"sync"
)

// The clusters.
const (
	East = "east"
	West = "west"
)

// Tables of both clusters, which never change.
const (
	Plain         = "plain"         // Offline, with a range of ids in each segment.
	Parted        = "parted"        // Offline, and pruned by part modulo 4 and by time.
	Streamed      = "streamed"      // Realtime, with committed and consuming segments.
	Hybrid        = "hybrid"        // Its halves overlap, and each cluster has its own time boundary.
	Upserts       = "upserts"       // Realtime, with id as its key.
	Logical       = "logical"       // Plain and Parted as one.
	LogicalHybrid = "logicalHybrid" // The halves of Hybrid as one.
	Uneven        = "uneven"        // West lacks the column score.
)

// Tables of east alone.
const (
	EastOnly  = "eastOnly"
	Growing   = "growing"   // Realtime, for tests that add rows.
	Rewritten = "rewritten" // An upsert table, for tests that add revisions.
)

// Queried lists the tables that have the same name and schema in both clusters.
var Queried = []string{Plain, Parted, Streamed, Hybrid, Upserts, Logical, LogicalHybrid}

// Both names the offline table in east that holds the rows of a [Queried] table from both clusters.
func Both(table string) string {
	if table == LogicalHybrid {
		table = Hybrid
	}
	return table + "_both"
}

// A Table is what to load under one name. It has an offline half if it has segments, and a realtime
// half if it has messages.
type Table struct {
	Name     string
	Columns  []Column
	Segments [][]Row
	// Messages are streamed in order, each to the partition of its id modulo 2.
	Messages []Row
	// SegmentRows is how many messages fill a realtime segment.
	SegmentRows int
	Partitioned bool
	Upsert      bool
	// Over lists the typed names of a logical table's physical tables, the offline ones first.
	Over []string
	// Rows are those that a query sees, in the order of their ids.
	Rows []Row
}

// Rows returns the rows that a query sees in a table, in the order of their ids.
func Rows(cluster, table string) []Row {
	for _, t := range Tables(cluster) {
		if t.Name == table {
			return t.Rows
		}
	}
	return nil
}

// Tables returns a cluster's tables. Callers must not change them.
func Tables(cluster string) []Table {
	if cluster == East {
		return eastTables()
	}
	return westTables()
}

var eastTables = sync.OnceValue(func() []Table {
	tables := commonTables(100_000, 5)
	for i, t := range tables {
		if slices.Contains(Queried, t.Name) && t.Name != LogicalHybrid {
			tables = append(tables, offline(Both(t.Name), slices.Concat(t.Rows, westTables()[i].Rows), 1))
		}
	}
	return append(tables,
		offline(Uneven, newRows(160_000, 100), 1),
		offline(EastOnly, newRows(170_000, 100), 1),
		realtime(Growing, newRows(180_000, 100), 80),
		upsert(Rewritten, newRows(0, 100), 80),
	)
})

var westTables = sync.OnceValue(func() []Table {
	uneven := offline(Uneven, newRows(260_000, 100), 1)
	uneven.Columns = slices.DeleteFunc(slices.Clone(Columns), func(c Column) bool { return c.Name == "score" })
	for _, row := range uneven.Rows {
		delete(row, "score")
	}
	return append(commonTables(200_000, 7), uneven)
})

func commonTables(firstID, offlineDays int) []Table {
	plain := offline(Plain, newRows(firstID, 1200), 6)
	parted := partitioned(Parted, newRows(firstID+10_000, 800))
	halves := hybrid(Hybrid, newRows(firstID+30_000, 2000), offlineDays)
	return []Table{
		plain,
		parted,
		realtime(Streamed, newRows(firstID+20_000, 2000), 400),
		halves,
		upsert(Upserts, withRevisions(newRows(firstID+40_000, 1400)), 400),
		logical(Logical, slices.Concat(plain.Rows, parted.Rows), Plain+"_OFFLINE", Parted+"_OFFLINE"),
		logical(LogicalHybrid, halves.Rows, Hybrid+"_OFFLINE", Hybrid+"_REALTIME"),
	}
}

// Wide is the benchmark's table. Each of its 4 segments holds each of 10,000 user names once.
func Wide() Table {
	rows := newRows(1_000_000, 40_000)
	for i, row := range rows {
		row["userName"] = "user" + strconv.Itoa(i%10_000)
	}
	return offline("wide", rows, 4)
}

func offline(name string, rows []Row, segments int) Table {
	return Table{Name: name, Columns: Columns, Rows: rows, Segments: split(rows, segments)}
}

func split(rows []Row, parts int) [][]Row {
	return slices.Collect(slices.Chunk(rows, len(rows)/parts))
}

// partitioned gives each partition an early and a late segment.
func partitioned(name string, rows []Row) Table {
	t := Table{Name: name, Columns: Columns, Rows: rows, Partitioned: true}
	for partition := range 4 {
		own := slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return r.ID()%4 != partition })
		t.Segments = append(t.Segments, split(own, 2)...)
	}
	return t
}

func realtime(name string, rows []Row, segmentRows int) Table {
	return Table{Name: name, Columns: Columns, Rows: rows, Messages: rows, SegmentRows: segmentRows}
}

// hybrid keeps the last three offline days in the realtime half too. A wrong time boundary then counts
// rows twice, or not at all.
func hybrid(name string, rows []Row, offlineDays int) Table {
	perDay := len(rows) / days
	t := realtime(name, rows[(offlineDays-3)*perDay:], 450)
	t.Segments = split(rows[:offlineDays*perDay], 2)
	t.Rows = rows
	return t
}

// withRevisions follows the rows with a second revision of every third one.
func withRevisions(rows []Row) []Row {
	for _, row := range rows {
		if row.ID()%3 == 0 {
			rows = append(rows, NewRow(row.ID(), 1, FirstDay+days-1))
		}
	}
	return rows
}

func upsert(name string, messages []Row, segmentRows int) Table {
	latest := map[int]Row{}
	for _, row := range messages {
		latest[row.ID()] = row
	}
	t := realtime(name, messages, segmentRows)
	t.Upsert = true
	t.Rows = slices.SortedFunc(maps.Values(latest), func(a, b Row) int { return a.ID() - b.ID() })
	return t
}

func logical(name string, rows []Row, over ...string) Table {
	return Table{Name: name, Columns: Columns, Rows: rows, Over: over}
}
