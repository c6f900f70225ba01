package routing_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// push adds the segment "new" on some servers, to a table whose segment "old" is on z.
func (f *fixture) push(servers string) {
	f.segment("logs_OFFLINE", pinot.Segment{Name: "new", Pushed: time.Now().UnixMilli()})
	f.ideal("logs_OFFLINE", placement{"old": "z", "new": servers})
	f.nextMillisecond()
}

// loaded sets the replicas of "new" in the external view.
func (f *fixture) loaded(replicas string) {
	f.external("logs_OFFLINE", placement{"old": "z", "new": replicas})
}

// nextMillisecond makes ZooKeeper date what follows later than what came before.
func (f *fixture) nextMillisecond() {
	before := time.Now().UnixMilli()
	require.Eventually(f.t, func() bool { return time.Now().UnixMilli() > before }, patience, tick)
}

func (f *fixture) edit(server string, edit instanceconfig.Edit) {
	require.NoError(f.t, instanceconfig.Update(f.t.Context(), f.cluster, id(server), edit))
}

// newGraceFixture has the live servers a, b and z, and a router that has built the table.
func newGraceFixture(t *testing.T) (*fixture, router) {
	f := newFixture(t, "a", "b", "z")
	f.live("a", "b", "z")
	f.table(grouped, placement{"old": "z"})
	return f, f.router(routing.WithTables("logs"))
}

// Each event befalls the only server of a segment that it is loading. Routers
// must agree on what follows, whether they saw it all or start only afterwards.
func TestOnlyAFirstLoadOnALiveServerIsSpared(t *testing.T) {
	for name, befall := range map[string]func(f *fixture){
		"dies while loading": func(f *fixture) { f.kill("a") },
		"dies after serving": func(f *fixture) {
			f.loaded("a")
			f.kill("a")
			f.loaded("")
		},
		"restarts after serving": func(f *fixture) {
			f.loaded("a")
			f.kill("a")
			f.live("a")
			f.loaded("a:OFFLINE")
		},
		"is enabled again after serving": func(f *fixture) {
			f.loaded("a")
			f.operation("a", instanceconfig.Disable)
			f.loaded("a:OFFLINE")
			f.operation("a", instanceconfig.Enable)
		},
		"is disabled":    func(f *fixture) { f.operation("a", instanceconfig.Disable) },
		"is evacuated":   func(f *fixture) { f.operation("a", instanceconfig.Evacuate) },
		"is not serving": func(f *fixture) { f.server("a", "shutdownInProgress=true") },
		"has the partition disabled": func(f *fixture) {
			f.edit("a", instanceconfig.DisablePartitions("logs_OFFLINE", "new"))
		},
		"fails to load": func(f *fixture) { f.loaded("a:ERROR") },
		"is frozen": func(f *fixture) {
			frozen := helix.NewRecord(id("a"))
			frozen.Simple["STATUS"] = "FROZEN"
			f.put("LIVEINSTANCES/"+id("a"), frozen)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, r := newGraceFixture(t)
			f.push("a")
			for _, r := range []router{r, f.router()} {
				plan := r.plan(request{Strict: true})
				assert.Equal(t, "z[old]", show(targets(plan), &plan.Coverage))
				assert.Equal(t, []string{"new"}, loading(&plan.Coverage))
				assert.False(t, plan.Partial())
			}

			befall(f)
			for _, r := range []router{r, f.router()} {
				plan := r.plan(request{})
				assert.Equal(t, "z[old] !new", show(targets(plan), &plan.Coverage))
				assert.Empty(t, loading(&plan.Coverage))
				assert.True(t, scatter(t, plan, nil).Partial())
				assert.ErrorIs(t, r.refusal(request{Strict: true}), routing.ErrSegmentUnavailable)
			}
		})
	}
}

func TestSegmentPushedToADeadServerIsUnavailable(t *testing.T) {
	f, r := newGraceFixture(t)
	f.kill("a")
	f.push("a")
	assert.Equal(t, "z[old] !new", r.show(request{}))
	f.live("a")
	assert.Equal(t, "z[old] !new", r.show(request{}), "once old, it stays old")
	f.loaded("a")
	assert.Equal(t, "a[new] z[old]", r.show(request{}))
}

func TestDeadReplicaIsNoCandidateForANewSegment(t *testing.T) {
	f, r := newGraceFixture(t)
	f.kill("a")
	f.push("a b")
	assert.Equal(t, []string{"new"}, loading(&r.plan(request{}).Coverage), "b is loading it")
	f.loaded("b")
	for id := range uint64(2) {
		assert.Equal(t, "b[new] z[old]", r.show(request{ID: id}))
	}
}

// Enabling a partition leaves no trace, so only a router that saw it disabled can tell.
func TestPartitionThatIsEnabledAgainIsNotSpared(t *testing.T) {
	f, r := newGraceFixture(t)
	f.push("a")
	f.edit("a", instanceconfig.DisablePartitions("logs_OFFLINE", "new"))
	require.NoError(t, r.Sync(t.Context()))
	f.edit("a", instanceconfig.EnablePartitions("logs_OFFLINE", "new"))
	assert.Equal(t, "z[old] !new", r.show(request{}))
}

func TestUnrelatedEditOfALoaderLeavesTheGrace(t *testing.T) {
	f, r := newGraceFixture(t)
	f.push("a")
	f.edit("a", instanceconfig.Field("owner", "storage"))
	for _, r := range []router{r, f.router()} {
		assert.Equal(t, []string{"new"}, loading(&r.plan(request{Strict: true}).Coverage))
	}
}

func TestSecondLoadInOneSessionIsNotSpared(t *testing.T) {
	for _, first := range []string{"a", "a:ERROR"} {
		f, r := newGraceFixture(t)
		f.push("a b")
		f.loaded(first)
		require.NoError(t, r.Sync(t.Context()))
		f.loaded("a:OFFLINE")
		assert.Equal(t, []string{"new"}, loading(&r.plan(request{}).Coverage), "b is loading it")
		f.loaded("a:OFFLINE b:ERROR")
		assert.Equal(t, "z[old] !new", r.show(request{}), first)
	}
}

func TestStrictGroupLeavesAServerThatLostANewSegment(t *testing.T) {
	f := newFixture(t, "a", "b", "c")
	f.live("a", "b", "c")
	strict := pinot.TableConfig{Name: "logs_OFFLINE", Selector: pinot.StrictReplicaGroup}
	f.table(strict, placement{"old": "a b c"})
	r := f.router(routing.WithTables("logs"))
	f.segment(strict.Name, pinot.Segment{Name: "new"})
	f.ideal(strict.Name, placement{"old": "a b c", "new": "a b c"})
	f.external(strict.Name, placement{"old": "a b c", "new": "a b"})
	assert.Equal(t, "a[new old]", r.show(request{}))

	f.nextMillisecond()
	f.kill("a")
	f.live("a")
	f.external(strict.Name, placement{"old": "a b c", "new": "b"})
	assert.Equal(t, "b[new old]", r.show(request{ID: 0}))
	assert.Equal(t, "c[old new?]", r.show(request{ID: 1}))

	f.kill("c")
	assert.Equal(t, "b[new old]", r.show(request{ID: 1}))
}

func TestSparedSegmentsAreListedEverywhere(t *testing.T) {
	f, r := newGraceFixture(t)
	f.config(pinot.TableConfig{Name: "logs_OFFLINE", Selector: pinot.ReplicaGroup, Pruners: byTime})
	f.days("logs_OFFLINE", "late", 9, 9)
	f.ideal("logs_OFFLINE", placement{"old": "z", "alone": "a", "beside": "z", "late": "a"})
	req := request{Table: "logs", Filter: routing.Less("ts", "9")}
	want := []string{"alone", "beside"}

	plan := r.plan(req)
	assert.Equal(t, "z[old beside?] -1", show(targets(plan), &plan.Coverage))
	assert.Equal(t, want, loading(&plan.Coverage))
	assert.Equal(t, want, loading(&scatter(t, plan, nil).Coverage))

	data, err := json.Marshal(plan)
	require.NoError(t, err)
	assert.Contains(t, string(data), `"loading":[{"cluster":"east","table":"logs_OFFLINE","segment":"alone"},`)
	var read routing.Plan
	require.NoError(t, json.Unmarshal(data, &read))
	assert.Equal(t, plan.Loading, read.Loading)

	stages, err := r.RouteStages(t.Context(), routing.StageRequest{Request: req})
	require.NoError(t, err)
	assert.Equal(t, want, loading(&stages.Coverage))
	assert.Equal(t, want, loading(&routing.MergeStages(stages).Leaves[0].Plan.Coverage))

	west, err := r.View().As(routing.Member{Name: "west"}).Route(req)
	require.NoError(t, err)
	merged := routing.Merge(west, plan)
	assert.Equal(t, append(plan.Loading, west.Loading...), merged.Loading)
	assert.Equal(t, merged.Loading, scatter(t, merged, nil).Loading)

	e, err := r.Explain(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, want, loading(&e.Plan.Coverage))
	assert.Equal(t, routing.FateSkipped, e.Segments[0].Fate)
	assert.Equal(t, routing.FateOptional, e.Segments[1].Fate)

	f.kill("a")
	require.NoError(t, r.Sync(t.Context()))
	e, err = r.Explain(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, routing.FateUnavailable, e.Segments[0].Fate)
	assert.Equal(t, "it is absent in the external view, and not live", e.Segments[0].PassedOver[0].Reason)
}

func TestDeferredSegmentOfAColocatedJoinIsListed(t *testing.T) {
	f := newFixture(t, "a")
	f.live("a")
	f.table(pinot.TableConfig{Name: "logs_OFFLINE", Partitioning: byApp}, placement{"old": "a"})
	f.segment("logs_OFFLINE", inPartitions("old", 1))
	f.segment("logs_OFFLINE", inPartitions("new", 1))
	r := f.router(routing.WithTables("logs"))
	f.ideal("logs_OFFLINE", placement{"old": "a", "new": "a"})
	plan, err := r.stages(routing.StageRequest{
		Scans:             []routing.Scan{{Table: "logs", PartitionKey: "app"}},
		PartitionFunction: "Modulo",
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"new"}, loading(&plan.Coverage))
}

func TestReplicatedScanListsTheSegmentsThatNoServerHas(t *testing.T) {
	f, r := newGraceFixture(t)
	f.push("a")
	req := routing.StageRequest{Scans: []routing.Scan{{Table: "logs", Replicated: true}}}
	plan, err := r.stages(req)
	require.NoError(t, err)
	assert.Equal(t, []string{"new"}, loading(&plan.Coverage))
	assert.False(t, plan.Partial())

	f.kill("a")
	plan, err = r.stages(req)
	require.NoError(t, err)
	assert.Equal(t, "[old] !new", show(plan.Leaves[0].Replicated, &plan.Coverage))
	req.Strict = true
	_, err = r.stages(req)
	assert.ErrorIs(t, err, routing.ErrSegmentUnavailable)
}

// A segment that a plan required is never spared afterwards, though it is still new.
func TestRetryDoesNotSpareASegmentThatWasRequired(t *testing.T) {
	f, r := newGraceFixture(t)
	f.push("a b")
	f.loaded("a")
	plan := r.plan(request{})
	require.Equal(t, "a[new] z[old]", show(targets(plan), &plan.Coverage))
	for _, failure := range []behave{dead, lacking("new")} {
		result := scatter(t, plan, fleet{"a": failure})
		assert.Equal(t, "z[old] !new", showResult(result))
		assert.Empty(t, result.Loading)
	}
}

func TestLivenessRebuildsOnlyTablesWithANewSegment(t *testing.T) {
	f := newFixture(t, "a")
	f.live("a")
	f.logs(placement{"old": "a"})
	f.table(pinot.TableConfig{Name: "settled_OFFLINE"}, placement{"old": "a"})
	rebuilds := &rebuildLog{}
	r := f.router(routing.WithAllTables(), rebuilds.hook())
	f.ideal("logs_OFFLINE", placement{"old": "a", "new": "a"})
	assert.Equal(t, []string{"logs_OFFLINE"}, rebuilds.after(r, func() { f.kill("a") }))
	assert.Empty(t, rebuilds.after(r, func() { f.live("a") }))
}

func TestNewSegmentHasGraceUntilAllReplicasFail(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.live("a", "b")
	f.logs(placement{"old": "b"})
	r := f.router()
	require.Equal(t, "b[old]", r.show(request{}))

	f.ideal("logs_OFFLINE", placement{"old": "b", "new": "a b"})
	assert.Equal(t, "b[old]", r.show(request{ID: 0}), "a has only an optional segment")
	assert.Equal(t, "b[old new?]", r.show(request{ID: 1}))
	f.external("logs_OFFLINE", placement{"old": "b", "new": "a:ERROR"})
	assert.Equal(t, "b[old new?]", r.show(request{}))
	f.external("logs_OFFLINE", placement{"old": "b", "new": "a:ERROR b"})
	assert.Equal(t, "b[new old]", r.show(request{}))
	f.external("logs_OFFLINE", placement{"old": "b"})
	assert.Equal(t, "b[old] !new", r.show(request{}), "once old, it stays old")

	f.ideal("logs_OFFLINE", placement{"old": "b", "doomed": "a b"})
	f.external("logs_OFFLINE", placement{"old": "b", "doomed": "a:ERROR b:ERROR"})
	assert.Equal(t, "b[old] !doomed", r.show(request{}))
}

func TestGraceComesFromMetadataAndEndsByItself(t *testing.T) {
	f := newFixture(t, "a")
	f.live("a")
	f.logs(placement{"s": "a", "fresh": "a", "aged": "a", "ageing": "a"})
	f.external("logs_OFFLINE", placement{"s": "a"})
	ages := map[string]time.Duration{"fresh": 0, "aged": 2 * time.Hour, "ageing": time.Hour - 300*time.Millisecond}
	for name, age := range ages {
		f.segment("logs_OFFLINE", pinot.Segment{Name: name, Pushed: time.Now().Add(-age).UnixMilli()})
	}
	r := f.router(routing.WithNewSegmentGrace(time.Hour))
	assert.Eventually(t, func() bool {
		plan, err := r.Route(t.Context(), request{Table: "logs"})
		return err == nil && show(targets(plan), &plan.Coverage) == "a[s fresh?] !aged !ageing"
	}, patience, tick)
}
