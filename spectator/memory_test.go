package spectator_test

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/spectator"
)

// bomb returns gzip of an object whose middle is repeated until it has the size. It begins with
// noise, which makes it look less like a bomb.
func bomb(size, noise int, before, repeated, after string) []byte {
	random := make([]byte, noise)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	before = `{"rawPayload":"` + base64.StdEncoding.EncodeToString(random) + `",` + before
	var data bytes.Buffer
	w := gzip.NewWriter(&data)
	stretch := []byte(strings.Repeat(repeated, max(1<<16/len(repeated), 1)))
	_, _ = w.Write([]byte(before))
	for range size / len(stretch) {
		_, _ = w.Write(stretch)
	}
	_, _ = w.Write([]byte(after))
	_ = w.Close()
	return data.Bytes()
}

// STRAND_BOMBS gives other sizes: "16 250 1024 0" is 16 records of 250 MiB, under a cap of
// 1,024 MiB, with no bytes of noise.
func TestSmallRecordsThatInflateMuchTakeLittleMemory(t *testing.T) {
	var count, size, noise int
	var limit uint64
	_, err := fmt.Sscan(cmp.Or(os.Getenv("STRAND_BOMBS"), "16 8 448 2000"), &count, &size, &limit, &noise)
	require.NoError(t, err)
	const views, ideals, configs = "EXTERNALVIEW", "IDEALSTATES", "CONFIGS/PARTICIPANT"
	for name, c := range map[string]struct {
		dir, before, repeated, after string
		sound                        bool
	}{
		"white space":      {views, `"id":"v"`, ` `, `}`, true},
		"garbage":          {views, ``, `?`, ``, false},
		"one field":        {views, `"simpleFields":{"a":"`, `x`, `"}}`, false},
		"one escaped text": {views, `"simpleFields":{"a":"`, `xxxxxx\n`, `"}}`, false},
		"one name":         {views, `"mapFields":{"`, `x`, `":{}}}`, false},
		"one state":        {views, `"mapFields":{"p":{"i":"`, `x`, `"}}}`, false},
		"unknown field":    {views, `"more":{"`, `x`, `":!}}`, false},
		"tiny partitions":  {views, `"mapFields":{`, `"":{},`, `"":{}}}`, false},
		"tiny replicas":    {views, `"mapFields":{"p":{`, `"":"",`, `"":""}}}`, false},
		"long list":        {ideals, `"listFields":{"p":[`, `"",`, `""]}}`, false},
		"config":           {configs, `"more":"`, `x`, `"}`, false},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.UnderMemoryCap(t, limit<<20, func() {
				env := testenv.New(t, "empty-cluster")
				env.Write(views, helix.NewRecord("small"))
				data := bomb(size<<20, noise, c.before, c.repeated, c.after)
				for i := range count {
					env.Put(fmt.Sprint("/demo/", c.dir, "/r", i), data)
				}
				snap, err := spectator.New(env.Cluster).Read(t.Context(),
					spectator.ExternalViews(), spectator.IdealStates(), spectator.InstanceConfigs())
				require.NoError(t, err)

				_, err = snap.ExternalViews().Get("small")
				require.NoError(t, err)
				for i := range count {
					name := fmt.Sprint("r", i)
					switch c.dir {
					case views:
						_, err = snap.ExternalViews().Get(name)
					case ideals:
						_, err = snap.IdealStates().Get(name)
					default:
						_, err = snap.InstanceConfigs().Get(name)
					}
					if c.sound && noise > 0 {
						require.NoError(t, err)
						continue
					}
					require.ErrorIs(t, err, helix.ErrBadRecord)
					require.ErrorContains(t, err, name)
					require.Less(t, len(err.Error()), 500)
				}
			})
		})
	}
}

func TestSegmentsWithWideRangesTakeLittleMemory(t *testing.T) {
	testenv.UnderMemoryCap(t, 256<<20, func() {
		env := testenv.New(t, "empty-cluster")
		const segments = 1000
		for i := range segments {
			count := []int{8, 1 << 20}[i%2]
			r := helix.NewRecord(fmt.Sprint("s", i))
			r.Simple["segment.partition.metadata"] = fmt.Sprintf(`{"columnPartitionMap":{"app":`+
				`{"functionName":"Murmur","numPartitions":%d,"partitionRanges":"[%d 65534]"}}}`, count, i/2)
			env.Write("PROPERTYSTORE/SEGMENTS/logs_OFFLINE", r)
		}
		snap, err := spectator.New(env.Cluster).Read(t.Context(), spectator.Segments("logs_OFFLINE"))
		require.NoError(t, err)
		for i := range segments {
			segment, err := snap.Segments("logs_OFFLINE").Get(fmt.Sprint("s", i))
			require.NoError(t, err)
			for _, held := range segment.Partitions {
				require.Empty(t, held.IDs, "what is unknown never rules a segment out")
			}
		}
	})
}

func TestASchemaIsWeighedWithTheJSONInItsFields(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	data := bomb(1<<20, 0, `"simpleFields":{"schemaJSON":"[`, `{},`, `{}]"}}`)
	for path, want := range map[helix.Path]error{"SCHEMAS/logs": helix.ErrBadRecord, "mine": nil} {
		env.Put("/demo/PROPERTYSTORE/"+string(path), data)
		snap, err := spectator.New(env.Cluster).Read(testenv.Context(t), spectator.Record("PROPERTYSTORE/"+path))
		require.NoError(t, err)
		_, err = snap.Property(path)
		require.ErrorIs(t, err, want, path)
	}
}
