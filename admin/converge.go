package admin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/spectator"
)

// CheckConverged says how far the named resources, or else all, are from having
// converged in a snapshot that has [Topic]. That takes:
//
//   - each replica on a live instance in the state that a controller would give
//     it, with no transition or warm-up pending and none in ERROR;
//   - an external view that says the same;
//   - no such instance marked as not serving;
//   - with no resource named, nothing left of dropped resources.
//
// Instances that are down are disregarded, unless a partition has no other. Where
// FULL_AUTO replicas go is the controller's choice, so their number and states are
// judged, and that no instance is idle while another has several. Under Strand's
// controller they must also be even, where nothing such as zones stands in the way.
//
// The error is a [helix.ErrNotFound] for a named resource with no ideal state,
// and a [helix.ErrNotReady] for a stale snapshot.
func CheckConverged(snap *spectator.Snapshot, resources ...string) (Progress, error) {
	s, err := newSurvey(snap, resources...)
	if err != nil {
		return Progress{}, err
	}
	names := union(resources)
	if len(resources) == 0 {
		names = union(snap.IdealStates().Names(), snap.ExternalViews().Names(), snap.Reported())
	}
	p := Progress{Hindrance: hindrance(snap)}
	for _, name := range names {
		if s.isTask(name) {
			continue
		}
		switch r, err := s.resource(name); {
		case err == nil:
			r.judge(&p)
		case !errors.Is(err, helix.ErrNotFound):
			p.Problems = append(p.Problems, Problem{Replica: Replica{Resource: name}, Reason: "cannot be judged: " + err.Error()})
		case len(resources) > 0:
			return Progress{}, fmt.Errorf("resource %q: %w", name, helix.ErrNotFound)
		case s.lingers(name):
			p.Problems = append(p.Problems, Problem{Replica: Replica{Resource: name}, Reason: "is still being dropped"})
		}
	}
	return p, nil
}

func hindrance(snap *spectator.Snapshot) string {
	if _, err := snap.Leader(); errors.Is(err, helix.ErrNotFound) {
		return "no controller leads"
	}
	if _, err := snap.Record(layout.Pause); !errors.Is(err, helix.ErrNotFound) {
		return "the cluster is paused"
	}
	return ""
}

func (s *survey) lingers(name string) bool {
	for _, reported := range s.snap.Holders(name) {
		if reported.Len() > 0 {
			return true
		}
	}
	return !errors.Is(s.snap.ExternalViews().Err(name), helix.ErrNotFound)
}

// A target is what a controller would make of a partition.
type target struct {
	// States is by live instance. A holder that it lacks is to be dropped.
	states map[string]string
	// Flaw is a problem of the partition as a whole.
	flaw string
}

const noLiveInstance = "has no live instance"

func (r *resource) judge(p *Progress) {
	var viewed []string
	for partition := range r.view.All() {
		viewed = append(viewed, partition)
	}
	partitions, aim := r.ideal.Partitions(), r.customizedTarget
	wanted := make(map[string]bool, len(partitions))
	for _, partition := range partitions {
		wanted[partition] = true
	}
	switch r.ideal.Mode() {
	case helix.Customized:
	case helix.SemiAuto:
		aim = r.semiAutoTarget
	default:
		auto := r.newAutoJudge()
		aim, p.Problems = auto.target, append(p.Problems, auto.unevenness()...)
	}
	for _, id := range r.live {
		if reported, _ := r.snap.CurrentStates(id).Get(r.name); reported.Len() > 0 && r.members[id].config.NotServing(r.members[id].live) {
			p.Problems = append(p.Problems, Problem{Replica: Replica{Resource: r.name, Instance: id}, Reason: "is marked as not serving"})
		}
	}
	sent := map[string][]string{}
	for replica := range r.pending {
		if replica.Resource == r.name {
			sent[replica.Partition] = append(sent[replica.Partition], replica.Instance)
		}
	}
	for _, partition := range union(partitions, sortedKeys(r.held), viewed) {
		var t target
		if wanted[partition] {
			t = aim(partition)
		}
		problems := r.compare(partition, t, sent[partition])
		if p.Partitions++; len(problems) == 0 {
			p.Converged++
		}
		p.Problems = append(p.Problems, problems...)
	}
}

func (r *resource) compare(partition string, t target, sent []string) (problems []Problem) {
	held, initial := r.held[partition], r.model.Initial()
	for _, id := range union(sortedKeys(held), sortedKeys(t.states), sent) {
		replica := Replica{r.name, partition, id}
		state, want := cmp.Or(held[id], initial), cmp.Or(t.states[id], helix.Dropped)
		var reason string
		switch to := r.pending[replica]; {
		case to != "":
			reason = fmt.Sprintf("is %s, on its way to %s", state, to)
		case r.warming[replica]:
			reason = "is warming up"
		case state == helix.Error:
			reason = "is in ERROR"
		case state == want, want == helix.Dropped && (held[id] == "" || state == initial && r.disabled(partition, id)):
			continue
		default:
			reason = fmt.Sprintf("is %s, and should be %s", state, want)
		}
		problems = append(problems, Problem{replica, held[id], reason})
	}
	if len(problems) == 0 && t.flaw == "" && r.publishesView() && !maps.Equal(maps.Collect(r.view.Replicas(partition).All()), held) {
		t.flaw = "is out of date in the external view"
	}
	if t.flaw != "" {
		problems = append(problems, Problem{Replica: Replica{Resource: r.name, Partition: partition}, Reason: t.flaw})
	}
	return problems
}

func (r *resource) customizedTarget(partition string) target {
	t, needed := target{states: map[string]string{}}, false
	for id, state := range r.ideal.View().Replicas(partition).All() {
		needed = needed || r.active(state) && r.ideal.Enabled()
		switch m, live := r.members[id]; {
		case !live:
		case !m.config.Assignable(): // Helix's releases differ on these.
			t.states[id] = r.held[partition][id]
		case r.disabled(partition, id):
			t.states[id] = r.model.Initial()
		default:
			t.states[id] = state
		}
	}
	if needed && len(t.states) == 0 {
		t.flaw = noLiveInstance
	}
	return t
}

func (r *resource) semiAutoTarget(partition string) target {
	list := r.preference(partition)
	t := target{states: map[string]string{}}
	var able []string
	for _, id := range list {
		m, live := r.members[id]
		if !live {
			continue
		}
		// One that the model has no state for, or that is swapping in, stays as it is.
		t.states[id] = r.held[partition][id]
		if r.disabled(partition, id) {
			t.states[id] = r.model.Initial()
		} else if op := m.config.Operation(); t.states[id] != helix.Error && (op == instanceconfig.Enable || op == instanceconfig.Evacuate) {
			able = append(able, id)
		}
	}
	maps.Copy(t.states, deal(r.model, able))
	if len(list) > 0 && len(t.states) == 0 && r.ideal.Enabled() {
		t.flaw = noLiveInstance
	}
	return t
}
