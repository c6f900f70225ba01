package zkconn_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zkserver"
)

func TestQuotasAreFoundAndNamedFromWithinAChroot(t *testing.T) {
	server, err := zkserver.Start(zkserver.Config{})
	require.NoError(t, err)
	defer server.Close()
	require.NoError(t, server.Put(zkserver.Node{Path: "/apps/demo/full", Data: []byte("12345")}))
	require.NoError(t, server.SetQuota("/apps/demo/full", zkserver.Quota{Nodes: 1, Bytes: 3}))
	require.NoError(t, server.SetQuota("/apps/demo2", zkserver.Quota{Nodes: 1}))
	link, err := zkconn.NewLink(zkconn.Config{Connect: server.Addr() + "/apps"})
	require.NoError(t, err)
	defer link.Close()
	ctx := t.Context()
	s, err := link.Connected(ctx)
	require.NoError(t, err)

	quotas, err := s.Quotas(ctx, "/demo")
	require.NoError(t, err)
	require.Len(t, quotas, 1)
	assert.True(t, s.Enforces(ctx, quotas[0], "/demo", 0))
	err = s.NameQuota(s.Create(ctx, "/demo/full/a", nil, zkconn.Persistent), quotas)
	require.ErrorIs(t, err, zkconn.ErrQuota)
	assert.ErrorContains(t, err, "quota on /apps/demo/full (1 of 1 nodes and 5 of 3 bytes used)")

	for data, want := range map[string]error{"1234": zkconn.ErrQuota, "123456": zkconn.ErrQuota, "54321": nil} {
		_, err = s.Set(ctx, "/demo/full", []byte(data), zkconn.AnyVersion)
		assert.ErrorIs(t, err, want, data)
	}

	require.NoError(t, server.SetQuota("/apps/demo/full", zkserver.Quota{}))
	assert.False(t, s.Enforces(ctx, quotas[0], "/demo", 0))
	assert.Empty(t, server.Children("/apps/demo/full"), "asking leaves nothing behind")
}
