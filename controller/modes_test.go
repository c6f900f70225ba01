package controller_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/warmup"
)

func TestPause(t *testing.T) {
	r, c := pair(t)
	r.set("CONTROLLER/PAUSE", "REASON", "looking")
	r.kill("a")
	r.settle()
	require.True(t, c.Status().Paused)
	require.Empty(t, r.queue("b"))
	require.Equal(t, one("db_0", "a", "MASTER", "b", "SLAVE"), r.view("db"))

	r.set("CONTROLLER/PAUSE", "CLUSTER_FREEZE", "true")
	freeze := r.awaitQueue("b", 1)[0]
	require.Equal(t, []string{message.TypeStatusChange, "FROZEN"}, []string{freeze.Type, freeze.To})
	r.set("LIVEINSTANCES/b", "STATUS", "FROZEN")

	// The pause ends before the participant has deleted that message.
	r.zk.Delete("/demo/CONTROLLER/PAUSE")
	r.awaitQueue("b", 2)
	r.discard(freeze)
	thaw := r.awaitQueue("b", 1)[0]
	r.settle()
	require.Equal(t, []message.Message{thaw}, r.queue("b"), "a frozen instance is sent nothing else")
	require.Equal(t, "NORMAL", thaw.To)
	r.set("LIVEINSTANCES/b", "STATUS", "")
	r.discard(thaw)
	r.converge("db", one("db_0", "b", "MASTER"))
}

// load has the puppets obey until the instances of db's view hold so many replicas each.
func (r *rig) load(want map[string]int) {
	r.Helper()
	r.await("the load", func() bool {
		r.obey()
		left := 0
		for _, replicas := range r.view("db") {
			left += len(replicas)
		}
		for instance, n := range want {
			held := 0
			for _, replicas := range r.view("db") {
				if replicas[instance] == helix.Online {
					held++
				}
			}
			if left -= held; held != n {
				return false
			}
		}
		return left == 0
	})
}

func (r *rig) fullAuto(fields ...string) {
	r.ideal("db", helix.FullAuto, "OnlineOffline", make([][]string, 6), append([]string{"REPLICAS", "1"}, fields...)...)
}

func TestAutomaticMaintenance(t *testing.T) {
	r := emptyRig(t, "a", "b", "c")
	r.configure("MAX_OFFLINE_INSTANCES_ALLOWED", "1", "NUM_OFFLINE_INSTANCES_FOR_AUTO_EXIT", "1")
	r.fullAuto()
	c := r.start("c")
	r.load(map[string]int{"a": 2, "b": 2, "c": 2})
	r.kill("a")
	r.load(map[string]int{"b": 3, "c": 3})
	r.kill("b")
	r.settle()
	require.True(t, c.Status().Maintenance)
	require.Equal(t, "CONTROLLER", r.get("CONTROLLER/MAINTENANCE").Simple["TRIGGERED_BY"])
	require.Empty(t, r.queue("c"))

	r.join("a")
	r.load(map[string]int{"a": 3, "c": 3})
	require.False(t, r.has("CONTROLLER/MAINTENANCE"))
	require.Len(t, r.get("CONTROLLER/HISTORY").Lists["MAINTENANCE_HISTORY"], 2)

	r.set("CONTROLLER/MAINTENANCE", "TRIGGERED_BY", "USER")
	r.join("b")
	r.settle()
	require.True(t, r.has("CONTROLLER/MAINTENANCE"), "an operator's maintenance is the operator's to end")
	require.Empty(t, r.queue("b"))
}

func TestDelayOutlivesItsLeader(t *testing.T) {
	r := emptyRig(t, "a", "b")
	r.fullAuto("REBALANCE_DELAY", "3600000", "MIN_ACTIVE_REPLICAS", "0")
	first := r.start("first")
	r.load(map[string]int{"a": 3, "b": 3})
	r.kill("a")
	r.settle()
	require.NoError(t, first.Close())
	second := r.start("second")
	r.settle()
	require.Empty(t, r.queue("b"))

	require.NoError(t, second.Close())
	r.set("INSTANCES/a/HISTORY", "LAST_OFFLINE_TIME", message.Millis(time.Now().Add(-time.Hour+200*time.Millisecond)))
	r.start("third")
	r.load(map[string]int{"b": 6})
}

// advertise has a live puppet declare a capability, as a participant does on joining.
func (r *rig) advertise(instance, name string, revision int) {
	registry, err := capability.NewRegistry([]capability.Capability{{Name: name, Revision: revision}},
		capability.WithBuildVersion("2"))
	require.NoError(r, err)
	config, live := r.get("CONFIGS/PARTICIPANT/"+instance), r.get("LIVEINSTANCES/"+instance)
	require.NoError(r, registry.Advertise(instance)(config))
	layout.Confirm(live, config.Maps[field.Capabilities])
	r.put("CONFIGS/PARTICIPANT/"+instance, config)
	r.put("LIVEINSTANCES/"+instance, live)
}

func TestPlacementFollowsCapabilitiesAndHolds(t *testing.T) {
	r := emptyRig(t, "a", "b")
	r.advertise("a", "INDEX", 2)
	r.fullAuto(field.RequiredCapabilities, "INDEX=2")
	r.start("c")
	r.load(map[string]int{"a": 6})

	cluster := r.cluster(r.zk.Addr())
	require.NoError(t, admin.New(cluster).SetHold(t.Context(), "INDEX", 1, "may roll back"))
	r.advertise("b", "INDEX", 2)
	r.settle()
	require.Empty(t, r.queue("a"))
	require.Empty(t, r.queue("b"))
	require.NoError(t, admin.New(cluster).ReleaseHold(t.Context(), "INDEX"))
	r.load(map[string]int{"a": 3, "b": 3})
}

func TestOnlyNewMembersGetWarmUps(t *testing.T) {
	r := emptyRig(t, "first", "old", "new", "unknown")
	r.advertise("new", warmup.Name, warmup.Revision)
	// Its config makes the claim, but the session that is running has not confirmed it.
	r.advertise("unknown", warmup.Name, warmup.Revision)
	r.kill("unknown")
	r.join("unknown")

	define := func(lists ...[]string) {
		r.ideal("db", helix.SemiAuto, "MasterSlave", lists, field.WarmUp, "true")
	}
	view := func(masters ...bool) states {
		all := states{}
		for i, successor := range []string{"old", "new", "unknown"} {
			replicas := map[string]string{"first": "MASTER", successor: "SLAVE"}
			if masters[i] {
				replicas = map[string]string{"first": "SLAVE", successor: "MASTER"}
			}
			all["db_"+string(rune('0'+i))] = replicas
		}
		return all
	}
	define([]string{"first", "old"}, []string{"first", "new"}, []string{"first", "unknown"})
	before := r.start("before")
	r.converge("db", view(false, false, false))
	require.NoError(t, before.Close())

	define([]string{"old", "first"}, []string{"new", "first"}, []string{"unknown", "first"})
	r.start("after")
	r.converge("db", view(true, false, true))
	r.settle()
	require.Empty(t, r.queue("old"))
	require.Empty(t, r.queue("unknown"))
	require.Empty(t, r.queue("first"))
	request := r.queue("new")[0]
	require.Equal(t, []string{warmup.Name, "db_1", "MASTER"}, []string{request.Type, request.Partition, request.To})

	report := func(session string) {
		record := helix.NewRecord("db")
		record.Simple[warmup.FormatField] = warmup.Format
		record.Maps["db_1"] = map[string]string{
			warmup.StateKey: warmup.Warm, warmup.SessionKey: session, warmup.RequestKey: request.ID,
		}
		r.put("INSTANCES/new/CUSTOMIZEDSTATES/"+warmup.Name+"/db", record)
	}
	report("of an earlier session")
	r.settle()
	require.Empty(t, r.queue("first"))
	report(r.sessions["new"])
	r.discard(request)
	r.converge("db", view(true, true, true))
}
