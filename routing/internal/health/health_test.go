package health

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEjectionBacksOffAndEndsWithAProbe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker := NewTracker(time.Second, 3*time.Second, func(string, bool) {})
		s := tracker.NewServer("a")
		begin := func() Call {
			call, ok := s.Begin(false)
			require.True(t, ok)
			return call
		}
		refused := func() bool {
			_, ok := s.Begin(false)
			return !ok && s.Avoided(tracker.Now())
		}

		first, second, late := begin(), begin(), begin()
		first.End(Failed)
		second.End(Failed)
		late.End(Answered) // Calls begun before the ejection say nothing new.
		for _, seconds := range []time.Duration{1, 2, 3, 3} {
			time.Sleep(seconds*time.Second - 1)
			require.True(t, refused())
			time.Sleep(time.Nanosecond)
			probe := begin()
			require.True(t, refused(), "one probe at a time")
			probe.End(Failed)
		}

		time.Sleep(3 * time.Second)
		begin().End(Abandoned)
		assert.True(t, tracker.AnyEjected())
		begin().End(Answered)
		assert.False(t, tracker.AnyEjected())
		assert.Zero(t, s.InFlight())
	})
}

func TestScores(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewTracker(0, 0, nil).NewServer("a")
		for _, took := range []time.Duration{1000, 2000} {
			call, _ := s.Begin(false)
			time.Sleep(took)
			call.End(Answered)
		}
		assert.InDelta(t, 1666, s.Latency(), 0.001)
		s.Begin(false)
		assert.InDelta(t, 8*1666, s.Hybrid(), 0.001)
	})
}
