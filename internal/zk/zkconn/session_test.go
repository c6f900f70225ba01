package zkconn_test

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/zk/zkconn"
)

func TestStatusAndEventsFollowTheSession(t *testing.T) {
	var states []zkconn.State
	server := helixtest.NewServer(t)
	record := func(s zkconn.Status) { states = append(states, s.State) }
	p := newPeer(t, zkconn.Config{Connect: server.Addr(), OnStatus: record})
	require.Equal(t, zkconn.Idle, p.Status().State)
	first := p.session()

	server.Stop()
	p.await(zkconn.SessionSuspended, 1)
	require.Equal(t, first.ID(), p.Status().Session)
	require.Error(t, p.Status().Err)
	_, _, err := first.Get(bounded(t), "/")
	require.ErrorIs(t, err, zkconn.ErrDisconnected)
	require.NoError(t, server.Restart())
	require.Same(t, first, p.session())
	require.Error(t, p.Status().Err, "the last error outlasts the recovery")

	server.ExpireSessions()
	p.await(zkconn.SessionStarted, 2)
	second := p.session()
	require.NotEqual(t, first.ID(), second.ID())
	require.Equal(t, 2, p.Status().Sessions)
	require.Equal(t, zkconn.ErrExpired, context.Cause(first.Context()))
	_, err = first.Connected(bounded(t))
	require.ErrorIs(t, err, zkconn.ErrExpired)
	require.ErrorIs(t, first.Sync(bounded(t), "/"), zkconn.ErrExpired)

	require.NoError(t, p.Close())
	require.Equal(t, zkconn.ErrClosed, context.Cause(second.Context()))
	_, err = p.Connected(bounded(t))
	require.ErrorIs(t, err, zkconn.ErrClosed)
	require.Equal(t, []zkconn.State{
		zkconn.Connecting, zkconn.Connected, zkconn.Suspended, zkconn.Connected, zkconn.Suspended,
		zkconn.Connecting, zkconn.Connected, zkconn.Closed,
	}, slices.Compact(states))
	require.Equal(t, []zkconn.Event{
		{Kind: zkconn.SessionStarted, Session: first},
		{Kind: zkconn.SessionSuspended, Session: first},
		{Kind: zkconn.SessionResumed, Session: first},
		{Kind: zkconn.SessionSuspended, Session: first},
		{Kind: zkconn.SessionEnded, Session: first},
		{Kind: zkconn.SessionStarted, Session: second},
		{Kind: zkconn.SessionEnded, Session: second},
	}, p.seen())
}

func TestQueuedWritesDieWithTheirSession(t *testing.T) {
	server, p, s := connect(t, zkconn.Config{Dial: stallCreates(nil)})
	server.Put("/q", nil)
	abandonCreates(t, s, 80, nil)

	server.ExpireSessions()
	eventually(t, "the link is back", func() bool { return len(p.seen()) >= 3 && p.Status().State == zkconn.Connected })
	require.Empty(t, server.Children("/q"))
	p.await(zkconn.SessionStarted, 2)
	require.Empty(t, server.Children("/q"))
	require.Equal(t, 1, server.Stats().Sessions)
}

func TestQueuedWritesSettleBeforeTheSessionResumes(t *testing.T) {
	server, p, s := connect(t, zkconn.Config{Dial: stallCreates(nil)})
	server.Put("/q", nil)
	abandonCreates(t, s, 80, nil)
	var atResume atomic.Int32
	p.Subscribe(func(e zkconn.Event) {
		if e.Kind == zkconn.SessionResumed {
			atResume.Store(int32(len(server.Children("/q"))))
		}
	})

	server.Disconnect()
	p.await(zkconn.SessionResumed, 1)
	require.NoError(t, p.Close())
	require.Len(t, server.Children("/q"), int(atResume.Load()))
}

func TestAbandonClosesTheSessionOnTheServer(t *testing.T) {
	server, p, s := connect(t, zkconn.Config{SessionTimeout: 5 * time.Minute})
	require.NoError(t, s.Create(bounded(t), "/live", nil, zkconn.Ephemeral))
	require.Equal(t, s.ID(), server.Owner("/live"))

	s.Abandon()
	require.ErrorIs(t, s.Create(bounded(t), "/late", nil, zkconn.Persistent), zkconn.ErrExpired)
	require.NotSame(t, s, p.session())
	eventually(t, "the node goes", func() bool { return server.Owner("/live") == 0 })
}

func TestAFaultThatNoSessionCanMendClosesTheLink(t *testing.T) {
	server, p, s := connect(t, zkconn.Config{})
	fault := errors.New("incompatible driver")
	p.Abort(fault)

	_, connectErr := p.Connected(bounded(t))
	retryErr := zkconn.Retry(bounded(t), s, func(*zkconn.Session) error { return nil })
	for _, err := range []error{connectErr, retryErr, s.Sync(bounded(t), "/")} {
		require.ErrorIs(t, err, fault)
		require.ErrorIs(t, err, zkconn.ErrClosed)
	}
	require.Equal(t, zkconn.Closed, p.Status().State)
	require.Equal(t, fault, p.Status().Err)
	p.await(zkconn.SessionEnded, 1)
	eventually(t, "the session is closed", func() bool { return server.Stats().Sessions == 0 })
}

func TestForkHasItsOwnSession(t *testing.T) {
	_, p, s := connect(t, zkconn.Config{})
	fork := p.Fork()
	defer fork.Close()
	other, err := fork.Connected(bounded(t))
	require.NoError(t, err)
	require.NotEqual(t, s.ID(), other.ID())
	require.NoError(t, p.Close())
	require.NoError(t, other.Sync(bounded(t), "/"))
}

func TestTimeoutIsTheNegotiatedOne(t *testing.T) {
	server := helixtest.NewServer(t, helixtest.WithSessionTimeouts(20*time.Second, 40*time.Second))
	grants := map[time.Duration]time.Duration{time.Second: 20 * time.Second, time.Hour: 40 * time.Second}
	for asked, granted := range grants {
		p := newPeer(t, zkconn.Config{Connect: server.Addr(), SessionTimeout: asked})
		require.Equal(t, granted, p.session().Timeout())
	}
}

func TestPingsCountAsHeard(t *testing.T) {
	t.Parallel()
	_, _, s := connect(t, zkconn.Config{SessionTimeout: 3 * time.Second})
	now := time.Now()
	eventually(t, "a ping reply", func() bool { return s.LastHeard().After(now) })
}

func TestContactIsThatOfThePresentConnection(t *testing.T) {
	t.Parallel()
	const delay = 100 * time.Millisecond
	proxy := helixtest.NewProxy(t, helixtest.NewServer(t).Addr())
	proxy.Delay(delay)
	s := newPeer(t, zkconn.Config{Connect: proxy.Addr(), SessionTimeout: 6 * time.Second}).session()
	var first zkconn.Contact
	eventually(t, "a ping reply", func() bool {
		first, _ = s.Contact()
		return len(first.Pings) > 0
	})
	ping := first.Pings[0]
	require.True(t, ping.Sent.After(first.Opened))
	require.GreaterOrEqual(t, ping.Answered.Sub(ping.Sent), delay)

	proxy.Cut()
	eventually(t, "the disconnect", func() bool {
		_, err := s.Contact()
		return errors.Is(err, zkconn.ErrDisconnected)
	})
	proxy.Restore()
	_, err := s.Connected(t.Context())
	require.NoError(t, err)
	second, err := s.Contact()
	require.NoError(t, err)
	require.True(t, second.Opened.After(ping.Answered))
	require.NotContains(t, second.Pings, ping)
}

func TestNewSessionSyncsBeforeItIsHandedOut(t *testing.T) {
	server := helixtest.NewServer(t)
	var synced sync.Map
	server.Intercept(func(r helixtest.Request) error {
		if r.Op == helixtest.OpSync {
			// The first attempt of each session fails, and must not count.
			if _, tried := synced.LoadOrStore(r.Session, false); !tried {
				return errors.New("lagging")
			}
			synced.Store(r.Session, true)
		}
		return nil
	})
	p := newPeer(t, zkconn.Config{Connect: server.Addr()})
	for range 2 {
		s := p.session()
		done, _ := synced.Load(s.ID())
		require.Equal(t, true, done)
		s.Abandon()
	}
}

func TestSessionOutlivesAnOutageOfManyTimeouts(t *testing.T) {
	t.Parallel()
	const timeout = 3 * time.Second
	server := helixtest.NewServer(t)
	proxy := helixtest.NewProxy(t, server.Addr())
	p := newPeer(t, zkconn.Config{Connect: proxy.Addr(), SessionTimeout: timeout})
	s := p.session()

	// The proxy hangs up on every handshake, like a server without a quorum.
	server.Stop()
	proxy.Cut()
	require.Never(t, func() bool { return s.Context().Err() != nil }, 2*timeout, 20*time.Millisecond)
	require.Equal(t, zkconn.Suspended, p.Status().State)
	require.NoError(t, server.Restart())
	proxy.Restore()
	require.Same(t, s, p.session())
}

func TestRebuiltEnsembleGetsANewSession(t *testing.T) {
	t.Parallel()
	old, rebuilt := helixtest.NewServer(t), helixtest.NewServer(t)
	var target atomic.Pointer[helixtest.Server]
	target.Store(old)
	for range 100 {
		old.Put("/a", nil)
	}
	var refused atomic.Bool
	p := newPeer(t, zkconn.Config{
		Connect:        "zk.invalid",
		SessionTimeout: 2 * time.Second,
		Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return dialTCP(ctx, target.Load().Addr())
		},
		OnStatus: func(s zkconn.Status) {
			if s.Err != nil && strings.Contains(s.Err.Error(), "hung up during the handshake") {
				refused.Store(true)
			}
		},
	})
	s := p.session()

	target.Store(rebuilt)
	old.Stop()
	eventually(t, "a refusal", refused.Load)
	eventually(t, "a new session", func() bool {
		return s.Context().Err() != nil && p.Status().State == zkconn.Connected
	})
	require.Equal(t, zkconn.ErrExpired, context.Cause(s.Context()))
	eventually(t, "the probe leaves no session", func() bool { return rebuilt.Stats().Sessions == 1 })
}

func TestCloseRemovesEphemeralsAtOnce(t *testing.T) {
	server, p, s := connect(t, zkconn.Config{SessionTimeout: 5 * time.Minute})
	require.NoError(t, s.Create(bounded(t), "/live", nil, zkconn.Ephemeral))
	require.NoError(t, p.Close())
	eventually(t, "the node goes", func() bool { return server.Owner("/live") == 0 })
}

func TestCloseDoesNotWaitForTheServer(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*testing.T, *helixtest.Proxy, *peer){
		"silent": func(_ *testing.T, proxy *helixtest.Proxy, _ *peer) { proxy.Silence() },
		"silent with calls in flight": func(t *testing.T, proxy *helixtest.Proxy, p *peer) {
			proxy.Silence()
			abandonCreates(t, p.session(), 40, make([]byte, 500<<10))
		},
		"hanging up": func(_ *testing.T, proxy *helixtest.Proxy, p *peer) {
			proxy.Cut()
			p.await(zkconn.SessionSuspended, 1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			proxy := helixtest.NewProxy(t, helixtest.NewServer(t).Addr())
			p := newPeer(t, zkconn.Config{Connect: proxy.Addr(), SessionTimeout: 5 * time.Minute})
			p.session()
			fault(t, proxy, p)
			began := time.Now()
			require.NoError(t, p.Close())
			require.Less(t, time.Since(began), patience)
			require.Equal(t, zkconn.Closed, p.Status().State)
		})
	}
}

func TestCloseRacesWithConnecting(t *testing.T) {
	t.Parallel()
	server := helixtest.NewServer(t)
	for i := range 40 {
		p := newPeer(t, zkconn.Config{Connect: server.Addr()})
		var waiter sync.WaitGroup
		waiter.Go(func() { _, _ = p.Connected(context.Background()) })
		time.Sleep(time.Duration(i) * 25 * time.Microsecond)
		require.NoError(t, p.Close())
		waiter.Wait()
		require.Equal(t, zkconn.Closed, p.Status().State)
	}
}

func TestRetry(t *testing.T) {
	server, p, first := connect(t, zkconn.Config{})
	var sessions []*zkconn.Session
	require.NoError(t, zkconn.Retry(bounded(t), p.Link, func(s *zkconn.Session) error {
		switch sessions = append(sessions, s); len(sessions) {
		case 1:
			return zkconn.ErrDisconnected
		case 2:
			server.ExpireSessions()
		}
		return s.Sync(bounded(t), "/")
	}))
	require.Same(t, first, sessions[1])
	last := sessions[len(sessions)-1]
	require.NotSame(t, first, last)

	err := zkconn.Retry(bounded(t), p.Link, func(*zkconn.Session) error { return first.Sync(bounded(t), "/") })
	require.ErrorIs(t, err, zkconn.ErrExpired, "another session's expiry is no reason to repeat")

	neverConnected := func(*zkconn.Session) error { return zkconn.ErrDisconnected }
	err = zkconn.Retry(within(t, 50*time.Millisecond), last, neverConnected)
	require.ErrorIs(t, err, zkconn.ErrDisconnected)
	require.ErrorIs(t, err, context.DeadlineExceeded)

	server.ExpireSessions()
	err = zkconn.Retry(bounded(t), last, func(s *zkconn.Session) error { return s.Sync(bounded(t), "/") })
	require.ErrorIs(t, err, zkconn.ErrExpired)
}
