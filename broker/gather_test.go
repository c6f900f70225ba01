package broker_test

import (
	"context"
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/wire"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

func TestAnotherReplicaMakesUpForAServer(t *testing.T) {
	faults := map[string]func(*server){
		"killed":             func(s *server) { s.Close() },
		"silent":             func(s *server) { s.does(silent) },
		"shutting down":      func(s *server) { s.does(failing(query.ServerShuttingDown)) },
		"out of capacity":    func(s *server) { s.does(failing(query.ServerOverloaded)) },
		"without the table":  func(s *server) { s.does(failing(query.ServerLacksTable)) },
		"without a segment":  func(s *server) { s.does(lacking("s1")) },
		"naming another":     func(s *server) { s.does(namingAnother) },
		"deleted in silence": func(s *server) { s.does(deleted("s1")) },
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			east := newSite(t, "east")
			b := east.broker(broker.WithScatter(routing.WithHedge(20 * time.Millisecond)))
			require.EqualValues(t, 40, b.count(countLogs))
			fault(east.a)
			// Successive queries give each segment to each server.
			for range 4 {
				reply := b.post(t, countLogs)
				assert.JSONEq(t, `[[40]]`, string(reply.ResultTable.Rows))
				assert.False(t, reply.PartialResult)
				assert.Empty(t, reply.Exceptions)
				assert.Equal(t, reply.NumServersQueried, reply.NumServersResponded)
				assert.Equal(t, 40, reply.NumDocsScanned)
			}
		})
	}
}

// namingAnother lacks a segment, under a name that it was not asked for.
func namingAnother(_ context.Context, r wire.Request) []byte {
	reply := countOf(r.Segments.Len() - 1)
	reply.Exceptions = []query.Error{{Code: query.SegmentsMissing, Message: "1 segments [?] missing on server: X"}}
	return reply.Bytes()
}

// deleted answers as a server that has just deleted a segment, and reports no error.
func deleted(segment string) func(context.Context, wire.Request) []byte {
	return func(ctx context.Context, r wire.Request) []byte {
		if slices.Contains(r.Segments.Names(), segment) && r.Segments.Len() > 1 {
			return countOf(r.Segments.Len() - 1).Bytes()
		}
		return lacking(segment)(ctx, r)
	}
}

func TestASegmentThatNobodyHasIsNamedBesideTheRest(t *testing.T) {
	east := newSite(t, "east")
	east.bothDo(lacking("s2"))
	reply, err := east.broker().ask(countLogs)
	require.ErrorIs(t, err, broker.ErrPartial)
	assert.Len(t, east.requests(), 3, "the same plan was run again")
	assert.EqualValues(t, 30, onlyCell(t, reply))
	assert.Contains(t, messages(reply), "1 segments unavailable in logs_OFFLINE of cluster east: [s2] (code 305)")
}

func TestASegmentReplacedDuringAQueryIsPlannedAgain(t *testing.T) {
	east := newSite(t, "east")
	b := east.broker()
	replace := sync.OnceFunc(func() {
		east.place("logs_OFFLINE", "s0", "s1", "s3", "t0", "t1")
		b.sync()
	})
	east.bothDo(func(ctx context.Context, r wire.Request) []byte {
		replace()
		return deleted("s2")(ctx, r)
	})
	assert.EqualValues(t, 50, b.count(countLogs))
}

func TestWithNoServerThereIsNoAnswer(t *testing.T) {
	east := newSite(t, "east")
	east.a.Close()
	east.b.Close()
	east.broker().refuses(countLogs, query.SendFailed, "Server_a", "Server_b", "4 segments unavailable")
}

func TestAFaultOfTheQueryIsNotRetried(t *testing.T) {
	for _, code := range []query.Code{query.ExecutionFailed, query.Invalid, query.OverResourceLimit, query.Cancelled} {
		east := newSite(t, "east")
		east.place("logs_OFFLINE", "s0")
		east.bothDo(failing(code))
		east.broker().refuses(countLogs, code, "as the test wishes")
		assert.Len(t, east.requests(), 1)
	}
}

func TestAQueryThatCannotMatchAsksNoServer(t *testing.T) {
	east := newSite(t, "east")
	assert.Zero(t, east.broker().count(countLogs+" WHERE userId = 1.5"))
	assert.Empty(t, east.requests())
}

func TestTheFilterPrunes(t *testing.T) {
	east := newSite(t, "east")
	east.table(pinot.TableConfig{Name: "logs_OFFLINE", Pruners: []pinot.Pruner{pinot.PruneTime}}, "s0", "s1", "s2")
	for day := range 3 {
		east.days("logs_OFFLINE", "s"+strconv.Itoa(day), day+1)
	}
	reply := east.broker().post(t, countLogs+" WHERE DAY > 2")
	assert.JSONEq(t, `[[10]]`, string(reply.ResultTable.Rows))
	assert.Equal(t, 2, reply.NumSegmentsPrunedByBroker)
}

func (s *site) days(table, segment string, day int) {
	at := (time.Duration(day) * 24 * time.Hour).Milliseconds()
	metadata := pinot.Segment{Name: segment, Start: at, End: at, Docs: 1}
	s.store(pinot.SegmentsDir(table).Child(segment), metadata.Apply)
}

func TestTimeouts(t *testing.T) {
	east := newSite(t, "east")
	b := east.broker()
	sent := func(sql string) time.Duration {
		// A context with a deadline would shorten the time.
		_, err := b.Query(t.Context(), broker.Request{SQL: sql})
		require.NoError(t, err)
		ms, err := strconv.Atoi(east.requests()[0].Query.Options["timeoutMs"])
		require.NoError(t, err)
		return (time.Duration(ms) * time.Millisecond).Round(time.Hour)
	}
	east.setting("pinot.broker.timeoutMs", "3600000")
	b.sync()
	assert.Equal(t, time.Hour, sent(countLogs))
	east.table(pinot.TableConfig{Name: "logs_OFFLINE", Timeout: 2 * time.Hour}, "s0")
	b.sync()
	assert.Equal(t, 2*time.Hour, sent(countLogs))
	assert.Equal(t, 3*time.Hour, sent("SET TIMEOUTMS=10800000; "+countLogs))

	east.bothDo(silent)
	reply, err := b.ask("SET timeoutMs=50; " + countLogs)
	require.Error(t, err)
	assert.Nil(t, reply.Columns)
	assert.Contains(t, []int{int(query.ServerSilent), int(query.BrokerTimeout)}, reply.Exceptions[0].Code)
}

func TestTLS(t *testing.T) {
	// This server lends its certificate, and its client the trust in it.
	lender := httptest.NewTLSServer(http.NotFoundHandler())
	defer lender.Close()
	trust := lender.Client().Transport.(*http.Transport).TLSClientConfig

	east := newSite(t, "east")
	east.a = east.server("a", &tls.Config{Certificates: lender.TLS.Certificates})
	assert.EqualValues(t, 40, east.broker(broker.WithTLS(trust)).count(countLogs))
	assert.Zero(t, east.b.Accepted(), "a server with no TLS port was reached in the clear")

	east.broker(broker.WithTLS(nil)).refuses(countLogs, query.SendFailed, "certificate")
}

func TestCloseEndsRunningQueriesAndRefusesLaterOnes(t *testing.T) {
	east := newSite(t, "east")
	east.bothDo(silent)
	b := east.broker()
	var running sync.WaitGroup
	running.Go(func() {
		_, err := b.ask(countLogs)
		assert.ErrorContains(t, err, "shutting down")
	})
	testenv.Eventually(t, func() bool { return len(east.requests()) > 0 }, "a request")
	require.NoError(t, b.Close())
	running.Wait()
	b.refuses(countLogs, query.Cancelled, "shutting down")
}

func TestNewRefusesBadOptions(t *testing.T) {
	router := newSite(t, "east").broker().router
	nobody := func(*http.Request) (string, error) { return "", nil }
	for _, opts := range [][]broker.Option{
		{broker.WithID("")},
		{broker.WithLogger(nil)},
		{broker.WithMemoryLimit(0, 1)},
		{broker.WithMemoryLimit(2, 1)},
		{broker.WithAuthenticator(nil)},
		{broker.WithAuthorizer(nil)},
		{broker.WithScatter(routing.WithRetries(-1))},
		{broker.WithAuthenticator(nobody), broker.WithoutCredentials()},
		{broker.WithCapability("f", noRevision)},
	} {
		_, err := broker.New(router, opts...)
		assert.ErrorIs(t, err, helix.ErrInvalid)
	}
	_, err := broker.New(nil)
	assert.ErrorIs(t, err, helix.ErrInvalid)
}

func TestASilentServersExceptionNamesTheTimeoutOnce(t *testing.T) {
	east := newSite(t, "east")
	b := east.broker()
	b.count(countLogs)
	east.bothDo(silent)
	reply, err := b.ask("SET timeoutMs=300; " + countLogs)
	requireFailure(t, reply, err, query.ServerSilent, "timeoutMs")
	assert.Len(t, reply.Exceptions, 3, "one for each server, and one for the segments")
}

func TestAnAnswerFromAReducedViewSaysSoAndWhatItLacks(t *testing.T) {
	s := newSite(t, "east")
	s.set("EXTERNALVIEW/logs_OFFLINE", "STRAND_REDUCED", "1:REPLICAS")
	b := s.broker()
	reply, err := b.ask(countLogs)
	require.NoError(t, err)
	assert.EqualValues(t, 40, onlyCell(t, reply))
	assert.Empty(t, reply.Exceptions)
	require.Len(t, reply.Clusters, 1)
	assert.ErrorIs(t, reply.Clusters[0].Err, helix.ErrTooLarge)
	assert.Contains(t, string(b.post(t, countLogs).Clusters), `"status":"stale","reason":"logs_OFFLINE: the view is`)

	s.write("EXTERNALVIEW/logs_OFFLINE", func(r *helix.Record) error {
		r.Simple["STRAND_REDUCED"] = "1:PARTITIONS"
		delete(r.Maps, "s2")
		return nil
	})
	require.NoError(t, b.local.Sync(t.Context()))
	posted := b.post(t, countLogs)
	assert.True(t, posted.PartialResult)
	require.Len(t, posted.Exceptions, 1)
	assert.Contains(t, posted.Exceptions[0].Message, "s2")
	assert.Contains(t, string(posted.Clusters), "leaves out whole partitions")
}
