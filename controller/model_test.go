package controller_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
)

func TestNoReplicaIsSentAroundAModelsCircle(t *testing.T) {
	r := emptyRig(t, "a", "b")
	looping := helix.MasterSlave().Record()
	looping.Maps["SLAVE.next"]["MASTER"] = helix.Offline
	r.put("STATEMODELDEFS/MasterSlave", looping)
	r.masterSlave("db", "a", "b")
	c := r.start("controller")

	for range 5 {
		r.settle()
		r.obey()
	}
	sent := c.messages.Load()
	r.settle()
	require.Empty(t, append(r.queue("a"), r.queue("b")...))
	require.LessOrEqual(t, sent, int64(2), "each replica is loaded at most once")
	require.ErrorContains(t, r.awaitProblem(c, "db", ""), "state model MasterSlave goes in a circle")

	r.put("STATEMODELDEFS/MasterSlave", helix.MasterSlave().Record())
	r.converge("db", one("db_0", "a", helix.Master, "b", helix.Slave))
}
