package controller_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/spectator"
)

const (
	persistBest = "PERSIST_BEST_POSSIBLE_ASSIGNMENT"
	persistNext = "PERSIST_INTERMEDIATE_ASSIGNMENT"
)

// stored returns db's ideal state, with its buckets, and the version of its head.
func (r *rig) stored() (*helix.Record, int32) {
	topic := spectator.IdealStates("db")
	snap, err := spectator.New(r.cluster(r.zk.Addr())).Read(r.Context(), topic)
	require.NoError(r, err)
	ideal, err := snap.IdealStates().Get("db")
	require.NoError(r, err)
	return ideal.Record(), snap.IdealStates().Stat("db").Version
}

func TestPersistedAssignmentComesToRest(t *testing.T) {
	for _, setting := range []string{persistBest, persistNext} {
		t.Run(setting, func(t *testing.T) {
			r := emptyRig(t, "a", "b", "c")
			r.configure(setting, "true")
			r.fullAuto("OWNER", "somebody")
			first := r.start("first")
			r.load(map[string]int{"a": 2, "b": 2, "c": 2})
			r.kill("c")
			r.load(map[string]int{"a": 3, "b": 3})
			r.settle()
			ideal, version := r.stored()
			require.Equal(t, r.view("db"), ideal.Maps)
			require.Equal(t, "somebody", ideal.Simple["OWNER"])
			for partition, replicas := range ideal.Maps {
				require.Equal(t, slices.Collect(maps.Keys(replicas)), ideal.Lists[partition])
			}

			require.NoError(t, first.Close())
			r.start("second")
			r.settle()
			_, after := r.stored()
			require.Equal(t, version, after)
		})
	}
}

func TestIntermediateAssignmentIsOneStepAhead(t *testing.T) {
	for setting, want := range map[string]string{persistBest: helix.Master, persistNext: helix.Slave} {
		t.Run(setting, func(t *testing.T) {
			r := emptyRig(t, "a")
			r.configure(setting, "true")
			r.ideal("db", helix.FullAuto, "MasterSlave", [][]string{{}}, "REPLICAS", "1")
			r.start("c")
			r.awaitQueue("a", 1)
			r.settle()
			require.Equal(t, one("db_0", "a", want), r.get("IDEALSTATES/db").Maps)
		})
	}
}

func TestPersistedMapKeepsNoPartitionAlive(t *testing.T) {
	r := emptyRig(t, "a")
	r.configure(persistBest, "true")
	r.ideal("db", helix.SemiAuto, "MasterSlave", [][]string{{"a", "lost"}, {"a"}}, "NUM_PARTITIONS", "2")
	r.start("c")
	r.converge("db", states{"db_0": {"a": "MASTER"}, "db_1": {"a": "MASTER"}})
	r.settle()
	ideal := r.get("IDEALSTATES/db")
	require.Equal(t, states{"db_0": {"a": "MASTER", "lost": "SLAVE"}, "db_1": {"a": "MASTER"}}, ideal.Maps)

	delete(ideal.Lists, "db_1")
	ideal.Simple["NUM_PARTITIONS"] = "1"
	r.put("IDEALSTATES/db", ideal)
	r.converge("db", one("db_0", "a", "MASTER"))
	r.settle()
	ideal = r.get("IDEALSTATES/db")
	require.Equal(t, one("db_0", "a", "MASTER", "lost", "SLAVE"), ideal.Maps)
	require.Equal(t, map[string][]string{"db_0": {"a", "lost"}}, ideal.Lists)

	r.zk.Delete("/demo/IDEALSTATES/db")
	r.converge("db", nil)
	r.settle()
	require.False(t, r.has("IDEALSTATES/db"))
}

func TestPersistingLeavesAnOperatorsMap(t *testing.T) {
	r := emptyRig(t, "a")
	r.configure(persistBest, "true")
	ideal := helix.NewRecord("db")
	ideal.Simple = map[string]string{"REBALANCE_MODE": "CUSTOMIZED", "STATE_MODEL_DEF_REF": "OnlineOffline"}
	ideal.Maps = one("db_0", "a", "ONLINE", "lost", "ONLINE")
	r.put("IDEALSTATES/db", ideal)
	r.start("c")
	r.converge("db", one("db_0", "a", "ONLINE"))
	r.set("IDEALSTATES/db", "REBALANCE_MODE", "SEMI_AUTO")
	r.settle()
	require.Equal(t, ideal.Maps, r.get("IDEALSTATES/db").Maps)
	require.Empty(t, r.queue("a"))
}

func TestPersistingYieldsToAnEditAtTheLastMoment(t *testing.T) {
	r := emptyRig(t, "a", "b")
	r.configure(persistBest, "true")
	r.masterSlave("db", "a")
	r.masterSlave("dropped", "a")
	edited := r.justBefore(helixtest.OpSet, "IDEALSTATES/db", func() { r.masterSlave("db", "b") })
	dropped := r.justBefore(helixtest.OpSet, "IDEALSTATES/dropped", func() { r.zk.Delete("/demo/IDEALSTATES/dropped") })
	c := r.start("c")
	r.await("both writes", func() bool { return edited() && dropped() })
	r.converge("db", one("db_0", "b", "MASTER"))
	r.settle()
	require.Equal(t, one("db_0", "b", "MASTER"), r.get("IDEALSTATES/db").Maps)
	require.False(t, r.has("IDEALSTATES/dropped"))
	require.Empty(t, c.Status().Problems)
}

func TestPersistingLosesNoEdit(t *testing.T) {
	for name, bucketSize := range map[string]string{"plain": "0", "in buckets": "2"} {
		t.Run(name, func(t *testing.T) {
			r := emptyRig(t, "a", "b")
			r.configure(persistNext, "true")
			operator := r.operator().Allowing(admin.KeyMove)
			require.NoError(t, operator.AddResource(t.Context(), "db", "OnlineOffline", helix.FullAuto,
				admin.WithPartitions(1), admin.WithReplicas(1), admin.WithResourceField("BUCKET_SIZE", bucketSize)))
			r.start("c")
			// Each edit sets off writes of the controller's, which race with the next edit.
			const partitions = 30
			for n := 2; n <= partitions; n++ {
				before, _ := r.stored()
				require.Len(t, before.Lists, n-1)
				r.obey()
				require.NoError(t, operator.UpdateResource(t.Context(), "db", admin.WithPartitions(n)))
			}
			r.await("each partition to be stored as online", func() bool {
				r.obey()
				r.settle()
				ideal, _ := r.stored()
				online := 0
				for partition, list := range ideal.Lists {
					if len(list) == 1 && ideal.Maps[partition][list[0]] == helix.Online {
						online++
					}
				}
				return online == partitions
			})
		})
	}
}
