package prommetrics_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/spectator"
)

// weigh gives db's replicas weights by two keys, of which only disk has a capacity, and observes that.
func (b *bench) weigh(c *helixtest.Cluster) {
	ctx, store := testenv.Context(b.t), c.Helix().Store()
	require.NoError(b.t, store.Upsert(ctx, layout.ResourceConfigs.Child("db"), func(r *helix.Record) error {
		r.SetEntry(field.PartitionWeights, field.OtherPartitions, `{"disk":30}`)
		return nil
	}))
	require.NoError(b.t, store.Update(ctx, layout.ClusterConfigs.Child("east"), func(r *helix.Record) error {
		r.Lists[field.CapacityKeys] = []string{"cpu", "disk"}
		r.SetEntry(field.DefaultCapacity, "disk", "100")
		return nil
	}))
	listener := spectator.New(c.Helix()).Listen(admin.Topic())
	b.start(listener, nil)
	b.ObserveCapacity(listener)
}

func TestCapacity(t *testing.T) {
	b := newBench(t)
	c := b.cluster()
	b.await(map[string]float64{"controller_messages_total{cluster=east}": 2})
	b.weigh(c)
	b.await(map[string]float64{
		"instance_used{cluster=east,key=cpu,member=a_1}":      0,
		"instance_used{cluster=east,key=disk,member=a_1}":     60, // The replica in ERROR takes up room too.
		"instance_capacity{cluster=east,key=disk,member=a_1}": 100,
	})
	assert.NotContains(t, b.scrape(), "instance_capacity{cluster=east,key=cpu,member=a_1}")
}
