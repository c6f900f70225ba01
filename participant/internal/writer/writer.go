// Package writer stores what one session of a participant has to say: its current
// states and warm-ups, the deletion of the messages that it has dealt with, and the
// messages that it sends.
//
// One goroutine does all the writing, and what gathers during one transaction goes
// into the next. So a burst of transitions costs a few transactions, not one each.
// A large record also rests between writes, unless it is hurried.
//
// The order of writes is what a controller relies on. A write that is submitted is
// stored after every state that was set before it, or in the same transaction. So
// a message is never deleted ahead of the state that it asked for. One that is submitted
// for some partitions follows only their states, so no resource waits for another. That holds
// too when a record is too large, or ZooKeeper refuses it: it then gives way as [record] says.
package writer

import (
	"context"
	"maps"
	"runtime"
	"sync"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/warmup"
	"github.com/strand/strand/participant/internal/replica"
	"github.com/strand/strand/participant/internal/session"
)

// soon is how long a change that nobody waits for may go unstored.
const soon = 200 * time.Millisecond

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

	// These need no lock. The join uses them, and after it only Run.
	ledger    ledger
	committer committer
	opening   round

	wake concur.Signal
	// news is fired when unstored has been replaced.
	news concur.Signal
	// stopped is closed when Run returns, and stopErr is set before that.
	stopped chan struct{}
	stopErr error

	mu sync.Mutex
	// drafts is by the record's path.
	drafts map[string]*draft
	// submitted is what follows the states of all resources, oldest first.
	submitted []*submission
	// delayed, unless nil, fires wake soon.
	delayed *time.Timer
	// unstored is by resource. It is replaced, never changed.
	unstored map[string]error
}

// A submission is writes that are stored in order.
type submission struct {
	writes []*Write
	// record and partitions are the entries that it follows, unless it follows all.
	record     string
	partitions []string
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
		committer:  committer{session: s, dir: statesDir, rejections: map[string]*rejection{}},
		wake:       concur.NewSignal(),
		news:       concur.NewSignal(),
		stopped:    make(chan struct{}),
		ledger:     newLedger(s.Cluster.Codec(), func(err error) { s.WillRetry("store states", err) }),
		drafts:     map[string]*draft{},
	}
}

// SetState replaces a replica's entry in its resource's current state. The header
// is used only if that record is new. The entry is stored with a later transaction,
// which this does not start.
func (w *Writer) SetState(key replica.Key, header replica.Header, entry map[string]string) {
	w.edit(w.statePath(key.Resource), func(d *draft) {
		d.entries[key.Partition] = entry
		d.header = header
	})
}

// RemoveState is [Writer.SetState] for a dropped replica.
func (w *Writer) RemoveState(key replica.Key) {
	w.edit(w.statePath(key.Resource), func(d *draft) { d.entries[key.Partition] = nil })
}

// SetWarmUp is [Writer.SetState] for the progress of a replica's warm-up, or with a nil
// entry removes that. Warm-ups never rest, so they are stored ahead of whatever is submitted later.
func (w *Writer) SetWarmUp(key replica.Key, entry map[string]string) {
	w.edit(w.warmUpPath(key.Resource), func(d *draft) {
		d.entries[key.Partition] = entry
		d.header = replica.Header{warmup.FormatField: warmup.Format}
		d.hurried = true
	})
}

// RemoveWarmUp removes a replica's warm-up entry, if it has one.
func (w *Writer) RemoveWarmUp(key replica.Key) { w.SetWarmUp(key, nil) }

func (w *Writer) statePath(resource string) string { return core.Join(w.statesDir, resource) }

func (w *Writer) warmUpPath(resource string) string {
	return core.Join(w.warmUpsDir, core.Segment(resource))
}

func warmUps(instance string) helix.Path { return layout.CustomizedStates(instance).Child(warmup.Name) }

func (w *Writer) edit(path string, change func(*draft)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.drafts[path] == nil {
		w.drafts[path] = &draft{entries: map[string]map[string]string{}}
	}
	change(w.drafts[path])
}

// StoreNow starts a transaction, or has one follow that which is under way. It leaves out
// the current states that are resting.
func (w *Writer) StoreNow() { w.wake.Fire() }

// Hurry is [Writer.StoreNow] that also ends the rest of a resource's current state.
func (w *Writer) Hurry(resource string) {
	w.edit(w.statePath(resource), func(d *draft) { d.hurried = true })
	w.wake.Fire()
}

// StoreSoon sees to it that a transaction comes within a short while.
func (w *Writer) StoreSoon() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.delayed == nil {
		w.delayed = time.AfterFunc(soon, w.wake.Fire)
	}
}

// Submit has writes stored, after the states of all resources, and does not wait for that.
func (w *Writer) Submit(writes ...*Write) { w.submit(&submission{writes: writes}) }

// SubmitAfterState is [Writer.Submit] for writes that follow the states of some of a resource's
// partitions. They are held back while those rest, and for as long as they cannot be stored.
func (w *Writer) SubmitAfterState(resource string, partitions []string, writes ...*Write) {
	s := &submission{writes: writes, record: w.statePath(resource), partitions: partitions}
	w.edit(s.record, func(d *draft) { d.submitted = append(d.submitted, s) })
	w.wake.Fire()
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
	alarm := time.AfterFunc(longestRest, w.wake.Fire)
	alarm.Stop() // It is set only while the ledger holds something back.
	defer alarm.Stop()
	for w.wake.Await(ctx) {
		// The first handler to end hands its processor to this goroutine. Those that are about
		// to end with it would then need a second transaction, and so they go first.
		runtime.Gosched()
		due := w.take(time.Now())
		if err := w.store(ctx, writesOf(due)); err != nil {
			return err
		}
		w.settle(due)
		for _, s := range due.submissions {
			if s.done != nil {
				close(s.done)
			}
		}
		if next := w.ledger.next(time.Now()); !next.IsZero() {
			alarm.Reset(time.Until(next))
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

// take returns what is to be written now.
func (w *Writer) take(now time.Time) round {
	// Both are taken under one hold of the lock, so no submission is taken without
	// the states that were set before it.
	w.mu.Lock()
	drafts := w.drafts
	w.drafts = map[string]*draft{}
	submitted := w.submitted
	w.submitted = nil
	if w.delayed != nil {
		w.delayed.Stop()
		w.delayed = nil
	}
	w.mu.Unlock()

	for path, d := range drafts {
		if dir, _ := core.Split(path); dir == w.statesDir && d.header != nil {
			d.header = maps.Clone(d.header)
			d.header[field.Session] = w.session.Name
		}
		w.ledger.add(path, d)
	}
	due := w.ledger.take(now, len(submitted) > 0)
	due.submissions = append(due.submissions, submitted...)
	return due
}
