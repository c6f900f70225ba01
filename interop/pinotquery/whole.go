package pinotquery

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/strand/strand/interop/querygen"
)

// noLimit is more rows than any query has.
const noLimit = 100_000

// tolerance is how far apart two rounded numbers may be, as a share of the greater.
const tolerance = 1e-9

// javaDouble matches a finite number as Java writes it.
var javaDouble = regexp.MustCompile(`^-?(\d{1,7}\.\d+|[1-9]\.\d+E-?\d+)$`)

// A whole is a query's every row in order, with no limit or offset. After the
// query's own cells, a row has those that it takes to judge a part: the sort
// keys, and the bounds of estimates.
type whole struct {
	query querygen.Query
	rows  []Row
}

// unlimited returns the query that asks for a whole.
func unlimited(q querygen.Query) querygen.Query {
	items := slices.Clone(q.Select)
	need := func(sql string) {
		if sql != "" && !slices.ContainsFunc(items, func(item querygen.Item) bool { return item.SQL == sql }) {
			items = append(items, querygen.Item{Term: querygen.Term{SQL: sql}})
		}
	}
	for _, item := range q.Select {
		need(item.Low)
		need(item.High)
	}
	for _, order := range q.OrderBy {
		need(order.SQL)
	}
	q.Select, q.Limit, q.Offset = items, noLimit, 0
	return q
}

// A layout says what each cell of a whole's row is.
type layout []querygen.Term

// layout counts from the right, because a star on the left stands for many columns.
func (w whole) layout() layout {
	if len(w.rows) == 0 {
		return nil
	}
	items := unlimited(w.query).Select
	terms := make(layout, max(len(w.rows[0])-len(items), 0))
	for _, item := range items {
		terms = append(terms, item.Term)
	}
	return terms
}

func (l layout) cell(row Row, sql string) string {
	return row[slices.IndexFunc(l, func(t querygen.Term) bool { return t.SQL == sql })]
}

// admits checks that rows are a right answer to the query. There must be as many
// as the limit and offset leave. Each must be a row of the whole that could stand
// at its place, which is any of those that tie there, and none may be used twice.
func (w whole) admits(rows []Row) error {
	first := min(w.query.Offset, len(w.rows))
	want := min(len(w.rows)-first, w.query.Limit)
	if len(rows) != want {
		return fmt.Errorf("there are %d rows, and should be %d", len(rows), want)
	}

	l := w.layout()
	var unused map[string][]Row
	end := 0
	for i, row := range rows {
		place := first + i
		if place >= end {
			var start int
			start, end = w.tieAround(l, place)
			unused = map[string][]Row{}
			for _, candidate := range w.rows[start:end] {
				key := l.exactCells(candidate[:len(row)])
				unused[key] = append(unused[key], candidate)
			}
		}
		key := l.exactCells(row)
		match := l.closest(row, unused[key])
		if match < 0 {
			return fmt.Errorf("row %d is %.100s, and should be like %.100s", i, row, w.rows[place])
		}
		unused[key] = slices.Delete(unused[key], match, match+1)
	}
	return nil
}

// tieAround returns the run of rows that may change places with the one at place.
func (w whole) tieAround(l layout, place int) (start, end int) {
	start, end = place, place+1
	for start > 0 && w.tied(l, w.rows[start-1], w.rows[start]) {
		start--
	}
	for end < len(w.rows) && w.tied(l, w.rows[end-1], w.rows[end]) {
		end++
	}
	return start, end
}

func (w whole) tied(l layout, a, b Row) bool {
	for _, order := range w.query.OrderBy {
		x, y := l.cell(a, order.SQL), l.cell(b, order.SQL)
		if order.Rounded {
			// Rounding may part the two either way, whatever the later keys say.
			return near(x, y)
		}
		if x != y {
			return false
		}
	}
	return true
}

func (l layout) exactCells(row Row) string {
	var key strings.Builder
	for i, cell := range row {
		if !l[i].Rounded {
			key.WriteString(cell + ",")
		}
	}
	return key.String()
}

// closest returns the index of the candidate that agrees best with the row, or
// -1. To take just any could leave a later row without its own.
func (l layout) closest(row Row, candidates []Row) int {
	if i := slices.IndexFunc(candidates, func(c Row) bool { return slices.Equal(row, c[:len(row)]) }); i >= 0 {
		return i
	}
	best, least := -1, math.Inf(1)
	for i, candidate := range candidates {
		if !l.agrees(row, candidate) {
			continue
		}
		distance := 0.0
		for j, cell := range row {
			if cell != candidate[j] {
				distance += math.Abs(double(cell) - double(candidate[j]))
			}
		}
		if best < 0 || distance < least {
			best, least = i, distance
		}
	}
	return best
}

// agrees compares the cells that are not exact.
func (l layout) agrees(row, candidate Row) bool {
	for i, cell := range row {
		term := l[i]
		if !term.Rounded || near(cell, candidate[i]) {
			continue
		}
		if term.Low == "" || !between(cell, l.cell(candidate, term.Low), l.cell(candidate, term.High)) {
			return false
		}
	}
	return true
}

// near reports whether two cells are the same, or are doubles that rounding parts.
func near(a, b string) bool {
	x, y := double(a), double(b)
	return a == b || x != y && math.Abs(x-y) <= tolerance*max(math.Abs(x), math.Abs(y))
}

func between(cell, low, high string) bool {
	return double(low) <= double(cell) && double(cell) <= double(high)
}

// double returns NaN for any cell but a finite double in Java's spelling.
func double(cell string) float64 {
	if !javaDouble.MatchString(cell) {
		return math.NaN()
	}
	f, _ := strconv.ParseFloat(cell, 64)
	return f
}
