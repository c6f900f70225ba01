package planner_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

const storedPartitions, storeNodes = 4, 5

// A store is a simulation whose replicas have data. A copy is the number of the last write
// that it has.
//
// Its handlers are as careless as the manual allows. A load copies from a peer that serves,
// and if there is none it comes up with whatever is on its disk, unless that was wiped. A
// write is acknowledged as soon as the copies that the stored record counts on have it.
type store struct {
	simulation
	disks        map[planner.Replica]int
	wiped        map[planner.Replica]bool
	acknowledged map[string]int // By partition.
	replicas     int
	minimum      int
}

func TestNoAcknowledgedWriteIsLost(t *testing.T) {
	models := []*helix.StateModel{
		helix.MasterSlave(), helix.OnlineOffline(), helix.OnlineOfflineWithBootstrap(), syncingModel(t),
		tieredModel(t), lockModel(t),
	}
	writes := 0
	for seed := range 300 {
		passed := t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newStore(t, models[seed%len(models)], seed)
			for range 150 {
				for range 1 + s.IntN(2) { // The controller does not see every state of affairs.
					s.strike()
					s.runHandlers()
					s.takeWrites()
				}
				s.checkedPass()
			}
			s.recoverFully()
			s.returnDuringCopies()
			s.moveByOrder()
			for _, n := range s.acknowledged {
				writes += n
			}
		})
		require.True(t, passed)
	}
	require.Greater(t, writes, 50_000, "the stores were up for long enough to have something to lose")
}

// syncingModel has room for one replica, whose successor stands by in SYNCING.
func syncingModel(t *testing.T) *helix.StateModel {
	m, err := helix.NewStateModel("Syncing", "OFFLINE",
		[]helix.State{{Name: "ONLINE", Count: 1}, {Name: "SYNCING"}, {Name: "OFFLINE"}},
		[]helix.Hop{
			{From: "ONLINE", To: "OFFLINE"}, {From: "SYNCING", To: "ONLINE"}, {From: "OFFLINE", To: "SYNCING"},
			{From: "SYNCING", To: "OFFLINE"},
		})
	require.NoError(t, err)
	return m
}

func newStore(t *testing.T, model *helix.StateModel, seed int) *store {
	s := &store{
		simulation: simulation{
			world: newWorld(t, model, nodes(storeNodes)...),
			Rand:  rand.New(rand.NewPCG(uint64(seed), 4)),
		},
		disks:        map[planner.Replica]int{},
		wiped:        map[planner.Replica]bool{},
		acknowledged: map[string]int{},
	}
	s.replicas = min(max(1+s.IntN(3), rules.NewModel(model).Leaders()), rules.NewModel(model).Places())
	s.minimum = 1 + s.IntN(s.replicas)
	s.configure(map[string]string{field.Cancellation: fmt.Sprint(s.IntN(2) == 0)}, s.maybeLimitExtraReplicas()...)
	for _, name := range s.cluster.Names {
		s.edit(name, instanceconfig.Domain(fmt.Sprint("INSTANCE=", s.IntN(2)))) // So that SWAP_IN makes a mirror.
	}
	s.place(helix.FullAuto, true)
	return s
}

func storedPartition(n int) string { return fmt.Sprint("db_", n) }

// place writes an ideal state. One that is not whole places nothing, in any of the ways
// that a change of mode or a careless tool leaves it.
func (s *store) place(mode helix.Mode, whole bool) {
	s.define(mode, func(r *helix.Record) {
		withFields(r, []string{
			field.Partitions, fmt.Sprint(storedPartitions),
			field.Replicas, fmt.Sprint(s.replicas),
			field.MinActiveReplicas, fmt.Sprint(s.minimum),
		})
		if !whole && s.IntN(2) == 0 {
			return
		}
		for n := range storedPartitions {
			list := []string{}
			if whole && mode == helix.SemiAuto {
				list = nodes(storeNodes)
				s.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
				list = list[:s.replicas]
			}
			r.Lists[storedPartition(n)] = list
		}
	})
}

func (s *store) strike() {
	s.cluster.Now = s.cluster.Now.Add(time.Second)
	name := s.cluster.Names[s.IntN(storeNodes)]
	modes := []helix.Mode{helix.FullAuto, helix.SemiAuto, helix.Customized}
	switch fault := s.IntN(100); {
	case fault < 20 && !s.live(name), fault == 20:
		s.crash(name)
		s.join(name, instanceconfig.Field(field.Leaving, "none"))
	case fault < 20:
		s.edit(name, operation(instanceconfig.Enable))
	case fault < 25:
		s.crash(name)
	case fault < 27:
		s.edit(name, instanceconfig.Field(field.Leaving, rules.LeavingMark("s")))
		s.crash(name)
	case fault < 28:
		for _, name := range s.cluster.Names {
			s.crash(name)
		}
	case fault < 30:
		s.wipe(name)
	case fault < 35:
		s.edit(name, operation(operations[s.IntN(len(operations))]))
	case fault < 38:
		s.result = nil // A new leader.
	case fault < 42:
		s.place(modes[s.IntN(2)], true)
	case fault < 43:
		s.place(modes[s.IntN(3)], false)
	case fault < 45:
		s.cluster.Maintenance = s.IntN(4) == 0
	case fault < 48:
		s.cluster.Instances[name].Reluctance = rules.Reluctance(s.IntN(3))
	case fault < 53:
		s.resetErrors()
	case fault < 54:
		s.pinSome(s.replicas)
	}
}

// crash kills an instance. A handler may have just returned there, and its replica taken a
// write, with no state stored.
func (s *store) crash(name string) {
	for _, m := range s.queue {
		if m.Instance == name && m.Kind == planner.Transition && s.IntN(2) == 0 && s.handle(m) && s.writable(m.To) {
			s.write(m.Replica)
		}
	}
	s.kill(name)
}

// wipe empties an instance's disk, unless that would take a last current copy.
func (s *store) wipe(name string) {
	for partition := range s.states[name] {
		others := slices.ContainsFunc(s.holders[partition].With(holders.Current), func(other string) bool {
			copied := planner.Replica{Instance: other, Partition: partition}
			return other != name && !s.wiped[copied] && s.states[other][partition] != ""
		})
		if !others {
			return
		}
	}
	s.kill(name)
	for partition := range s.states[name] {
		replica := planner.Replica{Instance: name, Partition: partition}
		s.disks[replica] = 0
		s.wiped[replica] = true
	}
}

func (s *store) serves(state string) bool {
	return rules.NewServing(nil, s.model).Serves("", state)
}

func (s *store) hasLeaders() bool { return s.model.Top().Count > 0 }

func (s *store) writable(state string) bool {
	return state == s.model.Top().Name || (!s.hasLeaders() && s.serves(state))
}

// loaded reports whether a replica in a state has copied the data, and follows the writes.
func (s *store) loaded(state string) bool { return s.serves(state) || state == "SYNCING" }

// handle does to the disk what a transition's handler would, and reports false for ErrNoData.
func (s *store) handle(m planner.Pending) bool {
	if m.To == helix.Dropped {
		delete(s.disks, m.Replica)
		delete(s.wiped, m.Replica)
	}
	if s.loaded(m.From) || !s.loaded(m.To) {
		return true
	}
	best, found := 0, false
	for name, state := range s.view()[m.Partition] {
		if name != m.Instance && s.serves(state) && s.holders[m.Partition].Marks[name] != holders.Void {
			best = max(best, s.disks[planner.Replica{Instance: name, Partition: m.Partition}])
			found = true
		}
	}
	if found {
		s.disks[m.Replica] = best
	} else if s.wiped[m.Replica] {
		return false
	}
	delete(s.wiped, m.Replica)
	return true
}

func (s *store) run(i int) {
	m := s.queue[i]
	if m.Kind == planner.Transition && !s.handle(m) {
		s.finish(i, helix.Dropped) // The replica is no longer reported.
		return
	}
	s.finish(i, m.To)
}

func (s *store) runHandlers() {
	for n := s.IntN(len(s.queue) + 1); n > 0; n-- {
		switch i := s.IntN(len(s.queue)); s.IntN(40) {
		case 0:
			s.finish(i, helix.Error)
		case 1:
			s.queue = slices.Delete(s.queue, i, i+1)
		default:
			s.run(i)
		}
	}
}

func (s *store) takeWrites() {
	view := s.view()
	for n := range storedPartitions {
		partition := storedPartition(n)
		for _, name := range s.cluster.Names {
			if s.writable(view[partition][name]) {
				s.write(planner.Replica{Instance: name, Partition: partition})
			}
		}
	}
}

// write has a replica take a write, if every copy that the record counts on can have it.
func (s *store) write(writer planner.Replica) {
	partition := writer.Partition
	entry := s.holders[partition]
	view := s.view()[partition]
	if mark := entry.Marks[writer.Instance]; mark == holders.Copying || mark == holders.Void {
		return // The current copies would refuse a write that does not follow their last.
	}
	for _, name := range entry.With(holders.Current, holders.First) {
		if name != writer.Instance && !s.loaded(view[name]) {
			return
		}
	}
	require.Equal(s, s.acknowledged[partition], s.disks[writer], "%v takes writes with a stale copy: %v", writer, entry)
	s.acknowledged[partition]++
	s.disks[writer]++
	for name, state := range view {
		follower := planner.Replica{Instance: name, Partition: partition}
		if s.loaded(state) && s.disks[follower] == s.disks[writer]-1 {
			s.disks[follower]++
		}
	}
}

func (s *store) upToDate(instance, partition string) bool {
	replica := planner.Replica{Instance: instance, Partition: partition}
	return s.disks[replica] == s.acknowledged[partition]
}

// checkedPass runs the controller, and judges what it stores and sends.
func (s *store) checkedPass() {
	queued := len(s.queue)
	s.pass()
	s.requireBounds()
	view := s.view()
	for _, m := range s.queue[queued:] {
		if m.Kind != planner.Transition {
			continue
		}
		peerServes := s.servingElsewhere(m, view) > 0
		switch {
		case m.To == helix.Dropped:
			require.GreaterOrEqual(s, s.servingElsewhere(m, view), s.minimum, "%v leaves %v", m, view[m.Partition])
		case s.loaded(m.From) && s.writable(m.To):
			require.True(s, s.upToDate(m.Instance, m.Partition), "%v promotes a stale copy", m)
		case !s.loaded(m.From) && s.loaded(m.To) && !peerServes && !s.wiped[m.Replica]:
			require.True(s, s.upToDate(m.Instance, m.Partition), "%v loads a stale copy with no source", m)
		}
	}
	for partition, entry := range s.holders {
		s.requireCurrent(partition, entry.With(holders.Current), view[partition])
	}
}

// requireCurrent judges the copies that the record calls current. Each has every write.
// And once one of them can take writes, or has been told to lead, it has none to wait for.
func (s *store) requireCurrent(partition string, current []string, states replicas) {
	promoted := func(name string) bool {
		replica := planner.Replica{Instance: name, Partition: partition}
		return s.hasLeaders() && slices.ContainsFunc(s.queue, func(m planner.Pending) bool {
			return m.Replica == replica && m.Kind == planner.Transition && s.writable(m.To)
		})
	}
	goesOn := slices.ContainsFunc(current, func(name string) bool { return s.writable(states[name]) || promoted(name) })
	for _, name := range current {
		gone := s.states[name][partition] == "" || s.wiped[planner.Replica{Instance: name, Partition: partition}]
		require.True(s, gone || s.upToDate(name, partition), "%s of %s is stale", name, partition)
		follows := s.loaded(states[name]) || promoted(name)
		require.True(s, !goesOn || follows, "%s of %s holds writes up", name, partition)
	}
}

// servingElsewhere counts the other replicas of a message's partition that serve every write.
func (s *store) servingElsewhere(m planner.Pending, view map[string]replicas) (n int) {
	for name, state := range view[m.Partition] {
		if name != m.Instance && s.serves(state) && s.upToDate(name, m.Partition) {
			n++
		}
	}
	return n
}

// recoverFully ends every fault, and demands that each partition comes back whole.
func (s *store) recoverFully() {
	s.pin(nil)
	s.cluster.Maintenance = false
	s.place(helix.FullAuto, true)
	for _, name := range s.cluster.Names {
		if !s.live(name) {
			s.join(name)
		}
		s.edit(name, operation(instanceconfig.Enable))
		s.cluster.Instances[name].Reluctance = rules.Willing
	}
	s.settle()
}

// settle runs until nothing is left to do, and demands that each partition is whole.
func (s *store) settle() {
	for round := 0; ; round++ {
		require.Less(s, round, 200, "no convergence")
		s.cluster.Now = s.cluster.Now.Add(time.Minute)
		s.resetErrors()
		s.checkedPass()
		if len(s.queue) == 0 {
			break
		}
		for len(s.queue) > 0 {
			s.run(0)
		}
	}
	require.Empty(s, s.result.Awaiting())
	view := s.view()
	for n := range storedPartitions {
		whole := s.servingElsewhere(planner.Pending{Replica: planner.Replica{Partition: storedPartition(n)}}, view)
		require.Equal(s, s.replicas, whole, "%s: %v", storedPartition(n), view[storedPartition(n)])
	}
}

// returnDuringCopies has an instance come back while its replacements are still loading.
func (s *store) returnDuringCopies() {
	name := s.cluster.Names[s.IntN(storeNodes)]
	before := slices.Sorted(maps.Keys(s.states[name]))
	s.kill(name)
	s.checkedPass()
	s.join(name)
	s.recoverFully()
	require.Subset(s, slices.Sorted(maps.Keys(s.states[name])), before, "%s gets its replicas back", name)
}

// moveByOrder gives CUSTOMIZED placements, each as some of the instances restart.
func (s *store) moveByOrder() {
	if s.model.Name() == "Lock" {
		return // It has no way to obey and keep the data.
	}
	s.minimum = 1
	for range 4 {
		want := map[string]replicas{}
		for n := range storedPartitions {
			list := nodes(storeNodes)
			s.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
			want[storedPartition(n)] = maps.Collect(rules.Deal(rules.NewModel(s.model), list[:s.replicas], nil))
		}
		s.define(helix.Customized, func(r *helix.Record) { r.Maps = want })
		for _, name := range s.cluster.Names {
			if s.IntN(2) == 0 {
				s.join(name)
			}
		}
		s.settle()
		require.Equal(s, want, s.view())
		s.takeWrites()
	}
}
