package pinot

import "github.com/strand/strand/internal/javatime"

// ComparesAsTime reports whether servers order a column's values and a literal as
// their times are ordered. Servers compare by the data type alone, so to them the
// text 2026-1-3 follows 2026-09-30, and the number 2026013 precedes 20250101.
func (f TimeFormat) ComparesAsTime(dataType, literal string) bool {
	if f.kind == dateFormat {
		return javatime.SortsByTime(f.pattern, literal)
	}
	return dataType == "INT" || dataType == "LONG" || dataType == "TIMESTAMP"
}
