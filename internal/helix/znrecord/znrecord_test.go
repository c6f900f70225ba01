package znrecord_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/testkit/testenv"
)

func TestDecodeKeepsToTheLimit(t *testing.T) {
	codec := core.Codec{MaxInflated: 1000}
	small := []byte(`{"id":"a"}`)
	large := []byte(`{"id":"` + strings.Repeat("a", 10_000) + `"}`)

	for _, data := range [][]byte{small, testenv.Gzip(small)} {
		r, err := znrecord.Decode(t.Context(), codec, "/demo/a", data)
		require.NoError(t, err)
		require.Equal(t, "a", r.ID)
	}
	for name, data := range map[string][]byte{
		"empty":                 nil,
		"too large":             testenv.Gzip(large),
		"gzipped twice":         testenv.Gzip(testenv.Gzip(large)),
		"behind a small member": slices.Concat(testenv.Gzip(large), testenv.Gzip(nil)),
	} {
		_, err := znrecord.Decode(t.Context(), codec, "/demo/a", data)
		require.ErrorIs(t, err, helix.ErrBadRecord, name)
		require.ErrorContains(t, err, "/demo/a", name)
	}

	r, err := znrecord.DecodeOrNew(t.Context(), codec, "/demo/a", nil, "a")
	require.NoError(t, err)
	require.Equal(t, helix.NewRecord("a"), r)
}

func TestBucket(t *testing.T) {
	name, err := znrecord.Bucket("my_db_5", 4)
	require.NoError(t, err)
	require.Equal(t, "my_db_p4-p7", name)
	for _, partition := range []string{"5", "db_", "db_x", "db_-1"} {
		_, err := znrecord.Bucket(partition, 4)
		require.ErrorIs(t, err, helix.ErrInvalid, partition)
	}
}

// A tree stands for ZooKeeper, and holds the nodes of the record "db".
type tree map[helix.Path]*helix.Record

func (tr tree) buckets() ([]string, error) {
	var names []string
	for _, path := range slices.Sorted(maps.Keys(tr)) {
		if name, ok := strings.CutPrefix(string(path), "db/"); ok {
			names = append(names, name)
		}
	}
	return names, nil
}

func (tr tree) whole(t *testing.T) *helix.Record {
	if tr["db"] == nil {
		return nil
	}
	r := tr["db"].Clone()
	read := func(name string) (*helix.Record, error) { return tr[helix.Path("db").Child(name)], nil }
	require.NoError(t, znrecord.MergeBuckets(r, tr.buckets, read))
	return r
}

func (tr tree) apply(t *testing.T, part znrecord.Part) {
	require.Equal(t, tr[part.Path] != nil, part.Exists, part.Path)
	tr[part.Path] = part.Record
	if part.Record == nil {
		delete(tr, part.Path)
	}
	require.True(t, len(tr) == 0 || tr["db"] != nil, "a bucket has no head")
}

func randomRecord(random *rand.Rand) *helix.Record {
	if random.IntN(6) == 0 {
		return nil
	}
	r := helix.NewRecord("db")
	r.Simple["BUCKET_SIZE"] = []string{"0", "none", "1", "2", "5"}[random.IntN(5)]
	for range random.IntN(12) {
		partition := fmt.Sprint("db_", random.IntN(12))
		r.SetEntry(partition, "a_1", strconv.Itoa(random.IntN(3)))
		r.Lists[partition] = []string{"a_1"}
	}
	return r
}

func TestReplacingNeverHidesAPartitionThatStays(t *testing.T) {
	random := rand.New(rand.NewPCG(14, 14))
	stored := tree{}
	for range 500 {
		before := stored.whole(t)
		after := randomRecord(random)
		buckets, _ := stored.buckets()
		parts, err := znrecord.Replace("db", before != nil, buckets, after)
		require.NoError(t, err)
		for _, part := range parts {
			stored.apply(t, part)
			if before == nil || after == nil {
				continue
			}
			for partition := range before.Maps {
				if after.Maps[partition] != nil {
					require.Contains(t, stored.whole(t).Maps, partition)
				}
			}
		}
		require.Equal(t, after, stored.whole(t))
		if after != nil && znrecord.InBuckets(after) {
			require.Empty(t, stored["db"].Maps)
		} else {
			require.LessOrEqual(t, len(stored), 1)
		}
	}
}

func TestMergeBucketsLeavesOutOnlyWhatIsGoneOrSkipped(t *testing.T) {
	head := helix.NewRecord("db")
	head.Simple["BUCKET_SIZE"] = "1"
	merge := func(names ...string) error {
		list := func() ([]string, error) { return names, nil }
		return znrecord.MergeBuckets(head, list, func(name string) (*helix.Record, error) {
			switch name {
			case "gone":
				return nil, helix.ErrNotFound
			case "skipped":
				return nil, nil
			case "corrupt":
				return nil, helix.ErrBadRecord
			}
			return &helix.Record{Lists: map[string][]string{name: {}}}, nil
		})
	}
	require.NoError(t, merge("gone", "skipped", "db_0"))
	require.Equal(t, map[string][]string{"db_0": {}}, head.Lists)
	require.ErrorIs(t, merge("corrupt"), helix.ErrBadRecord)
}
