package helixtest_test

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/testkit/recorded"
	"github.com/strand/strand/internal/zk/zkconn"
)

const patience = time.Minute

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newLink(t *testing.T, config zkconn.Config) *zkconn.Link {
	link, err := zkconn.NewLink(config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, link.Close()) })
	return link
}

func connected(t *testing.T, src zkconn.Source) *zkconn.Session {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	session, err := src.Connected(ctx)
	require.NoError(t, err)
	return session
}

func newSession(t *testing.T, addr string) *zkconn.Session {
	return connected(t, newLink(t, zkconn.Config{Connect: addr}))
}

// roundTrip waits until a request gets through on the same session.
func roundTrip(t *testing.T, session *zkconn.Session) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.NoError(t, zkconn.Retry(ctx, session, func(s *zkconn.Session) error { return s.Sync(ctx, "/") }))
}

// nodeEvents collects the paths of a link's node events.
func nodeEvents(t *testing.T, link *zkconn.Link) <-chan string {
	paths := make(chan string, 100)
	t.Cleanup(link.Subscribe(func(e zkconn.Event) {
		if e.Path != "" {
			paths <- e.Path
		}
	}))
	return paths
}

func TestOptions(t *testing.T) {
	web := httptest.NewTLSServer(nil) // for its certificate
	web.Close()
	server := helixtest.NewServer(t,
		helixtest.WithTLS(&tls.Config{Certificates: web.TLS.Certificates}),
		helixtest.WithSessionTimeouts(time.Second, 20*time.Second))
	trusting := web.Client().Transport.(*http.Transport).TLSClientConfig
	link := newLink(t, zkconn.Config{Connect: server.Addr(), TLS: trusting})
	require.Equal(t, 20*time.Second, connected(t, link).Timeout())

	for cause, opt := range map[string]helixtest.ServerOption{
		server.Addr():      helixtest.WithListenAddress(server.Addr()),
		"session timeouts": helixtest.WithSessionTimeouts(time.Minute, time.Second),
		"Certificates":     helixtest.WithTLS(&tls.Config{}),
	} {
		_, err := helixtest.StartServer(opt)
		require.ErrorContains(t, err, cause)
	}
}

func TestSessionSurvivesOutagesUntilExpired(t *testing.T) {
	server := helixtest.NewServer(t)
	link := newLink(t, zkconn.Config{Connect: server.Addr()})
	session := connected(t, link)
	require.NoError(t, session.Create(t.Context(), "/live", nil, zkconn.Ephemeral))

	server.Disconnect()
	roundTrip(t, session)
	server.Stop()
	require.ErrorIs(t, session.Sync(t.Context(), "/"), zkconn.ErrDisconnected)
	require.NoError(t, server.Restart())
	roundTrip(t, session)
	require.Equal(t, session.ID(), server.Owner("/live"))

	server.ExpireSession(session.ID())
	require.Zero(t, server.Owner("/live"))
	require.Eventually(t, func() bool { return session.Context().Err() != nil }, patience, time.Millisecond)
	require.ErrorIs(t, context.Cause(session.Context()), zkconn.ErrExpired)

	require.NoError(t, link.Close())
	require.NoError(t, server.Close())
	require.ErrorContains(t, server.Restart(), "closed")
}

func TestDirectWritesFireWatchesUnlessDropped(t *testing.T) {
	server := helixtest.NewServer(t)
	server.Put("/a/b/c", []byte("old"))
	link := newLink(t, zkconn.Config{Connect: server.Addr()})
	session, events := connected(t, link), nodeEvents(t, link)
	want := server.Stats()
	for _, path := range []string{"/a", "/a/b", "/a/b/c"} {
		_, _, err := session.GetW(t.Context(), path)
		require.NoError(t, err)
	}
	want.Reads += 3
	want.Watches += 3
	require.Equal(t, want, server.Stats())

	server.DropEvents(func(path string) bool { return path == "/a/b" })
	server.Put("/a/b/c", []byte("new"))
	data, _ := server.Get("/a/b/c")
	require.Equal(t, "new", string(data))
	server.Delete("/")
	require.Equal(t, []string{"zookeeper"}, server.Children("/"))
	want.Watches -= 3
	require.Equal(t, want, server.Stats())

	roundTrip(t, session)
	require.Len(t, events, 2)
	require.Equal(t, []string{"/a/b/c", "/a"}, []string{<-events, <-events})
	require.PanicsWithError(t, `helixtest: put: "/a/" is not a valid path`, func() { server.Put("/a/", nil) })
}

func TestLoadStoresEveryRecordedTree(t *testing.T) {
	for _, name := range recorded.Names() {
		server := helixtest.NewServer(t)
		require.NoError(t, server.Load(recorded.Open(name)))
		server.ExpireSessions()
		for _, node := range recorded.Nodes(name) {
			data, ok := server.Get(node.Path)
			require.True(t, ok, node.Path)
			require.Equal(t, node.Data, data, node.Path)
			require.Equal(t, node.Ephemeral, server.Owner(node.Path) != 0, node.Path)
		}
	}
}

func TestLoadedNodeBelongsToItsRecordedSession(t *testing.T) {
	const live, session = "/demo/LIVEINSTANCES/server-1_12000", 0x10000055d9e0015
	server := helixtest.NewServer(t)
	require.NoError(t, server.Load(recorded.Open("leader-standby-semi-auto")))
	require.NoError(t, server.Load(recorded.Open("master-slave-semi-auto")))
	require.EqualValues(t, session, server.Owner(live))
	server.ExpireSession(session)
	require.Equal(t, []string{"server-2_12000", "server-3_12000"}, server.Children("/demo/LIVEINSTANCES"))
}

func TestFailedLoadChangesNothing(t *testing.T) {
	server := helixtest.NewServer(t)
	for last, cause := range map[string]string{
		`{"path":"/a/b/c"}`: `"/a/b" is ephemeral`,
		`{"path":"/x/../"}`: "not a valid path",
		`{`:                 "line 2",
	} {
		require.ErrorContains(t, server.Load(strings.NewReader(`{"path":"/a/b","ephemeral":true}`+"\n"+last)), cause)
		require.Equal(t, []string{"zookeeper"}, server.Children("/"))
	}
}

func TestInterceptorFailsOneOperationOfAMulti(t *testing.T) {
	for _, c := range []struct {
		verdict error
		want    string
		applied bool
	}{
		{errors.New("any error"), "system error", false},
		{helixtest.ErrDeny, zkconn.ErrDenied.Error(), false},
		{helixtest.ErrLoseReply, zkconn.ErrDisconnected.Error(), true},
	} {
		t.Run(c.verdict.Error(), func(t *testing.T) {
			server := helixtest.NewServer(t)
			session := newSession(t, server.Addr())
			remove := server.Intercept(func(r helixtest.Request) error {
				if r == (helixtest.Request{Op: helixtest.OpSet, Path: "/a", Session: session.ID()}) {
					return c.verdict
				}
				return nil
			})
			create := zkconn.CreateOp("/a", nil, zkconn.Persistent)
			_, err := session.Multi(t.Context(), create, zkconn.SetOp("/a", nil, 0))
			require.ErrorContains(t, err, c.want)
			_, exists := server.Get("/a")
			require.Equal(t, c.applied, exists)

			remove()
			roundTrip(t, session)
			server.Put("/a", nil)
			_, err = session.Set(t.Context(), "/a", nil, zkconn.AnyVersion)
			require.NoError(t, err)
		})
	}
}

func TestBlockedInterceptorHoldsUpOnlyItsConnection(t *testing.T) {
	server := helixtest.NewServer(t)
	held, free := newSession(t, server.Addr()), newSession(t, server.Addr())
	entered, result := make(chan struct{}), make(chan error, 1)
	server.Intercept(func(r helixtest.Request) error {
		if r.Op == helixtest.OpCreate {
			close(entered)
			<-t.Context().Done()
		}
		return nil
	})
	go func() { result <- held.Create(t.Context(), "/a", nil, zkconn.Persistent) }()
	<-entered
	roundTrip(t, free)

	require.NoError(t, server.Close())
	require.ErrorIs(t, <-result, zkconn.ErrDisconnected)
	_, exists := server.Get("/a")
	require.False(t, exists)
}
