package pinot

import (
	"maps"
	"math"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// QuerySettings are what a table or a logical table asks of its brokers. A field
// is zero if the table leaves it to the [ClusterSettings], or if what is stored
// cannot be read. Only Groovy differs: a value that cannot be read forbids it.
//
// Apply leaves the stored value of each field that is zero, so that a config made
// from scratch never lifts a limit. To remove a limit, make it negative; to remove
// the overrides, give an empty map.
type QuerySettings struct {
	// Groovy says whether a query may run a script on the servers.
	Groovy *bool
	// Approximate replaces exact distinct counts and percentiles with estimates.
	Approximate *bool
	// MaxResponseBytes limits all servers' replies together. MaxServerResponseBytes
	// limits each one, and takes precedence.
	MaxResponseBytes, MaxServerResponseBytes int64
	// Overrides maps an expression to the one that replaces it, both in SQL.
	Overrides map[string]string
	// QueriesPerSecond is the quota of all the table's brokers together.
	QueriesPerSecond float64
}

// A lenient is a [scalar] that never fails its section. An object or an array
// gives its JSON text, which parses as no number and no boolean.
type lenient struct{ scalar }

func (l *lenient) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if kind := d.PeekKind(); kind != '{' && kind != '[' {
		return l.scalar.UnmarshalJSONFrom(d)
	}
	value, err := d.ReadValue()
	l.scalar = scalar(value)
	return err
}

type (
	limitsSection struct {
		DisableGroovy  lenient        `json:"disableGroovy"`
		Approximate    lenient        `json:"useApproximateFunction"`
		ResponseBytes  lenient        `json:"maxQueryResponseSizeBytes"`
		PerServerBytes lenient        `json:"maxServerResponseSizeBytes"`
		Overrides      jsontext.Value `json:"expressionOverrideMap"`
	}
	quotaSection struct {
		QueriesPerSecond lenient `json:"maxQueriesPerSecond"`
	}
)

// querySettings fails the record only if its query section is no object. Routing
// depends on none of these values, so a bad one must not cost it the table.
func (in *reader) querySettings() QuerySettings {
	limits := section[limitsSection](in, "query")
	quota := section[quotaSection](&reader{record: in.record}, "quota")
	s := QuerySettings{
		MaxResponseBytes:       positiveInt(limits.ResponseBytes.trimmed()),
		MaxServerResponseBytes: positiveInt(limits.PerServerBytes.trimmed()),
		QueriesPerSecond:       positiveFloat(quota.QueriesPerSecond.trimmed()),
	}
	if limits.DisableGroovy.scalar != "" {
		s.Groovy = new(limits.DisableGroovy.is("false"))
	}
	if limits.Approximate.scalar != "" {
		s.Approximate = new(limits.Approximate.is("true"))
	}
	var overrides map[string]string
	if err := json.Unmarshal(limits.Overrides, &overrides, jsonOptions); err == nil && len(overrides) > 0 {
		s.Overrides = overrides
	}
	return s
}

// positiveInt returns 0 for any text but a positive integer.
func positiveInt(text string) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0
	}
	return max(n, 0)
}

// positiveFloat returns 0 for any text but a positive, finite number.
func positiveFloat(text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0
	}
	return max(n, 0)
}

func (q QuerySettings) write(s sections, old QuerySettings) {
	query := s.open("query")
	if changes(q.Groovy, old.Groovy) {
		set(query, !*q.Groovy, "disableGroovy")
	}
	if changes(q.Approximate, old.Approximate) {
		set(query, *q.Approximate, "useApproximateFunction")
	}
	updateLimit(query, old.MaxResponseBytes, q.MaxResponseBytes, "maxQueryResponseSizeBytes")
	updateLimit(query, old.MaxServerResponseBytes, q.MaxServerResponseBytes, "maxServerResponseSizeBytes")
	updateLimit(s.open("quota"), old.QueriesPerSecond, q.QueriesPerSecond, "maxQueriesPerSecond")
	switch {
	case q.Overrides == nil, maps.Equal(q.Overrides, old.Overrides):
	case len(q.Overrides) == 0:
		query.remove("expressionOverrideMap")
	default:
		set(query, q.Overrides, "expressionOverrideMap")
	}
}

// changes reports whether a setting is given, and differs from the one read.
func changes(given, old *bool) bool { return given != nil && (old == nil || *given != *old) }

// updateLimit leaves the stored limit for 0, and removes it for a negative one.
func updateLimit[T int64 | float64](d *document, old, limit T, member string) {
	if limit != 0 {
		update(d, old, max(limit, 0), member)
	}
}
