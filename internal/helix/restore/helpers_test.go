package restore_test

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/internal/zk/znodes"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A site is a server, and the cluster "demo" that may be on it.
type site struct {
	*testing.T
	ctx     context.Context
	server  *helixtest.Server
	cluster *helix.Cluster
}

func newSite(t *testing.T) *site {
	s := &site{T: t, ctx: testenv.Context(t), server: helixtest.NewServer(t)}
	s.cluster = s.connect("")
	return s
}

func (s *site) connect(chroot string, opts ...helix.Option) *helix.Cluster {
	client, err := helix.NewClient(s.server.Addr()+chroot, append(opts, helix.WithSessionTimeout(time.Second))...)
	require.NoError(s, err)
	s.Cleanup(func() { client.Close() })
	return client.Cluster("demo")
}

func (s *site) admin() *admin.Admin { return admin.New(s.cluster).Allowing(admin.Unforeseen) }

// wipe puts an empty server in the place of the one that there is.
func (s *site) wipe() {
	require.NoError(s, s.server.Close())
	s.server = helixtest.NewServer(s, helixtest.WithListenAddress(s.server.Addr()))
}

// tree returns the nodes at and below a path, sorted.
func (s *site) tree(path string) []znodes.Node {
	data, exists := s.server.Get(path)
	if !exists {
		return nil
	}
	nodes := []znodes.Node{{Path: path, Data: data, Ephemeral: s.server.Owner(path) != 0}}
	for _, name := range s.server.Children(path) {
		nodes = append(nodes, s.tree(path+"/"+name)...)
	}
	return sorted(nodes)
}

func sorted(nodes []znodes.Node) []znodes.Node {
	byPath := func(a, b znodes.Node) int { return strings.Compare(a.Path, b.Path) }
	return slices.SortedFunc(slices.Values(nodes), byPath)
}

func (s *site) dump() *admin.Dump { return dumpOf(s.T, s.tree("/demo")) }

func (s *site) restore(dump *admin.Dump) (awaited []string) {
	s.Helper()
	awaited, err := s.admin().Restore(s.ctx, dump)
	require.NoError(s, err)
	return awaited
}

func summarized(nodes []znodes.Node, unread int) []znodes.Node {
	nodes = sorted(nodes)
	nodes[0].Summary = znodes.Summarize(nodes, unread)
	return nodes
}

func text(t *testing.T, nodes []znodes.Node) *bytes.Buffer {
	var lines bytes.Buffer
	for _, node := range nodes {
		require.NoError(t, znodes.Write(&lines, node))
	}
	return &lines
}

func dumpOf(t *testing.T, nodes []znodes.Node) *admin.Dump {
	dump, err := admin.ReadDump(text(t, summarized(nodes, 0)))
	require.NoError(t, err)
	return dump
}
