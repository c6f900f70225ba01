package pmap_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/pmap"
)

func sameInt(a, b int) bool { return a == b }

func TestSortedAgreesWithAPlainMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	anyKey := func() string { return fmt.Sprint(random.IntN(900)) }
	var sorted pmap.Sorted[int]
	plain := map[string]int{}
	for round := range 200 {
		before, plainBefore := sorted, maps.Clone(plain)
		shrinks := round/25%2 == 1
		edits := make([]pmap.Edit[int], random.IntN(1<<random.IntN(12)))
		for i := range edits {
			edits[i] = pmap.Edit[int]{Key: anyKey(), Value: random.IntN(3), Delete: shrinks || random.IntN(5) == 0}
			plain[edits[i].Key] = edits[i].Value
			if edits[i].Delete {
				delete(plain, edits[i].Key)
			}
		}
		sorted = sorted.With(edits)
		require.True(t, maps.Equal(plain, maps.Collect(sorted.All())))
		require.True(t, maps.Equal(plainBefore, maps.Collect(before.All())), "the older map has changed")
		require.Equal(t, len(plain), sorted.Len())

		keys := slices.Sorted(maps.Keys(plain))
		value, ok := sorted.First()
		for _, key := range keys {
			require.True(t, ok && value == plain[key], key)
			value, ok = sorted.After(key)
		}
		require.False(t, ok)

		var differing []string
		for n := range 900 {
			key := fmt.Sprint(n)
			now, has := sorted.Get(key)
			then, had := plainBefore[key]
			if has != had || now != then {
				differing = append(differing, key)
			}
		}
		slices.Sort(differing)
		require.Equal(t, differing, slices.Collect(sorted.Diff(before, sameInt)))
	}
}

func TestSortedComparesOnlyTheRunsThatWereEdited(t *testing.T) {
	var edits []pmap.Edit[int]
	for n := range 10_000 {
		edits = append(edits, pmap.Edit[int]{Key: fmt.Sprint(n)})
	}
	before := pmap.Sorted[int]{}.With(edits)
	after := before.With([]pmap.Edit[int]{{Key: "5000", Value: 1}})

	compared := 0
	counting := func(a, b int) bool {
		compared++
		return a == b
	}
	require.Equal(t, []string{"5000"}, slices.Collect(after.Diff(before, counting)))
	require.LessOrEqual(t, compared, 128)
}
