package forecast

import (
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

// settle runs the cluster in rounds. In each, the resources that are not at rest are planned,
// and all their transitions are made at once.
func (w *world) settle(ctx context.Context) error {
	var busy []*resource
	for _, name := range slices.Sorted(maps.Keys(w.resources)) {
		if r := w.resources[name]; r.stopped == nil && r.Model != nil {
			busy = append(busy, r)
		}
	}
	w.switchMaintenance(busy)
	if w.underJava {
		for _, r := range busy {
			r.handToJava()
		}
	}
	for range maxRounds {
		if err := sideBySide(ctx, len(busy), func(i int) { busy[i].plan() }); err != nil {
			return err
		}
		var moved bool
		busy, moved = w.carryOut(busy)
		if !moved {
			return nil
		}
	}
	for _, r := range busy {
		r.stopped = errEndless
	}
	return nil
}

// sideBySide calls work for 0 to n-1 on all processors. Plans share only what they read.
func sideBySide(ctx context.Context, n int, work func(i int)) error {
	return concur.ForEach(n, runtime.GOMAXPROCS(0), func(i int) error {
		work(i)
		return ctx.Err()
	})
}

// carryOut follows the last plans. It returns the resources that may have more to do, and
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
		if r.stopped != nil {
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
func (w *world) switchMaintenance(resources []*resource) {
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
		return
	}
	planned := planner.Load{}
	for _, r := range resources {
		planned.Add(planner.PlannedLoad(r.Resource, planner.Plan(c, r.Resource, nil)))
	}
	c.Maintenance = planned.Over(limit) != ""
}
