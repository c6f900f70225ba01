package admin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/zk/zkconn"
)

// ErrNeedsConsent reports a change that was refused because it would do a [Harm] that the
// admin does not allow. Its text says how much.
var ErrNeedsConsent = errors.New("it needs consent")

// A Harm is a set of the effects that need consent.
type Harm uint8

// The kinds of harm. Each stands for a list of [Effects].
const (
	DataLoss   Harm = 1 << iota // Lost.
	Outage                      // Unserved.
	KeyMove                     // Rekeyed.
	Unforeseen                  // Unforeseen.

	AnyHarm = DataLoss | Outage | KeyMove | Unforeseen
)

// Allowing returns an admin whose changes may also do some harm:
//
//	err := a.Allowing(admin.Outage).DisableInstance(ctx, "a_7001", "new disk")
func (a *Admin) Allowing(harm Harm) *Admin {
	allowing := *a
	allowing.allowed |= harm
	return &allowing
}

// Confirming returns an admin that calls confirm before it writes anything that does harm
// or has [Preview.Deletions], whatever it allows and whatever the method is for. An error
// from confirm ends the change, and is returned wrapped. Confirm may be called several times
// in one change.
func (a *Admin) Confirming(confirm func(Preview) error) *Admin {
	confirming := *a
	confirming.confirm = confirm
	return &confirming
}

// obtainConsent returns an error unless the caller accepts what the staged changes would do.
func (t *txn) obtainConsent() error {
	a := t.admin
	effects, err := t.harmfulEffects()
	if err != nil {
		return err
	}
	if a.confirm == nil {
		effects.Lost = slices.DeleteFunc(effects.Lost, func(p Partition) bool { return t.givenUp[p] })
		return checkAllowed(effects, a.allowed)
	}
	preview := newPreview(t.changes, effects)
	if effects.Harm() == 0 && len(preview.Deletions) == 0 {
		return nil
	}
	if err := a.confirm(preview); err != nil {
		return t.plan.Abort(err)
	}
	return nil
}

// harmfulEffects spares a change the forecast where no answer could stop it.
func (t *txn) harmfulEffects() (Effects, error) {
	if !slices.ContainsFunc(t.changes, mayHarm) {
		return Effects{}, nil
	}
	if err := t.takeTurn(); err != nil {
		return Effects{}, err
	}
	if t.admin.confirm == nil && t.admin.allowed == AnyHarm {
		return Effects{}, nil
	}
	return t.admin.foresee(t.ctx, t.changes)
}

func checkAllowed(effects Effects, allowed Harm) error {
	if effects.Harm()&^allowed == 0 {
		return nil
	}
	return fmt.Errorf("%w, since it would %s", ErrNeedsConsent, strings.Join(effects.Warnings(), ", and "))
}

// turnFence is an empty node that nobody watches. See [txn.takeTurn].
const turnFence helix.Path = "CONFIGS"

// takeTurn has the transaction raise the version of a fence, as read before the forecast.
// Two changes may each be harmless alone, as is disabling either of a partition's two
// instances. Only one of them can then commit, and the other is judged anew.
func (t *txn) takeTurn() error {
	fence := t.abs(turnFence)
	data, stat, err := t.plan.Session().Get(t.ctx, fence)
	if err != nil {
		return zkconn.Ignore(err, helix.ErrNotFound) // The cluster is being made or dropped.
	}
	if raise := zkconn.SetOp(fence, data, stat.Version); t.plan.Atomic(raise) {
		t.plan.Guard(raise)
	}
	return nil
}
