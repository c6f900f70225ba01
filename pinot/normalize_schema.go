package pinot

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/javatime"
)

var (
	plainTypes = []string{
		"INT", "LONG", "FLOAT", "DOUBLE", "BIG_DECIMAL", "BOOLEAN", "TIMESTAMP", "STRING", "JSON", "BYTES",
	}
	dataTypes = map[FieldType][]string{
		Dimension: plainTypes,
		DateTime:  plainTypes,
		Metric:    {"INT", "LONG", "FLOAT", "DOUBLE", "BIG_DECIMAL", "BYTES"},
		Complex:   {"MAP", "LIST", "STRUCT"},
	}
	// sqlTypes has Pinot's word for each type that people know by its name in SQL.
	sqlTypes = map[string]string{
		"VARCHAR": "STRING", "CHAR": "STRING", "TEXT": "STRING",
		"INTEGER": "INT", "SMALLINT": "INT", "TINYINT": "INT", "BIGINT": "LONG",
		"REAL": "FLOAT", "DECIMAL": "BIG_DECIMAL", "NUMERIC": "BIG_DECIMAL", "BOOL": "BOOLEAN",
		"BINARY": "BYTES", "VARBINARY": "BYTES", "BLOB": "BYTES", "DATETIME": "TIMESTAMP",
	}
)

// Normalize returns the schema with its types, formats and granularities as Pinot spells
// them, or a [helix.ErrInvalid] if Pinot would refuse it. A time column with no granularity
// gets the step of its format.
//
// A column that says nothing against the stored one of its name becomes that one. So a
// metric stays a metric when only its name and data type are given.
func (s Schema) Normalize(stored Schema) (Schema, error) {
	s.Columns = slices.Clone(s.Columns)
	seen := map[string]string{} // By lower case, since Pinot's queries ignore case.
	for i, given := range s.Columns {
		before, isStored := stored.Column(given.Name)
		column := before
		if !isStored || !given.restates(before) {
			var err error
			column, err = given.normalize()
			if err != nil {
				return s, err
			}
		}
		twin, taken := seen[strings.ToLower(column.Name)]
		_, twinIsStored := stored.Column(twin)
		storedPair := isStored && twinIsStored && twin != column.Name
		if taken && !storedPair {
			return s, fmt.Errorf("%w: columns %q and %q have the same name", helix.ErrInvalid, twin, column.Name)
		}
		seen[strings.ToLower(column.Name)] = column.Name
		s.Columns[i] = column
	}
	return s, nil
}

// restates reports whether a column gives only what a stored one has, perhaps not all of it.
func (c Column) restates(stored Column) bool {
	return strings.EqualFold(c.DataType, stored.DataType) &&
		c.MultiValue == stored.MultiValue &&
		(c.Type == "" || strings.EqualFold(string(c.Type), string(stored.Type))) &&
		(c.Format == "" || sameFormat(c.Format, stored.Format)) &&
		(c.Granularity == "" || strings.EqualFold(c.Granularity, stored.Granularity))
}

// sameFormat reports whether a typed format is a stored one, in whichever spelling.
func sameFormat(typed, stored string) bool {
	spelled, spellingErr := normalizeFormat(typed)
	a, typedErr := ParseTimeFormat(spelled)
	b, storedErr := ParseTimeFormat(stored)
	_, unknownZone := splitFormat(spelled).unknownZone()
	return typed == stored || cmp.Or(spellingErr, typedErr, storedErr) == nil && a == b && !unknownZone
}

func (c Column) normalize() (Column, error) {
	if c.Name == "" || strings.ContainsFunc(c.Name, unicode.IsSpace) {
		return c, fmt.Errorf("%w: column name %q is empty or holds a space", helix.ErrInvalid, c.Name)
	}
	err := c.normalizeTypes()
	if err == nil && c.Type == DateTime {
		err = c.normalizeTimes()
	}
	if err != nil {
		return c, fmt.Errorf("column %q: %w", c.Name, err)
	}
	return c, nil
}

func (c *Column) normalizeTypes() (err error) {
	c.Type, err = spelled("field type", string(c.fieldType()), Dimension, Metric, DateTime, Complex)
	if err != nil {
		return err
	}
	sqlName, _, _ := strings.Cut(strings.ToUpper(c.DataType), "(") // As in VARCHAR(20).
	if meant, found := sqlTypes[sqlName]; found {
		return misspelled("data type", c.DataType, meant)
	}
	c.DataType, err = spelled("data type", c.DataType, dataTypes[c.Type]...)
	if err != nil {
		return err
	}
	if c.MultiValue && c.Type != Dimension {
		return fmt.Errorf("%w: a %s column cannot have many values", helix.ErrInvalid, c.Type)
	}
	if c.MultiValue && (c.DataType == "JSON" || c.DataType == "BIG_DECIMAL") {
		return fmt.Errorf("%w: a %s column cannot have many values", helix.ErrInvalid, c.DataType)
	}
	return nil
}

func (c *Column) normalizeTimes() (err error) {
	if c.DataType == "TIMESTAMP" {
		c.Format = cmp.Or(c.Format, "TIMESTAMP")
	}
	c.Format, err = normalizeFormat(c.Format)
	if err != nil {
		return err
	}
	format, err := ParseTimeFormat(c.Format)
	if err != nil {
		cause := strings.TrimPrefix(err.Error(), helix.ErrBadRecord.Error()+": field ")
		return fmt.Errorf("%w: %s", helix.ErrInvalid, cause) // The caller's mistake, not a bad record.
	}
	if zone, unknown := splitFormat(c.Format).unknownZone(); unknown {
		return fmt.Errorf("%w: unknown time zone %q, which Pinot would take for UTC: use one like Asia/Tokyo or GMT+8",
			helix.ErrInvalid, zone)
	}
	if !sortsByTime(format.pattern) {
		return fmt.Errorf("%w: pattern %q must go from the year down, as yyyy-MM-dd HH:mm:ss does, to sort by time",
			helix.ErrInvalid, format.pattern)
	}
	step := fmt.Sprintf("%d:%s", max(format.size, 1), javatime.UnitName(format.Unit()))
	c.Granularity, err = normalizeGranularity(cmp.Or(c.Granularity, step))
	return err
}

func spelledUnit(name string) (string, error) {
	return spelled("time unit", name, javatime.UnitNames()...)
}

// normalizeFormat puts a format's kind and unit in upper case, which Pinot demands. In a
// pattern and a zone, case has meaning.
func normalizeFormat(format string) (_ string, err error) {
	const unitAt = 1
	separator, kindAt := "|", 0
	if format != "" && isDigit(format[0]) {
		separator, kindAt = ":", 2
	}
	parts := strings.Split(format, separator)
	if format == "" || len(parts) <= kindAt {
		return "", fmt.Errorf("%w: format %q is not like 1:DAYS:EPOCH or SIMPLE_DATE_FORMAT|yyyyMMdd",
			helix.ErrInvalid, format)
	}
	parts[kindAt], err = spelled("time format", parts[kindAt], "EPOCH", "TIMESTAMP", "SIMPLE_DATE_FORMAT")
	if err != nil {
		return "", err
	}
	hasUnit := separator == ":" || parts[kindAt] == "EPOCH" && len(parts) > unitAt
	if hasUnit {
		parts[unitAt], err = spelledUnit(parts[unitAt])
	}
	return strings.Join(parts, separator), err
}

// normalizeGranularity reads SIZE:UNIT, UNIT|SIZE or UNIT, and keeps the form.
func normalizeGranularity(granularity string) (string, error) {
	size, unit, sizeFirst := strings.Cut(granularity, ":")
	if !sizeFirst {
		var sized bool
		unit, size, sized = strings.Cut(granularity, "|")
		if !sized {
			size = "1"
		}
	}
	if n, err := strconv.ParseUint(size, 10, 31); err != nil || n == 0 {
		return "", fmt.Errorf("%w: granularity %q is not like 1:DAYS", helix.ErrInvalid, granularity)
	}
	upper, err := spelledUnit(unit)
	return strings.Replace(granularity, unit, upper, 1), err
}

// sortsByTime reports whether each of a pattern's fields ends before the next smaller one
// does. Like Pinot, it counts the letters of quoted text too.
func sortsByTime(pattern string) bool {
	previous := -1
	for _, letter := range "yMdHmsS" {
		last := strings.LastIndexByte(pattern, byte(letter))
		if last >= 0 && last < previous {
			return false
		}
		previous = max(previous, last)
	}
	return true
}
