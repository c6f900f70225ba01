package controller_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/diagnose"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// smallLimit holds the view of about 340 of the partitions that [rig.crowd] makes.
const smallLimit = 4000

func (r *rig) startSmall(name string) *running {
	return r.startOn(r.cluster(r.zk.Addr(), helix.WithMaxRecordSize(smallLimit)), name)
}

// crowd stores a CUSTOMIZED resource whose names gzip badly, with current states to match. Each
// partition is ONLINE on a and b.
func (r *rig) crowd(resource string, n int) (partitions []string) {
	random := rand.New(rand.NewPCG(1, 2))
	ideal := helix.NewRecord(resource)
	ideal.Simple["REBALANCE_MODE"] = string(helix.Customized)
	ideal.Simple["STATE_MODEL_DEF_REF"] = "OnlineOffline"
	for range n {
		partition := fmt.Sprintf("%016x", random.Uint64())
		partitions = append(partitions, partition)
		ideal.Maps[partition] = map[string]string{"a": helix.Online, "b": helix.Online}
	}
	r.set("CONTROLLER/PAUSE")
	r.settleIfLed()
	r.reportAll("a", resource, partitions, helix.Online)
	r.reportAll("b", resource, partitions, helix.Online)
	r.put("IDEALSTATES/"+resource, ideal)
	r.zk.Delete("/demo/CONTROLLER/PAUSE")
	return partitions
}

func (r *rig) settleIfLed() {
	if r.has("CONTROLLER/LEADER") {
		r.settle()
	}
}

// reportAll replaces an instance's current state.
func (r *rig) reportAll(instance, resource string, partitions []string, state string) {
	current := helix.NewRecord(resource)
	current.Simple["STATE_MODEL_DEF"] = "OnlineOffline"
	current.Simple["SESSION_ID"] = r.sessions[instance]
	for _, partition := range partitions {
		current.Maps[partition] = map[string]string{"CURRENT_STATE": state}
	}
	r.put(r.statePath(instance, resource), current)
}

// diagnosed returns the problems of one kind that another process finds.
func (r *rig) diagnosed(observer *helix.Cluster, kind diagnose.Kind) []diagnose.Problem {
	snap, err := spectator.New(observer).Read(r.Context(), diagnose.Topic())
	require.NoError(r, err)
	report := diagnose.Cluster(snap, time.Now())
	report.AddQuotas(diagnose.FullQuotas(r.Context(), observer))
	return slices.DeleteFunc(report.Problems, func(p diagnose.Problem) bool { return p.Kind != kind })
}

func (r *rig) awaitDiagnosis(observer *helix.Cluster, kind diagnose.Kind, worst diagnose.Severity) (summary string) {
	r.Helper()
	r.await(fmt.Sprintf("%s to be %s", kind, worst), func() bool {
		problems := r.diagnosed(observer, kind)
		if len(problems) == 0 {
			return worst == diagnose.OK
		}
		summary = problems[0].Summary
		return problems[0].Severity == worst
	})
	return summary
}

func TestAViewThatOutgrowsTheLimitStaysTrueAndSaysSo(t *testing.T) {
	r := emptyRig(t, "a", "b")
	observer := r.cluster(r.zk.Addr())
	r.crowd("small", 2)
	r.crowd("big", 100)
	c := r.startSmall("c1")
	r.await("the whole view", func() bool { return len(r.view("big")) == 100 })
	r.settle()
	assert.Empty(t, r.diagnosed(observer, diagnose.Oversized), "it only had to be gzipped")

	r.crowd("big", 310)
	assert.Contains(t, r.awaitDiagnosis(observer, diagnose.Oversized, diagnose.Warning), "BUCKET_SIZE")

	partitions := r.crowd("big", 400)
	r.reportAll("a", "big", partitions, helix.Error)
	r.await("a view without a", func() bool {
		for _, replicas := range r.view("big") {
			if replicas["a"] != "" {
				return false
			}
		}
		return true
	})
	assert.Greater(t, len(r.view("big")), 200, "it keeps what fits")
	assert.Contains(t, r.awaitDiagnosis(observer, diagnose.Oversized, diagnose.Critical), "EXTERNALVIEW/big")
	r.settle()
	assert.ErrorIs(t, r.awaitProblem(c, "big", ""), helix.ErrTooLarge)

	router, err := routing.New(spectator.New(observer))
	require.NoError(t, err)
	require.NoError(t, router.Start(t.Context()))
	defer router.Close()
	plan, err := router.Route(t.Context(), routing.Request{Table: "big", State: helix.Online})
	require.NoError(t, err)
	assert.Equal(t, routing.StatusStale, plan.Clusters[0].Status)
	assert.ErrorIs(t, plan.Clusters[0].Err, helix.ErrTooLarge)
	accounted := len(plan.Unavailable)
	for target := range plan.Targets.All() {
		assert.Equal(t, "b", target.Instance)
		accounted += target.Segments.Len()
	}
	assert.Equal(t, 400, accounted, "what the view lacks is named")
	plan, err = router.Route(t.Context(), routing.Request{Table: "small", State: helix.Online})
	require.NoError(t, err)
	assert.Equal(t, routing.StatusOK, plan.Clusters[0].Status)

	snap, err := spectator.New(observer).Read(t.Context(), admin.Topic())
	require.NoError(t, err)
	require.Len(t, snap.Replicas(spectator.FromExternalViews()).Errors(), 1)
	verdict, err := admin.CheckStop(snap, time.Now(), 0, "b")
	require.NoError(t, err)
	assert.False(t, verdict.Safe())

	require.NoError(t, c.Close())
	c = r.startSmall("c2")
	assert.ErrorIs(t, r.awaitProblem(c, "big", ""), helix.ErrTooLarge)
	r.settle()
	planned := c.resources.Load()
	r.settle()
	assert.Equal(t, planned, c.resources.Load(), "a view that does not change is left alone")

	r.crowd("big", 100)
	r.awaitDiagnosis(observer, diagnose.Oversized, diagnose.OK)
	r.await("no problem", func() bool { return len(c.Status().Problems) == 0 })
	assert.Len(t, r.view("big"), 100)
	assert.NotContains(t, r.get("EXTERNALVIEW/big").Simple, "STRAND_REDUCED")
}

func TestAFirstViewThatDoesNotFitIsReducedAndATargetViewIsReported(t *testing.T) {
	r := emptyRig(t, "a", "b")
	observer := r.cluster(r.zk.Addr())
	r.configure("TARGET_EXTERNALVIEW_ENABLED", "true")
	r.set("TARGETEXTERNALVIEW/big", "OUT", "OF DATE")
	r.crowd("big", 400)
	r.startSmall("c1")
	r.await("both views to be reported", func() bool { return len(r.diagnosed(observer, diagnose.Oversized)) == 2 })
	assert.NotEmpty(t, r.view("big"))
	assert.False(t, r.has("TARGETEXTERNALVIEW/big"), "none is better than a frozen one")

	snap, err := spectator.New(observer).Read(t.Context(), admin.Topic())
	require.NoError(t, err)
	progress, err := admin.CheckConverged(snap)
	require.NoError(t, err)
	assert.Contains(t, progress.Problems[0].Reason, "too large")
}

func TestStatusFindsAViewThatALeaderCannotStore(t *testing.T) {
	r := emptyRig(t, "a", "b")
	partitions := r.crowd("big", 400)
	r.set("EXTERNALVIEW/big")
	r.set("CONTROLLER/LEADER", "HELIX_VERSION", "1.4.3")
	assert.Empty(t, r.diagnosed(r.cluster(r.zk.Addr()), diagnose.Oversized), "it is only behind")
	observer := r.cluster(r.zk.Addr(), helix.WithMaxRecordSize(smallLimit))
	assert.Contains(t, r.awaitDiagnosis(observer, diagnose.Oversized, diagnose.Critical), "frozen")

	r.set("CONTROLLER/LEADER", "STRAND_PLACEMENT", "3")
	assert.Empty(t, r.diagnosed(observer, diagnose.Oversized), "Strand's leader may be about to reduce it")
	r.await("a report that is newer than the view", func() bool {
		r.reportAll("a", "big", partitions, helix.Online)
		snap, err := spectator.New(observer).Read(t.Context(), diagnose.Topic())
		require.NoError(t, err)
		later := diagnose.Cluster(snap, time.Now().Add(time.Minute))
		oversized := func(p diagnose.Problem) bool { return p.Kind == diagnose.Oversized }
		return slices.ContainsFunc(later.Problems, oversized)
	})
}

func TestAFullHistoryKeepsNobodyFromLeading(t *testing.T) {
	r := emptyRig(t)
	random := rand.New(rand.NewPCG(1, 2))
	history := helix.NewRecord("HISTORY")
	for range 20 {
		var reason string
		for range 30 {
			reason += fmt.Sprintf("%016x", random.Uint64())
		}
		history.Lists["MAINTENANCE_HISTORY"] = append(history.Lists["MAINTENANCE_HISTORY"], reason)
	}
	r.put("CONTROLLER/HISTORY", history)
	assert.True(t, r.startSmall("c1").Status().Leading)
	kept := r.get("CONTROLLER/HISTORY").Lists["MAINTENANCE_HISTORY"]
	require.NotEmpty(t, kept)
	assert.Equal(t, history.Lists["MAINTENANCE_HISTORY"][20-len(kept):], kept, "the oldest give way")
}

func TestHoldersThatDoNotFitStopOnlyTheirResourceAndNotItsDrop(t *testing.T) {
	r := emptyRig(t, "a", "b")
	observer := r.cluster(r.zk.Addr())
	partitions := r.crowd("big", 400)
	r.reportAll("a", "big", nil, "")
	r.reportAll("b", "big", partitions[:1], helix.Offline)
	r.set("IDEALSTATES/big", "STRAND_STORAGE", "LOCAL", "STRAND_FORMAT_VERSION", "1")
	r.masterSlave("db", "a")
	r.startSmall("c1")
	assert.Contains(t, r.awaitDiagnosis(observer, diagnose.Oversized, diagnose.Critical), "HOLDERS/big")
	r.converge("db", one("db_0", "a", helix.Master))
	assert.Equal(t, one(partitions[0], "b", helix.Offline), r.view("big"), "no load rests on an unstored record")

	r.zk.Delete("/demo/IDEALSTATES/big")
	assert.Equal(t, helix.Dropped, r.awaitQueue("b", 1)[0].To)
	r.awaitDiagnosis(observer, diagnose.Oversized, diagnose.OK)
}
