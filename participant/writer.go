package participant

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/helix/layout"
)

// A writer is the one goroutine that stores a term's states, deletes its messages
// and sends others. What gathers during one transaction goes into the next.
type writer struct {
	t    *term
	dir  string // The session's directory of current states.
	wake concur.Signal

	mu      sync.Mutex
	ledger  ledger
	changes []*change
	later   *time.Timer

	// The version of dir, and how many writes went with a transaction whose reply
	// was lost. See commit.
	version     int32
	unconfirmed int
}

// A change is writes that follow, in order, all that is in the ledger.
type change struct {
	writes []*write
	// sheet names a record that must be stored first, if any.
	sheet string
	// done, if not nil, is closed once each write is stored or has its error.
	done chan struct{}
}

func newWriter(t *term) *writer {
	return &writer{t: t, dir: t.abs(layout.Sessions(t.p.id).Child(t.name)), wake: concur.NewSignal()}
}

func (w *writer) submit(c *change) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.changes = append(w.changes, c)
	w.wake.Fire()
}

// flush submits writes, and waits until they and all before them are done.
func (w *writer) flush(ctx context.Context, writes ...*write) error {
	// Callers who give up during an outage must not leave a growing queue.
	if _, err := w.t.session.Connected(ctx); err != nil {
		return err
	}
	c := &change{writes: writes, done: make(chan struct{})}
	w.submit(c)
	select {
	case <-c.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-w.t.ctx.Done():
		return context.Cause(w.t.ctx)
	}
}

// put changes the ledger. The change is stored with the next transaction.
func (w *writer) put(path, partition string, fields map[string]string, newHeader func() header) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.ledger.put(path, partition, fields, newHeader); err != nil {
		w.t.log.Warn("cannot store a state", zap.String("path", path), zap.Error(err))
	}
}

// soon sees to it that a transaction comes within a short while.
func (w *writer) soon() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.later == nil {
		w.later = time.AfterFunc(200*time.Millisecond, w.wake.Fire)
	}
}

func (w *writer) run() {
	for w.wake.Await(w.t.ctx) {
		began := time.Now()
		writes, changes := w.take()
		spent := time.Since(began)
		for rest := slices.Clone(writes); len(rest) > 0; {
			if !w.t.persist("store states", func() error { return w.commit(w.t.ctx, &rest) }) {
				return
			}
		}
		w.t.forget(writes)
		for _, c := range changes {
			if c.done != nil {
				close(c.done)
			}
		}
		// Rewriting a huge record over and over must not take a whole core.
		if spent > 5*time.Millisecond {
			_ = concur.Sleep(w.t.ctx, min(2*spent, time.Second))
		}
	}
}

// take returns all that is ready to be written, and the changes that it covers.
func (w *writer) take() (writes []*write, ready []*change) {
	w.mu.Lock()
	drafts, changes := w.ledger.take(), w.changes
	if w.changes = nil; w.later != nil {
		w.later.Stop()
		w.later = nil
	}
	w.mu.Unlock()

	refused := map[string]bool{}
	for _, d := range drafts {
		next, err := w.encode(d)
		if err != nil {
			w.t.trouble("store states", err)
			refused[d.sheet] = true
			continue
		}
		writes = append(writes, next)
	}
	// A record that is too large holds back its own messages only. Deleting them
	// would have the controller send them again without end.
	var held []*change
	for _, c := range changes {
		if refused[c.sheet] {
			held = append(held, c)
			continue
		}
		writes, ready = append(writes, c.writes...), append(ready, c)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.changes = append(held, w.changes...)
	for path := range refused {
		w.ledger.redo(path)
	}
	return writes, ready
}

func (w *writer) encode(d draft) (*write, error) {
	if d.record == nil {
		return &write{verb: remove, path: d.path}, nil
	}
	data, err := w.t.own.Codec().Encode(d.path, d.record)
	return &write{verb: put, path: d.path, data: data, exists: d.stored}, err
}

// encode returns the write of a record that nobody waits for: one, or none if it
// cannot be stored.
func (t *term) encode(v verb, path string, r *helix.Record) []*write {
	data, err := t.own.Codec().Encode(path, r)
	if err != nil {
		t.log.Warn("write refused", zap.Error(err))
		return nil
	}
	return []*write{{verb: v, path: path, data: data}}
}
