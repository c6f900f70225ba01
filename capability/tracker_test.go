package capability_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/spectator"
)

// track starts a tracker, and returns a wait for its minimum's next value.
func track(t *testing.T, cluster *helix.Cluster, opts ...capability.TrackerOption) (*capability.Tracker, func(int)) {
	t.Helper()
	tracker, err := capability.NewTracker(spectator.New(cluster), opts...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, tracker.Close()) })
	require.Zero(t, tracker.Minimum(capability.Server, feature))
	require.NoError(t, tracker.Start(testenv.Context(t)))

	next, stop := iter.Pull(tracker.Watch(testenv.Context(t), capability.Server, feature))
	t.Cleanup(stop)
	return tracker, func(want int) {
		t.Helper()
		got, ok := next()
		require.True(t, ok, "the minimum never became %d", want)
		require.Equal(t, want, got)
	}
}

func TestARetiredInstanceBlocksUnlessLiveOnly(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	env.Write(configs, at("new", "1"))
	env.Write("LIVEINSTANCES", helix.NewRecord("new"))
	env.Write(configs, javaConfig("retired", "1.0.0", nil))
	all, _ := track(t, env.Cluster)
	_, liveOnly := track(t, env.Cluster, capability.WithLiveOnly())

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := all.Wait(ctx, need(1))
	require.ErrorIs(t, err, context.Canceled)
	unmet, ok := errors.AsType[*capability.UnmetError](err)
	require.True(t, ok)
	require.Equal(t, []capability.Member{
		{Cluster: "demo", Instance: "retired", Version: "1.0.0", Reason: capability.Offline, Detail: "not advertised"},
	}, unmet.Blockers)

	liveOnly(1)
	env.Write("LIVEINSTANCES", helix.NewRecord("retired"))
	liveOnly(0)

	env.Delete("/demo/" + configs + "/retired")
	require.NoError(t, all.Wait(testenv.Context(t), need(1)))
	require.NoError(t, all.Close())
	require.Zero(t, all.Minimum(capability.Server, feature))
}

func TestAHoldCapsTheGate(t *testing.T) {
	env, ctx := testenv.New(t, "empty-cluster"), testenv.Context(t)
	env.Write(configs, at("a", "3"))
	tracker, minimum := track(t, env.Cluster)
	minimum(3)
	require.NoError(t, admin.New(env.Cluster).ReleaseHold(ctx, feature))

	require.NoError(t, admin.New(env.Cluster).SetHold(ctx, feature, 1, "rolling back"))
	minimum(1)
	require.ErrorContains(t, tracker.Check(need(2)), "cluster demo (held: at 1, rolling back)")
	require.Equal(t, 1, tracker.Readings()[0].Revision("a", feature))
	holds, err := tracker.Readings()[0].Holds()
	require.NoError(t, err)
	want := capability.Hold{Name: feature, Revision: 1, Reason: "rolling back", Since: holds[0].Since}
	require.Equal(t, []capability.Hold{want}, holds)

	for _, unreadable := range []string{"{", `{"simpleFields":{"FORMAT_VERSION":"2"}}`} {
		const path = "/demo/PROPERTYSTORE/STRAND/CAPABILITY_HOLDS"
		good, _ := env.Get(path)
		env.Put(path, []byte(unreadable))
		minimum(0)
		require.ErrorContains(t, tracker.Check(need(1)), "CAPABILITY_HOLDS")
		require.ErrorIs(t, admin.New(env.Cluster).ReleaseHold(ctx, feature), helix.ErrBadRecord)
		env.Put(path, good)
		minimum(1)
	}
	require.NoError(t, admin.New(env.Cluster).ReleaseHold(ctx, feature))
	minimum(3)
}

func TestSeveralClusters(t *testing.T) {
	east := testenv.New(t, "empty-cluster")
	west := testenv.New(t, "empty-cluster", helix.WithSessionTimeout(2*time.Second))
	east.Write(configs, at("a", "3"))
	west.Write(configs, at("a", "2"))
	west.Stop()
	tracker, minimum := track(t, east.Cluster, capability.WithCluster("west", spectator.New(west.Cluster)))
	minimum(0)
	require.ErrorContains(t, tracker.Check(need(1)), "cluster west (unread")

	require.NoError(t, west.Restart())
	minimum(2)
	require.ErrorContains(t, tracker.Check(need(3)), "a in west")

	lost := time.Now()
	west.Stop()
	minimum(0)
	require.Greater(t, time.Since(lost), time.Second, "a mere disconnection closed the gate at once")
	require.NoError(t, west.Restart())
	minimum(2)
}

func TestSecondStartSucceedsInAnOutage(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	tracker, _ := track(t, env.Cluster)
	env.Stop()
	require.NoError(t, tracker.Start(testenv.Context(t)))
	require.NoError(t, tracker.Close())
	require.ErrorIs(t, tracker.Start(testenv.Context(t)), helix.ErrClosed)
}

func TestAFailedStartLeavesNothingBehind(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	missing, other := spectator.New(env.Cluster.Client().Cluster("missing")), spectator.New(env.Cluster)
	tracker, err := capability.NewTracker(missing, capability.WithCluster("other", other))
	require.NoError(t, err)
	require.ErrorIs(t, tracker.Start(testenv.Context(t)), helix.ErrNoCluster)
	require.Zero(t, env.Stats().Watches)

	_, err = capability.NewTracker(other, capability.WithCluster("demo", other))
	require.ErrorIs(t, err, helix.ErrInvalid)
}

// TestNoHistoryReportsMoreThanTheBuildsAllow keeps its own account of what each
// instance's last build can do, and compares an incremental reading with it.
func TestNoHistoryReportsMoreThanTheBuildsAllow(t *testing.T) {
	opened := 0
	for seed := range uint64(4) {
		env, ctx := testenv.New(t, "empty-cluster"), testenv.Context(t)
		var failing atomic.Pointer[string]
		env.Intercept(func(r helixtest.Request) error {
			if name := failing.Load(); name != nil && r.Op != helixtest.OpSync && strings.HasSuffix(r.Path, *name) {
				return errors.New("injected")
			}
			return nil
		})
		l := spectator.New(env.Cluster).Listen(capability.Topic())
		require.NoError(t, l.Start(ctx))
		t.Cleanup(func() { require.NoError(t, l.Close()) })

		h := history{
			t:       t,
			env:     env,
			random:  rand.New(rand.NewPCG(seed, 0)),
			configs: map[string]*helix.Record{},
			able:    map[string]int{},
		}
		reading := capability.Read(l.Snapshot())
		for step := range 200 {
			// A failed read is retried after a pause, so faults come in spells.
			if step%25 < 20 {
				failing.Store(nil)
				testenv.Eventually(t, func() bool { return !l.Snapshot().Stale() }, "recovery")
			} else {
				failing.Store(new([]string{"i0", "PARTICIPANT", "LIVEINSTANCES"}[h.random.IntN(3)]))
			}
			h.step(fmt.Sprint("i", h.random.IntN(2)))
			snap, err := l.Sync(ctx)
			require.NoError(t, err)
			reading = reading.Next(snap)

			when := fmt.Sprintf("seed %d, step %d", seed, step)
			minimum := reading.Minimum(capability.Server, feature)
			require.LessOrEqual(t, minimum, slices.Min(slices.Collect(maps.Values(h.able))), when)
			require.Equal(t, capability.Read(snap).Minimum(capability.Server, feature), minimum, when)
			require.Equal(t, minimum >= 1, len(reading.Blockers(need(1))) == 0, when)
			opened += min(minimum, 1)
		}
	}
	require.Greater(t, opened, 200, "the gate was hardly ever open, so the bound says little")
}

type history struct {
	t       *testing.T
	env     *testenv.Env
	random  *rand.Rand
	configs map[string]*helix.Record
	able    map[string]int
}

// step restarts an instance as some build, or overwrites its config with an old copy.
func (h *history) step(id string) {
	revision := 1 + h.random.IntN(3)
	config, live := build(h.t, id, "build-"+strconv.Itoa(revision), need(revision))
	last := h.configs[id]
	switch choice := h.random.IntN(8); {
	case last == nil || choice > 2:
	case choice == 0: // A build that rewrites only the version.
		config, live, revision = last.Clone(), helix.NewRecord(id), 0
		config.Simple["pinotVersion"] = "old"
	case choice == 1: // A build that rewrites nothing.
		config, live, revision = last, helix.NewRecord(id), 0
	default:
		h.configs[id] = config
		h.env.Write(configs, config)
		return
	}
	h.configs[id], h.able[id] = config, revision
	h.env.Delete("/demo/LIVEINSTANCES/" + id)
	h.env.Write(configs, config)
	h.env.Write("LIVEINSTANCES", live)
}

func TestANeedWithNoRevisionOpensNoGate(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	env.Write(configs, at("a", "3"))
	tracker, minimum := track(t, env.Cluster)
	minimum(3)
	require.ErrorIs(t, tracker.Check(need(0)), helix.ErrInvalid)
	require.ErrorIs(t, tracker.Wait(testenv.Context(t), need(0)), helix.ErrInvalid)
	require.False(t, tracker.Readings()[0].Supports("a", need(0)))
}

func TestAnInstanceWhoseTypeCannotBeToldClosesEveryGate(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	env.Write(configs, at("Server_1", "1"))
	tracker, next := track(t, env.Cluster, capability.WithTypes(func(instance string) capability.Type {
		kind, _, found := strings.Cut(instance, "_")
		if !found {
			panic("the id has no prefix")
		}
		return capability.Type(strings.ToLower(kind))
	}))
	next(1)
	env.Write(configs, at("odd", "1"))
	next(0)
	require.ErrorContains(t, tracker.Check(capability.Capability{Name: feature, Revision: 1}), "type of odd is unknown")
	env.Write(configs, at("Server_2", "1"))
	env.Delete("/demo/" + configs + "/odd")
	next(1)
}
