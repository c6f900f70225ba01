package controller_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/helix/rules/field"
)

const deregistrationTimeout = "PARTICIPANT_DEREGISTRATION_TIMEOUT"

func (r *rig) awaitDropped(instance string) {
	r.Helper()
	r.await("the drop of "+instance, func() bool { return !r.has("CONFIGS/PARTICIPANT/" + instance) })
	require.False(r, r.has("INSTANCES/"+instance))
}

func TestDeregistration(t *testing.T) {
	r := emptyRig(t, "overdue", "soon", "recent", "live")
	r.configure(deregistrationTimeout, "3600000")
	for i := range 450 {
		r.zk.Put(fmt.Sprint("/demo/INSTANCES/overdue/STATUSUPDATES/session/", i), nil)
	}
	r.kill("overdue")
	r.kill("soon")
	r.wasAway("overdue", 2*time.Hour)
	r.wasAway("soon", time.Hour-1500*time.Millisecond)
	r.wasAway("live", 2*time.Hour)
	c := r.start("c")
	r.settle()
	r.kill("recent")
	r.awaitDropped("overdue")
	r.awaitDropped("soon")
	r.settle()
	require.Equal(t, []string{"live", "recent"}, r.zk.Children("/demo/CONFIGS/PARTICIPANT"))
	require.Empty(t, c.Status().Problems)
}

func TestDeregistrationSparesTheLastHolder(t *testing.T) {
	r := emptyRig(t, "a", "b")
	r.configure(deregistrationTimeout, "0")
	r.ideal("db", helix.SemiAuto, "MasterSlave", [][]string{{"a", "b"}}, field.Storage, "LOCAL")
	c := r.start("c")
	r.converge("db", one("db_0", "a", "MASTER", "b", "SLAVE"))
	r.kill("a")
	r.converge("db", one("db_0", "b", "MASTER"))
	r.awaitDropped("a")

	r.kill("b")
	require.ErrorContains(t, r.awaitProblem(c, "", "b"), "last current copy")
	r.settle()
	require.True(t, r.has("CONFIGS/PARTICIPANT/b"))

	r.zk.Delete("/demo/IDEALSTATES/db")
	r.awaitDropped("b")
	r.settle()
	require.Empty(t, c.Status().Problems)
}

func TestInstanceThatReturnsAtTheLastMomentIsNotDropped(t *testing.T) {
	r := emptyRig(t, "a")
	r.configure(deregistrationTimeout, "1000")
	r.kill("a")
	r.wasAway("a", time.Hour)
	returned := r.justBefore(helixtest.OpDelete, "CONFIGS/PARTICIPANT/a", func() {
		r.set("LIVEINSTANCES/a", "SESSION_ID", "abc", "HELIX_VERSION", "1.4.3")
	})
	c := r.start("c")
	r.await("the attempt to drop it", returned)
	r.settle()
	require.True(t, r.has("CONFIGS/PARTICIPANT/a"))
	require.True(t, r.has("INSTANCES/a/MESSAGES"))
	require.Empty(t, c.Status().Problems)
}
