package admin_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
)

// newOutage returns a cluster whose partitions db_0 and db_1 wait for b, which went on
// without a and then stopped. Instance c is live and has nothing.
func newOutage(t *testing.T, opts ...admin.ResourceOption) *panel {
	p := newPanel(t, "a", "b")
	opts = append(opts, admin.WithPartitions(2), admin.WithReplicas(2))
	require.NoError(t, p.AddResource(p.ctx, "db", "MasterSlave", helix.FullAuto, opts...))
	require.NoError(t, p.WaitConverged(p.ctx))
	require.NoError(t, p.participants["a"].Close())
	require.NoError(t, p.WaitConverged(p.ctx))
	require.NoError(t, p.participants["b"].Close())
	p.participants["c"] = join(t, p.cluster, "c", nil)
	return p
}

func (p *panel) awaiting() []admin.Awaiting {
	progress, err := p.Progress(p.ctx)
	require.NoError(p, err)
	return progress.Awaiting
}

func waitingForB(partition, fallback string) admin.Awaiting {
	return admin.Awaiting{Resource: "db", Partition: partition, Holders: []string{"b"}, Fallback: fallback}
}

func (p *panel) awaitMaster(id, partition string) {
	p.Helper()
	leads := func() bool { return p.participants[id].State("db", partition) == helix.Master }
	require.Eventually(p, leads, time.Minute, time.Millisecond)
}

func TestAcceptingALoss(t *testing.T) {
	for name, opts := range map[string][]admin.ResourceOption{
		"in one node": nil, "in buckets": {admin.WithResourceField("BUCKET_SIZE", "1")},
	} {
		t.Run(name, func(t *testing.T) {
			p := newOutage(t, opts...)
			require.Equal(t, []admin.Awaiting{waitingForB("db_0", ""), waitingForB("db_1", "")}, p.awaiting())

			_, err := p.AcceptDataLoss(p.ctx, "db", "db_0", "db_2")
			require.ErrorIs(t, err, helix.ErrNotFound)
			_, err = p.AcceptDataLoss(p.ctx, "bd")
			require.ErrorIs(t, err, helix.ErrNotFound)

			givenUp, err := p.AcceptDataLoss(p.ctx, "db", "db_0")
			require.NoError(t, err)
			require.Equal(t, []admin.Awaiting{waitingForB("db_0", "")}, givenUp)
			p.awaitMaster("c", "db_0")

			p.participants["a"] = join(t, p.cluster, "a", nil)
			givenUp, err = p.AcceptDataLoss(p.ctx, "db")
			require.NoError(t, err)
			require.Equal(t, []admin.Awaiting{waitingForB("db_1", "a")}, givenUp)
			require.NoError(t, p.WaitConverged(p.ctx))

			givenUp, err = p.AcceptDataLoss(p.ctx, "db")
			require.NoError(t, err)
			require.Empty(t, givenUp)
		})
	}
}

func TestOtherWaysOutOfAWait(t *testing.T) {
	for name, end := range map[string]func(*panel) error{
		"the holder is dropped": func(p *panel) error { return p.Allowing(admin.DataLoss).DropInstance(p.ctx, "b") },
		"the data is declared rebuildable": func(p *panel) error {
			rebuildable := admin.WithStorage(admin.RebuildableStorage)
			require.ErrorIs(p, p.UpdateResource(p.ctx, "db", rebuildable), admin.ErrNeedsConsent)
			return p.Allowing(admin.DataLoss).UpdateResource(p.ctx, "db", rebuildable)
		},
		"the resource is made anew": func(p *panel) error {
			require.NoError(p, p.Pause(p.ctx, "so that the controller does not see it go"))
			require.NoError(p, p.DropResource(p.ctx, "db"))
			// What the lost instances left is told from the new resource by ZooKeeper's clock.
			dropped := time.Now()
			ticked := func() bool { return time.Since(dropped) > time.Millisecond }
			require.Eventually(p, ticked, time.Minute, time.Millisecond)
			require.NoError(p, p.AddResource(p.ctx, "db", "MasterSlave", helix.FullAuto,
				admin.WithPartitions(2), admin.WithReplicas(2)))
			return p.Resume(p.ctx)
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newOutage(t)
			require.Len(t, p.awaiting(), 2)
			require.NoError(t, end(p))
			p.awaitMaster("c", "db_0")
			p.awaitMaster("c", "db_1")
		})
	}
}

func TestAWaitIsReportedWithNoController(t *testing.T) {
	p := newOutage(t)
	require.NoError(t, p.cluster.Controller().Close())
	require.Len(t, p.awaiting(), 2)
}

func TestAPlacementThatCannotBeFollowedIsReported(t *testing.T) {
	// The mode is written past admin, as Java's tools can, and so with no placement to suit it.
	for reason, mode := range map[string]helix.Mode{
		"has no placement":           helix.FullAuto,
		"has no instance to move to": helix.Customized,
	} {
		t.Run(reason, func(t *testing.T) {
			p := newPanel(t, "a")
			require.NoError(t, p.AddResource(p.ctx, "db", "OnlineOffline", helix.Customized,
				admin.WithPlacement("db_0", map[string]string{"a": helix.Online})))
			require.NoError(t, p.WaitConverged(p.ctx))
			require.NoError(t, p.SetOperation(p.ctx, "a", instanceconfig.Evacuate, ""))
			require.NoError(t, p.Cluster().Store().Update(p.ctx, "IDEALSTATES/db", func(r *helix.Record) error {
				r.Simple["REBALANCE_MODE"] = string(mode)
				return nil
			}))
			p.awaitQuiet()
			progress, err := p.Progress(p.ctx)
			require.NoError(t, err)
			assert.Contains(t, progress.String(), reason)
			assert.Equal(t, helix.Online, p.participants["a"].State("db", "db_0"))
		})
	}
}

func TestACustomizedMoveThatCannotEndIsReported(t *testing.T) {
	p := newPanel(t, "a")
	place := func(id string) admin.ResourceOption {
		return admin.WithPlacement("db_0", map[string]string{id: helix.Online})
	}
	require.NoError(t, p.AddResource(p.ctx, "db", "OnlineOffline", helix.Customized, place("a")))
	require.NoError(t, p.WaitConverged(p.ctx))
	require.NoError(t, p.UpdateResource(p.ctx, "db", place("typo")))
	require.Contains(t, p.progressWhenQuiet(), "has no instance to move to")
}

func TestMendingOnePlacementDeletesNoOther(t *testing.T) {
	b := created(t, "a")
	require.NoError(t, b.AddResource(t.Context(), "db", "MasterSlave", helix.SemiAuto,
		admin.WithPartitions(4), admin.WithReplicas(1)))
	b.edit("IDEALSTATES/db", func(r *helix.Record) {
		clear(r.Lists)
		clear(r.Maps)
	})
	require.NoError(t, b.UpdateResource(t.Context(), "db", admin.WithPreference("db_0", "a")))
	require.Equal(t, "4", b.ideal("db").Field("NUM_PARTITIONS"))
	require.ErrorIs(t, b.UpdateResource(t.Context(), "db", admin.WithPartitions(2)), helix.ErrInvalid)
}

func TestAStopLeavesAMajority(t *testing.T) {
	for _, test := range []struct{ instances, replicas, minimum, mayStop int }{
		{instances: 5, replicas: 5, mayStop: 2},
		{instances: 3, replicas: 3, mayStop: 1},
		{instances: 2, replicas: 2, mayStop: 1},
		{instances: 2, replicas: 3, mayStop: 1},
		{instances: 3, replicas: 3, minimum: 1, mayStop: 2},
	} {
		t.Run(fmt.Sprintf("%+v", test), func(t *testing.T) {
			ids := []string{"a", "b", "c", "d", "e"}[:test.instances]
			p := newPanel(t, ids...)
			opts := []admin.ResourceOption{admin.WithPartitions(1), admin.WithReplicas(test.replicas)}
			if test.minimum > 0 {
				opts = append(opts, admin.WithMinActiveReplicas(test.minimum))
			}
			require.NoError(t, p.AddResource(p.ctx, "db", "MasterSlave", helix.FullAuto, opts...))
			require.NoError(t, p.WaitConverged(p.ctx))
			for n := 1; n <= len(ids); n++ {
				verdict, err := p.CanStop(p.ctx, 0, ids[:n]...)
				require.NoError(t, err)
				require.Equal(t, n <= test.mayStop, verdict.Safe(), "%d stop: %v", n, verdict)
			}
		})
	}
}
