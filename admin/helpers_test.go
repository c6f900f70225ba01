package admin_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/testkit/recorded"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/spectator"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A bench is cluster "demo" with no controller.
type bench struct {
	*admin.Admin
	t      *testing.T
	server *helixtest.Server
}

func connect(t *testing.T, server *helixtest.Server, chroot string) bench {
	client, err := helix.NewClient(server.Addr() + chroot)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	return bench{admin.New(client.Cluster("demo")), t, server}
}

func created(t *testing.T, instances ...string) bench {
	b := connect(t, helixtest.NewServer(t), "")
	require.NoError(t, b.CreateCluster(t.Context()))
	for _, id := range instances {
		require.NoError(t, b.AddInstance(t.Context(), id))
	}
	return b
}

func loaded(t *testing.T, tree string) bench {
	server := helixtest.NewServer(t)
	require.NoError(t, server.Load(recorded.Open(tree)))
	return connect(t, server, "")
}

func (b bench) record(path helix.Path) *helix.Record {
	b.t.Helper()
	r, err := b.Cluster().Store().Get(b.t.Context(), path)
	require.NoError(b.t, err)
	return r
}

func (b bench) edit(path helix.Path, change func(*helix.Record)) {
	b.t.Helper()
	err := b.Cluster().Store().Upsert(b.t.Context(), path, func(r *helix.Record) error {
		change(r)
		return nil
	})
	require.NoError(b.t, err)
}

func (b bench) ideal(resource string) *helix.IdealState {
	b.t.Helper()
	ideal, err := b.IdealState(b.t.Context(), resource)
	require.NoError(b.t, err)
	return ideal
}

func (b bench) snapshot() *spectator.Snapshot {
	b.t.Helper()
	snap, err := spectator.New(b.Cluster()).Read(b.t.Context(), admin.Topic())
	require.NoError(b.t, err)
	return snap
}

// tree lists the paths below a node.
func (b bench) tree(path string) (paths []string) {
	for _, name := range b.server.Children(path) {
		paths = append(append(paths, path+"/"+name), b.tree(path+"/"+name)...)
	}
	return paths
}

func (b bench) writes(f func()) int {
	before := b.server.Stats().Writes
	f()
	return b.server.Stats().Writes - before
}

// join starts a participant whose transitions end as handler says, or at once.
func join(t *testing.T, cluster *helixtest.Cluster, id string, handler participant.Handler) *participant.Participant {
	if handler == nil {
		handler = func(context.Context, participant.Transition) error { return nil }
	}
	p, err := participant.New(cluster.Helix(), id,
		participant.WithModel("MasterSlave", handler), participant.WithModel("OnlineOffline", handler),
		participant.WithModel(pinot.SegmentModel().Name(), handler))
	require.NoError(t, err)
	require.NoError(t, p.Start(t.Context()))
	t.Cleanup(func() { require.NoError(t, p.Close()) })
	return p
}

func minute(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}
