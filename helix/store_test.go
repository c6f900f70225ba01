package helix_test

import (
	"context"
	"crypto/rand"
	"errors"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/testkit/testenv"
)

func increment(r *helix.Record) error {
	r.Simple["n"] = strconv.FormatInt(r.Int("n", 0)+1, 10)
	return nil
}

func count(r *helix.Record) (int, error) { return strconv.Atoi(r.Simple["n"]) }

func TestRacingUpdatesAreAllKept(t *testing.T) {
	store, ctx := testenv.New(t, "empty-cluster").Cluster.PropertyStore(), testenv.Context(t)
	var writers sync.WaitGroup
	for range 50 {
		writers.Go(func() { assert.NoError(t, store.Upsert(ctx, "a/b/counter", increment)) })
	}
	writers.Wait()

	n, err := helix.Get(ctx, store, "a/b/counter", count)
	require.NoError(t, err)
	require.Equal(t, 50, n)
	names, err := store.List(ctx, "a/b")
	require.NoError(t, err)
	require.Equal(t, []string{"counter"}, names)

	require.NoError(t, store.Delete(ctx, "a"))
	require.ErrorIs(t, store.Update(ctx, "a/b/counter", increment), helix.ErrNotFound)
}

func TestAWriteWhoseReplyIsLostIsNotRepeated(t *testing.T) {
	env, ctx := testenv.New(t, "empty-cluster"), testenv.Context(t)
	store := env.Cluster.PropertyStore()
	var lose atomic.Bool
	env.Intercept(func(r helixtest.Request) error {
		if (r.Op == helixtest.OpSet || r.Op == helixtest.OpCreate) && lose.Swap(false) {
			return helixtest.ErrLoseReply
		}
		return nil
	})
	for want := 1; want <= 2; want++ {
		lose.Store(true)
		require.NoError(t, store.Upsert(ctx, "counter", increment))
		n, err := helix.Get(ctx, store, "counter", count)
		require.NoError(t, err)
		require.Equal(t, want, n)
	}
	lose.Store(true)
	require.NoError(t, store.Create(ctx, "new", helix.NewRecord("new")))
	require.ErrorIs(t, store.Create(ctx, "new", helix.NewRecord("new")), helix.ErrExists)
}

func TestAnUpdateThatFailsOrChangesNothingWritesNothing(t *testing.T) {
	env, ctx := testenv.New(t, "empty-cluster"), testenv.Context(t)
	store, writes := env.Cluster.Store(), env.Count(helixtest.OpSet, helixtest.OpCreate)

	require.NoError(t, store.Update(ctx, "CONFIGS/CLUSTER/demo", func(*helix.Record) error { return nil }))
	err := store.Update(ctx, "CONFIGS/CLUSTER/demo", func(r *helix.Record) error {
		return errors.Join(increment(r), helix.ErrConflict)
	})
	require.ErrorIs(t, err, helix.ErrConflict)

	env.Put("/demo/corrupt", []byte("{"))
	err = store.Upsert(ctx, "corrupt", increment)
	require.ErrorIs(t, err, helix.ErrBadRecord)
	require.ErrorContains(t, err, "/demo/corrupt")
	require.Zero(t, writes.Load())
}

func TestABadNameReachesNoOtherPath(t *testing.T) {
	env, ctx := testenv.New(t, "empty-cluster"), testenv.Context(t)
	writes := env.Count(helixtest.OpCreate, helixtest.OpDelete)
	for _, name := range []string{"..", "a/b", "", "../IDEALSTATES", "a\x00b", "😀"} {
		err := env.Cluster.PropertyStore().Upsert(ctx, helix.Path("dir").Child(name), increment)
		require.ErrorIs(t, err, helix.ErrInvalid, name)
		require.ErrorIs(t, env.Cluster.PropertyStore().Delete(ctx, helix.Path("").Child(name)), helix.ErrInvalid, name)
		badCluster := env.Cluster.Client().Cluster(name)
		require.ErrorIs(t, badCluster.Store().Upsert(ctx, "x", increment), helix.ErrInvalid, name)
	}
	require.ErrorContains(t, env.Cluster.Store().Delete(ctx, helix.Path("x").Child("a/b")), `"a/b" holds a slash`)
	require.ErrorIs(t, env.Cluster.PropertyStore().Delete(ctx, "../IDEALSTATES"), helix.ErrInvalid)
	require.Zero(t, writes.Load())
}

func TestAMistypedClusterIsNotCreated(t *testing.T) {
	env, ctx := testenv.New(t, "empty-cluster"), testenv.Context(t)
	typo := env.Cluster.Client().Cluster("dmeo")
	require.ErrorIs(t, typo.PropertyStore().Upsert(ctx, "a/b", increment), helix.ErrNotFound)
	require.ErrorIs(t, typo.Check(ctx), helix.ErrNoCluster)

	require.NoError(t, env.Cluster.Check(ctx))
	env.Delete("/demo/EXTERNALVIEW")
	require.ErrorContains(t, env.Cluster.Check(ctx), "lacks EXTERNALVIEW")
}

func TestLargeRecordsAreCompressedOrRefusedUnsent(t *testing.T) {
	env, ctx := testenv.New(t, "empty-cluster"), testenv.Context(t)
	store := env.Cluster.PropertyStore()
	r := helix.NewRecord("big")
	r.Simple["text"] = strings.Repeat("x", 2<<20)
	require.NoError(t, store.Create(ctx, "big", r))
	read, err := store.Get(ctx, "big")
	require.NoError(t, err)
	require.True(t, r.Equal(read))

	writes, session := env.Count(helixtest.OpCreate), env.Cluster.Client().Status()
	r.Payload = make([]byte, 1<<20)
	_, _ = rand.Read(r.Payload)
	err = store.Create(ctx, "bigger", r)
	require.ErrorIs(t, err, helix.ErrTooLarge)
	require.Regexp(t, `/demo/PROPERTYSTORE/bigger: .* \d+ bytes`, err.Error())
	require.Zero(t, writes.Load())
	require.Equal(t, session, env.Cluster.Client().Status())
}

func TestABombIsRefusedWithoutBeingInflated(t *testing.T) {
	env, ctx := testenv.New(t, "empty-cluster", helix.WithMaxInflatedSize(1<<20)), testenv.Context(t)
	env.Put("/demo/PROPERTYSTORE/bomb", testenv.Gzip(make([]byte, 32<<20)))
	require.NoError(t, env.Cluster.Client().Start(ctx))

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := env.Cluster.PropertyStore().Get(ctx, "bomb")
	runtime.ReadMemStats(&after)
	require.ErrorIs(t, err, helix.ErrTooLarge)
	require.ErrorContains(t, err, "/demo/PROPERTYSTORE/bomb")
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(8<<20))
}

func TestStatusFollowsTheSession(t *testing.T) {
	var hooked atomic.Int64
	hooks := helix.Hooks{Status: func(s helix.Status) { hooked.Store(int64(s.Sessions)) }}
	env := testenv.New(t, "empty-cluster", helix.WithHooks(hooks))
	client := env.Cluster.Client()
	require.Equal(t, helix.Idle, client.Status().Connection)
	require.NoError(t, client.Start(testenv.Context(t)))
	first := client.Status()
	require.Equal(t, helix.Connected, first.Connection)

	env.Stop()
	suspended := func() bool {
		s := client.Status()
		return s.Connection == helix.Suspended && s.Err != nil
	}
	testenv.Eventually(t, suspended, "suspension")
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := env.Cluster.Store().List(ctx, "")
	require.ErrorIs(t, err, helix.ErrUnavailable)
	require.ErrorContains(t, err, env.Addr())

	env.ExpireSessions()
	require.NoError(t, env.Restart())
	require.NoError(t, env.Cluster.Check(testenv.Context(t)))
	require.NotEqual(t, first.Session, client.Status().Session)
	require.Error(t, client.Status().Err, "the last error outlasts the recovery")
	testenv.Eventually(t, func() bool { return hooked.Load() == 2 }, "the hook")

	require.NoError(t, client.Close())
	require.Equal(t, helix.Closed, client.Status().Connection)
	require.ErrorIs(t, env.Cluster.Check(t.Context()), helix.ErrClosed)
}

func TestBadOptions(t *testing.T) {
	bad := []helix.Option{helix.WithSessionTimeout(0), helix.WithMaxRecordSize(0), helix.WithMaxInflatedSize(-1)}
	for _, opt := range bad {
		_, err := helix.NewClient("127.0.0.1:1", opt)
		require.ErrorIs(t, err, helix.ErrInvalid)
	}
}
