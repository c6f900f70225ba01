package controller_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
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
