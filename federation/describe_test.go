package federation_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

var describeLogs = routing.Request{Table: "logs", Federate: routing.On, DescribeOnly: true}

func described(plan *routing.Plan) (clusters []string) {
	for _, d := range plan.Descriptions {
		clusters = append(clusters, d.Cluster)
	}
	return clusters
}

func TestDescribeOnly(t *testing.T) {
	t.Parallel()
	alpha, empty, spare := logSite(t, "alpha"), newSite(t, "empty"), logSite(t, "spare")
	alpha.schema("logs", tsColumn)
	const javaBroker = "Broker_java_8099"
	alpha.write("CONFIGS/PARTICIPANT/"+javaBroker, pinot.Address{Host: "java", Port: 8099}.Apply)
	alpha.write("LIVEINSTANCES/"+javaBroker, func(*helix.Record) error { return nil })
	alpha.write("EXTERNALVIEW/"+pinot.BrokerResource, func(r *helix.Record) error {
		r.SetEntry("logs_OFFLINE", javaBroker, helix.Online)
		return nil
	})
	copied := spare.remote()
	copied.CopyOf = "east"
	planned := 0
	b := logSite(t, "east").broker(
		federation.WithRemotes(alpha.remote(), empty.remote(), copied),
		federation.WithHostRewrite(func(s routing.Server) string { return s.Host + "." + s.Cluster }),
		federation.WithHooks(federation.Hooks{Planned: func(*routing.Coverage, error) { planned++ }}),
	)

	plan := b.plan(describeLogs)
	assert.Zero(t, plan.Targets.Len())
	assert.True(t, plan.Federated)
	require.Equal(t, []string{"east", "alpha", "spare"}, described(plan))
	assert.Equal(t, "java.alpha", plan.Descriptions[1].Brokers[0].Host)
	assert.Equal(t, []string{"alpha"}, described(b.plan(only(describeLogs, "alpha"))))
	assert.ErrorIs(t, b.refusal(with(describeLogs, func(r *routing.Request) { r.Table = "none" })), routing.ErrNoTable)

	tableless := b.plan(with(describeLogs, func(r *routing.Request) { r.Table = "" }))
	assert.Equal(t, []string{"east"}, described(tableless))
	assert.True(t, tableless.Federated)
	assert.Zero(t, planned)

	whole := b.plan(with(logs, func(r *routing.Request) { r.ExactColumns = true }))
	assert.Equal(t, whole.Clusters, plan.Clusters)
	assert.True(t, whole.Federated)
	assert.False(t, b.plan(only(describeLogs, "east")).Federated)
	assert.False(t, b.plan(routing.Request{Table: "logs", DescribeOnly: true}).Federated)
	assert.False(t, logSite(t, "east").broker().plan(logs).Federated)
}

func TestExactColumns(t *testing.T) {
	t.Parallel()
	west := logSite(t, "west")
	more := pinot.Column{Name: "more", DataType: "INT"}
	west.schema("logs", pinot.Column{Name: "App", DataType: "INT"}, tsColumn, more)
	b := logSite(t, "east").broker(remotes(west))
	using := func(columns ...string) routing.Request {
		return routing.Request{Table: "logs", Federate: routing.On, ExactColumns: true, Columns: columns}
	}
	assert.ErrorIs(t, b.refusal(logs), federation.ErrSchemaMismatch)
	assert.NoError(t, b.refusal(using()))
	assert.NoError(t, b.refusal(using("ts", "$segmentName")))
	assert.ErrorContains(t, b.refusal(using("more")), `column "more" in cluster east is missing`)
	assert.ErrorContains(t, b.refusal(using("app")), `column "app" in cluster west is spelt "App"`)
	assert.ErrorContains(t, b.refusal(using("TS")), `column "TS" in cluster east is spelt "ts"`)
	assert.NoError(t, b.refusal(with(logs, func(r *routing.Request) { r.Columns = []string{"app"} })))
}

func TestOneTimeBoundaryNeedsOneTimeFormat(t *testing.T) {
	t.Parallel()
	east, west := newSite(t, "east"), newSite(t, "west")
	east.table("mine_OFFLINE", "s1:a")
	east.logical("all", "mine_OFFLINE", "old_OFFLINE", "new_REALTIME")
	west.days("old_OFFLINE", "s1", 1, 9)
	west.table("old_OFFLINE", "s1:a")
	west.table("new_REALTIME", "s2:a")
	b := east.broker(remotes(west))
	count := routing.Request{Table: "all", Federate: routing.On, ExactColumns: true}
	assert.Equal(t, "east/a[s1] west/a[s2 >8] west/a[s1 <=8]", b.show(count))

	inHours := tsColumn
	inHours.Format = "1:HOURS:EPOCH"
	west.schema("new", appColumn, inHours)
	assert.ErrorContains(t, b.comesToRefuse(count, federation.ErrSchemaMismatch), `column "ts" in cluster west`)
}
