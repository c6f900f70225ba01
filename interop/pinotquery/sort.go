package pinotquery

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// sorted puts the rows in the order that the query asks for, given their types.
func (w whole) sorted(types []string) whole {
	l := w.layout()
	w.rows = slices.Clone(w.rows)
	slices.SortFunc(w.rows, func(a, b Row) int {
		for _, key := range w.query.OrderBy {
			keyType := sortingType(key.SQL, l.cell(types, key.SQL))
			order := compareCells(l.cell(a, key.SQL), l.cell(b, key.SQL), keyType, key.Direction)
			if order != 0 {
				return order
			}
		}
		return 0
	})
	return w
}

// sortingType returns the type by which an expression sorts, given the one that an answer shows.
func sortingType(sql, shown string) string {
	isText := strings.HasSuffix(sql, "VARCHAR)") || strings.HasSuffix(sql, "STRING)") ||
		strings.HasSuffix(sql, "'low' END") || strings.HasSuffix(sql, "'none')")
	switch {
	case strings.HasPrefix(strings.ToLower(sql), "sumprecision("):
		return "BIG_DECIMAL"
	case shown == "OBJECT" && !isText:
		return "DOUBLE"
	}
	return shown
}

// compareCells orders two cells. Null is the greatest unless the direction places it.
func compareCells(a, b, columnType, direction string) int {
	direction = strings.ToUpper(direction)
	sign := 1
	if strings.HasPrefix(direction, "DESC") {
		sign = -1
	}
	placeOfNull := sign
	switch {
	case strings.HasSuffix(direction, "FIRST"):
		placeOfNull = -1
	case strings.HasSuffix(direction, "LAST"):
		placeOfNull = 1
	}

	switch {
	case a == b:
		return 0
	case a == "null":
		return placeOfNull
	case b == "null":
		return -placeOfNull
	}
	return sign * compareValues(unquoted(a), unquoted(b), columnType)
}

func compareValues(a, b, columnType string) int {
	switch columnType {
	case "INT", "LONG", "BIG_DECIMAL":
		x, _ := new(big.Rat).SetString(a)
		y, _ := new(big.Rat).SetString(b)
		return x.Cmp(y)
	case "FLOAT", "DOUBLE":
		x, _ := strconv.ParseFloat(a, 64)
		y, _ := strconv.ParseFloat(b, 64)
		if math.IsNaN(x) || math.IsNaN(y) {
			// Go has NaN first, and Java last.
			return cmp.Compare(y, x)
		}
		return cmp.Or(cmp.Compare(x, y), cmp.Compare(math.Copysign(1, x), math.Copysign(1, y)))
	}
	return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
}

func unquoted(cell string) string {
	if text, err := strconv.Unquote(cell); err == nil {
		return text
	}
	return cell
}
