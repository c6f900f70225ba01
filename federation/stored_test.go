package federation_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
)

const storedNode = "/east/PROPERTYSTORE/STRAND/REMOTE_CLUSTERS"

func (s *site) storeRemotes(entries map[string]map[string]string) {
	s.property("STRAND/REMOTE_CLUSTERS", func(r *helix.Record) error {
		r.Simple["FORMAT_VERSION"], r.Maps = "1", entries
		return nil
	})
}

func TestParseRemote(t *testing.T) {
	want := federation.Remote{Alias: "west", Cluster: "Pinot", Connect: "zk1:2181,zk2:2181/prod"}
	for _, text := range []string{want.String(), "\ufeff west = Pinot @ zk1:2181,zk2:2181/prod\r\n"} {
		got, err := federation.ParseRemote(text)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	for _, text := range []string{
		"", "west", "west=Pinot", "Pinot@zk", "=Pinot@zk", "west=@zk", "west=Pinot@",
		"w/est=Pinot@zk", "w est=Pinot@zk", "west=Pinot@zk:port",
		"west=Pinot@bob:hunter2@zk:2181", "west=Pinot@zk:2181/prod?password=hunter2",
		"west=Pinot@zk;password=hunter2", "bob:hunter2@zk",
		"west=Pinot@" + strings.Repeat("z", 5000),
	} {
		_, err := federation.ParseRemote(text)
		require.ErrorIs(t, err, helix.ErrInvalid, text)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestStoredRecordKeepsWhatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	east := newSite(t, "east")
	cluster, ctx := east.cluster(), t.Context()
	list, err := federation.Remotes(ctx, cluster)
	require.NoError(t, err)
	require.Empty(t, list)
	require.ErrorIs(t, federation.RemoveRemote(ctx, cluster, "west"), helix.ErrNotFound)

	east.Put(storedNode, []byte(`{"id":"REMOTE_CLUSTERS","simpleFields":{"FORMAT_VERSION":"1","OWNER":"ops"},
		"mapFields":{"west":{"CLUSTER":"old","CONNECT":"old","TIMEOUT":"1s","REGION":"us"}},"listFields":{}}`))
	west := copyOf("east", 2, federation.Remote{Alias: "west", Cluster: "Pinot", Connect: "zk:2181", Required: true})
	north := federation.Remote{Alias: "north", Cluster: "Pinot", Connect: "zk/north", Timeout: 1500 * time.Millisecond}
	require.NoError(t, federation.AddRemote(ctx, cluster, west))
	require.NoError(t, federation.AddRemote(ctx, cluster, north))
	data, _ := east.Get(storedNode)
	require.JSONEq(t, `{"id":"REMOTE_CLUSTERS","simpleFields":{"FORMAT_VERSION":"1","OWNER":"ops"},
		"listFields":{},"mapFields":{
		"north":{"CLUSTER":"Pinot","CONNECT":"zk/north","TIMEOUT":"1.5s"},
		"west":{"CLUSTER":"Pinot","CONNECT":"zk:2181","REQUIRED":"true",
			"COPY_OF":"east","PREFERENCE":"2","REGION":"us"}}}`, string(data))
	list, err = federation.Remotes(ctx, cluster)
	require.NoError(t, err)
	require.Equal(t, []federation.Remote{north, west}, list)

	var lose sync.Once
	east.Intercept(func(r helixtest.Request) (err error) {
		if r.Op == helixtest.OpSet {
			lose.Do(func() { err = helixtest.ErrLoseReply })
		}
		return err
	})
	require.NoError(t, federation.RemoveRemote(ctx, cluster, "north"))
	require.ErrorIs(t, federation.RemoveRemote(ctx, cluster, "north"), helix.ErrNotFound)
}

func TestStoredRecordRefusals(t *testing.T) {
	t.Parallel()
	east := newSite(t, "east")
	cluster, ctx := east.cluster(), t.Context()
	west := federation.Remote{Alias: "west", Cluster: "Pinot", Connect: "zk"}
	require.ErrorIs(t, federation.AddRemote(ctx, cluster, east.remote()), helix.ErrInvalid)

	typo := cluster.Client().Cluster("eats")
	_, err := federation.Remotes(ctx, typo)
	require.ErrorIs(t, err, helix.ErrNoCluster)
	require.ErrorIs(t, federation.AddRemote(ctx, typo, west), helix.ErrNoCluster)
	require.ErrorIs(t, federation.RemoveRemote(ctx, typo, "west"), helix.ErrNoCluster)

	const newer = `{"id":"REMOTE_CLUSTERS","simpleFields":{"FORMAT_VERSION":"2"},"mapFields":{"west":{}}}`
	east.Put(storedNode, []byte(newer))
	require.ErrorIs(t, federation.AddRemote(ctx, cluster, west), helix.ErrBadRecord)
	require.ErrorIs(t, federation.RemoveRemote(ctx, cluster, "west"), helix.ErrBadRecord)
}

func TestConcurrentAdditionsAreAllKept(t *testing.T) {
	t.Parallel()
	cluster := newSite(t, "east").cluster()
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			remote := federation.Remote{Alias: fmt.Sprint("r", i), Cluster: "c", Connect: "zk"}
			assert.NoError(t, federation.AddRemote(t.Context(), cluster, remote))
		})
	}
	writers.Wait()
	list, err := federation.Remotes(t.Context(), cluster)
	require.NoError(t, err)
	require.Len(t, list, 8)
}

func TestBrokersFollowTheStoredRecord(t *testing.T) {
	t.Parallel()
	east, west, moved := logSite(t, "east"), logSite(t, "west"), newSite(t, "west")
	moved.table("logs_OFFLINE", "s2:b")
	cluster := east.cluster()
	early := east.broker(federation.WithStoredRemotes())
	require.NoError(t, federation.AddRemote(t.Context(), cluster, west.remote()))
	early.reaches(logs, "east/a[s1] west/a[s1]")
	require.Equal(t, "east/a[s1] west/a[s1]", east.broker(federation.WithStoredRemotes()).show(logs))
	overriding := east.broker(federation.WithStoredRemotes(), remotes(moved))
	require.Equal(t, "east/a[s1] west/b[s2]", overriding.show(logs), "code comes first")
	require.Equal(t, "east/a[s1]", east.broker().show(logs))

	require.NoError(t, federation.AddRemote(t.Context(), cluster, moved.remote()))
	early.reaches(logs, "east/a[s1] west/b[s2]")
	require.NoError(t, federation.RemoveRemote(t.Context(), cluster, "west"))
	early.reaches(logs, "east/a[s1]")
}

func TestBadEntrySpoilsOnlyItself(t *testing.T) {
	t.Parallel()
	east, west := logSite(t, "east"), logSite(t, "west")
	east.storeRemotes(map[string]map[string]string{
		"west":   {"CLUSTER": "east", "CONNECT": west.Addr()},
		"east":   {"CLUSTER": "east", "CONNECT": west.Addr()},
		"secret": {"CLUSTER": "east", "CONNECT": "bob:hunter2@" + west.Addr(), "REQUIRED": "true"},
		"slow":   {"CLUSTER": "east", "CONNECT": west.Addr(), "TIMEOUT": "soon"},
	})
	b := east.broker(federation.WithStoredRemotes())
	require.Equal(t, `east/a[s1] west/a[s1] "east":unavailable secret:unavailable slow:unavailable`, b.show(logs))
	require.NotContains(t, fmt.Sprint(b.Clusters()), "hunter2")

	list, err := federation.Remotes(t.Context(), east.cluster())
	require.Equal(t, []federation.Remote{west.remote()}, list)
	require.ErrorIs(t, err, helix.ErrBadRecord)
	require.ErrorContains(t, err, "TIMEOUT")
	for _, alias := range []string{"east", "secret", "slow"} {
		require.NoError(t, federation.RemoveRemote(t.Context(), east.cluster(), alias))
	}
	b.reaches(strictly, "east/a[s1] west/a[s1]")
}

func TestUnreadableRecordKeepsTheLastSecondariesAndSaysSo(t *testing.T) {
	t.Parallel()
	east := logSite(t, "east")
	require.NoError(t, federation.AddRemote(t.Context(), east.cluster(), logSite(t, "west").remote()))
	b := east.broker(federation.WithStoredRemotes())
	east.Put(storedNode, []byte("{"))
	b.reaches(logs, "east/a[s1] west/a[s1] STRAND/REMOTE_CLUSTERS:unavailable")
	east.Delete(storedNode)
	b.reaches(strictly, "east/a[s1]")
}
