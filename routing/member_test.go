package routing_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/routing"
)

// member plans on a new cluster. All have the same Helix name and instance ids,
// and their hosts read "NAME-a".
func member(t *testing.T, m routing.Member, p placement) (routing.View, *routing.Plan) {
	f := newFixture(t, "a", "b")
	f.table(grouped, p)
	m.RewriteHost = func(s routing.Server) string { return s.Cluster + "-" + s.Host }
	v, err := f.router().View().As(m).Load(t.Context(), request{Table: "logs"})
	require.NoError(t, err)
	plan, err := v.Route(request{Table: "logs"})
	require.NoError(t, err)
	return v, plan
}

// statusOnly returns the plan of a cluster that is not asked.
func statusOnly(status routing.ClusterStatus) *routing.Plan {
	return &routing.Plan{Coverage: routing.Coverage{Clusters: []routing.ClusterStatus{status}}}
}

func TestMergedClustersStayApart(t *testing.T) {
	held := 0
	hold := func() func() {
		held++
		return func() { held-- }
	}
	_, west := member(t, routing.Member{Name: "west", Pin: hold}, placement{"s1": "a b"})
	eastView, east := member(t, routing.Member{Name: "east"}, placement{"s1": "a b"})
	plan := routing.Merge(west, east)
	assert.Equal(t, "east-a[s1] west-a[s1]", show(targets(plan), &plan.Coverage))

	result := scatter(t, plan, fleet{"west-a": func(ctx context.Context, target routing.Target) ([]string, error) {
		assert.Equal(t, 1, held)
		return dead(ctx, target)
	}})
	assert.Equal(t, "east-a[s1] west-b[s1]", showResult(result))
	assert.Zero(t, held)
	again, err := eastView.Route(request{Table: "logs"})
	require.NoError(t, err)
	assert.Equal(t, "east-a", targets(again)[0].Host, "only west's a is ejected")

	down := routing.ClusterStatus{Name: "north", Status: routing.StatusUnavailable}
	result = scatter(t, routing.Merge(plan, statusOnly(down)), nil)
	assert.True(t, result.Partial())
	assert.Equal(t, down, result.Clusters[1])
	assert.ErrorIs(t, result.Check(), helix.ErrUnavailable)
}

func TestHungClusterDelaysNoOther(t *testing.T) {
	for _, required := range []bool{false, true} {
		impatient := routing.Member{Name: "east", Timeout: 20 * time.Millisecond, Required: required}
		_, east := member(t, impatient, placement{"s1": "a"})
		_, west := member(t, routing.Member{Name: "west"}, placement{"s1": "a"})
		plan := routing.Merge(east, west)
		result, err := routing.Scatter(t.Context(), plan, fleet{"east-a": hung}.query, routing.WithConcurrency(1))
		assert.Equal(t, required, errors.Is(err, helix.ErrUnavailable))
		assert.Equal(t, "west-a[s1] !s1", showResult(result))
		assert.Equal(t, "east", result.Unavailable[0].Cluster)
		assert.Equal(t, routing.StatusUnavailable, result.Clusters[0].Status)
		assert.Equal(t, routing.StatusOK, result.Clusters[1].Status)
	}
}

func TestFailoverKeepsOneCopysAnswer(t *testing.T) {
	_, west := member(t, routing.Member{Name: "west"}, placement{"w1": "a", "w2": "b"})
	_, east := member(t, routing.Member{
		Name: "east", Required: true, Failover: func(context.Context) (*routing.Plan, error) { return west, nil },
	}, placement{"e1": "a", "e2": "b"})
	idle := routing.ClusterStatus{Name: "west", Status: routing.StatusOK, ReplacedBy: "east"}
	plan := routing.Merge(east, statusOnly(idle))

	assert.Equal(t, "east-a[e1] east-b[e2]", showResult(scatter(t, plan, nil)))
	for _, servers := range []fleet{{"east-a": dead}, {"east-a": dead, "east-b": dead}} {
		result := scatter(t, plan, servers)
		assert.Equal(t, "west-a[w1] west-b[w2]", showResult(result))
		assert.False(t, result.Partial())
		assert.Equal(t, []string{"west", ""}, []string{result.Clusters[0].ReplacedBy, result.Clusters[1].ReplacedBy})
	}
	worseCopy := fleet{"east-a": dead, "west-a": dead, "west-b": dead}
	assert.Equal(t, "east-b[e2] !e1", showResult(scatter(t, plan, worseCopy)))
	_, err := routing.Scatter(t.Context(), plan, dead)
	assert.ErrorIs(t, err, helix.ErrUnavailable)
}

func TestMergeStages(t *testing.T) {
	var plans []*routing.StagePlan
	for _, name := range []string{"west", "east"} {
		v, _ := member(t, routing.Member{Name: name}, placement{"s1": "a b"})
		plan, err := v.RouteStages(routing.StageRequest{Request: request{Table: "logs"}})
		require.NoError(t, err)
		plans = append(plans, plan)
	}
	plan := routing.MergeStages(plans...)
	assert.Equal(t, "0:east-a[s1] 1:west-a[s1]", showWorkers(plan.Leaves[0].Workers))
	assert.Equal(t, "2:west-a 3:west-b", showWorkers(plan.Near("west")))
	assert.Equal(t, "east-a[s1] west-a[s1]", showResult(scatter(t, plan.Leaves[0].Plan, nil)))
}
