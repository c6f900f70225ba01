package helixtest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

const loginPatience = time.Minute

func securedCluster(t *testing.T) *helixtest.Cluster {
	server := helixtest.NewServer(t, helixtest.WithSASL(map[string]string{"orders": "hunter2"}))
	return helixtest.NewCluster(t, helixtest.WithServer(server),
		helixtest.WithClientOptions(helix.WithSASL(helix.DigestMD5("orders", "hunter2"))))
}

func soon(t *testing.T, what string, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, loginPatience, 5*time.Millisecond, what)
}

func succeed(context.Context, participant.Transition) error { return nil }

type role interface {
	Start(context.Context) error
	Close() error
}

var roles = map[string]func(*helix.Cluster) (role, error){
	"client":     func(c *helix.Cluster) (role, error) { return c.Client(), nil },
	"controller": func(c *helix.Cluster) (role, error) { return controller.New(c, "second") },
	"router":     func(c *helix.Cluster) (role, error) { return routing.New(spectator.New(c)) },
	"tracker":    func(c *helix.Cluster) (role, error) { return capability.NewTracker(spectator.New(c)) },
	"listener": func(c *helix.Cluster) (role, error) {
		return spectator.New(c).Listen(spectator.LiveInstances()), nil
	},
	"participant": func(c *helix.Cluster) (role, error) {
		return participant.New(c, "a_1", participant.WithModel("MasterSlave", succeed), participant.WithReadiness())
	},
	"federation": func(c *helix.Cluster) (role, error) {
		primary, err := routing.New(spectator.New(c))
		if err != nil {
			return nil, err
		}
		return federation.New(primary)
	},
}

// requireDenied calls f with ever more time, until that is enough to hear the server's refusal.
func requireDenied(t *testing.T, f func(context.Context) error) {
	t.Helper()
	var err error
	for limit := 20 * time.Millisecond; limit < loginPatience/4 && !errors.Is(err, helix.ErrDenied); limit *= 2 {
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		err = f(ctx)
		cancel()
		require.Error(t, err)
	}
	require.ErrorIs(t, err, helix.ErrDenied)
	require.ErrorIs(t, err, helix.ErrUnavailable)
	require.ErrorContains(t, err, "check the user and the password")
}

func TestEveryRoleIsDeniedAndThenLogsIn(t *testing.T) {
	for name, build := range roles {
		t.Run(name, func(t *testing.T) {
			cluster := securedCluster(t)
			handle, err := cluster.Connect(helix.WithSASL(helix.DigestMD5("late", "hunter3")))
			require.NoError(t, err)
			r, err := build(handle)
			require.NoError(t, err)
			defer r.Close()
			requireDenied(t, r.Start)

			cluster.Server().RequireSASL(map[string]string{"orders": "hunter2", "late": "hunter3"})
			ctx, cancel := context.WithTimeout(t.Context(), loginPatience)
			defer cancel()
			require.NoError(t, r.Start(ctx))
		})
	}
}

func TestASecondaryNeedsALoginOfItsOwn(t *testing.T) {
	east := securedCluster(t)
	west := securedCluster(t)
	remote := federation.Remote{Alias: "west", Cluster: "test", Connect: west.Server().Addr()}
	start := func(opts ...federation.Option) *federation.Router {
		primary, err := routing.New(spectator.New(east.Helix()))
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, primary.Close()) })
		f, err := federation.New(primary, append(opts, federation.WithRemotes(remote))...)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, f.Close()) })
		require.NoError(t, f.Start(t.Context()))
		return f
	}
	without := start()
	soon(t, "the secondary is denied", func() bool { return errors.Is(without.Clusters()[1].Err, helix.ErrDenied) })

	with := start(federation.WithClientOptions(func(federation.Remote) ([]helix.Option, error) {
		return []helix.Option{helix.WithSASL(helix.DigestMD5("orders", "hunter2"))}, nil
	}))
	soon(t, "the secondary is read", func() bool { return with.Clusters()[1].Err == nil })

	west.Server().RequireSASL(map[string]string{})
	west.Server().Disconnect()
	soon(t, "its stale view says why", func() bool { return errors.Is(with.Clusters()[1].Err, helix.ErrDenied) })
}

func TestALeaderThatCannotLogInIsReplaced(t *testing.T) {
	ctx := t.Context()
	cluster := securedCluster(t)
	cluster.Server().RequireSASL(map[string]string{"orders": "hunter2", "a": "hunter3"})
	sink, logs := observer.New(zap.DebugLevel)
	own, err := cluster.Connect(helix.WithSASL(helix.DigestMD5("a", "hunter3")), helix.WithDigest("a", "hunter4"),
		helix.WithSessionTimeout(2*time.Second), helix.WithLogger(zap.New(sink)))
	require.NoError(t, err)
	start := func(handle *helix.Cluster, id string) *participant.Participant {
		p, err := participant.New(handle, id, participant.WithModel("MasterSlave", succeed))
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, p.Close()) })
		require.NoError(t, p.Start(ctx))
		return p
	}
	a := start(own, "a_1")
	b := start(cluster.Helix(), "b_1")
	require.NoError(t, cluster.Admin().AddResource(ctx, "db", "MasterSlave", helix.SemiAuto,
		admin.WithPreference("db_0", "a_1", "b_1")))
	holdsLease := func() bool {
		_, held := a.Lease("db", "db_0")
		return held && a.State("db", "db_0") == helix.Master
	}
	soon(t, "a leads", holdsLease)

	cluster.Server().RequireSASL(map[string]string{"orders": "hunter2"})
	cluster.Server().Disconnect()
	soon(t, "b takes over", func() bool { return b.State("db", "db_0") == helix.Master })
	require.False(t, holdsLease())
	soon(t, "a says why", func() bool { return errors.Is(a.Status().ZooKeeper.Err, helix.ErrDenied) })
	shown := fmt.Sprint(a.Status())

	cluster.Server().RequireSASL(map[string]string{"orders": "hunter2", "a": "hunter3"})
	soon(t, "a leads again", holdsLease)

	for _, verb := range []string{"%v", "%+v", "%#v", "%s"} {
		shown += fmt.Sprintf(verb+verb+verb, own, own.Client(), own.Store())
	}
	for _, entry := range logs.All() {
		shown += fmt.Sprint(entry.Message, entry.ContextMap())
	}
	require.Contains(t, shown, "access denied")
	require.NotContains(t, shown, "hunter")
}

// A heldLogin waits for leave to go on.
type heldLogin struct {
	helix.SASL
	leave chan struct{}
}

func (h heldLogin) Login(ctx context.Context, host string, exchange func([]byte) ([]byte, error)) error {
	select {
	case <-h.leave:
		return h.SASL.Login(ctx, host, exchange)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func TestAParticipantsWatchSeesASuspensionBecomeADenial(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), loginPatience/4)
	defer cancel()
	cluster := securedCluster(t)
	login := heldLogin{helix.DigestMD5("orders", "hunter2"), make(chan struct{}, 1)}
	own, err := cluster.Connect(helix.WithSASL(login), helix.WithSessionTimeout(loginPatience))
	require.NoError(t, err)
	p, err := participant.New(own, "a_1", participant.WithModel("MasterSlave", succeed))
	require.NoError(t, err)
	defer p.Close()
	login.leave <- struct{}{}
	require.NoError(t, p.Start(ctx))

	cluster.Server().RequireSASL(map[string]string{})
	cluster.Server().Disconnect()
	soon(t, "a suspension", func() bool { return p.Status().ZooKeeper.Connection == helix.Suspended })
	refuse := time.AfterFunc(100*time.Millisecond, func() { close(login.leave) }) // once all else is quiet
	defer refuse.Stop()
	for status := range p.Watch(ctx) {
		if errors.Is(status.ZooKeeper.Err, helix.ErrDenied) {
			return
		}
	}
	t.Fatal("the watch did not wake")
}

func TestBadCredentialsAreRefusedAndNotShown(t *testing.T) {
	for name, c := range map[string]struct {
		connect string
		option  helix.Option
	}{
		"nil login":            {"zk.invalid", helix.WithSASL(nil)},
		"no user":              {"zk.invalid", helix.WithSASL(helix.DigestMD5("", "hunter2"))},
		"not UTF-8":            {"zk.invalid", helix.WithSASL(helix.DigestMD5("a", "hunter2\xff"))},
		"password in the user": {"zk.invalid", helix.WithDigest("a:hunter2", "")},
		"password in an ACL":   {"zk.invalid", helix.WithACL(helix.ACL{ID: "a:hunter2"})},
		"password in a host":   {"a:hunter2@zk.invalid:2181", helix.WithLogger(nil)},
		"password in a URL":    {"zk://a:hunter2@zk.invalid", helix.WithLogger(nil)},
	} {
		_, err := helix.NewClient(c.connect, c.option)
		assert.ErrorIs(t, err, helix.ErrInvalid, name)
		assert.NotContains(t, fmt.Sprint(err), "hunter2", name)
	}
}
