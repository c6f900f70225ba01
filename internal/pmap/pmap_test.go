package pmap

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAgreesWithABuiltInMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var m Map[int]
	model := map[string]int{}
	for range 200 {
		older, olderModel := m, maps.Clone(model)
		for range random.IntN(60) {
			key := strconv.Itoa(random.IntN(1500))
			if random.IntN(3) == 0 {
				m = m.Delete(key)
				delete(model, key)
			} else {
				model[key] = random.IntN(3)
				m = m.Set(key, model[key])
			}
		}
		together := map[string]int{}
		for range random.IntN(1 << random.IntN(8)) {
			together[strconv.Itoa(random.IntN(1500))] = random.IntN(3)
		}
		m = m.SetAll(together)
		maps.Copy(model, together)
		require.Equal(t, len(model), m.Len())
		require.True(t, maps.Equal(model, maps.Collect(m.All())))
		require.True(t, maps.Equal(olderModel, maps.Collect(older.All())), "an update changed an older map")

		var differing []string
		for n := range 1500 {
			key := strconv.Itoa(n)
			want, has := model[key]
			if got, ok := m.Get(key); ok != has || got != want {
				t.Fatalf("Get(%s) = %d, %t; want %d, %t", key, got, ok, want, has)
			}
			if old, had := olderModel[key]; had != has || old != want {
				differing = append(differing, key)
			}
		}
		slices.Sort(differing)
		require.Equal(t, differing, slices.Sorted(m.Diff(older)))
	}
}

func TestKeysWhoseHashesCollide(t *testing.T) {
	var n *node[int]
	for i, key := range []string{"a", "b", "c"} {
		n, _ = n.set(slot[int]{key: key, value: i}, 0, hashBits)
	}
	n = n.delete("b", 0, hashBits)

	_, ok := n.get("b", 0, hashBits)
	require.False(t, ok)
	value, _ := n.get("c", 0, hashBits)
	require.Equal(t, 2, value)
}

func TestReadingAllocatesNothing(t *testing.T) {
	var older Map[int]
	for i := range 100 {
		older = older.Set(strconv.Itoa(i), i)
	}
	newer := older.Set("7", -1).Delete("8")
	var entries, differences int
	require.Zero(t, testing.AllocsPerRun(1, func() {
		entries = 0
		for key := range newer.All() {
			if _, ok := older.Get(key); ok {
				entries++
			}
		}
		differences = 0
		for range newer.Diff(older) {
			differences++
		}
	}))
	require.Equal(t, 99, entries)
	require.Equal(t, 2, differences)
}
