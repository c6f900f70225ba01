package controller

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// A tally sums the loads of the resources as they are planned.
type tally struct {
	total      planner.Load
	byResource map[string]planner.Load
}

func (t *tally) set(resource string, load planner.Load) {
	if t.total == nil {
		t.total = planner.Load{}
		t.byResource = map[string]planner.Load{}
	}
	t.total.Subtract(t.byResource[resource])
	t.total.Add(load)
	t.byResource[resource] = load
	if len(load) == 0 {
		delete(t.byResource, resource)
	}
}

// loads is what a leader counts where the cluster limits each instance's replicas.
type loads struct {
	// held is the replicas that there are, and planned those that there are to be.
	held, planned tally
}

var replicaLimit = subject{aspect: "replica limit"}

// countLoads takes new plans into the counts. A change of the limit has every resource
// planned again, so nothing is counted while there is none.
func (t *term) countLoads(plans []plan) {
	if _, limited := t.shared.Settings.ReplicaLimit(); !limited {
		t.loads = loads{}
		return
	}
	for _, p := range plans {
		var held, planned planner.Load
		if !p.Settings.IsTask() { // Helix counts no task as a replica.
			held = planner.HeldLoad(p.Resource)
			planned = planner.PlannedLoad(p.Resource, p.result)
		}
		t.loads.held.set(p.Name, held)
		t.loads.planned.set(p.Name, planned)
	}
	if len(plans) > 0 && t.trigger == rules.TooManyReplicas {
		t.countAfterMaintenance()
	}
}

// countAfterMaintenance judges the limit by the plans that would follow a maintenance that it
// began. Those in force move nothing, so they would fit, and the controller would leave
// maintenance only to enter it again.
func (t *term) countAfterMaintenance() {
	var joint []*planner.Resource
	for _, result := range t.results {
		if result.Resource.Joint() && !result.Resource.Settings.IsTask() && !result.Stopped {
			joint = append(joint, result.Resource)
		}
	}
	after := t.shared
	after.Maintenance = false
	for name, result := range planner.PlanAll(&after, joint, nil) {
		t.loads.planned.set(name, planner.PlannedLoad(result.Resource, result))
	}
}

// enforceReplicaLimit enters maintenance if the plans give an instance too many replicas, and
// leaves a maintenance of that kind once they no longer do. If it has switched, the pass must
// begin again. If not, it has withdrawn each transition that would pass the limit.
func (t *term) enforceReplicaLimit(ctx context.Context, plans []plan) (switched bool, err error) {
	switched, err = t.maintainForLoad(ctx)
	if switched || interrupted(ctx, err) {
		for _, p := range plans {
			t.dirty[p.Name] = true // Their writes have not been made.
		}
		return switched, err
	}
	t.board.report(replicaLimit, t.withdrawExcess())
	return false, nil
}

func (t *term) maintainForLoad(ctx context.Context) (switched bool, err error) {
	if t.configUnreadable || t.failed[replicaLimit] {
		return false, nil
	}
	limit, limited := t.shared.Settings.ReplicaLimit()
	overloaded := ""
	if limited {
		overloaded = t.loads.planned.total.Over(limit)
	}
	switch {
	case overloaded != "" && !t.shared.Maintenance:
		reason := fmt.Sprintf("instance %s would have %d replicas, and %s is %d",
			overloaded, t.loads.planned.total[overloaded], field.MaxPartitionsPerInstance, limit)
		err = t.enterMaintenance(ctx, rules.TooManyReplicas, reason)
	case overloaded == "" && t.trigger == rules.TooManyReplicas && !t.shared.Settings.EntersMaintenance(t.countOut()):
		err = t.exitMaintenance(ctx, "no instance would have too many replicas")
	default:
		t.noteOutcome(ctx, replicaLimit, nil)
		return false, nil
	}
	t.noteOutcome(ctx, replicaLimit, err)
	return err == nil, err
}

// withdrawExcess holds back the transitions that would pass the limit, and returns the problem
// if there are any. Maintenance alone would not: it stops no SEMI_AUTO or CUSTOMIZED resource.
// And a plan that fits in the end may not fit on the way, since a move makes before it breaks.
func (t *term) withdrawExcess() error {
	limit, limited := t.shared.Settings.ReplicaLimit()
	if !limited || len(t.busy) == 0 {
		return nil
	}
	load := planner.Load{}
	load.Add(t.loads.held.total)
	var full []string
	for _, name := range slices.Sorted(maps.Keys(t.busy)) {
		withdrawn := planner.KeepWithin(limit, load, t.results[name])
		if len(withdrawn) > 0 {
			t.dirty[name] = true // Any change may make room.
		}
		full = append(full, withdrawn...)
	}
	if len(full) == 0 {
		return nil
	}
	return fmt.Errorf("%d replicas wait for room, as on instance %s: the cluster's %s is %d",
		len(full), slices.Min(full), field.MaxPartitionsPerInstance, limit)
}
