// Package logs is the examples' data: log records, the segment files that hold
// them, and a small query. It knows nothing of Strand.
package logs

// TimeColumn is the name of [Record.Time] in schemas and segment files.
const TimeColumn = "ts"

// Fields are the columns that a query can filter and group by.
var Fields = []string{"level", "service", "host", "message"}

// A Record is one line of a log.
type Record struct {
	Time    int64  `json:"ts"` // In milliseconds since the epoch.
	Level   string `json:"level"`
	Service string `json:"service"`
	Host    string `json:"host"`
	Message string `json:"message"`
}

// Field returns one of [Fields] by name, and "" for any other name.
func (r Record) Field(name string) string {
	switch name {
	case "level":
		return r.Level
	case "service":
		return r.Service
	case "host":
		return r.Host
	case "message":
		return r.Message
	}
	return ""
}
