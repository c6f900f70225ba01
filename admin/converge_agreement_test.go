package admin_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// A panel is a running cluster with every role that has an opinion on who holds what.
type panel struct {
	*testing.T
	*admin.Admin
	ctx          context.Context
	cluster      *helixtest.Cluster
	participants map[string]*participant.Participant // Nil while one is down.
	listener     *spectator.Listener
	router       *routing.ClusterRouter
	// written counts the messages and views that the controller has written.
	written atomic.Int64
	// held counts the transitions that handlers hold up on purpose.
	held atomic.Int64
}

func newPanel(t *testing.T, instances ...string) *panel {
	p := &panel{T: t, ctx: minute(t), participants: map[string]*participant.Participant{}}
	count := controller.Hooks{Pass: func(pass controller.Pass) { p.written.Add(int64(pass.Messages + pass.Views)) }}
	p.cluster = helixtest.NewCluster(t, helixtest.WithControllerOptions(controller.WithHooks(count)))
	p.Admin = p.cluster.Admin()
	for _, id := range instances {
		p.participants[id] = join(t, p.cluster, id, nil)
	}

	watcher := spectator.New(p.cluster.Helix())
	p.listener = watcher.Listen(spectator.Replicas(spectator.FromExternalViews()))
	require.NoError(t, p.listener.Start(p.ctx))
	t.Cleanup(func() { require.NoError(t, p.listener.Close()) })
	router, err := routing.New(watcher)
	require.NoError(t, err)
	require.NoError(t, router.Start(p.ctx))
	t.Cleanup(func() { require.NoError(t, router.Close()) })
	p.router = router
	return p
}

// awaitQuiet returns once the controller has seen all that is stored, and had nothing
// to write. It does not ask admin, whose verdict is what is being tested.
func (p *panel) awaitQuiet() {
	for {
		before := p.written.Load()
		idle := p.queued() == p.held.Load()
		// The controller catches up after each pass that writes. So the second of these
		// passes sees all that came before the first, and the third shows that it has ended.
		for range 3 {
			p.awaitPass()
		}
		if idle && p.written.Load() == before {
			return
		}
	}
}

func (p *panel) progressWhenQuiet() string {
	p.awaitQuiet()
	progress, err := p.Progress(p.ctx)
	require.NoError(p, err)
	return progress.String()
}

func (p *panel) queued() (messages int64) {
	for id, running := range p.participants {
		queue := fmt.Sprintf("/%s/INSTANCES/%s/MESSAGES", p.cluster.Helix().Name(), id)
		if running != nil {
			messages += int64(len(p.cluster.Server().Children(queue)))
		}
	}
	return messages
}

// awaitPass sends the controller a message, and waits until a pass has deleted it.
func (p *panel) awaitPass() {
	server := p.cluster.Server()
	path := fmt.Sprintf("/%s/CONTROLLER/MESSAGES/nudge", p.cluster.Helix().Name())
	server.Put(path, []byte(`{"id":"nudge"}`))
	require.Eventually(p, func() bool {
		_, queued := server.Get(path)
		return !queued
	}, time.Minute, time.Millisecond)
	require.NoError(p, p.ctx.Err())
}

// holders returns the instances that hold a partition in a state, and fails unless the
// spectator and the router name the same.
func (p *panel) holders(resource, partition, state string) []string {
	snap, err := p.listener.Sync(p.ctx)
	require.NoError(p, err)
	shown := slices.Collect(snap.Replicas(spectator.FromExternalViews()).Instances(resource, partition, state))

	require.NoError(p, p.router.Sync(p.ctx))
	routes, err := p.router.Resource(p.ctx, resource)
	require.NoError(p, err)
	var routed []string
	for server := range routes.Replicas(partition, state).All() {
		routed = append(routed, server.Instance)
	}
	require.Equal(p, shown, routed, "the spectator's and the router's %s of %s", state, partition)
	return shown
}

// setOperation writes past admin's checks, as Java's setInstanceConfig can.
func (p *panel) setOperation(id string, op instanceconfig.Operation) {
	set := instanceconfig.SetOperation(op, instanceconfig.ByAdmin, "")
	require.NoError(p, p.Cluster().Store().Update(p.ctx, helix.Path("CONFIGS/PARTICIPANT").Child(id), set))
}

func TestAnInstanceThatRoutersDoNotListNeverLeads(t *testing.T) {
	for _, op := range []instanceconfig.Operation{instanceconfig.Unknown, instanceconfig.SwapIn} {
		t.Run(string(op), func(t *testing.T) {
			p := newPanel(t, "a", "b")
			require.NoError(t, p.AddResource(p.ctx, "db", "MasterSlave", helix.SemiAuto,
				admin.WithPreference("db_0", "a", "b")))
			require.NoError(t, p.WaitConverged(p.ctx))

			p.setOperation("a", op)
			p.awaitQuiet()
			require.Equal(t, helix.Master, p.participants["b"].State("db", "db_0"))
			require.Equal(t, helix.Slave, p.participants["a"].State("db", "db_0"), "it keeps its data")
			require.Equal(t, []string{"b"}, p.holders("db", "db_0", helix.Master))
			require.Empty(t, p.holders("db", "db_0", helix.Slave))
			require.NoError(t, p.WaitConverged(p.ctx))
		})
	}
}

func TestAnEvacuationOfTheOnlyCopyToNowhereHasNotConverged(t *testing.T) {
	p := newPanel(t, "a")
	require.NoError(t, p.AddResource(p.ctx, "db", "MasterSlave", helix.FullAuto,
		admin.WithPartitions(1), admin.WithReplicas(1)))
	require.NoError(t, p.WaitConverged(p.ctx))

	p.setOperation("a", instanceconfig.Evacuate)
	require.Contains(t, p.progressWhenQuiet(), `"db_0" of "db" has no instance to move to`)

	join(t, p.cluster, "b", nil)
	require.NoError(t, p.WaitConverged(p.ctx))
	require.Equal(t, []string{"b"}, p.holders("db", "db_0", helix.Master))
}

func TestAnEvacuationOfTheOnlyServingCopyHasNotConverged(t *testing.T) {
	p := newPanel(t, "a", "b")
	require.NoError(t, p.AddResource(p.ctx, "db", "MasterSlave", helix.FullAuto,
		admin.WithPartitions(1), admin.WithReplicas(2)))
	require.NoError(t, p.WaitConverged(p.ctx))
	p.setOperation("b", instanceconfig.Disable)
	require.NoError(t, p.WaitConverged(p.ctx))

	p.setOperation("a", instanceconfig.Evacuate)
	require.Contains(t, p.progressWhenQuiet(), `"db_0" of "db" has no instance to move to`)

	p.setOperation("b", instanceconfig.Enable)
	require.NoError(t, p.WaitConverged(p.ctx))
	require.Equal(t, []string{"b"}, p.holders("db", "db_0", helix.Master))
}

func TestAReplicaOnAnInstanceWithNoConfigSaysSo(t *testing.T) {
	p := newPanel(t, "a", "b")
	require.NoError(t, p.AddResource(p.ctx, "db", "MasterSlave", helix.SemiAuto,
		admin.WithPreference("db_0", "a", "b")))
	require.NoError(t, p.WaitConverged(p.ctx))

	p.cluster.Server().Delete("/" + p.cluster.Helix().Name() + "/CONFIGS/PARTICIPANT/b")
	require.Contains(t, p.progressWhenQuiet(), "is SLAVE, on an instance with no readable config")
}

func TestAPlacementOnALiveInstanceThatMayNotHoldItSaysSo(t *testing.T) {
	p := newPanel(t, "a")
	p.setOperation("a", instanceconfig.SwapIn)
	require.NoError(t, p.AddResource(p.ctx, "db", "OnlineOffline", helix.Customized,
		admin.WithPlacement("db_0", map[string]string{"a": helix.Online})))
	require.Contains(t, p.progressWhenQuiet(), `"db_0" of "db" has no live instance that may hold it`)
}

// COLD has no count, so only a CUSTOMIZED placement can show that it serves.
func TestTheOnlyReplicaThatRoutersUseMayNotStop(t *testing.T) {
	p := newPanel(t)
	states := []helix.State{
		{Name: "HOT", Count: helix.AllReplicas}, {Name: "COLD"}, {Name: helix.Offline}, {Name: helix.Dropped},
	}
	hops := []helix.Hop{
		{From: helix.Offline, To: "COLD"}, {From: "COLD", To: "HOT"}, {From: "HOT", To: "COLD"},
		{From: "COLD", To: helix.Offline}, {From: helix.Offline, To: helix.Dropped},
	}
	model, err := helix.NewStateModel("Tiers", helix.Offline, states, hops)
	require.NoError(t, err)
	require.NoError(t, p.AddStateModel(p.ctx, model))
	succeed := func(context.Context, participant.Transition) error { return nil }
	member, err := participant.New(p.cluster.Helix(), "a", participant.WithModel("Tiers", succeed))
	require.NoError(t, err)
	require.NoError(t, member.Start(p.ctx))
	t.Cleanup(func() { require.NoError(t, member.Close()) })
	require.NoError(t, p.AddResource(p.ctx, "db", "Tiers", helix.Customized,
		admin.WithPlacement("db_0", map[string]string{"a": "COLD"})))
	require.NoError(t, p.WaitConverged(p.ctx))

	require.NoError(t, p.router.Sync(p.ctx))
	routes, err := p.router.Resource(p.ctx, "db")
	require.NoError(t, err)
	require.Len(t, slices.Collect(routes.Replicas("db_0", routing.AnyState).All()), 1)
	verdict, err := p.CanStop(p.ctx, 0, "a")
	require.NoError(t, err)
	require.False(t, verdict.Safe(), verdict)
}

// Each seed has a resource of every mode, and sets every operation on some instance, among
// other changes. After each, all roles must agree.
func TestAQuietControllerMeansConvergedAndAllNameTheSameHolders(t *testing.T) {
	instances := []string{"a", "b", "c", "d"}
	operations := []instanceconfig.Operation{
		instanceconfig.Enable, instanceconfig.Disable, instanceconfig.Evacuate,
		instanceconfig.SwapIn, instanceconfig.Unknown,
	}
	for seed := range 8 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 14))
			pick := func() string { return instances[random.IntN(len(instances))] }
			p := newPanel(t, instances...)
			p.addResources(random, instances)
			p.requireAgreement()
			for _, i := range random.Perm(len(operations)) {
				p.setOperation(pick(), operations[i])
				p.requireAgreement()
				p.disturb(random, pick())
				p.requireAgreement()
			}
		})
	}
}

const panelPartitions = 4

var panelModes = []helix.Mode{helix.FullAuto, helix.SemiAuto, helix.Customized}

// panelModels holds the serving states of two models, the top one first.
var panelModels = map[string][]string{
	"MasterSlave":   {helix.Master, helix.Slave},
	"OnlineOffline": {helix.Online},
}

func panelResource(mode helix.Mode, model string) string { return string(mode) + "-" + model }

func (p *panel) addResources(random *rand.Rand, instances []string) {
	for _, model := range []string{"MasterSlave", "OnlineOffline"} {
		replicas := 1 + random.IntN(3)
		counts := []admin.ResourceOption{admin.WithPartitions(panelPartitions), admin.WithReplicas(replicas)}
		delay := []admin.ResourceOption{
			admin.WithRebalanceDelay(time.Duration(random.IntN(2)) * time.Hour),
			admin.WithMinActiveReplicas(random.IntN(replicas + 1)),
		}
		var placements []admin.ResourceOption
		states := panelModels[model]
		for i := range panelPartitions {
			placement := map[string]string{}
			for rank, n := range random.Perm(len(instances))[:replicas] {
				placement[instances[n]] = states[min(rank, len(states)-1)]
			}
			partition := fmt.Sprint(panelResource(helix.Customized, model), "_", i)
			placements = append(placements, admin.WithPlacement(partition, placement))
		}
		add := func(mode helix.Mode, opts []admin.ResourceOption) error {
			return p.AddResource(p.ctx, panelResource(mode, model), model, mode, opts...)
		}
		require.NoError(p, errors.Join(
			add(helix.FullAuto, slices.Concat(counts, delay)),
			add(helix.SemiAuto, counts),
			add(helix.Customized, placements)))
	}
}

// disturb makes one change other than an operation.
func (p *panel) disturb(random *rand.Rand, id string) {
	resource := panelResource(panelModes[random.IntN(len(panelModes))], "MasterSlave")
	switch choice := random.IntN(6); {
	case choice == 0:
		require.NoError(p, p.EnterMaintenance(p.ctx, ""))
	case choice == 1:
		require.NoError(p, p.Allowing(admin.Outage).ExitMaintenance(p.ctx))
	case choice == 2:
		require.NoError(p, p.Allowing(admin.Outage).DisablePartitions(p.ctx, id, resource, resource+"_0"))
	case p.participants[id] == nil:
		p.participants[id] = join(p.T, p.cluster, id, nil)
	default:
		require.NoError(p, p.participants[id].Close())
		p.participants[id] = nil
	}
}

func (p *panel) requireAgreement() {
	p.awaitQuiet()
	// The one thing that a quiet controller can leave unconverged is a partition that no
	// enabled instance holds, because none can or none has its data.
	heldByEnabled := map[string]bool{}
	for model, states := range panelModels {
		for _, mode := range panelModes {
			resource := panelResource(mode, model)
			for i := range panelPartitions {
				partition := fmt.Sprint(resource, "_", i)
				holders := p.requireHolders(resource, partition, mode, states)
				heldByEnabled[partition] = slices.ContainsFunc(holders, p.isEnabled)
			}
		}
	}
	progress, err := p.Progress(p.ctx)
	require.NoError(p, err)
	unheld := []string{"has no live instance", "has no live instance that may hold it", "has no instance to move to"}
	for _, problem := range progress.Problems {
		awaits := func(a admin.Awaiting) bool { return a.Partition == problem.Partition }
		if !slices.ContainsFunc(progress.Awaiting, awaits) {
			require.Contains(p, unheld, problem.Reason, problem)
		}
		require.False(p, heldByEnabled[problem.Partition], problem)
	}
}

// requireHolders returns the holders of a partition in any serving state. Where the
// controller deals the states, a partition with a holder must have a master.
func (p *panel) requireHolders(resource, partition string, mode helix.Mode, states []string) []string {
	top := p.holders(resource, partition, states[0])
	if len(states) == 1 {
		return top
	}
	all := slices.Concat(top, p.holders(resource, partition, states[1]))
	if mode != helix.Customized && len(all) > 0 {
		require.Len(p, top, 1, "the masters of %s, among %v", partition, all)
	}
	return all
}

func (p *panel) isEnabled(id string) bool {
	config, err := instanceconfig.Get(p.ctx, p.cluster.Helix(), id)
	require.NoError(p, err)
	return config.Enabled()
}

func TestALostInstanceIsAwaitedUntilItsDelayRunsOut(t *testing.T) {
	p := newPanel(t, "a", "b", "c")
	require.NoError(t, p.AddResource(p.ctx, "db", "MasterSlave", helix.FullAuto, admin.WithPartitions(3),
		admin.WithReplicas(2), admin.WithMinActiveReplicas(1), admin.WithRebalanceDelay(time.Hour)))
	require.NoError(t, p.WaitConverged(p.ctx))
	require.NoError(t, p.participants["c"].Close())
	require.NoError(t, p.WaitConverged(p.ctx))

	// While the controller is paused, only admin can tell that the replicas are now due.
	require.NoError(t, p.Pause(p.ctx, ""))
	require.NoError(t, p.UpdateResource(p.ctx, "db", admin.WithRebalanceDelay(time.Millisecond)))
	progress, err := p.Progress(p.ctx)
	require.NoError(t, err)
	require.Contains(t, progress.String(), "is OFFLINE, and should be SLAVE")
}
