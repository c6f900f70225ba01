package lifecycle_test

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/lifecycle"
)

var (
	errFailed = errors.New("failed")
	errOutage = errors.New("outage")
)

func noOutage() error { return nil }

func succeed(context.Context) error { return nil }

func fail(context.Context) error { return errFailed }

func waitForever(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

// returnFrom is a start function whose result the test decides.
func returnFrom(result <-chan error) func(context.Context) error {
	return func(context.Context) error { return <-result }
}

// begin calls f, and returns when all of a bubble's goroutines wait or have ended.
func begin(f func() error) <-chan error {
	result := inBackground(f)
	synctest.Wait()
	return result
}

func TestAStartRunsUntilOneSucceeds(t *testing.T) {
	life := lifecycle.New(noOutage)
	require.ErrorIs(t, life.Start(t.Context(), fail), errFailed)
	require.False(t, life.Started())
	require.NoError(t, life.Start(t.Context(), succeed))
	require.True(t, life.Started())
	require.NoError(t, life.Start(t.Context(), fail))
}

func TestALoneStartRunsEvenIfItsContextHasEnded(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	life := lifecycle.New(noOutage)
	for range 100 { // A select would choose at random.
		require.Equal(t, errFailed, life.Start(ended, fail))
	}
}

func TestStartsTakeTurns(t *testing.T) {
	for name, c := range map[string]struct {
		first      error
		secondRuns bool
	}{
		"after a success the second does nothing": {first: nil},
		"after a failure the second runs":         {first: errFailed, secondRuns: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				life := lifecycle.New(noOutage)
				result := make(chan error)
				first := begin(func() error { return life.Start(t.Context(), returnFrom(result)) })
				var ran atomic.Bool
				second := begin(func() error {
					return life.Start(t.Context(), func(context.Context) error {
						ran.Store(true)
						return nil
					})
				})
				require.False(t, ran.Load())

				result <- c.first
				require.Equal(t, c.first, <-first)
				require.NoError(t, <-second)
				require.Equal(t, c.secondRuns, ran.Load())
			})
		})
	}
}

func TestAStartWaitsForItsTurnNoLongerThanItsContext(t *testing.T) {
	for name, outage := range map[string]error{"in an outage": errOutage, "while connected": nil} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				life := lifecycle.New(func() error { return outage })
				first := begin(func() error { return life.Start(t.Context(), waitForever) })

				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				began := time.Now()
				err := life.Start(ctx, succeed)
				require.Equal(t, time.Second, time.Since(began))
				require.ErrorIs(t, err, context.DeadlineExceeded)
				require.Equal(t, outage != nil, errors.Is(err, errOutage))

				synctest.Wait()
				require.Empty(t, first, "the first Start goes on")
				require.NoError(t, life.Close(nil))
			})
		})
	}
}

func TestAStartFunctionThatExitsGivesUpItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		life := lifecycle.New(noOutage)
		begin(func() error {
			return life.Start(t.Context(), func(context.Context) error {
				runtime.Goexit()
				return nil
			})
		})
		require.False(t, life.Started())
		require.NoError(t, life.Start(t.Context(), succeed))
	})
}

func TestGoroutinesOutliveTheContextOfStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		life := lifecycle.New(noOutage)
		ctx, cancel := context.WithCancel(t.Context())
		cause := make(chan error, 1)
		require.NoError(t, life.Start(ctx, func(context.Context) error {
			life.Go(func(ctx context.Context) {
				<-ctx.Done()
				cause <- context.Cause(ctx)
			})
			return nil
		}))
		cancel()
		synctest.Wait()
		require.Empty(t, cause)

		require.NoError(t, life.Close(nil))
		require.Equal(t, lifecycle.ErrClosed, <-cause)
	})
}

func TestCloseInterruptsRunningAndWaitingStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		life := lifecycle.New(func() error { return errOutage })
		first := begin(func() error { return life.Start(t.Context(), waitForever) })
		second := begin(func() error { return life.Start(t.Context(), succeed) })
		require.NoError(t, life.Close(nil))
		require.Equal(t, lifecycle.ErrClosed, <-first)
		require.Equal(t, lifecycle.ErrClosed, <-second)
		require.False(t, life.Started())
	})
}

// A start function may be too far along to notice Close. What it starts must then
// still be waited for and released.
func TestEveryCloseWaitsForStartThenGoroutinesThenRelease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		life := lifecycle.New(noOutage)
		startResult := make(chan error)
		goroutineEnd := make(chan struct{})
		releaseResult := make(chan error)
		var releases atomic.Int32
		release := func() error {
			releases.Add(1)
			return <-releaseResult
		}
		started := begin(func() error {
			return life.Start(t.Context(), func(context.Context) error {
				err := <-startResult
				life.Go(func(context.Context) { <-goroutineEnd })
				return err
			})
		})
		first := begin(func() error { return life.Close(release) })
		second := begin(func() error { return life.Close(release) })
		require.True(t, life.Closed())
		require.Zero(t, releases.Load())

		startResult <- nil
		require.Equal(t, lifecycle.ErrClosed, <-started)
		synctest.Wait()
		require.Zero(t, releases.Load())

		close(goroutineEnd)
		synctest.Wait()
		require.Empty(t, first)
		require.Empty(t, second)

		releaseResult <- errFailed
		require.Equal(t, errFailed, <-first)
		require.Equal(t, errFailed, <-second)
		require.Equal(t, errFailed, life.Close(release))
		require.EqualValues(t, 1, releases.Load())
	})
}

func TestCloseBeforeStartReleasesAndEndsTheLife(t *testing.T) {
	life := lifecycle.New(noOutage)
	require.Equal(t, errFailed, life.Close(func() error { return errFailed }))
	require.Equal(t, lifecycle.ErrClosed, life.Start(t.Context(), succeed))
	require.False(t, life.Started())
}

func TestStartAfterCloseFailsEvenAfterASuccess(t *testing.T) {
	life := lifecycle.New(noOutage)
	require.NoError(t, life.Start(t.Context(), succeed))
	require.NoError(t, life.Close(nil))
	require.Equal(t, lifecycle.ErrClosed, life.Start(t.Context(), succeed))
	require.True(t, life.Started())
}
