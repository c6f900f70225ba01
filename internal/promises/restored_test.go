package promises_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/restore"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/spectator"
)

func TestWhatARestoreOfFormat1StoredOpens(t *testing.T) {
	snap := readSample(t, "restored-1", spectator.LiveInstances(),
		spectator.Record(restore.Path), spectator.Records(holders.Dir), spectator.Sessions("a_7000"))
	stored, err := snap.Record(restore.Path)
	require.NoError(t, err)
	record, err := restore.Parse(stored)
	require.NoError(t, err)
	require.EqualValues(t, 926783425740799990, record.TokenOffset)
	require.EqualValues(t, 1798799200000, record.Time.UnixMilli())

	table, err := inputs.Holders(snap, "db")
	require.NoError(t, err)
	require.Equal(t, []string{"a_7000", "b_7000", "c_7000"}, table["db_0"].Witnesses())
	require.Empty(t, table["db_1"].Witnesses())
	stored, err = snap.Record(holders.Path("db"))
	require.NoError(t, err)
	require.True(t, stored.Equal(table.Record("db", 0)), "the sample is as this build writes it")

	states, err := snap.Record(layout.Sessions("a_7000").Child("150b83ef8fd0002", "db"))
	require.NoError(t, err)
	want := holders.Testimony{Reached: holders.Position{Token: 4294967400, Writes: 12}, Unlisted: true}
	require.Equal(t, want, holders.TestimonyIn(states.Maps["db_2"]))

	live, err := snap.LiveInstances().Get("a_7000")
	require.NoError(t, err)
	require.True(t, rules.Reporting(live))
}
