package routing_test

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/routing"
)

func TestChangingATargetChangesNoPlan(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.table(grouped, placement{"s1": "a", "s2": "b"})
	plan := f.router().plan(request{})
	for target := range plan.Targets.All() {
		target.Host = "elsewhere"
		require.Equal(t, "elsewhere:8098", target.Address())
	}
	assert.Equal(t, "a[s1] b[s2]", show(targets(plan), &plan.Coverage))
}

func TestNarrowedPlanIsStillRetried(t *testing.T) {
	f := newFixture(t, "a", "b", "c")
	f.table(grouped, placement{"s1": "a b", "s2": "c"})
	plan := f.router().plan(request{})
	plan.Targets = routing.NewTargets(targets(plan)[0])
	assert.Equal(t, "b[s1]", showResult(scatter(t, plan, fleet{"a": dead})))
}

func TestPlanReadsBackFromItsJSON(t *testing.T) {
	plan := routing.Plan{
		Targets: routing.NewTargets(
			routing.Target{Server: routing.Server{Cluster: "west", Instance: "a", Pool: -1}},
			routing.Target{
				Server:    routing.Server{Cluster: "east", Instance: "b", Host: "b", Port: 1, GRPCPort: 2},
				Table:     "logs_OFFLINE",
				Segments:  routing.NewSegments("s1"),
				TimeBound: &routing.TimeBound{Column: "ts", Op: "<=", Value: "9"},
			}),
		Coverage: routing.Coverage{Clusters: []routing.ClusterStatus{
			{Name: "west", Status: routing.StatusStale, Age: 1500 * time.Millisecond, Err: errors.New("away")},
		}},
	}
	data, err := json.Marshal(plan)
	require.NoError(t, err)
	assert.JSONEq(t, `{"targets":[
		{"cluster":"east","instance":"b","host":"b","port":1,"grpcPort":2,"pool":0,"table":"logs_OFFLINE",
			"segments":["s1"],"optional":[],"timeBound":{"column":"ts","op":"<=","value":"9"}},
		{"cluster":"west","instance":"a","host":"","port":0,"pool":-1,"table":"","segments":[],"optional":[]}],
		"pruned":0,"clusters":[{"name":"west","status":"stale","ageSeconds":1.5,"reason":"away"}]}`, string(data))
	var read routing.Plan
	require.NoError(t, json.Unmarshal(data, &read))
	assert.Equal(t, plan, read)
}
