package admin

import (
	"context"
	"fmt"
	"sync"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/zk/zktxn"
	"github.com/strand/strand/spectator"
)

// A Preview is what a change would do.
type Preview struct {
	// Changes is sorted by path.
	Changes []Change
	// Deletions names for people what would be gone for good, such as "resource orders".
	Deletions []string
	Effects   Effects
}

func newPreview(changes []Change, effects Effects) Preview {
	return Preview{Changes: changes, Deletions: deletions(changes), Effects: effects}
}

// Covers reports whether p has all the harm and the deletions that other has. Consent to p
// then holds for other.
func (p Preview) Covers(other Preview) bool {
	return p.Effects.covers(other.Effects) && deletesAll(p.Changes, other.Changes)
}

// DryRun returns what change would do, and writes nothing. Change gets an admin on which
// it may call any methods. Each is checked as usual, builds on those before it, and needs
// no consent. Methods that only read, and whatever does not go through that admin, such as
// a write to its cluster's store, are no part of the dry run.
func (a *Admin) DryRun(ctx context.Context, change func(*Admin) error) (Preview, error) {
	if a.rehearsal != nil {
		return Preview{}, fmt.Errorf("%w: a dry run within a dry run", helix.ErrInvalid)
	}
	r := &rehearsal{differences: differences{}}
	if err := change(&Admin{cluster: a.cluster, rehearsal: r}); err != nil {
		return Preview{}, err
	}
	changes := r.changes()
	effects, err := a.foresee(ctx, changes)
	if err != nil {
		return Preview{}, a.failed(ctx, "dry run", err)
	}
	return newPreview(changes, effects), nil
}

// snapshot reads topics for a change to be decided by. In a dry run they include the changes so far.
func (a *Admin) snapshot(ctx context.Context, topics ...spectator.Topic) (*spectator.Snapshot, error) {
	snap, err := spectator.New(a.cluster).Read(ctx, topics...)
	if err != nil {
		return nil, err
	}
	return snap.Supposing(recordsAfter(a.rehearsal.changes())), nil
}

// A rehearsal holds the writes of a dry run.
type rehearsal struct {
	turn  sync.Mutex // Held through each transaction, and guards stage.
	stage zktxn.Stage

	mu          sync.Mutex
	differences differences
}

// add stages one more transaction.
func (r *rehearsal) add(ctx context.Context, a *Admin, prepare func(*txn) error) error {
	r.turn.Lock()
	defer r.turn.Unlock()
	return zktxn.Rehearse(ctx, a.core().Link(), &r.stage, func(plan *zktxn.Plan) error {
		t, err := a.stage(ctx, plan, prepare)
		if err != nil {
			return err
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, c := range t.changes {
			r.differences.note(c)
		}
		return nil
	})
}

// changes returns the records that differ so far. Outside a dry run there are none.
func (r *rehearsal) changes() []Change {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.differences.sorted()
}
