package datatable

import (
	"fmt"
	"strings"

	"github.com/strand/strand/broker/internal/query"
)

// Metadata is what follows a reply's rows.
type Metadata struct {
	// RequestID is 0 if the server reports a failure of the connection itself.
	RequestID int64
	Stats     Stats
	// CountsSegments tells a [Stats.SegmentsQueried] of 0 from a reply that has none.
	CountsSegments bool
	// Trace is JSON, if the request asked for it.
	Trace string
}

// The keys that are not among the counters of [Stats].
const (
	keySegmentsQueried    = 5
	keyFreshness          = 9
	keyGroupsLimit        = 11
	keyTrace              = 13
	keyRequestID          = 14
	keyGroupsWarningLimit = 35
	keyGroupsTrimmed      = 39
	keyEarlyEnd           = 42
	keyIncompleteMerge    = 43
	keyLeafLimit          = 44
	lastKey               = keyLeafLimit
)

// ParseMetadata reads a reply from its [MetadataOffset] on. With an error it
// returns the entries before the fault, which may include the request's id.
//
// Only its key tells a value's size, so nothing after an unknown key can be
// read. What is lost might say that the answer is partial. Such a reply is
// therefore refused, with a [*query.Unsupported].
func ParseMetadata(b []byte) (Metadata, error) {
	var m Metadata
	outer := NewCursor(b)
	c := NewCursor(outer.Sized())
	if len(c.rest) > 0 {
		// The count is of no use, as it includes entries that the server left out.
		c.Int()
	}
	for len(c.rest) > 0 && !c.short {
		switch key := c.Int(); key {
		case 2, 3, 4, keyFreshness, 10, 12, keyRequestID, 16, 17, 18, 19, 30, 32, 33, 36, 37:
			m.setNumber(key, c.Long())
		case 5, 6, 7, 8, 15, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29:
			m.setNumber(key, int64(c.Int()))
		case 0, 1, keyGroupsLimit, keyTrace, 31, 34, keyGroupsWarningLimit, keyGroupsTrimmed, 40, 41,
			keyEarlyEnd, keyIncompleteMerge, keyLeafLimit:
			m.setText(key, view(c.Sized()))
		case 38:
			c.take(1)
		default:
			return m, &query.Unsupported{What: fmt.Sprintf("a server that sends the unknown metadata key %d", key)}
		}
	}
	if outer.short || c.short {
		return m, malformed("the metadata is cut short")
	}
	return m, nil
}

func (m *Metadata) setNumber(key int, n int64) {
	switch key {
	case keyRequestID:
		m.RequestID = n
	case keyFreshness:
		m.Stats.FreshnessMillis = n
	case keySegmentsQueried:
		m.Stats.SegmentsQueried = n
		m.CountsSegments = true
	default:
		if counter := m.Stats.counter(key); counter != nil {
			*counter = n
		}
	}
}

func (m *Metadata) setText(key int, text string) {
	isTrue := strings.EqualFold(text, "true")
	switch key {
	case keyTrace:
		m.Trace = text
	case keyGroupsLimit:
		m.Stats.GroupsLimitReached = isTrue
	case keyGroupsWarningLimit:
		m.Stats.GroupsWarningLimitReached = isTrue
	case keyGroupsTrimmed:
		m.Stats.GroupsTrimmed = isTrue
	case keyEarlyEnd:
		m.Stats.EndedEarly = m.Stats.EndedEarly || text != "NONE"
	case keyIncompleteMerge, keyLeafLimit:
		m.Stats.EndedEarly = m.Stats.EndedEarly || isTrue
	}
}
