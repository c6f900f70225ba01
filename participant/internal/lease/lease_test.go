package lease

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/participant/internal/replica"
)

const span = time.Hour

var (
	first  = replica.Key{Resource: "db", Partition: "db_0"}
	second = replica.Key{Resource: "db", Partition: "db_1"}
)

func closed(c <-chan struct{}) bool {
	synctest.Wait()
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestLeaseReadsTheClock(t *testing.T) {
	table := NewTable(t.Context())
	table.Grant(first, 7)
	require.False(t, table.Get(first).Valid(), "not before the first renewal")
	table.Renew(time.Now().Add(-2 * time.Hour))
	require.False(t, table.Get(first).Valid(), "nor after one whose time has passed")
	table.Renew(time.Now().Add(span))
	lease := table.Get(first)
	require.True(t, lease.Valid())

	table.period.length.Store(1) // As after a pause: time is up, and the timer has yet to run.
	require.False(t, lease.Valid())
	table.Renew(time.Now().Add(span))
	assert.False(t, lease.Valid(), "an ended lease stays so")
	assert.True(t, table.Get(first).Valid())
	assert.EqualValues(t, 7, table.Get(first).Token())
}

func TestLeaseEndsWhenTheLastRenewalSays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := NewTable(t.Context())
		table.Grant(first, 1)
		table.Renew(time.Now().Add(span))
		lease := table.Get(first)

		time.Sleep(span / 3)
		sent := time.Now()
		time.Sleep(span / 3) // The answer is slow.
		table.Renew(sent.Add(span))

		time.Sleep(time.Until(sent.Add(span)) - time.Nanosecond)
		assert.True(t, lease.Valid())
		assert.False(t, closed(lease.Done()))
		time.Sleep(time.Nanosecond)
		assert.False(t, lease.Valid())
		assert.True(t, closed(lease.Done()))
	})
}

func TestRevokeEndsOneLeaseAndTheContextAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, endSession := context.WithCancel(t.Context())
		defer endSession()
		table := NewTable(ctx)
		table.Renew(time.Now().Add(span))
		table.Grant(first, 1)
		table.Grant(second, 2)
		revoked, kept := table.Get(first), table.Get(second)

		assert.True(t, table.Revoke(first))
		assert.False(t, table.Revoke(first))
		table.Renew(time.Now().Add(span))
		assert.False(t, revoked.Valid())
		assert.True(t, closed(revoked.Done()))
		assert.False(t, table.Get(first).Valid())
		assert.True(t, kept.Valid())

		endSession()
		assert.False(t, kept.Valid())
		table.Renew(time.Now().Add(span))
		assert.False(t, table.Get(second).Valid(), "a late answer revives nothing")
	})
}

func TestRenewalsAreWantedOnlyWhileNeeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := NewTable(t.Context())
		assert.False(t, table.WantsRenewals())

		begun := make(chan struct{})
		go func() {
			table.BeginPromotion(t.Context())
			close(begun)
		}()
		<-table.RenewalNeeded()
		assert.True(t, table.WantsRenewals())
		assert.False(t, closed(begun), "a promotion waits for the quorum")
		table.Renew(time.Now())
		assert.False(t, closed(begun), "and for a renewal that gives it a lease")
		table.Renew(time.Now().Add(span))
		assert.True(t, closed(begun))

		table.Grant(first, 1)
		table.EndPromotion()
		assert.True(t, table.Get(first).Valid())
		assert.True(t, table.WantsRenewals())
		assert.Empty(t, table.RenewalNeeded(), "renewals that are going on need no prompting")
		table.Revoke(first)
		assert.False(t, table.WantsRenewals())
	})
}

func TestPromotionStopsWaitingWithItsContext(t *testing.T) {
	table := NewTable(t.Context())
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	table.BeginPromotion(ctx)
	table.EndPromotion()
	assert.False(t, table.WantsRenewals())
}

func TestCheckingALeaseAllocatesNothing(t *testing.T) {
	table := NewTable(t.Context())
	table.Renew(time.Now().Add(span))
	table.Grant(first, 1)
	valid := true
	assert.Zero(t, testing.AllocsPerRun(100, func() { valid = valid && table.Get(first).Valid() }))
	assert.True(t, valid)
}
