//go:build interop

package secured

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// commonTests are those that every mechanism must pass.
func (s *site) commonTests() map[string]func(*testing.T) {
	return map[string]func(*testing.T){
		"beside Java": s.besideJava,
		"ACLs":        s.acls,
		"a secondary": s.secondary,
		"no login":    func(t *testing.T) { requireDenied(t, connect(t, s.addr), "SASL") },
	}
}

// allow admits only the named users to the nodes that a client creates.
func (s *site) allow(users ...string) helix.Option {
	var acl []helix.ACL
	for _, user := range users {
		acl = append(acl, helix.ACL{Scheme: "sasl", ID: user + s.idSuffix, Allow: helix.PermAll})
	}
	return helix.WithACL(acl...)
}

// A cluster with a participant of each kind goes through a reconnect, an expiry and a change of controller.
func (s *site) besideJava(t *testing.T) {
	ctx := testContext(t)
	cluster := connect(t, s.addr, helix.WithSASL(s.app), s.allow("app", "java")).Cluster("mixed")
	operator := admin.New(cluster)
	require.NoError(t, operator.CreateCluster(ctx))
	require.NoError(t, operator.AddInstance(ctx, "go_1"))
	require.NoError(t, operator.AddInstance(ctx, "java_1"))
	require.NoError(t, operator.AddResource(ctx, "db", "MasterSlave", helix.SemiAuto,
		admin.WithReplicas(2), admin.WithPreference("db_0", "go_1", "java_1")))
	inJava := s.peer.Cluster("mixed")
	javaSees := func(want map[string]string) {
		t.Helper()
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			view, err := inJava.ExternalView(ctx, "db")
			require.NoError(c, err)
			require.Equal(c, want, view["db_0"])
		}, patience, poll)
	}
	settled := map[string]string{"go_1": "MASTER", "java_1": "SLAVE"}

	javaBoss, err := inJava.StartController(ctx, "java_boss", java.WithoutTasks())
	require.NoError(t, err)
	_, err = inJava.StartParticipant(ctx, "java_1")
	require.NoError(t, err)
	network := helixtest.NewProxy(t, s.addr)
	remote := connect(t, byName(network.Addr()),
		helix.WithSASL(s.app), s.allow("app", "java"), helix.WithSessionTimeout(5*time.Second))
	accept := func(context.Context, participant.Transition) error { return nil }
	node, err := participant.New(remote.Cluster("mixed"), "go_1", participant.WithModel("MasterSlave", accept))
	require.NoError(t, err)
	defer node.Close()
	require.NoError(t, node.Start(ctx))
	javaSees(settled)

	// The message that demotes it is found by a watch that was set before the reconnect.
	session := node.Status().ZooKeeper.Session
	network.Cut()
	network.Restore()
	require.NoError(t, inJava.EnableInstance(ctx, "go_1", false))
	javaSees(map[string]string{"go_1": "OFFLINE", "java_1": "MASTER"})
	assert.Equal(t, session, node.Status().ZooKeeper.Session, "a reconnect keeps the session")

	boss, err := controller.New(cluster, "go_boss")
	require.NoError(t, err)
	defer boss.Close()
	require.NoError(t, javaBoss.Leave(ctx))
	require.NoError(t, boss.Start(ctx))
	require.NoError(t, inJava.EnableInstance(ctx, "go_1", true))
	javaSees(settled)

	network.Cut()
	javaSees(map[string]string{"java_1": "MASTER"})
	network.Restore()
	javaSees(settled)
	assert.NotEqual(t, session, node.Status().ZooKeeper.Session, "the session expired")
}

func (s *site) acls(t *testing.T) {
	ctx := testContext(t)
	for name, acl := range map[string]helix.Option{
		"named": s.allow("app"),
		"own":   helix.WithACL(helix.ACL{Scheme: "auth", Allow: helix.PermAll}),
	} {
		require.NoError(t, admin.New(connect(t, s.addr, helix.WithSASL(s.app), acl).Cluster(name)).CreateCluster(ctx))
		_, err := connect(t, s.addr, helix.WithSASL(s.app)).Cluster(name).Store().List(ctx, "")
		require.NoError(t, err)

		stranger := connect(t, s.addr, helix.WithSASL(s.other))
		require.NoError(t, stranger.Start(ctx))
		_, err = stranger.Cluster(name).Store().List(ctx, "")
		require.ErrorIs(t, err, helix.ErrDenied)
		_, err = s.peer.Cluster(name).Instances(ctx)
		require.ErrorContains(t, err, "NoAuth")
	}
}

// The secondary is readable only with a login other than the primary's.
func (s *site) secondary(t *testing.T) {
	ctx := testContext(t)
	near := s.visit(t, "near", s.app)
	tables := admin.New(connect(t, s.addr, helix.WithSASL(s.other), s.allow("other")).Cluster("far"))
	require.NoError(t, tables.CreateCluster(ctx))
	schema := pinot.Schema{Columns: []pinot.Column{{Name: "message", DataType: "STRING"}}}
	require.NoError(t, tables.AddTable(ctx, pinot.TableConfig{Name: "logs_OFFLINE"}, schema))

	primary, err := routing.New(spectator.New(near.cluster))
	require.NoError(t, err)
	router, err := federation.New(primary,
		federation.WithRemotes(federation.Remote{Alias: "far", Cluster: "far", Connect: s.addr}),
		federation.WithClientOptions(func(federation.Remote) ([]helix.Option, error) {
			return []helix.Option{helix.WithSASL(s.other)}, nil
		}))
	require.NoError(t, err)
	defer router.Close()
	require.NoError(t, router.Start(ctx))
	require.Eventually(t, func() bool {
		return slices.ContainsFunc(router.Clusters(), func(c federation.Cluster) bool {
			return !c.Primary && slices.Contains(c.Tables, "logs_OFFLINE")
		})
	}, patience, poll)
}
