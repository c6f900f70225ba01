package routing

import (
	"fmt"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/routing/internal/prune"
)

// The limits on a [Filter]. A request past either is an [helix.ErrInvalid].
const (
	MaxFilterDepth = 64
	MaxFilterSize  = 100_000 // Conditions and values together.
)

// TimeColumn in a filter stands for the table's time column, whatever its name.
// A literal that is no time in its format is then an [helix.ErrInvalid]. With the
// column's own name, such a literal just prunes nothing, and nor does one that
// Pinot's servers would not compare as a time, such as the text 2026-1-3.
const TimeColumn = prune.TimeColumn

// A Filter tells a router which rows a query can match, so that it can leave
// out segments. Values are text as a query would write them: times in the
// column's format, bytes in hex. A Filter is immutable.
//
// The zero Filter is a condition that the router knows nothing of. Use it for
// any part of a query that the functions here cannot express.
type Filter struct{ tree prune.Filter }

func condition(op prune.Op, column string, values ...string) Filter {
	return Filter{tree: prune.Leaf(op, column, values...)}
}

// Eq matches column = value.
func Eq(column, value string) Filter { return condition(prune.In, column, value) }

// In matches a column that equals any of the values.
func In(column string, values ...string) Filter {
	return condition(prune.In, column, slices.Clone(values)...)
}

// Less matches column < value.
func Less(column, value string) Filter { return condition(prune.Less, column, value) }

// AtMost matches column <= value.
func AtMost(column, value string) Filter { return condition(prune.AtMost, column, value) }

// Greater matches column > value.
func Greater(column, value string) Filter { return condition(prune.Greater, column, value) }

// AtLeast matches column >= value.
func AtLeast(column, value string) Filter { return condition(prune.AtLeast, column, value) }

// Between matches from <= column <= to.
func Between(column, from, to string) Filter { return And(AtLeast(column, from), AtMost(column, to)) }

// And matches what all of the filters match. With none it is the zero Filter.
func And(filters ...Filter) Filter { return combine(prune.And, filters...) }

// Or matches what any of the filters matches. With none it is the zero Filter.
func Or(filters ...Filter) Filter { return combine(prune.Or, filters...) }

// Not matches what f does not.
func Not(f Filter) Filter { return combine(prune.Not, f) }

func combine(op prune.Op, filters ...Filter) Filter {
	if len(filters) == 0 {
		return Filter{}
	}
	children := make([]prune.Filter, len(filters))
	for i, f := range filters {
		children[i] = f.tree
	}
	return Filter{tree: prune.Branch(op, children...)}
}

// Columns returns the columns that the filter names, sorted, [TimeColumn] among
// them. It returns none for a filter past the limits.
func (f Filter) Columns() []string {
	if f.check() != nil {
		return nil
	}
	columns := f.tree.Columns(nil)
	slices.Sort(columns)
	return slices.Compact(columns)
}

// String returns the filter for people to read. It is not SQL.
func (f Filter) String() string {
	if err := f.check(); err != nil {
		return err.Error()
	}
	return f.tree.String()
}

func (f Filter) check() error {
	switch {
	case f.tree.Depth > MaxFilterDepth:
		return fmt.Errorf("%w: filter is deeper than %d", helix.ErrInvalid, MaxFilterDepth)
	case f.tree.Size > MaxFilterSize:
		return fmt.Errorf("%w: filter has more than %d conditions and values", helix.ErrInvalid, MaxFilterSize)
	}
	return nil
}
