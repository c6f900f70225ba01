package promises_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/spectator"
)

// The sample is an instance that died in a hand-off under Java's controller. An operator
// had disabled db_7 on it, and its first load of db_2 had failed.
func TestRecordsOfALeavingInstanceOpen(t *testing.T) {
	statesPath := layout.Sessions("a_7000").Child("156ea7f79360003", "db")
	snap := readSample(t, "leaving-1", spectator.InstanceConfigs(), spectator.Record(statesPath))

	config, err := snap.InstanceConfigs().Get("a_7000")
	require.NoError(t, err)
	require.True(t, rules.LeftForRestart(config))
	restarted := config.Record()
	require.NoError(t, rules.UndoHandOff(restarted))
	require.Equal(t, map[string][]string{"db": {"db_7"}}, instanceconfig.Parse(restarted).DisabledPartitions())

	states, err := snap.Record(statesPath)
	require.NoError(t, err)
	require.True(t, rules.ShowsData(states.Maps["db_0"]))
	require.False(t, rules.ShowsData(states.Maps["db_2"]))
}
