package routing_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

func TestLifeCycle(t *testing.T) {
	f := newFixture(t, "a")
	f.logs(placement{"s1": "a"})
	for _, bad := range [][]routing.Option{
		{routing.WithEjection(time.Minute, time.Second)},
		{routing.WithAdaptive("fastest")},
		{routing.WithTables("a/b")},
		{routing.WithAdaptive(routing.Hybrid), routing.WithFixedReplica()},
		{routing.WithSelector("x", nil)},
	} {
		_, err := routing.New(spectator.New(f.cluster), bad...)
		assert.ErrorIs(t, err, helix.ErrInvalid)
	}
	lost, err := routing.New(spectator.New(f.cluster.Client().Cluster("nowhere")))
	require.NoError(t, err)
	assert.ErrorIs(t, lost.Start(t.Context()), helix.ErrNoCluster)

	r, err := routing.New(spectator.New(f.cluster), routing.WithTables("LOGS", "later"))
	require.NoError(t, err)
	_, err = r.Route(t.Context(), request{Table: "logs"})
	assert.ErrorIs(t, err, helix.ErrNotReady)
	require.NoError(t, r.Start(t.Context()))
	plan, err := r.View().Route(request{Table: "logs"})
	require.NoError(t, err, "it was built by Start")

	f.table(pinot.TableConfig{Name: "later_OFFLINE"}, placement{"s1": "a"})
	assert.Eventually(t, func() bool {
		_, err := r.View().Route(request{Table: "later"})
		return err == nil
	}, patience, tick)

	require.NoError(t, r.Close())
	require.NoError(t, r.Close())
	_, err = r.Route(t.Context(), request{Table: "logs"})
	assert.ErrorIs(t, err, helix.ErrClosed)
	assert.ErrorIs(t, r.Start(t.Context()), helix.ErrClosed)
	assert.Equal(t, "a[s1]", showResult(scatter(t, plan, nil)))
}

func TestNotReadyIsNotNoSuchTable(t *testing.T) {
	f := newFixture(t, "a")
	f.logs(placement{"s1": "a"})
	f.table(pinot.TableConfig{Name: "built_OFFLINE"}, placement{"s2": "a"})
	r := f.router(routing.WithTables("built"))
	release := make(chan struct{})
	f.zk.Intercept(func(req helixtest.Request) error {
		if strings.HasSuffix(req.Path, "/logs_OFFLINE") {
			<-release
		}
		return nil
	})
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := r.Route(ctx, request{Table: "logs"})
	assert.ErrorIs(t, err, helix.ErrNotReady)
	assert.NotErrorIs(t, err, routing.ErrNoTable)
	_, err = r.Route(ctx, request{Table: "junk"})
	assert.ErrorIs(t, err, routing.ErrNoTable)
	_, err = r.Route(ctx, request{Table: "built"})
	assert.NoError(t, err, "a built table needs no time")
	close(release)
	assert.Equal(t, "a[s1]", r.show(request{}))
}

func TestUnreadableTableHoldsUpNoOther(t *testing.T) {
	f := newFixture(t, "a")
	f.logs(placement{"s1": "a"})
	f.table(pinot.TableConfig{Name: "secret_OFFLINE"}, placement{"s2": "a"})
	f.zk.Intercept(func(req helixtest.Request) error {
		if strings.HasSuffix(req.Path, "TABLE/secret_OFFLINE") {
			return helixtest.ErrDeny
		}
		return nil
	})
	r := f.router(routing.WithAllTables())
	assert.Equal(t, "a[s1]", r.show(request{}))
	assert.ErrorIs(t, r.refusal(request{Table: "secret"}), helix.ErrDenied)
}

func TestUnreadableListIsNotNoSuchTable(t *testing.T) {
	f := newFixture(t, "a")
	f.logs(placement{"s1": "a"})
	allow := f.zk.Intercept(func(req helixtest.Request) error {
		if req.Path == "/east/IDEALSTATES" {
			return helixtest.ErrDeny
		}
		return nil
	})
	r := f.router()
	assert.ErrorIs(t, r.refusal(request{}), helix.ErrDenied)
	allow()
	assert.Eventually(t, func() bool {
		_, err := r.Route(t.Context(), request{Table: "logs"})
		return err == nil
	}, patience, tick)
}

func TestJunkNamesCostNothing(t *testing.T) {
	f := newFixture(t, "a")
	r := f.router()
	before := f.zk.Stats()
	for i := range 1000 {
		_, err := r.Route(t.Context(), request{Table: fmt.Sprint("junk", i), State: []string{"", "MASTER"}[i%2]})
		require.ErrorIs(t, err, routing.ErrNoTable)
	}
	require.NoError(t, r.Sync(t.Context()))
	assert.Equal(t, before.Watches, f.zk.Stats().Watches)
}

func TestTablesComeAndGo(t *testing.T) {
	f := newFixture(t, "a")
	r := f.router()
	for range 3 {
		f.ideal("logs_OFFLINE", placement{"s1": "a"})
		assert.ErrorIs(t, r.refusal(request{}), routing.ErrNoTable, "it has no config yet")
		f.logs(placement{"s1": "a"})
		assert.Equal(t, "a[s1]", r.show(request{}))
		f.zk.Delete("/east/IDEALSTATES/logs_OFFLINE")
		f.zk.Delete("/east/PROPERTYSTORE/CONFIGS/TABLE/logs_OFFLINE")
		assert.ErrorIs(t, r.refusal(request{}), routing.ErrNoTable)
	}
}

func TestRoutersShareASpectator(t *testing.T) {
	f := newFixture(t, "a")
	f.table(pinot.TableConfig{Name: "logs_OFFLINE", Pruners: byTime}, placement{"s1": "a", "s2": "a"})
	f.days("logs_OFFLINE", "s1", 1, 1)
	s := spectator.New(f.cluster)
	first, second := startRouter(t, s), startRouter(t, s)
	req := request{Filter: routing.Eq("ts", "2")}
	assert.Equal(t, "a[s2] -1", first.show(req))
	assert.Equal(t, "a[s2] -1", second.show(req))
	require.NoError(t, first.Close())
	f.zk.Delete("/east/PROPERTYSTORE/SEGMENTS/logs_OFFLINE/s1")
	assert.Equal(t, "a[s1 s2]", second.show(req))
}

func TestAChangeRebuildsOnlyWhatItConcerns(t *testing.T) {
	f := newFixture(t, "a", "b", "idle")
	f.logs(placement{"s1": "a"})
	f.table(pinot.TableConfig{Name: "other_OFFLINE"}, placement{"s1": "b"})
	rebuilds := &rebuildLog{}
	r := f.router(routing.WithAllTables(), rebuilds.hook())
	after := func(change func()) []string { return rebuilds.after(r, change) }
	assert.Equal(t, []string{"logs_OFFLINE"}, after(func() { f.external("logs_OFFLINE", placement{}) }))
	assert.Empty(t, after(func() { f.server("b", "HELIX_PORT=1") }))
	assert.Equal(t, 1, targets(r.plan(request{Table: "other"}))[0].Port)
	assert.Empty(t, after(func() { f.server("b", "shutdownInProgress=true") }))
	assert.Equal(t, "!s1", r.show(request{Table: "other"}))
	assert.Empty(t, after(func() { f.server("a", "revision=7", "note=x") }))
	assert.Empty(t, after(func() { f.server("idle", "HELIX_ENABLED=false") }))
	assert.Empty(t, after(func() { f.ideal("third_OFFLINE_", placement{}) }))
}

func TestOneChangeAmongAThousandConfigsIsOneRead(t *testing.T) {
	f := newFixture(t)
	for i := range 1000 {
		f.server(fmt.Sprint(i), "revision=2")
	}
	f.logs(placement{"s1": "1 2"})
	s := spectator.New(f.cluster, spectator.WithRecheckInterval(1000*time.Hour))
	r := startRouter(t, s)
	var trackers []*capability.Tracker
	for range 3 {
		tracker, err := capability.NewTracker(s)
		require.NoError(t, err)
		require.NoError(t, tracker.Start(t.Context()))
		defer tracker.Close()
		trackers = append(trackers, tracker)
	}
	require.Equal(t, "1[s1]", r.show(request{Require: needX}))

	before := f.zk.Stats().Reads
	f.server("500", "revision=1")
	for _, tracker := range trackers {
		assert.Eventually(t, func() bool { return tracker.Minimum(capability.Server, "X") == 1 }, patience, tick)
	}
	assert.Eventually(t, func() bool {
		_, err := r.Route(t.Context(), request{Table: "logs", Require: needX})
		return errors.Is(err, capability.ErrUnmet)
	}, patience, tick)
	assert.Equal(t, 1, f.zk.Stats().Reads-before)
}

func TestOutageLeavesPlansStaleAndClosesTheGate(t *testing.T) {
	f := newFixture(t)
	f.server("a", "revision=2")
	f.server("b", "revision=2")
	f.logs(placement{"s1": "a"})
	cluster := f.connect(f.zk.Addr(), helix.WithSessionTimeout(time.Second))
	r := startRouter(t, spectator.New(cluster), routing.WithTables("logs"))

	f.zk.Stop()
	assert.Eventually(t, func() bool {
		_, err := r.Route(t.Context(), request{Table: "logs", Require: needX})
		return errors.Is(err, capability.ErrUnmet)
	}, patience, tick)
	plan, err := r.Route(t.Context(), request{Table: "logs", Strict: true})
	require.NoError(t, err)
	assert.Equal(t, "a[s1]", show(targets(plan), &plan.Coverage))
	assert.Equal(t, routing.StatusStale, plan.Clusters[0].Status)
	assert.Positive(t, plan.Clusters[0].Age)

	f.zk.ExpireSessions()
	f.logs(placement{"s1": "b"})
	require.NoError(t, f.zk.Restart())
	assert.Eventually(t, func() bool {
		plan, err := r.Route(t.Context(), request{Table: "logs", Require: needX})
		return err == nil && plan.Clusters[0].Status == routing.StatusOK && targets(plan)[0].Host == "b"
	}, patience, tick)
}

func TestLoadingServerGetsNoQueries(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.table(grouped, placement{"s1": "a b"})
	r := f.router()
	require.NoError(t, instanceconfig.Update(t.Context(), f.cluster, id("a"), instanceconfig.MarkNotServing("beef")))
	assert.Equal(t, "b[s1]", r.show(request{}))
	require.NoError(t, instanceconfig.Update(t.Context(), f.cluster, id("a"), instanceconfig.ClearNotServing()))
	assert.Equal(t, "a[s1]", r.show(request{}))
}

// Each step of a move is seen by the router before the next, but plans run late,
// when the server may have dropped the segment.
func TestMovingSegmentIsAlwaysAnswered(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.table(grouped, placement{"s1": "a"})
	r := f.router()
	plans := []*routing.Plan{r.plan(request{})}
	for _, step := range []func(){
		func() { f.ideal("logs_OFFLINE", placement{"s1": "a b"}) },
		func() { f.external("logs_OFFLINE", placement{"s1": "a b"}) },
		func() { f.ideal("logs_OFFLINE", placement{"s1": "b"}) },
	} {
		step()
		plans = append(plans, r.plan(request{}), r.plan(request{ID: 1}))
	}
	assert.Equal(t, "b[s1]", r.show(request{}), "the external view still lists a")
	for _, plan := range plans {
		assert.Equal(t, "b[s1]", showResult(scatter(t, plan, fleet{"a": lacking("s1")})))
	}
}
