//go:build interop

package secured

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/interop/internal/java"
)

func TestMain(m *testing.M) {
	var err error
	commandDir, err = os.MkdirTemp("", "strand-command-")
	if err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		_ = os.RemoveAll(commandDir)
		os.Exit(code)
	}))
}

const (
	patience = 2 * time.Minute
	poll     = 20 * time.Millisecond
)

// helixVersion is the first whose members can log in. An older one waits for the state
// SyncConnected, which ZooKeeper's client leaves for SaslAuthenticated.
const helixVersion = "2.0.1"

// A site is a ZooKeeper that demands SASL. A server has only one mechanism, so each has a site.
type site struct {
	addr string
	// peer logs in as "java".
	peer *java.Peer
	// app and other log in under those names, which ACLs spell with idSuffix.
	app, other helix.SASL
	idSuffix   string
}

// newSite takes the JAAS entries of the server and of Java's clients.
func newSite(t *testing.T, server, client string, opts ...java.Option) *site {
	jaas := writeFile(t, "Server { "+server+"; };\nClient { "+client+"; };\n")
	opts = append(opts, java.WithHelixVersion(helixVersion), java.WithProperty("java.security.auth.login.config", jaas))
	zk := java.NewZooKeeper(t, append(opts,
		java.WithZooConfig("authProvider.1", "org.apache.zookeeper.server.auth.SASLAuthenticationProvider"),
		java.WithZooConfig("sessionRequireClientSASLAuth", "true"))...)
	return &site{addr: byName(zk.Addr()), peer: java.NewPeer(t, byName(zk.Addr()), opts...)}
}

// byName spells a loopback address with the host that is in the server's principal.
func byName(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return net.JoinHostPort("localhost", port)
}

func writeFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func testContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// runTogether runs subtests that mostly wait, so more at once than t.Parallel would.
func runTogether(t *testing.T, tests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

func connect(t *testing.T, addr string, opts ...helix.Option) *helix.Client {
	client, err := helix.NewClient(addr, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	return client
}

// requireDenied waits until a client reports that it is denied, for the given reason.
func requireDenied(t *testing.T, client *helix.Client, reason string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := client.Cluster("any").Check(ctx)
		require.ErrorIs(c, err, helix.ErrDenied)
		require.ErrorContains(c, err, reason)
	}, patience, poll)
}

// A visitor is a client with a cluster of its own, on a network that can fail.
type visitor struct {
	client  *helix.Client
	cluster *helix.Cluster
	network *helixtest.Proxy
}

func (s *site) visit(t *testing.T, cluster string, login helix.SASL) *visitor {
	v := &visitor{network: helixtest.NewProxy(t, s.addr)}
	v.client = connect(t, byName(v.network.Addr()), helix.WithSASL(login))
	v.cluster = v.client.Cluster(cluster)
	require.NoError(t, admin.New(v.cluster).CreateCluster(testContext(t)))
	return v
}

// disconnect breaks the connection, so that the next call needs a new login.
func (v *visitor) disconnect() {
	v.network.Cut()
	v.network.Restore()
}

func (v *visitor) reconnect(t *testing.T) {
	t.Helper()
	v.disconnect()
	require.NoError(t, v.cluster.Check(testContext(t)))
}

// awaitLogin waits until a client that was denied has got in by itself.
func awaitLogin(t *testing.T, cluster *helix.Cluster) {
	t.Helper()
	ctx := testContext(t)
	require.NoError(t, java.Poll(ctx, func() error { return cluster.Check(ctx) }))
}

// A countedLogin counts the logins that a client would try again unseen.
type countedLogin struct {
	helix.SASL
	failures atomic.Int32
}

func (l *countedLogin) Login(ctx context.Context, host string, exchange func([]byte) ([]byte, error)) error {
	err := l.SASL.Login(ctx, host, exchange)
	if err != nil {
		l.failures.Add(1)
	}
	return err
}
