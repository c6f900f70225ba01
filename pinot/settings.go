package pinot

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/strand/strand/helix"
)

// ClusterSettings are what a cluster's config asks of its brokers. A Java broker
// lets its own configuration file override them, and nothing in ZooKeeper shows that.
type ClusterSettings struct {
	// Log2m is the precision of a HyperLogLog whose query gives none. It is 8 by
	// default, and 0 if the choice is left to the servers.
	Log2m int
	// DefaultLimit is the limit of a query that has none, 10 by default.
	DefaultLimit int
	// QueryLimit, unless it is 0, replaces any greater limit.
	QueryLimit int
	// MaxLimit is the greatest limit that a query may have.
	MaxLimit int
	// Timeout is 10 seconds by default.
	Timeout time.Duration
	// MaxResponseBytes and MaxServerResponseBytes are as in [QuerySettings].
	MaxResponseBytes, MaxServerResponseBytes int64
	// Options are the query options that a query has unless it sets them itself,
	// such as enableNullHandling.
	Options map[string]string
	// DatabaseQueriesPerSecond and ApplicationQueriesPerSecond are the quotas of each
	// database and application that has none of its own, or 0.
	DatabaseQueriesPerSecond, ApplicationQueriesPerSecond float64

	// Groovy and Approximate are as in [QuerySettings].
	Groovy, Approximate bool
	// BitmapDistinctCount replaces DISTINCTCOUNT with DISTINCTCOUNTBITMAP.
	BitmapDistinctCount bool
	// UnescapeOnce turns off Pinot's legacy reading of string literals, which takes
	// two quotes for one a second time, after the parser has.
	UnescapeOnce bool
}

// ParseClusterSettings reads a cluster's config, which may be nil. A setting that
// is missing or cannot be read has Pinot's default.
func ParseClusterSettings(r *helix.Record) ClusterSettings {
	c := readBrokerConfig(r)
	s := ClusterSettings{
		Log2m:                       c.count("default.hyperloglog.log2m", 8),
		DefaultLimit:                c.count("pinot.broker.default.query.limit", 10),
		MaxLimit:                    c.count("pinot.broker.query.response.limit", math.MaxInt32),
		Timeout:                     cmp.Or(c.duration("pinot.broker.timeoutMs"), 10*time.Second),
		MaxResponseBytes:            dataSize(c.text("pinot.broker.max.query.response.size.bytes")),
		MaxServerResponseBytes:      dataSize(c.text("pinot.broker.max.server.response.size.bytes")),
		Options:                     c.defaultOptions(),
		DatabaseQueriesPerSecond:    positiveFloat(c.text("databaseMaxQueriesPerSecond")),
		ApplicationQueriesPerSecond: positiveFloat(c.text("applicationMaxQueriesPerSecond")),
		Groovy:                      c.is("pinot.broker.disable.query.groovy", "false"),
		Approximate:                 c.is("pinot.broker.use.approximate.function", "true"),
		BitmapDistinctCount:         c.is("enable.distinct.count.bitmap.override", "true"),
		UnescapeOnce:                c.is("pinot.query.sse.parsing.legacy.literal.unescaping", "false"),
	}
	if c.is("pinot.broker.enable.query.limit.override", "true") {
		s.QueryLimit = s.MaxLimit
	}
	return s
}

// A brokerConfig is a cluster's config under the keys that [relaxedKey] gives.
type brokerConfig map[string]string

// relaxedKey drops what Pinot ignores in a key: letter case, hyphens and underscores.
func relaxedKey(key string) string {
	key = strings.ReplaceAll(key, "-", "")
	return strings.ToLower(strings.ReplaceAll(key, "_", ""))
}

func readBrokerConfig(r *helix.Record) brokerConfig {
	c := brokerConfig{}
	if r == nil {
		return c
	}
	// Pinot keeps the first of two spellings, in the sorted order of the record.
	spelling := map[string]string{}
	for key, value := range r.Simple {
		relaxed := relaxedKey(key)
		if setting, forAllRoles := strings.CutPrefix(key, "pinot.all."); forAllRoles {
			relaxed = relaxedKey("pinot.broker." + setting)
		}
		if earlier, seen := spelling[relaxed]; !seen || key < earlier {
			spelling[relaxed] = key
			c[relaxed] = strings.TrimSpace(value)
		}
	}
	return c
}

func (c brokerConfig) text(key string) string { return c[relaxedKey(key)] }

func (c brokerConfig) is(key, value string) bool { return strings.EqualFold(c.text(key), value) }

// count reads an int32 that is not negative.
func (c brokerConfig) count(key string, fallback int) int {
	text := c.text(key)
	n := positiveInt(text)
	if n > math.MaxInt32 || n == 0 && text != "0" {
		return fallback
	}
	return int(n)
}

func (c brokerConfig) duration(key string) time.Duration { return millis(positiveInt(c.text(key))) }

func (c brokerConfig) defaultOptions() (options map[string]string) {
	for option, key := range map[string]string{
		"enableNullHandling":         "pinot.broker.query.enable.null.handling",
		"autoRewriteAggregationType": "pinot.broker.query.enable.auto.rewrite.aggregation.type",
		"regexDictSizeThreshold":     "pinot.broker.query.regex.dict.size.threshold",
		"ignoreMissingSegments":      "pinot.broker.query.ignore.missing.segments",
	} {
		value := c.text(key)
		if value == "" {
			continue
		}
		if options == nil {
			options = map[string]string{}
		}
		options[option] = value
	}
	return options
}

// dataSize reads a size such as "1000", "1.5M" or "2GB", in which K is 1024. It
// returns 0 for any other text.
func dataSize(text string) int64 {
	number := strings.TrimSuffix(strings.ToUpper(text), "B")
	scale := 0
	if last := len(number) - 1; last >= 0 {
		scale = strings.IndexByte("KMGTP", number[last]) + 1
	}
	if scale > 0 {
		number = number[:len(number)-1]
	}
	const most = 1 << 62
	return int64(min(math.Ldexp(positiveFloat(number), 10*scale), most))
}
