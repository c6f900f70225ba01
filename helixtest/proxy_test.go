package helixtest_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/zk/zkconn"
)

func TestProxyCutLastsUntilRestored(t *testing.T) {
	server := helixtest.NewServer(t)
	proxy := helixtest.NewProxy(t, server.Addr())
	session := newSession(t, proxy.Addr())

	proxy.Cut()
	require.ErrorIs(t, session.Sync(t.Context(), "/"), zkconn.ErrDisconnected)
	require.Eventually(t, func() bool { return server.Stats().Connections == 0 }, patience, time.Millisecond)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := newLink(t, zkconn.Config{Connect: proxy.Addr()}).Connected(ctx)
	require.ErrorIs(t, err, zkconn.ErrDisconnected)

	proxy.Restore()
	roundTrip(t, session)
}

func TestProxySilenceLosesNothing(t *testing.T) {
	server := helixtest.NewServer(t)
	proxy := helixtest.NewProxy(t, server.Addr())
	session := newSession(t, proxy.Addr())

	proxy.Silence()
	result := make(chan error, 1)
	go func() { result <- session.Create(t.Context(), "/a", nil, zkconn.Persistent) }()
	require.Never(t, func() bool { return server.Stats().Writes > 0 }, 200*time.Millisecond, time.Millisecond)
	proxy.Restore()
	require.NoError(t, <-result)
}

func TestProxySilenceHidesAHangUp(t *testing.T) {
	server := helixtest.NewServer(t)
	proxy := helixtest.NewProxy(t, server.Addr())
	link := newLink(t, zkconn.Config{Connect: proxy.Addr()})
	connected(t, link)
	noticed := func() bool { return link.Status().State != zkconn.Connected }

	proxy.Silence()
	server.Stop()
	require.Never(t, noticed, 200*time.Millisecond, time.Millisecond)
	proxy.Restore()
	require.Eventually(t, noticed, patience, time.Millisecond)
}

func TestProxyDelay(t *testing.T) {
	const delay = 100 * time.Millisecond
	server := helixtest.NewServer(t)
	proxy := helixtest.NewProxy(t, server.Addr())
	session := newSession(t, proxy.Addr())

	proxy.Delay(delay)
	began := time.Now()
	roundTrip(t, session)
	require.GreaterOrEqual(t, time.Since(began), delay)

	// Requests are not delayed, and Restore releases the replies that are waiting.
	proxy.Delay(time.Hour)
	result := make(chan error, 1)
	go func() { result <- session.Create(t.Context(), "/a", nil, zkconn.Persistent) }()
	require.Eventually(t, func() bool { return server.Stats().Writes == 1 }, patience, time.Millisecond)
	proxy.Restore()
	require.NoError(t, <-result)
}

func TestProxyNeedsAPort(t *testing.T) {
	_, err := helixtest.StartProxy("127.0.0.1")
	require.ErrorContains(t, err, "missing port")
}
