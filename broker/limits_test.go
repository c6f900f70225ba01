package broker_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker"
	"github.com/strand/strand/broker/internal/datatable/datatabletest"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/wire"
	"github.com/strand/strand/pinot"
)

const script = `groovy('{"returnType":"INT","isSingleValue":true}', 'arg0', userId)`

func TestGroovyIsRefusedWhereverItStands(t *testing.T) {
	east := newSite(t, "east")
	b := east.broker()
	for _, sql := range []string{
		"SELECT " + script + " FROM logs",
		"SELECT " + strings.Replace(script, "groovy", "GROO_VY", 1) + " FROM logs",
		countLogs + " WHERE abs(" + script + ") > 1",
		countLogs + " GROUP BY " + script,
		"SELECT app FROM logs ORDER BY " + script,
		"SELECT app, count(*) FROM logs GROUP BY app HAVING sum(" + script + ") > 1",
		"SELECT count(*) FILTER (WHERE " + script + " = 1) FROM logs",
		"SET useMultistageEngine=true; SELECT " + script + " FROM logs",
		"EXPLAIN PLAN FOR SELECT " + script + " FROM logs",
	} {
		b.refuses(sql, query.Invalid, "groovy is disabled")
	}
	assert.Empty(t, east.requests())
}

func TestGroovyRunsOnlyWhereEveryClusterAllowsIt(t *testing.T) {
	const sql = countLogs + " WHERE " + script + " = 1"
	east, west := newSite(t, "east"), newSite(t, "west")
	east.setting("pinot.broker.disable.query.groovy", "false")
	b := east.joinedTo(west)
	assert.EqualValues(t, 40, b.count(sql))
	b.refuses(federated+sql, query.Invalid, "groovy is disabled")

	west.limits(pinot.QuerySettings{Groovy: new(true)})
	assert.EqualValues(t, 80, east.joinedTo(west).count(federated+sql))

	east.limits(pinot.QuerySettings{Groovy: new(false)})
	b.sync()
	b.refuses(sql, query.Invalid, "groovy is disabled")
}

func TestSizeLimitsReachTheServers(t *testing.T) {
	east := newSite(t, "east")
	b := east.broker()
	sent := func(prefix string) string {
		b.sync()
		b.count(prefix + countLogs)
		requests := east.requests()
		require.Len(t, requests, 2)
		return requests[0].Query.Options["maxServerResponseSizeBytes"]
	}
	assert.Empty(t, sent(""))
	east.setting("pinot.broker.max.server.response.size.bytes", "1K")
	assert.Equal(t, "1024", sent(""))
	east.limits(pinot.QuerySettings{MaxResponseBytes: 5000})
	assert.Equal(t, "2500", sent(""))
	east.limits(pinot.QuerySettings{MaxServerResponseBytes: 700})
	assert.Equal(t, "700", sent(""))
	assert.Equal(t, "300", sent("SET maxQueryResponseSizeBytes=600; "))
}

func TestTheClustersLimitsOnRows(t *testing.T) {
	east := newSite(t, "east")
	east.bothDo(apps(1))
	east.setting("pinot.broker.default.query.limit", "77")
	east.setting("pinot.broker.query.response.limit", "100")
	b := east.broker()
	sent := func(sql string) int {
		_, err := b.ask(sql)
		require.NoError(t, err)
		return east.requests()[0].Query.Limit
	}
	assert.Equal(t, 77, sent("SELECT app FROM logs"))
	assert.Equal(t, 10, sent("SELECT app FROM logs LIMIT 10"))
	b.refuses("SELECT app FROM logs LIMIT 101", query.Invalid, "100")

	east.setting("pinot.broker.enable.query.limit.override", "true")
	b.sync()
	assert.Equal(t, 100, sent("SELECT app FROM logs LIMIT 101"))
}

// apps answers with rows of one column of 100 bytes.
func apps(rows int) func(context.Context, wire.Request) []byte {
	reply := datatabletest.Reply{Columns: []query.Column{{Name: "app", Type: query.String}}}
	for range rows {
		reply.Rows = append(reply.Rows, []query.Value{query.StringValue(strings.Repeat("x", 100))})
	}
	return func(context.Context, wire.Request) []byte { return reply.Bytes() }
}

func TestAQueryPastTheMemoryLimitFailsAndGivesItsMemoryBack(t *testing.T) {
	east := newSite(t, "east")
	b := east.broker(broker.WithMemoryLimit(200_000, 200_000))
	for range 3 {
		east.bothDo(apps(60_000))
		b.refuses("SELECT app FROM logs LIMIT 1", query.OverResourceLimit, "fewer rows")
		// These replies fit, and the rows made of them do not.
		east.bothDo(apps(10_000))
		b.refuses("SELECT app FROM logs LIMIT 20000", query.OverResourceLimit, "200000 bytes")
		reply, err := b.ask("SELECT app FROM logs LIMIT 5")
		require.NoError(t, err)
		assert.Len(t, reply.Rows, 5)
	}
}

func TestAQuotaRefusesBeforeServersAreAsked(t *testing.T) {
	east := newSite(t, "east")
	east.limits(pinot.QuerySettings{QueriesPerSecond: 0.001})
	b := east.broker()
	b.count(countLogs)
	east.requests()
	b.refuses("SELECT count(*) FROM LOGS_OFFLINE", query.OverQuota, "logs_OFFLINE")
	assert.Empty(t, east.requests())
}

func TestSQLPastItsLimitsIsRefused(t *testing.T) {
	b := newSite(t, "east").broker()
	b.refuses(countLogs+strings.Repeat(" ", 1<<20), query.BadSQL, "the limit is 1048576")
	b.refuses(countLogs+" WHERE "+strings.Repeat("(", 100_000), query.BadSQL, "deep")
}

func TestEveryTableIsAuthorizedUnderItsStoredName(t *testing.T) {
	east := newSite(t, "east")
	east.table(pinot.TableConfig{Name: "Secrets_OFFLINE"}, "s0")
	east.table(pinot.TableConfig{Name: "hr.logs_OFFLINE"}, "s0")
	east.schema("all", logColumns...)
	members := pinot.LogicalTable{Name: "all", Tables: []string{"Secrets_OFFLINE", "logs_OFFLINE"}}
	east.store(pinot.LogicalTablePath("all"), members.Apply)
	java := east.javaBroker("Broker_j_1", javaAnswer, "logs_OFFLINE", "Secrets_OFFLINE", "hr.logs_OFFLINE")
	b := east.broker(broker.WithAuthorizer(func(_ context.Context, user, table string) error {
		if user == "" && (table == "Secrets" || table == "hr.logs" || table == "nosuch") {
			return errors.New("not for guests")
		}
		return nil
	}))

	for _, sql := range []string{
		"SELECT count(*) FROM secrets",
		"SELECT nosuchcolumn FROM default.SECRETS_offline",
		"SELECT count(*) FROM nosuch",
		`SELECT count(*) FROM "all"`,
		"SELECT count(*) FROM HR.logs",
		"SELECT lookUp('secrets', 'app', 'userId', userId) FROM logs",
		"SELECT count(*) FROM logs WHERE IN_SUBQUERY(userId, 'SELECT id_set(userId) FROM secrets') = 1",
		"SET useMultistageEngine=true; SELECT 1 FROM logs JOIN secrets USING (app)",
		"SET useMultistageEngine=true; SET database='hr'; SELECT count(*) FROM logs",
	} {
		b.refuses(sql, query.AccessDenied, "not for guests")
	}
	reply, err := b.Query(t.Context(), broker.Request{SQL: countLogs, Database: "hr"})
	requireFailure(t, reply, err, query.AccessDenied, "hr.logs")
	// Servers look this table up outside the request's database.
	east.table(pinot.TableConfig{Name: "sales.logs_OFFLINE"}, "s0")
	east.table(pinot.TableConfig{Name: "sales.Secrets_OFFLINE"}, "s0")
	b.sync()
	for _, prefix := range []string{"", multiStage} {
		sql := prefix + "SELECT lookUp('Secrets', 'app', 'userId', userId) FROM logs"
		reply, err = b.Query(t.Context(), broker.Request{SQL: sql, Database: "sales"})
		requireFailure(t, reply, err, query.AccessDenied, "Secrets")
	}
	assert.Empty(t, east.requests())
	assert.Empty(t, java.received())

	assert.EqualValues(t, 40, b.count(countLogs))
	reply, err = b.Query(t.Context(), broker.Request{SQL: `SELECT count(*) FROM "all"`, User: "admin"})
	require.NoError(t, err)
	assert.EqualValues(t, 50, onlyCell(t, reply))
}

func TestTheCodesOfQueriesThatReachNoServer(t *testing.T) {
	east := newSite(t, "east")
	east.table(pinot.TableConfig{Name: "off_OFFLINE"}, "s0")
	east.set("IDEALSTATES/off_OFFLINE", "HELIX_ENABLED", "false")
	b := east.broker()
	b.refuses("SELECT FROM", query.BadSQL)
	b.refuses("INSERT INTO logs FROM FILE 's3://b/'", query.BadSQL)
	b.refuses("SELECT app FROM nosuch", query.NoTable, "nosuch")
	b.refuses("SELECT app FROM off", query.TableDisabled)
	b.refuses("SELECT nosuch FROM logs", query.UnknownColumn, "nosuch")
	b.refuses("SELECT app", query.Invalid, "FROM")
	b.refuses("SET timeoutMs=0; "+countLogs, query.Invalid, "timeoutMs")
	b.refuses("SET getCursor=true; "+countLogs, query.Invalid, "cursors")
	reply, err := b.Query(t.Context(), broker.Request{SQL: "SELECT app FROM a.logs", Database: "b"})
	requireFailure(t, reply, err, query.Invalid, "database")
	assert.EqualValues(t, 1, b.count("SELECT 1 FROM nosuch"))
	assert.Empty(t, east.requests())
}

func TestLongSQLCountsTowardTheMemoryOfAllQueries(t *testing.T) {
	east := newSite(t, "east")
	long := countLogs + " WHERE userId IN (" + strings.Repeat("1,", 50_000) + "1)"
	east.broker(broker.WithMemoryLimit(1<<20, 1<<20)).refuses(long, query.OverResourceLimit, "SQL")
	assert.Empty(t, east.requests())

	b := east.broker(broker.WithMemoryLimit(1<<20, 10<<20))
	for range 3 {
		assert.EqualValues(t, 40, b.count(long))
	}
}

func TestAMergeThatOutlastsTheTimeoutIsEnded(t *testing.T) {
	t.Parallel()
	east := newSite(t, "east")
	groups := datatabletest.Reply{Columns: []query.Column{{Type: query.Int}, {Type: query.Long}}}
	for user := range int32(10_000) {
		groups.Rows = append(groups.Rows, []query.Value{query.IntValue(user), query.LongValue(2)})
	}
	east.bothDo(func(_ context.Context, r wire.Request) []byte {
		reply := groups
		reply.Stats.SegmentsQueried = int64(r.Segments.Len())
		return reply.Bytes()
	})
	b := east.broker()
	const counts = "SELECT userId, count(*) FROM logs GROUP BY userId"
	_, err := b.ask(counts)
	require.NoError(t, err)

	// Fifty million logarithms take tens of seconds.
	laborious := "coalesce(0" + strings.Repeat(", ln(userId)", 5000) + ")"
	b.refuses("SET timeoutMs=1000; "+counts+" ORDER BY "+laborious, query.BrokerTimeout, "merge")
}
