package querygen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Shape is a kind of query.
type Shape string

// The shapes. An Invalid query was broken on purpose, though Pinot may take it.
const (
	Selection   Shape = "selection"
	Sorted      Shape = "sorted selection"
	Distinct    Shape = "distinct"
	Aggregation Shape = "aggregation"
	Grouped     Shape = "group by"
	Literals    Shape = "literals"
	Invalid     Shape = "invalid"
)

// NullHandling is the option that tells nulls from default values.
const NullHandling = "enableNullHandling=true"

// DefaultLimit is the limit of a query that states none.
const DefaultLimit = 10

// A Query is one SELECT. A clause that is empty is left out.
type Query struct {
	Shape Shape
	// Options are of the form key=value.
	Options  []string
	Distinct bool
	Select   []Item
	From     string
	Where    string
	GroupBy  []Key
	Having   string
	OrderBy  []Key
	// Limit is written unless it is the default and there is no offset.
	Limit, Offset int
	// Tail follows the last clause.
	Tail string

	// SafeWhere and SafeHaving mean what Where and Having do, without the Traps.
	SafeWhere, SafeHaving string
	Traps                 []Trap

	style style
}

// A style chooses among ways to write the same query.
type style struct {
	lowerCase     bool
	manyLines     bool
	commaOffset   bool
	legacyOptions bool
}

// A Term is an expression.
type Term struct {
	SQL string
	// Rounded says that the last digits depend on the order in which numbers are
	// added, or on the platform's library of mathematics.
	Rounded bool
	// Low and High are set for an estimate that depends on the order of merging.
	// They are exact aggregations between which it must lie.
	Low, High string
	// Outer says that a broker computes it from a group's keys and aggregations.
	Outer bool
	// Safe is set for text that may be computed from a null, on which Pinot fails.
	// It has the same value, and Pinot gives it the type OBJECT.
	Safe string

	kind kind
	// span is the greatest magnitude, counted in a power of two of which every
	// value is a multiple. It is infinite if none is known.
	span float64
	// instant says that the term is in epoch milliseconds.
	instant bool
	// needsRows marks an aggregation that Pinot's servers fail to merge, for a group
	// that has no value in some segment. That depends on which segments a server is asked for.
	needsRows bool
}

// An Item is an entry of the select list.
type Item struct {
	Term
	Alias string
}

// A Key is an entry of GROUP BY or ORDER BY.
type Key struct {
	Term
	// As is the alias or ordinal that is written in place of the term.
	As string
	// Direction is such as "DESC NULLS LAST".
	Direction string
}

// HandlesNulls reports whether the query has the option [NullHandling].
func (q Query) HandlesNulls() bool {
	return slices.Contains(q.Options, NullHandling)
}

// String returns the query's SQL.
func (q Query) String() string {
	var clauses []string
	add := func(keyword string, parts ...string) {
		text := strings.Join(parts, ", ")
		if text == "" {
			return
		}
		if q.style.lowerCase {
			keyword = strings.ToLower(keyword)
		}
		clauses = append(clauses, keyword+" "+text)
	}

	if !q.style.legacyOptions {
		for _, option := range q.Options {
			add("SET", option+";")
		}
	}
	if q.Distinct {
		add("SELECT DISTINCT", texts(q.Select)...)
	} else {
		add("SELECT", texts(q.Select)...)
	}
	add("FROM", q.From)
	add("WHERE", q.Where)
	add("GROUP BY", texts(q.GroupBy)...)
	add("HAVING", q.Having)
	add("ORDER BY", texts(q.OrderBy)...)
	add("LIMIT", q.limit())
	if q.style.legacyOptions && len(q.Options) > 0 {
		add("OPTION", "("+strings.Join(q.Options, ", ")+")")
	}

	if q.style.manyLines {
		return strings.Join(clauses, "\r\n\t") + q.Tail
	}
	return strings.Join(clauses, " ") + q.Tail
}

func (q Query) limit() string {
	switch {
	case q.Offset > 0 && q.style.commaOffset:
		return fmt.Sprintf("%d, %d", q.Offset, q.Limit)
	case q.Offset > 0:
		return fmt.Sprintf("%d OFFSET %d", q.Limit, q.Offset)
	case q.Limit == DefaultLimit:
		return ""
	}
	return fmt.Sprint(q.Limit)
}

// String returns the item's SQL.
func (i Item) String() string {
	if i.Alias == "" {
		return i.SQL
	}
	return i.SQL + " AS " + i.Alias
}

// String returns the entry's SQL.
func (k Key) String() string {
	return strings.TrimSpace(cmp.Or(k.As, k.SQL) + " " + k.Direction)
}

func texts[T fmt.Stringer](entries []T) []string {
	var all []string
	for _, entry := range entries {
		all = append(all, entry.String())
	}
	return all
}
