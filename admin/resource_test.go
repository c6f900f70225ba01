package admin_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
)

func TestSemiAutoResourceMatchesJavas(t *testing.T) {
	java := loaded(t, "master-slave-semi-auto").ideal("db")
	b := created(t, "server-1_12000", "server-2_12000", "server-3_12000")
	opts := []admin.ResourceOption{admin.WithResourceField("REBALANCE_STRATEGY", "DEFAULT")}
	for _, partition := range java.Partitions() {
		opts = append(opts, admin.WithPreference(partition, java.Preference(partition)...))
	}
	require.NoError(t, b.AddResource(t.Context(), "db", "MasterSlave", helix.SemiAuto, opts...))
	require.Equal(t, java.Record(), b.ideal("db").Record())
}

func TestFullAutoResource(t *testing.T) {
	b, ctx := created(t), t.Context()
	needs := []capability.Capability{{Name: "PLAN", Revision: 2}, {Name: "INDEX", Revision: 1}}
	require.NoError(t, b.AddResource(ctx, "db", "MasterSlave", helix.FullAuto,
		admin.WithPartitions(2), admin.WithReplicas(3),
		admin.WithGroupTag("ssd"), admin.WithMinActiveReplicas(2), admin.WithRebalanceDelay(time.Minute),
		admin.WithRequiredCapabilities(needs...), admin.WithWarmUp(true)))
	r := b.record("IDEALSTATES/db")
	require.Equal(t, map[string][]string{"db_0": {}, "db_1": {}}, r.Lists)
	require.Equal(t, map[string]string{
		"REBALANCE_MODE": "FULL_AUTO", "IDEAL_STATE_MODE": "AUTO_REBALANCE", "NUM_PARTITIONS": "2", "REPLICAS": "3",
		"STATE_MODEL_DEF_REF": "MasterSlave", "STATE_MODEL_FACTORY_NAME": "DEFAULT",
		"INSTANCE_GROUP_TAG": "ssd", "MIN_ACTIVE_REPLICAS": "2", "REBALANCE_DELAY": "60000",
		"STRAND_REQUIRED_CAPABILITIES": "INDEX=1,PLAN=2", "STRAND_WARM_UP": "true", "STRAND_FORMAT_VERSION": "1",
	}, r.Simple)

	require.NoError(t, b.UpdateResource(ctx, "db", admin.WithWarmUp(false), admin.WithPartitions(3)))
	require.Equal(t, "INDEX=1,PLAN=2", b.ideal("db").Field("STRAND_REQUIRED_CAPABILITIES"))
	require.Equal(t, "3", b.ideal("db").Field("NUM_PARTITIONS"))
	require.Zero(t, b.writes(func() {
		require.NoError(t, b.Rebalance(ctx, "db", 3))
		require.NoError(t, b.EnableResource(ctx, "db"))
	}))
}

func TestRefusedOptionsChangeNothing(t *testing.T) {
	b, ctx := loaded(t, "master-slave-semi-auto"), t.Context()
	require.Zero(t, b.writes(func() {
		for i, opt := range []admin.ResourceOption{
			admin.WithPartitions(3),
			admin.WithPartitions(admin.MaxPartitions + 1),
			admin.WithReplicas(0),
			admin.WithReplicas(4),
			admin.WithPreference("db_0", "a", "a", "b"),
			admin.WithPreference("db_0", "a"),
			admin.WithPlacement("db_0", nil),
			admin.WithMinActiveReplicas(-1),
			admin.WithRebalanceDelay(-1),
			admin.WithRequiredCapabilities(capability.Capability{Name: "A", Revision: 0}),
			admin.WithResourceField("STATE_MODEL_DEF_REF", "OnlineOffline"),
			admin.WithResourceField("REPLICAS", "many"),
		} {
			require.ErrorIs(t, b.UpdateResource(ctx, "db", opt), helix.ErrInvalid, i)
		}
		require.ErrorIs(t, b.AddResource(ctx, "db", "MasterSlave", helix.SemiAuto), helix.ErrExists)
		require.ErrorIs(t, b.AddResource(ctx, "new", "Nope", helix.SemiAuto), helix.ErrNotFound)
		require.ErrorIs(t, b.AddResource(ctx, "new", "MasterSlave", helix.Task), helix.ErrInvalid)
		require.ErrorIs(t, b.AddResource(ctx, "new", "MasterSlave", helix.Customized,
			admin.WithPlacement("p", map[string]string{"a": helix.Online})), helix.ErrInvalid)
	}))
}

func spread(t *testing.T, ideal *helix.IdealState, instances []string, replicas int) {
	t.Helper()
	load, first := map[string]int{}, map[string]int{}
	for _, id := range instances {
		load[id], first[id] = 0, 0
	}
	for _, partition := range ideal.Partitions() {
		list := ideal.Preference(partition)
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(list))), replicas)
		first[list[0]]++
		for _, id := range list {
			load[id]++
		}
	}
	require.Len(t, load, len(instances))
	for _, counts := range []map[string]int{load, first} {
		values := slices.Collect(maps.Values(counts))
		require.LessOrEqual(t, slices.Max(values)-slices.Min(values), 1, counts)
	}
}

func TestRebalanceIsEvenFromAnyStart(t *testing.T) {
	b, ctx, random := created(t), t.Context(), rand.New(rand.NewPCG(1, 2))
	var all []string
	for i := range 9 {
		all = append(all, fmt.Sprint("n_", i))
		require.NoError(t, b.AddInstance(ctx, all[i]))
	}
	for round := range 40 {
		name := fmt.Sprint("db", round)
		partitions := admin.WithPartitions(1 + random.IntN(40))
		require.NoError(t, b.AddResource(ctx, name, "MasterSlave", helix.SemiAuto, partitions, admin.WithReplicas(3)))
		spread(t, b.ideal(name), all, 3)

		random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		tagged := all[:1+random.IntN(len(all))]
		for _, id := range tagged {
			require.NoError(t, b.UpdateInstance(ctx, id, instanceconfig.AddTags(name)))
		}
		replicas := 1 + random.IntN(len(tagged))
		require.NoError(t, b.UpdateResource(ctx, name, admin.WithGroupTag(name)))
		require.NoError(t, b.Rebalance(ctx, name, replicas))
		spread(t, b.ideal(name), tagged, replicas)
		require.Zero(t, b.writes(func() { require.NoError(t, b.Rebalance(ctx, name, 0)) }))

		require.NoError(t, b.UpdateResource(ctx, name, admin.WithGroupTag("")))
		require.NoError(t, b.Rebalance(ctx, name, 0))
		spread(t, b.ideal(name), all, replicas)
	}
}

func TestRebalanceMovesOnlyTheNewShare(t *testing.T) {
	instances := []string{"a_0", "a_1", "a_2", "a_3", "a_4", "a_5", "a_6", "a_7", "a_8", "a_9"}
	b, ctx := created(t, instances...), t.Context()
	err := b.AddResource(ctx, "db", "MasterSlave", helix.SemiAuto, admin.WithPartitions(1024), admin.WithReplicas(3))
	require.NoError(t, err)
	before := b.ideal("db")
	require.NoError(t, b.AddInstance(ctx, "b_0"))
	require.NoError(t, b.Rebalance(ctx, "db", 0))
	after, moved := b.ideal("db"), 0
	for _, partition := range after.Partitions() {
		stayed := func(id string) bool { return slices.Contains(before.Preference(partition), id) }
		moved += len(slices.DeleteFunc(after.Preference(partition), stayed))
	}
	spread(t, after, append(instances, "b_0"), 3)
	require.Equal(t, 1024*3/11, moved)
}

func TestBucketsStayIntact(t *testing.T) {
	b, ctx := loaded(t, "bucketized"), t.Context()
	want := b.ideal("cache").Record()
	require.Len(t, want.Maps, 5)
	const head = "/demo/IDEALSTATES/cache"
	const bucket = head + "/cache_p2-p3"
	b.server.Put(bucket, append([]byte(`{"future":1,`), must(b.server.Get(bucket))[1:]...))

	placement := map[string]string{"server-1_12000": helix.Online}
	onServer1 := admin.WithPlacement("cache_7", placement)
	require.Equal(t, 1, b.writes(func() {
		err := b.Allowing(admin.KeyMove).UpdateResource(ctx, "cache", onServer1, admin.WithoutPartitions("cache_4"))
		require.NoError(t, err)
	}))
	require.NoError(t, b.DisableResource(ctx, "cache"))
	delete(want.Maps, "cache_4")
	want.Maps["cache_7"], want.Simple["HELIX_ENABLED"] = placement, "false"
	require.Equal(t, want, b.ideal("cache").Record())
	require.Empty(t, b.record("IDEALSTATES/cache").Maps)
	require.Equal(t, []string{"cache_p0-p1", "cache_p2-p3", "cache_p6-p7"}, b.server.Children(head))
	require.Equal(t, want.Simple, b.record("IDEALSTATES/cache/cache_p0-p1").Simple)
	require.Contains(t, string(must(b.server.Get(bucket))), `"future"`)

	require.NoError(t, b.DropResource(ctx, "cache"))
	names, err := b.Resources(ctx)
	require.NoError(t, err)
	require.Empty(t, names)
}

func must(data []byte, found bool) []byte {
	if !found {
		panic("no such node")
	}
	return data
}

func TestConcurrentChangesAreAllKept(t *testing.T) {
	for _, buckets := range []string{"", "3"} {
		b := created(t, "a_1")
		require.NoError(t, b.AddResource(t.Context(), "db", "OnlineOffline", helix.Customized, inBucketsOf(buckets)))
		var writers errgroup.Group
		for i := range 12 {
			writers.Go(func() error {
				return b.UpdateResource(t.Context(), "db", onA1(fmt.Sprint("db_", i)))
			})
		}
		require.NoError(t, writers.Wait())
		require.Len(t, b.ideal("db").Partitions(), 12)
		require.Equal(t, "12", b.ideal("db").Field("NUM_PARTITIONS"))
	}
}
