package replicas

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
)

// Neither rows nor the cache, which reduces seeds, may change an answer.
func TestShortcutsAgreeWithTheTable(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, replicas := range [][]int{{3}, {1, 2, 3}, {2, 5}, {7}, {8, 1}} {
		r := helix.NewRecord("t")
		for i := range 40 {
			for _, server := range rng.Perm(8)[:replicas[i%len(replicas)]] {
				r.SetEntry(fmt.Sprint("s", i), fmt.Sprint(server), helix.Online)
			}
		}
		data, err := r.MarshalJSON()
		require.NoError(t, err)
		view, err := helix.ParseView(data)
		require.NoError(t, err)
		var placement Placement
		placement.SetExternal(view)
		placement.SetIdeal(view, nil, nil)
		table := placement.Table(false, nil)

		order := slices.Clone(table.Online)
		slices.Reverse(order)
		rows := table.Rows(order)
		for i, id := range order {
			require.Equal(t, table.Candidates(id), rows.At(i))
		}

		masks := []Mask{"", Mask([]byte{7: Avoided}), Mask([]byte{0: Barred, 3: Barred, 7: Avoided})}
		for range 500 {
			choice := Choice{
				Seed:   rng.Uint32N(1e9),
				Rotate: rng.IntN(2) == 0,
				Spread: rng.IntN(3),
				Mask:   masks[rng.IntN(3)],
			}
			shared := table.Shared(0, choice, func() []int32 { return table.Online })
			require.Equal(t, table.Assign(table.Online, choice, nil), shared, "%+v", choice)
		}
	}
}
