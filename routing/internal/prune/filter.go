// Package prune finds the segments that a filter could match. Segments are
// numbers, and sets of them are sorted slices that nobody changes.
package prune

import (
	"fmt"
	"strconv"
	"strings"
)

// TimeColumn stands for whichever column is the table's time column.
const TimeColumn = "$time"

// An Op is the kind of a filter's node.
type Op int

// The kinds of node. The comparisons hold one value, and In any number.
const (
	Unknown Op = iota // Any row may or may not match.
	In
	Less
	AtMost
	Greater
	AtLeast
	And
	Or
	Not
)

var opNames = [...]string{
	Unknown: "?",
	In:      "IN",
	Less:    "<",
	AtMost:  "<=",
	Greater: ">",
	AtLeast: ">=",
	And:     "AND",
	Or:      "OR",
	Not:     "NOT",
}

// A Filter is an immutable tree of conditions. It knows its own dimensions, so
// that one too large can be refused without walking it.
type Filter struct {
	Op       Op
	Column   string
	Values   []string
	Children []Filter

	Depth, Size int
}

// Leaf returns a condition on one column.
func Leaf(op Op, column string, values ...string) Filter {
	return Filter{Op: op, Column: column, Values: values, Depth: 1, Size: 1 + len(values)}
}

// Branch returns a condition on other conditions.
func Branch(op Op, children ...Filter) Filter {
	const ceiling = 1 << 29 // Shared subtrees can double the size at each level.
	f := Filter{Op: op, Children: children, Depth: 1, Size: 1}
	for _, child := range children {
		f.Depth = max(f.Depth, child.Depth+1)
		f.Size = min(f.Size+max(child.Size, 1), ceiling)
	}
	return f
}

// Columns appends the columns that f names, with repeats.
func (f *Filter) Columns(columns []string) []string {
	if f.Column != "" {
		return append(columns, f.Column)
	}
	for i := range f.Children {
		columns = f.Children[i].Columns(columns)
	}
	return columns
}

func (f *Filter) String() string {
	var parts []string
	for _, value := range f.Values {
		parts = append(parts, strconv.Quote(value))
	}
	for i := range f.Children {
		parts = append(parts, f.Children[i].String())
	}
	name := opNames[f.Op]
	switch f.Op {
	case Unknown:
		return name
	case In:
		return fmt.Sprintf("%s IN (%s)", f.Column, strings.Join(parts, ", "))
	case And, Or:
		return "(" + strings.Join(parts, " "+name+" ") + ")"
	case Not:
		return "NOT " + parts[0]
	default:
		return f.Column + " " + name + " " + parts[0]
	}
}
