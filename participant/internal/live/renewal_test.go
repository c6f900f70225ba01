package live

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/zk/zkconn"
)

const timeout = 30 * time.Second

func at(seconds float64) time.Time {
	return time.Unix(0, 0).Add(time.Duration(seconds * float64(time.Second)))
}

// answeredAtOnce returns requests that took no time.
func answeredAtOnce(seconds ...float64) (requests []zkconn.Exchange) {
	for _, s := range seconds {
		requests = append(requests, zkconn.Exchange{Sent: at(s), Answered: at(s)})
	}
	return requests
}

func TestLeaseEnd(t *testing.T) {
	for name, c := range map[string]struct {
		opened  float64
		earlier []zkconn.Exchange
		want    float64
	}{
		"regular renewals give the whole span": {earlier: answeredAtOnce(85, 90, 95), want: 115},
		"so does a new connection":             {opened: 99, want: 115},
		"after idleness a ping counts":         {earlier: answeredAtOnce(72, 82, 92), want: 109},
		"after a pause, what came before it":   {earlier: answeredAtOnce(75.5, 80.5, 99.5), want: 107.5},
		"a pause can leave no lease":           {earlier: answeredAtOnce(70, 99), want: 97},
		"a slow request counts from when it was sent": {
			earlier: []zkconn.Exchange{{Sent: at(80), Answered: at(90)}}, want: 107,
		},
		"and only once its answer is old": {
			opened: 75, earlier: []zkconn.Exchange{{Sent: at(80), Answered: at(99)}}, want: 102,
		},
	} {
		r := renewal{sent: at(100), timeout: timeout, opened: at(c.opened), earlier: c.earlier}
		assert.Equal(t, at(c.want), r.leaseEnd(), name)
	}
}

// A promotion must not wait, whenever it comes between the pings of an idle session.
func TestTheFirstRenewalAfterIdlenessLastsUntilTheNext(t *testing.T) {
	var pings []zkconn.Exchange
	for now := 0.0; now < 100; now += 0.25 {
		if now == float64(10*(len(pings)+1)) {
			pings = append(pings, zkconn.Exchange{Sent: at(now), Answered: at(now + 0.2)})
		}
		r := renewal{sent: at(now), timeout: timeout, opened: at(0), earlier: pings}
		require.Greater(t, r.leaseEnd().Sub(r.sent), renewalInterval(timeout), "at %v s", now)
	}
}

// The model is a leader that learns of a request only at its next ping, and whose
// follower is cut off just after the renewal.
func TestALeaseEndsBeforeTheSessionForAnyTick(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	upTo := func(d time.Duration) time.Duration { return time.Duration(random.Int64N(int64(d))) }
	for range 20_000 {
		halfTick := timeout/4 - upTo(timeout/4)
		r := renewal{timeout: timeout, opened: at(0)}
		firstPing := r.opened.Add(upTo(halfTick))
		now := r.opened
		var heard []time.Time
		for range random.IntN(5) {
			sent := now.Add(upTo(timeout * 2 / 3))
			arrived := sent.Add(upTo(timeout / 6))
			now = arrived.Add(upTo(timeout / 6))
			heard = append(heard, arrived)
			r.earlier = append(r.earlier, zkconn.Exchange{Sent: sent, Answered: now})
		}
		r.sent = now.Add(upTo(timeout * 2 / 3))

		touched := r.opened
		for ping := firstPing; ping.Before(r.sent); ping = ping.Add(max(halfTick, time.Second/10)) {
			for len(heard) > 0 && heard[0].Before(ping) {
				touched = ping
				heard = heard[1:]
			}
		}
		require.False(t, r.touched().After(touched), "%+v with a ping every %v", r, halfTick)
		require.True(t, r.leaseEnd().Before(touched.Add(timeout)), "%+v with a ping every %v", r, halfTick)
	}
}

func TestRenewalsOnAnotherConnectionAreForgotten(t *testing.T) {
	var r renewer
	for _, e := range answeredAtOnce(1, 20, 40) {
		r.remember(at(0), e, timeout)
	}
	assert.Equal(t, answeredAtOnce(20, 40), r.recent)
	r.remember(at(41), answeredAtOnce(42)[0], timeout)
	assert.Equal(t, answeredAtOnce(42), r.recent)
}
