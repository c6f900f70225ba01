package znrecord_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/znrecord"
)

func codecOf(maxStored int) core.Codec {
	return core.Codec{MaxStored: maxStored, MaxInflated: core.DefaultMaxInflated, Log: zap.NewNop()}
}

// znodes stands for ZooKeeper, and holds the data of the record "/db" by path.
type znodes map[string][]byte

func (z znodes) apply(t *testing.T, changes []znrecord.Change) {
	t.Helper()
	for _, change := range changes {
		require.Equal(t, z[change.Path] != nil, change.Exists, change.Path)
		z[change.Path] = change.Data
		if change.Data == nil {
			delete(z, change.Path)
		}
		require.True(t, len(z) == 0 || z["/db"] != nil, "a bucket has no head")
	}
}

func (z znodes) children() (names []string) {
	for path := range z {
		if name, ok := strings.CutPrefix(path, "/db/"); ok {
			names = append(names, name)
		}
	}
	return names
}

// contents returns each node's JSON, marked if it is gzipped. It takes one gzip member only.
func (z znodes) contents(t *testing.T) map[string]string {
	contents := map[string]string{}
	for path, data := range z {
		if data[0] == '{' {
			contents[path] = string(data)
			continue
		}
		rest := bytes.NewReader(data)
		r, err := gzip.NewReader(rest)
		require.NoError(t, err)
		r.Multistream(false)
		json, err := io.ReadAll(r)
		require.NoError(t, err)
		require.Zero(t, rest.Len())
		contents[path] = "gzip " + string(json)
	}
	return contents
}

func fromScratch(codec core.Codec, r *helix.Record) (znodes, error) {
	parts, err := znrecord.Replace("db", false, nil, r)
	if err != nil {
		return nil, err
	}
	z := znodes{}
	for _, part := range parts {
		path := "/" + string(part.Path)
		z[path], err = codec.Encode(path, part.Record)
		if err != nil {
			return nil, err
		}
	}
	return z, nil
}

// edit makes the same random change to an encoder and to a record.
func edit(random *rand.Rand, e *znrecord.Encoder, r *helix.Record, textSize int, deleting bool) {
	partition := fmt.Sprint("db_", random.IntN(40))
	text := strings.Repeat(fmt.Sprint(`"é`, random.IntN(3)), random.IntN(textSize))
	switch kind := random.IntN(40); {
	case kind == 0:
		choices := [][2]string{
			{"BUCKET_SIZE", "0"}, {"BUCKET_SIZE", "none"}, {"BUCKET_SIZE", "1"}, {"BUCKET_SIZE", "25"},
			{"enableCompression", "true"}, {"enableCompression", "false"},
			{"listField.bound", "1"}, {"listField.bound", "-1"},
		}
		choice := choices[random.IntN(len(choices))]
		r.Simple[choice[0]] = choice[1]
		e.SetSimple(r.Simple)
	case deleting && kind < 36:
		delete(r.Maps, partition)
		delete(r.Lists, partition)
		e.SetMap(partition, nil)
		e.SetList(partition, nil)
	case kind%3 == 0:
		r.Lists[partition] = []string{"b_1", text}[:random.IntN(3)]
		e.SetList(partition, r.Lists[partition])
	default:
		r.Maps[partition] = map[string]string{}
		for i := range random.IntN(3) {
			r.SetEntry(partition, fmt.Sprint("a_", i), text)
		}
		e.SetMap(partition, r.Maps[partition])
	}
}

func TestEncoderStoresWhatEncodingFromScratchDoes(t *testing.T) {
	for name, scale := range map[string]struct{ textSize, maxStored, rounds int }{
		"small":     {textSize: 5, maxStored: 700, rounds: 600},
		"in pieces": {textSize: core.PieceSize / 16, maxStored: 3 * core.PieceSize, rounds: 80},
	} {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(19, 19))
			codec := codecOf(scale.maxStored)
			e := znrecord.NewEncoder(codec, "/db", "db")
			r := helix.NewRecord("db")
			stored := znodes{}
			for round := range scale.rounds {
				for range random.IntN(16) {
					edit(random, e, r, scale.textSize, round%30 >= 20)
				}
				switch random.IntN(20) {
				case 0:
					stored.apply(t, e.TakeDeletion())
					require.Empty(t, stored)
				case 1: // A write is cut short.
					changes, _ := e.Take()
					stored.apply(t, changes[:len(changes)/2])
					e.Rewrite(stored["/db"] != nil, stored.children())
				}
				changes, err := e.Take()
				require.NoError(t, err)
				stored.apply(t, changes)
				want, err := fromScratch(codec, r)
				require.NoError(t, err)
				require.True(t, maps.Equal(want.contents(t), stored.contents(t)), "round %d", round)
				require.Len(t, r.Maps, e.Len())
				require.False(t, e.Dirty())
			}
		})
	}
}

func pathsOf(t *testing.T, e *znrecord.Encoder) (paths []string) {
	t.Helper()
	changes, err := e.Take()
	require.NoError(t, err)
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	return paths
}

func TestEncoderWritesOnlyTheBucketsThatChanged(t *testing.T) {
	e := znrecord.NewEncoder(codecOf(core.DefaultMaxStored), "/db", "db")
	e.SetSimple(map[string]string{"BUCKET_SIZE": "1"})
	for i := range 1000 {
		e.SetMap(fmt.Sprint("db_", i), map[string]string{"a_1": "SLAVE"})
	}
	require.Len(t, pathsOf(t, e), 1001)

	require.False(t, e.SetMap("db_7", map[string]string{"a_1": "SLAVE"}))
	require.False(t, e.SetMap("db_1000", nil))
	require.Empty(t, pathsOf(t, e))

	require.True(t, e.SetMap("db_7", map[string]string{"a_1": "MASTER"}))
	require.True(t, e.SetMap("db_3", nil))
	require.Equal(t, []string{"/db/db_p7-p7", "/db", "/db/db_p3-p3"}, pathsOf(t, e))
}

func TestEncoderTakesNothingWhileAFieldCannotBeStored(t *testing.T) {
	for name, bad := range map[string]struct {
		partition, state string
		err              error
	}{
		"no bucket": {"db", "SLAVE", helix.ErrInvalid},
		"not UTF-8": {"db_2", "\xff", helix.ErrInvalid},
		"too large": {"db_2", fmt.Sprint(rand.New(rand.NewPCG(1, 1)).Perm(1000)), helix.ErrTooLarge},
	} {
		e := znrecord.NewEncoder(codecOf(1000), "/db", "db")
		e.SetSimple(map[string]string{"BUCKET_SIZE": "1"})
		e.SetMap("db_1", map[string]string{"a_1": "SLAVE"})
		e.SetMap(bad.partition, map[string]string{"a_1": bad.state})
		for range 2 {
			_, err := e.Take()
			require.ErrorIs(t, err, bad.err, name)
		}
		e.SetMap(bad.partition, nil)
		require.Equal(t, []string{"/db", "/db/db_p1-p1"}, pathsOf(t, e), name)
	}
}

// largeView returns a view of segments that have three replicas, on any of 100 servers.
func largeView(segments int) *helix.Record {
	random := rand.New(rand.NewPCG(3, 3))
	r := helix.NewRecord("db")
	for i := range segments {
		for range 3 {
			server := fmt.Sprintf("Server_pinot-server-%d.pinot.svc_8098", random.IntN(100))
			r.SetEntry(fmt.Sprintf("events_%d_%d_%d", 19000+i/100, 19001+i/100, i), server, "ONLINE")
		}
	}
	return r
}

func encoderOf(codec core.Codec, r *helix.Record) *znrecord.Encoder {
	e := znrecord.NewEncoder(codec, "/db", r.ID)
	for partition, entries := range r.Maps {
		e.SetMap(partition, entries)
	}
	return e
}

func TestEncoderFitsWhateverFitsWhole(t *testing.T) {
	r := largeView(10_000)
	whole, err := codecOf(core.DefaultMaxStored).Encode("/db", r)
	require.NoError(t, err)

	changes, err := encoderOf(codecOf(core.DefaultMaxStored), r).Take()
	require.NoError(t, err)
	require.Less(t, len(changes[0].Data), len(whole)*110/100)

	changes, err = encoderOf(codecOf(len(whole)), r).Take()
	require.NoError(t, err)
	require.Equal(t, whole, changes[0].Data)
}

func BenchmarkEncoder(b *testing.B) {
	for _, segments := range []int{1000, 10_000, 100_000} {
		r := largeView(segments)
		partitions := slices.Collect(maps.Keys(r.Maps))
		codec := codecOf(4 << 20)
		b.Run(fmt.Sprint("whole/", segments), func(b *testing.B) {
			var data []byte
			for b.Loop() {
				data, _ = codec.Encode("/db", r)
			}
			b.ReportMetric(float64(len(data)), "stored")
		})
		b.Run(fmt.Sprint("one partition/", segments), func(b *testing.B) {
			e := encoderOf(codec, r)
			changes, _ := e.Take()
			for i := 0; b.Loop(); i++ {
				e.SetMap(partitions[i%segments], r.Maps[partitions[(i+1+i/segments)%segments]])
				_, _ = e.Take()
			}
			b.ReportMetric(float64(len(changes[0].Data)), "stored")
		})
	}
}
