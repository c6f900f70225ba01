package routing_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/routing"
)

func assertJSON[T any](t *testing.T, want string, value T) {
	t.Helper()
	data, err := json.Marshal(value)
	require.NoError(t, err)
	assert.JSONEq(t, want, string(data))
}

func TestJSONOfResultsStagesAndExplanations(t *testing.T) {
	const (
		serverFields = `"cluster":"east","instance":"a","host":"h","port":1,"pool":0`
		targetJSON   = `{` + serverFields + `,"table":"t","segments":["s1"],"optional":[]}`
		coverageJSON = `"pruned":0,"clusters":[{"name":"east","status":"ok"}]`
	)
	server := routing.Server{Cluster: "east", Instance: "a", Host: "h", Port: 1}
	target := routing.Target{Server: server, Table: "t", Segments: routing.NewSegments("s1")}
	coverage := routing.Coverage{Clusters: []routing.ClusterStatus{{Name: "east", Status: routing.StatusOK}}}

	assertJSON(t, `{"answers":[{"target":`+targetJSON+`,"value":7}],
		"failures":[{"target":`+targetJSON+`,"reason":"down"}],`+coverageJSON+`}`,
		routing.Result[int]{
			Answers:  []routing.Answer[int]{{Target: target, Value: 7}},
			Failures: []routing.Failure{{Target: target, Err: errors.New("down")}}, Coverage: coverage,
		})
	worker := routing.Worker{Server: server, Targets: []routing.Target{target}, Class: 2}
	assertJSON(t, `{"leaves":[{"workers":[{"id":0,`+serverFields+`,"targets":[`+targetJSON+`],"class":2}]}],
		"intermediate":[{"id":1,`+serverFields+`,"class":-1}],`+coverageJSON+`}`,
		routing.StagePlan{
			Leaves:       []routing.Leaf{{Workers: []routing.Worker{worker}}},
			Intermediate: []routing.Worker{{ID: 1, Server: server, Class: -1}}, Coverage: coverage,
		})
	assertJSON(t, `{"refusal":"too old",
		"segments":[{"cluster":"east","table":"t","segment":"s1","fate":"routed","instance":"a",
		"passedOver":[{"instance":"b","reason":"disabled"}]}]}`,
		routing.Explanation{Refusal: errors.New("too old"), Segments: []routing.SegmentFate{{
			SegmentName: routing.SegmentName{Cluster: "east", Table: "t", Segment: "s1"},
			Fate:        routing.FateRouted,
			Instance:    "a",
			PassedOver:  []routing.PassedOver{{Instance: "b", Reason: "disabled"}},
		}}})
	assert.Contains(t, fmt.Sprint(routing.NewTargets(target)), "[s1]")
}
