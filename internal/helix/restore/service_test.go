package restore_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/participant"
)

// A service keeps one value for each partition on each instance's disk. It has no inventory,
// and believes whatever Strand says of who is current.
type service struct {
	*site
	controller *controller.Controller
	members    map[string]*participant.Participant

	mu     sync.Mutex
	disks  map[[2]string]string // By instance and partition.
	tokens []int64              // Of the promotions of db_0.
}

// lead starts a controller.
func lead(s *site) *service {
	c, err := controller.New(s.cluster, "controller")
	require.NoError(s, err)
	require.NoError(s, c.Start(s.ctx))
	s.Cleanup(func() { c.Close() })
	return &service{
		site:       s,
		controller: c,
		members:    map[string]*participant.Participant{},
		disks:      map[[2]string]string{},
	}
}

// newService has a resource db, of one partition with two replicas, on some instances.
func newService(t *testing.T, model string, instances []string, opts ...admin.ResourceOption) *service {
	t.Parallel()
	s := newSite(t)
	require.NoError(t, s.admin().CreateCluster(s.ctx, admin.WithAutoJoin()))
	c := lead(s)
	for _, id := range instances {
		c.start(id)
	}
	c.add("db", model, opts...)
	c.write("db_0", "before the dump")
	return c
}

func (c *service) add(resource, model string, opts ...admin.ResourceOption) {
	opts = append(opts, admin.WithPartitions(1), admin.WithReplicas(2))
	require.NoError(c, c.admin().AddResource(c.ctx, resource, model, helix.FullAuto, opts...))
	c.converge()
}

func (c *service) start(id string, opts ...participant.Option) {
	handle := func(ctx context.Context, t participant.Transition) error { return c.transition(ctx, id, t) }
	opts = append(opts, participant.WithModel("MasterSlave", handle), participant.WithModel("OnlineOffline", handle))
	p, err := participant.New(c.cluster, id, opts...)
	require.NoError(c, err)
	c.Cleanup(func() { p.Close() })
	require.NoError(c, p.Start(c.ctx))
	c.members[id] = p
}

func (c *service) transition(ctx context.Context, id string, t participant.Transition) error {
	var location participant.Location
	if t.From == helix.Offline && t.To != helix.Dropped {
		var err error
		location, err = t.Locate(ctx)
		if err != nil {
			return participant.ErrCancelled
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	own := [2]string{id, t.Partition}
	switch {
	case t.To == helix.Dropped || location.New:
		delete(c.disks, own)
	case t.To == helix.Master && t.Partition == "db_0":
		c.tokens = append(c.tokens, t.Token)
	case len(location.Peers) > 0 && location.Peers[0].Serving:
		c.disks[own] = c.disks[[2]string{location.Peers[0].Instance, t.Partition}]
	}
	return nil
}

// serving returns the instances that have a partition loaded, sorted.
func (c *service) serving(partition string) (ids []string) {
	for id, p := range c.members {
		if state := p.State(partition[:len(partition)-2], partition); state != "" && state != helix.Offline {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func (c *service) write(partition, value string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range c.serving(partition) {
		c.disks[[2]string{id, partition}] = value
	}
}

func (c *service) requireValue(partition, want string) {
	c.Helper()
	c.converge()
	c.mu.Lock()
	defer c.mu.Unlock()
	require.NotEmpty(c, c.serving(partition))
	for _, id := range c.serving(partition) {
		require.Equal(c, want, c.disks[[2]string{id, partition}], id)
	}
}

func (c *service) converge() {
	c.Helper()
	require.NoError(c, c.admin().WaitConverged(c.ctx))
}

// wipe returns once the participants have noticed.
func (c *service) wipe() {
	c.site.wipe()
	c.awaitOut()
}

func (c *service) awaitOut() {
	for id, p := range c.members {
		testenv.Eventually(c, func() bool { return !p.Status().Joined }, id+" is out")
	}
}

func (c *service) requireAwaiting(ids ...string) {
	c.Helper()
	require.EventuallyWithT(c, func(t *assert.CollectT) {
		progress, err := c.admin().Progress(c.ctx, "db")
		require.NoError(t, err)
		require.Len(t, progress.Awaiting, 1)
		require.Equal(t, ids, progress.Awaiting[0].Holders)
	}, testenv.Patience, 5*time.Millisecond)
	require.Empty(c, c.serving("db_0"))
}

func (c *service) requireTokensGrow(atLeast int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	require.GreaterOrEqual(c, len(c.tokens), atLeast)
	require.IsIncreasing(c, c.tokens)
}

// Both of the dump's holders go stale, and an instance that it does not name has the only
// current copy.
func TestTheCopyThatServedLastWins(t *testing.T) {
	for name, opts := range map[string][]admin.ResourceOption{
		"MasterSlave":   {admin.WithResourceField("BUCKET_SIZE", "1")},
		"OnlineOffline": nil,
	} {
		t.Run(name, func(t *testing.T) {
			c := newService(t, name, []string{"a_1", "b_1", "c_1"}, opts...)
			dump, dumped := c.dump(), c.serving("db_0")
			require.NoError(t, c.members[dumped[0]].Close())
			c.converge()
			require.NoError(t, c.admin().UpdateInstance(c.ctx, dumped[1],
				instanceconfig.SetOperation(instanceconfig.Disable, instanceconfig.ByAdmin, "")))
			c.converge()
			c.write("db_0", "after the dump")
			c.hearFromZooKeeper()

			c.wipe()
			require.Equal(t, []string{"a_1", "b_1", "c_1"}, c.restore(dump))
			c.requireAwaiting(dumped[0])
			c.start(dumped[0])
			c.requireValue("db_0", "after the dump")
		})
	}
}

// hearFromZooKeeper stands for the next ping, by which each participant that serves learns
// that it outlived all that came before.
func (c *service) hearFromZooKeeper() {
	for _, id := range c.serving("db_0") {
		_, err := c.members[id].Locate(c.ctx, "db", "db_0")
		require.NoError(c, err)
	}
}

func TestTokensGrowOverRepeatedRestores(t *testing.T) {
	c := newService(t, "MasterSlave", []string{"a_1", "b_1"})
	first := c.dump()
	for round := range 3 {
		saved, value := first, fmt.Sprint("round ", round)
		if round == 1 {
			saved = c.dump() // The next round goes back to a dump from before this one.
		}
		c.write("db_0", value)
		c.wipe()
		c.restore(saved)
		c.requireValue("db_0", value)
	}
	c.requireTokensGrow(4)
}

func TestAClusterThatWasDeletedUnderItsMembers(t *testing.T) {
	c := newService(t, "MasterSlave", []string{"a_1", "b_1"})
	dump := c.dump()
	c.write("db_0", "after the dump")
	c.server.Delete("/demo")
	c.awaitOut()
	c.restoreHalf(dump)
	c.requireClosed()
	c.restore(dump)
	c.requireValue("db_0", "after the dump")
	c.requireTokensGrow(2)
}

func TestNoTimerDropsAnInstanceThatIsAwaited(t *testing.T) {
	c := newService(t, "MasterSlave", []string{"a_1", "b_1"})
	require.NoError(t, c.admin().AddInstance(c.ctx, "idle_1",
		instanceconfig.SetOperation(instanceconfig.Disable, instanceconfig.ByAdmin, "")))
	c.start("idle_1")
	require.NoError(t, c.admin().SetClusterField(c.ctx, field.DeregistrationTimeout, "1"))
	dump := c.dump()
	c.wipe()
	require.NoError(t, c.members["idle_1"].Close())
	c.restore(dump)
	testenv.Eventually(t, func() bool {
		return strings.Contains(fmt.Sprint(c.controller.Status().Problems), "idle_1 is not dropped")
	}, "the controller says why")
	c.requireAwaiting("idle_1")
}

func TestAnInventorySpeaksForARestartedProcess(t *testing.T) {
	c := newService(t, "MasterSlave", []string{"a_1", "b_1"})
	dump := c.dump()
	for _, p := range c.members {
		require.NoError(t, p.Close())
	}
	c.wipe()
	c.restore(dump)

	broken, err := participant.New(c.cluster, "a_1", participant.WithInventory(
		func(context.Context) ([]participant.Copy, error) { return nil, assert.AnError }))
	require.NoError(t, err)
	defer broken.Close()
	require.ErrorIs(t, broken.Start(c.ctx), assert.AnError)

	for writes, id := range []string{"a_1", "b_1"} {
		c.mu.Lock()
		c.disks[[2]string{id, "db_0"}] = "on " + id
		c.disks[[2]string{id, "later_0"}] = "on " + id
		c.mu.Unlock()
		c.start(id, participant.WithInventory(func(context.Context) ([]participant.Copy, error) {
			return []participant.Copy{
				{Resource: "db", Partition: "db_0", Model: "MasterSlave", Token: 7, Writes: int64(writes)},
				{Resource: "later", Partition: "later_0", Model: "MasterSlave", Token: int64(9 - writes)},
			}, nil
		}))
	}
	require.NoError(t, c.admin().WaitConverged(c.ctx, "db"))
	c.add("later", "MasterSlave")
	c.requireValue("db_0", "on b_1")
	c.requireValue("later_0", "on a_1")
}

func TestRecoverGoesOnWithoutAnInstanceThatIsGone(t *testing.T) {
	c := newService(t, "MasterSlave", []string{"a_1", "b_1"})
	dump := c.dump()
	require.NoError(t, c.members["a_1"].Close())
	c.converge()
	c.write("db_0", "after the dump")
	c.wipe()
	c.restore(dump)
	c.requireAwaiting("a_1")

	givenUp, err := c.admin().AcceptDataLoss(c.ctx, "db")
	require.NoError(t, err)
	require.Equal(t, "b_1", givenUp[0].Fallback)
	c.requireValue("db_0", "after the dump")
	c.requireTokensGrow(2)
}

func TestAResourceThatTheDumpLacksIsKeptUntilItIsAdded(t *testing.T) {
	c := newService(t, "MasterSlave", []string{"a_1", "b_1"})
	dump := c.dump()
	c.add("later", "MasterSlave")
	c.write("later_0", "after the dump")
	c.wipe()
	c.restore(dump)
	require.NoError(t, c.admin().WaitConverged(c.ctx, "db"))

	// What an instance says of its copies outlasts its process.
	require.NoError(t, c.members["a_1"].Close())
	c.start("a_1")
	require.NoError(t, c.admin().WaitConverged(c.ctx, "db"))
	for id, p := range c.members {
		require.Equal(t, helix.Offline, p.State("later", "later_0"), id)
	}
	progress, err := c.admin().Progress(c.ctx)
	require.NoError(t, err)
	require.Contains(t, fmt.Sprint(progress), "is not in the restored cluster")

	c.add("later", "MasterSlave")
	c.requireValue("later_0", "after the dump")
	require.NoError(t, c.admin().DropResource(c.ctx, "later"))
	testenv.Eventually(t, func() bool { return c.members["a_1"].State("later", "later_0") == "" }, "it is dropped")
}

// The dump does not know the instance, so that is not among those that are waited for.
func TestAPartitionThatMovedToANewInstanceWaitsForIt(t *testing.T) {
	c := newService(t, "MasterSlave", []string{"a_1"})
	require.NoError(t, c.admin().UpdateResource(c.ctx, "db", admin.WithReplicas(1)))
	dump := c.dump()
	c.start("new_1")
	require.NoError(t, c.admin().UpdateInstance(c.ctx, "a_1",
		instanceconfig.SetOperation(instanceconfig.Evacuate, instanceconfig.ByAdmin, "")))
	c.converge()
	require.Empty(t, c.members["a_1"].State("db", "db_0"))
	c.write("db_0", "after the dump")
	c.wipe()
	admit := c.server.Intercept(func(r helixtest.Request) error {
		if strings.Contains(r.Path, "/new_1") {
			return helixtest.ErrDeny
		}
		return nil
	})
	c.restore(dump)
	testenv.Eventually(t, func() bool {
		return c.members["a_1"].Status().Joined &&
			strings.Contains(fmt.Sprint(c.controller.Status().Problems), "waits for")
	}, "the dump's only instance is back")
	c.requireAwaiting("a_1")

	admit()
	c.requireValue("db_0", "after the dump")
}

func TestADiskThatIsMissingAtTheFirstJoinCountsLater(t *testing.T) {
	c := newService(t, "MasterSlave", []string{"a_1"})
	dump := c.dump()
	require.NoError(t, c.members["a_1"].Close())
	c.wipe()
	c.restore(dump)
	c.start("a_1", holding())
	c.requireAwaiting("a_1")

	require.NoError(t, c.members["a_1"].Close())
	c.start("a_1", holding(copyOf("db", "db_0", 7)))
	c.requireValue("db_0", "before the dump")
}

// The states that tell of the latest copy do not fit in the transaction that makes their instance live.
func TestAnInstanceIsHeardOutBeforeAPartitionGoesOn(t *testing.T) {
	c := newService(t, "MasterSlave", []string{"a_1", "b_1"})
	dump := c.dump()
	for _, p := range c.members {
		require.NoError(t, p.Close())
	}
	c.disks[[2]string{"b_1", "db_0"}] = "after the dump"
	c.wipe()
	c.restore(dump)
	c.start("a_1", holding(copyOf("db", "db_0", 1)))
	c.requireAwaiting("b_1")

	copies := []participant.Copy{copyOf("db", "db_0", 2)}
	for i := range 1200 {
		copies = append(copies, copyOf(fmt.Sprint("big", i%2), fmt.Sprintf("%01000d", i), 2))
	}
	var waited atomic.Bool
	controllerWaits := func() bool {
		return strings.Contains(fmt.Sprint(c.controller.Status().Problems), "may hold any of its replicas")
	}
	defer c.server.Intercept(func(r helixtest.Request) error {
		_, isLive := c.server.Get("/demo/LIVEINSTANCES/b_1")
		isState := strings.HasPrefix(r.Path, "/demo/INSTANCES/b_1/CURRENTSTATES/")
		if isLive && isState && r.Op == helixtest.OpCreate && !waited.Swap(true) {
			assert.Eventually(t, controllerWaits, testenv.Patience, 5*time.Millisecond)
		}
		return nil
	})()
	c.start("b_1", holding(copies...))
	require.True(t, waited.Load())
	require.NoError(t, c.admin().WaitConverged(c.ctx, "db"))
	c.mu.Lock()
	defer c.mu.Unlock()
	require.Equal(t, "after the dump", c.disks[[2]string{"a_1", "db_0"}])
}

func holding(copies ...participant.Copy) participant.Option {
	return participant.WithInventory(func(context.Context) ([]participant.Copy, error) { return copies, nil })
}

func copyOf(resource, partition string, token int64) participant.Copy {
	return participant.Copy{Resource: resource, Partition: partition, Model: "MasterSlave", Token: token}
}
