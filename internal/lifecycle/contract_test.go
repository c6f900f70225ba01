package lifecycle_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
)

// The contract is what docs/concepts.md promises of everything with a Start and a Close.
var contract = []struct {
	name  string
	check func(*testing.T, *rig)
	// needsRequests leaves out the client, whose Start sends none.
	needsRequests bool
}{
	{name: "New starts nothing", check: newStartsNothing},
	{name: "a failed Start leaves nothing behind", check: failedStartLeavesNothing},
	{name: "a Start that failed in an outage can be tried again", check: retryAfterOutage},
	{name: "a Start that found no cluster can be tried again", check: retryAfterNoCluster, needsRequests: true},
	{name: "a Start after a success does nothing", check: secondStart},
	{name: "a Start after a success does nothing in an outage", check: secondStartInOutage},
	{name: "the context bounds only the call", check: contextBoundsOnlyTheCall},
	{name: "many Starts at once start one", check: manyStarts},
	{name: "of two Starts in an outage the first gives up", check: firstGivesUpInOutage},
	{name: "of two Starts in an outage the second gives up", check: secondGivesUpInOutage},
	{name: "of two slow Starts the first gives up", check: firstGivesUpWhileSlow, needsRequests: true},
	{name: "of two slow Starts the second gives up", check: secondGivesUpWhileSlow, needsRequests: true},
	{name: "Close interrupts every Start", check: closeInterruptsStarts},
	{name: "Close is safe to repeat and waits in every caller", check: manyCloses},
	{name: "Close returns in an outage", check: closeInOutage},
	{name: "Start after Close", check: startAfterClose},
	{name: "Close before Start", check: closeBeforeStart},
}

// The cases look at all goroutines of the process, so they cannot run in parallel.
func TestContract(t *testing.T) {
	for _, s := range subjects {
		t.Run(s.name, func(t *testing.T) {
			for _, promise := range contract {
				if promise.needsRequests && s.isClient() {
					continue
				}
				t.Run(promise.name, func(t *testing.T) { promise.check(t, newRig(t, s)) })
			}
		})
	}
}

func newStartsNothing(t *testing.T, r *rig) {
	r.requireStopped()
	require.Equal(t, helix.Idle, r.client.Status().Connection)
	r.requireNothingOutlivesTheClient()
}

// requireOutage checks the error of a Start whose context ended in an outage.
func requireOutage(t *testing.T, err, contextErr error) {
	t.Helper()
	require.ErrorIs(t, err, helix.ErrUnavailable)
	requireGaveUp(t, err, contextErr)
}

func requireGaveUp(t *testing.T, err, contextErr error) {
	t.Helper()
	require.ErrorIs(t, err, contextErr)
	require.NotErrorIs(t, err, helix.ErrClosed)
}

// The client's link is not left behind by a Start: any use wakes it, and it keeps
// trying until the client is closed.
func failedStartLeavesNothing(t *testing.T, r *rig) {
	r.beginOutage()
	requireOutage(t, r.start(r.contextFor(brief)), context.DeadlineExceeded)
	r.requireStopped()
	r.requireNothingOutlivesTheClient()
}

func retryAfterOutage(t *testing.T, r *rig) {
	r.beginOutage()
	require.Error(t, r.start(r.contextFor(brief)))
	r.proxy.Restore()
	require.NoError(t, r.start(r.context()))
	r.requireRunning()
}

func retryAfterNoCluster(t *testing.T, r *rig) {
	require.NoError(t, r.client.Start(r.context()))
	r.server.Delete("/" + clusterName)
	require.ErrorIs(t, r.start(r.context()), helix.ErrNoCluster)
	r.requireStopped()
	r.eventually(func() bool { return r.server.Stats().Sessions == 1 }, "only the client has a session")

	r.administer(func(a *admin.Admin) error { return a.CreateCluster(r.context(), admin.WithAutoJoin()) })
	require.NoError(t, r.start(r.context()))
	r.requireRunning()
}

// A Start is cancelled at its first request, another at its second, and so on, until
// one is too far along to fail. Each has a cluster of its own, since a participant has
// more to ask with every session of its own that has come and gone.
func TestContractOfAStartThatIsCancelledMidway(t *testing.T) {
	const mostRequests = 200
	for _, s := range subjects {
		if s.isClient() {
			continue
		}
		t.Run(s.name, func(t *testing.T) {
			for request := range int64(mostRequests) {
				var interrupted bool
				t.Run(fmt.Sprint("request ", request+1), func(t *testing.T) {
					interrupted = retryAfterCancelAt(t, newRig(t, s), request+1)
				})
				if !interrupted {
					return
				}
			}
			t.Fatalf("Start takes more than %d requests", mostRequests)
		})
	}
}

// retryAfterCancelAt reports whether cancelling made the first Start fail.
func retryAfterCancelAt(t *testing.T, r *rig, request int64) (interrupted bool) {
	require.NoError(t, r.client.Start(r.context()))
	ctx, cancel := context.WithCancel(r.context())
	defer cancel()
	var requests atomic.Int64
	r.server.Intercept(func(helixtest.Request) error {
		if requests.Add(1) == request {
			cancel()
		}
		return nil
	})
	err := r.start(ctx)
	if err != nil {
		requireGaveUp(t, err, context.Canceled)
		r.requireStopped()
		r.eventually(func() bool { return r.server.Stats().Sessions == 1 }, "only the client has a session")
		require.NoError(t, r.start(r.context()))
	}
	r.requireRunning()
	return err != nil
}

// A Start that waited for anything would fail with a context that has ended.
func secondStart(t *testing.T, r *rig) {
	require.NoError(t, r.start(r.context()))
	require.NoError(t, r.start(r.context()))
	require.NoError(t, r.start(r.contextFor(0)))
	require.Equal(t, 1, r.server.Stats().Sessions)
	r.requireRunning()
}

func secondStartInOutage(t *testing.T, r *rig) {
	require.NoError(t, r.start(r.context()))
	r.beginOutage()
	require.NoError(t, r.start(r.contextFor(brief)))
	r.proxy.Restore()
	r.requireRunning()
}

func contextBoundsOnlyTheCall(t *testing.T, r *rig) {
	ctx, cancel := context.WithCancel(r.context())
	defer cancel()
	require.NoError(t, r.start(ctx))
	cancel()
	r.requireRunning()
}

func manyStarts(t *testing.T, r *rig) {
	ctx := r.context()
	var results []<-chan error
	for range 8 {
		results = append(results, inBackground(func() error { return r.Start(ctx) }))
	}
	for _, result := range results {
		require.NoError(t, r.await(result))
	}
	require.Equal(t, 1, r.server.Stats().Sessions)
	r.requireRunning()
}

func firstGivesUpInOutage(t *testing.T, r *rig) {
	r.beginOutage()
	ctx, cancel := context.WithCancel(r.context())
	defer cancel()
	first := r.beginStart(ctx)
	second := r.beginStart(r.context())
	cancel()
	requireOutage(t, r.await(first), context.Canceled)

	r.proxy.Restore()
	require.NoError(t, r.await(second))
	r.requireRunning()
}

func secondGivesUpInOutage(t *testing.T, r *rig) {
	r.beginOutage()
	first := r.beginStart(r.context())
	requireOutage(t, r.start(r.contextFor(brief)), context.DeadlineExceeded)

	r.proxy.Restore()
	require.NoError(t, r.await(first))
	r.requireRunning()
}

// beginSlowStarts returns when two Starts are waiting for a server that is connected,
// and answers again only on release. Both have had the chance to look for the cluster,
// so the first is in the midst of reading it or joining it.
func (r *rig) beginSlowStarts(firstCtx, secondCtx context.Context) (first, second <-chan error, release func()) {
	looking, answerLooks := r.hold(func(helixtest.Request) bool { return true })
	reading, release := r.hold(func(request helixtest.Request) bool { return request.Op != helixtest.OpExists })
	first = r.beginStart(firstCtx)
	r.awaitClosed(looking)
	second = r.beginStart(secondCtx)
	answerLooks()
	r.awaitClosed(reading)
	return first, second, release
}

func firstGivesUpWhileSlow(t *testing.T, r *rig) {
	ctx, cancel := context.WithCancel(r.context())
	defer cancel()
	first, second, release := r.beginSlowStarts(ctx, r.context())
	cancel()
	err := r.await(first)
	requireGaveUp(t, err, context.Canceled)
	require.NotErrorIs(t, err, helix.ErrUnavailable)

	release()
	require.NoError(t, r.await(second))
	r.requireRunning()
}

func secondGivesUpWhileSlow(t *testing.T, r *rig) {
	ctx, cancel := context.WithCancel(r.context())
	defer cancel()
	first, second, release := r.beginSlowStarts(r.context(), ctx)
	cancel()
	err := r.await(second)
	requireGaveUp(t, err, context.Canceled)
	require.NotErrorIs(t, err, helix.ErrUnavailable)

	release()
	require.NoError(t, r.await(first))
	r.requireRunning()
}

func closeInterruptsStarts(t *testing.T, r *rig) {
	r.beginOutage()
	first := r.beginStart(r.context())
	second := r.beginStart(r.context())
	require.NoError(t, r.await(inBackground(r.Close)))
	require.ErrorIs(t, r.await(first), helix.ErrClosed)
	require.ErrorIs(t, r.await(second), helix.ErrClosed)
	r.requireStopped()
}

func manyCloses(t *testing.T, r *rig) {
	require.NoError(t, r.start(r.context()))
	// A participant or controller has only a session of its own, and the others borrow the client's.
	borrowed := 0
	if !r.subject.isClient() && r.client.Status().Connection == helix.Connected {
		borrowed = 1
	}
	closeAndLook := func() error {
		if err := r.Close(); err != nil {
			return err
		}
		if sessions := r.server.Stats().Sessions; sessions != borrowed {
			return fmt.Errorf("there are %d sessions after Close, and not %d", sessions, borrowed)
		}
		return stillRunning()
	}
	var results []<-chan error
	for range 8 {
		results = append(results, inBackground(closeAndLook))
	}
	for _, result := range results {
		require.NoError(t, r.await(result))
	}
	require.NoError(t, r.await(inBackground(closeAndLook)))
}

func closeInOutage(t *testing.T, r *rig) {
	require.NoError(t, r.start(r.context()))
	r.beginOutage()
	require.NoError(t, r.await(inBackground(r.Close)))
	r.requireStopped()
	r.requireNothingOutlivesTheClient()
}

func startAfterClose(t *testing.T, r *rig) {
	require.NoError(t, r.start(r.context()))
	require.NoError(t, r.await(inBackground(r.Close)))
	require.ErrorIs(t, r.start(r.context()), helix.ErrClosed)
	r.beginOutage()
	require.ErrorIs(t, r.start(r.contextFor(brief)), helix.ErrClosed)
	r.requireStopped()
}

func closeBeforeStart(t *testing.T, r *rig) {
	require.NoError(t, r.await(inBackground(r.Close)))
	require.ErrorIs(t, r.start(r.context()), helix.ErrClosed)
	r.requireStopped()
	require.Zero(t, r.server.Stats().Sessions)
}
