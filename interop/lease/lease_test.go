//go:build interop

package lease

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/participant"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	sessionTimeout = 15 * time.Second
	tick           = 600 * time.Millisecond
	// absence is nearly the longest that a client stays on a silent connection.
	absence = sessionTimeout*2/3 - tick*4/3

	patience = time.Minute
	poll     = 2 * time.Millisecond
)

// A rig is a MasterSlave partition on an ensemble. Its master is the only client of a follower.
type rig struct {
	master, heir *participant.Participant
	toFollower   *helixtest.Proxy
	toLeader     *tap
}

func newRig(t *testing.T) *rig {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	var taps [3][3]*tap
	ensemble := java.NewEnsemble(t,
		java.WithZooConfig("tickTime", strconv.FormatInt(tick.Milliseconds(), 10)),
		java.WithZooConfig("initLimit", "10"), // An election that goes wrong is retried after so many ticks.
		java.WithQuorumRoute(func(from, to int, addr string) string {
			taps[from][to] = newTap(t, addr)
			return taps[from][to].listener.Addr().String()
		}))
	leader, err := ensemble.Leader(ctx)
	require.NoError(t, err)
	leaderAt := slices.Index(ensemble.Members, leader)
	followerAt := (leaderAt + 1) % len(ensemble.Members)
	r := &rig{
		toFollower: helixtest.NewProxy(t, ensemble.Members[followerAt].Addr()),
		toLeader:   taps[followerAt][leaderAt],
	}

	cluster := connect(t, leader.Addr())
	operator := admin.New(cluster)
	require.NoError(t, operator.CreateCluster(ctx))
	require.NoError(t, operator.AddInstance(ctx, "master_1"))
	require.NoError(t, operator.AddInstance(ctx, "heir_1"))
	r.master = join(t, connect(t, r.toFollower.Addr()), "master_1")
	r.heir = join(t, cluster, "heir_1")
	require.NoError(t, operator.AddResource(ctx, "db", "MasterSlave", helix.SemiAuto,
		admin.WithReplicas(2), admin.WithPreference("db_0", "master_1", "heir_1")))

	boss, err := controller.New(cluster, "boss")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, boss.Close()) })
	require.NoError(t, boss.Start(ctx))
	require.NoError(t, operator.WaitConverged(ctx))
	return r
}

func connect(t *testing.T, address string) *helix.Cluster {
	client, err := helix.NewClient(address, helix.WithSessionTimeout(sessionTimeout))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	return client.Cluster("leases")
}

func join(t *testing.T, cluster *helix.Cluster, id string) *participant.Participant {
	accept := func(context.Context, participant.Transition) error { return nil }
	p, err := participant.New(cluster, id, participant.WithModel("MasterSlave", accept))
	require.NoError(t, err)
	t.Cleanup(func() { _ = p.Close() }) // One that is cut off cannot leave in good order.
	require.NoError(t, p.Start(t.Context()))
	return p
}

func holdsLease(p *participant.Participant) bool {
	_, valid := p.Lease("db", "db_0")
	return valid
}

// awaitReport returns just after the leader is told of the master's session.
func (r *rig) awaitReport(t *testing.T) {
	select {
	case <-r.toLeader.reported: // It may be old.
	default:
	}
	select {
	case <-r.toLeader.reported:
	case <-time.After(patience):
		t.Fatal("the follower never reported the master's session")
	}
}

// The master is away for over half a timeout, as in a pause. It comes back and renews its
// lease, and its follower is cut off before it can tell the leader that the session lives.
// So the session expires a timeout after the absence began, whatever was committed since.
func TestALeaseEndsBeforeASessionWhoseRenewalTheLeaderNeverHeardOf(t *testing.T) {
	// The renewal has half a tick to get through, which a busy machine can miss.
	const attempts = 5
	for range attempts {
		staged := false
		t.Run("attempt", func(t *testing.T) {
			r := newRig(t)
			if staged = r.renewAndCutOff(t); !staged {
				t.Skip("the follower was cut off before the master had renewed")
			}
			r.checkSuccession(t)
		})
		if staged || t.Failed() {
			return
		}
	}
	t.Fatalf("the master renewed in none of %d attempts", attempts)
}

// renewAndCutOff reports whether the master got a lease between its absence and the cut.
func (r *rig) renewAndCutOff(t *testing.T) (renewed bool) {
	require.True(t, holdsLease(r.master))
	r.awaitReport(t)
	r.toFollower.Silence()
	// A whole number of the leader's pings after that report, the next is furthest off.
	time.Sleep(absence.Truncate(tick/2) + tick/20)
	require.False(t, holdsLease(r.master), "the lease lapses during the absence")
	r.toLeader.armed.Store(true)
	r.toFollower.Restore()

	select {
	case <-r.toLeader.cut:
	case <-time.After(sessionTimeout):
		return false // The master gave its connection up.
	}
	return holdsLease(r.master)
}

func (r *rig) checkSuccession(t *testing.T) {
	require.Eventually(t, func() bool { return holdsLease(r.heir) }, patience, poll)
	promoted := time.Now()
	if lease, valid := r.master.Lease("db", "db_0"); valid {
		<-lease.Done()
		t.Fatalf("the leases overlapped for %v", time.Since(promoted))
	}
}
