package admin_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/pinot"
)

func onA1(partition string) admin.ResourceOption {
	return admin.WithPlacement(partition, map[string]string{"a_1": helix.Online})
}

func onB2(partition string) admin.ResourceOption {
	return admin.WithPlacement(partition, map[string]string{"b_2": helix.Online})
}

func inBucketsOf(size string) admin.ResourceOption {
	return admin.WithResourceField("BUCKET_SIZE", size)
}

// connectWith is another admin of the bench's cluster, on a client with options.
func (b bench) connectWith(opts ...helix.Option) *admin.Admin {
	client, err := helix.NewClient(b.server.Addr(), opts...)
	require.NoError(b.t, err)
	b.t.Cleanup(func() { require.NoError(b.t, client.Close()) })
	return admin.New(client.Cluster("demo"))
}

// stocked returns a cluster with two instances, a table, and the resources "plain" and "db".
// The last has the partitions db_0 and db_2, each in a bucket of its own.
func stocked(t *testing.T) bench {
	b := created(t, "a_1", "b_2")
	ctx := t.Context()
	require.NoError(t, b.AddResource(ctx, "plain", "OnlineOffline", helix.Customized, onA1("plain_0")))
	require.NoError(t, b.AddResource(ctx, "db", "OnlineOffline", helix.Customized,
		inBucketsOf("2"), onA1("db_0"), onA1("db_2")))
	require.NoError(t, b.AddTable(ctx, pinot.TableConfig{Name: "logs_OFFLINE"}, pinot.Schema{}))
	return b
}

// contents returns the data of every node, by path.
func (b bench) contents() map[string]string {
	contents := map[string]string{}
	for _, path := range b.tree("/demo") {
		contents[path] = string(must(b.server.Get(path)))
	}
	return contents
}

// manyBuckets is a resource that takes several transactions of a client with small packets.
func manyBuckets(place func(string) admin.ResourceOption, from, to int) []admin.ResourceOption {
	opts := []admin.ResourceOption{inBucketsOf("1")}
	for i := from; i < to; i++ {
		opts = append(opts, place(fmt.Sprint("db_", i)))
	}
	return opts
}

type change func(context.Context, *admin.Admin) error

func updating(resource string, opts ...admin.ResourceOption) change {
	return func(ctx context.Context, a *admin.Admin) error { return a.UpdateResource(ctx, resource, opts...) }
}

func adding(resource string, opts ...admin.ResourceOption) change {
	return func(ctx context.Context, a *admin.Admin) error {
		return a.AddResource(ctx, resource, "OnlineOffline", helix.Customized, opts...)
	}
}

func dropping(resource string) change {
	return func(ctx context.Context, a *admin.Admin) error { return a.DropResource(ctx, resource) }
}

func TestAChangeThatIsCutEndsAsOneThatIsNot(t *testing.T) {
	addSegment := func(ctx context.Context, a *admin.Admin) error {
		segment := admin.Segment{Metadata: pinot.Segment{Name: "s0"}, Servers: []string{"a_1"}}
		return a.AddSegments(ctx, "logs_OFFLINE", segment)
	}
	for name, c := range map[string]struct {
		change change
		cutAt  string
	}{
		"update":                {updating("plain", onB2("plain_0")), "/plain"},
		"update a bucket":       {updating("db", onB2("db_0")), "/db"},
		"add a bucket":          {updating("db", onB2("db_4")), "/db"},
		"trade a bucket":        {updating("db", onB2("db_4"), admin.WithoutPartitions("db_2")), "/db"},
		"leave buckets":         {updating("db", inBucketsOf("")), "/db"},
		"enter buckets":         {updating("plain", inBucketsOf("2")), "/plain"},
		"add":                   {adding("new", onA1("new_0")), "/new"},
		"drop":                  {dropping("db"), "/db"},
		"add a segment":         {addSegment, "/s0"},
		"place a segment":       {addSegment, "IDEALSTATES/logs_OFFLINE"},
		"add in chunks, first":  {adding("new", manyBuckets(onA1, 0, 200)...), "/new"},
		"add in chunks, last":   {adding("new", manyBuckets(onA1, 0, 200)...), "/db_p99-p99"},
		"grow in chunks, first": {updating("db", manyBuckets(onB2, 0, 200)...), "/db_p0-p0"},
		"grow in chunks, head":  {updating("db", manyBuckets(onB2, 0, 200)...), "/db"},
		"drop a table": {
			func(ctx context.Context, a *admin.Admin) error { return a.DropTable(ctx, "logs_OFFLINE") },
			"TABLE/logs_OFFLINE",
		},
		"add an instance": {
			func(ctx context.Context, a *admin.Admin) error { return a.AddInstance(ctx, "c_3") },
			"/c_3",
		},
		"drop an instance": {
			func(ctx context.Context, a *admin.Admin) error { return a.DropInstance(ctx, "a_1") },
			"PARTICIPANT/a_1",
		},
		"pause": {func(ctx context.Context, a *admin.Admin) error { return a.Pause(ctx, "why") }, "/PAUSE"},
		"drop a cluster": {
			func(ctx context.Context, a *admin.Admin) error { return a.DropCluster(ctx) },
			"/CONTROLLER",
		},
	} {
		t.Run(name, func(t *testing.T) {
			smallPackets := helix.WithMaxRecordSize(4096)
			uncut := stocked(t)
			require.NoError(t, c.change(minute(t), uncut.connectWith(smallPackets)))
			for _, when := range testenv.Moments {
				b := stocked(t)
				testenv.CutAt(t, b.server, when, c.cutAt, nil)
				require.NoError(t, c.change(minute(t), b.connectWith(smallPackets)), when)
				require.Equal(t, uncut.contents(), b.contents(), when)
			}
		})
	}
}

func TestAnothersWriteToTheHeadIsNotTakenForOurs(t *testing.T) {
	b := stocked(t)
	// Whoever changes another bucket leaves the head as we would have.
	testenv.CutAt(t, b.server, testenv.BeforeWrite, "/db", func() {
		b.server.Put("/demo/IDEALSTATES/db", must(b.server.Get("/demo/IDEALSTATES/db")))
	})
	require.NoError(t, b.UpdateResource(minute(t), "db", onB2("db_0")))
	require.Equal(t, helix.Online, b.ideal("db").View().Replicas("db_0").State("b_2"))
}

func TestAResourceMadeAnewIsNotDroppedAgain(t *testing.T) {
	b := stocked(t)
	const path = "/demo/IDEALSTATES/plain"
	data := must(b.server.Get(path))
	testenv.CutAt(t, b.server, testenv.AfterWrite, path, func() { b.server.Put(path, data) })
	require.NoError(t, b.DropResource(minute(t), "plain"))
	require.Contains(t, b.server.Children("/demo/IDEALSTATES"), "plain")
}

func TestAnothersClusterIsNotTakenForOurs(t *testing.T) {
	// The two differ only in their configs, which come in no fixed place in the transaction.
	theirs := created(t).contents()
	for range 5 {
		b := created(t)
		b.server.Delete("/demo")
		testenv.CutAt(t, b.server, testenv.BeforeWrite, "/demo", func() {
			for _, path := range slices.Sorted(maps.Keys(theirs)) {
				b.server.Put(path, []byte(theirs[path]))
			}
		})
		require.ErrorIs(t, b.CreateCluster(minute(t), admin.WithAutoJoin()), helix.ErrExists)
	}
}

func TestAnIdealStateThatIsGzippedTwiceIsRefused(t *testing.T) {
	b := stocked(t)
	require.NoError(t, b.UpdateResource(t.Context(), "db", admin.WithResourceField("NOTE", strings.Repeat("x", 1<<17))))
	const path = "/demo/IDEALSTATES/db"
	for _, node := range []string{path, path + "/db_p0-p1", path + "/db_p2-p3"} {
		b.server.Put(node, testenv.Gzip(testenv.Gzip(must(b.server.Get(node)))))
	}
	_, err := b.connectWith(helix.WithMaxInflatedSize(1<<16)).IdealState(t.Context(), "db")
	require.ErrorIs(t, err, helix.ErrBadRecord)
}

func TestBucketsThatWereLeftBehindDoNotComeBack(t *testing.T) {
	b := stocked(t)
	const leftover = "/demo/IDEALSTATES/db/db_p2-p3"
	data := must(b.server.Get(leftover))
	require.NoError(t, b.UpdateResource(t.Context(), "db", inBucketsOf(""), admin.WithoutPartitions("db_2")))
	b.server.Put(leftover, data)

	require.NoError(t, b.UpdateResource(t.Context(), "db", inBucketsOf("2")))
	require.Equal(t, []string{"db_0"}, b.ideal("db").Partitions())
}
