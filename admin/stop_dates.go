package admin

import (
	"slices"
	"time"

	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/spectator"
)

// replicaDates says since when routers could know of each replica of one resource, by
// ZooKeeper's clock.
//
// Two times are stored, and neither will do alone. ZooKeeper stamps a current state's
// node with its last write, but that node covers all of an instance's partitions, so
// a busy table would never settle. The node also gives the end of each partition's last
// transition, but by the participant's clock, which may be anything.
//
// Together they do. The node's last write stored its newest transition. So if another
// transition ended a minute before that one by the participant's clock, it was stored
// no later than a minute before the node's stamp. Only a difference between the
// participant's times is used, so its clock's error cancels out.
type replicaDates struct {
	snap     *spectator.Snapshot
	resource string
	// newest holds, by instance and by its own clock, the end of its newest transition.
	newest map[string]time.Time
	// viewLag is how long the external view was written after the last current state.
	// Routers learn of a replica only from the view, so each is dated that much later.
	viewLag time.Duration
	// elected is when the controller was. A view that was late and has caught up leaves
	// no trace in viewLag, and the usual cause is a time with no leader.
	elected time.Time
}

func (r *resource) newReplicaDates() replicaDates {
	d := replicaDates{snap: r.snap, resource: r.Name, newest: map[string]time.Time{}}
	var lastWrite time.Time
	for id, reported := range r.States {
		for partition := range reported.All() {
			d.newest[id] = latest(d.newest[id], reported.Since(partition))
		}
		lastWrite = latest(lastWrite, r.snap.CurrentStates(id).Stat(r.Name).Modified)
	}
	if viewWritten := r.snap.ExternalViews().Stat(r.Name).Modified; viewWritten.After(lastWrite) {
		d.viewLag = viewWritten.Sub(lastWrite)
	}
	// A write that the controller put off leaves no trace once another has followed it.
	view, _ := r.snap.ExternalViews().Get(r.Name)
	d.viewLag = max(d.viewLag, rules.ViewPause(view.Len()))
	d.elected = inputs.Elected(r.snap)
	return d
}

// routableSince dates one replica. Each step errs on the late side.
func (d replicaDates) routableSince(partition, id string) time.Time {
	states := d.snap.CurrentStates(id)
	stored := states.Stat(d.resource).Modified
	reported, _ := states.Get(d.resource)
	if ended := reported.Since(partition); !ended.IsZero() {
		beforeNewest := d.newest[id].Sub(ended)
		// A participant may put off the write of a large record, though for less than a view's.
		stored = stored.Add(-max(beforeNewest-rules.ViewPause(reported.Len()), 0))
	}
	wentLive := d.snap.LiveInstances().Stat(id).Created
	configEdited := d.snap.InstanceConfigs().Stat(id).Modified
	return latest(stored.Add(d.viewLag), d.elected, wentLive, configEdited)
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
