package zkconn_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/callback"
	"github.com/strand/strand/internal/zk/digestmd5"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zkserver"
	"github.com/strand/strand/internal/zk/zkwire"
)

var (
	ann       = digestmd5.NewClient("ann", "secret")
	passwords = map[string]string{"ann": "secret"}
	required  = zkserver.SASL{Passwords: passwords, Required: true}
	rotated   = zkserver.SASL{Passwords: map[string]string{"ann": "other"}, Required: true}
)

type exchangeFunc = func([]byte) ([]byte, error)

// A scriptedLogin is a mechanism that is told which call this is, from 1.
type scriptedLogin struct {
	calls atomic.Int32
	run   func(ctx context.Context, call int, exchange exchangeFunc) error
}

func (*scriptedLogin) Mechanism() string { return "TEST" }

func (s *scriptedLogin) Login(ctx context.Context, _ string, exchange exchangeFunc) error {
	return s.run(ctx, int(s.calls.Add(1)), exchange)
}

func saslServer(t *testing.T, sasl zkserver.SASL) *zkserver.Server {
	server, err := zkserver.Start(zkserver.Config{SASL: sasl})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return server
}

// denied waits until a login keeps the link out for the given reason.
func (p *peer) denied(reason string) {
	p.t.Helper()
	require.EventuallyWithT(p.t, func(t *assert.CollectT) {
		_, err := p.Connected(within(p.t, 0))
		require.ErrorIs(t, err, zkconn.ErrDenied)
		require.ErrorIs(t, err, zkconn.ErrDisconnected)
		require.ErrorContains(t, err, reason)
		require.False(t, zkconn.Forbidden(err))
		require.NotErrorIs(t, err, callback.ErrStuck)
		require.ErrorIs(t, p.Outage(), zkconn.ErrDenied)
	}, patience, 2*time.Millisecond)
}

func TestAFailedLoginSaysWhyAndRecovers(t *testing.T) {
	wrong := rotated.Passwords
	for name, c := range map[string]struct {
		server zkserver.SASL
		reason string
	}{
		"required":  {rotated, "the server refused it: check the user and the password"},
		"optional":  {zkserver.SASL{Passwords: wrong}, "the server refused it: check the user and the password"},
		"tolerated": {zkserver.SASL{Passwords: wrong, AllowFailed: true}, "did not confirm it"},
		"no SASL":   {zkserver.SASL{}, "it has no SASL set up"},
	} {
		t.Run(name, func(t *testing.T) {
			server := saslServer(t, c.server)
			p := newPeer(t, zkconn.Config{Connect: server.Addr(), SASL: ann})
			p.denied(c.reason)
			require.Zero(t, server.Stats().Reads, "nothing is sent as nobody")
			server.SetSASL(required)
			p.session()
			require.NoError(t, p.Denial())
			require.Equal(t, 1, server.Stats().Sessions, "the attempts share one")
		})
	}
}

func TestAMissingLoginIsDenied(t *testing.T) {
	server := saslServer(t, required)
	for _, user := range []string{"", "ann"} {
		newPeer(t, zkconn.Config{Connect: server.Addr(), User: user}).denied("the server requires a SASL login")
	}
	idle := &scriptedLogin{run: func(context.Context, int, exchangeFunc) error { return nil }}
	newPeer(t, zkconn.Config{Connect: server.Addr(), SASL: idle}).denied("by TEST did not count")
}

func TestADenialOutranksAServerThatIsDown(t *testing.T) {
	server := saslServer(t, required)
	var failedDials atomic.Int32
	dial := func(ctx context.Context, _, address string) (net.Conn, error) {
		if address == server.Addr() {
			return dialTCP(ctx, address)
		}
		failedDials.Add(1)
		return nil, errors.New("down")
	}
	var lapses atomic.Int32
	onStatus := func(status zkconn.Status) {
		if failedDials.Load() > 1 && !errors.Is(status.Err, zkconn.ErrDenied) {
			lapses.Add(1)
		}
	}
	p := newPeer(t, zkconn.Config{Connect: server.Addr() + ",down.invalid", Dial: dial, OnStatus: onStatus})
	p.denied("requires")
	eventually(t, "more passes", func() bool { return failedDials.Load() > 3 })
	require.Zero(t, lapses.Load())

	server.Stop()
	eventually(t, "the denial is out of date", func() bool { return p.Denial() == nil })
}

func TestFailedLoginsBackOff(t *testing.T) {
	server := saslServer(t, rotated)
	login := &scriptedLogin{run: func(ctx context.Context, _ int, exchange exchangeFunc) error {
		return ann.Login(ctx, "", exchange)
	}}
	began := time.Now()
	newPeer(t, zkconn.Config{Connect: server.Addr(), SASL: login}).denied("refused")
	eventually(t, "seven logins", func() bool { return login.calls.Load() >= 7 })
	require.Greater(t, time.Since(began), 200*time.Millisecond, "six pauses, from 10 ms up")
}

// The second connection finds writes queued, a watch to restore and, by the end of its login, a ping due.
func TestNothingIsSentBeforeTheLogin(t *testing.T) {
	const timeout = 3 * time.Second
	var mu sync.Mutex
	sent := map[int][]zkwire.Op{}
	dial := tap(func(c *tappedConn, op int, packet []byte) (int, error) {
		mu.Lock()
		sent[c.number] = append(sent[c.number], zkwire.Op(op))
		mu.Unlock()
		if c.number == 1 && op == opCreate {
			<-c.closed.Done()
			time.Sleep(20 * time.Millisecond) // the client sees the loss with its queue still full
		}
		return c.Conn.Write(packet)
	})
	slow := &scriptedLogin{run: func(ctx context.Context, call int, exchange exchangeFunc) error {
		if call == 2 {
			time.Sleep(timeout/3 + 50*time.Millisecond)
		}
		return ann.Login(ctx, "", exchange)
	}}
	server := saslServer(t, required)
	p := newPeer(t, zkconn.Config{
		Connect: server.Addr(), SessionTimeout: timeout, SASL: slow, User: "bob", Password: "x", Dial: dial,
	})
	s := p.session()
	_, err := s.StatW(bounded(t), "/")
	require.NoError(t, err)
	abandonCreates(t, s, 300, nil)
	server.Disconnect()
	p.await(zkconn.SessionResumed, 1)

	mu.Lock()
	defer mu.Unlock()
	login := []zkwire.Op{zkwire.OpSASL, zkwire.OpSASL, zkwire.OpAuth}
	for _, ops := range sent {
		first := min(len(ops), len(login))
		require.Equal(t, login[:first], ops[:first])
		require.False(t, slices.Contains(ops[first:], zkwire.OpAuth), "credentials are sent once")
	}
}

func TestASessionOutlastsAShortLockout(t *testing.T) {
	server := saslServer(t, required)
	p := newPeer(t, zkconn.Config{Connect: server.Addr(), SASL: ann})
	s := p.session()
	require.NoError(t, s.Create(bounded(t), "/live", nil, zkconn.Ephemeral))
	server.SetSASL(rotated)
	server.Disconnect()
	p.denied("refused")
	eventually(t, "a spare session", func() bool { return server.Stats().Sessions == 2 })
	require.Equal(t, zkconn.Suspended, p.Status().State)
	_, err := s.Contact()
	require.ErrorIs(t, err, zkconn.ErrDisconnected, "no lease can be renewed")

	server.SetSASL(required)
	require.Same(t, s, p.session())
	_, err = s.Stat(bounded(t), "/live")
	require.NoError(t, err)
	require.Equal(t, 1, server.Stats().Sessions, "the spare is closed")
	require.Equal(t, 1, p.Status().Sessions)
}

func TestALockedOutSessionIsNotKeptAlive(t *testing.T) {
	server := saslServer(t, required)
	var broken atomic.Bool
	login := &scriptedLogin{run: func(ctx context.Context, _ int, exchange exchangeFunc) error {
		if broken.Load() {
			return errors.New("no ticket")
		}
		return ann.Login(ctx, "", exchange)
	}}
	p := newPeer(t, zkconn.Config{Connect: server.Addr(), SASL: login, SessionTimeout: time.Second})
	s := p.session()
	require.NoError(t, s.Create(bounded(t), "/live", nil, zkconn.Ephemeral))
	other := newPeer(t, zkconn.Config{Connect: server.Addr(), SASL: ann})
	broken.Store(true)
	server.Disconnect()
	p.denied("no ticket")
	eventually(t, "others can take over", func() bool {
		_, err := other.session().Stat(bounded(t), "/live")
		return errors.Is(err, zkconn.ErrNotFound)
	})
	require.NoError(t, s.Context().Err(), "its owner keeps what it has, as in any outage")

	broken.Store(false)
	require.NotSame(t, s, p.session())
	require.ErrorIs(t, context.Cause(s.Context()), zkconn.ErrExpired)
}

func TestALoginThatIsCutShortNeedsNoSpareSession(t *testing.T) {
	var dials atomic.Int32
	dial := tap(func(c *tappedConn, _ int, packet []byte) (int, error) {
		dials.Store(int32(c.number))
		if c.number == 2 {
			return 0, errors.New("broken pipe")
		}
		return c.Conn.Write(packet)
	})
	server := saslServer(t, required)
	p := newPeer(t, zkconn.Config{Connect: server.Addr(), SASL: ann, Dial: dial})
	p.session()
	server.Disconnect()
	p.await(zkconn.SessionResumed, 1)
	require.EqualValues(t, 3, dials.Load())
	require.NotErrorIs(t, p.Status().Err, zkconn.ErrDenied)
}

func TestALoginThatTheServerIgnoresIsNoDenial(t *testing.T) {
	var answering atomic.Bool
	dial := tap(func(c *tappedConn, op int, packet []byte) (int, error) {
		if zkwire.Op(op) == zkwire.OpSASL && !answering.Load() {
			return len(packet), nil
		}
		return c.Conn.Write(packet)
	})
	p := newPeer(t, zkconn.Config{
		Connect: saslServer(t, required).Addr(), SASL: ann, SessionTimeout: time.Second, Dial: dial,
	})
	err := p.failure()
	require.ErrorContains(t, err, "no answer")
	require.NotErrorIs(t, err, zkconn.ErrDenied)
	answering.Store(true)
	p.session()
}

func TestARebuiltEnsembleIsProbedWithALogin(t *testing.T) {
	old := saslServer(t, required)
	rebuilt := saslServer(t, required)
	var target atomic.Pointer[zkserver.Server]
	target.Store(old)
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return dialTCP(ctx, target.Load().Addr()) }
	var refusals atomic.Int32
	counted := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		return &refusalCounter{Conn: conn, refusals: &refusals}, err
	}
	p := newPeer(t, zkconn.Config{Connect: "zk.invalid", SASL: ann, SessionTimeout: time.Second, Dial: counted})
	s := p.session()
	for i := range 20 {
		require.NoError(t, s.Create(bounded(t), fmt.Sprint("/", i), nil, zkconn.Persistent))
	}
	target.Store(rebuilt)
	old.Stop()
	p.await(zkconn.SessionStarted, 2)
	require.Zero(t, refusals.Load())
}

// A refusalCounter counts the requests that were refused for want of a login.
type refusalCounter struct {
	net.Conn
	refusals *atomic.Int32
}

func (c *refusalCounter) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if bytes.HasSuffix(p[:n], zkwire.Buffer{}.Int(int32(zkwire.AuthRequired))) {
		c.refusals.Add(1)
	}
	return n, err
}
