package routing_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// Replicas that have consumed more or less disagree on which segment has a key's latest row.
func TestAnUpsertPartitionStaysOnOneServerUnderEverySelector(t *testing.T) {
	for _, selector := range []pinot.Selector{
		"", pinot.ReplicaGroup, pinot.StrictReplicaGroup, pinot.MultiStageReplicaGroup,
	} {
		t.Run(string(selector), func(t *testing.T) {
			f := newFixture(t, "a", "b", "c")
			config := pinot.TableConfig{Name: "logs_REALTIME", Selector: selector, Upsert: true}
			groups := pinot.InstancePartitions{{{id("a")}, {id("b")}, {id("c")}}}
			f.property(pinot.InstancePartitionsPath(config.Name), groups.Apply)
			f.table(config, placement{"s1": "a b c", "s2": "a b c"})
			r := f.router(routing.WithEjection(0, 0))
			plan := r.plan(request{})
			assert.Equal(t, "a[s1 s2]", show(targets(plan), &plan.Coverage))
			assert.Equal(t, "b[s1 s2]", showResult(scatter(t, plan, fleet{"a": lacking("s1")})))

			f.external(config.Name, placement{"s1": "a b c", "s2": "a b:ERROR c"})
			plan = r.plan(request{})
			assert.Equal(t, "c[s1 s2]", showResult(scatter(t, plan, fleet{"a": dead})))
			hedged := scatter(t, plan, fleet{"a": hung}, routing.WithHedge(time.Millisecond))
			assert.Equal(t, "c[s1 s2]", showResult(hedged))
		})
	}
}
