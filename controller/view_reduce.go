package controller

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkconn"
)

// Finding the reduction that fits encodes a view several times. The next search waits for
// searchPause, and for searchRest times as long as the last one took.
const (
	searchPause = time.Second
	searchRest  = 20
)

// reducing is how a view that is too large for its znode is made to fit. If its write just
// failed, readers would go on using the replicas that it last showed.
type reducing struct {
	// whole is the content before the reduction.
	whole     content
	reduction planner.Reduction
	// changed says that the content has changed since the reduction was chosen, so that a
	// lesser one may do. That is not tried before nextSearch.
	changed    bool
	nextSearch time.Time
}

// reduced returns the content that is left after a reduction, with its mark.
func (c content) reduced(r planner.Reduction) content {
	if r == 0 {
		return c
	}
	whole := c.entry
	c.entry = func(partition string) map[string]string { return r.Entry(partition, whole(partition), c.worth) }
	c.fields = maps.Clone(c.fields)
	c.fields[field.Reduced] = r.Mark()
	return c
}

// want takes in what the view should hold if it fits.
func (v *view) want(whole content, now time.Time) {
	if v.reduction > 0 && !v.changed {
		v.changed = len(v.mayDiffer(whole)) > 0 || !maps.Equal(whole.fields, v.whole.fields)
	}
	v.whole = whole
	if due := v.searchDue(); !due.IsZero() && !due.After(now) {
		v.changed = false
		v.reduceTo(0)
		return
	}
	v.update(whole.reduced(v.reduction))
}

// searchDue returns when a reduced view is next to be tried whole, or the zero time.
func (v *view) searchDue() time.Time {
	if !v.changed {
		return time.Time{}
	}
	return v.nextSearch
}

func (v *view) reduceTo(r planner.Reduction) {
	v.reduction = r
	v.plan = nil // Every entry may differ.
	v.update(v.whole.reduced(r))
}

// storeReducing returns the operations that store as much of a view as fits.
func (t *term) storeReducing(ctx context.Context, v *view) ([]zkconn.Op, error) {
	began := time.Now()
	ops, err := t.storeKept(ctx, &v.keptRecord, v.presence)
	for errors.Is(err, helix.ErrTooLarge) && !v.reduction.Last() {
		v.reduceTo(v.reduction + 1)
		ops, err = nil, nil
		if !v.upToDate() {
			ops, err = t.storeKept(ctx, &v.keptRecord, v.presence)
		}
		v.nextSearch = time.Now().Add(searchPause + searchRest*time.Since(began))
	}
	return ops, err
}

// storeOrDelete is for a target view, which is deleted if it does not fit. Java's controller
// keeps the simple fields of one that it finds, so a mark would outlive its cause.
func (t *term) storeOrDelete(ctx context.Context, v *view) ([]zkconn.Op, error) {
	ops, err := t.storeKept(ctx, &v.keptRecord, v.presence)
	if !errors.Is(err, helix.ErrTooLarge) || v.presence == absent {
		return ops, err
	}
	removal, removalErr := t.removeWithChildren(ctx, v.path)
	if removalErr == nil {
		removalErr = t.fence.commit(ctx, removal)
	}
	return nil, errors.Join(err, removalErr)
}
