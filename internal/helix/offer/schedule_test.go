package offer_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/helix/offer"
)

func TestTheBusiestClusterMakesAFairOfferEachMinute(t *testing.T) {
	pace := offer.PaceOf(t.Context())
	schedule := offer.Schedule{Pace: pace}
	require.Zero(t, schedule.Next())
	require.Equal(t, pace.Fair, schedule.Least(), "the first offer does not give way")

	now := time.Unix(0, 0)
	lastFair := now
	for range 10 {
		// Each offer gives way as late as it can without being fair, or as soon as it may.
		stood := max(schedule.Least(), pace.Fair-time.Millisecond)
		now = now.Add(stood)
		require.Less(t, now.Sub(lastFair), time.Minute)
		if stood >= pace.Fair {
			lastFair = now
		}
		schedule.Note(stood, now)
		now = schedule.Next()
	}
	require.Greater(t, pace.Respected, 2*pace.Longest)
}

func TestAnOfferAfterAFairOneGivesWay(t *testing.T) {
	schedule := offer.Schedule{Pace: offer.Usual()}
	schedule.Note(schedule.Fair, time.Now())
	require.Zero(t, schedule.Least())
	schedule.Suspend()
	require.Equal(t, schedule.Fair, schedule.Least(), "but not if the need for it is new")
}
