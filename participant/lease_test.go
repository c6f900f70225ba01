package participant_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/participant"
)

func (r *rig) lease(p *participant.Participant, partition string) (lease participant.Lease) {
	r.Helper()
	r.await("a lease", func() (ok bool) {
		lease, ok = p.Lease(resourceOf(partition), partition)
		return ok
	})
	return lease
}

func TestLeaseFollowsTheState(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.walk("db_0", "OFFLINE", "SLAVE")
	none, ok := p.Lease("db", "db_0")
	assert.False(t, ok)
	<-none.Done()

	r.walk("db_0", "SLAVE", "MASTER")
	first, ok := p.Lease("db", "db_0")
	require.True(t, ok, "a reported master has its lease")
	r.on("db_0", func(context.Context, participant.Transition) error {
		assert.False(t, first.Valid(), "the lease ends before the handler starts")
		return participant.ErrCancelled
	})
	r.walk("db_0", "MASTER", "SLAVE")
	assert.Equal(t, first.Token(), r.lease(p, "db_0").Token(), "a cancelled demotion gives the lease back")

	r.on("db_0", nil)
	r.walk("db_0", "MASTER", "SLAVE", "MASTER")
	second := r.lease(p, "db_0")
	assert.Greater(t, second.Token(), first.Token())
	require.NoError(t, p.Close())
	assert.False(t, second.Valid())

	heir := r.start()
	r.walk("db_0", "OFFLINE", "SLAVE", "MASTER")
	assert.Greater(t, r.lease(heir, "db_0").Token(), second.Token())
	r.walk("db_0", "*", "ERROR")
	_, ok = heir.Lease("db", "db_0")
	assert.False(t, ok)
}

func TestLeaseEndsWithTheLiveNode(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.walk("db_0", "OFFLINE", "SLAVE", "MASTER")
	lease := r.lease(p, "db_0")
	r.Delete(livePath)
	<-lease.Done()
	r.awaitJoins(p, 2)
	assert.Contains(t, r.log(), "db_0 reset from MASTER")
	assert.ErrorContains(t, p.Status().Err, "live node")
}

func TestLeaseNeedsTheQuorum(t *testing.T) {
	r := newRig(t, helix.WithSessionTimeout(3*time.Second))
	p := r.start()
	r.walk("db_0", "OFFLINE", "SLAVE", "MASTER")
	checks := r.count(helixtest.OpCheck, livePath)
	r.await("renewals", func() bool { return checks.Load() > 1 })
	lease := r.lease(p, "db_0")

	// A server cut off from its leader answers pings and commits nothing.
	healed := make(chan struct{})
	r.Intercept(func(req helixtest.Request) error {
		if req.Op == helixtest.OpCheck {
			<-healed
		}
		return nil
	})
	<-lease.Done()
	assert.Equal(t, "MASTER", p.State("db", "db_0"))
	close(healed)
	assert.Equal(t, lease.Token(), r.lease(p, "db_0").Token())
	assert.False(t, lease.Valid())
}

func TestLeaseEndsBeforeTheSession(t *testing.T) {
	r := newRig(t)
	proxy := helixtest.NewProxy(t, r.Addr())
	r.cluster = r.connect(proxy.Addr(), helix.WithSessionTimeout(2*time.Second))
	p := r.start()
	r.walk("db_0", "OFFLINE", "SLAVE", "MASTER")
	lease := r.lease(p, "db_0")
	proxy.Silence()
	r.awaitGone(livePath)
	assert.False(t, lease.Valid())
	proxy.Restore()
	r.awaitJoins(p, 2)
}

func BenchmarkLease(b *testing.B) {
	r := newRig(b)
	p := r.start()
	r.walk("db_0", "OFFLINE", "SLAVE", "MASTER")
	b.ReportAllocs()
	for b.Loop() {
		if _, ok := p.Lease("db", "db_0"); !ok {
			b.Fatal("no lease")
		}
	}
}
