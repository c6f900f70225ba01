package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/examples/internal/broker"
	"github.com/strand/strand/examples/internal/ingest"
	"github.com/strand/strand/examples/internal/logs"
	"github.com/strand/strand/examples/internal/logserver"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const day = int64(24 * time.Hour / time.Millisecond)

// Each record gets a segment of its own.
var (
	eastLogs = []logs.Record{
		{Time: 1 * day, Level: "INFO", Service: "web", Host: "a"},
		{Time: 2 * day, Level: "ERROR", Service: "web", Host: "b"},
		{Time: 3 * day, Level: "INFO", Service: "db", Host: "a"},
	}
	westLogs = []logs.Record{
		{Time: 2 * day, Level: "INFO", Service: "web", Host: "a"},
		{Time: 4 * day, Level: "ERROR", Service: "mail", Host: "c"},
	}
)

type site struct {
	*helixtest.Cluster
	storage logs.Storage
	servers []*logserver.Server
}

// newSite starts a server of each revision. All sites have the same Helix name and
// instance ids.
func newSite(t *testing.T, records []logs.Record, revisions ...int) site {
	s := site{Cluster: helixtest.NewCluster(t), storage: logs.Storage(t.TempDir())}
	for i, revision := range revisions {
		server, err := logserver.Start(t.Context(), s.Helix(), logserver.Config{
			ID: fmt.Sprint("Server_", i+1), Listen: "127.0.0.1:0", Storage: s.storage, Revision: revision,
		})
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, server.Close()) })
		s.servers = append(s.servers, server)
	}
	require.NoError(t, ingest.Table(t.Context(), s.Admin(), s.storage, "logs", records))
	require.NoError(t, s.WaitConverged(t.Context()))
	return s
}

type endpoint string

// startBroker runs the program, and waits until it has read the secondary.
func startBroker(t *testing.T, east, west site) endpoint {
	*zk, *cluster, *listen, *timeout, remotes = east.Server().Addr(), "test", "127.0.0.1:0", time.Minute, nil
	require.NoError(t, addRemote("west=test@"+west.Server().Addr()))
	ctx, interrupt := context.WithCancel(context.Background())
	output, out := io.Pipe()
	go func() { out.CloseWithError(run(ctx, out)) }()
	t.Cleanup(func() {
		interrupt()
		_, err := io.ReadAll(output)
		assert.NoError(t, err)
	})
	var url endpoint
	_, err := fmt.Fscanf(output, "ready: %s\n", &url)
	require.NoError(t, err)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		url.answer(c, `{"table":"logs","federate":true,"strict":true}`)
	}, time.Minute, 10*time.Millisecond)
	return url
}

func post[Reply any](t require.TestingT, url endpoint, query string, status int) (reply Reply) {
	response, err := http.Post(string(url), "application/json", strings.NewReader(query))
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, status, response.StatusCode, "%s", body)
	require.NoError(t, json.Unmarshal(body, &reply))
	return reply
}

func (url endpoint) answer(t require.TestingT, query string) broker.Answer {
	return post[broker.Answer](t, url, query, http.StatusOK)
}

func TestQueries(t *testing.T) {
	url := startBroker(t, newSite(t, eastLogs, 2, 2), newSite(t, westLogs, 2, 2))
	for query, want := range map[string][]logs.Row{
		`"federate":false`:                  {{Count: 3}},
		`"federate":true,"groupBy":"level"`: {{Key: "INFO", Count: 3}, {Key: "ERROR", Count: 2}},
		`"federate":true,"groupBy":"service","where":{"level":"ERROR"}`: {
			{Key: "mail", Count: 1},
			{Key: "web", Count: 1},
		},
		`"federate":true,"from":"1970-01-03T00:00:00Z","to":"1970-01-04T00:00:00Z"`: {{Count: 3}},
		`"federate":true,"from":"2000-01-01T00:00:00Z"`:                             {},
		`"federate":true,"groupBy":"service","distinct":"host"`: {
			{Key: "web", Count: 3, Distinct: 2},
			{Key: "db", Count: 1, Distinct: 1},
			{Key: "mail", Count: 1, Distinct: 1},
		},
	} {
		for _, shuffle := range []bool{false, true} {
			query := fmt.Sprintf(`{"table":"logs","shuffle":%t,%s}`, shuffle, query)
			answer := url.answer(t, query)
			assert.Equal(t, want, answer.Rows, query)
			assert.False(t, answer.Partial, query)
		}
	}

	answer := url.answer(t, `{"table":"logs","federate":true,"shuffle":true,"from":"1970-01-03T00:00:00Z"}`)
	assert.Equal(t, 1, answer.Pruned)
	assert.Equal(t, []string{"test/Server_1", "test/Server_2", "west/Server_1", "west/Server_2"}, answer.Workers)

	assert.Contains(t, post[broker.Refusal](t, url, `{"table":"absent"}`, http.StatusNotFound).Error, "absent")
	badRequest := func(body string) string { return post[broker.Refusal](t, url, body, http.StatusBadRequest).Error }
	assert.Contains(t, badRequest(`{"table":"logs","groupBy":"size"}`), `no field "size"`)
	assert.Contains(t, badRequest(`{"table":"logs","limit":1}`), `"limit"`)
}

func TestGateRefusalNamesTheOldServer(t *testing.T) {
	url := startBroker(t, newSite(t, eastLogs, 2), newSite(t, westLogs, 2, 1))
	refusal := post[broker.Refusal](t, url, `{"table":"logs","federate":true,"distinct":"host"}`, http.StatusConflict)
	assert.Equal(t, "LOG_QUERY=2", refusal.Needs)
	require.Len(t, refusal.Blockers, 1)
	b := refusal.Blockers[0]
	assert.Equal(t, "west Server_2 1", fmt.Sprint(b.Cluster, " ", b.Instance, " ", b.Revision))

	assert.Equal(t, []logs.Row{{Count: 3, Distinct: 2}}, url.answer(t, `{"table":"logs","distinct":"host"}`).Rows)
}

func TestSecondaryIsLostOnlyWithItsServers(t *testing.T) {
	west := newSite(t, westLogs, 2, 2)
	url := startBroker(t, newSite(t, eastLogs, 2), west)
	west.Server().Stop()
	require.NoError(t, west.servers[0].Close())
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		answer := url.answer(c, `{"table":"logs","federate":true}`)
		assert.Equal(c, routing.StatusStale, answer.Clusters[1].Status)
		assert.Equal(c, []logs.Row{{Count: 5}}, answer.Rows)
	}, time.Minute, 10*time.Millisecond)

	require.NoError(t, west.servers[1].Close())
	for _, shuffle := range []bool{false, true} {
		answer := url.answer(t, fmt.Sprintf(`{"table":"logs","federate":true,"shuffle":%t}`, shuffle))
		assert.True(t, answer.Partial)
		assert.Equal(t, []logs.Row{{Count: 3}}, answer.Rows)
		assert.Equal(t, routing.StatusUnavailable, answer.Clusters[1].Status)
		assert.Equal(t, []broker.Missing{
			{Cluster: "west", Table: "logs_OFFLINE", Segment: "logs_0"},
			{Cluster: "west", Table: "logs_OFFLINE", Segment: "logs_1"},
		}, answer.Missing)
	}
	const strict = `{"table":"logs","federate":true,"strict":true}`
	refusal := post[broker.Refusal](t, url, strict, http.StatusServiceUnavailable)
	assert.Contains(t, refusal.Error, "cluster west is unavailable")
}

func TestHybridTableCountsEachRecordOnce(t *testing.T) {
	east := newSite(t, eastLogs, 2)
	config := pinot.TableConfig{Name: "logs_REALTIME", TimeColumn: logs.TimeColumn}
	require.NoError(t, east.Admin().AddTable(t.Context(), config, ingest.Schema()))
	require.NoError(t, east.storage.Write(config.Name, "stream", append(eastLogs[1:3:3], logs.Record{Time: 5 * day})))
	require.NoError(t, east.Admin().AddSegments(t.Context(), config.Name,
		admin.Segment{Metadata: pinot.Segment{Name: "stream", Status: pinot.SegmentInProgress}}))
	require.NoError(t, east.WaitConverged(t.Context()))

	url := startBroker(t, east, newSite(t, westLogs, 2))
	assert.Equal(t, []logs.Row{{Count: 6}}, url.answer(t, `{"table":"logs","federate":true}`).Rows)
}

func TestShuffleAvoidsADeadServerThatScannedNothing(t *testing.T) {
	west := newSite(t, westLogs, 2)
	url := startBroker(t, newSite(t, eastLogs, 2), west)
	west.Server().Stop()
	require.NoError(t, west.servers[0].Close())

	answer := url.answer(t, `{"table":"logs","federate":true,"shuffle":true,"to":"1970-01-02T00:00:00Z"}`)
	assert.Equal(t, []logs.Row{{Count: 1}}, answer.Rows)
	assert.False(t, answer.Partial, "all of the secondary's segments are pruned")
	assert.Equal(t, []string{"test/Server_1"}, answer.Workers)
}

func TestSchemaMismatchIsNotCalledAnOutage(t *testing.T) {
	west := newSite(t, westLogs, 2)
	url := startBroker(t, newSite(t, eastLogs, 2), west)
	schema := ingest.Schema()
	schema.Name, schema.Columns[1].DataType = "logs", "INT"
	require.NoError(t, west.Helix().PropertyStore().Update(t.Context(), pinot.SchemaPath("logs"), schema.Apply))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		const byLevel = `{"table":"logs","federate":true,"groupBy":"level"}`
		refusal := post[broker.Refusal](c, url, byLevel, http.StatusConflict)
		assert.Contains(c, refusal.Error, `column "level" in cluster west`)
	}, time.Minute, 10*time.Millisecond)
}

func TestAForeignHostIsRefused(t *testing.T) {
	url := startBroker(t, newSite(t, eastLogs, 2), newSite(t, westLogs, 2))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, string(url), strings.NewReader("{}"))
	require.NoError(t, err)
	request.Host = "rebound.test"
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusForbidden, response.StatusCode)
}
