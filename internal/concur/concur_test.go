package concur_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/internal/concur"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errBroken = errors.New("broken")

func TestSignalFoldsRepeats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		signal := concur.NewSignal()
		signal.Fire()
		signal.Fire()
		require.True(t, signal.Await(ctx))

		time.AfterFunc(time.Second, signal.Fire)
		began := time.Now()
		require.True(t, signal.Await(ctx))
		require.Equal(t, time.Second, time.Since(began))

		require.False(t, signal.Await(ctx))
		signal.Fire()
		require.False(t, signal.Await(ctx), "the context's end outranks the signal")
	})
}

func TestWithinEndsWithEitherContext(t *testing.T) {
	for _, ending := range []string{"first", "second", "own"} {
		t.Run(ending, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				type name struct{}
				first, endFirst := context.WithCancelCause(context.WithValue(t.Context(), name{}, "first"))
				defer endFirst(nil)
				second, endSecond := context.WithCancelCause(t.Context())
				defer endSecond(nil)
				ctx, cancel := concur.Within(first, second)
				defer cancel()
				synctest.Wait()
				require.NoError(t, ctx.Err())
				require.Equal(t, "first", ctx.Value(name{}))

				want := errBroken
				switch ending {
				case "first":
					endFirst(errBroken)
				case "second":
					endSecond(errBroken)
				default:
					cancel()
					want = context.Canceled
				}
				synctest.Wait()
				require.Equal(t, want, context.Cause(ctx))
			})
		})
	}
}

func TestForEachCallsEachIndexOnceAndUsesItsLimit(t *testing.T) {
	for _, c := range []struct{ n, limit, rounds int }{
		{n: 0, limit: 4, rounds: 0},
		{n: 3, limit: 4, rounds: 1},
		{n: 9, limit: 4, rounds: 3},
		{n: 3, limit: 1, rounds: 3},
	} {
		synctest.Test(t, func(t *testing.T) {
			calls := make([]atomic.Int32, c.n)
			var running atomic.Int32
			began := time.Now()
			require.NoError(t, concur.ForEach(c.n, c.limit, func(i int) error {
				calls[i].Add(1)
				assert.LessOrEqual(t, int(running.Add(1)), c.limit)
				time.Sleep(time.Second)
				running.Add(-1)
				return nil
			}))
			require.Equal(t, time.Duration(c.rounds)*time.Second, time.Since(began), "%+v", c)
			for i := range calls {
				require.EqualValues(t, 1, calls[i].Load(), "%+v", c)
			}
		})
	}
}

func TestForEachStopsAtAnErrorAndWaitsForTheCallsUnderWay(t *testing.T) {
	const limit = 4
	for failing := range limit {
		synctest.Test(t, func(t *testing.T) {
			var finished atomic.Int32
			err := concur.ForEach(100, limit, func(i int) error {
				time.Sleep(time.Second)
				if i == failing {
					return errBroken
				}
				time.Sleep(time.Second)
				finished.Add(1)
				return nil
			})
			require.Equal(t, errBroken, err)
			require.EqualValues(t, limit-1, finished.Load())
		})
	}
}

func TestBackoffGrowsWithJitterToItsBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pace := concur.NewBackoff()
		require.InDelta(t, 20*time.Millisecond, pace.NextBackOff(), float64(10*time.Millisecond))
		for range 20 {
			pace.NextBackOff()
		}
		time.Sleep(24 * time.Hour) // It never runs out.
		pauses := map[time.Duration]bool{}
		for range 100 {
			pause := pace.NextBackOff()
			require.LessOrEqual(t, pause, concur.LongestPause)
			require.Greater(t, pause, concur.LongestPause/4)
			pauses[pause] = true
		}
		require.Greater(t, len(pauses), 50)

		pace.Reset()
		require.LessOrEqual(t, pace.NextBackOff(), 30*time.Millisecond)
	})
}

func TestSleepEndsWithItsTimeOrItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		began := time.Now()
		require.NoError(t, concur.Sleep(ctx, time.Second))
		require.Equal(t, time.Second, time.Since(began))
		require.ErrorIs(t, concur.Sleep(ctx, time.Hour), context.DeadlineExceeded)
		require.Equal(t, time.Minute, time.Since(began))
	})
}
