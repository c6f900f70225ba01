package holders_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
)

func TestAReaderAgreesWithParseFromVersionToVersion(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	marks := []holders.Mark{holders.First, holders.Current, holders.Copying, holders.Void, "UNKNOWN"}
	table := holders.Table{"kept": {}}
	var reader holders.Reader
	refused := 0
	for range 1000 {
		partition := fmt.Sprint("db_", random.IntN(4))
		entry := holders.Entry{
			Marks:  map[string]holders.Mark{"a": marks[random.IntN(len(marks))]},
			Former: []string{"b", "c"}[:random.IntN(3)],
		}
		if random.IntN(5) == 0 {
			entry.Restored = &holders.Restored{Instances: []string{partition}}
		}
		table[partition] = entry
		if random.IntN(4) == 0 {
			delete(table, partition)
		}

		record := table.Record("db", 0)
		want, wantErr := holders.Parse(record)
		got, err := reader.Read(helix.NewIdealState(record))
		if wantErr != nil {
			require.ErrorIs(t, err, helix.ErrBadRecord)
			refused++
			continue
		}
		require.NoError(t, err)
		require.True(t, want.Equal(got.Table()), "%v is not %v", got.Table(), want)
	}
	require.InDelta(t, 500, refused, 400)
}
