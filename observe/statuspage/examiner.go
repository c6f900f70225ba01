package statuspage

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/diagnose"
	"github.com/strand/strand/internal/lifecycle"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/spectator"
)

const (
	// Some findings come with time alone, as a stuck message does.
	reexamineAfter = 5 * time.Second
	// A reader waits this long for a new examination before it takes a recent one.
	readerWait = 50 * time.Millisecond
	// An examiner that is asked all the time replaces its examination once in each
	// cycle of work and rest. One that is older than a cycle by this much is not recent.
	tooOld = 15 * time.Second
	// An examiner rests so many times as long as it works, so that watching a large
	// and busy cluster takes at most a quarter of a core from the service.
	restFactor = 3
	// An examination waits this long for ZooKeeper's quotas.
	quotaWait = time.Second
)

// An examination is one snapshot, with what was found in it.
type examination struct {
	snap   *spectator.Snapshot
	report *diagnose.Report
	// tables is computed on first use, since only one view shows them.
	tables func() map[string]*table
	at     time.Time
	took   time.Duration
	// replaced is closed once there is a newer one.
	replaced chan struct{}
}

// describes reports whether examining snap now would find the same. A snapshot can
// turn stale without being replaced.
func (x *examination) describes(snap *spectator.Snapshot) bool {
	return x.snap == snap && x.report.Stale == snap.Stale() && time.Since(x.at) < reexamineAfter
}

// recent reports whether the examination may be shown while a newer one is made.
func (x *examination) recent() bool {
	cycle := (1 + restFactor) * x.took
	return time.Since(x.at) < cycle+tooOld && !x.unread()
}

func (x *examination) unread() bool {
	return len(x.report.Problems) > 0 && x.report.Problems[0].Kind == diagnose.Unread
}

// An examiner examines one cluster when asked, and for all who ask.
type examiner struct {
	cluster  *helix.Cluster
	listener *spectator.Listener
	gate     []capability.Option
	latest   atomic.Pointer[examination] // Never nil.
	asked    concur.Signal

	// These are set by launch. Stopped is closed by stop, or by closing the page.
	stop    context.CancelFunc
	stopped <-chan struct{}
}

func newExaminer(s *spectator.Spectator, gate []capability.Option) *examiner {
	e := &examiner{
		cluster:  s.Cluster(),
		listener: s.Listen(diagnose.Topic(), tablesTopic()),
		gate:     gate,
		asked:    concur.NewSignal(),
	}
	e.latest.Store(e.examine(nil))
	return e
}

// fullQuotas asks ZooKeeper, since a quota's use cannot be watched.
func (e *examiner) fullQuotas(ctx context.Context) []zkconn.Quota {
	if e.listener.Snapshot().Stale() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, quotaWait)
	defer cancel()
	return diagnose.FullQuotas(ctx, e.cluster)
}

func (e *examiner) examine(full []zkconn.Quota) *examination {
	snap := e.listener.Snapshot()
	began := time.Now()
	report := diagnose.Cluster(snap, began, e.gate...)
	report.AddQuotas(full)
	return &examination{
		snap:     snap,
		report:   report,
		tables:   sync.OnceValue(func() map[string]*table { return tablesOf(snap) }),
		at:       time.Now(),
		took:     time.Since(began),
		replaced: make(chan struct{}),
	}
}

// launch runs the examiner until it is stopped or the page's life ends.
func (e *examiner) launch(page *lifecycle.Life) {
	ctx, stop := context.WithCancel(page.Context())
	e.stop = stop
	e.stopped = ctx.Done()
	page.Go(func(context.Context) { e.listen(ctx) })
	page.Go(func(context.Context) { e.answer(ctx) })
}

// listen keeps the listener running until ctx ends. The primary's has been started
// already. A secondary's is tried for as long as that takes, and its cluster shows
// as unread meanwhile.
func (e *examiner) listen(ctx context.Context) {
	defer e.listener.Close()
	pace := concur.NewBackoff()
	for e.listener.Start(ctx) != nil {
		if concur.Sleep(ctx, pace.NextBackOff()) != nil {
			return
		}
	}
	<-ctx.Done()
}

// answer makes a new examination each time that one is asked for.
func (e *examiner) answer(ctx context.Context) {
	for e.asked.Await(ctx) {
		x := e.examine(e.fullQuotas(ctx))
		previous := e.latest.Swap(x)
		close(previous.replaced)
		if concur.Sleep(ctx, restFactor*x.took) != nil {
			return
		}
	}
}

// current returns an examination of the newest snapshot, or of a recent one if
// that would keep the reader waiting.
func (e *examiner) current(ctx context.Context) *examination {
	x := e.latest.Load()
	if x.describes(e.listener.Snapshot()) {
		return x
	}
	e.asked.Fire()
	var waitedEnough <-chan time.Time
	if x.recent() {
		waitedEnough = time.After(readerWait)
	}
	select {
	case <-x.replaced:
	case <-waitedEnough:
	case <-ctx.Done():
	case <-e.stopped:
	}
	return e.latest.Load()
}
