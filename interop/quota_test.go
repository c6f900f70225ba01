//go:build interop

package interop_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/diagnose"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/interop/internal/java"
)

func TestZooKeepersQuotaIsNamedUntilItIsRaised(t *testing.T) {
	ctx := t.Context()
	client, err := helix.NewClient(java.NewZooKeeper(t, java.WithProperty("zookeeper.enforceQuota", "true")).Addr())
	require.NoError(t, err)
	defer client.Close()
	cluster := client.Cluster("demo")
	operator := admin.New(cluster)
	require.NoError(t, operator.CreateCluster(ctx))
	require.NoError(t, operator.AddResource(ctx, "db", "MasterSlave", helix.FullAuto, admin.WithPartitions(1)))

	session, err := (*core.Cluster)(cluster).Link().Connected(ctx)
	require.NoError(t, err)
	const dir = "/zookeeper/quota/demo/EXTERNALVIEW"
	limits := func(nodes int) []byte { return []byte("count=-1,bytes=-1=;countHardLimit=" + strconv.Itoa(nodes)) }
	require.NoError(t, session.Create(ctx, "/zookeeper/quota/demo", nil, zkconn.Persistent))
	require.NoError(t, session.Create(ctx, dir, nil, zkconn.Persistent))
	require.NoError(t, session.Create(ctx, dir+"/zookeeper_limits", limits(1), zkconn.Persistent))
	require.NoError(t, session.Create(ctx, dir+"/zookeeper_stats", []byte("count=0,bytes=0"), zkconn.Persistent))

	c, err := controller.New(cluster, "c")
	require.NoError(t, err)
	require.NoError(t, c.Start(ctx))
	defer c.Close()
	named := func() bool {
		for _, p := range c.Status().Problems {
			if strings.Contains(p.Err.Error(), "quota on /demo/EXTERNALVIEW (1 of 1 nodes used)") {
				return true
			}
		}
		return false
	}
	require.Eventually(t, named, time.Minute, 10*time.Millisecond)
	full := diagnose.FullQuotas(ctx, cluster)
	require.Len(t, full, 1)

	_, err = session.Set(ctx, dir+"/zookeeper_limits", limits(100), zkconn.AnyVersion)
	require.NoError(t, err)
	require.Eventually(t, func() bool { return !named() }, time.Minute, 10*time.Millisecond)
	require.Empty(t, diagnose.FullQuotas(ctx, cluster))
	require.False(t, session.Enforces(ctx, full[0], "/demo", 0))
}
