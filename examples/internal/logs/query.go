package logs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// A Query counts records. The zero Query counts them all, as one group.
type Query struct {
	// From and To bound the time, both inclusive.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	// Where has the value that each of some fields must have.
	Where map[string]string `json:"where,omitempty"`
	// GroupBy is the field whose values make the groups.
	GroupBy string `json:"groupBy,omitempty"`
	// Distinct is a field whose different values are counted in each group.
	// It came with revision 2.
	Distinct string `json:"distinct,omitempty"`
}

// LatestRevision is that of the newest query language.
const LatestRevision = 2

// Revision returns the oldest revision of the language that can express q.
func (q Query) Revision() int {
	if q.Distinct != "" {
		return 2
	}
	return 1
}

// Columns returns the columns that q reads.
func (q Query) Columns() []string {
	columns := slices.AppendSeq([]string{TimeColumn}, maps.Keys(q.Where))
	for _, field := range []string{q.GroupBy, q.Distinct} {
		if field != "" {
			columns = append(columns, field)
		}
	}
	return columns
}

// Check returns an error if q names something that is not one of [Fields].
func (q Query) Check() error {
	for _, field := range q.Columns()[1:] { // The first is the time column.
		if !slices.Contains(Fields, field) {
			return fmt.Errorf("no field %q: want one of %s", field, strings.Join(Fields, ", "))
		}
	}
	return nil
}

// Matches reports whether q counts r.
func (q Query) Matches(r Record) bool {
	tooEarly := !q.From.IsZero() && r.Time < q.From.UnixMilli()
	tooLate := !q.To.IsZero() && r.Time > q.To.UnixMilli()
	if tooEarly || tooLate {
		return false
	}
	for field, value := range q.Where {
		if r.Field(field) != value {
			return false
		}
	}
	return true
}

// Groups is a query's result over some of the records, in a form that can be
// merged with its result over others.
type Groups map[string]Group

// A Group sums up the records that have one value of [Query.GroupBy].
type Group struct {
	Count  int             `json:"count"`
	Values map[string]bool `json:"values,omitempty"` // Of [Query.Distinct].
}

// Add counts r in its group.
func (gs Groups) Add(q Query, r Record) {
	key := r.Field(q.GroupBy)
	g := gs[key]
	g.Count++
	if q.Distinct != "" {
		g.see(r.Field(q.Distinct))
	}
	gs[key] = g
}

// Merge adds the result over other records.
func (gs Groups) Merge(more Groups) {
	for key, other := range more {
		g := gs[key]
		g.Count += other.Count
		for value := range other.Values {
			g.see(value)
		}
		gs[key] = g
	}
}

func (g *Group) see(value string) {
	if g.Values == nil {
		g.Values = map[string]bool{}
	}
	g.Values[value] = true
}

// A Row is a finished group.
type Row struct {
	Key      string `json:"key"`
	Count    int    `json:"count"`
	Distinct int    `json:"distinct,omitempty"`
}

// Rows finishes the groups, in the order of [CompareRows].
func (gs Groups) Rows() []Row {
	rows := make([]Row, 0, len(gs))
	for key, g := range gs {
		rows = append(rows, Row{Key: key, Count: g.Count, Distinct: len(g.Values)})
	}
	slices.SortFunc(rows, CompareRows)
	return rows
}

// CompareRows puts the largest group first.
func CompareRows(a, b Row) int {
	return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Key, b.Key))
}
