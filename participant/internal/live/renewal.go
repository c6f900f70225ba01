package live

import (
	"context"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/zk/zkconn"
)

// Why a lease ends before its session does. T is the granted session timeout.
//
// ZooKeeper's leader expires a session no sooner than T after it last "touched" it. It
// does that for a handshake, through any server, and for each request of its own clients.
// It does not for a transaction that a follower or an observer forwards. Such a server
// only notes whom it has heard from, and reports them in its reply to the leader's next
// ping. So a commit shows that the session lives, and not for how long it will.
//
// The leader pings every half tick, and grants no timeout under two ticks, so it pings at
// least every T/4. Pings and their replies share one ordered stream with the forwarded
// requests and their answers, and a server that loses that stream drops its clients.
// Now take three requests on one connection, each sent after the last was answered:
//
//  1. Any request. By its answer, the server has noted the session.
//  2. A sync, sent over T/4 after that answer. The leader has sent a ping in between, and
//     answers the sync behind it. So by then the server has sent its report.
//  3. A transaction. It reaches the leader behind that report.
//
// Once the third is answered, the leader has touched the session since the first was sent,
// however slow any link was. The commit also shows that this leader still had its quorum,
// and a later leader gives every session a whole T from when it takes over.
//
// A renewal is the second and the third. For the first it looks back: to an earlier
// renewal, or to one of the pings that the client sends every T/3 even when it is idle. A
// connection that is too young for either has its handshake. So a renewal need not wait.
//
// This does not cover a minSessionTimeout set below two ticks, nor an observer that
// follows a follower (observerMasterPort), whose reports wait for two pings in turn.

// leaseSpan returns the most that one renewal is good for.
func leaseSpan(timeout time.Duration) time.Duration { return timeout / 2 }

// renewalInterval is short enough that the leases outlast a renewal that is lost.
func renewalInterval(timeout time.Duration) time.Duration { return leaseSpan(timeout) / 3 }

// reportDelay returns a time in which the leader is sure to ping: T/4, and a fifth more
// for a timer that is late.
func reportDelay(timeout time.Duration) time.Duration { return timeout * 3 / 10 }

// sureLife returns how long a session is counted on after a touch. The last tenth of the
// timeout allows for clocks that run at different rates.
func sureLife(timeout time.Duration) time.Duration { return timeout * 9 / 10 }

// A renewal is a sync and then a transaction that were both answered on one connection.
type renewal struct {
	sent    time.Time // Of the sync.
	timeout time.Duration
	// opened and earlier are the connection's handshake, and requests that it has answered.
	opened  time.Time
	earlier []zkconn.Exchange
}

// touched returns the latest time since which the leader is sure to have touched the session.
func (r renewal) touched() time.Time {
	touched := r.opened
	for _, request := range r.earlier {
		reported := r.sent.Sub(request.Answered) >= reportDelay(r.timeout)
		if reported && request.Sent.After(touched) {
			touched = request.Sent
		}
	}
	return touched
}

// leaseEnd returns until when the leases hold, which may be past. While renewals are
// regular, the span is what limits it. The touch does after idleness, a pause or an outage.
func (r renewal) leaseEnd() time.Time {
	bySpan := r.sent.Add(leaseSpan(r.timeout))
	byTouch := r.touched().Add(sureLife(r.timeout))
	if byTouch.Before(bySpan) {
		return byTouch
	}
	return bySpan
}

// A renewer sends the renewals of one session. It belongs to one goroutine.
type renewer struct {
	node *Node
	// opened names the connection on which the recent renewals were answered.
	opened time.Time
	recent []zkconn.Exchange
}

// renew returns until when the leases hold.
func (r *renewer) renew(ctx context.Context) (time.Time, error) {
	s := r.node.session
	contact, err := s.ZK.Contact()
	if err != nil {
		return time.Time{}, err
	}
	timeout := s.ZK.Timeout()
	sent := time.Now()
	if err := s.ZK.Sync(ctx, s.LivePath); err != nil {
		return time.Time{}, err
	}
	_, err = s.ZK.Multi(ctx, s.CheckLive())
	if zkconn.Ignore(err, helix.ErrNotFound) != nil {
		return time.Time{}, err
	}
	// A transaction cannot tell whose node it is. This read, which follows it, can.
	if err := r.node.checkOwner(ctx); err != nil {
		return time.Time{}, err
	}
	if after, err := s.ZK.Contact(); err != nil || !after.Opened.Equal(contact.Opened) {
		return time.Time{}, zkconn.ErrDisconnected // The requests may have gone to two servers.
	}

	r.remember(contact.Opened, zkconn.Exchange{Sent: sent, Answered: time.Now()}, timeout)
	done := renewal{
		sent:    sent,
		timeout: timeout,
		opened:  contact.Opened,
		earlier: slices.Concat(contact.Pings, r.recent),
	}
	return done.leaseEnd(), nil
}

// remember adds a renewal, and forgets those that can support no lease any more.
func (r *renewer) remember(opened time.Time, latest zkconn.Exchange, timeout time.Duration) {
	if !opened.Equal(r.opened) {
		r.opened = opened
		r.recent = nil
	}
	outdated := func(e zkconn.Exchange) bool { return latest.Sent.Sub(e.Sent) > sureLife(timeout) }
	r.recent = append(slices.DeleteFunc(r.recent, outdated), latest)
}
