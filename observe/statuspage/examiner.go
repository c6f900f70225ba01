package statuspage

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/internal/diagnose"
	"github.com/strand/strand/spectator"
)

const (
	// Some findings come with time alone, as a stuck message does.
	reexamineAfter = 5 * time.Second
	// A reader waits this long for a new examination before it takes a recent one.
	patience = 50 * time.Millisecond
	// An examination is not shown once it is this much older than a busy examiner's
	// would be.
	tooOld = 15 * time.Second
	// An examiner rests so many times as long as it works, so that watching a large
	// and busy cluster takes at most a quarter of a core from the service.
	rest = 3
)

// An examination is one snapshot, with what was found in it.
type examination struct {
	snap   *spectator.Snapshot
	report *diagnose.Report
	tables func() map[string]*table
	at     time.Time
	took   time.Duration
	// Replaced is closed once there is a newer one.
	replaced chan struct{}
}

// An examiner examines one cluster when asked, and for all who ask.
type examiner struct {
	listener *spectator.Listener
	gate     []capability.Option
	latest   atomic.Pointer[examination]
	asked    chan struct{}
	stop     context.CancelFunc
	stopped  <-chan struct{}
}

func newExaminer(s *spectator.Spectator, gate []capability.Option) *examiner {
	e := &examiner{listener: s.Listen(diagnose.Topic(), tablesTopic()), gate: gate, asked: make(chan struct{}, 1)}
	e.latest.Store(e.examine())
	return e
}

func (e *examiner) examine() *examination {
	snap, began := e.listener.Snapshot(), time.Now()
	report := diagnose.Cluster(snap, began, e.gate...)
	return &examination{
		snap: snap, report: report, at: time.Now(), took: time.Since(began), replaced: make(chan struct{}),
		tables: sync.OnceValue(func() map[string]*table { return tablesOf(snap) }),
	}
}

// launch starts the listener if need be, and closes it when ctx ends or on stop.
func (e *examiner) launch(ctx context.Context, loops *sync.WaitGroup) {
	ctx, e.stop = context.WithCancel(ctx)
	e.stopped = ctx.Done()
	loops.Go(func() {
		forEver := backoff.NewExponentialBackOff(backoff.WithMaxInterval(5*time.Second), backoff.WithMaxElapsedTime(0))
		if backoff.Retry(func() error { return e.listener.Start(ctx) }, backoff.WithContext(forEver, ctx)) == nil {
			<-ctx.Done()
		}
		e.listener.Close()
	})
	loops.Go(e.run)
}

func (e *examiner) run() {
	for {
		select {
		case <-e.asked:
		case <-e.stopped:
			return
		}
		x := e.examine()
		close(e.latest.Swap(x).replaced)
		select {
		case <-time.After(rest * x.took):
		case <-e.stopped:
			return
		}
	}
}

// current returns an examination of the newest snapshot, or of a recent one if
// that would keep the reader waiting.
func (e *examiner) current(ctx context.Context) *examination {
	x, snap := e.latest.Load(), e.listener.Snapshot()
	age := time.Since(x.at)
	if x.snap == snap && x.report.Stale == snap.Stale() && age < reexamineAfter {
		return x
	}
	select {
	case e.asked <- struct{}{}:
	default:
	}
	var enough <-chan time.Time
	if age < tooOld+(rest+1)*x.took && !x.unread() {
		enough = time.After(patience)
	}
	select {
	case <-x.replaced:
	case <-enough:
	case <-ctx.Done():
	case <-e.stopped:
	}
	return e.latest.Load()
}

func (x *examination) unread() bool {
	return len(x.report.Problems) > 0 && x.report.Problems[0].Kind == diagnose.Unread
}
