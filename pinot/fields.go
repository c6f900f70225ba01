package pinot

import "github.com/strand/strand/helix"

// FieldSettings are what a table's field configs tell a broker about its columns.
type FieldSettings struct {
	// TimestampColumns are the columns that timestamp indexes derive, such as
	// "$ts$DAY". They are in no schema.
	TimestampColumns []string
	// SegmentPartitioned are the columns of which no value is in two segments.
	SegmentPartitioned []string
}

type fieldSection struct {
	Name      string `json:"name"`
	Timestamp struct {
		Granularities []string `json:"granularities"`
	} `json:"timestampConfig"`
	Properties struct {
		SegmentPartitioned lenient `json:"isSegmentPartitioned"`
	} `json:"properties"`
}

// ParseFieldSettings reads them from a table's configuration. Field configs that
// cannot be read give none.
func ParseFieldSettings(r *helix.Record) (s FieldSettings) {
	in := &reader{record: r}
	configs := section[[]fieldSection](in, "fieldConfigList")
	if in.err != nil {
		return s
	}
	for _, c := range configs {
		for _, granularity := range c.Timestamp.Granularities {
			s.TimestampColumns = append(s.TimestampColumns, "$"+c.Name+"$"+granularity)
		}
		if c.Properties.SegmentPartitioned.is("true") {
			s.SegmentPartitioned = append(s.SegmentPartitioned, c.Name)
		}
	}
	return s
}
