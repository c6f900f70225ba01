package pinot_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
)

func TestDecodingASegmentIsParsingItsRecord(t *testing.T) {
	names := []string{
		"start.time", "end.time", "time.unit", "total.docs", "creation.time", "push.time", "offline.push.time",
		"refresh.time", "realtime.status", "partition.metadata", "partition.metadata", "crc",
	}
	quoted := func(json string) string { return `"` + strings.ReplaceAll(json, `"`, `\"`) + `"` }
	values := []string{
		`null`, `""`, `"0"`, `"-1"`, `"20454"`, `7`, `"HOURS"`, `"DONE"`, `"OTHER"`,
		quoted(appPartitions(murmur8 + `,"partitions":[1]`)), quoted(appPartitions(murmur8 + `,"partitions":[3,2]`)),
	}
	others := []string{
		`"id":"s"`, `"id":null`, `"simpleFields":{"segment.total.docs":"3"}`, `"mapFields":{"custom.map":{"a":"b"}}`,
		`"mapFields":{"custom.map":[]}`, `"rawPayload":"!"`, `"future":[1]`,
	}
	random := rand.New(rand.NewPCG(1, 19))
	pick := func(texts []string) string { return texts[random.IntN(len(texts))] }
	for range 3000 {
		var simple []string
		for range random.IntN(14) {
			simple = append(simple, `"segment.`+pick(names)+`":`+pick(values))
		}
		own := `"simpleFields":{` + strings.Join(simple, ",") + `}`
		members := slices.Insert([]string{pick(others)}, random.IntN(2), own)
		data := []byte("{" + strings.Join(members, ",") + "}")
		if random.IntN(10) == 0 {
			data = data[:random.IntN(len(data))]
		}

		segment, err := pinot.DecodeSegment(data)
		r, wantErr := helix.ParseRecord(data)
		if wantErr != nil {
			require.EqualError(t, err, wantErr.Error(), "%s", data)
			continue
		}
		require.NoError(t, err)
		want, _ := pinot.ParseSegment(r)
		require.Equal(t, &want, segment, "%s", data)
	}
}

func BenchmarkDecodeSegment(b *testing.B) {
	data, err := record("logs_7", storedSegment, fields{
		"segment.time.unit": "DAYS", "segment.index.version": "v3", "segment.size.in.bytes": "1048576",
		"segment.download.url": "http://controller:9000/segments/logs/logs_7",
	}).MarshalJSON()
	require.NoError(b, err)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := pinot.DecodeSegment(data); err != nil {
			b.Fatal(err)
		}
	}
}
