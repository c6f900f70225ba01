package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/waged"
	"github.com/strand/strand/spectator"
)

// After one attempt to store the assignments, the next waits for assignmentPause, and for as
// long again with each assignmentBytes of their text.
const (
	assignmentPause = time.Second
	assignmentBytes = 4 << 20
)

// assignments keeps what Java's WAGED remembers equal to the term's placement, so that a Java
// controller which takes over starts from there. Package waged describes the records.
//
// Each write is of the whole cluster's placement, so the writes have a goroutine of their
// own, and no pass waits for one. The term only notes what it has planned.
type assignments struct {
	// due is fired when there is something to store, and urgent when that must not wait its turn.
	due, urgent concur.Signal

	mu     sync.Mutex
	wanted wantedAssignment
	// noted counts the changes of placement, and tried those that an attempt has dealt with.
	noted, tried int
	// stored is the best possible assignment as the last attempt left it, or nil if that is unknown.
	stored waged.Assignment
	// outgrown holds the resources whose stored entry may lack a partition, each with the
	// number of the change that mends it.
	outgrown map[string]int
}

// A wantedAssignment is all that one attempt goes by.
type wantedAssignment struct {
	// resources holds the WAGED ones. That of a resource is nil until this term has placed it.
	resources map[string]*placedResource
	snap      *spectator.Snapshot
	// fence is a copy. If the term raises its own, the attempt fails and is made again.
	fence fence
}

type placedResource struct {
	planner.Placement
	settings rules.Resource
	model    *helix.StateModel
}

func newAssignments() *assignments {
	return &assignments{
		outgrown: map[string]int{},
		due:      concur.NewSignal(),
		urgent:   concur.NewSignal(),
		wanted:   wantedAssignment{resources: map[string]*placedResource{}},
	}
}

// follow takes the snapshot and the fence that a pass begins with.
func (a *assignments) follow(snap *spectator.Snapshot, f *fence) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.wanted.snap, a.wanted.fence = snap, *f
}

// note takes the plans of a pass. A resource that is not placed just now, as in maintenance,
// stays where it is, and so keeps its entry.
func (a *assignments) note(plans []plan) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, p := range plans {
		last, known := a.wanted.resources[p.Name]
		placement, placed := p.result.Placement()
		switch {
		case !p.Settings.IsWAGED():
			if known && !mayBeWAGED(a.wanted.snap, p.Name) {
				delete(a.wanted.resources, p.Name)
				a.noteChange()
			}
		case !placed:
			a.wanted.resources[p.Name] = last
		case last == nil || last.Placement != placement || last.model != p.Model:
			a.wanted.resources[p.Name] = &placedResource{Placement: placement, settings: p.Settings, model: p.Model}
			a.noteChange()
			if a.mayOutgrow(p.Name, last, placement) {
				a.outgrown[p.Name] = a.noted
				a.urgent.Fire()
			}
		}
	}
}

// mayOutgrow reports whether a placement may have a partition that the resource's entry lacks.
func (a *assignments) mayOutgrow(resource string, last *placedResource, placement planner.Placement) bool {
	if last != nil {
		return !slices.Equal(last.Partitions(), placement.Partitions())
	}
	return a.stored == nil || a.stored[resource] != ""
}

// withoutEarlyLoads takes out the first loads of the partitions that an entry may still lack.
// Java takes such a partition to have no place, and unloads it. A resource with no entry at all
// is safe, since Java then goes by its current states.
//
// They are still wanted, and the attempt to store the entry wakes the term.
func (a *assignments) withoutEarlyLoads(sends []planner.Send, resources map[string]*planner.Resource) []planner.Send {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.outgrown) == 0 {
		return sends
	}
	return slices.DeleteFunc(sends, func(s planner.Send) bool {
		r := resources[s.Resource]
		return a.outgrown[s.Resource] > 0 && s.From == r.Model.Initial() && !hasReplica(r, s.Partition)
	})
}

func hasReplica(r *planner.Resource, partition string) bool {
	for _, states := range r.States {
		if states.State(partition) != "" {
			return true
		}
	}
	return false
}

func (a *assignments) noteChange() {
	a.noted++
	a.due.Fire()
}

// mayBeWAGED reports whether a resource is WAGED, or its ideal state cannot be read.
func mayBeWAGED(snap *spectator.Snapshot, resource string) bool {
	ideal, err := snap.IdealStates().Get(resource)
	if err != nil {
		return !isMissing(err)
	}
	return rules.NewResource(ideal, nil, rules.Cluster{}).IsWAGED()
}

// behind reports whether a change has been noted that no attempt has dealt with. One that
// failed counts, so that whatever waits for the assignments does not wait for ever.
func (a *assignments) behind() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.tried < a.noted
}

// run stores what is noted until the term ends. It fires attempted after each attempt.
func (a *assignments) run(ctx context.Context, b *board, attempted concur.Signal) {
	var keeper waged.Keeper
	for a.due.Await(ctx) {
		a.urgent.Clear()
		a.mu.Lock()
		wanted, noted := a.wanted, a.noted
		wanted.resources = maps.Clone(wanted.resources)
		a.mu.Unlock()

		size, err := wanted.store(ctx, &keeper)
		if err != nil {
			a.due.Fire()
		}
		if !interrupted(ctx, err) && !errors.Is(err, helix.ErrConflict) {
			b.report(subject{aspect: "assignments"}.writing(), wanted.fence.nameQuota(ctx, err))
		}
		a.mu.Lock()
		a.tried, a.stored = noted, keeper.Stored()
		maps.DeleteFunc(a.outgrown, func(_ string, change int) bool { return change <= noted })
		a.mu.Unlock()
		attempted.Fire()

		pause := assignmentPause + assignmentPause*time.Duration(size/assignmentBytes)
		_ = wait(ctx, a.urgent, time.Now().Add(pause)) // The loop's condition sees the term end.
	}
}

// store returns the size of the entries' text, whether or not they had to be written.
func (w wantedAssignment) store(ctx context.Context, keeper *waged.Keeper) (size int, err error) {
	entries := waged.Assignment{}
	for name, r := range w.resources {
		if r != nil {
			entries[name] = waged.NewEntry(name, r.settings, rules.NewModel(r.model), r.Lists())
			size += len(entries[name])
		}
	}
	store := waged.Store{Cluster: w.fence.cluster, Session: w.fence.session, Commit: w.fence.commit}
	keeps := func(resource string) bool { return mayBeWAGED(w.snap, resource) }
	if err := keeper.Update(ctx, store, entries, keeps); err != nil {
		return size, fmt.Errorf("store the placement for Java's WAGED: %w", err)
	}
	return size, nil
}
