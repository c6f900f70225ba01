package prune

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing/internal/delta"
)

func TestInstants(t *testing.T) {
	const first, last = "-9223372036854775808", "9223372036854775807"
	ts := func(op Op, values ...string) Filter { return Leaf(op, "ts", values...) }
	for _, c := range []struct {
		filter Filter
		want   ranges
	}{
		{ts(In, "5", "2", "3", "5"), ranges{{2, 3}, {5, 5}}},
		{ts(In), nil},
		{Branch(And, ts(Greater, "1"), ts(Less, "9"), Filter{}), ranges{{2, 8}}},
		{Branch(Or, ts(In, "1"), Leaf(In, "app", "x")), ranges{Always}},
		{Branch(Not, Branch(Or, ts(Less, "1"), ts(Greater, "4"))), ranges{{1, 4}}},
		{Branch(Not, Branch(And, ts(In, "1"), Filter{})), ranges{Always}},
		{ts(Greater, last), nil},
		{ts(Less, first), nil},
		{Branch(Or, ts(AtMost, "0"), ts(AtLeast, "1")), ranges{Always}},
	} {
		reader := timeReader{isTime: func(column string) bool { return column == "ts" }, dataType: "LONG"}
		got, err := reader.instants(&c.filter, false)
		require.NoError(t, err)
		assert.True(t, slices.Equal(c.want, got), "%s gives %v", &c.filter, got)
	}
}

func TestTimeIndexAgreesWithAScan(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	randomRange := func() Range {
		from := rng.Int64N(100_000)
		return Range{from, from + rng.Int64N(1<<rng.IntN(15))}
	}
	for _, size := range []int{0, 1, fanOut, fanOut + 1, 3000} {
		ids, held := make([]int32, size), make([]Range, size)
		var halves [2][]timed
		for i := range ids {
			ids[i], held[i] = int32(i), randomRange()
			halves[i%2] = append(halves[i%2], timed{Range: held[i], id: ids[i]})
		}
		index := newTimeIndex(nil, nil).next(delta.Change{}, halves[0]).next(delta.Change{Moved: ids}, halves[1])
		for range 100 {
			wanted := []Range{randomRange(), randomRange(), randomRange()}[:1+rng.IntN(3)]
			want := slices.DeleteFunc(slices.Clone(ids), func(id int32) bool {
				overlaps := func(r Range) bool { return r.From <= held[id].To && held[id].From <= r.To }
				return !slices.ContainsFunc(wanted, overlaps)
			})
			got := index.overlapping(merged(wanted))
			require.True(t, slices.Equal(want, got), "%v of %d", wanted, size)
			require.True(t, slices.Equal(want, Intersect(ids, got)))
		}
	}
}

func TestEachSegmentIsPrunedByItsOwnPartitioning(t *testing.T) {
	holding := func(function, variant string, count, partition int) *pinot.Segment {
		by := pinot.Partitioning{Function: function, Variant: variant, Count: count}
		held := pinot.SegmentPartitions{Column: "app", Partitioning: by, IDs: []int{partition}}
		return &pinot.Segment{Partitions: []pinot.SegmentPartitions{held}}
	}
	segments := []*pinot.Segment{
		holding("Modulo", "", 4, 2), holding("Modulo", "", 4, 1), holding("Modulo", "", 5, 1),
		holding("Murmur3", "x64_32", 4, 0), holding("Novel", "", 4, 0), {},
	}
	config := &pinot.TableConfig{
		Pruners:      []pinot.Pruner{pinot.PrunePartition},
		Partitioning: map[string]pinot.Partitioning{"app": {}},
	}
	online := []int32{0, 1, 2, 3, 4, 5}
	var fresh []Segment
	for _, id := range online {
		fresh = append(fresh, Segment{ID: id, Segment: segments[id]})
	}
	index := NewIndex(config, nil, "").Next(delta.Change{Fresh: online}, online, fresh)
	match, err := index.Match(new(Leaf(In, "app", "6")), false)
	require.NoError(t, err)
	assert.Equal(t, []int32{0, 2, 3, 4, 5}, index.Keep(&match, Always))
}
