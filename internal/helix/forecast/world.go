package forecast

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/spectator"
)

// maxRounds is far more than a resource takes to settle, which is a round for each
// transition of one replica after another. Only a state model that loops takes more.
const maxRounds = 200

// roundsPerMove is enough for a replica to be loaded and promoted, and for the one that it
// replaces to be demoted and dropped.
const roundsPerMove = 8

var errEndless = errors.New("its replicas never come to rest")

// A world is a cluster that is run in memory.
type world struct {
	cluster   *planner.Cluster
	resources map[string]*resource
	// trigger is why a controller began the maintenance, if one did.
	trigger   rules.Trigger
	underJava bool
}

func newWorld(snap *spectator.Snapshot, now time.Time, resources []string, underJava bool) *world {
	cluster, queues := inputs.ReadCluster(snap, now)
	w := &world{cluster: cluster, resources: map[string]*resource{}, underJava: underJava}
	if signal, err := snap.Record(layout.Maintenance); err == nil {
		w.trigger = rules.TriggerOf(signal)
	}
	for _, name := range resources {
		w.resources[name] = readResource(snap, cluster, queues, name, underJava)
	}
	for _, instance := range snap.LiveInstances().Names() {
		for name, err := range snap.CurrentStates(instance).Errors() {
			if r := w.resources[name]; r != nil {
				r.reporters = append(r.reporters, instance)
				r.stopped = err
			}
		}
	}
	return w
}

// sorted returns the resources by name.
func (w *world) sorted() []*resource {
	byName := func(a, b *resource) int { return cmp.Compare(a.Name, b.Name) }
	return slices.SortedFunc(maps.Values(w.resources), byName)
}

// running returns the resources that can be planned, by name.
func (w *world) running() []*resource {
	return slices.DeleteFunc(w.sorted(), func(r *resource) bool { return r.stopped != nil || r.Model == nil })
}

// settle runs the cluster in rounds. In each, the resources that have changed are planned, and
// all the transitions of the plans that come of that are made at once.
func (w *world) settle(ctx context.Context) error {
	if err := w.switchMaintenance(ctx); err != nil {
		return err
	}
	changed := w.running()
	if w.underJava {
		for _, r := range changed {
			r.handToJava()
		}
	}
	changed = w.withJoint(changed)
	last := map[string]*planner.Result{}
	for range w.roundLimit() {
		plans, err := w.plan(ctx, changed, last)
		if err != nil {
			return err
		}
		maps.Copy(last, plans)
		planned := slices.DeleteFunc(w.sorted(), func(r *resource) bool { return plans[r.Name] == nil })
		err = sideBySide(ctx, len(planned), func(i int) { planned[i].adopt(plans[planned[i].Name]) })
		if err != nil {
			return err
		}
		var moved bool
		changed, moved = w.carryOut(planned)
		if !moved {
			return nil
		}
	}
	for _, r := range changed {
		r.stopped = errEndless
	}
	return nil
}

// roundLimit allows for replicas with weights, each of which may wait for the room that
// another leaves.
func (w *world) roundLimit() int {
	limit := maxRounds
	for _, r := range w.resources {
		if r.Weights != nil {
			limit += roundsPerMove * len(r.listed)
		}
	}
	return limit
}

// sideBySide calls work for 0 to n-1 on all processors. Plans share only what they read.
func sideBySide(ctx context.Context, n int, work func(i int)) error {
	return concur.ForEach(n, runtime.GOMAXPROCS(0), func(i int) error {
		work(i)
		return ctx.Err()
	})
}

// carryOut follows the last plans. It returns the resources that must be planned again, and
// whether any has done something.
func (w *world) carryOut(resources []*resource) (busy []*resource, moved bool) {
	limit, limited := w.cluster.Settings.ReplicaLimit()
	load := planner.Load{}
	if limited {
		for _, r := range w.resources {
			load.Add(r.heldLoad())
		}
	}
	for _, r := range resources {
		if r.result.Stopped {
			continue
		}
		waitsForRoom := limited && len(planner.KeepWithin(limit, load, r.result)) > 0
		advanced := r.advance()
		if advanced || waitsForRoom {
			busy = append(busy, r)
		}
		moved = moved || advanced
	}
	return busy, moved
}

// switchMaintenance enters or leaves maintenance where a controller would by itself.
func (w *world) switchMaintenance(ctx context.Context) error {
	c := w.cluster
	var outage rules.Outage
	for _, i := range c.Instances {
		outage.Count(i.Config, i.Live())
	}
	byUser := c.Maintenance && w.trigger == ""
	stillOut := w.trigger == rules.TooManyOut && !c.Settings.LeavesMaintenance(outage)
	c.Maintenance = byUser || stillOut || c.Settings.EntersMaintenance(outage)

	limit, limited := c.Settings.ReplicaLimit()
	if c.Maintenance || !limited {
		return nil
	}
	running := w.running()
	plans, err := w.planAfresh(ctx, running)
	if err != nil {
		return err
	}
	planned := planner.Load{}
	for _, r := range running {
		planned.Add(planner.PlannedLoad(r.Resource, plans[r.Name]))
	}
	c.Maintenance = planned.Over(limit) != ""
	return nil
}
