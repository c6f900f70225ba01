package restore_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/testkit/recorded"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/internal/zk/znodes"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// putTable stores a table with some segments, which a server has loaded.
func (s *site) putTable(name string, segments ...string) {
	view := helix.NewRecord(name)
	for _, segment := range segments {
		view.SetEntry(segment, "Server_a_1", helix.Online)
	}
	s.put("EXTERNALVIEW/"+name, view)
	view.Simple["REBALANCE_MODE"] = "CUSTOMIZED"
	s.put("IDEALSTATES/"+name, view)
	s.put("CONFIGS/PARTICIPANT/Server_a_1", helix.NewRecord("Server_a_1"))
	config := helix.NewRecord(name)
	require.NoError(s, pinot.TableConfig{Name: name, TimeColumn: "ts"}.Apply(config))
	s.put("PROPERTYSTORE/"+string(pinot.TableConfigPath(name)), config)

	raw, _ := pinot.SplitTable(name)
	day := pinot.Column{Name: "ts", DataType: "LONG", Format: "1:DAYS:EPOCH", Granularity: "1:DAYS"}
	schema := helix.NewRecord(raw)
	require.NoError(s, pinot.Schema{Name: raw, Columns: []pinot.Column{day}}.Apply(schema))
	s.put("PROPERTYSTORE/"+string(pinot.SchemaPath(raw)), schema)
}

func (s *site) put(path string, r *helix.Record) {
	data, err := r.MarshalJSON()
	require.NoError(s, err)
	s.server.Put("/demo/"+path, data)
}

// dumpWithSeam returns a dump in which a transaction ends just before a node, since that one
// and the one before it are too large to share one.
func (s *site) dumpWithSeam(path string) *admin.Dump {
	nodes := s.tree("/demo")
	at := slices.IndexFunc(nodes, func(n znodes.Node) bool { return n.Path == path })
	for _, i := range []int{at - 1, at} {
		nodes[i].Data = slices.Concat(nodes[i].Data, bytes.Repeat([]byte(" "), core.DefaultMaxStored*2/3))
	}
	return dumpOf(s.T, nodes)
}

func (s *site) router() *routing.ClusterRouter {
	router, err := routing.New(spectator.New(s.cluster))
	require.NoError(s, err)
	s.Cleanup(func() { router.Close() })
	require.NoError(s, router.Start(s.ctx))
	return router
}

func TestARouterRefusesHalfACluster(t *testing.T) {
	for name, c := range map[string]struct {
		request routing.Request
		seam    string
	}{
		"only the empty half of a hybrid table": {
			routing.Request{Table: "logs"}, "/demo/PROPERTYSTORE/CONFIGS/TABLE/logs_REALTIME",
		},
		"a head without its buckets": {
			routing.Request{Table: "cache", State: helix.Online}, "/demo/IDEALSTATES/cache/cache_p0-p1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			require.NoError(t, s.server.Load(recorded.Open("bucketized")))
			s.putTable("logs_OFFLINE")
			s.putTable("logs_REALTIME", "s1")
			dump, router := s.dumpWithSeam(c.seam), s.router()
			c.request.Strict = true
			route := func() error {
				_, err := router.Route(s.ctx, c.request)
				return err
			}
			s.server.Delete("/demo")
			testenv.Eventually(t, func() bool { return errors.Is(route(), routing.ErrNoTable) }, "it is gone")

			s.restoreUpTo(dump, helixtest.OpCreate, c.seam)
			_ = router.Sync(s.ctx) // It fails if the router has seen the restore already.
			require.ErrorIs(t, route(), helix.ErrNoCluster)

			s.restore(dump)
			testenv.Eventually(t, func() bool { return !errors.Is(route(), helix.ErrNoCluster) }, "it is whole")
			require.ErrorIs(t, route(), routing.ErrSegmentUnavailable, "it has the ideal state and no view")
		})
	}
}

func TestAFederatedPlanNamesAClusterThatIsBeingRestored(t *testing.T) {
	t.Parallel()
	east, west := newSite(t), newSite(t)
	for _, s := range []*site{east, west} {
		require.NoError(t, s.admin().CreateCluster(s.ctx))
		s.putTable("logs_OFFLINE", "s1")
	}
	dump := west.dump()
	router, err := federation.New(east.router(),
		federation.WithRemotes(federation.Remote{Alias: "west", Connect: west.server.Addr(), Cluster: "demo"}))
	require.NoError(t, err)
	defer router.Close()
	require.NoError(t, router.Start(east.ctx))
	route := func() error {
		_, err := router.Route(east.ctx, routing.Request{Table: "logs", Federate: routing.On, Strict: true})
		return err
	}
	testenv.Eventually(t, func() bool { return route() == nil }, "both answer")

	west.server.Delete("/demo")
	testenv.Eventually(t, func() bool { return route() != nil }, "west is missing")
	west.restoreUpTo(dump, helixtest.OpCreate, "/demo/IDEALSTATES")
	testenv.Eventually(t, func() bool { return strings.Contains(fmt.Sprint(route()), "restore") }, "the plan says why")
	west.restore(dump)
	testenv.Eventually(t, func() bool { return errors.Is(route(), routing.ErrSegmentUnavailable) }, "west is back")
}
