package participant_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/participant"
)

const fleetPartitions = 6

var fleetNodes = []string{"a_1", "b_2", "c_3"}

// A fleet is three instances with disks under Strand's controller. Each holds every partition.
type fleet struct {
	*helixtest.Cluster
	t     *testing.T
	nodes map[string]*participant.Participant
	// disks has a key for each partition that an instance has on disk.
	disks sync.Map
	// begun is closed once the resource has converged. No partition is new after that.
	begun chan struct{}
}

func newFleet(t *testing.T, mode helix.Mode) *fleet {
	f := &fleet{
		Cluster: helixtest.NewCluster(t),
		t:       t,
		nodes:   map[string]*participant.Participant{},
		begun:   make(chan struct{}),
	}
	for _, id := range fleetNodes {
		f.start(id)
	}
	ctx := testenv.Context(t)
	size := []admin.ResourceOption{admin.WithPartitions(fleetPartitions), admin.WithReplicas(len(fleetNodes))}
	require.NoError(t, f.Admin().AddResource(ctx, "db", "MasterSlave", mode, size...))
	if mode == helix.SemiAuto {
		require.NoError(t, f.Admin().Rebalance(ctx, "db", len(fleetNodes)))
	}
	require.NoError(t, f.WaitConverged(ctx))
	close(f.begun)
	return f
}

func (f *fleet) start(id string) {
	handler := func(ctx context.Context, t participant.Transition) error {
		if t.From != helix.Offline || t.To != helix.Slave {
			return nil
		}
		return f.load(ctx, id, t)
	}
	p, err := participant.New(f.Helix(), id, participant.WithModel("MasterSlave", handler), participant.WithReadiness())
	require.NoError(f.t, err)
	f.t.Cleanup(func() { p.Close() })
	require.NoError(f.t, p.Start(f.t.Context()))
	f.nodes[id] = p
}

func (f *fleet) load(ctx context.Context, id string, t participant.Transition) error {
	location, err := t.Locate(ctx)
	if err != nil {
		return err
	}
	select {
	case <-f.begun:
		assert.False(f.t, location.New, "%s on %s", t.Partition, id)
	default:
	}
	_, onDisk := f.disks.Load(id + t.Partition)
	hasSource := len(location.Peers) > 0 && location.Peers[0].Serving
	switch {
	case hasSource || location.New || (location.Current && onDisk):
		f.disks.Store(id+t.Partition, true)
		return nil
	case onDisk:
		return participant.ErrCancelled
	default:
		return participant.ErrNoData
	}
}

func (f *fleet) count(state string, ids ...string) (n int) {
	for _, id := range ids {
		for r := range f.nodes[id].Replicas() {
			if r.State == state {
				n++
			}
		}
	}
	return n
}

func TestRollingRestartUnderStrand(t *testing.T) {
	for _, mode := range []helix.Mode{helix.FullAuto, helix.SemiAuto} {
		t.Run(string(mode), func(t *testing.T) {
			f, ctx := newFleet(t, mode), testenv.Context(t)
			for _, id := range fleetNodes {
				require.NotZero(t, f.count(helix.Master, id))
				require.NoError(t, f.nodes[id].Leave(ctx, func(context.Context) error {
					assert.Equal(t, fleetPartitions, f.count(helix.Slave, id))
					assert.Equal(t, fleetPartitions, f.count(helix.Master, fleetNodes...))
					return nil
				}))
				f.start(id)
				require.NoError(t, f.nodes[id].WaitServing(ctx))
				require.NoError(t, f.WaitConverged(ctx))
			}

			var leaving sync.WaitGroup
			for _, p := range f.nodes {
				leaving.Go(func() { assert.NoError(t, p.Leave(ctx, nil), "none waits for another that leaves") })
			}
			leaving.Wait()
		})
	}
}

func TestAStaleInstanceServesWhileItsPartitionsAwaitAHolder(t *testing.T) {
	f, ctx := newFleet(t, helix.SemiAuto), testenv.Context(t)
	const stale, wiped, intact = "a_1", "b_2", "c_3"
	require.NoError(t, f.nodes[stale].Leave(ctx, nil))
	for i := range fleetPartitions {
		testenv.Eventually(t, func() bool {
			location, err := f.nodes[intact].Locate(ctx, "db", fmt.Sprint("db_", i))
			return err == nil && len(location.Peers) == 1
		}, "the instance that left is no longer a peer")
		f.disks.Delete(fmt.Sprint(wiped, "db_", i))
	}
	// The pause has the controller see both go at once, as in a power cut.
	require.NoError(t, f.Admin().Pause(ctx, "power cut"))
	testenv.Eventually(t, func() bool { return f.Controller().Status().Paused }, "the controller pauses")
	require.NoError(t, f.nodes[wiped].Close())
	require.NoError(t, f.nodes[intact].Close())
	require.NoError(t, f.Admin().Resume(ctx))

	for _, id := range []string{stale, wiped} {
		f.start(id)
		require.NoError(t, f.nodes[id].WaitServing(ctx), id)
	}
	testenv.Eventually(t, func() bool { return f.count(helix.Offline, wiped) == 0 }, "the wiped holder says so")
	assert.Equal(t, fleetPartitions, f.count(helix.Offline, stale))

	f.start(intact)
	require.NoError(t, f.WaitConverged(ctx))
	assert.Equal(t, fleetPartitions, f.count(helix.Master, fleetNodes...))
	assert.Equal(t, 2*fleetPartitions, f.count(helix.Slave, fleetNodes...))
}
