package callback_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/strand/strand/internal/callback"
)

// Each test that starts a goroutine runs in a bubble, which fails if one is left.

func TestEveryWayToFailIsAnErrorThatCanBeRead(t *testing.T) {
	var typedNil *fs.PathError
	for text, f := range map[string]func() error{
		"plain":               func() error { return errors.New("plain") },
		"panic: oops":         func() error { panic("oops") },
		"panic: <nil>":        func() error { panic(typedNil) },
		"type *fs.PathError":  func() error { return typedNil },
		"type *fmt.wrapError": func() error { return fmt.Errorf("load: %w", error(typedNil)) },
		"runtime.Goexit":      func() error { runtime.Goexit(); return nil },
	} {
		synctest.Test(t, func(t *testing.T) {
			m := callback.NewMonitor(zap.NewNop())
			err := m.Call(t.Context(), 0, "f", f)
			require.ErrorContains(t, err, text)
			require.NotErrorIs(t, err, callback.ErrStuck)
			require.NoError(t, m.Err())
		})
	}
}

func TestACallIsStuckOnlyOnceItsContextAndItsGraceHaveEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := callback.NewMonitor(zap.NewNop())
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		release := make(chan struct{})
		began := time.Now()
		err := m.Call(ctx, time.Minute, "the load", func() error {
			<-release
			return nil
		})
		require.Equal(t, time.Hour+time.Minute, time.Since(began))
		require.ErrorIs(t, err, callback.ErrStuck)
		require.EqualError(t, m.Err(), "stuck in the load")

		close(release)
		synctest.Wait()
		require.NoError(t, m.Err())
	})
}

func TestRetriesOfAStuckCallLeaveABoundedNumberOfGoroutines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := callback.NewMonitor(zap.NewNop())
		release := make(chan struct{})
		defer close(release)
		for range 150 {
			err := m.Quick("f", func() error {
				<-release
				return nil
			})
			require.ErrorIs(t, err, callback.ErrStuck)
		}
		require.EqualError(t, m.Err(), "stuck in f, f, f, 97 more")
	})
}

func TestALateHookHoldsUpOnlyItsOwnCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		core, logs := observer.New(zap.WarnLevel)
		m := callback.NewMonitor(zap.New(core))
		release := make(chan struct{})
		began := time.Now()
		m.Hook("slow", func() { <-release })
		var made []int
		for i := range 1500 {
			m.Hook("slow", func() { made = append(made, i) })
		}
		otherRan := false
		m.Hook("other", func() { otherRan = true })
		require.Equal(t, time.Second, time.Since(began))
		require.True(t, otherRan)
		require.NoError(t, m.Err())

		time.Sleep(4 * time.Second)
		synctest.Wait()
		require.EqualError(t, m.Err(), "stuck in slow")
		require.Empty(t, made)

		close(release)
		synctest.Wait()
		require.NoError(t, m.Finish())
		require.Len(t, made, 1000)
		require.Equal(t, 500, made[0])
		require.IsIncreasing(t, made)
		require.Equal(t, 1, logs.FilterField(zap.Int("calls", 500)).Len())
	})
}

func TestPostponedCallsWaitForEveryLateOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := callback.NewMonitor(zap.NewNop())
		release := make(chan struct{})
		var loops sync.WaitGroup
		for range 2 {
			loops.Go(func() { m.Hook("slow", func() { <-release }) })
		}
		loops.Wait()
		made := false
		m.Hook("slow", func() { made = true })
		release <- struct{}{}
		synctest.Wait()
		require.False(t, made)
		release <- struct{}{}
		require.NoError(t, m.Finish())
		require.True(t, made)
	})
}

func TestFinishIsBoundedHoweverSlowTheHook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := callback.NewMonitor(zap.NewNop())
		for range 100 {
			m.Hook("slow", func() { time.Sleep(3 * time.Second) })
		}
		began := time.Now()
		require.EqualError(t, m.Finish(), "stuck in slow")
		require.Equal(t, 4*time.Second, time.Since(began))
		require.NoError(t, m.Finish(), "the call that was running was the last")
	})
}
