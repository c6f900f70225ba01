package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/spelling"
	"github.com/strand/strand/internal/zk/zkconn"
)

// StateModels returns the sorted names of the cluster's state models.
func (a *Admin) StateModels(ctx context.Context) ([]string, error) {
	return a.list(ctx, "state models", layout.StateModels)
}

// AddStateModel stores a state model, which must pass [helix.StateModel.Validate]. Adding it
// again is no error. Another model under its name is a [helix.ErrExists], unless that one does
// not pass: it is then replaced, since it cannot be dropped while a resource has it.
func (a *Admin) AddStateModel(ctx context.Context, model *helix.StateModel) error {
	return a.change(ctx, named("add state model", model.Name()), func(t *txn) error { return t.addModel(model) })
}

func (t *txn) addModel(model *helix.StateModel) error {
	if err := model.Validate(); err != nil {
		return err
	}
	n, err := t.readOrNew(layout.StateModels.Child(model.Name()))
	if err != nil {
		return err
	}
	stored, err := helix.ParseStateModel(n.record)
	switch {
	case err != nil || stored.Validate() != nil: // A missing one cannot be parsed either.
		return t.write(n, model.Record())
	case !stored.Record().Equal(model.Record()):
		return fmt.Errorf("%w with another definition", helix.ErrExists)
	default:
		return nil
	}
}

// checkModels validates a new cluster's models, and returns the names of all their states.
func checkModels(models map[string]*helix.StateModel) (states []string, _ error) {
	for _, name := range slices.Sorted(maps.Keys(models)) {
		if err := models[name].Validate(); err != nil {
			return nil, err
		}
		states = append(states, rules.NewModel(models[name]).StateNames()...)
	}
	return states, nil
}

// DropStateModel deletes a state model. It returns an [ErrInUse] while a resource
// has that model, or a live instance has yet to drop replicas of one that had.
func (a *Admin) DropStateModel(ctx context.Context, name string) error {
	return a.change(ctx, named("drop state model", name), func(t *txn) error { return t.dropStateModel(name) })
}

func (t *txn) dropStateModel(name string) error {
	if err := t.drop(layout.StateModels.Child(name)); err != nil {
		return err
	}
	return t.refuseModelInUse(name)
}

func (t *txn) refuseModelInUse(name string) error {
	if err := t.refuseUsers(layout.IdealStates, field.ModelRef, name); err != nil {
		return err
	}
	live, err := t.children(layout.LiveInstances)
	if err != nil {
		return err
	}
	for _, instance := range live {
		// An instance that has just left, or that reports nothing yet, holds no replica.
		if err := zkconn.Ignore(t.refuseReplicas(instance, name), helix.ErrNotFound); err != nil {
			return err
		}
	}
	return nil
}

// refuseReplicas returns an [ErrInUse] if a live instance reports replicas of a model.
func (t *txn) refuseReplicas(instance, model string) error {
	live, err := t.read(layout.LiveInstances.Child(instance))
	if err != nil {
		return err
	}
	states := layout.Sessions(instance).Child(live.record.Simple[field.Session])
	return t.refuseUsers(states, field.Model, model)
}

// refuseUsers returns an [ErrInUse] if a record in dir names a model in a field.
func (t *txn) refuseUsers(dir helix.Path, modelField, model string) error {
	resources, err := t.children(dir)
	if err != nil {
		return err
	}
	for _, resource := range resources {
		n, err := t.readOrNew(dir.Child(resource))
		if err != nil {
			return err
		}
		if n.record.Simple[modelField] == model {
			return fmt.Errorf("%w: by %s", ErrInUse, n.path)
		}
	}
	return nil
}

// readModel also guards the transaction against the model's being dropped.
func (t *txn) readModel(name string) (*helix.StateModel, error) {
	n, err := t.read(layout.StateModels.Child(name))
	if errors.Is(err, helix.ErrNotFound) {
		stored, _ := t.children(layout.StateModels) // Without them, there is only no suggestion.
		if nearest, near := spelling.Nearest(name, stored); near {
			return nil, fmt.Errorf("state model %q: %w; did you mean %s?", name, err, nearest)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("state model %q: %w", name, err)
	}
	t.guardUnchanged(n)
	return helix.ParseStateModel(n.record)
}
