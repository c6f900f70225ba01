package admin_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/participant"
)

// A service is what some participants know of their own replicas. It judges a change by
// that alone, with none of the planner's rules.
type service struct {
	mu          sync.Mutex
	rebuildable bool
	states      map[admin.Replica]string // Of the running instances.
	// disks holds the last write that each copy has, and latest that of each partition.
	disks  map[admin.Replica]int
	latest map[admin.Partition]int
}

func partitionOf(r admin.Replica) admin.Partition {
	return admin.Partition{Resource: r.Resource, Partition: r.Partition}
}

func serves(state string) bool {
	return state != "" && state != helix.Offline && state != helix.Dropped
}

// handler loads a replica from another that serves. With none, it has what its own disk has.
func (s *service) handler(id string) participant.Handler {
	return func(_ context.Context, t participant.Transition) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		replica := admin.Replica{Resource: t.Resource, Partition: t.Partition, Instance: id}
		switch {
		case t.To == helix.Dropped:
			delete(s.states, replica)
			delete(s.disks, replica)
			return nil
		case t.From == helix.Offline && s.rebuildable:
			s.disks[replica] = s.latest[partitionOf(replica)]
		case t.From == helix.Offline:
			for other, state := range s.states {
				if partitionOf(other) == partitionOf(replica) && serves(state) {
					s.disks[replica] = s.disks[other]
				}
			}
		}
		s.states[replica] = t.To
		return nil
	}
}

// write has each partition that has a leader take a write, on all its replicas that serve.
// One that has lost its data begins again from whatever serves.
func (s *service) write() {
	if s.rebuildable {
		return // No copy of such data is better than another.
	}
	intact := s.intact()
	s.mu.Lock()
	defer s.mu.Unlock()
	written := map[admin.Partition]bool{}
	for replica, state := range s.states {
		if state == helix.Master || state == helix.Online || (serves(state) && !intact[partitionOf(replica)]) {
			written[partitionOf(replica)] = true
		}
	}
	for partition := range written {
		s.latest[partition]++
	}
	for replica, state := range s.states {
		if written[partitionOf(replica)] && serves(state) {
			s.disks[replica] = s.latest[partitionOf(replica)]
		}
	}
}

// forget removes the entries that match from a map of the service's.
func forget[V any](s *service, entries map[admin.Replica]V, matches func(admin.Replica) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(entries, func(r admin.Replica, _ V) bool { return matches(r) })
}

// intact returns the partitions whose latest write is on some disk, and on each that serves.
func (s *service) intact() map[admin.Partition]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	intact := map[admin.Partition]bool{}
	for replica, write := range s.disks {
		if write == s.latest[partitionOf(replica)] {
			intact[partitionOf(replica)] = true
		}
	}
	for replica, state := range s.states {
		if serves(state) && s.disks[replica] != s.latest[partitionOf(replica)] {
			delete(intact, partitionOf(replica))
		}
	}
	return intact
}

// A trial is a running cluster whose changes are first foretold, and then made.
type trial struct {
	*panel
	random  *rand.Rand
	service *service
	// seen counts the effects that have occurred, so that the test shows that it reaches each.
	seen map[string]int
	// gate, unless it is nil, is closed when the loads that have begun may end.
	gate atomic.Pointer[chan struct{}]
}

var trialInstances = []string{"a", "b", "c", "d", "e"}

func (t *trial) start(id string) {
	perform := t.service.handler(id)
	handler := func(ctx context.Context, transition participant.Transition) error {
		if gate := t.gate.Load(); gate != nil && transition.From == helix.Offline && serves(transition.To) {
			t.held.Add(1)
			select {
			case <-*gate:
			case <-ctx.Done():
			}
		}
		return perform(ctx, transition)
	}
	opts := []participant.Option{
		participant.WithModel("MasterSlave", handler), participant.WithModel("OnlineOffline", handler),
		participant.WithWorkers(1000), // None may wait for a load that is held up.
	}
	if t.service.rebuildable {
		opts = append(opts, participant.WithRebuildable())
	}
	member, err := participant.New(t.cluster.Helix(), id, opts...)
	require.NoError(t, err)
	require.NoError(t, member.Start(t.ctx))
	t.Cleanup(func() { require.NoError(t, member.Close()) })
	t.participants[id] = member
}

func (t *trial) stopOrStart(id string) {
	t.Log("stop or start", id)
	if t.participants[id] == nil {
		t.start(id)
		return
	}
	require.NoError(t, t.participants[id].Close())
	t.participants[id] = nil
	forget(t.service, t.service.states, func(r admin.Replica) bool { return r.Instance == id })
}

// replicas returns what the live instances report.
func (t *trial) replicas() map[admin.Replica]string {
	snap := t.bench().snapshot()
	states := map[admin.Replica]string{}
	for _, resource := range snap.Reported() {
		for id, reported := range snap.Holders(resource) {
			for partition, state := range reported.All() {
				states[admin.Replica{Resource: resource, Partition: partition, Instance: id}] = state
			}
		}
	}
	return states
}

// routed asks a router about each partition that there is. It returns 2 for one that can take
// writes, and 1 for one that has only followers.
func (t *trial) routed() map[admin.Partition]int {
	require.NoError(t, t.router.Sync(t.ctx))
	levels := map[admin.Partition]int{}
	for resource, ideal := range t.bench().snapshot().IdealStates().All() {
		routes, err := t.router.Resource(t.ctx, resource)
		for _, partition := range ideal.Partitions() {
			level := 0
			for state, of := range map[string]int{helix.Master: 2, helix.Online: 2, helix.Slave: 1} {
				if err == nil && len(slices.Collect(routes.Replicas(partition, state).All())) > 0 {
					level = max(level, of)
				}
			}
			levels[admin.Partition{Resource: resource, Partition: partition}] = level
		}
	}
	return levels
}

// holdLoads has every load wait for [trial.settleSlowly].
func (t *trial) holdLoads() { t.gate.Store(new(make(chan struct{}))) }

// settleSlowly lets loads end only when all else is done, and returns the partitions that
// had no replica for routers at such a time.
func (t *trial) settleSlowly() (down map[admin.Partition]bool) {
	down = map[admin.Partition]bool{}
	for {
		t.awaitQuiet()
		if t.held.Swap(0) == 0 {
			t.gate.Store(nil)
			return down
		}
		for partition, level := range t.routed() {
			down[partition] = down[partition] || level == 0
		}
		close(*t.gate.Swap(new(make(chan struct{}))))
	}
}

// An operation is a change, with a name for a failure's message.
type operation struct {
	name string
	run  func(*admin.Admin) error
	// wipes, unless it is nil, tells the copies that the change gives up though no handler drops them.
	wipes func(admin.Replica) bool
	// isConsent says that the harm is what the method is for.
	isConsent bool
}

func (t *trial) pickOperation() operation {
	pick := func(choices ...string) string { return choices[t.random.IntN(len(choices))] }
	id := pick(trialInstances...)
	mode := panelModes[t.random.IntN(len(panelModes))]
	model := pick("MasterSlave", "OnlineOffline")
	resource := panelResource(panelModes[t.random.IntN(len(panelModes))], model)
	partition := fmt.Sprint(resource, "_", t.random.IntN(panelPartitions))
	n := 1 + t.random.IntN(3)
	var some []string
	placement := map[string]string{}
	for rank, i := range t.random.Perm(len(trialInstances))[:n] {
		some = append(some, trialInstances[i])
		placement[trialInstances[i]] = panelModels[model][min(rank, len(panelModels[model])-1)]
	}
	op := func(name string, run func(*admin.Admin) error) operation { return operation{name: name, run: run} }
	set := func(name string, opts ...admin.ResourceOption) operation {
		return op(name, func(a *admin.Admin) error { return a.UpdateResource(t.ctx, resource, opts...) })
	}
	setOperation := func(to instanceconfig.Operation) operation {
		edit := instanceconfig.SetOperation(to, instanceconfig.ByAdmin, "")
		return op(string(to), func(a *admin.Admin) error { return a.UpdateInstance(t.ctx, id, edit) })
	}
	wiping := func(o operation, wipes func(admin.Replica) bool) operation {
		o.wipes = wipes
		return o
	}
	meant := func(o operation) operation {
		o.isConsent = true
		return o
	}
	var givenUp []admin.Awaiting
	operations := []operation{
		setOperation(instanceconfig.Enable),
		setOperation(instanceconfig.Enable),
		setOperation(instanceconfig.Disable),
		setOperation(instanceconfig.Evacuate),
		setOperation(instanceconfig.Unknown),
		op("tag", func(a *admin.Admin) error { return a.UpdateInstance(t.ctx, id, instanceconfig.AddTags("ssd")) }),
		op("queries", func(a *admin.Admin) error {
			return a.UpdateInstance(t.ctx, id, instanceconfig.Field("queriesDisabled", strconv.FormatBool(n == 1)))
		}),
		op("disable partition", func(a *admin.Admin) error {
			return a.DisablePartitions(t.ctx, id, resource, partition)
		}),
		wiping(op("drop instance", func(a *admin.Admin) error { return a.DropInstance(t.ctx, id) }),
			func(r admin.Replica) bool { return r.Instance == id }),
		set("replicas", admin.WithReplicas(n), admin.WithMinActiveReplicas(t.random.IntN(n+1))),
		set("partitions", admin.WithPartitions(panelPartitions+n)),
		wiping(meant(set("drop partition", admin.WithoutPartitions(partition))),
			func(r admin.Replica) bool { return r.Partition == partition }),
		set("prefer", admin.WithPreference(partition, some...)),
		set("place", admin.WithPlacement(partition, placement)),
		set("mode", admin.WithMode(mode)),
		set("group tag", admin.WithGroupTag(pick("ssd", ""))),
		set("delay", admin.WithRebalanceDelay(time.Duration(t.random.IntN(2))*time.Hour)),
		op("rebalance", func(a *admin.Admin) error { return a.Rebalance(t.ctx, resource, 0) }),
		meant(op("disable", func(a *admin.Admin) error { return a.DisableResource(t.ctx, resource) })),
		op("enable", func(a *admin.Admin) error { return a.EnableResource(t.ctx, resource) }),
		wiping(meant(op("drop", func(a *admin.Admin) error { return a.DropResource(t.ctx, resource) })),
			func(r admin.Replica) bool { return r.Resource == resource }),
		op("add", func(a *admin.Admin) error {
			return a.AddResource(t.ctx, "new_"+id, model, helix.FullAuto, sized(5, n)...)
		}),
		wiping(meant(op("recover", func(a *admin.Admin) (err error) {
			givenUp, err = a.AcceptDataLoss(t.ctx, resource)
			return err
		})), func(r admin.Replica) bool {
			return slices.ContainsFunc(givenUp, func(a admin.Awaiting) bool {
				return a.Partition == r.Partition && slices.Contains(a.Holders, r.Instance)
			})
		}),
		op("enter maintenance", func(a *admin.Admin) error { return a.EnterMaintenance(t.ctx, "") }),
		op("exit maintenance", func(a *admin.Admin) error { return a.ExitMaintenance(t.ctx) }),
		op("limit outages", func(a *admin.Admin) error {
			return a.SetClusterField(t.ctx, "MAX_OFFLINE_INSTANCES_ALLOWED", strconv.Itoa(n))
		}),
	}
	picked := operations[t.random.IntN(len(operations))]
	picked.name = fmt.Sprintf("%s (of %s, %s, %s, %v)", picked.name, id, partition, mode, some)
	return picked
}

// try foretells an operation, makes it, and compares. One that is refused must be so both times.
func (t *trial) try(op operation) {
	t.Log(op.name)
	before := t.replicas()
	serviceBefore := t.routed()
	intactBefore := t.service.intact()

	preview, refusal := t.DryRun(t.ctx, op.run)
	t.holdLoads()
	defer t.gate.Store(nil)
	err := op.run(t.Admin)
	if refusal != nil {
		require.EqualError(t, err, refusal.Error(), op.name)
		return
	}
	if harm := preview.Effects.Harm(); harm != 0 && (err != nil || !op.isConsent) {
		require.ErrorIs(t, err, admin.ErrNeedsConsent, op.name)
		err = op.run(t.Allowing(harm))
	}
	require.NoError(t, err, op.name)
	down := t.settleSlowly()
	if op.wipes != nil {
		forget(t.service, t.service.disks, op.wipes)
	}

	after := t.replicas()
	happened := countEffects(before, after)
	serviceAfter := t.routed()
	intactAfter := t.service.intact()
	for partition := range intactBefore {
		level, exists := serviceAfter[partition]
		switch {
		case !exists, !intactAfter[partition] && !t.service.rebuildable:
			happened.Lost = append(happened.Lost, partition)
		case level < serviceBefore[partition], down[partition] && serviceBefore[partition] > 0:
			happened.Unserved = append(happened.Unserved, partition)
			if level >= serviceBefore[partition] {
				t.seen["unserved during a load"]++
			}
		}
	}

	foretold := preview.Effects
	counts := func(e admin.Effects) map[string]int {
		return map[string]int{"loads": e.Loads, "unloads": e.Unloads, "drops": e.Drops, "promotions": e.Promotions}
	}
	require.Equal(t, counts(happened), counts(foretold), op.name)
	require.ElementsMatch(t, happened.Lost, foretold.Lost, "lost by %s", op.name)
	require.ElementsMatch(t, happened.Unserved, foretold.Unserved, "unserved by %s", op.name)
	require.Empty(t, foretold.Unforeseen, op.name)
	require.False(t, foretold.Estimated)

	for effect, n := range counts(happened) {
		t.seen[effect] += n
	}
	t.seen["lost"] += len(happened.Lost)
	t.seen["unserved"] += len(happened.Unserved)
}

func countEffects(before, after map[admin.Replica]string) (effects admin.Effects) {
	for replica, state := range after {
		was := before[replica]
		if serves(state) && !serves(was) {
			effects.Loads++
		}
		if serves(was) && !serves(state) {
			effects.Unloads++
		}
		if state == helix.Master && was != helix.Master {
			effects.Promotions++
		}
	}
	for replica := range before {
		if after[replica] == "" {
			effects.Drops++
		}
	}
	return effects
}

// SEEDS plays more seeds than the usual few.
func TestWhatADryRunForetellsIsWhatHappens(t *testing.T) {
	const steps = 25
	seeds := 9
	if n, err := strconv.Atoi(os.Getenv("SEEDS")); err == nil {
		seeds = n
	}
	seen := map[string]int{}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			trial := &trial{
				panel:  newPanel(t),
				random: rand.New(rand.NewPCG(uint64(seed), 17)),
				seen:   seen,
				service: &service{
					rebuildable: seed%3 == 2,
					states:      map[admin.Replica]string{},
					disks:       map[admin.Replica]int{},
					latest:      map[admin.Partition]int{},
				},
			}
			for _, id := range trialInstances {
				trial.start(id)
			}
			trial.addResources(trial.random, trialInstances)
			for range steps {
				trial.awaitQuiet()
				trial.service.write()
				if trial.random.IntN(5) == 0 {
					trial.stopOrStart(trialInstances[trial.random.IntN(len(trialInstances))])
				} else {
					trial.try(trial.pickOperation())
				}
			}
		})
	}
	t.Log(seen)
	require.NotContains(t, slices.Collect(maps.Values(seen)), 0, "some kind of effect never occurred: %v", seen)
}
