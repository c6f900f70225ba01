package logserver_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/examples/internal/ingest"
	"github.com/strand/strand/examples/internal/logs"
	"github.com/strand/strand/examples/internal/logserver"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type fixture struct {
	cluster *helixtest.Cluster
	server  *logserver.Server
	client  logserver.Client
	target  routing.Target
}

// start gives one server three segments, each with one record, at times 1 to 3.
func start(t *testing.T, revision int) fixture {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cluster, storage := helixtest.NewCluster(t), logs.Storage(t.TempDir())
	require.NoError(t, cluster.Admin().AddInstance(ctx, "Server_1"))
	records := []logs.Record{{Time: 1, Host: "a"}, {Time: 2, Host: "b"}, {Time: 3, Host: "a"}}
	require.NoError(t, ingest.Table(ctx, cluster.Admin(), storage, "logs", records))

	server, err := logserver.Start(ctx, cluster.Helix(), logserver.Config{
		ID:       "Server_1",
		Listen:   "127.0.0.1:0",
		Storage:  storage,
		Revision: revision,
		Notice:   time.Hour,
	})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	require.NoError(t, server.WaitServing(ctx))

	config, err := instanceconfig.Get(ctx, cluster.Helix(), "Server_1")
	require.NoError(t, err)
	address, err := pinot.ParseAddress(config.Record())
	require.NoError(t, err)
	client := logserver.NewClient(nil)
	t.Cleanup(client.Close)
	return fixture{cluster, server, client, routing.Target{
		Server:   routing.Server{Host: address.Host, Port: address.Port},
		Table:    "logs_OFFLINE",
		Segments: routing.NewSegments("logs_0", "logs_1"),
		Optional: routing.NewSegments("logs_2"),
	}}
}

func TestOldBuildRefusesTheNewFeature(t *testing.T) {
	f := start(t, 1)
	scan, err := f.client.Scan(t.Context(), f.target, logs.Query{GroupBy: "host"}, 0)
	require.NoError(t, err)
	assert.Equal(t, []logs.Row{{Key: "a", Count: 2}, {Key: "b", Count: 1}}, scan.Groups.Rows())

	_, err = f.client.Scan(t.Context(), f.target, logs.Query{Distinct: "host"}, 0)
	assert.ErrorContains(t, err, "needs LOG_QUERY=2, and this build has LOG_QUERY=1")
}

func TestTimeBound(t *testing.T) {
	f := start(t, 2)
	for op, want := range map[string]int{"<=": 2, ">": 1} {
		f.target.TimeBound = &routing.TimeBound{Column: "ts", Op: op, Value: "2"}
		scan, err := f.client.Scan(t.Context(), f.target, logs.Query{}, 0)
		require.NoError(t, err)
		assert.Equal(t, want, scan.Matched, op)
	}
	f.target.TimeBound = &routing.TimeBound{Column: "day", Op: ">", Value: "2"}
	_, err := f.client.Scan(t.Context(), f.target, logs.Query{}, 0)
	assert.ErrorContains(t, err, "cannot apply the time bound")
}

func TestDroppedSegmentIsReportedMissing(t *testing.T) {
	f := start(t, 2)
	require.NoError(t, f.cluster.Admin().DropSegments(t.Context(), "logs_OFFLINE", "logs_1"))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		scan, err := f.client.Scan(t.Context(), f.target, logs.Query{}, 0)
		assert.Equal(c, routing.SegmentsMissing("logs_1"), err)
		assert.Equal(c, 2, scan.Matched)
	}, time.Minute, 10*time.Millisecond)
}

func TestShufflePartsAreTakenOnce(t *testing.T) {
	f := start(t, 2)
	scan, err := f.client.Scan(t.Context(), f.target, logs.Query{GroupBy: "host"}, 3)
	require.NoError(t, err)
	assert.Empty(t, scan.Groups)

	sources := []logserver.Source{{Addr: f.server.Addr(), Ticket: scan.Ticket}}
	var all []logs.Row
	for part := range 3 {
		rows, err := f.client.Reduce(t.Context(), f.target.Server, sources, part)
		require.NoError(t, err)
		all = append(all, rows...)
	}
	assert.ElementsMatch(t, []logs.Row{{Key: "a", Count: 2}, {Key: "b", Count: 1}}, all)
	_, err = f.client.Reduce(t.Context(), f.target.Server, sources, 0)
	assert.ErrorContains(t, err, "taken or has expired")

	_, err = f.client.Scan(t.Context(), f.target, logs.Query{}, 1<<30)
	assert.ErrorContains(t, err, "no room")
}

func TestLeaveGivesNoticeAndGoesOnServing(t *testing.T) {
	f := start(t, 2)
	ctx, endNotice := context.WithCancel(t.Context())
	var leaving sync.WaitGroup
	leaving.Go(func() { _ = f.server.Leave(ctx) }) // It may report being cut short.
	require.Eventually(t, func() bool {
		config, err := instanceconfig.Get(t.Context(), f.cluster.Helix(), "Server_1")
		return err == nil && config.NotServing(nil)
	}, time.Minute, 10*time.Millisecond)

	scan, err := f.client.Scan(t.Context(), f.target, logs.Query{}, 0)
	require.NoError(t, err)
	assert.Equal(t, 3, scan.Matched)

	endNotice()
	leaving.Wait()
	_, err = f.client.Scan(t.Context(), f.target, logs.Query{}, 0)
	assert.Error(t, err)
}
