package controller_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/participant"
)

// masters watches real participants from the inside, for two masters at once.
type masters struct {
	*testing.T
	cluster *helixtest.Cluster
	holders sync.Map // Instances by partition.
}

func (m *masters) join(id string, opts ...participant.Option) *participant.Participant {
	p, err := participant.New(m.cluster.Helix(), id, append(opts,
		// A participant that closes lets go of its replicas with no transition.
		participant.WithReset(func(r participant.Replica) { m.holders.CompareAndDelete(r.Partition, id) }),
		participant.WithModel("MasterSlave", func(_ context.Context, t participant.Transition) error {
			if t.To != helix.Master {
				m.holders.CompareAndDelete(t.Partition, id)
			} else if other, taken := m.holders.LoadOrStore(t.Partition, id); taken {
				m.Errorf("%s has two masters: %s and %s", t.Partition, other, id)
			}
			return nil
		}))...)
	require.NoError(m, err)
	require.NoError(m, p.Start(m.Context()))
	m.Cleanup(func() { assert.NoError(m, p.Close()) })
	return p
}

func TestExpiriesInMidRebalanceNeverMakeTwoMasters(t *testing.T) {
	t.Parallel()
	m := &masters{T: t, cluster: helixtest.NewCluster(t)}
	m.join("node_0")
	require.NoError(t, m.cluster.Admin().AddResource(t.Context(), "db", "MasterSlave", helix.FullAuto,
		admin.WithPartitions(64), admin.WithReplicas(2)))

	server, leader := m.cluster.Server(), "/"+m.cluster.Helix().Name()+"/CONTROLLER/LEADER"
	var sends atomic.Int32
	stop := server.Intercept(func(req helixtest.Request) error {
		if isSend(req) {
			switch sends.Add(1) {
			case 100, 250, 400:
				server.ExpireSession(server.Owner(leader))
			case 170, 320:
				return helixtest.ErrLoseReply
			}
		}
		return nil
	})
	defer stop()
	for i := 1; sends.Load() < 400; i++ {
		m.join(fmt.Sprint("node_", i))
		require.NoError(t, m.cluster.WaitConverged(t.Context()))
	}
	require.Eventually(t, func() bool { return m.cluster.Controller().Status().Terms == 4 }, patience, tick)
}

func TestAClosingMasterLetsGoBeforeItsSuccessorIsPromoted(t *testing.T) {
	t.Parallel()
	m := &masters{T: t, cluster: helixtest.NewCluster(t)}
	first := m.join("node_0")
	m.join("node_1")
	require.NoError(t, m.cluster.Admin().AddResource(t.Context(), "db", "MasterSlave", helix.SemiAuto,
		admin.WithPreference("db_0", "node_0", "node_1")))
	require.NoError(t, m.cluster.WaitConverged(t.Context()))
	master, _ := m.holders.Load("db_0")
	require.Equal(t, "node_0", master)

	require.NoError(t, first.Close())
	require.NoError(t, m.cluster.WaitConverged(t.Context()))
	master, _ = m.holders.Load("db_0")
	require.Equal(t, "node_1", master)
}

func TestWarmUpOfARealParticipant(t *testing.T) {
	t.Parallel()
	m := &masters{T: t, cluster: helixtest.NewCluster(t)}
	warming, caughtUp := make(chan struct{}), make(chan struct{})
	m.join("old_1")
	m.join("new_1", participant.WithWarmUp(func(ctx context.Context, w participant.WarmUp) error {
		w.Report(100)
		close(warming)
		select {
		case <-caughtUp:
		case <-ctx.Done():
		}
		return ctx.Err()
	}))
	operator := m.cluster.Admin()
	require.NoError(t, operator.AddResource(t.Context(), "db", "MasterSlave", helix.SemiAuto,
		admin.WithPreference("db_0", "old_1"), admin.WithWarmUp(true)))
	require.NoError(t, m.cluster.WaitConverged(t.Context()))

	require.NoError(t, operator.UpdateResource(t.Context(), "db", admin.WithPreference("db_0", "new_1")))
	<-warming
	master, _ := m.holders.Load("db_0")
	require.Equal(t, "old_1", master)
	close(caughtUp)
	require.NoError(t, m.cluster.WaitConverged(t.Context()))
	master, _ = m.holders.Load("db_0")
	require.Equal(t, "new_1", master)
}
