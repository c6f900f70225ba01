package federation_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

func requireTypo(t *testing.T, err error) {
	t.Helper()
	require.ErrorIs(t, err, helix.ErrInvalid)
	require.ErrorContains(t, err, `copy of "eats"`)
}

func TestCopyOfAnUnknownClusterIsRefusedInCode(t *testing.T) {
	t.Parallel()
	east, mirror := logSite(t, "east"), logSite(t, "mirror").remote()
	typo := copyOf("eats", 0, mirror)
	primary, err := routing.New(spectator.New(east.cluster()))
	require.NoError(t, err)
	_, err = federation.New(primary, federation.WithRemotes(typo))
	requireTypo(t, err)

	b := east.broker(federation.WithRemotes(copyOf("east", 0, mirror)))
	requireTypo(t, b.SetRemotes(typo))
	typo.Alias = "guest"
	_, err = b.Attach(t.Context(), typo)
	requireTypo(t, err)
	require.Equal(t, "east/a[s1] mirror>east", b.show(strictly))
}

func TestCopyInCodeMayNameAStoredOriginal(t *testing.T) {
	t.Parallel()
	east, mirror := logSite(t, "east"), logSite(t, "mirror").remote()
	cluster := east.cluster()
	require.NoError(t, federation.AddRemote(t.Context(), cluster, logSite(t, "west").remote()))
	primary, err := routing.New(spectator.New(cluster))
	require.NoError(t, err)
	f, err := federation.New(primary, federation.WithRemotes(copyOf("eats", 0, mirror)), federation.WithStoredRemotes())
	require.NoError(t, err, "the stored aliases are not known yet")
	defer f.Close()
	requireTypo(t, f.Start(t.Context()))

	require.NoError(t, f.SetRemotes(copyOf("west", 0, mirror)))
	require.NoError(t, f.Start(t.Context()))
	b := broker{Router: f, t: t, primary: primary}
	b.reaches(strictly, "east/a[s1] west/a[s1] mirror>west")
	requireTypo(t, f.SetRemotes(copyOf("eats", 0, mirror)))

	require.NoError(t, federation.RemoveRemote(t.Context(), cluster, "west"))
	b.reaches(logs, "east/a[s1] mirror:unavailable")
}

func TestStoredCopyNeedsAStoredOriginal(t *testing.T) {
	t.Parallel()
	cluster, ctx := newSite(t, "east").cluster(), t.Context()
	west := federation.Remote{Alias: "west", Cluster: "Pinot", Connect: "zk"}
	spare := federation.Remote{Alias: "spare", Cluster: "Pinot", Connect: "zk/spare"}
	requireTypo(t, federation.AddRemote(ctx, cluster, copyOf("eats", 0, spare)))
	list, err := federation.Remotes(ctx, cluster)
	require.NoError(t, err)
	require.Empty(t, list)

	require.NoError(t, federation.AddRemote(ctx, cluster, west))
	require.NoError(t, federation.AddRemote(ctx, cluster, copyOf("west", 0, spare)))
	err = federation.RemoveRemote(ctx, cluster, "west")
	require.ErrorIs(t, err, helix.ErrInvalid)
	require.ErrorContains(t, err, "spare")
	require.NoError(t, federation.RemoveRemote(ctx, cluster, "spare"))
	require.NoError(t, federation.RemoveRemote(ctx, cluster, "west"))
}

func TestStoredTypoIsLeftOutNamedAndLogged(t *testing.T) {
	t.Parallel()
	east, mirror := logSite(t, "east"), logSite(t, "mirror")
	east.storeRemotes(map[string]map[string]string{
		"mirror": {"CLUSTER": "east", "CONNECT": mirror.Addr(), "COPY_OF": "eats", "REQUIRED": "true"},
		"third":  {"CLUSTER": "east", "CONNECT": logSite(t, "third").Addr(), "COPY_OF": "mirror"},
	})
	core, logged := observer.New(zap.WarnLevel)
	cluster := east.cluster(helix.WithLogger(zap.New(core)))
	primary, err := routing.New(spectator.New(cluster))
	require.NoError(t, err)
	b := startBroker(t, primary, federation.WithStoredRemotes())

	require.Equal(t, "east/a[s1] mirror:unavailable third:unavailable", b.show(logs))
	require.ErrorContains(t, b.refusal(strictly), `copy of "eats"`)
	require.NotErrorIs(t, b.refusal(strictly), helix.ErrInvalid, "the request is not at fault")
	require.ErrorContains(t, b.Clusters()[1].Err, `copy of "eats"`)
	require.Equal(t, 1, logged.FilterField(zap.String("copyOf", "eats")).Len())
	list, err := federation.Remotes(t.Context(), cluster)
	require.ErrorIs(t, err, helix.ErrBadRecord)
	require.ErrorContains(t, err, `copy of "eats"`)
	require.Len(t, list, 2)

	require.NoError(t, federation.AddRemote(t.Context(), cluster, copyOf("east", 0, mirror.remote())))
	b.reaches(strictly, "east/a[s1] mirror>east third>east")
}

func TestStoredCopyOfAnOriginalGivenInCodeWorks(t *testing.T) {
	t.Parallel()
	east := logSite(t, "east")
	east.storeRemotes(map[string]map[string]string{
		"spare": {"CLUSTER": "east", "CONNECT": logSite(t, "spare").Addr(), "COPY_OF": "west"},
	})
	b := east.broker(remotes(logSite(t, "west")), federation.WithStoredRemotes())
	require.Equal(t, "east/a[s1] west/a[s1] spare>west", b.show(strictly))
}
