package core

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestARecordWaitsOnlyForItsOwnLane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const small, large, capacity = 10, 1000, 1 << 20
		own := lanes{newLane(small, capacity), newLane(math.MaxInt, capacity)}
		release, err := own.reserve(t.Context(), large, 2*capacity)
		require.NoError(t, err, "one that needs more than its lane has goes alone")

		outcomes := make(chan error, 2)
		wait := func(ctx context.Context) {
			_, err := own.reserve(ctx, large, 0)
			outcomes <- err
		}
		impatient, giveUp := context.WithCancel(t.Context())
		go wait(impatient)
		go wait(t.Context())
		synctest.Wait()
		require.Empty(t, outcomes)

		_, err = own.reserve(t.Context(), small, 0)
		require.NoError(t, err)
		giveUp()
		require.ErrorIs(t, <-outcomes, context.Canceled)
		release()
		require.NoError(t, <-outcomes)
	})
}

func TestEveryCodecWaitsForTheOneBudget(t *testing.T) {
	release, err := budget.reserve(t.Context(), smallJSON, math.MaxInt32)
	require.NoError(t, err)
	defer release()
	length := func(json []byte) (int, error) { return len(json), nil }
	for _, decode := range []func(context.Context, Codec, string, []byte, func([]byte) (int, error)) (int, error){
		Decode[int], DecodePartitions[int],
	} {
		codec := Codec{MaxInflated: DefaultMaxInflated}
		_, err := decode(t.Context(), codec, "/db", []byte("{}"), length)
		require.NoError(t, err, "plain JSON takes nothing")

		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		_, err = decode(ctx, codec, "/db", gzipWhole([]byte("{}")), length)
		cancel()
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.NotErrorIs(t, err, ErrBadRecord)
	}
}
