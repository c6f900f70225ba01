package broker_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// A lateRouter lets a test act before the first description is taken.
type lateRouter struct {
	routing.Router
	first func(context.Context, *routing.Request)
}

func (l *lateRouter) Route(ctx context.Context, req routing.Request) (*routing.Plan, error) {
	if first := l.first; first != nil {
		l.first = nil
		first(ctx, &req)
	}
	return l.Router.Route(ctx, req)
}

func (f *front) late(first func(context.Context, *routing.Request), opts ...broker.Option) *front {
	b, err := broker.New(&lateRouter{Router: f.router, first: first}, opts...)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { require.NoError(f.t, b.Close()) })
	return &front{Broker: b, t: f.t}
}

func TestAClusterThatIsReadDuringAQueryHasItsSay(t *testing.T) {
	east, west := newSite(t, "east"), newSite(t, "west")
	west.limits(pinot.QuerySettings{MaxServerResponseBytes: 700})
	west.schema("logs", append([]pinot.Column{{Name: "zone", DataType: "STRING"}}, logColumns...)...)
	for site, member := range map[*site]string{east: "logs_OFFLINE", west: "secrets_OFFLINE"} {
		site.table(pinot.TableConfig{Name: "secrets_OFFLINE"}, "s0")
		site.schema("both", logColumns...)
		site.store(pinot.LogicalTablePath("both"), pinot.LogicalTable{Name: "both", Tables: []string{member}}.Apply)
	}
	b := east.joinedTo(west)
	withoutWest := func(_ context.Context, req *routing.Request) { req.Clusters = []string{"east"} }

	assert.EqualValues(t, 80, b.late(withoutWest).count(federated+countLogs))
	assert.Equal(t, "700", west.requests()[0].Query.Options["maxServerResponseSizeBytes"])

	b.late(withoutWest).refuses(federated+"SELECT * FROM logs", query.UnknownColumn, "zone")

	guarded := b.late(withoutWest, broker.WithAuthorizer(func(_ context.Context, _, table string) error {
		if table == "secrets" {
			return errors.New("not for guests")
		}
		return nil
	}))
	guarded.refuses(federated+`SELECT count(*) FROM "both"`, query.AccessDenied, "secrets")
	assert.Empty(t, west.requests())
}

func TestReadingATableDoesNotUseUpItsTimeout(t *testing.T) {
	const timeout = 500 * time.Millisecond
	east := newSite(t, "east")
	east.setting("pinot.broker.timeoutMs", "500")
	b := east.broker()
	b.count("SET timeoutMs=30000; " + countLogs)
	slowly := func(ctx context.Context, _ *routing.Request) { _ = concur.Sleep(ctx, timeout) }
	assert.EqualValues(t, 40, b.late(slowly).count(countLogs))
}

func TestAQueryThatIsPlannedAgainCountsOnceTowardAQuota(t *testing.T) {
	east, west := newSite(t, "east"), newSite(t, "west")
	east.limits(pinot.QuerySettings{QueriesPerSecond: 0.001})
	b := east.joinedTo(west).late(func(_ context.Context, req *routing.Request) { req.Federate = routing.Off })
	assert.EqualValues(t, 80, b.count(federated+countLogs))
}
