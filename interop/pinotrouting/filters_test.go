//go:build interop

package pinotrouting

import (
	"slices"
	"strconv"

	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// A filter is one condition, as each side takes it. The zero filter is none.
type filter struct {
	ours   routing.Filter
	pinots java.PinotFilter
}

var comparisons = map[string]func(column, value string) routing.Filter{
	"EQUALS":                routing.Eq,
	"LESS_THAN":             routing.Less,
	"LESS_THAN_OR_EQUAL":    routing.AtMost,
	"GREATER_THAN":          routing.Greater,
	"GREATER_THAN_OR_EQUAL": routing.AtLeast,
}

// condition gives our router the zero Filter for an operator that it lacks.
func condition(op, column string, values ...string) filter {
	f := filter{pinots: java.PinotFilter{Op: op, Column: column, Values: values}}
	switch compare := comparisons[op]; {
	case compare != nil:
		f.ours = compare(column, values[0])
	case op == "IN":
		f.ours = routing.In(column, values...)
	case op == "BETWEEN":
		f.ours = routing.Between(column, values[0], values[1])
	}
	return f
}

func join(op string, combine func(...routing.Filter) routing.Filter, children []filter) filter {
	f := filter{pinots: java.PinotFilter{Op: op}}
	var ours []routing.Filter
	for _, child := range children {
		ours, f.pinots.Children = append(ours, child.ours), append(f.pinots.Children, child.pinots)
	}
	f.ours = combine(ours...)
	return f
}

func and(children ...filter) filter { return join("AND", routing.And, children) }

func or(children ...filter) filter { return join("OR", routing.Or, children) }

func not(f filter) filter {
	return filter{routing.Not(f.ours), java.PinotFilter{Op: "NOT", Children: []java.PinotFilter{f.pinots}}}
}

// onTimeColumn has our router take a filter's literals as times, as Pinot's does
// even where its servers compare text that sorts otherwise.
func onTimeColumn(f java.PinotFilter) filter {
	var children []filter
	for _, child := range f.Children {
		children = append(children, onTimeColumn(child))
	}
	switch {
	case f.Op == "AND":
		return and(children...)
	case f.Op == "OR":
		return or(children...)
	case f.Op == "NOT":
		return not(children[0])
	case f.Column == "ts":
		return condition(f.Op, routing.TimeColumn, f.Values...)
	}
	return condition(f.Op, f.Column, f.Values...)
}

// keepingLiterals rewrites a filter so that Pinot keeps the millisecond of each time
// in it, as we do where that can hold finer values. Negated tells whether the filter
// lies under an odd number of NOTs: it must then match less, for the whole to match more.
func keepingLiterals(f java.PinotFilter, negated bool) java.PinotFilter {
	if f.Column != "ts" {
		children := slices.Clone(f.Children)
		for i, child := range children {
			children[i] = keepingLiterals(child, negated != (f.Op == "NOT"))
		}
		f.Children = children
		return f
	}
	if negated {
		literals := condition("IN", "ts", sortedSet(slices.Clone(f.Values))...)
		return and(filter{pinots: f}, not(literals)).pinots
	}
	if f.Op == "LESS_THAN" || f.Op == "GREATER_THAN" {
		f.Op += "_OR_EQUAL"
	}
	return f
}

// filter keeps clear of the deliberate differences: lists of times are sorted,
// and a NOT over a tree has only times beneath it.
func (d dice) filter(format pinot.TimeFormat, depth int) filter {
	if depth > 0 && !d.oneIn(3) {
		return pick(d, and, and, or)(d.filter(format, depth-1), d.filter(format, depth-1))
	}
	switch d.IntN(10) {
	case 0:
		return pick(d,
			condition("LIKE", "app", "w%"),
			condition("EQUALS", "other", "1"),
			condition("LESS_THAN", "shard", "3"),
		)
	case 1:
		return not(d.partitionCondition())
	case 2, 3, 4, 5:
		return d.partitionCondition()
	}
	return d.timeFilter(format, d.IntN(3))
}

func (d dice) timeFilter(format pinot.TimeFormat, depth int) filter {
	if depth > 0 {
		child := d.timeFilter(format, depth-1)
		if d.oneIn(2) {
			return not(child)
		}
		return pick(d, and, or)(child, d.timeFilter(format, depth-1))
	}
	instants := []int64{d.instant(), d.instant(), d.instant()}
	slices.Sort(instants)
	var values []string
	for _, at := range instants {
		values = append(values, format.Literal(at))
	}
	switch d.IntN(5) {
	case 0:
		return condition("IN", "ts", slices.Compact(values)...)
	case 1:
		return condition("BETWEEN", "ts", values[d.IntN(2)], values[d.IntN(3)])
	}
	op := pick(d, "EQUALS", "LESS_THAN", "LESS_THAN_OR_EQUAL", "GREATER_THAN", "GREATER_THAN_OR_EQUAL")
	return condition(op, "ts", pick(d, values...))
}

func (d dice) partitionCondition() filter {
	column, value := "app", d.app
	if d.oneIn(3) {
		column, value = "shard", d.shard
	}
	if d.oneIn(3) {
		return condition("IN", column, value(), value())
	}
	return condition("EQUALS", column, value())
}

func (d dice) shard() string {
	size := d.Int64() >> d.IntN(63)
	return strconv.FormatInt(size*pick[int64](d, 1, -1), 10)
}

func (d dice) app() string {
	if d.oneIn(3) {
		// Java's hash code of the last is the least integer.
		return pick(d, "web", "MAIL", "Zürich", "", "polygenelubricants")
	}
	text := make([]rune, 1+d.IntN(12))
	for i := range text {
		text[i] = pick(d, []rune("abcXYZ019 _é日本😀")...)
	}
	return string(text)
}
