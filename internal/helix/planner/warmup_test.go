package planner_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/warmup"
)

const askToWarm = "warm b SLAVE>MASTER"

// handover is about to move the master from a to b, which can warm up.
func handover(t *testing.T, list ...string) *world {
	w := newWorld(t, helix.MasterSlave(), "a", "b")
	w.revisions[[2]string{"b", warmup.Name}] = warmup.Revision
	w.hold("a=MASTER b=SLAVE")
	w.semiAuto(list, field.WarmUp, "true")
	return w
}

func TestWarmUpComesBeforeTheDemotion(t *testing.T) {
	for _, list := range [][]string{{"b", "a"}, {"b"}} {
		w := handover(t, list...)
		require.Equal(t, []string{askToWarm}, w.pass())
		w.warmUps[w.queue[0].Replica] = planner.WarmUp{Request: w.queue[0].ID}
		w.result = nil
		require.Empty(t, w.pass(), "a new leader waits for the running one")
		w.finishAll()
		require.Equal(t, []string{"a MASTER>SLAVE"}, w.pass())
		w.converge()
		require.Equal(t, helix.Master, w.states["b"]["db_0"])
	}
}

func TestWarmUpIsOptIn(t *testing.T) {
	w := handover(t)
	w.semiAuto([]string{"b", "a"})
	require.Equal(t, []string{"a MASTER>SLAVE"}, w.pass())
}

func TestWarmUpOfAnEarlierMoveDoesNotCount(t *testing.T) {
	w := handover(t, "b", "a")
	w.warmUps[planner.Replica{Instance: "b", Partition: "db_0"}] = planner.WarmUp{Request: "long ago", Warm: true}
	require.Equal(t, []string{askToWarm}, w.pass())
}

func TestFailedWarmUpIsReportedAndRepeated(t *testing.T) {
	w := handover(t, "b", "a")
	w.pass()
	w.finish(0, helix.Error)
	require.Empty(t, w.pass())
	require.ErrorContains(t, w.result.Err, "warm-up of db_0 failed on b")
	w.cluster.Now = w.result.Wake
	require.Equal(t, []string{askToWarm}, w.pass())
	w.converge()
	require.Equal(t, helix.Master, w.states["b"]["db_0"])
}

func TestWarmUpNeverDelaysAFailOver(t *testing.T) {
	w := handover(t, "b", "a")
	w.pass()
	w.kill("a")
	require.Equal(t, []string{"b SLAVE>MASTER"}, w.pass())

	w = handover(t, "b", "a")
	w.edit("a", operation(instanceconfig.Disable))
	require.Equal(t, []string{"a MASTER>SLAVE"}, w.pass())
}

func TestWarmUpEndsWithTheCapability(t *testing.T) {
	w := handover(t, "b", "a")
	w.pass()
	clear(w.revisions)
	require.Equal(t, []string{"a MASTER>SLAVE"}, w.pass())
}

func TestNoWarmUpWhereThereIsNoReplicaToWarm(t *testing.T) {
	w := newWorld(t, lockModel(t), "a", "b")
	w.declare(rules.Rebuildable)
	w.revisions[[2]string{"b", warmup.Name}] = warmup.Revision
	w.hold("a=HELD")
	w.semiAuto([]string{"b"}, field.WarmUp, "true")
	require.Equal(t, []string{"a HELD>FREE"}, w.pass())
}
