package shrink_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/shrink"
)

const many = 1000

func filled() *shrink.Map[int, int] {
	m := &shrink.Map[int, int]{}
	for i := range many {
		m.Set(i, -i)
	}
	return m
}

func TestWhatIsLeftSurvivesEachMove(t *testing.T) {
	m := filled()
	for i := 2; i < many; i++ {
		m.Delete(i)
	}
	require.Equal(t, map[int]int{0: 0, 1: -1}, maps.Collect(m.All()))
	require.ElementsMatch(t, []int{0, 1}, m.Keys())
	require.Equal(t, 2, m.Len())
	require.Equal(t, -1, m.Get(1))
	require.True(t, m.Has(0))
	require.False(t, m.Has(2))
}

func TestAllYieldsNothingThatWasDeletedMeanwhile(t *testing.T) {
	m := filled()
	yielded := 0
	for range m.All() {
		yielded++
		for i := range many {
			m.Delete(i)
		}
	}
	require.Equal(t, 1, yielded)
}
