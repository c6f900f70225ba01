//go:build interop

package java

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func bounded(t *testing.T, limit time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	return ctx
}

func TestZooKeeperPausesRestartsAndExitsWithItsInput(t *testing.T) {
	zk := NewZooKeeper(t)
	ctx := bounded(t, 3*time.Minute)

	require.NoError(t, zk.Pause())
	require.Eventually(t, func() bool {
		_, err := zk.Mode(bounded(t, time.Second))
		return err != nil
	}, time.Minute, time.Millisecond)
	require.NoError(t, zk.Resume())
	require.NoError(t, zk.AwaitServing(ctx))

	before := zk.PID()
	require.NoError(t, zk.Restart(ctx))
	require.NotEqual(t, before, zk.PID())
	metrics, err := zk.Metrics(ctx)
	require.NoError(t, err)
	require.Equal(t, "standalone", metrics["zk_server_state"])
	require.Contains(t, metrics["zk_version"], "3.9.6")

	require.NoError(t, zk.stdin.(io.Closer).Close())
	require.Eventually(t, func() bool { return zk.exited.Err() != nil }, time.Minute, 10*time.Millisecond)
	require.ErrorContains(t, zk.AwaitServing(ctx), "ZooKeeperMain exited")
}

func TestEnsembleReplacesItsLeader(t *testing.T) {
	ensemble := NewEnsemble(t)
	ctx := bounded(t, 3*time.Minute)

	first, err := ensemble.Leader(ctx)
	require.NoError(t, err)
	first.Kill()
	second, err := ensemble.Leader(ctx)
	require.NoError(t, err)
	require.NotSame(t, first, second)

	require.NoError(t, first.Restart(ctx))
	mode, err := first.Mode(ctx)
	require.NoError(t, err)
	require.Equal(t, "follower", mode)
}

func TestMissingToolsSayWhatToInstall(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := StartZooKeeper(t.Context())
	require.ErrorContains(t, err, "install JDK 17 or later and Maven")
}
