package controller_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/diagnose"
)

func TestAQuotaThatRefusesWritesIsAProblem(t *testing.T) {
	for name, test := range map[string]struct {
		path  string
		quota helixtest.Quota
	}{
		"no node is left for a report":   {"/demo", helixtest.Quota{Nodes: 1}},
		"no byte is left for a report":   {"/demo", helixtest.Quota{Bytes: 1}},
		"only the leader knows the need": {"/demo/INSTANCES/a", helixtest.Quota{Bytes: 6000}},
	} {
		t.Run(name, func(t *testing.T) {
			r := emptyRig(t, "a")
			observer := r.cluster(r.zk.Addr())
			c := r.start("c1")
			r.settle()
			require.NoError(t, r.zk.SetQuota(test.path, test.quota))
			r.set("CONFIGS/PARTICIPANT/a", "ANY", "edit")
			r.ideal("db", helix.SemiAuto, "MasterSlave", [][]string{{"a"}},
				"STATE_MODEL_FACTORY_NAME", strings.Repeat("long", 2000))

			err := r.awaitProblem(c, "", "a")
			require.ErrorIs(t, err, helix.ErrDenied)
			assert.ErrorContains(t, err, "quota on "+test.path+" ")
			assert.Contains(t, r.awaitDiagnosis(observer, diagnose.QuotaExceeded, diagnose.Critical), test.path)

			require.NoError(t, r.zk.SetQuota(test.path, helixtest.Quota{}))
			r.converge("db", one("db_0", "a", helix.Master))
			r.awaitDiagnosis(observer, diagnose.QuotaExceeded, diagnose.OK)
			r.await("no problem", func() bool { return len(c.Status().Problems) == 0 })
			assert.Equal(t, 1, c.Status().Terms)
		})
	}
}

func TestAQuotaThatRefusesTheElectionIsNamed(t *testing.T) {
	r := emptyRig(t)
	first := r.start("c1")
	second := r.start("c2")
	require.NoError(t, r.zk.SetQuota("/demo", helixtest.Quota{Nodes: 1}))
	require.NoError(t, first.Close())
	assert.ErrorContains(t, r.awaitProblem(second, "", ""), "quota on /demo ")
	r.awaitDiagnosis(r.cluster(r.zk.Addr()), diagnose.QuotaExceeded, diagnose.Critical)
	third, err := controller.New(r.cluster(r.zk.Addr()), "c3")
	require.NoError(t, err)
	assert.ErrorContains(t, third.Start(t.Context()), "quota on /demo ")

	require.NoError(t, r.zk.SetQuota("/demo", helixtest.Quota{}))
	r.await("the election", func() bool { return second.Status().Leading })
	assert.Empty(t, second.Status().Problems)
}

func TestARefusedNoteInTheHistoryDoesNotEndTheTerm(t *testing.T) {
	r := emptyRig(t, "a")
	history := helix.NewRecord("HISTORY")
	history.Lists["HISTORY"] = []string{"{CONTROLLER=java}"}
	r.put("CONTROLLER/HISTORY", history)
	r.masterSlave("db", "a")
	r.zk.Intercept(func(req helixtest.Request) error {
		if req.Op == helixtest.OpSet && req.Path == "/demo/CONTROLLER/HISTORY" && r.has("CONTROLLER/LEADER") {
			return helixtest.ErrDeny
		}
		return nil
	})
	c := r.start("c1")
	r.converge("db", one("db_0", "a", helix.Master))
	assert.ErrorIs(t, r.awaitProblem(c, "", ""), helix.ErrDenied)
	assert.Equal(t, 1, c.Status().Terms)
}

func TestADeniedMessageIsAProblemUntilItIsNoLongerWanted(t *testing.T) {
	r := emptyRig(t, "a")
	observer := r.cluster(r.zk.Addr())
	r.zk.Intercept(func(req helixtest.Request) error {
		if req.Op == helixtest.OpCreate && strings.HasPrefix(req.Path, "/demo/INSTANCES/a/MESSAGES/") {
			return helixtest.ErrDeny
		}
		return nil
	})
	r.masterSlave("db", "a")
	r.start("c1")
	assert.Contains(t, r.awaitDiagnosis(observer, diagnose.WriteFailed, diagnose.Critical), "access denied")
	r.zk.Delete("/demo/IDEALSTATES/db")
	r.awaitDiagnosis(observer, diagnose.WriteFailed, diagnose.OK)
}

func TestABatchThatIsTooLargeHoldsUpNoOtherMessage(t *testing.T) {
	r := emptyRig(t, "a", "b")
	r.crowd("big", 600)
	r.reportAll("a", "big", nil, "")
	r.set("IDEALSTATES/big", "BATCH_MESSAGE_MODE", "true")
	r.masterSlave("db", "a")
	c := r.startSmall("c1")
	r.await("the first pass", func() bool { return c.resources.Load() > 0 })
	require.NotEmpty(t, r.queue("a"))
	assert.Equal(t, "db", r.queue("a")[0].Resource)
}
