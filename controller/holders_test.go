package controller_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/helix/history"
	"github.com/strand/strand/internal/helix/message"
)

const holdersOfDB = "PROPERTYSTORE/STRAND/HOLDERS/db"

// defineLocalDB stores a resource whose puppets an operator has declared to keep local data.
func (r *rig) defineLocalDB(fields ...string) {
	fields = append(fields, "STRAND_STORAGE", "LOCAL")
	r.ideal("db", helix.SemiAuto, "MasterSlave", [][]string{{"a", "b"}}, fields...)
}

func (r *rig) localDB() {
	r.defineLocalDB()
	r.converge("db", one("db_0", "a", helix.Master, "b", helix.Slave))
	r.settle()
}

// restart gives a puppet a new session, which reports its replica in the initial state.
func (r *rig) restart(name string) {
	r.kill(name)
	r.join(name)
	current := helix.NewRecord("db")
	current.Simple["STATE_MODEL_DEF"] = "MasterSlave"
	current.SetEntry("db_0", "CURRENT_STATE", helix.Offline)
	r.put(r.statePath(name, "db"), current)
}

func TestNoPromotionIsSentUntilTheHoldersAreStored(t *testing.T) {
	r := emptyRig(t, "a", "b")
	c := r.start("c")
	r.localDB()
	require.Equal(t, one("db_0", "a", "CURRENT", "b", "CURRENT"), r.get(holdersOfDB).Maps)

	var refusals atomic.Int32
	allow := r.zk.Intercept(func(req helixtest.Request) error {
		if req.Op == helixtest.OpSet && strings.HasSuffix(req.Path, holdersOfDB) {
			refusals.Add(1)
			return helixtest.ErrDeny
		}
		return nil
	})
	r.kill("a")
	require.ErrorIs(t, r.awaitProblem(c, "db", ""), helix.ErrDenied)
	r.await("the write to be tried again", func() bool { return refusals.Load() >= 2 })
	r.awaitView("db", one("db_0", "b", helix.Slave))
	require.Empty(t, r.queue("b"))

	allow()
	require.Equal(t, helix.Master, r.awaitQueue("b", 1)[0].To)
	require.Equal(t, one("db_0", "b", "CURRENT"), r.get(holdersOfDB).Maps)
	r.await("the problem to go", func() bool { return len(c.Status().Problems) == 0 })
}

func TestTheHoldersOutlastALeader(t *testing.T) {
	for name, fields := range map[string][]string{"in one node": nil, "in buckets": {"BUCKET_SIZE", "2"}} {
		t.Run(name, func(t *testing.T) {
			r := emptyRig(t, "a", "b")
			first := r.start("first")
			r.defineLocalDB(fields...)
			state := func(instance string) string {
				return r.get(r.statePath(instance, "db")).Maps["db_0"]["CURRENT_STATE"]
			}
			obeyUntil := func(done func() bool) {
				r.await("the states", func() bool {
					r.obey()
					return done()
				})
			}
			obeyUntil(func() bool { return state("a") == helix.Master && state("b") == helix.Slave })
			r.settle()
			r.kill("a")
			obeyUntil(func() bool { return state("b") == helix.Master })
			require.NoError(t, first.Close())
			require.Equal(t, fields != nil, len(r.zk.Children("/demo/"+holdersOfDB)) > 0)

			r.kill("b")
			r.restart("a")
			require.ErrorContains(t, r.awaitProblem(r.start("second"), "db", ""), `holds its data: ["b"]`)
			require.Empty(t, r.queue("a"))

			r.restart("b")
			obeyUntil(func() bool { return state("a") == helix.Master })
			r.zk.Delete("/demo/IDEALSTATES/db")
			obeyUntil(func() bool { return state("a") == "" && !r.has(holdersOfDB) })
		})
	}
}

func TestTheHoldersAreCorrectedAfterALeaderThatDidNotKeepThem(t *testing.T) {
	for _, foreign := range []bool{false, true} {
		t.Run(fmt.Sprint("foreign ", foreign), func(t *testing.T) {
			r := emptyRig(t, "a", "b")
			first := r.start("first")
			r.localDB()
			require.NoError(t, first.Close())
			want := one("db_0", "a", "CURRENT", "b", "CURRENT")
			if foreign {
				terms := r.get("CONTROLLER/HISTORY")
				terms.Lists["HISTORY"] = append(terms.Lists["HISTORY"], "{CONTROLLER=java, VERSION=1.4.3}")
				r.put("CONTROLLER/HISTORY", terms)
				// It has b go on without a.
				current := r.get(r.statePath("b", "db"))
				current.SetEntry("db_0", "CURRENT_STATE", helix.Master)
				current.SetEntry("db_0", "END_TIME", message.Millis(time.Now().Add(time.Minute)))
				r.put(r.statePath("b", "db"), current)
				want = one("db_0", "b", "CURRENT")
			}
			r.kill("a")
			r.kill("b")

			r.start("second")
			r.settle()
			require.Equal(t, want, r.get(holdersOfDB).Maps)
			require.True(t, history.HoldersKept(r.get("CONTROLLER/HISTORY")))
		})
	}
}

func TestALeaderThatHasReturnedIsNotTakenForAFollower(t *testing.T) {
	t.Parallel()
	m := &masters{T: t, cluster: helixtest.NewCluster(t)}
	ctx, operator := t.Context(), m.cluster.Admin()
	gone, last := m.join("gone_1"), m.join("last_1")
	require.NoError(t, operator.AddResource(ctx, "db", "MasterSlave", helix.SemiAuto,
		admin.WithPreference("db_0", "gone_1", "last_1")))
	require.NoError(t, m.cluster.WaitConverged(ctx))
	promoted := time.Now()
	require.Eventually(t, func() bool { return time.Since(promoted) > time.Millisecond }, patience, tick)
	require.NoError(t, gone.Close())
	require.NoError(t, m.cluster.WaitConverged(ctx))

	// All that happened under a controller that kept no record.
	require.NoError(t, operator.Pause(ctx, ""))
	require.NoError(t, last.Close())
	require.NoError(t, m.cluster.Helix().Store().Delete(ctx, holdersOfDB))
	require.NoError(t, m.join("last_1").Close()) // The mark outlasts a further restart.
	last = m.join("last_1")
	require.NoError(t, operator.Resume(ctx))
	require.Eventually(t, func() bool { return last.State("db", "db_0") == helix.Master }, patience, tick)
}

func TestARecordOfHoldersThatIsNotUnderstoodStopsItsResource(t *testing.T) {
	r := emptyRig(t, "a", "b")
	c := r.start("c")
	r.localDB()
	r.set(holdersOfDB, "FORMAT_VERSION", "2")
	require.ErrorIs(t, r.awaitProblem(c, "db", ""), helix.ErrBadRecord)
	r.kill("a")
	r.settle()
	require.Empty(t, r.queue("b"))
	require.Equal(t, "2", r.get(holdersOfDB).Simple["FORMAT_VERSION"])

	r.zk.Delete("/demo/" + holdersOfDB)
	r.converge("db", one("db_0", "b", helix.Master))
}

func TestJavasMembersLeaveNoRecord(t *testing.T) {
	r := emptyRig(t, "a", "b")
	r.start("c")
	r.masterSlave("db", "a", "b")
	r.converge("db", one("db_0", "a", helix.Master, "b", helix.Slave))
	r.settle()
	require.False(t, r.has("PROPERTYSTORE/STRAND"))
}
