package helix_test

import (
	"context"
	"io"
	"net"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/testkit/testenv"
)

func TestAFaultOfTheDialersIsOneFailedAttempt(t *testing.T) {
	for text, fault := range map[string]func() (net.Conn, error){
		"panic: oops":          func() (net.Conn, error) { panic("oops") },
		"runtime.Goexit":       func() (net.Conn, error) { runtime.Goexit(); return nil, nil },
		"nil pointer":          func() (net.Conn, error) { return nil, (*net.DNSError)(nil) },
		"neither a connection": func() (net.Conn, error) { return nil, nil },
	} {
		var dialled atomic.Bool
		dial := func(ctx context.Context, network, address string) (net.Conn, error) {
			if !dialled.Swap(true) {
				return fault()
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		}
		client, err := helix.NewClient(helixtest.NewServer(t).Addr(), helix.WithDialer(dial))
		require.NoError(t, err)
		require.NoError(t, client.Start(testenv.Context(t)))
		require.ErrorContains(t, client.Status().Err, text)
		require.NoError(t, client.Close())
	}
}

func TestADialerThatIgnoresItsContextIsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		peers := make(chan net.Conn, 100)
		dial := func(context.Context, string, string) (net.Conn, error) {
			ours, theirs := net.Pipe()
			peers <- theirs
			<-release
			return ours, nil
		}
		client, err := helix.NewClient("zk1,zk2", helix.WithDialer(dial))
		require.NoError(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		err = client.Start(ctx)
		require.ErrorIs(t, err, helix.ErrUnavailable)
		require.ErrorContains(t, err, "did not return when its context ended")
		require.NotErrorIs(t, client.Status().Err, helix.ErrStuck, "a restart would not help")
		require.Greater(t, len(peers), 1, "the next server was tried")
		require.NoError(t, client.Close())

		close(release)
		for range len(peers) {
			_, err := (<-peers).Read(make([]byte, 1))
			require.ErrorIs(t, err, io.EOF, "a connection that comes too late is closed")
		}
	})
}
