package pieces

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/recordjson"
)

// TestTinyPiecesBehaveLikeAMap lets a table grow and shrink, so that its index is often
// renumbered, worn out and made anew. An entry is a name and its one item.
func TestTinyPiecesBehaveLikeAMap(t *testing.T) {
	format := Format[string]{PieceLen: 8}
	random := rand.New(rand.NewPCG(1, 19))
	var entries [][2]string
	previous, before := &Table[string]{}, map[string]string{}
	for round := range 2000 {
		at := random.IntN(len(entries) + 1)
		if growing := round/500%2 == 0; growing || random.IntN(4) == 0 {
			entries = slices.Insert(entries, at, [2]string{strconv.Itoa(random.IntN(50_000)), strconv.Itoa(round)})
		} else {
			entries = slices.Delete(entries, at, min(at+2, len(entries)))
		}
		stored := entries
		if len(entries) > 0 && random.IntN(50) == 0 {
			repeat := [2]string{entries[random.IntN(len(entries))][0], "again"}
			stored = slices.Insert(slices.Clone(entries), random.IntN(len(entries)), repeat)
		}
		want := map[string]string{}
		var members, changes []string
		for _, entry := range stored {
			want[entry[0]] = entry[1]
			members = append(members, `"`+entry[0]+`":["`+entry[1]+`"]`)
		}

		b := format.NewBuilder(previous)
		data := []byte(`{"listFields":{` + strings.Join(members, ",") + `}}`)
		require.NoError(t, recordjson.Read(data, func(r *recordjson.Reader, _ []byte) {
			b.Read(r, func(items []string) []string {
				r.List(func(item []byte) { items = append(items, string(item)) })
				return items
			})
		}))
		table := b.Table()

		for name, item := range want {
			if items, _ := table.Get(name); !slices.Equal(items, []string{item}) {
				t.Fatalf("round %d: %s has %q, not %s", round, name, items, item)
			}
			if before[name] != item {
				changes = append(changes, name)
			}
		}
		for name := range before {
			if _, has := table.Get(name); !has {
				changes = append(changes, name)
			}
		}
		slices.Sort(changes)
		require.Equal(t, len(want), table.Len(), "round %d", round)
		require.Equal(t, changes, table.Changes(previous), "round %d", round)
		require.GreaterOrEqual(t, table.index.room, 0)
		require.LessOrEqual(t, len(table.index.groups), table.Len()/2+1)
		require.LessOrEqual(t, len(table.pieces), table.Len()/2+1)
		previous, before = &table, want
	}
}
