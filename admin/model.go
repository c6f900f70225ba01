package admin

import (
	"context"
	"errors"
	"fmt"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/zk/zkconn"
)

// StateModels returns the sorted names of the cluster's state models.
func (a *Admin) StateModels(ctx context.Context) ([]string, error) {
	return a.list(ctx, "state models", layout.StateModels)
}

// AddStateModel stores a state model. Adding it again is no error, but another
// model under its name is a [helix.ErrExists].
func (a *Admin) AddStateModel(ctx context.Context, model *helix.StateModel) error {
	return a.change(ctx, named("add state model", model.Name()), func(t *txn) error {
		n, err := t.readOrNew(layout.StateModels.Child(model.Name()))
		if err != nil {
			return err
		}
		if n.missing {
			return t.write(n, model.Record())
		}
		if stored, err := helix.ParseStateModel(n.record); err != nil || !stored.Record().Equal(model.Record()) {
			return fmt.Errorf("%w with another definition", helix.ErrExists)
		}
		return nil
	})
}

// DropStateModel deletes a state model. It returns an [ErrInUse] while a resource
// has that model, or a live instance has yet to drop replicas of one that had.
func (a *Admin) DropStateModel(ctx context.Context, name string) error {
	return a.change(ctx, named("drop state model", name), func(t *txn) error {
		if err := t.drop(layout.StateModels.Child(name)); err != nil {
			return err
		}
		if err := t.refuseUsers(layout.IdealStates, modelField, name); err != nil {
			return err
		}
		live, err := t.children(layout.LiveInstances)
		for i := 0; err == nil && i < len(live); i++ {
			var n node
			if n, err = t.read(layout.LiveInstances.Child(live[i])); err == nil {
				err = t.refuseUsers(layout.Sessions(live[i]).Child(n.record.Simple["SESSION_ID"]), "STATE_MODEL_DEF", name)
			}
			err = zkconn.Ignore(err, helix.ErrNotFound)
		}
		return err
	})
}

// refuseUsers returns an [ErrInUse] if a record in dir names a model in a field.
func (t *txn) refuseUsers(dir helix.Path, field, model string) error {
	resources, err := t.children(dir)
	if err != nil {
		return err
	}
	for _, resource := range resources {
		switch n, err := t.read(dir.Child(resource)); {
		case errors.Is(err, helix.ErrNotFound):
		case err != nil:
			return err
		case n.record.Simple[field] == model:
			return fmt.Errorf("%w: by %s", ErrInUse, n.path)
		}
	}
	return nil
}

// readModel also guards the transaction against the model's being dropped.
func (t *txn) readModel(name string) (*helix.StateModel, error) {
	n, err := t.read(layout.StateModels.Child(name))
	if err != nil {
		return nil, fmt.Errorf("state model %q: %w", name, err)
	}
	t.guardUnchanged(n)
	return helix.ParseStateModel(n.record)
}

// deal gives a preference list the states of a model, best first. Instances
// beyond the model's counts get none.
func deal(model *helix.StateModel, instances []string) map[string]string {
	dealt := make(map[string]string, len(instances))
	for _, state := range model.States() {
		n := len(instances)
		if state.Count >= 0 {
			n = min(n, int(state.Count))
		}
		for _, instance := range instances[:n] {
			dealt[instance] = state.Name
		}
		instances = instances[n:]
	}
	return dealt
}
