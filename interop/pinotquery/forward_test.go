//go:build interop

package pinotquery_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// needsJava has a sketch that Strand cannot merge. It is exact for so few values.
const needsJava = "SELECT distinctCountThetaSketch(id) FROM plain"

const federated = "SET enableMultiClusterRouting=true; "

func TestWhatStrandCannotRunGoesToJava(t *testing.T) {
	ask := askerOf(startBroker(t, rig.East, remote(rig.West)).URL)

	reply := ask.whole(t, needsJava)
	require.Equal(t, "1200", reply.Text())
	require.Equal(t, rig.East.BrokerID(), reply.BrokerID)
	require.Contains(t, reply.ForwardedTo, rig.East.Broker[strings.LastIndex(rig.East.Broker, ":")+1:])

	reply = ask.whole(t, "SELECT distinctCountThetaSketch(id) FROM logical")
	require.Equal(t, "2000", reply.Text())
	require.NotEmpty(t, reply.ForwardedTo)

	// These Java brokers have the multi-stage engine off, so their refusal is what comes back.
	reply, err := ask(t.Context(), "SET useMultistageEngine=true; SELECT count(*) FROM plain JOIN parted USING (part)")
	require.NoError(t, err)
	require.NotEmpty(t, reply.ForwardedTo, "%s", reply.Body)
	require.Contains(t, string(reply.Body), "engine not enabled")
}

func TestWhatStrandCannotRunIsRefusedWhenFederated(t *testing.T) {
	for name, c := range map[string]struct {
		flags  []string
		prefix string
	}{
		"by option":  {flags: []string{remote(rig.West)}, prefix: federated},
		"by default": {flags: []string{remote(rig.West), "--federate"}},
	} {
		t.Run(name, func(t *testing.T) {
			ask := askerOf(startBroker(t, rig.East, c.flags...).URL)
			require.Equal(t, "2400", ask.whole(t, c.prefix+"SELECT count(*) FROM plain").Text())

			reply, err := ask(t.Context(), c.prefix+needsJava)
			require.NoError(t, err)
			require.Nil(t, reply.ResultTable, "%s", reply.Body)
			require.Empty(t, reply.ForwardedTo)
			require.Len(t, reply.Exceptions, 1)
			require.Contains(t, strings.ToLower(reply.Exceptions[0].Message), "distinctcountthetasketch")
			require.Contains(t, reply.Exceptions[0].Message, "every cluster")
		})
	}
}
