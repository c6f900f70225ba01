package routing_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

var grouped = pinot.TableConfig{Name: "logs_OFFLINE", Selector: pinot.ReplicaGroup}

func scatter(t *testing.T, plan *routing.Plan, servers fleet, opts ...routing.ScatterOption) *routing.Result[[]string] {
	t.Helper()
	result, err := routing.Scatter(t.Context(), plan, servers.query, opts...)
	require.NoError(t, err)
	return result
}

func TestScatterRetries(t *testing.T) {
	type options = []routing.ScatterOption
	for name, c := range map[string]struct {
		servers fleet
		opts    options
		want    string
	}{
		"all well":        {want: "a[s1 s2 s3] d[s4]"},
		"dead":            {servers: fleet{"a": dead}, want: "b[s1 s3] c[s2] d[s4]"},
		"two dead":        {servers: fleet{"a": dead, "b": dead}, want: "c[s1] c[s2] d[s4] !s3"},
		"lacks a segment": {servers: fleet{"a": lacking("s2", "unasked")}, want: "a[s1 s3] c[s2] d[s4]"},
		"lacks all":       {servers: fleet{"a": lacking("s1", "s2", "s3")}, want: "b[s1 s3] c[s2] d[s4]"},
		"nobody has it":   {servers: fleet{"a": lacking("s3"), "b": lacking("s3")}, want: "a[s1 s2] d[s4] !s3"},
		"hung, timed out": {
			servers: fleet{"a": hung},
			opts:    options{routing.WithCallTimeout(20 * time.Millisecond)},
			want:    "b[s1 s3] c[s2] d[s4]",
		},
		"hung, hedged": {
			servers: fleet{"a": hung},
			opts:    options{routing.WithHedge(200 * time.Millisecond)},
			want:    "b[s1 s3] c[s2] d[s4]",
		},
		"hung, unhedged": {
			servers: fleet{"a": hung},
			opts:    options{routing.WithHedge(0), routing.WithClusterTimeout(500 * time.Millisecond)},
			want:    "d[s4] !s1 !s2 !s3",
		},
		"no retries": {servers: fleet{"a": dead}, opts: options{routing.WithRetries(0)}, want: "d[s4] !s1 !s2 !s3"},
		"budget spent": {
			servers: fleet{"a": dead, "b": dead},
			opts:    options{routing.WithBudget(1)},
			want:    "c[s2] d[s4] !s1 !s3",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "a", "b", "c", "d")
			f.table(grouped, placement{"s1": "a b c", "s2": "a c", "s3": "a b", "s4": "d"})
			result := scatter(t, f.router().plan(request{}), c.servers, c.opts...)
			assert.Equal(t, c.want, showResult(result))
		})
	}
}

func TestStrictGroupIsRetriedWhole(t *testing.T) {
	f := newFixture(t, "a", "b")
	strict := pinot.TableConfig{Name: "logs_OFFLINE", Selector: pinot.StrictReplicaGroup}
	f.table(strict, placement{"s1": "a b", "s2": "a b"})
	assert.Equal(t, "b[s1 s2]", showResult(scatter(t, f.router().plan(request{}), fleet{"a": lacking("s1")})))
}

func TestRetryNeverSplitsAStrictGroup(t *testing.T) {
	f := newFixture(t, "a", "b", "c")
	strict := pinot.TableConfig{Name: "logs_OFFLINE", Selector: pinot.StrictReplicaGroup}
	f.live("a", "b", "c")
	f.table(strict, placement{"old": "a b c"})
	r := f.router(routing.WithEjection(0, 0), routing.WithTables("logs"))
	f.ideal(strict.Name, placement{"old": "a b c", "new": "a b c"})
	f.external(strict.Name, placement{"old": "a b c", "new": "a c"})
	plan := r.plan(request{})
	assert.Equal(t, "c[new old]", showResult(scatter(t, plan, fleet{"a": dead})), "b is still loading")

	f.table(strict, placement{"old": "a b c", "merged": "a b c"})
	require.NoError(t, r.Sync(t.Context()))
	assert.Equal(t, "c[new old]", showResult(scatter(t, plan, fleet{"a": dead})), "one has been replaced")
}

func TestOptionalSegmentsMoveWithTheirTarget(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.live("a", "b")
	f.table(grouped, placement{"s1": "a b", "s2": "a b"})
	r := f.router(routing.WithEjection(time.Hour, time.Hour), routing.WithTables("logs"))
	f.ideal(grouped.Name, placement{"s1": "a b", "s2": "a b", "new": "a b"})
	plan := r.plan(request{})
	assert.Equal(t, "a[s1 new?] b[s2]", showResult(scatter(t, plan, fleet{"a": lacking("s2")})))
	assert.Equal(t, "b[s1 s2 new?]", showResult(scatter(t, plan, fleet{"a": dead})), "retried")
	assert.Equal(t, "b[s1 s2 new?]", showResult(scatter(t, plan, nil)), "diverted")
}

func TestRetryFindsSegmentThatMovedOrWasReplaced(t *testing.T) {
	f := newFixture(t, "a", "b", "c")
	f.table(grouped, placement{"moved": "a", "replaced": "a c", "stays": "a"})
	r := f.router()
	plan := r.plan(request{})
	f.table(grouped, placement{"merged": "b", "moved": "b", "stays": "a"})
	require.NoError(t, r.Sync(t.Context()))
	result := scatter(t, plan, fleet{"a": lacking("moved", "replaced")})
	assert.Equal(t, "a[stays] b[moved] c[replaced]", showResult(result))
}

func TestScatterErrors(t *testing.T) {
	f := newFixture(t, "a", "b", "c")
	f.table(grouped, placement{"s1": "a b", "s2": "c"})
	r := f.router(routing.WithEjection(0, 0))
	run := func(ctx context.Context, req request, servers fleet) (*routing.Result[[]string], error) {
		return routing.Scatter(ctx, r.plan(req), servers.query)
	}

	result, err := run(t.Context(), request{Strict: true}, fleet{"c": dead})
	assert.ErrorIs(t, err, routing.ErrSegmentUnavailable)
	assert.Equal(t, "a[s1] !s2", showResult(result))
	assert.Len(t, result.Failures, 1)

	result, err = run(t.Context(), request{}, fleet{"a": dead, "b": dead, "c": dead})
	assert.ErrorIs(t, err, helix.ErrUnavailable)
	assert.ErrorContains(t, err, "connection refused")
	assert.Equal(t, routing.StatusUnavailable, result.Clusters[0].Status)

	syntax := errors.New("bad syntax")
	aborts := func(context.Context, routing.Target) ([]string, error) { return nil, routing.Abort(syntax) }
	_, err = run(t.Context(), request{}, fleet{"c": hung, "a": aborts})
	assert.ErrorIs(t, err, syntax)
	panics := func(context.Context, routing.Target) ([]string, error) { panic("oops") }
	_, err = run(t.Context(), request{}, fleet{"a": panics})
	assert.ErrorContains(t, err, "oops")

	ctx, cancel := context.WithCancel(t.Context())
	_, err = run(ctx, request{}, fleet{"c": hung, "a": func(ctx context.Context, t routing.Target) ([]string, error) {
		cancel()
		return hung(ctx, t)
	}})
	assert.ErrorIs(t, err, context.Canceled)

	_, err = routing.Scatter(t.Context(), r.plan(request{}), dead, routing.WithConcurrency(0))
	assert.ErrorIs(t, err, helix.ErrInvalid)
}

func TestDeadlineHedgesAndThenAnswersPartially(t *testing.T) {
	f := newFixture(t, "a", "b", "c")
	f.table(grouped, placement{"s1": "a b", "s2": "c"})
	r := f.router()
	plan := r.plan(request{})
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	result, err := routing.Scatter(ctx, plan, fleet{"a": hung, "c": hung}.query)
	require.NoError(t, err)
	assert.Equal(t, "b[s1] !s2", showResult(result))
}

func TestConcurrencyIsBounded(t *testing.T) {
	var list []routing.Target
	for i := range 50 {
		name := fmt.Sprint(i)
		list = append(list, routing.Target{Server: routing.Server{Instance: name}, Segments: routing.NewSegments(name)})
	}
	plan := &routing.Plan{Targets: routing.NewTargets(list...)}
	var running atomic.Int32
	result, err := routing.Scatter(t.Context(), plan, func(context.Context, routing.Target) (int32, error) {
		defer running.Add(-1)
		n := running.Add(1)
		time.Sleep(time.Millisecond)
		return n, nil
	}, routing.WithConcurrency(3))
	require.NoError(t, err)
	assert.Len(t, result.Answers, 50)
	for _, answer := range result.Answers {
		assert.LessOrEqual(t, answer.Value, int32(3))
	}
}

func TestEjectedServerIsAvoidedButStillALastResort(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.table(grouped, placement{"both": "a b", "only": "a"})
	var events []bool
	r := f.router(routing.WithEjection(time.Hour, time.Hour), routing.WithHooks(routing.Hooks{
		Ejected: func(_, _ string, ejected bool) { events = append(events, ejected) },
	}))
	early := r.plan(request{})
	scatter(t, early, fleet{"a": dead})
	assert.Equal(t, "a[only] b[both]", r.show(request{}))
	diverted := scatter(t, early, fleet{"a": dead}, routing.WithRetries(0))
	assert.Equal(t, "b[both] !only", showResult(diverted), "an older plan is diverted")

	assert.Equal(t, "a[only] b[both]", showResult(scatter(t, r.plan(request{}), nil)))
	assert.Equal(t, "a[both only]", r.show(request{}), "a success brings it back")

	scatter(t, early, fleet{"a": dead})
	f.server("a", "shutdownInProgress=true")
	require.NoError(t, r.Sync(t.Context()))
	f.server("a")
	assert.Equal(t, "a[both only]", r.show(request{}), "and so does a restart")
	assert.Equal(t, []bool{true, false, true, false}, events)
}

func TestServerThatKeepsLosingToHedgesIsEjected(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.table(grouped, placement{"s1": "a b"})
	r := f.router(routing.WithEjection(time.Hour, time.Hour))
	assert.Eventually(t, func() bool {
		scatter(t, r.plan(request{}), fleet{"a": hung}, routing.WithHedge(time.Millisecond))
		return r.show(request{}) == "b[s1]"
	}, patience, tick)
}

func TestDeadServerGetsOneProbeAtATime(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.table(grouped, placement{"s1": "a b"})
	r := f.router(routing.WithEjection(time.Millisecond, 4*time.Millisecond))
	scatter(t, r.plan(request{}), fleet{"a": dead})

	var inFlight, probes, served atomic.Int32
	servers := fleet{"a": func(ctx context.Context, target routing.Target) ([]string, error) {
		if probes.Load() >= 5 {
			served.Add(1)
			return target.Segments.Names(), nil
		}
		assert.EqualValues(t, 1, inFlight.Add(1))
		time.Sleep(5 * time.Millisecond)
		inFlight.Add(-1)
		probes.Add(1)
		return dead(ctx, target)
	}}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var load sync.WaitGroup
	for range 8 {
		load.Go(func() {
			for served.Load() < 100 && ctx.Err() == nil {
				plan, err := r.Route(ctx, request{Table: "logs"})
				if assert.NoError(t, err) {
					result, err := routing.Scatter(t.Context(), plan, servers.query)
					assert.NoError(t, err)
					assert.Equal(t, map[string]int{"s1": 1}, counted(result))
				}
			}
		})
	}
	load.Wait()
	assert.GreaterOrEqual(t, served.Load(), int32(100), "traffic returns")
}

func TestAdaptiveSelection(t *testing.T) {
	for _, score := range []routing.Score{routing.InFlight, routing.Latency, routing.Hybrid} {
		t.Run(string(score), func(t *testing.T) {
			f := newFixture(t, "b")
			f.server("a", "pool=1")
			f.table(grouped, placement{"s1": "a b"})
			r := f.router(routing.WithAdaptive(score))
			scatter(t, r.plan(request{}), fleet{"a": func(context.Context, routing.Target) ([]string, error) {
				time.Sleep(time.Millisecond)
				return nil, nil
			}})
			preferring := r.plan(request{PreferredPools: []int{1}})
			scatter(t, preferring, fleet{"a": func(context.Context, routing.Target) ([]string, error) {
				assert.Equal(t, "b[s1]", r.show(request{}), "a is busy and slow")
				assert.Equal(t, "a[s1]", r.show(request{PreferredPools: []int{1}}))
				return nil, nil
			}})
		})
	}
}

func TestEachSegmentIsAnsweredOnceOrNamed(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	names := []string{"a", "b", "c", "d", "e", "f"}
	f, p := newFixture(t, names...), placement{}
	for i := range 30 {
		for _, server := range rng.Perm(len(names))[:1+rng.IntN(3)] {
			p[fmt.Sprint("s", i)] += names[server] + " "
		}
	}
	f.logs(p)
	r := f.router(routing.WithEjection(time.Millisecond, time.Millisecond))
	slow := func(_ context.Context, t routing.Target) ([]string, error) {
		time.Sleep(2 * time.Millisecond) // It answers even if its hedge has won.
		return t.Segments.Names(), nil
	}
	for round := range 150 {
		servers := fleet{}
		for _, name := range names {
			lacksTen := lacking(sortedKeys(p)[rng.IntN(20):][:10]...)
			servers[name] = []behave{nil, nil, slow, dead, hung, lacksTen}[rng.IntN(6)]
		}
		result, _ := routing.Scatter(t.Context(), r.plan(request{ID: rng.Uint64()}), servers.query,
			routing.WithHedge(time.Millisecond), routing.WithCallTimeout(4*time.Millisecond),
			routing.WithBudget(rng.IntN(20)), routing.WithConcurrency(1+rng.IntN(8)))
		counts := counted(result)
		for _, s := range result.Unavailable {
			counts[s.Segment]++
		}
		for segment := range p {
			require.Equal(t, 1, counts[segment], "round %d, segment %s", round, segment)
		}
		for _, answer := range result.Answers {
			require.Equal(t, answer.Value, answer.Target.Segments.Names())
		}
	}
}
