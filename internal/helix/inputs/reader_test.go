package inputs

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules/field"
)

func TestGapsAreFoundFromWhatChanged(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	ideal, reported, table := helix.NewRecord("db"), helix.NewRecord("db"), holders.Table{}
	r := &planner.Resource{Model: helix.OnlineOffline()}
	var found gaps
	for range 2000 {
		partition := fmt.Sprint("db_", random.IntN(3))
		switch random.IntN(10) {
		case 0:
			ideal.Lists[partition] = []string{"a"}
		case 1:
			delete(ideal.Lists, partition)
		case 2, 3:
			reported.SetEntry(partition, field.CurrentState, []string{helix.Offline, helix.Online}[random.IntN(2)])
		case 4:
			delete(table, partition)
		case 5:
			r.HoldersOutdated = random.IntN(5) == 0
		case 6:
			ideal.Simple[field.RebalanceMode] = string([]helix.Mode{helix.SemiAuto, helix.Customized}[random.IntN(2)])
		default:
			table[partition] = holders.Entry{}
		}
		r.Ideal = helix.NewIdealState(ideal)
		r.States = map[string]*helix.CurrentState{"a": helix.NewCurrentState(reported)}
		r.Holders = table.Index()
		found = found.next(r)

		unvouched := func(partition string) bool { return !r.Vouches(partition) }
		idle := maps.Collect(r.States["a"].All())
		maps.DeleteFunc(idle, func(_, state string) bool { return state != helix.Offline })
		require.Equal(t, slices.ContainsFunc(r.Ideal.Partitions(), unvouched), found.listed.found)
		require.Equal(t, slices.ContainsFunc(slices.Collect(maps.Keys(idle)), unvouched), found.idle["a"].found)
	}
}
