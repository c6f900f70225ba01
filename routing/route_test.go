package routing_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

type request = routing.Request

func TestSelectors(t *testing.T) {
	everywhere := placement{"s1": "a b c", "s2": "a b c", "s3": "a b c", "s4": "a b c"}
	oneLost := placement{"s1": "b c", "s2": "a b c", "s3": "a b c", "s4": "a b c"}
	var (
		group  = pinot.TableConfig{Selector: pinot.ReplicaGroup}
		strict = pinot.TableConfig{Selector: pinot.StrictReplicaGroup}
		upsert = pinot.TableConfig{Selector: pinot.ReplicaGroup, Upsert: true}
		fixed  = pinot.TableConfig{FixedReplica: new(true)}
	)
	for name, c := range map[string]struct {
		config   pinot.TableConfig
		external placement
		req      request
		want     string
	}{
		"balanced":               {req: request{ID: 1}, want: "a[s3] b[s1 s4] c[s2]"},
		"id modulo a billion":    {req: request{ID: 1_000_000_001}, want: "a[s3] b[s1 s4] c[s2]"},
		"no turn without server": {external: placement{"s1": "a b c", "s3": "a b c"}, want: "a[s1] b[s3] !s2 !s4"},
		"replica group":          {config: group, req: request{ID: 2}, want: "c[s1 s2 s3 s4]"},
		"two groups":             {config: group, req: request{ID: 2, ReplicaGroups: 2}, want: "a[s2 s4] c[s1 s3]"},
		"lax group":              {config: group, external: oneLost, want: "a[s2 s3 s4] b[s1]"},
		"strict group":           {config: strict, external: oneLost, want: "b[s1 s2 s3 s4]"},
		"upsert is strict":       {config: upsert, external: oneLost, want: "b[s1 s2 s3 s4]"},
		"strict loses all":       {config: strict, external: placement{"s1": "a b c"}, want: "!s1 !s2 !s3 !s4"},
		// "logs".hashCode() is 3327407, which is 2 modulo 3.
		"fixed by request": {req: request{ID: 1, FixedReplica: routing.On}, want: "c[s1 s2 s3 s4]"},
		"fixed by config":  {config: fixed, want: "c[s1 s2 s3 s4]"},
		"unfixed":          {config: fixed, req: request{FixedReplica: routing.Off}, want: "a[s1 s4] b[s2] c[s3]"},
		"custom":           {config: pinot.TableConfig{Selector: "byName"}, want: "a[s2] c[s1 s3 s4]"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "a", "b", "c")
			c.config.Name = "logs_OFFLINE"
			f.table(c.config, everywhere)
			if c.external != nil {
				f.external("logs_OFFLINE", c.external)
			}
			r := f.router(routing.WithSelector("byName", func(s routing.Selection) int {
				if s.Segment == "s2" {
					return s.Candidates.Len()
				}
				return s.Candidates.Len() - 1
			}))
			assert.Equal(t, c.want, r.show(c.req))
		})
	}
}

func TestMultiStageReplicaGroups(t *testing.T) {
	f := newFixture(t, "a", "b", "c", "d", "e")
	f.table(pinot.TableConfig{Name: "logs_OFFLINE", Selector: pinot.MultiStageReplicaGroup},
		placement{"s1": "a d", "s2": "a d", "s3": "b c", "stray": "e"})
	r := f.router()
	err := r.refusal(request{})
	assert.ErrorIs(t, err, helix.ErrBadRecord)
	assert.ErrorContains(t, err, "INSTANCE_PARTITIONS/logs_OFFLINE")

	partitions := pinot.InstancePartitions{{{id("a")}, {id("d")}}, {{id("c")}, {id("b")}}}
	f.property(pinot.InstancePartitionsPath("logs_OFFLINE"), partitions.Apply)
	assert.Equal(t, "a[s1 s2] c[s3] !stray", r.show(request{}))
	assert.Equal(t, "b[s3] d[s1 s2] !stray", r.show(request{ID: 1}))
	f.external("logs_OFFLINE", placement{"s1": "a d", "s2": "d", "s3": "b c", "stray": "e"})
	assert.Equal(t, "c[s3] d[s1 s2] !stray", r.show(request{}))
	f.external("logs_OFFLINE", placement{"s1": "a", "s2": "d", "s3": "b c", "stray": "e"})
	assert.ErrorIs(t, r.refusal(request{}), routing.ErrSegmentUnavailable)
}

func TestServersThatTakeNoQueries(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.logs(placement{"s1": "a b"})
	r := f.router()
	fields := []string{"HELIX_ENABLED=FALSE", "shutdownInProgress=True", "queriesDisabled=true", "HELIX_PORT=http"}
	for _, field := range fields {
		f.server("a", field)
		assert.Equal(t, "b[s1]", r.show(request{}), field)
		f.server("a")
		assert.Equal(t, "a[s1]", r.show(request{}), field)
	}
	f.zk.Put("/east/CONFIGS/PARTICIPANT/"+id("a"), []byte("{"))
	assert.Equal(t, "b[s1]", r.show(request{}))
	f.zk.Delete("/east/CONFIGS/PARTICIPANT/" + id("b"))
	assert.Equal(t, "!s1", r.show(request{}))
	assert.ErrorIs(t, r.refusal(request{Strict: true}), routing.ErrSegmentUnavailable)

	f.server("b", "HELIX_HOST=Server_moved", "grpcPort=8090", "queryServerPort=8421", "queryMailboxPort=8842", "pool=3")
	assert.Equal(t, routing.Server{
		Cluster:     "east",
		Instance:    id("b"),
		Host:        "moved",
		Port:        8098,
		GRPCPort:    8090,
		QueryPort:   8421,
		MailboxPort: 8842,
		Pool:        3,
	}, targets(r.plan(request{}))[0].Server)
}

func TestOnlyReplicasInBothViews(t *testing.T) {
	f := newFixture(t, "a", "b", "c")
	f.logs(placement{"moved": "b", "consuming": "b:CONSUMING", "gone": "a:OFFLINE", "failed": "a"})
	actual := placement{"moved": "a b", "consuming": "b", "gone": "a", "failed": "a:ERROR", "dropped": "c"}
	f.external("logs_OFFLINE", actual)
	assert.Equal(t, "b[consuming moved] !failed", f.router().show(request{}))
}

func TestLineageArrivesByWatch(t *testing.T) {
	f := newFixture(t, "a")
	f.logs(placement{"s1": "a", "s2": "a", "merged": "a"})
	r := f.router()
	for _, step := range []struct {
		state pinot.LineageState
		want  string
	}{
		{pinot.LineageInProgress, "a[s1 s2]"},
		{pinot.LineageCompleted, "a[merged]"},
		{pinot.LineageReverted, "a[s1 s2]"},
	} {
		lineage := pinot.Lineage{"1": {From: []string{"s1", "s2"}, To: []string{"merged"}, State: step.state}}
		f.property(pinot.LineagePath("logs_OFFLINE"), lineage.Apply)
		assert.Equal(t, step.want, r.show(request{}))
	}
}

func TestNames(t *testing.T) {
	f := newFixture(t, "a")
	f.table(pinot.TableConfig{Name: "Logs_OFFLINE"}, placement{"s1": "a"})
	f.table(pinot.TableConfig{Name: "db.logs_OFFLINE"}, placement{"s2": "a"})
	f.ideal("brokerResource", placement{"Logs_OFFLINE": "a"})
	r := f.router()
	for name, want := range map[string]string{
		"Logs":         "Logs_OFFLINE",
		"LOGS":         "Logs_OFFLINE",
		"logs_offline": "Logs_OFFLINE",
		"default.logs": "Logs_OFFLINE",
		"DB.Logs":      "db.logs_OFFLINE",
	} {
		assert.Equal(t, want, targets(r.plan(request{Table: name}))[0].Table, name)
	}
	for _, name := range []string{"other", "Logs_REALTIME", "brokerResource", "other.logs"} {
		assert.ErrorIs(t, r.refusal(request{Table: name}), routing.ErrNoTable, name)
	}
	for _, name := range []string{"a.b.c", "../x", "."} {
		assert.ErrorIs(t, r.refusal(request{Table: name}), helix.ErrInvalid, name)
	}
	assert.Equal(t, []string{"Logs_OFFLINE", "db.logs_OFFLINE"}, r.View().Tables())

	config := helix.NewRecord("east")
	config.Simple["enable.case.insensitive"] = "false"
	f.put("CONFIGS/CLUSTER/east", config)
	assert.ErrorIs(t, r.refusal(request{Table: "logs"}), routing.ErrNoTable)
	assert.Equal(t, "a[s1]", r.show(request{Table: "Logs"}))
}

func TestBrokenRecordSpoilsOnlyItsTable(t *testing.T) {
	for _, path := range []string{
		"IDEALSTATES/logs_OFFLINE", "EXTERNALVIEW/logs_OFFLINE", "PROPERTYSTORE/CONFIGS/TABLE/logs_OFFLINE",
		"PROPERTYSTORE/SCHEMAS/logs", "PROPERTYSTORE/SEGMENT_LINEAGE/logs_OFFLINE",
	} {
		t.Run(path, func(t *testing.T) {
			f := newFixture(t, "a")
			f.logs(placement{"s1": "a"})
			f.table(pinot.TableConfig{Name: "other_OFFLINE"}, placement{"s2": "a"})
			r := f.router(routing.WithAllTables())
			f.zk.Put("/east/"+path, []byte("not JSON"))
			err := r.refusal(request{})
			assert.ErrorIs(t, err, helix.ErrBadRecord)
			assert.ErrorContains(t, err, "/east/"+path)
			assert.Equal(t, "a[s2]", r.show(request{Table: "other"}))

			f.zk.Delete("/east/" + path)
			f.logs(placement{"s1": "a"})
			assert.Equal(t, "a[s1]", r.show(request{}))
		})
	}
}

func TestPruners(t *testing.T) {
	f := newFixture(t, "a")
	config := pinot.TableConfig{Name: "logs_OFFLINE", Partitioning: byApp}
	f.table(config, placement{"d1": "a", "d2": "a", "p1": "a", "p2": "a", "empty": "a", "corrupt": "a"})
	f.days("logs_OFFLINE", "d1", 10, 11)
	f.days("logs_OFFLINE", "d2", 12, 13)
	f.segment("logs_OFFLINE", inPartitions("p1", 1))
	f.segment("logs_OFFLINE", inPartitions("p2", 2, 3))
	f.segment("logs_OFFLINE", pinot.Segment{Name: "empty", Empty: true})
	f.zk.Put("/east/PROPERTYSTORE/SEGMENTS/logs_OFFLINE/corrupt", []byte("?"))
	r := f.router()
	unpruned := r.show(request{Filter: routing.Eq("ts", "10")})
	assert.Equal(t, "a[corrupt d1 d2 empty p1 p2]", unpruned, "pruners are opt-in")

	config.Pruners = []pinot.Pruner{pinot.PruneEmpty, pinot.PruneTime, pinot.PrunePartition}
	f.config(config)
	for _, c := range []struct {
		filter routing.Filter
		want   string
	}{
		{routing.Filter{}, "a[corrupt d1 d2 p1 p2] -1"},
		{routing.Greater("TS", "11"), "a[corrupt d2 p1 p2] -2"},
		{routing.Between(routing.TimeColumn, "11", "11"), "a[corrupt d1 p1 p2] -2"},
		{routing.In("ts", "13", "1"), "a[corrupt d2 p1 p2] -2"},
		{routing.Between("ts", "13", "12"), "-6"},
		{routing.Not(routing.And(routing.AtMost("ts", "11"), routing.Eq("other", "x"))), "a[corrupt d1 d2 p1 p2] -1"},
		{routing.Eq("app", "5"), "a[corrupt d1 d2 p1] -2"},
		{routing.And(routing.Eq("App", "7"), routing.Less("ts", "12")), "a[corrupt d1 p2] -3"},
		{routing.Or(routing.Eq("app", "7"), routing.Filter{}), "a[corrupt d1 d2 p1 p2] -1"},
	} {
		assert.Equal(t, c.want, r.show(request{Filter: c.filter}), c.filter.String())
	}
	f.days("logs_OFFLINE", "d1", 20, 21)
	moved := r.show(request{Filter: routing.Eq("ts", "20")})
	assert.Equal(t, "a[corrupt d1 p1 p2] -2", moved, "metadata arrives by watch")

	deep, wide := routing.Eq("app", "1"), routing.Eq("app", "1")
	for range routing.MaxFilterDepth {
		deep = routing.Not(deep)
	}
	for range routing.MaxFilterDepth - 2 {
		wide = routing.Or(wide, wide)
	}
	for _, bad := range []routing.Filter{routing.Eq(routing.TimeColumn, "noon"), routing.Eq("app", "web"), deep, wide} {
		assert.ErrorIs(t, r.refusal(request{Filter: bad}), helix.ErrInvalid, bad.String())
	}
}

func hybrid(f *fixture, raw string, pruners ...pinot.Pruner) {
	f.table(pinot.TableConfig{Name: raw + "_OFFLINE", Pruners: pruners}, placement{"o1": "a", "o2": "a"})
	f.days(raw+"_OFFLINE", "o1", 1, 9)
	f.days(raw+"_OFFLINE", "o2", 10, 10)
	f.table(pinot.TableConfig{Name: raw + "_REALTIME", Pruners: pruners}, placement{"r1": "b", "r2": "b:CONSUMING"})
	f.days(raw+"_REALTIME", "r1", 8, 9)
}

func TestHybrid(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.live("a")
	hybrid(f, "logs")
	hybrid(f, "pruned", pinot.PruneTime)
	r := f.router()
	assert.Equal(t, "a[o1 o2 <=9] b[r1 r2 >9]", r.show(request{}))
	assert.Equal(t, "a[o1 o2]", r.show(request{Table: "logs_OFFLINE"}))
	assert.Equal(t, "a[o1 <=9] b[r2 >9] -2", r.show(request{Table: "pruned"}))
	assert.Equal(t, "a[o1 o2]", r.show(request{Table: "pruned_OFFLINE"}))
	assert.Equal(t, "b[r2 >9] -3", r.show(request{Table: "pruned", Filter: routing.AtLeast("ts", "10")}))

	three := placement{"o1": "a", "o2": "a", "o3": "a"}
	f.days("logs_OFFLINE", "o3", 11, 11)
	f.ideal("logs_OFFLINE", three)
	assert.Equal(t, "a[o1 o2 o3? <=9] b[r1 r2 >9]", r.show(request{}), "a segment counts only once it is loaded")
	f.external("logs_OFFLINE", placement{"o1": "a", "o2": "a", "o3": "a:CONSUMING"})
	assert.Equal(t, "a[o1 o2 o3 <=9] b[r1 r2 >9]", r.show(request{}), "and ONLINE")
	f.external("logs_OFFLINE", three)
	assert.Equal(t, "a[o1 o2 o3 <=10] b[r1 r2 >10]", r.show(request{}))

	f.schema("logs", "1:HOURS:EPOCH")
	f.config(pinot.TableConfig{Name: "logs_OFFLINE", PushFrequency: "Hourly"})
	assert.Equal(t, "263", targets(r.plan(request{}))[0].TimeBound.Value)
	f.schema("logs", "SIMPLE_DATE_FORMAT|yyyyMMdd")
	f.ideal("logs_OFFLINE", three, "HYBRID_TABLE_TIME_BOUNDARY=259200001")
	realtime := targets(r.plan(request{}))[1]
	assert.Equal(t, &routing.TimeBound{Column: "ts", Op: ">", Value: "19700104"}, realtime.TimeBound)

	f.ideal("logs_OFFLINE", placement{})
	assert.Equal(t, "b[r1 r2]", r.show(request{}), "with no boundary, realtime alone")
	f.zk.Delete("/east/PROPERTYSTORE/SCHEMAS/logs")
	assert.ErrorIs(t, r.refusal(request{}), helix.ErrBadRecord)
}

func TestDisabledTables(t *testing.T) {
	f := newFixture(t, "a", "b")
	hybrid(f, "logs")
	f.ideal("logs_OFFLINE", placement{"o1": "a", "o2": "a"}, "HELIX_ENABLED=false")
	r := f.router()
	plan := r.plan(request{})
	assert.Equal(t, "b[r1 r2 >9]", show(targets(plan), &plan.Coverage))
	assert.Equal(t, []routing.TableName{{Cluster: "east", Table: "logs_OFFLINE"}}, plan.Disabled)
	assert.True(t, plan.Partial())
	assert.ErrorIs(t, r.refusal(request{Strict: true}), routing.ErrTableDisabled)
	assert.ErrorIs(t, r.refusal(request{Table: "logs_OFFLINE"}), routing.ErrTableDisabled)
}

func TestLogicalTables(t *testing.T) {
	f := newFixture(t, "a", "b", "c")
	hybrid(f, "logs")
	f.table(pinot.TableConfig{Name: "more_OFFLINE"}, placement{"m1": "c"})
	f.days("more_OFFLINE", "m1", 1, 5)
	all := pinot.LogicalTable{
		Name:           "All",
		Tables:         []string{"far_OFFLINE", "logs_OFFLINE", "logs_REALTIME", "more_OFFLINE"},
		RefOffline:     "logs_OFFLINE",
		RefRealtime:    "logs_REALTIME",
		BoundaryTables: []string{"logs_OFFLINE", "more_OFFLINE"},
	}
	f.property(pinot.LogicalTablePath("All"), all.Apply)
	r := f.router()
	assert.Equal(t, "a[o1 o2 <=4] b[r1 r2 >4] c[m1 <=4]", r.show(request{Table: "all"}))
	all.BoundaryTables = []string{"logs_OFFLINE"}
	f.property(pinot.LogicalTablePath("All"), all.Apply)
	assert.Equal(t, "a[o1 o2 <=9] b[r1 r2 >9] c[m1 <=9]", r.show(request{Table: "all"}))

	d, err := r.View().Describe(request{Table: "ALL"})
	require.NoError(t, err)
	assert.Equal(t, "All", d.Name)
	assert.Equal(t, all.Tables, d.Logical.Tables)
	assert.Len(t, d.Tables, 3)
	assert.Equal(t, "logs", d.Schema.Name)

	theirs := pinot.LogicalTable{Name: "theirs", Tables: []string{"more_OFFLINE", "far_OFFLINE"}}
	plan, err := r.View().Define(theirs).Route(request{Table: "Theirs"})
	require.NoError(t, err)
	assert.Equal(t, "c[m1]", show(targets(plan), &plan.Coverage))
}

func TestPlainResources(t *testing.T) {
	f := newFixture(t, "a", "b", "c")
	p := placement{
		"db_0":  "a:MASTER b:SLAVE c:SLAVE",
		"db_1":  "b:MASTER c:ERROR",
		"db_10": "c:SLAVE",
		"db_2":  "a:MASTER",
	}
	f.ideal("db", p)
	f.external("db", p)
	r := f.router(routing.WithKeyFunction(func(_, key string, _ int) int { return len(key) }))
	assert.ErrorIs(t, r.refusal(request{Table: "db"}), routing.ErrNoTable)
	assert.Equal(t, "a[db_0 db_2] b[db_1] !db_10", r.show(request{Table: "db", State: "MASTER"}))
	both := request{Table: "db", State: "SLAVE", Partitions: []string{"db_0"}, Keys: []string{"xyz"}}
	assert.Equal(t, "b[db_0] c[db_10] -2", r.show(both))
	assert.Equal(t, "b[db_1] -3", r.show(request{Table: "db", ID: 1, State: routing.AnyState, Keys: []string{"x"}}))
	assert.ErrorIs(t, r.refusal(request{Table: "db", State: "MASTER", Partitions: []string{"db_9"}}), helix.ErrInvalid)

	db, err := r.Resource(t.Context(), "db")
	require.NoError(t, err)
	assert.Equal(t, "db_2", db.Partition("xy"))
	assert.Equal(t, "b c", hosts(db.Lookup("", "SLAVE")))
	assert.Equal(t, "b", hosts(db.Replicas("db_1", "MASTER")))
	assert.Zero(t, db.Lookup("", "LEADER").Len()+db.Replicas("db_9", "MASTER").Len())

	f.server("b", "HELIX_ENABLED=false")
	require.NoError(t, r.Sync(t.Context()))
	db, err = r.Resource(t.Context(), "db")
	require.NoError(t, err)
	assert.Equal(t, "c", hosts(db.Lookup("", "SLAVE")))
	_, err = r.Resource(t.Context(), "nothing")
	assert.ErrorIs(t, err, routing.ErrNoTable)

	db, err = f.router().Resource(t.Context(), "db")
	require.NoError(t, err)
	number, err := pinot.Partitioning{Function: "Murmur3", Count: 4}.Partition("some key")
	require.NoError(t, err)
	assert.Equal(t, []string{"db_0", "db_1", "db_2", "db_10"}[number], db.Partition("some key"))
	assert.Zero(t, testing.AllocsPerRun(100, func() { db.Lookup("some key", "MASTER") }))
}

func TestAnExplanationNamesASegmentWhosePartitionsAreOutOfRange(t *testing.T) {
	f := newFixture(t, "a")
	f.table(pinot.TableConfig{
		Name:         "logs_OFFLINE",
		Pruners:      []pinot.Pruner{pinot.PrunePartition},
		Partitioning: map[string]pinot.Partitioning{"app": {Function: "Murmur", Count: 8}},
	}, placement{"sound": "a", "wide": "a"})
	for name, ranges := range map[string]string{"sound": "[0 7]", "wide": "[0 65534]"} {
		r := helix.NewRecord(name)
		r.Simple["segment.partition.metadata"] = `{"columnPartitionMap":{"app":` +
			`{"functionName":"Murmur","numPartitions":8,"partitionRanges":"` + ranges + `"}}}`
		f.put("PROPERTYSTORE/SEGMENTS/logs_OFFLINE/"+name, r)
	}
	e, err := f.router().Explain(t.Context(), request{Table: "logs", Filter: routing.Eq("app", "web")})
	require.NoError(t, err)
	require.Len(t, e.Segments, 2)
	assert.Empty(t, e.Segments[0].Reason)
	assert.Equal(t, routing.FateRouted, e.Segments[1].Fate)
	assert.Contains(t, e.Segments[1].Reason, "partitions of app are missing, out of range")
}

func TestExplain(t *testing.T) {
	f := newFixture(t, "a", "b", "c", "d")
	f.server("c", "queriesDisabled=true")
	f.table(pinot.TableConfig{Name: "logs_OFFLINE", Pruners: []pinot.Pruner{pinot.PruneTime}},
		placement{"kept": "a b c", "early": "a", "lost": "b", "off": "a:OFFLINE"})
	f.external("logs_OFFLINE", placement{"kept": "a b c d", "early": "a", "lost": "b:ERROR"})
	f.days("logs_OFFLINE", "early", 1, 2)
	r := f.router()
	req := request{Table: "logs", Filter: routing.Greater("ts", "2")}
	e, err := r.Explain(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, r.show(req), show(targets(e.Plan), &e.Plan.Coverage))
	name := func(segment string) routing.SegmentName {
		return routing.SegmentName{Cluster: "east", Table: "logs_OFFLINE", Segment: segment}
	}
	assert.Equal(t, []routing.SegmentFate{
		{SegmentName: name("early"), Fate: routing.FatePruned, Reason: "its times lie outside the filter's"},
		{SegmentName: name("kept"), Fate: routing.FateRouted, Instance: id("a"), PassedOver: []routing.PassedOver{
			{Instance: id("b"), Reason: "the selector chose another"},
			{Instance: id("c"), Reason: "its queries are disabled"},
			{Instance: id("d"), Reason: "it is absent in the ideal state"},
		}},
		{
			SegmentName: name("lost"),
			Fate:        routing.FateUnavailable,
			Reason:      "no replica can answer for it",
			PassedOver:  []routing.PassedOver{{Instance: id("b"), Reason: "it is ERROR in the external view"}},
		},
		{SegmentName: name("off"), Fate: routing.FateSkipped, Reason: "the ideal state wants it online nowhere"},
	}, e.Segments)

	req.Strict = true
	e, err = r.Explain(t.Context(), req)
	require.NoError(t, err)
	assert.Nil(t, e.Plan)
	assert.ErrorIs(t, e.Refusal, routing.ErrSegmentUnavailable)
	assert.Len(t, e.Segments, 4)
}

func TestFixedReplicaUsesTheWholeHash(t *testing.T) {
	f := newFixture(t, "a", "b", "c")
	f.table(pinot.TableConfig{Name: "airlineStats_OFFLINE"}, placement{"s1": "a b c"})
	fixed := request{Table: "airlineStats", FixedReplica: routing.On}
	assert.Equal(t, "c[s1]", f.router().show(fixed), "1494898433 modulo 3")
}

func TestOnlyFalseDisablesAServer(t *testing.T) {
	f := newFixture(t)
	f.server("a", "HELIX_ENABLED=FALSE")
	f.server("b", "HELIX_ENABLED=yes")
	f.logs(placement{"s1": "a b"})
	assert.Equal(t, "b[s1]", f.router().show(request{}))
}
