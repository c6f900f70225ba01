package routing_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// A stall makes builds as slow as a test likes, by holding them in their hook.
type stall struct {
	mu      sync.Mutex
	holds   func(table string) bool
	begun   chan string
	release chan struct{}
}

func (s *stall) hook() routing.Option {
	return onRebuilt(func(table string) {
		s.mu.Lock()
		held := s.holds != nil && s.holds(table)
		begun, release := s.begun, s.release
		s.mu.Unlock()
		if held {
			begun <- table
			<-release
		}
	})
}

// during makes a change, and returns once a build that it holds is under way. Those stay so until release.
func (s *stall) during(t *testing.T, holds func(table string) bool, change func()) (release func()) {
	s.mu.Lock()
	s.holds, s.begun, s.release = holds, make(chan string, 1000), make(chan struct{})
	s.mu.Unlock()
	release = sync.OnceFunc(func() { close(s.release) })
	t.Cleanup(release)
	change()
	<-s.begun
	return release
}

func only(name string) func(string) bool { return func(table string) bool { return table == name } }

// now shows a plan of the router as it is, with no Sync.
func (r router) now(req request) string {
	plan, err := r.View().Route(req)
	if err != nil {
		return err.Error()
	}
	return show(targets(plan), &plan.Coverage)
}

func (r router) await(req request, want string) {
	r.t.Helper()
	require.EventuallyWithT(r.t, func(c *assert.CollectT) { assert.Equal(c, want, r.now(req)) }, patience, tick)
}

func TestSlowBuildHoldsUpNeitherOtherTablesNorServers(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.logs(placement{"s1": "a b"})
	small := pinot.TableConfig{Name: "small_OFFLINE"}
	f.table(small, placement{"s1": "a"})
	slow := &stall{}
	r := f.router(routing.WithAllTables(), slow.hook())
	release := slow.during(t, only("logs_OFFLINE"), func() { f.external("logs_OFFLINE", placement{}) })

	f.table(small, placement{"s2": "b"})
	r.await(request{Table: "small"}, "b[s2]")
	assert.Equal(t, "a[s1]", r.now(request{Table: "logs"}))
	f.server("a", "shutdownInProgress=true")
	r.await(request{Table: "logs"}, "b[s1]")

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, r.Sync(ctx), context.DeadlineExceeded, "it waits for every table")
	release()
	assert.Equal(t, "!s1", r.show(request{}))
}

func TestFirstBuildsLeaveWorkersForUpdates(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.logs(placement{"s1": "a"})
	slow := &stall{}
	r := f.router(routing.WithAllTables(), slow.hook())
	slow.during(t, func(table string) bool { return table != "logs_OFFLINE" }, func() {
		for i := range 300 {
			f.ideal(fmt.Sprint("t", i, "_OFFLINE"), placement{})
		}
	})
	require.Eventually(t, func() bool { return len(r.View().Tables()) == 301 }, patience, tick)
	f.logs(placement{"s1": "b"})
	r.await(request{Table: "logs"}, "b[s1]")
}

// Rows move from the realtime half to the offline one, and then the realtime half gives them
// up. No plan may have the second step without the first.
func TestHalvesOfAHybridTableChangeInOrder(t *testing.T) {
	for name, giveUp := range map[string]func(*fixture){
		"segment": func(f *fixture) { f.ideal("logs_REALTIME", placement{"later": "b"}) },
		"table":   func(f *fixture) { f.zk.Delete("/east/IDEALSTATES/logs_REALTIME") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "a", "b")
			f.days("logs_OFFLINE", "early", 1, 5)
			f.days("logs_OFFLINE", "moved", 6, 9)
			f.logs(placement{"early": "a"})
			f.external("logs_OFFLINE", placement{"early": "a", "moved": "a"})
			f.table(pinot.TableConfig{Name: "logs_REALTIME"}, placement{"moved": "b", "later": "b"})
			slow := &stall{}
			r := f.router(routing.WithAllTables(), slow.hook())
			const before = "a[early <=4] b[later moved >4]"
			require.Equal(t, before, r.show(request{}))

			release := slow.during(t, only("logs_OFFLINE"), func() {
				f.ideal("logs_OFFLINE", placement{"early": "a", "moved": "a"})
			})
			giveUp(f)
			awaitSnapshot(f, r)
			assert.Equal(t, before, r.now(request{Table: "logs"}))
			release()
			assert.Contains(t, r.show(request{}), "a[early moved")
		})
	}
}

// awaitSnapshot returns once a router's state has a snapshot with all that was written, even
// if its builds are stalled. It adds a plain resource to tell that by.
func awaitSnapshot(f *fixture, r router) {
	listener := r.Spectator().Listen()
	defer listener.Close()
	require.NoError(f.t, listener.Start(f.t.Context()))
	_, err := listener.Sync(f.t.Context())
	require.NoError(f.t, err)
	f.ideal("marker", placement{})
	require.Eventually(f.t, func() bool {
		_, err := r.Resource(f.t.Context(), "marker")
		return err == nil
	}, patience, tick)
}

// The table still lists the old server when the gate, which no longer counts it, opens.
func TestGateCountsTheServersOfATableThatLags(t *testing.T) {
	f := newFixture(t, "a")
	f.server("b", "revision=2")
	f.table(grouped, placement{"s1": "a b"})
	slow := &stall{}
	r := f.router(routing.WithAllTables(), slow.hook())
	require.ErrorIs(t, r.refusal(request{Require: needX}), capability.ErrUnmet)

	slow.during(t, only("logs_OFFLINE"), func() { f.ideal("logs_OFFLINE", placement{"s1": "b"}) })
	f.zk.Delete("/east/CONFIGS/PARTICIPANT/" + id("a"))
	r.await(request{Table: "logs", Require: needX}, "b[s1]")
	assert.Equal(t, "b[s1]", r.now(request{Table: "logs", Require: needX, ID: 1}))
}

func TestPlansStayStaleUntilTablesHaveCaughtUp(t *testing.T) {
	f := newFixture(t, "a")
	f.logs(placement{"s1": "a"})
	slow := &stall{}
	cluster := f.connect(f.zk.Addr(), helix.WithSessionTimeout(2*time.Second))
	r := startRouter(t, spectator.New(cluster), routing.WithAllTables(), slow.hook())
	release := slow.during(t, only("logs_OFFLINE"), func() {
		f.zk.Stop()
		f.external("logs_OFFLINE", placement{})
		require.NoError(t, f.zk.Restart())
	})
	awaitSnapshot(f, r)
	assert.Equal(t, routing.StatusStale, r.View().Status().Status)
	release()
	assert.Equal(t, routing.StatusOK, r.plan(request{}).Clusters[0].Status)
}

func TestLoaderThatDiesDuringABuildEndsTheGrace(t *testing.T) {
	f := newFixture(t, "a", "z")
	f.live("a", "z")
	f.table(grouped, placement{"old": "z"})
	slow := &stall{}
	r := f.router(routing.WithAllTables(), slow.hook())
	release := slow.during(t, only("logs_OFFLINE"), func() {
		f.ideal("logs_OFFLINE", placement{"old": "z", "new": "a"})
	})
	f.kill("a")
	awaitSnapshot(f, r)
	release()
	assert.Equal(t, "z[old] !new", r.show(request{}))
}

func TestBuildFromBeforeARestoreIsNotPublished(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.logs(placement{"s1": "a"})
	slow := &stall{}
	r := f.router(routing.WithAllTables(), slow.hook())
	release := slow.during(t, only("logs_OFFLINE"), func() { f.external("logs_OFFLINE", placement{}) })
	f.put(string(layout.Restoring), helix.NewRecord("restore"))
	require.Eventually(t, func() bool { return r.View().Status().Err != nil }, patience, tick)
	f.logs(placement{"s2": "b"})
	f.zk.Delete("/east/" + string(layout.Restoring))
	awaitSnapshot(f, r)
	release()
	plan, err := r.Route(t.Context(), request{Table: "logs"})
	require.NoError(t, err)
	assert.Equal(t, "b[s2]", show(targets(plan), &plan.Coverage))
}

func TestOldViewKeepsItsServers(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.table(grouped, placement{"s1": "a b"})
	r := f.router(routing.WithAllTables())
	old := r.View()
	f.server("a", "shutdownInProgress=true")
	require.Equal(t, "b[s1]", r.show(request{}))
	plan, err := old.Route(request{Table: "logs"})
	require.NoError(t, err)
	assert.Equal(t, "a[s1]", show(targets(plan), &plan.Coverage))
	assert.Equal(t, "b[s1]", r.show(request{}))
}
