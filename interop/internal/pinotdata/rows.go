// Package pinotdata describes the tables of the live Pinot clusters: one schema, and seeded rows.
// Tests load them, draw literals from them, and work out expected answers from them.
package pinotdata

import (
	"fmt"
	"math"
	"math/rand/v2"
)

// A Column is a column of every table.
type Column struct {
	Name     string
	Type     string // Pinot's name for it, such as BIG_DECIMAL.
	Multi    bool   // It holds one to three values.
	Nullable bool   // About one value in five is null.
}

// Columns is the schema. Sums of ratio, price and score are exact in any order; those of noise and
// big are not.
var Columns = []Column{
	{Name: "id", Type: "INT"},   // Unique over all tables and clusters.
	{Name: "part", Type: "INT"}, // The id modulo 12.
	{Name: "dt", Type: "INT"},   // The time column, in days.
	{Name: "rev", Type: "INT"},  // Of two rows with one id, an upsert table keeps the higher.
	{Name: "qty", Type: "INT"},
	{Name: "big", Type: "LONG"},
	{Name: "ratio", Type: "FLOAT"},
	{Name: "price", Type: "DOUBLE"},
	{Name: "noise", Type: "DOUBLE"},
	{Name: "amount", Type: "BIG_DECIMAL"},
	{Name: "flag", Type: "BOOLEAN"},
	{Name: "ts", Type: "TIMESTAMP"},
	{Name: "service", Type: "STRING"},
	{Name: "userName", Type: "STRING"},
	{Name: "note", Type: "STRING"},
	{Name: "doc", Type: "JSON"},
	{Name: "bin", Type: "BYTES"},
	{Name: "nums", Type: "INT", Multi: true},
	{Name: "longs", Type: "LONG", Multi: true},
	{Name: "doubles", Type: "DOUBLE", Multi: true},
	{Name: "tags", Type: "STRING", Multi: true},
	{Name: "optInt", Type: "INT", Nullable: true},
	{Name: "optLong", Type: "LONG", Nullable: true},
	{Name: "score", Type: "DOUBLE", Nullable: true},
	{Name: "optText", Type: "STRING", Nullable: true},
}

// A Row maps columns to values. INT is int; LONG and TIMESTAMP (in milliseconds) are int64; FLOAT and
// DOUBLE are float64; BOOLEAN is bool; the rest are strings, BYTES in hex. Several values are a slice
// of such a type, and null is nil.
type Row map[string]any

// ID is the row's id.
func (r Row) ID() int {
	id, _ := r["id"].(int)
	return id
}

// FirstDay is the least dt. A table's rows cover ten days, in the order of their ids.
const FirstDay = 20780

const (
	days        = 10
	millisInDay = 86_400_000
)

var (
	services = []string{"api", "auth", "billing", "cache", "search", "web"}
	colours  = []string{"red", "green", "blue", "Red", "dark blue"}
	notes    = []string{
		"", " ", " padded ", "plain", "Plain", "null", "it's", `say "hi"`, `back\slash`, "a,b;c=d", "100%", "a_b",
		"two\nlines", "tab\there", "<b>&amp;</b>", "\x1b[31mred", "naïve", "ÅNGSTRÖM", "日本語", "\u2028", "42", "-1.5",
		"\uff5e", "😀", // UTF-16 and UTF-8 sort these two differently.
	}
)

// NewRow returns a row whose other values follow from its id and revision.
func NewRow(id, revision, day int) Row {
	random := rand.New(rand.NewPCG(uint64(id), uint64(revision)))
	between := func(low, high int) int { return low + random.IntN(high-low+1) }
	eighths := func() float64 { return float64(between(-800, 8000)) / 8 }
	long := func() int64 { return random.Int64() >> between(0, 62) * int64(1-2*random.IntN(2)) }
	colour := func() string { return colours[random.IntN(len(colours))] }

	row := Row{
		"id":       id,
		"part":     id % 12,
		"dt":       day,
		"rev":      revision,
		"qty":      between(-20, 80),
		"big":      long(),
		"ratio":    float64(between(-40, 200)) / 4,
		"price":    eighths(),
		"noise":    random.NormFloat64() * math.Pow10(between(-9, 12)),
		"amount":   fmt.Sprintf("%d.%d", between(-500, 5000), between(0, 999)),
		"flag":     random.IntN(3) == 0,
		"ts":       int64(day)*millisInDay + random.Int64N(millisInDay),
		"service":  services[min(random.IntN(len(services)), random.IntN(len(services)))],
		"userName": fmt.Sprintf("user%d", between(0, 1499)),
		"note":     notes[random.IntN(len(notes))],
		"doc":      fmt.Sprintf(`{"colour":%q,"size":%d}`, colour(), between(1, 5)),
		"bin":      fmt.Sprintf("%02x%02x", between(0, 15)*17, between(0, 3))[:2*between(1, 2)],
		"nums":     several(between(1, 3), func() int { return between(-3, 12) }),
		"longs":    several(between(1, 3), func() int64 { return int64(between(-3, 12)) << 40 }),
		"doubles":  several(between(1, 3), func() float64 { return float64(between(-3, 12)) / 2 }),
		"tags":     several(between(1, 3), colour),
		"optInt":   between(-5, 14),
		"optLong":  int64(between(-5, 14)) << 33,
		"score":    eighths(),
		"optText":  colour(),
	}
	for _, column := range Columns {
		if column.Nullable && random.IntN(5) == 0 {
			row[column.Name] = nil
		}
	}
	return row
}

func several[T any](count int, next func() T) []T {
	values := make([]T, count)
	for i := range values {
		values[i] = next()
	}
	return values
}

// newRows returns first revisions with consecutive ids.
func newRows(firstID, count int) []Row {
	rows := make([]Row, count)
	for i := range rows {
		rows[i] = NewRow(firstID+i, 0, FirstDay+i*days/count)
	}
	return rows
}
