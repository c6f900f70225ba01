package datatable_test

import (
	"encoding/binary"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/datatable/datatabletest"
	"github.com/strand/strand/broker/internal/query"
)

// distinctStats has another multiple of factor in each number, and every flag set.
func distinctStats(factor int64) datatable.Stats {
	var stats datatable.Stats
	fields := reflect.ValueOf(&stats).Elem()
	for i := range fields.NumField() {
		if field := fields.Field(i); field.CanInt() {
			field.SetInt(factor * int64(i+1))
		} else {
			field.SetBool(true)
		}
	}
	return stats
}

func TestMetadataAndExceptionsAreRead(t *testing.T) {
	reply := datatabletest.Reply{
		Exceptions: []query.Error{{Code: query.ExecutionFailed, Message: "no"}, {Code: 1000}},
		RequestID:  1 << 40,
		Stats:      distinctStats(1),
		Trace:      "[]",
	}
	table := reply.Table()
	assert.Equal(t, reply.Exceptions, table.Exceptions)
	want := datatable.Metadata{RequestID: 1 << 40, Stats: reply.Stats, CountsSegments: true, Trace: "[]"}
	assert.Equal(t, want, table.Metadata)
	assert.Empty(t, table.Columns)
}

func TestStatsAddUpButForTheLeastFreshness(t *testing.T) {
	var sum datatable.Stats
	for _, stats := range []datatable.Stats{distinctStats(2), distinctStats(1), distinctStats(3), {}} {
		sum.Add(stats)
	}
	want := distinctStats(6)
	want.FreshnessMillis = distinctStats(1).FreshnessMillis
	assert.Equal(t, want, sum)
}

func ints(numbers ...int) []byte {
	var b []byte
	for _, n := range numbers {
		b = binary.BigEndian.AppendUint32(b, uint32(n))
	}
	return b
}

func metadata(count int, entries ...[]byte) []byte {
	body := slices.Concat(entries...)
	return append(ints(4+len(body), count), body...)
}

func text(key int, value string) []byte { return append(ints(key, len(value)), value...) }

func TestKeysOfNoInterestArePassedOver(t *testing.T) {
	entries := [][]byte{append(ints(38), 1), text(42, "NONE"), text(43, "false")}
	for _, key := range []int{12, 16, 30, 32, 33} {
		entries = append(entries, ints(key, -1, -1))
	}
	for _, key := range []int{15, 28, 29} {
		entries = append(entries, ints(key, -1))
	}
	for _, key := range []int{0, 1, 31, 34, 40, 41} {
		entries = append(entries, text(key, "true"))
	}
	// A server also counts the entries that it does not write.
	m, err := datatable.ParseMetadata(metadata(99, append(entries, ints(14, 0, 7))...))
	require.NoError(t, err)
	assert.Equal(t, datatable.Metadata{RequestID: 7}, m)
}

func TestANewerServerMayEndEarly(t *testing.T) {
	for _, entry := range [][]byte{text(42, "DISTINCT_MAX_ROWS"), text(43, "true"), text(44, "TRUE")} {
		m, err := datatable.ParseMetadata(metadata(1, entry))
		require.NoError(t, err)
		assert.True(t, m.Stats.EndedEarly)
	}
}

func TestAnUnknownKeyIsUnsupported(t *testing.T) {
	m, err := datatable.ParseMetadata(metadata(3, ints(14, 0, 7), ints(45, 0), text(11, "true")))
	assert.ErrorAs(t, err, new(*query.Unsupported))
	assert.ErrorContains(t, err, "key 45")
	assert.Equal(t, int64(7), m.RequestID)
}
