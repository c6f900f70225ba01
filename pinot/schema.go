package pinot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/strand/strand/helix"
)

// A FieldType is the role of a column.
type FieldType string

// The field types.
const (
	Dimension FieldType = "DIMENSION"
	Metric    FieldType = "METRIC"
	DateTime  FieldType = "DATE_TIME"
	Complex   FieldType = "COMPLEX"
	// LegacyTime is the one time column of an old schema. It is read and kept,
	// and cannot be added or changed.
	LegacyTime FieldType = "TIME"
)

// A Column is one field of a schema.
type Column struct {
	Name string
	// Type may be left empty when writing: it is then [DateTime] for a column with
	// a Format, and else [Dimension].
	Type FieldType
	// DataType is Pinot's name for it, such as "LONG" or "STRING".
	DataType   string
	MultiValue bool
	// Format and Granularity are a time column's, such as "1:DAYS:EPOCH" and
	// "1:DAYS".
	Format, Granularity string
}

// TimeFormat returns the format of a time column's values. Data type TIMESTAMP
// overrides the stored format.
func (c Column) TimeFormat() (TimeFormat, error) {
	text := c.Format
	if c.DataType == "TIMESTAMP" {
		text = "TIMESTAMP"
	}
	f, err := ParseTimeFormat(text)
	if err != nil {
		return f, fmt.Errorf("column %q: %w", c.Name, err)
	}
	return f, nil
}

// A Schema is the columns of a table, shared by both of its halves.
type Schema struct {
	// Name is the raw or logical table name.
	Name    string
	Columns []Column
}

// Column returns the column of exactly that name.
func (s Schema) Column(name string) (Column, bool) {
	if i := slices.IndexFunc(s.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return s.Columns[i], true
	}
	return Column{}, false
}

const (
	schemaField      = "schemaJSON"
	legacyTimeMember = "timeFieldSpec"
)

// A specArray is the member of a schema that lists the columns of one type.
type specArray struct {
	member string
	of     FieldType
}

var specArrays = []specArray{
	{member: "dimensionFieldSpecs", of: Dimension},
	{member: "metricFieldSpecs", of: Metric},
	{member: "dateTimeFieldSpecs", of: DateTime},
	{member: "complexFieldSpecs", of: Complex},
}

type (
	fieldSpec struct {
		Name        string `json:"name"`
		DataType    string `json:"dataType"`
		Single      scalar `json:"singleValueField"`
		Format      string `json:"format"`
		Granularity string `json:"granularity"`
	}
	granularitySpec struct {
		Name     string `json:"name"`
		DataType string `json:"dataType"`
		Unit     string `json:"timeType"`
		Size     scalar `json:"timeUnitSize"`
		Format   string `json:"timeFormat"`
	}
	timeFieldSpec struct {
		Incoming *granularitySpec `json:"incomingGranularitySpec"`
		Outgoing *granularitySpec `json:"outgoingGranularitySpec"`
	}
)

// ParseSchema reads a schema. It leaves time formats to [Column.TimeFormat], so
// that a bad one spoils only its own column.
func ParseSchema(r *helix.Record) (Schema, error) {
	if r.Simple[schemaField] == "" {
		return Schema{}, badField(schemaField, errors.New("missing"))
	}
	s, _, err := readSchema(r)
	return s, err
}

// readSchema also returns each column's JSON by name.
func readSchema(r *helix.Record) (Schema, map[string]jsontext.Value, error) {
	in := &reader{record: r}
	members := section[map[string]jsontext.Value](in, schemaField)
	s := Schema{Name: r.ID}
	specs := map[string]jsontext.Value{}
	for _, array := range specArrays {
		texts := decodeMember[[]jsontext.Value](in, array.member, members[array.member])
		for _, text := range texts {
			spec := decodeMember[fieldSpec](in, array.member, text)
			if spec.Name == "" {
				in.fail(schemaField, fmt.Errorf("%s holds a column with no name", array.member))
			}
			specs[spec.Name] = text
			s.Columns = append(s.Columns, spec.column(array.of))
		}
	}
	legacy := decodeMember[timeFieldSpec](in, legacyTimeMember, members[legacyTimeMember])
	if spec := cmp.Or(legacy.Outgoing, legacy.Incoming); spec != nil {
		s.Columns = append(s.Columns, spec.column())
	}
	if in.err != nil {
		return Schema{}, nil, in.err
	}
	return s, specs, nil
}

func (spec fieldSpec) column(t FieldType) Column {
	return Column{
		Name:        spec.Name,
		Type:        t,
		DataType:    strings.ToUpper(spec.DataType),
		MultiValue:  spec.Single.is("false"),
		Format:      spec.Format,
		Granularity: spec.Granularity,
	}
}

func (spec granularitySpec) column() Column {
	granularity := cmp.Or(spec.Size.trimmed(), "1") + ":" + spec.Unit
	return Column{
		Name:        spec.Name,
		Type:        LegacyTime,
		DataType:    strings.ToUpper(spec.DataType),
		Format:      granularity + ":" + cmp.Or(spec.Format, "EPOCH"),
		Granularity: granularity,
	}
}

// decodeMember decodes text from a member of the schema's JSON. No text is the zero value.
func decodeMember[T any](in *reader, member string, text jsontext.Value) (value T) {
	if len(text) == 0 {
		return value
	}
	if err := json.Unmarshal(text, &value, jsonOptions); err != nil {
		in.fail(schemaField, fmt.Errorf("%s: %w", member, err))
	}
	return value
}

// Apply writes the schema into a record.
func (s Schema) Apply(r *helix.Record) error {
	old, specs, err := readSchema(r)
	if err != nil {
		return err
	}
	if err := s.check(old); err != nil {
		return fmt.Errorf("%w: schema %q: %w", helix.ErrInvalid, s.Name, err)
	}
	edit := editSections(r)
	d := edit.open(schemaField)
	if r.ID != s.Name || len(d.text) == 0 {
		set(d, s.Name, "schemaName")
	}
	r.ID = s.Name
	for _, array := range specArrays {
		columns := s.ofType(array.of)
		if slices.Equal(columns, old.ofType(array.of)) {
			continue
		}
		list := make([]jsontext.Value, len(columns))
		for i, c := range columns {
			before, _ := old.Column(c.Name)
			spec := &document{text: specs[c.Name]}
			c.write(spec, before)
			list[i] = spec.text
			d.err = cmp.Or(d.err, spec.err)
		}
		set(d, list, array.member)
	}
	if len(s.ofType(LegacyTime)) < len(old.ofType(LegacyTime)) {
		d.remove(legacyTimeMember)
	}
	return edit.save()
}

func (c Column) fieldType() FieldType {
	if c.Format != "" {
		return cmp.Or(c.Type, DateTime)
	}
	return cmp.Or(c.Type, Dimension)
}

func (s Schema) ofType(t FieldType) (columns []Column) {
	for _, c := range s.Columns {
		c.Type = c.fieldType()
		if c.Type == t {
			columns = append(columns, c)
		}
	}
	return columns
}

// check refuses new and changed columns that Pinot would not read.
func (s Schema) check(old Schema) error {
	seen := map[string]bool{}
	for _, c := range s.Columns {
		before, stored := old.Column(c.Name)
		t := c.fieldType()
		switch {
		case seen[c.Name]:
			return fmt.Errorf("column %q is listed twice", c.Name)
		case stored && c == before: // What is stored may stay, whatever it is.
		case c.Name == "" || c.DataType == "":
			return fmt.Errorf("column %q needs a name and a data type", c.Name)
		case !slices.ContainsFunc(specArrays, func(a specArray) bool { return a.of == t }):
			return fmt.Errorf("column %q cannot be written with field type %q", c.Name, t)
		case t == DateTime:
			if _, err := c.TimeFormat(); err != nil {
				return errors.New(err.Error()) // The caller's mistake, not a bad record.
			}
		}
		seen[c.Name] = true
	}
	return nil
}

func (c Column) write(d *document, old Column) {
	update(d, old.Name, c.Name, "name")
	update(d, old.Type, c.Type, "fieldType")
	update(d, old.DataType, c.DataType, "dataType")
	if c.MultiValue != old.MultiValue {
		set(d, !c.MultiValue, "singleValueField")
	}
	if c.Type == DateTime { // Pinot demands both.
		c.Format = cmp.Or(c.Format, "TIMESTAMP")
		c.Granularity = cmp.Or(c.Granularity, "1:MILLISECONDS")
	}
	update(d, old.Format, c.Format, "format")
	update(d, old.Granularity, c.Granularity, "granularity")
}
