package admin

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/restore"
	"github.com/strand/strand/internal/helix/znrecord"
)

// A Dump is a whole cluster, as "strand dump" prints it.
type Dump struct{ dump *restore.Dump }

// ReadDump reads a dump. One that is cut short, partial or damaged is a [helix.ErrInvalid].
func ReadDump(r io.Reader) (*Dump, error) {
	dump, err := restore.Read(r)
	if err != nil {
		return nil, err
	}
	return &Dump{dump: dump}, nil
}

// Cluster returns the name of the cluster that was dumped.
func (d *Dump) Cluster() string { return d.dump.Cluster }

// Size returns the bytes of the dump's paths and data.
func (d *Dump) Size() int { return d.dump.Size }

// Restore creates the cluster from a dump of it, and returns the instances that must rejoin
// before its partitions with local data serve. No member can join until it is whole. If it is
// cut short, call it again with the same dump. It returns a [helix.ErrExists] if anything
// else has the cluster's name.
//
// It needs consent to [Unforeseen] if a resource keeps local data, which may have moved since
// the dump was taken, and if the dump cannot be shown to be whole. It is no part of a
// [Admin.DryRun]: use [Admin.PreviewRestore].
func (a *Admin) Restore(ctx context.Context, d *Dump) (awaited []string, err error) {
	plan, err := a.planRestore(ctx, d)
	if err == nil {
		err = a.consentToRestore(ctx, d, plan)
	}
	if err == nil {
		err = plan.Write(ctx)
	}
	if err != nil {
		return nil, a.restoreFailed(err)
	}
	return plan.Awaited, nil
}

// PreviewRestore returns what [Admin.Restore] would do, or why it would refuse. It writes
// nothing. No instance is live in a restored cluster, so no transition is foretold.
func (a *Admin) PreviewRestore(ctx context.Context, d *Dump) (Preview, error) {
	plan, err := a.planRestore(ctx, d)
	if err != nil {
		return Preview{}, a.restoreFailed(err)
	}
	return a.restorePreview(ctx, d, plan)
}

// restoreFailed is not [Admin.failed], since here it is no fault that the cluster is missing.
func (a *Admin) restoreFailed(err error) error {
	return fmt.Errorf("%s: %w", named("restore cluster", a.cluster.Name()), err)
}

func (a *Admin) planRestore(ctx context.Context, d *Dump) (*restore.Plan, error) {
	if a.rehearsal != nil {
		return nil, fmt.Errorf("%w: a restore within a dry run", helix.ErrInvalid)
	}
	plan, err := restore.NewPlan(ctx, a.core(), d.dump, time.Now())
	if err != nil {
		return nil, err
	}
	return plan, plan.Check(ctx)
}

func (a *Admin) consentToRestore(ctx context.Context, d *Dump, plan *restore.Plan) error {
	effects := restoreEffects(d, plan)
	switch {
	case a.confirm == nil:
		return checkAllowed(effects, a.allowed)
	case effects.Harm() == 0:
		return nil
	default:
		preview, err := a.restorePreview(ctx, d, plan)
		if err != nil {
			return err
		}
		return a.confirm(preview)
	}
}

func restoreEffects(d *Dump, plan *restore.Plan) Effects {
	var effects Effects
	if !d.dump.Verified {
		effects.Unforeseen = []Doubt{{Reason: "the dump has no checksum, so it may lack records"}}
	}
	if len(plan.Unconfirmed) > 0 {
		reason := "the copies of " + sample(plan.Unconfirmed) + " may have changed since the dump was taken"
		effects.Unforeseen = append(effects.Unforeseen, Doubt{Reason: reason})
	}
	return effects
}

func (a *Admin) restorePreview(ctx context.Context, d *Dump, plan *restore.Plan) (Preview, error) {
	var changes []Change
	for path, data := range plan.Records {
		record, err := znrecord.Decode(ctx, a.core().Codec(), string(path), data)
		if err != nil { // It comes back as it is, and has no fields to show.
			_, name := core.Split("/" + string(path))
			record = helix.NewRecord(name)
		}
		changes = append(changes, Change{Path: path, After: record})
	}
	return Preview{Changes: changes, Effects: restoreEffects(d, plan)}, ctx.Err()
}
