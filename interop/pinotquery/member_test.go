//go:build interop

package pinotquery_test

import (
	"fmt"
	"net/netip"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/interop/internal/livepinot"
	"github.com/strand/strand/interop/internal/pinotdata"
)

// A listedBroker is how the controller tells clients of a broker.
type listedBroker struct {
	InstanceName, Host string
	Port               int
}

func TestAMemberIsFoundLikeJavasAndLeavesWithoutFailingAQuery(t *testing.T) {
	cluster := rig.West
	address, err := java.FreeAddress()
	require.NoError(t, err)
	endpoint := netip.MustParseAddrPort(address)
	id := "Broker_127.0.0.1_" + strconv.Itoa(int(endpoint.Port()))
	broker := startBroker(t, cluster, "--listen", address, "--instance", id)

	require.NoError(t, java.Poll(patience(t), func() error { return servesEveryTable(t, cluster, id) }))
	var listed map[string][]listedBroker
	require.NoError(t, cluster.Get(t.Context(), "/v2/brokers/tables?state=ONLINE", &listed))
	require.Contains(t, listed, pinotdata.Hybrid)
	want := listedBroker{InstanceName: id, Host: "127.0.0.1", Port: int(endpoint.Port())}
	for table, brokers := range listed {
		assert.Contains(t, brokers, want, table)
	}

	// The controller picks one of the two brokers at random, and tries no other.
	probes := probesOf(t, cluster, pinotdata.Plain, pinotdata.Logical)
	for _, p := range probes {
		require.NoError(t, java.Poll(patience(t), func() error {
			reply := asker(cluster.AskController).whole(t, p.sql)
			require.NoError(t, p.check(reply))
			if reply.BrokerID != id {
				return fmt.Errorf("%s answered", reply.BrokerID)
			}
			return nil
		}))
	}
	require.Equal(t, cluster.BrokerID(), askerOf("http://"+address).whole(t, needsJava).BrokerID, "forwarded")

	traffic := startTraffic(t, cluster.AskController, probes...)
	assert.NoError(t, broker.Close())
	traffic.finish()
	require.NoError(t, cluster.DropBroker(t.Context(), id))
}

// servesEveryTable reads the external view that clients of ZooKeeper go by. The controller's own list
// leaves logical tables out, also for a Java broker.
func servesEveryTable(t *testing.T, cluster *livepinot.Cluster, id string) error {
	node := "/" + cluster.Name + "/EXTERNALVIEW/brokerResource"
	var view struct{ MapFields map[string]map[string]string }
	if err := cluster.Get(t.Context(), "/zk/get?path="+node, &view); err != nil {
		return err
	}
	require.Contains(t, view.MapFields, pinotdata.Logical)
	for table, states := range view.MapFields {
		if states[id] != "ONLINE" {
			return fmt.Errorf("the brokers of %s are %v", table, states)
		}
	}
	return nil
}
