// Package writer stores what one session of a participant has to say: its current
// states and warm-ups, the deletion of the messages that it has dealt with, and the
// messages that it sends.
//
// One goroutine does all the writing, and what gathers during one transaction goes
// into the next. So a burst of transitions costs a few transactions, not one each.
//
// The order of writes is what a controller relies on. A write that is submitted is
// stored after every state that was set before it, or in the same transaction. So
// a message is never deleted ahead of the state that it asked for.
package writer

import (
	"context"
	"maps"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/warmup"
	"github.com/strand/strand/participant/internal/replica"
	"github.com/strand/strand/participant/internal/session"
)

const (
	// soon is how long a change that nobody waits for may go unstored.
	soon = 200 * time.Millisecond

	// Each change to a record has all of it encoded again, which for a huge one would
	// take a whole core. So after encoding for longer than slowEncoding, the writer
	// rests for twice that time, up to longestRest.
	slowEncoding = 5 * time.Millisecond
	longestRest  = time.Second
)

// A Queue is the instance's own message queue.
type Queue interface {
	// Forget is told of messages that have been deleted or rewritten.
	Forget(names []string)
}

// A Writer is the state writer of one session. It is safe for concurrent use, and
// only [Writer.Flush] waits for ZooKeeper. No other part is called under its lock.
type Writer struct {
	session *session.Session
	queue   Queue
	// The absolute directories of the session's current states, and of warm-ups.
	statesDir, warmUpsDir string

	// committer and opening need no lock. The join uses them, and after it only Run.
	committer committer
	opening   []*Write

	wake concur.Signal
	// stopped is closed when Run returns, and stopErr is set before that.
	stopped chan struct{}
	stopErr error

	mu     sync.Mutex
	ledger ledger
	// submitted is what waits for a transaction, oldest first.
	submitted []*submission
	// delayed, unless nil, fires wake soon.
	delayed *time.Timer
}

// A submission is writes that are stored in order, after all that the ledger held
// when they were submitted.
type submission struct {
	writes []*Write
	// needs, unless empty, is the path of a record without which none may be stored.
	needs string
	// done, unless nil, is closed once each write is stored or has its error.
	done chan struct{}
}

// New returns a writer that stores nothing until it is run.
func New(s *session.Session, queue Queue) *Writer {
	statesDir := s.Abs(layout.Sessions(s.Instance).Child(s.Name))
	return &Writer{
		session:    s,
		queue:      queue,
		statesDir:  statesDir,
		warmUpsDir: s.Abs(warmUps(s.Instance)),
		committer:  committer{session: s, dir: statesDir},
		wake:       concur.NewSignal(),
		stopped:    make(chan struct{}),
		ledger:     newLedger(),
	}
}

// SetState replaces a replica's entry in its resource's current state. The header
// is used only if that record is new. The entry is stored with the next transaction,
// which this does not start.
func (w *Writer) SetState(key replica.Key, header replica.Header, entry map[string]string) {
	w.set(w.statePath(key.Resource), key.Partition, entry, func() replica.Header {
		stamped := maps.Clone(header)
		stamped[field.Session] = w.session.Name
		return stamped
	})
}

// RemoveState is [Writer.SetState] for a dropped replica.
func (w *Writer) RemoveState(key replica.Key) { w.remove(w.statePath(key.Resource), key.Partition) }

// SetWarmUp is [Writer.SetState] for the progress of a replica's warm-up.
func (w *Writer) SetWarmUp(key replica.Key, entry map[string]string) {
	w.set(w.warmUpPath(key.Resource), key.Partition, entry, func() replica.Header {
		return replica.Header{warmup.FormatField: warmup.Format}
	})
}

// RemoveWarmUp removes a replica's warm-up entry, if it has one.
func (w *Writer) RemoveWarmUp(key replica.Key) { w.remove(w.warmUpPath(key.Resource), key.Partition) }

func (w *Writer) statePath(resource string) string { return core.Join(w.statesDir, resource) }

func (w *Writer) warmUpPath(resource string) string {
	return core.Join(w.warmUpsDir, core.Segment(resource))
}

func warmUps(instance string) helix.Path { return layout.CustomizedStates(instance).Child(warmup.Name) }

func (w *Writer) set(path, partition string, entry map[string]string, newHeader func() replica.Header) {
	w.mu.Lock()
	err := w.ledger.set(path, partition, entry, newHeader)
	w.mu.Unlock()
	if err != nil {
		w.session.Log.Warn("cannot store a state", zap.String("path", path), zap.Error(err))
	}
}

func (w *Writer) remove(path, partition string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ledger.remove(path, partition)
}

// StoreNow starts a transaction, or has one follow that which is under way.
func (w *Writer) StoreNow() { w.wake.Fire() }

// StoreSoon sees to it that a transaction comes within a short while.
func (w *Writer) StoreSoon() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.delayed == nil {
		w.delayed = time.AfterFunc(soon, w.wake.Fire)
	}
}

// Submit has writes stored, and does not wait for that.
func (w *Writer) Submit(writes ...*Write) { w.submit(&submission{writes: writes}) }

// SubmitAfterState is [Writer.Submit] for writes that are held back for as long as
// a resource's current state cannot be stored.
func (w *Writer) SubmitAfterState(resource string, writes ...*Write) {
	w.submit(&submission{writes: writes, needs: w.statePath(resource)})
}

// Flush submits writes, and waits until they and all before them are done. If it
// returns nil, [Write.Err] tells how each of them fared.
func (w *Writer) Flush(ctx context.Context, writes ...*Write) error {
	// Callers who give up during an outage must not leave a growing queue.
	if _, err := w.session.ZK.Connected(ctx); err != nil {
		return err
	}
	done := make(chan struct{})
	w.submit(&submission{writes: writes, done: done})
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-w.stopped:
		return w.stopErr
	}
}

func (w *Writer) submit(s *submission) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.submitted = append(w.submitted, s)
	w.wake.Fire()
}

// Run writes until ctx ends or the instance is evicted, and returns which it was.
func (w *Writer) Run(ctx context.Context) error {
	w.stopErr = w.run(ctx)
	close(w.stopped)
	return w.stopErr
}

func (w *Writer) run(ctx context.Context) error {
	for w.wake.Await(ctx) {
		began := time.Now()
		writes, covered := w.take()
		encoding := time.Since(began)

		if err := w.store(ctx, writes); err != nil {
			return err
		}
		for _, s := range covered {
			if s.done != nil {
				close(s.done)
			}
		}
		if encoding > slowEncoding {
			_ = concur.Sleep(ctx, min(2*encoding, longestRest))
		}
	}
	return context.Cause(ctx)
}

// store commits writes in as many transactions as they take.
func (w *Writer) store(ctx context.Context, writes []*Write) error {
	err := w.session.RetryUntilDone(ctx, "look for the senders of messages", func() (err error) {
		w.committer.pending, err = w.withoutStrayReplies(ctx, writes)
		return err
	})
	if err != nil {
		return err
	}
	for len(w.committer.pending) > 0 {
		err := w.session.RetryUntilDone(ctx, "store states", func() error { return w.committer.step(ctx) })
		if err != nil {
			return err
		}
	}
	w.committer.pending = nil // An empty slice would keep the writes' data alive.

	var changed []string
	for _, write := range writes {
		if write.message != "" && write.err == nil {
			changed = append(changed, write.message)
		}
	}
	if len(changed) > 0 {
		w.queue.Forget(changed)
	}
	return nil
}

// take returns all that is ready to be written, and the submissions that it covers.
func (w *Writer) take() (writes []*Write, covered []*submission) {
	// Both are taken under one hold of the lock, so no submission is taken without
	// the states that were set before it.
	w.mu.Lock()
	updates := w.ledger.take()
	submitted := w.submitted
	w.submitted = nil
	if w.delayed != nil {
		w.delayed.Stop()
		w.delayed = nil
	}
	w.mu.Unlock()

	writes, refused := w.encode(updates)

	// A record that is too large holds back its own messages only. Deleting them
	// would have the controller send them again without end.
	var heldBack []*submission
	for _, s := range submitted {
		if refused[s.needs] {
			heldBack = append(heldBack, s)
			continue
		}
		writes = append(writes, s.writes...)
		covered = append(covered, s)
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	w.submitted = append(heldBack, w.submitted...)
	for path := range refused {
		w.ledger.markAllDirty(path)
	}
	return writes, covered
}

// encode turns updates into writes. It also returns the paths of the records of
// which some node cannot be stored.
func (w *Writer) encode(updates []update) (writes []*Write, refused map[string]bool) {
	refused = map[string]bool{}
	for _, u := range updates {
		if u.content == nil {
			writes = append(writes, &Write{verb: remove, path: u.path})
			continue
		}
		data, err := w.session.Cluster.Codec().Encode(u.path, u.content)
		if err != nil {
			w.session.WillRetry("store states", err)
			refused[u.recordPath] = true
			continue
		}
		writes = append(writes, &Write{verb: upsert, path: u.path, data: data, exists: u.exists})
	}
	return writes, refused
}
