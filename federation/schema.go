package federation

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// ErrSchemaMismatch reports a column that a query uses, and on which its clusters
// do not agree. The error is a [Difference].
var ErrSchemaMismatch = errors.New("schema mismatch")

// A Difference is one way in which a cluster disagrees about a column.
type Difference struct {
	// Column is [routing.TimeColumn] if the clusters' time columns differ in name.
	Column  string
	Cluster string
	// Detail is for people, such as "is INT, but LONG in cluster east".
	Detail string
}

// Error names the column and the cluster.
func (d Difference) Error() string {
	return fmt.Sprintf("%v: column %.*q in cluster %s %s",
		ErrSchemaMismatch, longestName, d.Column, d.Cluster, d.Detail)
}

// Unwrap returns [ErrSchemaMismatch].
func (Difference) Unwrap() error { return ErrSchemaMismatch }

// A shape is a table's columns in one cluster.
type shape struct {
	cluster    string
	schema     *pinot.Schema // Nil if it has none.
	timeColumn string
	exactCase  bool
	// wider marks a member of a logical table, which may have columns that the
	// logical table does not show.
	wider bool
}

// column prefers a column in the very case of the name.
func (s shape) column(name string) (pinot.Column, bool) {
	if s.schema == nil {
		return pinot.Column{}, false
	}
	if c, ok := s.schema.Column(name); ok || s.exactCase {
		return c, ok
	}
	for _, c := range s.schema.Columns {
		if strings.EqualFold(c.Name, name) {
			return c, true
		}
	}
	return pinot.Column{}, false
}

// compareColumn holds each cluster to the first that has the column.
func compareColumn(shapes []shape, name string) (differences []Difference) {
	var model pinot.Column
	var modelCluster string
	for _, s := range shapes {
		var detail string
		c, ok := s.column(name)
		switch {
		case s.schema == nil:
			detail = "is missing, as the table has no schema there"
		case !ok:
			detail = "is missing"
		case modelCluster == "":
			model = c
			modelCluster = s.cluster
		default:
			if own, other := contrast(c, model); own != other {
				detail = fmt.Sprintf("is %s, but %s in cluster %s", own, other, modelCluster)
			}
		}
		if detail != "" {
			differences = append(differences, Difference{Column: name, Cluster: s.cluster, Detail: detail})
		}
	}
	return slices.Compact(differences)
}

// compareSpelling finds the clusters that have a column only in another letter case.
// Brokers match names in any case, but servers do not.
func compareSpelling(shapes []shape, name string) (differences []Difference) {
	for _, s := range shapes {
		if c, ok := s.column(name); ok && c.Name != name {
			detail := fmt.Sprintf("is spelt %q", c.Name)
			differences = append(differences, Difference{Column: name, Cluster: s.cluster, Detail: detail})
		}
	}
	return differences
}

// contrast describes two columns by the first thing that tells them apart. The
// descriptions are equal if nothing does.
func contrast(a, b pinot.Column) (string, string) {
	switch {
	case a.DataType != b.DataType:
		return a.DataType, b.DataType
	case a.MultiValue != b.MultiValue:
		return arity(a), arity(b)
	case a.Format == b.Format:
		return "", ""
	}
	// Pinot has two spellings of each format.
	formatA, errA := a.TimeFormat()
	formatB, errB := b.TimeFormat()
	if errA == nil && errB == nil && formatA == formatB {
		return "", ""
	}
	return timeFormat(a), timeFormat(b)
}

func arity(c pinot.Column) string {
	if c.MultiValue {
		return "multi-valued"
	}
	return "single-valued"
}

func timeFormat(c pinot.Column) string {
	if c.Format == "" {
		return "not a time"
	}
	return fmt.Sprintf("in time format %q", c.Format)
}

// compareTimeColumn finds what keeps one time range from meaning the same in all
// clusters. A table with no time column is left to its own router to refuse.
func compareTimeColumn(shapes []shape) (differences []Difference) {
	var model shape
	for _, s := range shapes {
		switch {
		case s.timeColumn == "":
		case model.timeColumn == "":
			model = s
		case !strings.EqualFold(s.timeColumn, model.timeColumn):
			detail := fmt.Sprintf("is %q, but %q in cluster %s", s.timeColumn, model.timeColumn, model.cluster)
			difference := Difference{Column: routing.TimeColumn, Cluster: s.cluster, Detail: detail}
			differences = append(differences, difference)
		}
	}
	if differences != nil || model.timeColumn == "" {
		return differences
	}
	return compareColumn(shapes, model.timeColumn)
}

// A comparison is all that some shapes disagree on. It is immutable.
type comparison struct {
	shapes []shape
	// all has the differences of a query that uses every column.
	all      []Difference
	byColumn map[string][]Difference // Nil if no cluster has a schema.
	// bySpelling has the columns of byColumn that some cluster spells otherwise.
	bySpelling map[string][]Difference
}

func compare(shapes []shape) *comparison {
	c := &comparison{shapes: slices.Clone(shapes)}
	if !slices.ContainsFunc(shapes, func(s shape) bool { return s.schema != nil }) {
		return c
	}
	c.byColumn = map[string][]Difference{routing.TimeColumn: compareTimeColumn(shapes)}
	c.bySpelling = map[string][]Difference{}
	for _, s := range shapes {
		if s.schema == nil || s.wider {
			continue
		}
		for _, column := range s.schema.Columns {
			if _, compared := c.byColumn[column.Name]; !compared {
				c.byColumn[column.Name] = compareColumn(shapes, column.Name)
				c.all = append(c.all, c.byColumn[column.Name]...)
				if differences := compareSpelling(shapes, column.Name); differences != nil {
					c.bySpelling[column.Name] = differences
				}
			}
		}
	}
	return c
}

// check returns the first difference that matters to a request, or nil.
func (c *comparison) check(req *routing.Request) error {
	if c.byColumn == nil {
		return nil
	}
	for _, names := range [...][]string{req.Columns, req.Filter.Columns()} {
		for _, name := range names {
			if differences := c.about(name, req.ExactColumns); len(differences) > 0 {
				return differences[0]
			}
		}
	}
	usesAll := len(req.Columns) == 0 && !req.ExactColumns
	if usesAll && len(c.all) > 0 {
		return c.all[0]
	}
	return nil
}

// about returns the differences in one column, and if asked those in its spelling.
func (c *comparison) about(name string, spelling bool) []Difference {
	differences, compared := c.byColumn[name]
	if !compared && strings.HasPrefix(name, "$") {
		return nil // Pinot's virtual columns are in no schema.
	}
	if !compared {
		differences = compareColumn(c.shapes, name)
	}
	switch {
	case len(differences) > 0 || !spelling:
		return differences
	case compared:
		return c.bySpelling[name]
	default:
		return compareSpelling(c.shapes, name)
	}
}
