package routing_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

func showWorkers(workers []routing.Worker) string {
	var parts []string
	for _, w := range workers {
		text := w.Host
		if len(w.Targets) > 0 {
			text = show(w.Targets, &routing.Coverage{})
		}
		parts = append(parts, fmt.Sprint(w.ID, ":", text))
	}
	return strings.Join(parts, " ")
}

func (r router) stages(req routing.StageRequest) (*routing.StagePlan, error) {
	require.NoError(r.t, r.Sync(r.t.Context()))
	return r.RouteStages(r.t.Context(), req)
}

func TestStages(t *testing.T) {
	f := newFixture(t, "a", "b", "c", "idle")
	hybrid(f, "logs")
	f.table(pinot.TableConfig{Name: "dim_OFFLINE"}, placement{"d1": "a c"})
	f.table(pinot.TableConfig{Name: "bare_OFFLINE"}, placement{})
	r := f.router()
	req := routing.StageRequest{Scans: []routing.Scan{{Table: "logs"}, {Table: "dim", Replicated: true}}}
	plan, err := r.stages(req)
	require.NoError(t, err)
	assert.Equal(t, "0:a[o1 o2 <=9] 1:b[r1 r2 >9]", showWorkers(plan.Leaves[0].Workers))
	assert.Equal(t, "[d1]", show(plan.Leaves[1].Replicated, &plan.Coverage))
	assert.Equal(t, "0:a 1:b 2:c", showWorkers(plan.Intermediate))
	single, _ := plan.Singleton(4)
	assert.Equal(t, "b", single.Host)

	req.OnLeaves, req.Parallelism = true, 2
	plan, err = r.stages(req)
	require.NoError(t, err)
	assert.Equal(t, "0:a 1:a 2:b 3:b", showWorkers(plan.Intermediate))

	bare := routing.StageRequest{Request: request{Table: "bare"}}
	plan, err = r.stages(bare)
	require.NoError(t, err)
	assert.Equal(t, "0:a 1:b 2:c 3:idle", showWorkers(plan.Intermediate))

	f.server("c", "revision=2")
	bare.Require = needX
	_, err = r.stages(bare)
	assert.ErrorIs(t, err, capability.ErrUnmet)
	bare.CapableOnly = true
	plan, err = r.stages(bare)
	require.NoError(t, err)
	assert.Equal(t, "0:c", showWorkers(plan.Intermediate))
}

func TestColocatedJoin(t *testing.T) {
	f := newFixture(t, "a", "b", "c")
	f.live("a", "b", "c")
	left := placement{"l0": "a b", "l1": "a b", "l1x": "a b", "l2": "a c"}
	f.table(pinot.TableConfig{Name: "left_OFFLINE", Partitioning: byApp}, left)
	f.table(pinot.TableConfig{Name: "right_OFFLINE", Partitioning: byApp}, placement{"r0": "b c", "r1": "a b"})
	for _, segment := range []string{"l0", "l1", "l1x", "l2", "l1new"} {
		f.segment("left_OFFLINE", inPartitions(segment, int(segment[1]-'0')))
	}
	f.segment("right_OFFLINE", inPartitions("r0", 0))
	f.segment("right_OFFLINE", inPartitions("r1", 1))
	r := f.router()
	join := routing.StageRequest{
		Scans:             []routing.Scan{{Table: "left", PartitionKey: "App"}, {Table: "right", PartitionKey: "app"}},
		PartitionFunction: "modulo",
	}
	check := func() {
		plan, err := r.stages(join)
		require.NoError(t, err)
		assert.Equal(t, "0:b[l0] 1:b[l1 l1x] 2:a[l2]", showWorkers(plan.Leaves[0].Workers))
		assert.Equal(t, "0:b[r0] 1:b[r1] 2:a", showWorkers(plan.Leaves[1].Workers))
	}
	check()

	left["l1new"] = "a b"
	f.ideal("left_OFFLINE", left)
	check()
	d, err := r.View().Describe(request{Table: "left"})
	require.NoError(t, err)
	partition := d.Tables[0].Partitions.Partitions[1]
	assert.Equal(t, []string{"l1new"}, partition.Deferred.Names())
	assert.Equal(t, 2, partition.Servers.Len())

	refusal := func(size int, function string) error {
		join.PartitionSize, join.PartitionFunction = size, function
		_, err := r.stages(join)
		return err
	}
	assert.ErrorIs(t, refusal(2, "Modulo"), routing.ErrSegmentUnavailable, "no server has l0, l2 and r0")
	assert.ErrorIs(t, refusal(3, "Modulo"), helix.ErrInvalid)
	assert.ErrorIs(t, refusal(4, ""), helix.ErrInvalid)
	f.segment("right_OFFLINE", inPartitions("r1", 1, 2))
	assert.ErrorIs(t, refusal(4, "Modulo"), helix.ErrBadRecord)
}
