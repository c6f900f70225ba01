package routing_test

import (
	"context"
	"fmt"
	"io/fs"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/routing"
)

// waysOut has the two ways in which a function can fail to return, by their text in an error.
var waysOut = map[string]func(){
	"runtime.Goexit": runtime.Goexit,
	"panic: oops":    func() { panic("oops") },
}

// requireAccounted requires that each segment is answered once, or named as missing.
func requireAccounted(t *testing.T, result *routing.Result[[]string], p placement) {
	t.Helper()
	counts := counted(result)
	for _, s := range result.Unavailable {
		counts[s.Segment]++
	}
	for segment := range p {
		require.Equal(t, 1, counts[segment], segment)
	}
}

func TestQueryThatDoesNotReturnIsAnError(t *testing.T) {
	f := newFixture(t, "a", "b", "c")
	p := placement{"s1": "a", "s2": "a", "s3": "b", "s4": "b", "s5": "c", "s6": "c"}
	f.logs(p)
	r := f.router()
	for text, leave := range waysOut {
		for _, server := range []string{"a", "b", "c"} {
			t.Run(fmt.Sprint(text, " on ", server), func(t *testing.T) {
				servers := fleet{server: func(context.Context, routing.Target) ([]string, error) {
					leave()
					return nil, nil
				}}
				result, err := routing.Scatter(t.Context(), r.plan(request{}), servers.query)
				require.ErrorContains(t, err, "while querying "+id(server)+": "+text)
				assert.True(t, result.Partial())
				requireAccounted(t, result, p)
			})
		}
	}
}

func TestQueryThatExitsAfterTheDeadlineIsAnError(t *testing.T) {
	f := newFixture(t, "a")
	f.logs(placement{"s1": "a"})
	plan := f.router().plan(request{})
	ctx := &passingDeadline{Context: t.Context(), passed: make(chan struct{})}
	_, err := routing.Scatter(ctx, plan, func(calling context.Context, _ routing.Target) (int, error) {
		close(ctx.passed)
		<-calling.Done()
		runtime.Goexit()
		return 0, nil
	})
	assert.ErrorContains(t, err, "runtime.Goexit")
}

// A passingDeadline is a context whose deadline passes when the test says.
type passingDeadline struct {
	context.Context
	passed chan struct{}
}

func (c *passingDeadline) Done() <-chan struct{} { return c.passed }

func (c *passingDeadline) Err() error {
	select {
	case <-c.passed:
		return context.DeadlineExceeded
	default:
		return nil
	}
}

func TestHedgeThatDoesNotReturnIsAnError(t *testing.T) {
	f := newFixture(t, "a", "b")
	p := placement{"s1": "a b"}
	f.table(grouped, p)
	servers := fleet{"a": hung, "b": func(context.Context, routing.Target) ([]string, error) {
		runtime.Goexit()
		return nil, nil
	}}
	result, err := routing.Scatter(t.Context(), f.router().plan(request{}), servers.query,
		routing.WithHedge(time.Millisecond), routing.WithCallTimeout(patience))
	require.ErrorContains(t, err, "runtime.Goexit")
	requireAccounted(t, result, p)
}

func TestSelectorThatDoesNotReturnInScatterIsAnError(t *testing.T) {
	for text, leave := range waysOut {
		for name, a := range map[string]behave{"retry": dead, "hedge": hung} {
			t.Run(text+" in a "+name, func(t *testing.T) {
				f := newFixture(t, "a", "b", "c")
				p := placement{"s1": "a b", "s2": "c"}
				f.logs(p)
				var planned atomic.Bool
				r := f.router(routing.WithSelector("balanced", func(routing.Selection) int {
					if planned.Load() {
						leave()
					}
					return 0
				}))
				plan := r.plan(request{})
				planned.Store(true)
				hedge := routing.WithHedge(time.Millisecond)
				result, err := routing.Scatter(t.Context(), plan, fleet{"a": a}.query, hedge)
				require.ErrorContains(t, err, text)
				requireAccounted(t, result, p)
			})
		}
	}
}

func TestClusterFunctionThatDoesNotReturnIsAnError(t *testing.T) {
	for text, leave := range waysOut {
		for name, member := range map[string]routing.Member{
			"RewriteHost": {RewriteHost: func(routing.Server) string {
				leave()
				return ""
			}},
			"Failover": {Failover: func(context.Context) (*routing.Plan, error) {
				leave()
				return nil, nil
			}},
		} {
			t.Run(text+" in "+name, func(t *testing.T) {
				f := newFixture(t, "a")
				f.logs(placement{"s1": "a"})
				r := f.router(routing.WithTables("logs"))
				plan, err := r.View().As(member).Route(request{Table: "logs"})
				require.NoError(t, err)
				result, err := routing.Scatter(t.Context(), plan, dead)
				require.ErrorContains(t, err, text)
				assert.True(t, result.Partial())
			})
		}
	}
}

func TestHookThatDoesNotReturnLeavesTheRouterRunning(t *testing.T) {
	for text, leave := range waysOut {
		t.Run(text, func(t *testing.T) {
			f := newFixture(t, "a", "b")
			f.table(grouped, placement{"s1": "a b"})
			r := f.router(routing.WithEjection(time.Hour, time.Hour), routing.WithHooks(routing.Hooks{
				Rebuilt: func(string, string, time.Duration, error) { leave() },
				Ejected: func(string, string, bool) { leave() },
			}))
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			plan, err := r.Route(ctx, request{Table: "logs"})
			require.NoError(t, err)
			assert.Equal(t, "b[s1]", showResult(scatter(t, plan, fleet{"a": dead})))
			assert.Equal(t, "b[s1]", r.show(request{}), "a is ejected")

			f.server("a", "HELIX_PORT=1") // The loop reports that it is back.
			require.NoError(t, r.Sync(ctx))
			assert.Equal(t, "a[s1]", r.show(request{}))
		})
	}
}

func TestAPanicInARequestsHookCostsItNothing(t *testing.T) {
	f := newFixture(t, "a")
	f.logs(placement{"s1": "a"})
	r := f.router(routing.WithHooks(routing.Hooks{
		Planned:   func(string, bool, error) { panic("oops") },
		Scattered: func(string, bool, int) { panic("oops") },
	}))
	assert.Equal(t, "a[s1]", showResult(scatter(t, r.plan(request{}), fleet{})))
}

func TestAHookThatEndsAScattersGoroutineIsAnError(t *testing.T) {
	f := newFixture(t, "a")
	f.logs(placement{"s1": "a"})
	r := f.router(routing.WithHooks(routing.Hooks{Scattered: func(string, bool, int) { runtime.Goexit() }}))
	result, err := routing.Scatter(t.Context(), r.plan(request{}), dead)
	require.ErrorContains(t, err, "runtime.Goexit")
	assert.True(t, result.Partial())
}

func TestATypedNilFromAQueryIsAFailureOfItsServer(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.table(grouped, placement{"s1": "a b"})
	typedNil := func(context.Context, routing.Target) ([]string, error) { return nil, (*fs.PathError)(nil) }
	result := scatter(t, f.router().plan(request{}), fleet{"a": typedNil})
	assert.Equal(t, "b[s1]", showResult(result))
	require.Len(t, result.Failures, 1)
	assert.ErrorContains(t, result.Failures[0].Err, "nil pointer")
}
