package admin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/spectator"
)

// CheckConverged says how far the named resources, or else all, are from having
// converged in a snapshot that has [Topic]. That takes:
//
//   - each replica on a live instance in the state that the controller would give
//     it, with no transition or warm-up pending and none in ERROR;
//   - an external view that says the same;
//   - no partition that waits for a holder, or that has replicas and no placement;
//   - no replica that does not fit within the instances' capacities;
//   - no such instance marked as not serving;
//   - with no resource named, nothing left of dropped resources.
//
// Instances that are down are disregarded, unless a partition has no other. So is an
// instance's being over its capacity, if no other has room for what it holds.
//
// Where Strand's controller leads, its own planner says what each replica's state
// should be. An instance that FULL_AUTO cannot empty, for want of others, is then
// disregarded in the same way. Whether a rebalance delay has run out is judged by
// this machine's clock.
//
// Under Java's controller, where FULL_AUTO replicas go is that controller's choice. So
// their number and states are judged, and that no instance is idle while another has
// several, unless WAGED places them.
//
// The error is a [helix.ErrNotFound] for a named resource with no ideal state,
// and a [helix.ErrNotReady] for a stale snapshot.
func CheckConverged(snap *spectator.Snapshot, resources ...string) (Progress, error) {
	j, err := judgeAll(snap, time.Now(), resources)
	return j.Progress, err
}

// A judgement is a progress, and how long it holds if no record changes.
type judgement struct {
	Progress
	// changesAt is when the first rebalance delay runs out, or zero.
	changesAt time.Time
}

func judgeAll(snap *spectator.Snapshot, now time.Time, resources []string) (judgement, error) {
	s, err := newSurvey(snap, now, resources...)
	if err != nil {
		return judgement{}, err
	}
	names := union(resources)
	if len(resources) == 0 {
		names = union(snap.IdealStates().Names(), snap.ExternalViews().Names(), snap.Reported())
	}
	p := judgement{Progress: Progress{Hindrance: hindrance(snap)}}
	for _, name := range names {
		r, err := s.resource(name)
		switch {
		case err == nil:
			r.judge(&p)
		case errors.Is(err, errTask):
			continue
		case !errors.Is(err, errNoIdealState):
			p.add(Replica{Resource: name}, "cannot be judged: "+err.Error())
		case len(resources) > 0:
			return judgement{}, fmt.Errorf("resource %q: %w", name, helix.ErrNotFound)
		case inputs.Unlisted(snap, name):
			p.add(Replica{Resource: name}, "is not in the restored cluster, so its copies stay until it is added")
		case lingers(snap, name):
			p.add(Replica{Resource: name}, "is still being dropped")
		}
	}
	return p, nil
}

func hindrance(snap *spectator.Snapshot) string {
	if _, err := snap.Leader(); isMissing(err) {
		return "no controller leads"
	}
	if inputs.Paused(snap) {
		return "the cluster is paused"
	}
	return ""
}

// lingers reports whether a dropped resource still has a replica or a view.
func lingers(snap *spectator.Snapshot, resource string) bool {
	for _, reported := range snap.Holders(resource) {
		if reported.Len() > 0 {
			return true
		}
	}
	return !isMissing(snap.ExternalViews().Err(resource))
}

// A goal is what the leading controller would make of a resource.
type goal struct {
	// states is by partition and live instance. A replica that it lacks is to be dropped.
	states map[string]map[string]string
	// warming holds the replicas that are to warm up before they are promoted.
	warming map[planner.Replica]bool
	// flaws holds, by partition, a problem that no one replica has.
	flaws map[string]string
	// awaiting holds the partitions that wait for a holder. Each has a flaw too.
	awaiting []Awaiting
	// shortages holds the replicas that do not fit. The partition of each has a flaw too.
	shortages []Shortage
	// shortfalls holds, by instance, a problem that no one partition has.
	shortfalls map[string]string
	// changesAt is when the goal changes of itself, or zero.
	changesAt time.Time
}

func newGoal() *goal {
	return &goal{
		states:     map[string]map[string]string{},
		warming:    map[planner.Replica]bool{},
		flaws:      map[string]string{},
		shortfalls: map[string]string{},
	}
}

func (g *goal) set(partition, id, state string) {
	if g.states[partition] == nil {
		g.states[partition] = map[string]string{}
	}
	g.states[partition][id] = state
}

// judge adds a resource's partitions and problems to the judgement.
func (r *resource) judge(p *judgement) {
	g, planned := r.plannedGoal()
	if !planned {
		g = r.javaGoal()
	}
	p.changesAt = rules.Earliest(p.changesAt, g.changesAt)
	p.Awaiting = append(p.Awaiting, g.awaiting...)
	p.Shortages = append(p.Shortages, g.shortages...)
	sentTo := map[string][]string{}
	for m := range r.Pending.All() {
		sentTo[m.Partition] = append(sentTo[m.Partition], m.Instance)
		if m.Kind == planner.WarmUpRequest {
			g.warming[m.Replica] = true
		}
	}
	listed := r.Ideal.Partitions()
	for _, partition := range listed {
		if len(g.states[partition]) == 0 && r.needsInstance(partition) {
			g.flaws[partition] = cmp.Or(g.flaws[partition], r.whyNowhere(partition))
		}
	}

	if err := rules.Reduced(r.view.Field); err != nil {
		p.add(Replica{Resource: r.Name}, "is not shown in full: "+err.Error())
	}
	for _, id := range sortedKeys(g.shortfalls) {
		p.add(Replica{Resource: r.Name, Instance: id}, g.shortfalls[id])
	}
	for _, id := range sortedKeys(r.States) {
		config := r.liveConfig(id)
		if r.States[id].Len() > 0 && config != nil && config.NotServing(r.liveNode(id)) {
			p.add(Replica{Resource: r.Name, Instance: id}, "is marked as not serving")
		}
	}
	var viewed []string
	for partition := range r.view.All() {
		viewed = append(viewed, partition)
	}
	for _, partition := range union(listed, sortedKeys(r.held), viewed, sortedKeys(g.flaws)) {
		problems := r.compare(partition, g, sentTo[partition])
		p.Problems = append(p.Problems, problems...)
		p.Partitions++
		if len(problems) == 0 {
			p.Converged++
		}
	}
}

// needsInstance reports whether it is a problem for a partition of the ideal state to
// have no replica at all.
func (r *resource) needsInstance(partition string) bool {
	if !r.Settings.Enabled {
		return false
	}
	switch r.Settings.Mode {
	case helix.Customized:
		return rules.Wants(r.Ideal, partition, func(state string) bool { return r.serving.Serves(partition, state) })
	case helix.SemiAuto:
		return len(r.Ideal.Preference(partition)) > 0
	default:
		return r.placesReplicas() && r.Settings.Replicas(r.model, len(r.cluster.Names)) > 0
	}
}

// whyNowhere says why a partition that needs an instance is to have none.
func (r *resource) whyNowhere(partition string) string {
	for id := range r.Ideal.View().Replicas(partition).All() {
		if r.Settings.Mode == helix.Customized && r.cluster.Instances[id].Live() {
			return "has no live instance that may hold it"
		}
	}
	return "has no live instance"
}

// placesReplicas reports whether the controller now makes and moves the resource's
// replicas by the rules of FULL_AUTO.
func (r *resource) placesReplicas() bool {
	return r.Settings.Mode == helix.FullAuto && r.Settings.Enabled && !r.cluster.Maintenance
}

// compare returns how one partition differs from its goal. SentTo holds the instances
// that have a message about it.
func (r *resource) compare(partition string, g *goal, sentTo []string) []Problem {
	var problems []Problem
	held := r.held[partition]
	instances := slices.AppendSeq(slices.Collect(maps.Keys(held)), maps.Keys(g.states[partition]))
	for _, id := range union(instances, sentTo) {
		if reason := r.difference(planner.Replica{Instance: id, Partition: partition}, g); reason != "" {
			replica := Replica{Resource: r.Name, Partition: partition, Instance: id}
			problems = append(problems, Problem{Replica: replica, State: held[id], Reason: reason})
		}
	}

	flaw := g.flaws[partition]
	if flaw == "" && len(problems) == 0 && r.viewIsBehind(partition) {
		flaw = "is out of date in the external view"
	}
	if flaw != "" {
		problems = append(problems, Problem{Replica: Replica{Resource: r.Name, Partition: partition}, Reason: flaw})
	}
	return problems
}

// difference says how one replica differs from its goal, or returns "".
func (r *resource) difference(replica planner.Replica, g *goal) string {
	state := r.state(replica.Partition, replica.Instance)
	exists := r.held[replica.Partition][replica.Instance] != ""
	want := cmp.Or(g.states[replica.Partition][replica.Instance], helix.Dropped)
	switch {
	case r.moving[replica] != "":
		return fmt.Sprintf("is %s, on its way to %s", state, r.moving[replica])
	case g.warming[replica]:
		return "is warming up"
	case state == helix.Error:
		return "is in ERROR"
	case state == want, want == helix.Dropped && !exists:
		return ""
	case r.liveConfig(replica.Instance) == nil:
		// No controller sends such an instance anything, so waiting will not help.
		return fmt.Sprintf("is %s, on an instance with no readable config", state)
	default:
		return fmt.Sprintf("is %s, and should be %s", state, want)
	}
}

func (r *resource) viewIsBehind(partition string) bool {
	shown := maps.Collect(r.view.Replicas(partition).All())
	return r.Settings.PublishesView && !maps.Equal(shown, r.held[partition])
}
