package federation_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

func TestFederationIsSwitchedPerRequestOrPerBroker(t *testing.T) {
	t.Parallel()
	east, west := logSite(t, "east"), logSite(t, "west")
	var planned []bool
	off := east.broker(remotes(west))
	note := func(c *routing.Coverage, err error) { planned = append(planned, c != nil && err == nil) }
	hooks := federation.WithHooks(federation.Hooks{Planned: note})
	on := east.broker(remotes(west), federation.WithFederateByDefault(), hooks)
	require.Equal(t, "east/a[s1]", off.show(routing.Request{Table: "logs"}))
	require.Equal(t, "east/a[s1] west/a[s1]", off.show(logs))
	require.Equal(t, "east/a[s1] west/a[s1]", on.show(routing.Request{Table: "logs"}))
	require.Equal(t, "east/a[s1]", on.show(routing.Request{Table: "logs", Federate: routing.Off}))
	require.Error(t, on.refusal(table("unknown")))
	require.Equal(t, []bool{true, false}, planned)
}

func TestRequestChoosesClusters(t *testing.T) {
	t.Parallel()
	b := logSite(t, "east").broker(remotes(logSite(t, "west"), logSite(t, "north")))
	plan := b.plan(only(logs, "west"))
	require.Equal(t, "west/a[s1]", showPlan(plan))
	require.Len(t, plan.Clusters, 1)
	require.ErrorIs(t, b.refusal(only(logs, "south")), helix.ErrInvalid)

	require.Equal(t, "west/a[s1]", b.show(only(routing.Request{Table: "logs"}, "west")), "naming a cluster federates")
	local := routing.Request{Table: "logs", Federate: routing.Off}
	require.Equal(t, "east/a[s1]", b.show(only(local, "east")))
	require.ErrorIs(t, b.refusal(only(local, "west")), helix.ErrInvalid)
}

func TestBadRequestIsNotAClustersFault(t *testing.T) {
	t.Parallel()
	west := logSite(t, "west")
	west.config(pinot.TableConfig{Name: "logs_OFFLINE", Pruners: []pinot.Pruner{pinot.PruneTime}})
	b := logSite(t, "east").broker(remotes(west))
	for _, req := range []routing.Request{
		table(""), table("a/b"), table("a.b.c"),
		with(logs, func(r *routing.Request) { r.Filter = routing.AtLeast(routing.TimeColumn, "yesterday") }),
	} {
		require.ErrorIs(t, b.refusal(req), helix.ErrInvalid)
		require.NotErrorIs(t, b.refusal(req), helix.ErrUnavailable)
	}
}

func TestLogicalTablesFederate(t *testing.T) {
	t.Parallel()
	east, west, north := newSite(t, "east"), newSite(t, "west"), newSite(t, "north")
	east.logical("all", "eu_OFFLINE", "us_OFFLINE")
	west.table("us_OFFLINE", "u1:a")
	west.schema("us", appColumn, tsColumn, pinot.Column{Name: "zip", DataType: "INT"})
	north.logical("all", "arctic_OFFLINE")
	north.table("arctic_OFFLINE", "n1:b")
	north.table("eu_OFFLINE", "unlisted:a")
	b := east.broker(remotes(west, north))
	require.Equal(t, "north/b[n1] west/a[u1]", b.show(table("ALL")), "a cluster's own definition holds there")
	require.Equal(t, "west/a[u1]", b.show(only(table("all"), "west")))

	definer := east.remote()
	definer.Alias = "definer"
	borrower := west.broker(federation.WithRemotes(definer))
	require.Equal(t, "east/a[u1]", borrower.show(table("all")), "from a broker that lacks the definition")

	west.schema("us", tsColumn)
	mismatch := b.comesToRefuse(table("all"), federation.ErrSchemaMismatch)
	require.ErrorContains(t, mismatch, `column "app" in cluster west`)
}

func TestPlainResourcesFederate(t *testing.T) {
	t.Parallel()
	east, west, north := newSite(t, "east"), newSite(t, "west"), newSite(t, "north")
	west.place("db", "db_0:b")
	north.disable("db")
	b := east.broker(remotes(west, north))
	online := with(table("db"), func(r *routing.Request) { r.State = helix.Online })
	require.Equal(t, "west/b[db_0] !north/db", b.show(online))
}

func TestUnassignedTableIsRefusedAndNotTakenForAbsent(t *testing.T) {
	t.Parallel()
	west := logSite(t, "west")
	west.table("traces_OFFLINE", "t1:a")
	b := logSite(t, "east").brokerWith([]routing.Option{routing.WithAssignedTables()}, remotes(west))
	require.ErrorIs(t, b.refusal(logs), routing.ErrNotAssigned)
	require.Equal(t, "west/a[t1]", b.show(table("traces")))
}

func TestHostsOfSecondariesAreRewritten(t *testing.T) {
	t.Parallel()
	west := newSite(t, "west")
	west.table("logs_OFFLINE", "s1:a,b")
	viaGateway := func(s routing.Server) string { return s.Host + ".via-" + s.Cluster }
	b := logSite(t, "east").broker(remotes(west), federation.WithHostRewrite(viaGateway))
	result, err := b.ask(logs, "a.west.via-west")
	require.NoError(t, err)
	require.Equal(t, []string{"a.east", "b.west.via-west"}, []string{result.Answers[0].Value, result.Answers[1].Value})
}

func TestSchemasMustAgreeOnTheColumnsUsed(t *testing.T) {
	t.Parallel()
	east, west := logSite(t, "east"), logSite(t, "west")
	b := east.broker(remotes(west))
	using := func(columns ...string) routing.Request {
		return with(logs, func(r *routing.Request) { r.Columns = columns })
	}
	require.NoError(t, b.refusal(logs))

	zoneColumn := pinot.Column{Name: "zone", DataType: "STRING"}
	west.schema("logs", pinot.Column{Name: "APP", DataType: "INT"}, tsColumn, zoneColumn)
	difference, _ := errors.AsType[federation.Difference](b.comesToRefuse(logs, federation.ErrSchemaMismatch))
	require.Equal(t, federation.Difference{Column: "zone", Cluster: "east", Detail: "is missing"}, difference)
	require.NoError(t, b.refusal(using("App", "ts", "$segmentName")))
	require.ErrorIs(t, b.refusal(using("nowhere")), federation.ErrSchemaMismatch)
	inZone := with(using("app"), func(r *routing.Request) { r.Filter = routing.Eq("zone", "1") })
	require.ErrorIs(t, b.refusal(inZone), federation.ErrSchemaMismatch)
	require.NoError(t, b.refusal(only(logs, "west")))
	require.NoError(t, b.refusal(routing.Request{Table: "logs"}))

	differences, err := b.Differences(t.Context(), "logs")
	require.NoError(t, err)
	require.Equal(t, []federation.Difference{difference}, differences)
	_, err = b.Differences(t.Context(), "unknown")
	require.ErrorIs(t, err, routing.ErrNoTable)

	east.schema("logs", appColumn, tsColumn, zoneColumn)
	b.reaches(logs, "east/a[s1] west/a[s1]")
}

func TestStagesUseWhatEachClusterHolds(t *testing.T) {
	t.Parallel()
	east, west, north := newSite(t, "east"), newSite(t, "west"), newSite(t, "north")
	east.partitioned("logs_OFFLINE")
	west.partitioned("logs_OFFLINE")
	west.partitioned("users_OFFLINE")
	north.partitioned("users_OFFLINE")
	north.disable("users_OFFLINE")
	b := east.broker(remotes(west, north))
	stages := func(req routing.Request, scans ...routing.Scan) (*routing.StagePlan, error) {
		return b.RouteStages(t.Context(), routing.StageRequest{Request: req, Scans: scans, JoinWithinClusters: true})
	}

	plan, err := stages(logs, routing.Scan{Table: "users"}, routing.Scan{Table: "logs"})
	require.NoError(t, err)
	require.Equal(t, "west/a[p0] west/b[p1] !north/users_OFFLINE", showPlan(plan.Leaves[0].Plan))
	require.Equal(t, "east/a[p0] east/b[p1] west/a[p0] west/b[p1]", showPlan(plan.Leaves[1].Plan))

	plan, err = stages(logs, colocated("users"), colocated("logs"))
	require.NoError(t, err)
	require.Equal(t, "0=east/a[] 1=east/b[] 2=west/a[p0] 3=west/b[p1]", showWorkers(plan.Leaves[0].Workers))
	require.Equal(t, "0=east/a[p0] 1=east/b[p1] 2=west/a[p0] 3=west/b[p1]", showWorkers(plan.Leaves[1].Workers))

	plan, err = stages(logs, routing.Scan{Table: "logs"}, routing.Scan{Table: "users", Replicated: true})
	require.NoError(t, err)
	require.Equal(t, "0=west/a[p0] 1=west/b[p1]", showWorkers(plan.Leaves[0].Workers))
	require.ErrorContains(t, plan.Check(), "cluster east is unavailable: it cannot join with replicated table users")

	_, err = stages(strictly, routing.Scan{Table: "logs"}, routing.Scan{Table: "users"})
	require.ErrorIs(t, err, routing.ErrTableDisabled)
	_, err = stages(logs, routing.Scan{Table: "logs"}, routing.Scan{Table: "unknown"})
	require.ErrorIs(t, err, routing.ErrNoTable)
	_, err = stages(logs, routing.Scan{Table: "logs", Columns: []string{"nowhere"}})
	require.ErrorIs(t, err, federation.ErrSchemaMismatch)
}

func TestExplainCoversEveryCluster(t *testing.T) {
	t.Parallel()
	west, mirror := newSite(t, "west"), logSite(t, "mirror").remote()
	west.table("logs_OFFLINE", "s1:a s2:b!")
	mirror.CopyOf = "east"
	b := logSite(t, "east").broker(remotes(west), federation.WithRemotes(mirror))
	explain := func(req routing.Request) *routing.Explanation {
		e, err := b.Explain(t.Context(), req)
		require.NoError(t, err)
		return e
	}
	e := explain(logs)
	require.Equal(t, b.show(logs), showPlan(e.Plan))
	var fates []string
	for _, s := range e.Segments {
		fates = append(fates, s.Cluster+"/"+s.Segment+" "+string(s.Fate))
	}
	require.Equal(t, []string{"east/s1 routed", "west/s1 routed", "west/s2 unavailable"}, fates)

	brief := explain(with(logs, func(r *routing.Request) { r.OmitSegments = true }))
	require.Empty(t, brief.Segments)
	for _, either := range []*routing.Explanation{e, brief} {
		require.Equal(t, 2, either.Count(routing.FateRouted))
		require.Equal(t, e.Segments[:2], slices.Collect(either.WithFate(routing.FateRouted, 0)))
		require.Equal(t, e.Segments[1:2], slices.Collect(either.WithFate(routing.FateRouted, 1)))
		require.Equal(t, e.Segments[2:], slices.Collect(either.WithFate(routing.FateUnavailable, 0)))
		require.Zero(t, either.Count("no such fate"))
	}

	for refusal, req := range map[error]routing.Request{
		routing.ErrSegmentUnavailable: strictly,
		capability.ErrUnmet:           gated,
		federation.ErrSchemaMismatch:  with(logs, func(r *routing.Request) { r.Columns = []string{"nowhere"} }),
	} {
		e := explain(req)
		require.Nil(t, e.Plan)
		require.ErrorIs(t, e.Refusal, refusal)
		require.NotEmpty(t, e.Segments)
	}
	_, err := b.Explain(t.Context(), table("unknown"))
	require.ErrorIs(t, err, routing.ErrNoTable)
}
