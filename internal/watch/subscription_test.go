package watch_test

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/internal/watch"
	"github.com/strand/strand/internal/zk/zkconn"
)

func always() bool { return true }
func never() bool  { return false }

func TestWantsAreCounted(t *testing.T) {
	f := newFixture(t)
	f.put("a", "1")
	s := f.subscribe(data("a"), data("a"))
	other := f.subscribe(data("a"))

	other.Remove(data("a"), data("a"), data("a")) // It cannot take away what s has added.
	s.Remove(data("a"))
	require.Equal(t, []want{data("a")}, s.Wants())
	require.Equal(t, "1", value(f.sync(s), "a"))

	s.Remove(data("a"))
	require.Empty(t, s.Wants())
	require.Equal(t, unknown, value(f.sync(s), "a"))
	require.False(t, f.latest().Has(data("a")))

	f.takeRequests()
	f.put("a", "2")
	f.sync(s)
	require.Empty(t, f.takeRequests())
}

func TestOnlyThoseWhoWantANodeAreToldOfItsChange(t *testing.T) {
	f := newFixture(t)
	f.put("d/a", "1")
	f.put("b", "1")
	ofDir := f.subscribe(dir("d"))
	ofNode := f.subscribe(data("d/a"))
	ofOther := f.subscribe(data("b"))
	f.sync(ofOther)
	told := []<-chan struct{}{ofDir.Changed(), ofNode.Changed()}
	spared := ofOther.Changed()

	f.put("d/a", "2")
	f.sync(ofOther)
	require.True(t, isClosed(told[0]))
	require.True(t, isClosed(told[1]))
	require.False(t, isClosed(spared))

	ofOther.Add(data("d/a"))
	require.True(t, isClosed(spared), "a want that is loaded already brings no new tree")
}

func TestAwaitWaitsForTheEventsSoFar(t *testing.T) {
	f := newFixture(t)
	f.put("a", "1")
	s := f.subscribe(data("a"))
	awaitArrival, release := f.hold(get("a"))
	f.put("a", "2")
	awaitArrival()

	cancelled, cancel := context.WithCancel(f.ctx)
	cancel()
	require.ErrorIs(t, s.Await(cancelled, always), context.Canceled)
	release()
	require.NoError(t, s.Await(f.ctx, always))
	require.Equal(t, "2", value(f.latest(), "a"))
}

func TestAwaitEndsWithItsSubscriptionOrTheLink(t *testing.T) {
	f := newFixture(t)
	closing := f.subscribe()
	staying := f.subscribe()
	require.ErrorIs(t, closing.Await(f.ctx, func() bool {
		closing.Close()
		return false
	}), zkconn.ErrClosed)
	closing.Add(data("a"))
	require.Empty(t, closing.Wants())

	require.NoError(t, f.link.Close())
	require.ErrorIs(t, staying.Await(f.ctx, never), zkconn.ErrClosed)
	require.False(t, isFresh(f.latest()))
}

func TestTheCacheRunsOnlyWhileItHasASubscription(t *testing.T) {
	f := newFixture(t)
	f.put("a", "1")
	first := f.subscribe(data("a"))
	second := f.subscribe(data("a"))
	first.Close()
	first.Close() // A repeat must not count as the last one's.
	f.put("a", "2")
	last := f.sync(second)
	require.Equal(t, "2", value(last, "a"))

	second.Close()
	require.ErrorIs(t, staleness(last), zkconn.ErrClosed)
	require.ErrorIs(t, staleness(f.latest()), watch.ErrUnread)
	require.Equal(t, unknown, value(f.latest(), "a"))

	f.put("a", "3")
	third := f.subscribe(data("a"))
	require.Equal(t, "3", value(f.latest(), "a"))
	f.put("a", "4")
	require.Equal(t, "4", value(f.sync(third), "a"))
}

func TestCloseLeavesNoGoroutineEvenInMidRead(t *testing.T) {
	f := newFixture(t)
	f.put("a", "1")
	_, err := f.link.Connected(f.ctx)
	require.NoError(t, err)
	others := goleak.IgnoreCurrent()

	awaitArrival, release := f.hold(get("a"))
	s := f.cache.Subscribe()
	s.Add(data("a"))
	awaitArrival()
	s.Close()
	release()
	goleak.VerifyNone(t, others)
}

func TestAWantThatATreeHasIsKeptWhileOthersComeAndGo(t *testing.T) {
	f := newFixture(t)
	f.put("d/a", "1")
	var users sync.WaitGroup
	for range 4 {
		users.Go(func() {
			for range 25 {
				s := f.cache.Subscribe()
				s.Add(dir("d"))
				had := f.latest().Has(dir("d"))
				from := len(f.history())
				assert.NoError(t, s.Await(f.ctx, func() bool { return f.latest().Has(dir("d")) }))
				for _, p := range f.history()[from:] {
					has := p.Has(dir("d"))
					assert.False(t, had && !has, "a tree lost a want that is still wanted")
					had = has
				}
				assert.Equal(t, "1", value(f.latest(), "d/a"))
				s.Close()
			}
		})
	}
	users.Wait()
}
