package zkconn_test

import (
	"context"
	"errors"
	"net"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/callback"
	"github.com/strand/strand/internal/zk/digestmd5"
	"github.com/strand/strand/internal/zk/zkconn"
)

func TestABadLoginDoesNotFreezeTheLink(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	for name, c := range map[string]struct {
		misbehave func(context.Context) error
		reason    string
	}{
		"panic":     {func(context.Context) error { panic("oops") }, "panic: oops"},
		"Goexit":    {func(context.Context) error { runtime.Goexit(); return nil }, "Goexit"},
		"typed nil": {func(context.Context) error { return (*net.OpError)(nil) }, "nil"},
		"slow":      {func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, "failed"},
		"stuck":     {func(context.Context) error { <-release; return nil }, "did not return in time"},
	} {
		t.Run(name, func(t *testing.T) {
			login := &scriptedLogin{run: func(ctx context.Context, call int, exchange exchangeFunc) error {
				if call == 1 {
					return c.misbehave(ctx)
				}
				return ann.Login(ctx, "", exchange)
			}}
			var first atomic.Pointer[error]
			onStatus := func(status zkconn.Status) {
				if errors.Is(status.Err, zkconn.ErrDenied) {
					first.CompareAndSwap(nil, &status.Err)
				}
			}
			newPeer(t, zkconn.Config{
				Connect: saslServer(t, required).Addr(), SASL: login, SessionTimeout: time.Second, OnStatus: onStatus,
			}).session()
			require.NotNil(t, first.Load())
			require.ErrorContains(t, *first.Load(), c.reason)
			require.NotErrorIs(t, *first.Load(), callback.ErrStuck)
		})
	}
}

func TestStuckLoginsAreBoundedAndDoNotHoldClose(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	login := &scriptedLogin{run: func(context.Context, int, exchangeFunc) error {
		<-release
		return nil
	}}
	p := newPeer(t, zkconn.Config{
		Connect: saslServer(t, required).Addr(), SASL: login, SessionTimeout: 100 * time.Millisecond,
	})
	p.denied("earlier calls of Login have not returned")
	require.NoError(t, p.Close())
	require.EqualValues(t, 4, login.calls.Load())
}

type renewingLogin struct {
	*digestmd5.Client
	running atomic.Int32
}

func (r *renewingLogin) Renew(ctx context.Context) {
	r.running.Add(1)
	defer r.running.Add(-1)
	<-ctx.Done()
}

func TestRenewRunsUntilClose(t *testing.T) {
	login := &renewingLogin{Client: ann}
	p := newPeer(t, zkconn.Config{Connect: saslServer(t, required).Addr(), SASL: login})
	p.session()
	eventually(t, "it runs", func() bool { return login.running.Load() == 1 })
	require.NoError(t, p.Close())
	require.Zero(t, login.running.Load())
}
