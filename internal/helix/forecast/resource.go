package forecast

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/usage"
	"github.com/strand/strand/spectator"
)

// states holds the states of a resource's live replicas, by partition and instance.
type states map[string]map[string]string

func statesOf(reports map[string]*helix.CurrentState) states {
	s := states{}
	for instance, report := range reports {
		for partition, state := range report.All() {
			s.set(planner.Replica{Instance: instance, Partition: partition}, state)
		}
	}
	return s
}

func (s states) set(replica planner.Replica, state string) {
	if state == helix.Dropped {
		delete(s[replica.Partition], replica.Instance)
		if len(s[replica.Partition]) == 0 {
			delete(s, replica.Partition)
		}
		return
	}
	if s[replica.Partition] == nil {
		s[replica.Partition] = map[string]string{}
	}
	s[replica.Partition][replica.Instance] = state
}

func (s states) equal(other states) bool { return maps.EqualFunc(s, other, maps.Equal) }

// reports returns what the instances report of the states.
func (s states) reports() map[string]*helix.CurrentState {
	records := map[string]*helix.Record{}
	for partition, replicas := range s {
		for instance, state := range replicas {
			if records[instance] == nil {
				records[instance] = helix.NewRecord("")
			}
			records[instance].SetEntry(partition, field.CurrentState, state)
		}
	}
	reports := make(map[string]*helix.CurrentState, len(records))
	for instance, record := range records {
		reports[instance] = helix.NewCurrentState(record)
	}
	return reports
}

// A resource is one of a world's. Its planner's inputs are kept up to date from round to round.
type resource struct {
	*planner.Resource
	snap    *spectator.Snapshot
	cluster *planner.Cluster

	serving rules.Serving
	// options are those from before the change. To declare data rebuildable does not show
	// that it is, so a copy that is given up for that reason is lost.
	options rules.Options
	// initial is the model's initial state, and leaderState its top one if only some replicas have it.
	initial, leaderState string
	// listed holds the partitions of the ideal state.
	listed map[string]bool
	// reporters holds the live instances that had a current state at the start, readable or not.
	reporters []string

	start, states states
	copies        copies
	// unconfirmed holds the partitions that wait for all their copies, since after a restore
	// any of those may be the latest.
	unconfirmed map[string]bool
	// rebuildable says that no copy is the last, since any instance can make another.
	rebuildable bool
	// gaps holds the partitions that have been down at some time.
	gaps map[string]bool

	result  *planner.Result // The last plan, or nil.
	warmUps int             // How many have been asked for.
	// stopped says why the resource cannot be run any further.
	stopped error
}

func readResource(
	snap *spectator.Snapshot,
	cluster *planner.Cluster,
	queues *inputs.Queues,
	name string,
	underJava bool,
) *resource {
	input, err := inputs.Resource(snap, cluster, queues, name)
	input.HoldersOutdated = underJava
	if underJava {
		input.Weights = usage.WeightsUnderJava(input)
	}
	r := &resource{
		Resource:    input,
		snap:        snap,
		cluster:     cluster,
		serving:     rules.NewServing(input.Ideal, input.Model),
		initial:     helix.Offline,
		leaderState: rules.LeaderState(input.Model),
		listed:      map[string]bool{},
		unconfirmed: map[string]bool{},
		gaps:        map[string]bool{},
		start:       statesOf(input.States),
		states:      statesOf(input.States),
		reporters:   slices.Collect(maps.Keys(input.States)),
		stopped:     err,
	}
	r.options, _ = input.Settings.Options() // With bad ones, nothing is planned.
	if input.Ideal != nil {
		for _, partition := range input.Ideal.Partitions() {
			r.listed[partition] = true
		}
	}
	if input.Model != nil {
		r.initial = input.Model.Initial()
		r.Pasts = inputs.PastsIn(snap, cluster, input)
	}
	return r
}

// isLoaded reports whether a replica has left its initial state, and has not failed.
func (r *resource) isLoaded(state string) bool {
	return state != "" && state != r.initial && state != helix.Error && state != helix.Dropped
}

func (r *resource) leads(state string) bool { return state != "" && state == r.leaderState }

// isWanted reports whether a partition has not been deleted.
func (r *resource) isWanted(partition string) bool {
	return r.listed[partition] || len(r.states[partition]) > 0
}

func (r *resource) holdsNoData() bool { return r.Ideal != nil && rules.HoldsNoData(r.Ideal) }

func (r *resource) mayHaveData() bool { return len(r.copies) > 0 || len(r.reporters) > 0 }

func (r *resource) heldLoad() planner.Load {
	if r.Settings.IsTask() { // Helix counts no task as a replica.
		return nil
	}
	return planner.HeldLoad(r.Resource)
}

// delayedUntil returns when an instance that is out loses a place that the last plan keeps
// for it, or the zero time.
func (r *resource) delayedUntil() time.Time {
	if r.result == nil || r.result.Wake.IsZero() {
		return time.Time{}
	}
	isOut := func(instance string) bool { return !r.cluster.Instances[instance].Usable(r.Resource) }
	for _, list := range r.result.Lists() {
		if slices.ContainsFunc(list, isOut) {
			return r.result.Wake
		}
	}
	return time.Time{}
}

// input returns the planner's inputs as they are now. A result keeps those that it was made
// from, so they are a copy.
func (r *resource) input() *planner.Resource {
	input := *r.Resource
	input.Problem = r.stopped
	return &input
}

// adopt makes a result the last plan.
func (r *resource) adopt(result *planner.Result) {
	r.result = result
	if r.result.Stopped {
		r.stopped = cmp.Or(r.stopped, r.result.Err)
		return
	}
	r.result.WithdrawBarred(r.cluster)
	r.noteGaps()
}

// advance stores the last plan's record of holders, and makes its transitions and those
// that were queued already. It reports whether anything is different then.
func (r *resource) advance() bool {
	moves := map[planner.Replica]string{}
	for m := range r.Pending.All() {
		if m.MovesFrom(cmp.Or(r.states[m.Partition][m.Instance], r.initial)) {
			moves[m.Replica] = m.To
		}
	}
	warmUpsBefore := r.warmUps
	r.WarmUps = maps.Clone(r.WarmUps) // The last plan's inputs stay as they were.
	for _, send := range r.result.Wanted() {
		switch send.Kind {
		case planner.Transition:
			moves[send.Replica] = send.To
		case planner.WarmUpRequest:
			r.warmUp(send.Replica)
		case planner.Cancellation: // It may come too late, and the next plan turns back.
		}
	}
	changed := len(moves) > 0 || !r.Pending.Empty() || r.warmUps > warmUpsBefore || !r.result.Recorded()
	r.Pending = planner.Queued{}
	r.Holders = r.result.Holders
	if len(moves) > 0 {
		r.move(moves, r.sources())
	}
	return changed
}

func (r *resource) warmUp(replica planner.Replica) {
	if r.WarmUps == nil {
		r.WarmUps = map[planner.Replica]planner.WarmUp{}
	}
	r.warmUps++
	r.WarmUps[replica] = planner.WarmUp{Request: strconv.Itoa(r.warmUps), Warm: true}
}

// move puts replicas into new states. Sourced holds the partitions that can be copied meanwhile.
func (r *resource) move(moves map[planner.Replica]string, sourced map[string]bool) {
	for replica, state := range moves {
		r.states.set(replica, state)
		switch {
		case state == helix.Dropped:
			r.copies.remove(replica)
		case r.isLoaded(state) && (sourced[replica.Partition] || r.rebuilds(replica.Instance)):
			r.copies.add(replica)
		}
	}
	r.States = r.states.reports()
}
