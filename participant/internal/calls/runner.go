// Package calls runs the application's callbacks for a participant, through all of its sessions.
//
// A callback is stuck if it has not returned a grace period after its context ended. Go cannot
// stop it, so the participant goes on beside it, and these rules keep its partition safe:
//
//   - What it returns is never seen.
//   - No other callback runs on its replica until it has returned, even in a later session.
//   - A replica whose reset is still owed is in ERROR whenever a session reports it.
package calls

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/strand/strand/internal/callback"
	"github.com/strand/strand/participant/internal/replica"
)

// A Runner knows which callbacks are running, and which replicas a stuck one still has.
// It is safe for concurrent use. Nothing else is locked or called under its lock.
type Runner struct {
	monitor *callback.Monitor
	grace   time.Duration

	mu      sync.Mutex
	running map[*call]bool
	// stuck holds those of running that are stuck on a replica.
	stuck map[replica.Key]*call
}

// A call is one run of a callback.
type call struct {
	name string
	// key is zero unless the call must have a replica to itself.
	key replica.Key
	// onReturn is nil, or what waits for a stuck call.
	onReturn func()
}

// NewRunner returns a runner whose stuck calls show in the monitor.
func NewRunner(monitor *callback.Monitor, grace time.Duration) *Runner {
	return &Runner{monitor: monitor, grace: grace, running: map[*call]bool{}, stuck: map[replica.Key]*call{}}
}

// Run calls f, which should return once ctx has ended. After a [callback.ErrStuck] it may
// still be running, so the caller must not read what it writes.
func (r *Runner) Run(ctx context.Context, name string, f func() error) error {
	return r.RunOn(ctx, replica.Key{}, name, f)
}

// RunOn is [Runner.Run] for a call that must have a replica to itself. The caller sees to
// it that no other is running there, and asks [Runner.IsStuck] about those that it gave up on.
func (r *Runner) RunOn(ctx context.Context, key replica.Key, name string, f func() error) error {
	c := &call{name: name, key: key}
	if key != (replica.Key{}) {
		c.name = fmt.Sprintf("%s of %s in %s", name, key.Partition, key.Resource)
	}
	// A call that is given up on may not have begun yet, so it counts as running from here.
	r.begin(c)
	err := r.monitor.Call(ctx, r.grace, c.name, func() error {
		defer r.end(c)
		return f()
	})
	r.leave(c)
	return err
}

// IsStuck reports whether a stuck call has a replica.
func (r *Runner) IsStuck(key replica.Key) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stuck[key] != nil
}

// Unfinished returns a [callback.ErrStuck] that names calls which are running, even if
// they are within their grace. It returns nil if there are none.
func (r *Runner) Unfinished() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var names []string
	for c := range r.running {
		names = append(names, c.name)
	}
	slices.Sort(names)
	return callback.StuckIn(names...)
}

// afterStuck has f called when the call that is stuck on a replica returns, and reports
// false if there is none. A call has room for one such f.
func (r *Runner) afterStuck(key replica.Key, f func()) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.stuck[key]
	if c != nil {
		c.onReturn = f
	}
	return c != nil
}

func (r *Runner) begin(c *call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running[c] = true
}

// leave is called when nobody waits for a call any more. One that is still running keeps its
// replica. One without a replica is forgotten, since the monitor may have refused to make it.
func (r *Runner) leave(c *call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running[c] && c.key != (replica.Key{}) {
		r.stuck[c.key] = c
	} else {
		delete(r.running, c)
	}
}

// end is called when the callback has ended, in whatever way.
func (r *Runner) end(c *call) {
	r.mu.Lock()
	delete(r.running, c)
	if r.stuck[c.key] == c {
		delete(r.stuck, c.key)
	}
	onReturn := c.onReturn
	r.mu.Unlock()
	if onReturn != nil {
		onReturn()
	}
}
