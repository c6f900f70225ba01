package participant_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/participant"
)

// build is the options of a build that has revision 1 of some capabilities.
func build(t *testing.T, version string, names ...string) []participant.Option {
	var declared []capability.Capability
	for _, name := range names {
		declared = append(declared, capability.Capability{Name: name, Revision: 1})
	}
	registry, err := capability.NewRegistry(declared, capability.WithBuildVersion(version))
	require.NoError(t, err)
	return []participant.Option{
		participant.WithCapabilities(registry),
		participant.WithConfig(instanceconfig.Address("a", 8098), instanceconfig.SeedTags("hot")),
	}
}

func TestStartUpWrite(t *testing.T) {
	r := newRig(t)
	creates, sets := r.count(helixtest.OpCreate, configPath), r.count(helixtest.OpSet, configPath)
	for _, c := range []struct {
		what, version, capability string
		configWrites              int64
		writes                    int // The transaction, the history, and deleting the last session's directory.
	}{
		{"first start", "v1", "OLD", 1, 2},
		{"same build", "v1", "OLD", 0, 3},
		{"upgrade", "v2", "NEW", 1, 3},
	} {
		before := r.Stats().Writes
		p := r.start(build(t, c.version, c.capability)...)
		assert.Equal(t, c.writes, r.Stats().Writes-before, c.what)
		claims := map[string]string{"pinotVersion": c.version, c.capability: "1"}
		assert.Equal(t, claims, r.record(configPath).Maps["capabilities"], c.what)
		assert.Equal(t, claims, r.record(livePath).Maps["capabilities"], c.what)
		r.settle()
		require.NoError(t, p.Close())
		assert.Equal(t, c.configWrites, creates.Swap(0)+sets.Swap(0), c.what)
	}

	r.failNext(1, helixtest.OpCreate, livePath, helixtest.ErrDeny)
	require.Error(t, r.build(id, build(t, "v3")...).Start(t.Context()))
	assert.Equal(t, "v2", r.record(configPath).Simple["pinotVersion"], "no live node, no config write")
}

func TestOperatorEditsRaceWithRestarts(t *testing.T) {
	const edits = 200
	r := newRig(t)
	require.NoError(t, r.start().Close())
	var operator sync.WaitGroup
	tickets := make(chan int, 5)
	operator.Go(func() {
		for i := range tickets {
			name := fmt.Sprint("n_", i)
			tag, disable := instanceconfig.AddTags(name), instanceconfig.DisablePartitions("db", name)
			assert.NoError(t, instanceconfig.Update(t.Context(), r.cluster, id, tag, disable))
		}
	})
	for round := range edits / 5 {
		for i := range 5 {
			tickets <- 5*round + i
		}
		version := fmt.Sprint("v", round)
		p := r.start(append(build(t, version, "JOIN"), participant.WithConfig(instanceconfig.Field(version, "ran")))...)
		assert.Equal(t, version, r.record(configPath).Maps["capabilities"]["pinotVersion"])
		require.NoError(t, p.Close())
	}
	close(tickets)
	operator.Wait()

	config := instanceconfig.Parse(r.record(configPath))
	for i := range edits {
		name := fmt.Sprint("n_", i)
		assert.True(t, config.HasTag(name) && config.PartitionDisabled("db", name), name)
		assert.Equal(t, "ran", config.Field(fmt.Sprint("v", i/5)))
	}
}

func TestSelfRepair(t *testing.T) {
	r := newRig(t)
	hooks := participant.Hooks{Repair: func() { r.note("repair") }}
	r.start(append(build(t, "v1", "JOIN"), participant.WithHooks(hooks))...)
	overwrite := func() {
		r.put(configPath, with(instanceconfig.New(id), "owner", "operator"))
		r.await("the repair", func() bool { return r.record(configPath).Maps["capabilities"]["JOIN"] == "1" })
	}
	overwrite()
	r.awaitCall("repair")
	config := instanceconfig.Parse(r.record(configPath))
	assert.Equal(t, []string{"a", "8098", "operator"}, []string{config.Host(), config.Port(), config.Field("owner")})
	assert.Empty(t, config.Tags(), "tags are the operator's")

	began := time.Now()
	for range 5 {
		overwrite()
	}
	assert.Greater(t, time.Since(began), 700*time.Millisecond, "the pauses in a fight double")
}

func (r *rig) notServing() bool { return r.record(configPath).Bool("shutdownInProgress", false) }

func TestReadiness(t *testing.T) {
	r := newRig(t)
	ideal := with(helix.NewRecord("db"), "REBALANCE_MODE", "CUSTOMIZED", "STATE_MODEL_DEF_REF", "MasterSlave")
	var partitions []string
	for i := range 100 {
		partitions = append(partitions, fmt.Sprint("db_", i))
		ideal.SetEntry(partitions[i], id, "SLAVE")
	}
	r.put("/demo/IDEALSTATES/db", ideal)
	r.Intercept(func(req helixtest.Request) error {
		if strings.HasSuffix(req.Path, "/HISTORY") && r.exists(livePath) && len(r.log()) == 0 {
			assert.True(t, r.notServing(), "marked by the time it is live")
		}
		return nil
	})
	p := r.start(participant.WithReadiness())
	r.on("db_0", func(context.Context, participant.Transition) error { return errDisk })
	for _, partition := range partitions[:98] {
		r.send(r.transition(partition, "OFFLINE", "SLAVE"))
	}
	r.awaitDrained()
	delete(ideal.Maps, "db_98")
	r.put("/demo/IDEALSTATES/db", ideal)
	r.settle()
	assert.True(t, r.notServing())
	assert.False(t, p.Status().Serving)

	brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, p.WaitServing(brief), context.DeadlineExceeded)

	r.walk("db_99", "OFFLINE", "SLAVE")
	require.NoError(t, p.WaitServing(t.Context()))
	assert.False(t, r.notServing())
	r.expire()
	r.awaitJoins(p, 2)
	assert.True(t, r.notServing(), "each session loads anew")
}

func TestLeave(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.walk("db_0", "OFFLINE", "SLAVE", "MASTER")
	err := p.Leave(t.Context(), func(context.Context) error {
		assert.True(t, r.notServing())
		assert.False(t, p.Status().Serving)
		r.walk("db_0", "MASTER", "SLAVE")
		return errDisk
	})
	assert.ErrorIs(t, err, errDisk)
	assert.False(t, r.exists(livePath))

	p = r.start()
	assert.False(t, r.notServing(), "the next start clears our own mark")
	r.Stop()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, p.Leave(ctx, nil), context.DeadlineExceeded)
	assert.Equal(t, helix.Closed, p.Status().ZooKeeper.Connection)
}

func TestLeaveGivesNoticeBeforeDraining(t *testing.T) {
	const notice = 200 * time.Millisecond
	r := newRig(t)
	p, began := r.start(participant.WithLeaveNotice(notice)), time.Now()
	require.NoError(t, p.Leave(t.Context(), func(context.Context) error {
		assert.GreaterOrEqual(t, time.Since(began), notice)
		return nil
	}))
	assert.ErrorIs(t, p.WaitServing(t.Context()), helix.ErrClosed)

	p = r.start(participant.WithLeaveNotice(time.Hour))
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
	defer cancel()
	assert.NoError(t, p.Leave(ctx, context.Context.Err), "time is left for draining")
}

func TestLeaveDrainsThoughZooKeeperIsAway(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.Stop()
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
	defer cancel()
	err := p.Leave(ctx, func(ctx context.Context) error {
		assert.NoError(t, ctx.Err(), "time is left for draining")
		require.NoError(t, r.Restart())
		r.await("the mark to be made up for", r.notServing)
		return nil
	})
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	assert.ErrorContains(t, err, "not serving")
}

func TestADeclaredCapacityIsPartOfTheStartUpWrite(t *testing.T) {
	r := newRig(t)
	edit := func(path helix.Path, change func(*helix.Record)) {
		require.NoError(t, r.cluster.Store().Upsert(t.Context(), path, func(record *helix.Record) error {
			change(record)
			return nil
		}))
	}
	restart := func(want map[string]string) {
		t.Helper()
		p := r.start(participant.WithConfig(
			instanceconfig.Capacity(map[string]int{"disk": 4000}),
			instanceconfig.SeedCapacity(map[string]int{"cpu": 8})))
		assert.Equal(t, want, r.record(configPath).Maps["INSTANCE_CAPACITY_MAP"])
		r.settle()
		require.NoError(t, p.Close())
	}
	restart(map[string]string{"disk": "4000", "cpu": "8"}) // The cluster has no keys yet.

	edit("CONFIGS/CLUSTER/demo", func(c *helix.Record) { c.Lists["INSTANCE_CAPACITY_KEYS"] = []string{"CPU", "DISK"} })
	restart(map[string]string{"DISK": "4000", "CPU": "8"})

	edit("CONFIGS/PARTICIPANT/"+id, func(c *helix.Record) {
		c.Maps["INSTANCE_CAPACITY_MAP"] = map[string]string{"DISK": "1", "CPU": "2", "NET": "3"}
	})
	want := map[string]string{"DISK": "4000", "CPU": "2", "NET": "3"}
	restart(want)
	sets := r.count(helixtest.OpSet, configPath)
	restart(want)
	assert.Zero(t, sets.Load())
}
