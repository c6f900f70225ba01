package zkconn_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/zk/zkconn"
)

var errUnreachable = errors.New("no route")

// The first bytes of an answer to a handshake: 36 bytes long, version 0, timeout 256 ms, session 1.
const welcomeHeader = "\x00\x00\x00\x24" + "\x00\x00\x00\x00" + "\x00\x00\x01\x00" + "\x00\x00\x00\x00\x00\x00\x00\x01"

// dialsFor runs a link for d on a fake clock, and returns when it dialed whom.
func dialsFor(
	t *testing.T, d time.Duration, cfg zkconn.Config, dial func() (net.Conn, error),
) (times []time.Duration, servers []string, err error) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		cfg.Dial = func(_ context.Context, _, server string) (net.Conn, error) {
			times, servers = append(times, time.Since(began)), append(servers, server)
			if len(times) > 10000 {
				time.Sleep(d) // a busy loop would stop the fake clock
			}
			return dial()
		}
		p := newPeer(t, cfg)
		_, err = p.Connected(within(t, d))
		require.NoError(t, p.Close())
		require.LessOrEqual(t, time.Since(began), d+time.Second, "Close waited")
	})
	return times, servers, err
}

func unreachable() (net.Conn, error) { return nil, errUnreachable }

func TestDialsBackOffAtOurOwnPace(t *testing.T) {
	times, _, err := dialsFor(t, time.Minute, zkconn.Config{Connect: "zk.invalid"}, unreachable)
	require.ErrorIs(t, err, zkconn.ErrDisconnected)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.ErrorContains(t, err, "zk.invalid")
	require.ErrorContains(t, err, errUnreachable.Error())

	require.Zero(t, times[0])
	require.Less(t, times[3], 200*time.Millisecond)
	require.Less(t, len(times), 100)
	pauses := map[time.Duration]bool{}
	for i := 1; i < len(times); i++ {
		require.LessOrEqual(t, times[i]-times[i-1], 2*time.Second)
		pauses[times[i]-times[i-1]] = true
	}
	require.Greater(t, len(pauses), len(times)/2, "jitter")
}

func TestPausesStayWellUnderTheSessionTimeout(t *testing.T) {
	cfg := zkconn.Config{Connect: "zk.invalid", SessionTimeout: time.Second}
	times, _, _ := dialsFor(t, time.Minute, cfg, unreachable)
	for i := 1; i < len(times); i++ {
		require.LessOrEqual(t, times[i]-times[i-1], time.Second/4)
	}
}

func TestOutageDoesNotFloodTheLog(t *testing.T) {
	core, logs := observer.New(zap.DebugLevel)
	cfg := zkconn.Config{Connect: "a.invalid,b.invalid,c.invalid", Log: zap.New(core)}
	times, _, _ := dialsFor(t, time.Minute, cfg, unreachable)
	require.Greater(t, len(times), 100)
	require.InDelta(t, 6, logs.FilterLevelExact(zap.WarnLevel).Len(), 1)
	require.InDelta(t, 6, logs.FilterLevelExact(zap.DebugLevel).Len(), 1)
}

func TestSilentHandshakeGetsItsShareOfTheTimeout(t *testing.T) {
	answers := map[string]string{"nothing": "", "the length": welcomeHeader[:4], "the header": welcomeHeader}
	for name, answer := range answers {
		t.Run(name, func(t *testing.T) {
			cfg := zkconn.Config{Connect: "a.invalid,b.invalid,c.invalid", SessionTimeout: 30 * time.Second}
			dial := func() (net.Conn, error) { return mute(answer), nil }
			times, servers, err := dialsFor(t, 25*time.Second, cfg, dial)
			require.Equal(t, []time.Duration{0, 10 * time.Second, 20 * time.Second}, times)
			require.ElementsMatch(t, []string{"a.invalid:2181", "b.invalid:2181", "c.invalid:2181"}, servers)
			require.ErrorContains(t, err, "no answer in time")
		})
	}
}

func TestAnotherKindOfServerIsNamed(t *testing.T) {
	_, _, err := dialsFor(t, time.Second, zkconn.Config{Connect: "zk.invalid"}, func() (net.Conn, error) {
		return mute("HTTP/1.1 400 Bad Request\r\n\r\n"), nil
	})
	require.ErrorContains(t, err, "not ZooKeeper's")
}

func TestConnectStrings(t *testing.T) {
	for connect, want := range map[string][]string{
		"a.invalid":                              {"a.invalid:2181"},
		"\ufeff a.invalid:1, b.invalid ,/x/\r\n": {"a.invalid:1", "b.invalid:2181"},
		"[::1]:2182,[::2],::3/":                  {"[::1]:2182", "[::2]:2181", "[::3]:2181"},
	} {
		_, servers, _ := dialsFor(t, time.Millisecond, zkconn.Config{Connect: connect}, unreachable)
		require.ElementsMatch(t, want, servers, connect)
	}
}

func TestBadConfigs(t *testing.T) {
	for _, c := range []struct {
		cfg  zkconn.Config
		want string
	}{
		{zkconn.Config{}, "no server"},
		{zkconn.Config{Connect: "/root"}, "no server"},
		{zkconn.Config{Connect: "zk://a.invalid"}, "not a URL"},
		{zkconn.Config{Connect: "a.invalid:0"}, "needs a port"},
		{zkconn.Config{Connect: "a.invalid:http"}, "needs a port"},
		{zkconn.Config{Connect: ":2181"}, "not host:port"},
		{zkconn.Config{Connect: "a.invalid b.invalid"}, "not host:port"},
		{zkconn.Config{Connect: "a.invalid/x/../y"}, `".."`},
		{zkconn.Config{Connect: "a.invalid///"}, `""`},
		{zkconn.Config{Connect: "a.invalid", SessionTimeout: 30}, "session timeout 30ns"},
		{zkconn.Config{Connect: "a.invalid", MaxPacket: -1}, "packet limit"},
		{zkconn.Config{Connect: "a.invalid", MaxReply: 1}, "reply limit"},
		{zkconn.Config{Connect: "a.invalid", Password: "secret"}, "needs a user"},
		{zkconn.Config{Connect: "a.invalid", User: "a:b"}, "colon"},
		{zkconn.Config{Connect: "a.invalid", ACL: []zkconn.ACL{{Perms: 1}}}, "needs a scheme"},
	} {
		_, err := zkconn.NewLink(c.cfg)
		require.ErrorIs(t, err, zkconn.ErrInvalid, c.want)
		require.ErrorContains(t, err, c.want)
	}
}

func TestNameIsResolvedAtEachDial(t *testing.T) {
	server := helixtest.NewServer(t)
	before, after := helixtest.NewProxy(t, server.Addr()), helixtest.NewProxy(t, server.Addr())
	var records sync.Map
	resolveAndDial := func(ctx context.Context, _, name string) (net.Conn, error) {
		if address, ok := records.Load(name); ok {
			return dialTCP(ctx, address.(string))
		}
		return nil, &net.DNSError{Err: "no such host", Name: name, IsNotFound: true}
	}
	p := newPeer(t, zkconn.Config{Connect: "zk.invalid", Dial: resolveAndDial})
	require.ErrorContains(t, p.failure(), "no such host")

	records.Store("zk.invalid:2181", before.Addr())
	s := p.session()
	records.Store("zk.invalid:2181", after.Addr())
	before.Cut()
	p.await(zkconn.SessionResumed, 1)
	require.Same(t, s, p.session())
}

func selfSigned(t *testing.T, name string) ([]tls.Certificate, *x509.CertPool) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{
		DNSNames:  []string{name},
		NotBefore: time.Now().Add(-time.Hour),
		NotAfter:  time.Now().Add(time.Hour),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	certificate, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	pool := x509.NewCertPool()
	pool.AddCert(certificate)
	return []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}, pool
}

func TestMutualTLS(t *testing.T) {
	serverCert, serverPool := selfSigned(t, "zk.invalid")
	clientCert, clientPool := selfSigned(t, "client.invalid")
	server := helixtest.NewServer(t, helixtest.WithTLS(&tls.Config{
		Certificates: serverCert, ClientCAs: clientPool, ClientAuth: tls.RequireAndVerifyClientCert,
	}))
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return dialTCP(ctx, server.Addr()) }
	mutual := &tls.Config{RootCAs: serverPool, Certificates: clientCert}

	p := newPeer(t, zkconn.Config{Connect: "zk.invalid", Dial: dial, TLS: mutual})
	watchNodes(t, server, p.session(), "/n", 1)
	server.Disconnect()
	server.Put("/n00000", nil)
	p.await(zkconn.NodeChanged, 1)

	wrongName := newPeer(t, zkconn.Config{Connect: "other.invalid", Dial: dial, TLS: mutual})
	require.ErrorContains(t, wrongName.failure(), "valid for zk.invalid, not other.invalid")
	anonymous := newPeer(t, zkconn.Config{Connect: "zk.invalid", Dial: dial, TLS: &tls.Config{RootCAs: serverPool}})
	require.Error(t, anonymous.failure())
	require.Zero(t, anonymous.Status().Sessions)
}

func TestDigestAndACLHoldInEverySession(t *testing.T) {
	creatorOnly := []zkconn.ACL{{Perms: 31, Scheme: "auth"}}
	server, owner, s := connect(t, zkconn.Config{User: "ann", Password: "secret", ACL: creatorOnly})
	ctx := bounded(t)
	require.NoError(t, s.Create(ctx, "/a", nil, zkconn.Persistent))
	_, err := s.Multi(ctx, zkconn.CreateOp("/b", nil, zkconn.Persistent))
	require.NoError(t, err)

	stranger := newPeer(t, zkconn.Config{Connect: server.Addr(), User: "ann", Password: "guess"}).session()
	for _, path := range []string{"/a", "/b"} {
		_, _, err = stranger.Get(ctx, path)
		require.ErrorIs(t, err, zkconn.ErrDenied)
	}

	server.Disconnect()
	owner.await(zkconn.SessionResumed, 1)
	_, _, err = s.Get(ctx, "/a")
	require.NoError(t, err)
	s.Abandon()
	_, _, err = owner.session().Get(ctx, "/a")
	require.NoError(t, err)
}

func TestWriteErrorWhileResendingCredentials(t *testing.T) {
	var failed atomic.Bool
	dial := tap(func(c *tappedConn, op int, packet []byte) (int, error) {
		if c.number == 2 && op == opAuth {
			failed.Store(true)
			return 0, errors.New("broken pipe")
		}
		return c.Conn.Write(packet)
	})
	server, p, s := connect(t, zkconn.Config{User: "ann", Password: "secret", Dial: dial})
	server.Disconnect()
	p.await(zkconn.SessionResumed, 1)
	require.True(t, failed.Load())
	require.Same(t, s, p.session())
}
