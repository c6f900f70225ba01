//go:build interop

package pinotquery_test

import (
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/interop/internal/livepinot"
)

func TestAColumnThatOneClusterLacksFailsAFederatedQuery(t *testing.T) {
	ask := askerOf(startBroker(t, rig.East, remote(rig.West)).URL)
	require.Equal(t, "200", ask.whole(t, federated+"SELECT count(qty) FROM uneven").Text())
	require.Equal(t, "100", ask.whole(t, "SELECT count(score) FROM uneven").Text())

	for _, sql := range []string{
		"SELECT sum(score) FROM uneven",
		"SELECT count(*) FROM uneven WHERE score > 0",
		"SELECT id FROM uneven ORDER BY score",
		"SELECT * FROM uneven",
	} {
		reply, err := ask(t.Context(), federated+sql)
		require.NoError(t, err)
		require.Nil(t, reply.ResultTable, "%s: %s", sql, reply.Body)
		require.NotEmpty(t, reply.Exceptions, sql)
		require.Contains(t, reply.Exceptions[0].Message, "score", sql)
		require.Contains(t, reply.Exceptions[0].Message, "west", sql)
	}
}

func TestATableOfOneClusterIsAnsweredFromEither(t *testing.T) {
	for primary, secondary := range map[*livepinot.Cluster]*livepinot.Cluster{rig.East: rig.West, rig.West: rig.East} {
		ask := askerOf(startBroker(t, primary, remote(secondary), "--federate").URL)
		require.Equal(t, "100", ask.whole(t, "SELECT count(*) FROM eastOnly").Text(), "from %s", primary.Name)
	}
}

func TestAMissingClusterIsNamed(t *testing.T) {
	north := &livepinot.Cluster{Name: "north", ZooKeeper: rig.ZooKeeper}
	args := []string{"query", "SELECT count(*) FROM plain", remote(rig.West), remote(north), "--federate", "--json"}
	query := exec.CommandContext(t.Context(), program, slices.Concat(args, rig.East.Flags())...)
	output, err := query.Output()
	require.EqualError(t, err, "exit status 3", "%s", output)

	reply, err := livepinot.ParseReply(output)
	require.NoError(t, err)
	require.True(t, reply.PartialResult)
	require.Equal(t, "2400", reply.Text())
	require.Len(t, reply.Exceptions, 1)
	require.Contains(t, reply.Exceptions[0].Message, "north")
}
