package admin_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/spectator"
)

const wagedClass = "org.apache.helix.controller.rebalancer.waged.WagedRebalancer"

// withDisks returns a cluster whose instances have some disk each, and whose replicas weigh 10.
func withDisks(t *testing.T, capacity int, instances ...string) *panel {
	p := newPanel(t, instances...)
	p.bench().edit(layout.ClusterConfigs.Child(p.Cluster().Name()), func(r *helix.Record) {
		r.Lists[field.CapacityKeys] = []string{"disk"}
		r.SetEntry(field.DefaultCapacity, "disk", strconv.Itoa(capacity))
		r.SetEntry(field.DefaultWeight, "disk", "10")
	})
	return p
}

func (p *panel) addFullAuto(name string, partitions, replicas int, opts ...admin.ResourceOption) {
	opts = append(opts, sized(partitions, replicas)...)
	require.NoError(p, p.AddResource(p.ctx, name, "MasterSlave", helix.FullAuto, opts...))
	p.awaitQuiet()
}

func (p *panel) evacuating(id string) func(*admin.Admin) error {
	return func(a *admin.Admin) error { return a.SetOperation(p.ctx, id, instanceconfig.Evacuate, "") }
}

func TestAPreviewWeighsWhatMoves(t *testing.T) {
	p := withDisks(t, 100, "a", "b", "c")
	p.addFullAuto("db", 6, 2)
	require.Equal(t, admin.Room{
		Moved:         map[string]int64{"disk": 40},
		FullestBefore: admin.Use{Instance: "a", Key: "disk", Used: 40, Capacity: 100},
		FullestAfter:  admin.Use{Instance: "b", Key: "disk", Used: 60, Capacity: 100},
	}, p.foretell(p.evacuating("a")).Room)

	adding := func(a *admin.Admin) error {
		return a.AddResource(p.ctx, "more", "MasterSlave", helix.FullAuto, sized(3, 1)...)
	}
	assert.EqualValues(t, 50, p.foretell(adding).Room.FullestAfter.Used, "the other resource counts too")
}

func TestUnderJavaOnlyWAGEDUsesCapacity(t *testing.T) {
	p := withDisks(t, 100, "a", "b")
	p.addFullAuto("plain", 4, 1)
	p.addFullAuto("db", 2, 2, admin.WithResourceField(field.RebalancerClass, wagedClass))
	assert.EqualValues(t, 40, p.foretell(p.evacuating("a")).Room.FullestBefore.Used)
	p.handToJava()
	assert.EqualValues(t, 20, p.foretell(p.evacuating("a")).Room.FullestBefore.Used)
}

func TestJavasWAGEDMayLeaveAnInstanceIdle(t *testing.T) {
	p := withDisks(t, 100, "a")
	p.addFullAuto("plain", 2, 1)
	p.addFullAuto("db", 2, 1, admin.WithResourceField(field.RebalancerClass, wagedClass))
	p.handToJava()
	join(t, p.cluster, "b", nil)
	progress, err := p.Progress(p.ctx)
	require.NoError(t, err)
	assert.Equal(t, []string{"plain"}, progress.Resources(), progress)
}

func TestOnlyAJointResourceIsCheckedWithTheOthers(t *testing.T) {
	p := withDisks(t, 1000, "a", "b")
	p.addFullAuto("db", 2, 1)
	require.NoError(t, p.AddResource(p.ctx, "apart", "MasterSlave", helix.SemiAuto, sized(2, 1)...))
	check := func(topic spectator.Topic, resource string) error {
		snap, err := spectator.New(p.Cluster()).Read(p.ctx, topic)
		require.NoError(t, err)
		_, err = admin.CheckConverged(snap, resource)
		return err
	}
	for _, resource := range []string{"db", "apart"} {
		require.NoError(t, p.WaitConverged(p.ctx, resource))
		require.NoError(t, check(admin.Topic(resource), resource))
	}
	require.NoError(t, check(inputs.TopicWithViews("apart"), "apart"))
	require.ErrorIs(t, check(inputs.TopicWithViews("db"), "db"), helix.ErrNotReady)

	p.bench().edit(layout.ResourceConfigs.Child("apart"), func(r *helix.Record) {
		r.SetEntry(field.PartitionWeights, field.OtherPartitions, `{"disk":5}`)
	})
	require.ErrorIs(t, check(inputs.TopicWithViews("apart"), "apart"), helix.ErrNotReady)
	require.NoError(t, p.WaitConverged(p.ctx, "apart"))
}
