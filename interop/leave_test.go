//go:build interop

package interop_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

const restartPartitions = 6

var restartNodes = []string{"a_1", "b_2", "c_3"}

// restarting is three Go participants with local data under a Java controller.
type restarting struct {
	java.Cluster
	root    *testing.T
	cluster *helix.Cluster
	router  *routing.ClusterRouter
	nodes   map[string]*participant.Participant

	mu sync.Mutex
	// loads holds where each load found the data, by instance and partition.
	loads map[[2]string]participant.Location
}

func TestRestartsUnderJava(t *testing.T) {
	zk := java.NewZooKeeper(t).Addr()
	peer := java.NewPeer(t, zk)
	client, err := helix.NewClient(zk)
	require.NoError(t, err)
	t.Cleanup(func() { client.Close() })
	for _, mode := range []string{"SEMI_AUTO", "FULL_AUTO"} {
		t.Run(mode, func(t *testing.T) {
			c := &restarting{
				Cluster: peer.Cluster(mode),
				root:    t,
				cluster: client.Cluster(mode),
				nodes:   map[string]*participant.Participant{},
				loads:   map[[2]string]participant.Location{},
			}
			runSteps(t, []step{
				{"converges", func(ctx context.Context, t *testing.T) { c.converges(ctx, t, mode) }},
				{"rolling restart", c.rollingRestart},
				{"two leave at once", c.twoLeave},
				{"lost holders", c.lostHolders},
			})
		})
	}
}

func (c *restarting) start(ctx context.Context, t *testing.T, id string) {
	load := func(ctx context.Context, tr participant.Transition) error {
		if tr.From != helix.Offline || tr.To == helix.Dropped {
			return nil
		}
		location, err := tr.Locate(ctx)
		if err != nil {
			return err
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.loads[[2]string{id, tr.Partition}] = location
		if !location.New && !location.Current && len(location.Peers) == 0 {
			return participant.ErrNoData
		}
		return nil
	}
	p, err := participant.New(c.cluster, id, participant.WithModel("MasterSlave", load), participant.WithReadiness())
	require.NoError(t, err)
	c.root.Cleanup(func() { p.Close() })
	require.NoError(t, p.Start(ctx))
	c.nodes[id] = p
}

func (c *restarting) lastLoad(id, partition string) (participant.Location, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	location, loaded := c.loads[[2]string{id, partition}]
	return location, loaded
}

func (c *restarting) converges(ctx context.Context, t *testing.T, mode string) {
	require.NoError(t, c.Create(ctx))
	require.NoError(t, c.SetConfig(ctx, map[string]string{"allowParticipantAutoJoin": "true"}))
	for _, id := range restartNodes {
		c.start(ctx, t, id)
	}
	resource := java.Resource{Name: "db", Model: "MasterSlave", Mode: mode, Partitions: restartPartitions}
	require.NoError(t, c.AddResource(ctx, resource))
	require.NoError(t, c.Rebalance(ctx, "db", len(restartNodes)))
	_, err := c.StartController(ctx, "controller")
	require.NoError(t, err)

	c.router, err = routing.New(spectator.New(c.cluster))
	require.NoError(t, err)
	c.root.Cleanup(func() { c.router.Close() })
	require.NoError(t, c.router.Start(ctx))
	c.settle(ctx, t)

	for i := range restartPartitions {
		partition := fmt.Sprint("db_", i)
		foundNew := func(id string) bool {
			location, _ := c.lastLoad(id, partition)
			return location.New
		}
		assert.True(t, slices.ContainsFunc(restartNodes, foundNew), "someone began %s", partition)
	}
}

// masters returns how many partitions the router finds a master for on each instance.
func (c *restarting) masters(ctx context.Context) (map[string]int, error) {
	plan, err := c.router.Route(ctx, routing.Request{Table: "db", State: helix.Master})
	if err != nil {
		return nil, err
	}
	counts := map[string]int{}
	for target := range plan.Targets.All() {
		counts[target.Instance] += target.Segments.Len()
	}
	return counts, nil
}

// mastersAreRoutable waits until the router finds every master, and none on some instances.
func (c *restarting) mastersAreRoutable(ctx context.Context, t *testing.T, notOn ...string) {
	javaReports(ctx, t, restartPartitions, func(ctx context.Context) (total int, err error) {
		counts, err := c.masters(ctx)
		for id, n := range counts {
			if !slices.Contains(notOn, id) {
				total += n
			}
		}
		return total, err
	})
}

func (c *restarting) settle(ctx context.Context, t *testing.T) {
	javaReports(ctx, t, restartPartitions*len(restartNodes), func(context.Context) (serving int, _ error) {
		for _, id := range restartNodes {
			for r := range c.nodes[id].Replicas() {
				if r.State == helix.Master || r.State == helix.Slave {
					serving++
				}
			}
		}
		return serving, nil
	})
	require.NoError(t, c.AwaitConverged(ctx))
	c.mastersAreRoutable(ctx, t)
}

// leave checks, by the time of draining, that Java's view has each master elsewhere.
func (c *restarting) leave(ctx context.Context, t *testing.T, id string) {
	require.NoError(t, c.nodes[id].Leave(ctx, func(ctx context.Context) error {
		for r := range c.nodes[id].Replicas() {
			assert.NotEqual(t, helix.Master, r.State, r.Partition)
		}
		c.mastersAreRoutable(ctx, t, id)
		return nil
	}))
	c.needsNoEnabling(ctx, t, id)
}

func (c *restarting) needsNoEnabling(ctx context.Context, t *testing.T, id string) {
	config, err := instanceconfig.Get(ctx, c.cluster, id)
	require.NoError(t, err)
	assert.True(t, config.Enabled())
	assert.Empty(t, config.DisabledPartitions())
}

func (c *restarting) rollingRestart(ctx context.Context, t *testing.T) {
	for _, id := range restartNodes {
		counts, err := c.masters(ctx)
		require.NoError(t, err)
		require.NotZero(t, counts[id], "it has something to hand off")
		c.leave(ctx, t, id)
		c.start(ctx, t, id)
		require.NoError(t, c.nodes[id].WaitServing(ctx))
		c.settle(ctx, t)

		location, _ := c.lastLoad(id, "db_0")
		assert.False(t, location.New || location.Current, "others went on without it")
		require.Len(t, location.Peers, 2)
		for _, peer := range location.Peers {
			assert.True(t, peer.Serving)
			assert.Equal(t, peer.Instance, fmt.Sprint(peer.Host, "_", peer.Port))
		}
	}
}

func (c *restarting) twoLeave(ctx context.Context, t *testing.T) {
	var leaving sync.WaitGroup
	for _, id := range restartNodes[:2] {
		leaving.Go(func() { assert.NoError(t, c.nodes[id].Leave(ctx, nil)) })
	}
	leaving.Wait()
	c.mastersAreRoutable(ctx, t, restartNodes[:2]...)
	for _, id := range restartNodes[:2] {
		c.needsNoEnabling(ctx, t, id)
	}
}

// lostHolders has Java's controller give a partition whose holders are all down to a stranger.
func (c *restarting) lostHolders(ctx context.Context, t *testing.T) {
	const last, stranger = "c_3", "d_4"
	require.NoError(t, c.nodes[last].Leave(ctx, nil))
	require.NoError(t, c.cluster.Store().Update(ctx, "IDEALSTATES/db", func(ideal *helix.Record) error {
		if ideal.Simple["REBALANCE_MODE"] == "SEMI_AUTO" {
			ideal.Lists["db_0"] = []string{stranger, last}
		}
		return nil
	}))
	c.start(ctx, t, stranger)
	require.Eventually(t, func() bool {
		_, asked := c.lastLoad(stranger, "db_0")
		return asked
	}, time.Minute, 10*time.Millisecond)
	location, _ := c.lastLoad(stranger, "db_0")
	assert.Equal(t, participant.Location{}, location, "it has data, but nobody to give it")
	require.NoError(t, c.nodes[stranger].WaitServing(ctx))
	assert.Empty(t, c.nodes[stranger].State("db", "db_0"))

	c.start(ctx, t, last)
	javaReports(ctx, t, true, func(context.Context) (bool, error) {
		state := c.nodes[stranger].State("db", "db_0")
		return state == helix.Master || state == helix.Slave, nil
	})
	location, _ = c.lastLoad(last, "db_0")
	assert.True(t, location.Current)
	c.mastersAreRoutable(ctx, t)
}
