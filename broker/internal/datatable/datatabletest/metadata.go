package datatabletest

import (
	"encoding/binary"
	"maps"
	"slices"
	"strconv"

	"github.com/strand/strand/broker/internal/datatable"
)

const keyRequestID = 14

func (r Reply) metadata() []byte {
	s := r.Stats
	entries := map[int][]byte{13: appendSized(nil, r.Trace)}
	for key, n := range map[int]int64{
		2: s.DocsScanned, 3: s.EntriesScannedInFilter, 4: s.EntriesScannedPostFilter, 9: s.FreshnessMillis,
		10: s.TotalDocs, keyRequestID: r.RequestID, 17: s.ThreadCPUNanos, 18: s.SystemCPUNanos,
		19: s.SerializationCPUNanos, 36: s.ThreadAllocatedBytes, 37: s.SerializationAllocatedBytes,
	} {
		entries[key] = appendLong(nil, n)
	}
	for key, n := range map[int]int64{
		5: s.SegmentsQueried, 6: s.SegmentsProcessed, 7: s.SegmentsMatched, 8: s.ConsumingSegmentsQueried,
		20: s.SegmentsPrunedByServer, 21: s.SegmentsPrunedInvalid, 22: s.SegmentsPrunedByLimit,
		23: s.SegmentsPrunedByValue, 24: s.ExplainEmptyFilterSegments, 25: s.ExplainMatchAllSegments,
		26: s.ConsumingSegmentsProcessed, 27: s.ConsumingSegmentsMatched,
	} {
		entries[key] = appendInt(nil, int(n))
	}
	if s.SegmentsQueried == 0 {
		// A broker would take it for a server that has deleted every segment.
		delete(entries, 5)
	}
	for key, flag := range map[int]bool{
		11: s.GroupsLimitReached, 35: s.GroupsWarningLimitReached, 39: s.GroupsTrimmed, 43: s.EndedEarly,
	} {
		entries[key] = appendSized(nil, strconv.FormatBool(flag))
	}
	b := appendInt(nil, len(entries))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		b = append(appendInt(b, key), entries[key]...)
	}
	return b
}

// WithRequestID returns a copy of a reply, such as a recorded one, as the answer
// to another request. Bytes that have no metadata to change are copied as they are.
func WithRequestID(reply []byte, id int64) []byte {
	reply = slices.Clone(reply)
	offset, err := datatable.MetadataOffset(reply, len(reply))
	if err != nil {
		return reply
	}
	before, _ := datatable.ParseMetadata(reply[offset:])
	// Entries can only be told apart by reading them all. So each place that
	// looks like the id is tried, until the reader finds the new one.
	for at := offset; at+12 <= len(reply); at++ {
		if binary.BigEndian.Uint32(reply[at:]) != keyRequestID {
			continue
		}
		value := reply[at+4 : at+12]
		old := binary.BigEndian.Uint64(value)
		binary.BigEndian.PutUint64(value, uint64(id))
		if m, _ := datatable.ParseMetadata(reply[offset:]); m.RequestID == id && int64(old) == before.RequestID {
			break
		}
		binary.BigEndian.PutUint64(value, old)
	}
	return reply
}
