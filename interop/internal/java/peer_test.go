//go:build interop

package java

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestPeerCallsEndWithTheirContextOrTheProcess(t *testing.T) {
	peer := NewPeer(t, NewZooKeeper(t).Addr())
	ctx := bounded(t, 3*time.Minute)

	require.ErrorContains(t, peer.do(ctx, "dance", nil), "unknown operation dance")

	require.NoError(t, peer.Pause())
	overPipeSize := args{"padding": strings.Repeat("x", 1<<20)}
	require.Eventually(t, func() bool {
		return peer.do(bounded(t, time.Second), "ping", overPipeSize) != nil
	}, time.Minute, time.Millisecond)
	require.ErrorIs(t, peer.do(bounded(t, 100*time.Millisecond), "ping", nil), context.DeadlineExceeded)
	require.NoError(t, peer.Resume())
	require.NoError(t, peer.do(ctx, "ping", nil))

	require.NoError(t, peer.stdin.(io.Closer).Close())
	require.ErrorContains(t, peer.do(ctx, "ping", nil), "PeerMain exited: exit status 0")
}

func TestKilledPeerLosesItsMembersAfterTheirSessionTimeout(t *testing.T) {
	zk := NewZooKeeper(t)
	addr := zk.Addr()
	// The doomed peer reaches ZooKeeper only through its member's own connect string.
	watcher, doomed := NewPeer(t, addr).Cluster("c"), NewPeer(t, addr+"/elsewhere")
	ctx := bounded(t, 3*time.Minute)
	require.NoError(t, watcher.Create(ctx))
	require.NoError(t, watcher.AddInstance(ctx, "node_0"))
	_, err := doomed.Cluster("c").StartParticipant(ctx, "node_0",
		WithConnectString(addr), WithSessionTimeout(5*time.Second))
	require.NoError(t, err)
	sessions, err := zk.Command(ctx, "cons")
	require.NoError(t, err)
	require.Contains(t, sessions, "to=5000,")

	doomed.Kill()
	require.Eventually(t, func() bool {
		_, err := watcher.Read(ctx, "LiveInstance", "LIVEINSTANCES/node_0")
		return err != nil && strings.Contains(err.Error(), "no readable record")
	}, time.Minute, 50*time.Millisecond)
}
