package calls

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/participant/internal/replica"
)

// resetGraces is how many grace periods a reset has before its own grace begins. It has no
// context to tell it to stop, and may have much to flush.
const resetGraces = 2

// Resets takes replicas back to their initial state, and tells the application of each. A reset
// is owed from [Resets.Begin] until the application's call has returned and the table shows
// that. It waits for a call that is stuck on its replica, and so may be owed through sessions.
//
// Begin, Wait and Settle change the table, so only the table's writer calls them. The
// goroutines that make the calls never touch it.
type Resets struct {
	runner  *Runner
	table   *replica.Table
	tell    func(replica.Entry) // Nil if the application does not ask to be told.
	workers int
	// finished is fired when there is something to settle, and changed when Wait must look again.
	finished, changed concur.Signal

	mu sync.Mutex
	// owed says of each reset that is owed whether the application's part of it is done.
	owed map[replica.Key]bool
	// queue is the calls that lack only a worker. There is one at work unless it is empty.
	queue   []replica.Entry
	working int
	// hung counts the calls that have got stuck since the workers were last idle.
	hung int
	// giveUp is when to stop waiting for the workers. It is zero until as many calls have hung as
	// there may be workers. If all hang, as on a lock, each round of calls would else add to the wait.
	giveUp time.Time
	closed bool
}

// NewResets returns resets that call tell, which may be nil, on a bounded number of workers.
func NewResets(runner *Runner, table *replica.Table, workers int, tell func(replica.Entry)) *Resets {
	return &Resets{
		runner:   runner,
		table:    table,
		tell:     tell,
		workers:  workers,
		finished: concur.NewSignal(),
		changed:  concur.NewSignal(),
		owed:     map[replica.Key]bool{},
	}
}

// Begin resets those of some replicas that are past their initial state and are owed no reset
// already. Any call that is running on one of them must be stuck. It does not wait.
func (r *Resets) Begin(keys []replica.Key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	keys = slices.DeleteFunc(slices.Clone(keys), r.owes)
	for _, was := range r.table.Reset(keys) {
		r.owed[was.Key] = false
		postponed := r.runner.afterStuck(was.Key, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.enqueue(was)
		})
		if postponed {
			r.table.SetState(was.Key, helix.Error)
		} else {
			r.enqueue(was)
		}
	}
}

// Wait returns when each reset is done or held up by a stuck call, or soon after a whole round
// of them has got stuck. The replicas whose resets are still owed are then in ERROR.
func (r *Resets) Wait() {
	for working, giveUp := r.progress(); working; working, giveUp = r.progress() {
		if !r.awaitChange(giveUp) {
			break
		}
	}
	r.Settle()
	r.mu.Lock()
	defer r.mu.Unlock()
	for key := range r.owed {
		r.table.SetState(key, helix.Error)
	}
}

func (r *Resets) progress() (working bool, giveUp time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.working > 0, r.giveUp
}

// awaitChange reports false if a deadline, which may be zero, comes first.
func (r *Resets) awaitChange(deadline time.Time) bool {
	if deadline.IsZero() {
		return r.changed.Await(context.Background())
	}
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	return r.changed.Await(ctx)
}

// Finished yields a value when [Resets.Settle] may have something to do.
func (r *Resets) Finished() concur.Signal { return r.finished }

// Settle ends the resets whose calls are done. It returns the replicas that thereby leave ERROR.
func (r *Resets) Settle() (recovered []replica.Key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var done []replica.Key
	for key, isDone := range r.owed {
		if isDone {
			done = append(done, key)
			delete(r.owed, key)
		}
	}
	for _, was := range r.table.Reset(done) {
		recovered = append(recovered, was.Key)
	}
	return recovered
}

// Owes reports whether a replica's reset is owed.
func (r *Resets) Owes(key replica.Key) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.owes(key)
}

// Owed returns how many resets are.
func (r *Resets) Owed() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.owed)
}

// Close has no further call begin. By the time that a stuck call returns, another participant
// of this process may have its partition.
func (r *Resets) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
}

func (r *Resets) work() {
	for was, ok := r.next(); ok; was, ok = r.next() {
		r.call(was)
	}
}

// next returns a worker's next call. If there is none, the worker no longer counts.
func (r *Resets) next() (was replica.Entry, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.queue) > 0 && !r.closed {
		was = r.queue[0]
		r.queue = r.queue[1:]
		return was, true
	}
	r.queue = nil
	r.working--
	if r.working == 0 {
		r.hung = 0
		r.giveUp = time.Time{}
		r.changed.Fire()
	}
	return was, false
}

// call tells the application of one reset. A panic, which the monitor logs, ends it like a return.
func (r *Resets) call(was replica.Entry) {
	ctx, cancel := context.WithTimeout(context.Background(), resetGraces*r.runner.grace)
	defer cancel()
	_ = r.runner.RunOn(ctx, was.Key, "reset", func() error {
		r.tell(was)
		return nil
	})

	r.mu.Lock()
	defer r.mu.Unlock()
	stuck := r.runner.afterStuck(was.Key, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.finish(was.Key)
	})
	if !stuck {
		r.finish(was.Key)
		return
	}
	r.hung++
	if r.hung == r.workers {
		r.giveUp = time.Now().Add(r.runner.grace)
		r.changed.Fire()
	}
}

// The methods below are called with the lock held.

func (r *Resets) owes(key replica.Key) bool {
	_, owed := r.owed[key]
	return owed
}

func (r *Resets) enqueue(was replica.Entry) {
	if r.tell == nil {
		r.finish(was.Key)
		return
	}
	r.queue = append(r.queue, was)
	if r.working < r.workers {
		r.working++
		go r.work() // Wait waits for it.
	}
}

func (r *Resets) finish(key replica.Key) {
	r.owed[key] = true
	r.finished.Fire()
}
