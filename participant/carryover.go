package participant

import (
	"context"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/participant/internal/executor"
	"github.com/strand/strand/participant/internal/replica"
	"github.com/strand/strand/participant/internal/session"
)

// carryOver adds the replicas that earlier sessions reported to the table. The new
// session reports them too, so that the controller can drop those that have moved
// meanwhile. It returns the old sessions' directories, and changes nothing in ZooKeeper.
func (p *Participant) carryOver(ctx context.Context, t *term) (oldSessions []helix.Path, err error) {
	s := t.session
	sessions, err := s.Children(ctx, layout.Sessions(s.Instance))
	if err != nil {
		return nil, err
	}
	if err := followModels(ctx, t.models, p.replicas); err != nil {
		return nil, err
	}
	// A process that has outlived the cluster knows better than a dump, which has what it dropped since.
	outlived := t.origin.firstJoin && p.Status().Joins > 0
	if !outlived {
		if err := adoptAll(ctx, t, sessions, p.replicas); err != nil {
			return nil, err
		}
	}
	// An instance that has nothing to report may have lacked its disk when it first joined.
	hasYetToTestify := t.origin.firstJoin || (t.origin.restored && len(p.replicas.All()) == 0)
	if hasYetToTestify && p.settings.storage == rules.Local {
		if err := p.testify(ctx, t); err != nil {
			return nil, err
		}
	}
	taskSessions, err := s.Children(ctx, layout.TaskSessions(s.Instance))
	if err != nil {
		return nil, err
	}
	return slices.Concat(sessions, taskSessions), nil
}

// followModels gives the replicas of earlier sessions the models as they are now defined.
func followModels(ctx context.Context, models *session.Models, replicas *replica.Table) error {
	missing := map[string]bool{} // So that a missing model is asked for once for all.
	for _, r := range replicas.All() {
		name := r.Model.Name()
		if missing[name] {
			continue
		}
		model, err := models.Get(ctx, name)
		if err != nil {
			return err
		}
		if model == nil {
			missing[name] = true
			continue
		}
		replicas.Put(r.Key, r.Under(model))
	}
	return nil
}

func adoptAll(ctx context.Context, t *term, sessions []helix.Path, replicas *replica.Table) error {
	paths, err := t.session.Children(ctx, sessions...)
	if err != nil {
		return err
	}
	currentStates, err := session.ReadAll(ctx, t.session.Store, t.session.Log, paths)
	if err != nil {
		return err
	}
	for _, old := range currentStates {
		if err := adopt(ctx, old, t.models, replicas); err != nil {
			return err
		}
	}
	return nil
}

// adopt takes on the replicas of an old current state. Those that the table lacks
// enter it in their initial state. It passes over a record without a usable model.
func adopt(ctx context.Context, old *helix.Record, models *session.Models, replicas *replica.Table) error {
	name := old.Simple[field.Model]
	isTask := rules.Resource{Model: name}.IsTask() // Its jobs end with their session.
	if name == "" || isTask || len(old.Maps) == 0 {
		return nil
	}
	model, err := models.Get(ctx, name)
	if err != nil || model == nil {
		return err
	}
	for partition, entry := range old.Maps {
		key := replica.Key{Resource: old.ID, Partition: partition}
		r, held := replicas.Get(key)
		if !held {
			r = replica.Replica{Model: model, State: model.Initial(), Unfilled: true}
		}
		r.Unfilled = r.Unfilled && !rules.ShowsData(entry)
		if promoted, led := model.Promoted(entry); led && promoted.After(r.Promoted) {
			r.Promoted = promoted
		}
		if !held {
			r.Testimony = holders.TestimonyIn(entry)
		}
		r.Header = old.Simple
		replicas.Put(key, r)
	}
	return nil
}

// reportReplicas gives every replica to a new session's writer. One that waits for a stuck
// callback is in ERROR. Else only those of a frozen instance are past their initial state,
// and may be due a lease.
func (p *Participant) reportReplicas(t *term) {
	for _, r := range p.replicas.All() {
		if r.Model.Exclusive(r.State) {
			t.leases.Grant(r.Key, r.Token)
		}
		entry := r.Report()
		if p.resets.Owes(r.Key) {
			entry[field.Info] = executor.ErrOccupied.Error()
		}
		t.writer.SetState(r.Key, r.Header, entry)
	}
}
