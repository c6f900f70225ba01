package admin

import (
	"context"
	"fmt"
	"strconv"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules/field"
)

// Resources returns the sorted names of the resources that have an ideal state.
func (a *Admin) Resources(ctx context.Context) ([]string, error) {
	return a.list(ctx, "resources", layout.IdealStates)
}

// IdealState returns a resource's ideal state, with its buckets merged.
func (a *Admin) IdealState(ctx context.Context, resource string) (ideal *helix.IdealState, err error) {
	err = a.change(ctx, named("read resource", resource), func(t *txn) error {
		stored, err := t.readIdealState(resource)
		if err != nil {
			return err
		}
		ideal = helix.NewIdealState(stored.merged)
		return nil
	})
	return ideal, err
}

// AddResource adds a resource of a stored state model, in mode FULL_AUTO,
// SEMI_AUTO or CUSTOMIZED. It returns a [helix.ErrExists] if the name is taken.
//
// The first two need [WithPartitions] and [WithReplicas], now or later, before
// any replica is placed; SEMI_AUTO can have [WithPreference] instead. CUSTOMIZED
// needs [WithPlacement].
func (a *Admin) AddResource(
	ctx context.Context,
	resource, model string,
	mode helix.Mode,
	opts ...ResourceOption,
) error {
	return a.change(ctx, named("add resource", resource), func(t *txn) error {
		if err := checkMode(mode); err != nil {
			return err
		}
		stored := newIdealState(resource, model, mode)
		if err := t.mustBeFree(stored.head.path); err != nil {
			return err
		}
		return t.changeResource(stored, opts)
	})
}

// UpdateResource applies options to a resource, all in one change.
func (a *Admin) UpdateResource(ctx context.Context, resource string, opts ...ResourceOption) error {
	return a.change(ctx, named("update resource", resource), func(t *txn) error {
		stored, err := t.readIdealState(resource)
		if err != nil {
			return err
		}
		return t.changeResource(stored, opts)
	})
}

// EnableResource undoes [Admin.DisableResource].
func (a *Admin) EnableResource(ctx context.Context, resource string) error {
	return a.UpdateResource(ctx, resource, withEnabled(true))
}

// DisableResource holds all of a resource's replicas in their initial state.
func (a *Admin) DisableResource(ctx context.Context, resource string) error {
	return a.Allowing(Outage|Unforeseen).UpdateResource(ctx, resource, withEnabled(false))
}

func withEnabled(enabled bool) ResourceOption {
	return func(d *draft) error {
		if d.record.Bool(field.Enabled, true) != enabled {
			d.record.Simple[field.Enabled] = strconv.FormatBool(enabled)
		}
		return nil
	}
}

// Rebalance sets a resource's replica count, or keeps it if replicas is 0.
//
// A FULL_AUTO resource gets a list for each partition, which the controller
// fills. A SEMI_AUTO resource gets its lists anew, over the assignable instances
// with its group tag: replicas and first choices are even to within one, and
// stay where they are as far as that allows. Strand's controller drops a replica that
// leaves its list once the new one serves, and Java's at once. A CUSTOMIZED resource
// is refused.
func (a *Admin) Rebalance(ctx context.Context, resource string, replicas int) error {
	return a.UpdateResource(ctx, resource, func(d *draft) error {
		if d.mode != helix.FullAuto && d.mode != helix.SemiAuto {
			return fmt.Errorf("%w: a %s resource cannot be rebalanced", helix.ErrInvalid, d.mode)
		}
		d.rebalance = true
		if replicas != 0 {
			return WithReplicas(replicas)(d)
		}
		if d.record.Int(field.Replicas, 1) < 1 {
			return fmt.Errorf("%w: it has no replica count yet", helix.ErrInvalid)
		}
		return nil
	})
}

// DropResource deletes a resource's ideal state and config, or what is left of
// them. The controller then drops its replicas, live ones too.
func (a *Admin) DropResource(ctx context.Context, resource string) error {
	return a.Allowing(AnyHarm).change(ctx, named("drop resource", resource), func(t *txn) error {
		return t.dropResource(resource)
	})
}

// dropResource deletes the record of holders too. A new resource of that name would else
// wait for them, if no controller had seen this one go.
func (t *txn) dropResource(resource string) error {
	return t.drop(layout.IdealStates.Child(resource), layout.ResourceConfigs.Child(resource), holders.Path(resource))
}
