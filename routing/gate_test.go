package routing_test

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

var needX = []capability.Capability{{Name: "X", Revision: 2}}

func blockers(t *testing.T, err error) (instances []string) {
	t.Helper()
	unmet, ok := errors.AsType[*capability.UnmetError](err)
	require.True(t, ok, "%v", err)
	for _, m := range unmet.Blockers {
		instances = append(instances, m.Cluster+"/"+m.Instance)
	}
	return instances
}

func TestGate(t *testing.T) {
	f := newFixture(t, "idle")
	f.server("a", "revision=1")
	f.server("b", "revision=2")
	f.server("c", "revision=3")
	f.table(grouped, placement{"s1": "a b c"})
	var refusals int
	r := f.router(routing.WithHooks(routing.Hooks{Planned: func(_ string, _ bool, err error) {
		if errors.Is(err, capability.ErrUnmet) {
			refusals++
		}
	}}))
	assert.Equal(t, []string{"east/" + id("a"), "east/" + id("idle")}, blockers(t, r.refusal(request{Require: needX})))
	assert.Equal(t, 1, refusals)
	_, err := r.View().As(routing.Member{Name: "alias"}).Route(request{Table: "logs", Require: needX})
	assert.Contains(t, blockers(t, err), "alias/"+id("a"))
	assert.Equal(t, 1, r.plan(request{}).Revision("X"))
	assert.Equal(t, 3, r.plan(request{ID: 2}).Revision("X"))

	capable := request{Require: needX, CapableOnly: true}
	assert.Equal(t, "b[s1]", r.show(capable))
	assert.Equal(t, "c[s1]", showResult(scatter(t, r.plan(capable), fleet{"b": dead})), "a retry passes the same gate")

	require.NoError(t, admin.New(f.cluster).SetHold(t.Context(), "X", 1, "rolling back"))
	assert.ErrorIs(t, r.refusal(capable), capability.ErrUnmet)
	require.NoError(t, admin.New(f.cluster).ReleaseHold(t.Context(), "X"))
	f.table(grouped, placement{"s1": "a b c", "s2": "a"})
	assert.Equal(t, []string{"east/" + id("a")}, blockers(t, r.refusal(capable)))
}

func TestRetryIsRefusedOnceTheGateHasClosed(t *testing.T) {
	f := newFixture(t)
	f.server("a", "revision=2")
	f.server("b", "revision=2")
	f.table(grouped, placement{"s1": "a b"})
	r := f.router()
	plan := r.plan(request{Require: needX})
	f.server("b", "revision=1")
	require.NoError(t, r.Sync(t.Context()))
	result, _ := routing.Scatter(t.Context(), plan, fleet{"a": dead}.query)
	assert.Equal(t, "!s1", showResult(result))
}

// An old server keeps joining, taking the segment and leaving again. A gated plan
// must never reach it.
func TestGateAndRouteShareASnapshot(t *testing.T) {
	f := newFixture(t)
	f.table(grouped, placement{"s1": "a b c"})
	for _, name := range []string{"a", "b", "c"} {
		f.server(name, "revision=1")
	}
	r := f.router()
	for _, name := range []string{"a", "b", "c"} {
		assert.ErrorIs(t, r.refusal(request{Require: needX}), capability.ErrUnmet)
		f.server(name, "revision=2")
	}
	require.Equal(t, "a[s1]", r.show(request{Require: needX}))

	ctx, stop := context.WithCancel(t.Context())
	var load sync.WaitGroup
	var passed, refused atomic.Int32
	load.Go(func() {
		for n := uint64(0); ctx.Err() == nil; n++ {
			plan, err := r.Route(t.Context(), request{Table: "logs", ID: n, Require: needX})
			if err != nil {
				assert.ErrorIs(t, err, capability.ErrUnmet)
				refused.Add(1)
				continue
			}
			passed.Add(1)
			for target := range plan.Targets.All() {
				assert.NotEqual(t, "old", target.Host)
			}
		}
	})
	for range 10 {
		refused.Store(0)
		f.server("old", "revision=1")
		f.table(grouped, placement{"s1": "a old"})
		assert.Eventually(t, func() bool { return refused.Load() > 1 }, patience, tick)
		passed.Store(0)
		f.zk.Delete("/east/CONFIGS/PARTICIPANT/" + id("old"))
		assert.Eventually(t, func() bool { return passed.Load() > 1 }, patience, tick)
	}
	stop()
	load.Wait()
}

// The old server has lost its session, and no controller has told the external view.
func TestLiveOnlyGateKeepsWorkFromTheServersThatItOverlooks(t *testing.T) {
	f := newFixture(t, "a")
	f.server("b", "revision=2")
	f.put("LIVEINSTANCES/"+id("b"), helix.NewRecord(id("b")))
	f.table(grouped, placement{"s1": "a b"})
	r := f.router(routing.WithGate(capability.WithLiveOnly()))
	assert.Equal(t, "a[s1]", r.show(request{}))
	assert.Equal(t, "b[s1]", r.show(request{Require: needX}))
	result, _ := routing.Scatter(t.Context(), r.plan(request{Require: needX}), fleet{"b": dead}.query)
	assert.Equal(t, "!s1", showResult(result))
	stages, err := r.stages(routing.StageRequest{Request: request{Table: "logs", Require: needX}})
	require.NoError(t, err)
	assert.Equal(t, "0:b", showWorkers(stages.Intermediate))

	f.table(grouped, placement{"s1": "a"})
	for _, capableOnly := range []bool{false, true} {
		err := r.refusal(request{Require: needX, CapableOnly: capableOnly})
		assert.Equal(t, []string{"east/" + id("a")}, blockers(t, err))
	}
}

func TestGateClosesDuringASlowBuildAndInAnOldView(t *testing.T) {
	f := newFixture(t)
	f.server("a", "revision=2")
	f.logs(placement{"s1": "a"})
	building, finish := make(chan struct{}), make(chan struct{})
	defer close(finish)
	rebuilt := func(_, table string, _ time.Duration, _ error) {
		if table == "huge_OFFLINE" {
			close(building)
			<-finish
		}
	}
	r := f.router(routing.WithAllTables(), routing.WithHooks(routing.Hooks{Rebuilt: rebuilt}))
	plan, old := r.plan(request{Require: needX}), r.View()
	f.ideal("huge_OFFLINE", placement{})
	<-building

	require.NoError(t, admin.New(f.cluster).SetHold(t.Context(), "X", 1, "rolling back"))
	require.Eventually(t, func() bool { return plan.Revision("X") == 1 }, patience, tick)
	for _, view := range []routing.View{old, r.View()} {
		for _, capableOnly := range []bool{false, true} {
			_, err := view.Route(request{Table: "logs", Require: needX, CapableOnly: capableOnly})
			assert.ErrorContains(t, err, "held: at 1")
		}
	}
}

func TestGateOfAClosedRouterLapses(t *testing.T) {
	f := newFixture(t)
	f.server("a", "revision=2")
	f.server("b", "revision=2")
	f.table(grouped, placement{"s1": "a b"})
	shared := spectator.New(f.connect(f.zk.Addr(), helix.WithSessionTimeout(2*time.Second)))
	r := startRouter(t, shared)
	startRouter(t, shared)
	plan := r.plan(request{Require: needX})
	require.NoError(t, r.Close())
	require.Eventually(t, r.View().Capabilities().Lapsed, patience, tick)
	result, _ := routing.Scatter(t.Context(), plan, fleet{"a": dead}.query)
	assert.Equal(t, "!s1", showResult(result))
}

func TestInvalidNeedOpensNoGate(t *testing.T) {
	f := newFixture(t)
	f.server("a", "revision=1")
	f.logs(placement{"s1": "a"})
	r := f.router()
	for _, invalid := range []capability.Capability{
		{Name: "X", Revision: math.MaxInt32 + 1},
		{Name: " ", Revision: 1},
		{Name: "pinotVersion", Revision: 1},
	} {
		for _, needs := range [][]capability.Capability{{invalid}, {invalid, needX[0]}, {needX[0], invalid}} {
			for _, capableOnly := range []bool{false, true} {
				req := request{Table: "logs", Require: needs, CapableOnly: capableOnly}
				assert.ErrorIs(t, req.Check(), helix.ErrInvalid, needs)
				assert.ErrorIs(t, r.refusal(req), helix.ErrInvalid, needs)
				_, err := r.stages(routing.StageRequest{Request: req})
				assert.ErrorIs(t, err, helix.ErrInvalid, needs)
				_, err = r.Explain(t.Context(), req)
				assert.ErrorIs(t, err, helix.ErrInvalid, needs)
			}
		}
	}
}
