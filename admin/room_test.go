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
	"github.com/strand/strand/internal/helix/usage"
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

// addWAGED cannot go by a quiet controller: the first loads wait for the assignments, which are
// stored beside its passes.
func (p *panel) addWAGED(name string, partitions, replicas int) {
	p.addFullAuto(name, partitions, replicas, admin.WithResourceField(field.RebalancerClass, wagedClass))
	require.NoError(p, p.WaitConverged(p.ctx, name))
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
	p.addWAGED("db", 2, 2)
	assert.EqualValues(t, 40, p.foretell(p.evacuating("a")).Room.FullestBefore.Used)
	p.handToJava()
	assert.EqualValues(t, 20, p.foretell(p.evacuating("a")).Room.FullestBefore.Used)
}

func TestJavasWAGEDMayLeaveAnInstanceIdle(t *testing.T) {
	p := withDisks(t, 100, "a")
	p.addFullAuto("plain", 2, 1)
	p.addWAGED("db", 2, 1)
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

func (p *panel) resizing(id string, capacity int) func(*admin.Admin) error {
	return func(a *admin.Admin) error {
		return a.UpdateInstance(p.ctx, id, instanceconfig.Capacity(map[string]int{"disk": capacity}))
	}
}

func TestAnEvacuationWithNoRoomIsForetoldAndNeverDone(t *testing.T) {
	for _, replicas := range []int{1, 2} {
		p := withDisks(t, 10*replicas+5, "a", "b", "c")
		p.addFullAuto("db", 3, replicas)
		effects := p.foretell(p.evacuating("a"))
		require.Len(t, effects.Room.Shortages, replicas)
		assert.Regexp(t, `^"db_." of "db" has a replica that does not fit: "." comes nearest, and lacks 5 of "disk"$`,
			effects.Room.Shortages[0].String())
		assert.Zero(t, effects.Drops)

		require.NoError(t, p.evacuating("a")(p.Admin))
		assert.Contains(t, p.progressWhenQuiet(), effects.Room.Shortages[0].String())
		verdict, err := p.CanStop(p.ctx, 0, "a")
		require.NoError(t, err)
		assert.Equal(t, replicas > 1, verdict.Safe(), verdict)

		p.participants["d"] = join(t, p.cluster, "d", nil)
		require.NoError(t, p.WaitConverged(p.ctx, "db"))
		assert.Zero(t, usage.In(p.bench().snapshot())[0].Used)
	}
}

func TestAnEvacuationToAnInstanceWithNoCapacityIsNeverDone(t *testing.T) {
	p := withDisks(t, 100, "a", "b")
	p.addFullAuto("db", 1, 2)
	require.NoError(t, p.resizing("a", 100)(p.Admin))
	require.NoError(t, p.resizing("b", 100)(p.Admin))
	p.bench().edit(layout.ClusterConfigs.Child(p.Cluster().Name()), func(r *helix.Record) {
		delete(r.Maps, field.DefaultCapacity)
	})
	p.participants["c"] = join(t, p.cluster, "c", nil)
	require.NoError(t, p.WaitConverged(p.ctx, "db"), "no replica needs c yet")

	require.NoError(t, p.evacuating("b")(p.Admin))
	shortage := admin.Shortage{Resource: "db", Partition: "db_0", Instance: "c", Key: "disk", Lacks: 10}
	room, err := p.Room(p.ctx)
	require.NoError(t, err)
	assert.Equal(t, []admin.Shortage{shortage}, room.Shortages)
	assert.Contains(t, p.progressWhenQuiet(), shortage.String())

	require.NoError(t, p.resizing("c", 10)(p.Admin))
	require.NoError(t, p.WaitConverged(p.ctx, "db"))
}

func TestAnInstanceShedsWhatOthersHaveRoomFor(t *testing.T) {
	p := withDisks(t, 40, "a", "b")
	p.addFullAuto("db", 6, 1)
	room := p.foretell(p.resizing("a", 5)).Room
	assert.Equal(t, map[string]int64{"disk": 10}, room.Moved)
	assert.Equal(t, []admin.Use{{Instance: "a", Key: "disk", Used: 20, Capacity: 5}}, room.OverCapacity)
}

func TestOneResourcesWeightMovesAnothersReplicas(t *testing.T) {
	p := withDisks(t, 100, "a", "b")
	p.addFullAuto("small", 8, 1)
	adding := func(a *admin.Admin) error {
		opts := append(sized(1, 1), admin.WithWeight(map[string]int{"disk": 100}))
		return a.AddResource(p.ctx, "large", "MasterSlave", helix.FullAuto, opts...)
	}
	effects := p.foretell(adding)
	assert.Equal(t, []int{5, 4}, []int{effects.Loads, effects.Drops})
	assert.Empty(t, effects.Room.Shortages)
	require.NoError(t, adding(p.Admin))
	require.NoError(t, p.WaitConverged(p.ctx, "large"))
}
