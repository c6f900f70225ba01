package admin_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/spectator"
)

func TestConvergenceOfJavasClusters(t *testing.T) {
	for tree, want := range map[string]string{
		"empty-cluster":             "",
		"online-offline-customized": "",
		"master-slave-semi-auto":    "",
		"leader-standby-semi-auto":  "",
		"compressed":                "",
		"bucketized":                "",
		"maintenance":               "",
		"session-1-before":          "",
		"message-transition":        "is OFFLINE, on its way to ONLINE",
		"message-batch":             "on its way to ONLINE",
		"message-dropped":           "is still being dropped",
		"message-error-reset":       "is ERROR, on its way to OFFLINE",
		"error-replica":             "is in ERROR",
		"session-2-expired":         "on its way to SLAVE",
		"session-3-down":            "has no live instance",
	} {
		t.Run(tree, func(t *testing.T) {
			p, err := loaded(t, tree).Progress(t.Context())
			require.NoError(t, err)
			require.Equal(t, want == "", p.Done(), p)
			require.Contains(t, p.String(), want)
		})
	}
}

func TestWhatUndoesConvergence(t *testing.T) {
	const id = "server-1_12000"
	ctx := t.Context()
	for want, change := range map[string]func(bench) error{
		"is MASTER, and should be OFFLINE": func(b bench) error { return b.DisableInstance(ctx, id, "") },
		"is SLAVE, and should be OFFLINE":  func(b bench) error { return b.DisablePartitions(ctx, id, "db", "db_3") },
		"and should be DROPPED": func(b bench) error {
			return b.Allowing(admin.KeyMove).UpdateResource(ctx, "db", admin.WithoutPartitions("db_1"))
		},
		"is SLAVE, and should be MASTER": func(b bench) error {
			b.server.Delete("/demo/LIVEINSTANCES/" + id)
			return nil
		},
		"out of date in the external view": func(b bench) error {
			b.server.Delete("/demo/EXTERNALVIEW/db")
			return nil
		},
		"is marked as not serving": func(b bench) error {
			return b.UpdateInstance(ctx, id, instanceconfig.Field("shutdownInProgress", "true"))
		},
		"cannot be judged": func(b bench) error { b.server.Put("/demo/IDEALSTATES/db", []byte("{")); return nil },
		"the cluster is paused": func(b bench) error {
			return errors.Join(b.Pause(ctx, ""), b.DisableResource(ctx, "db"))
		},
		"has 3 replicas, and should have 2": func(b bench) error {
			b.edit("IDEALSTATES/db", func(r *helix.Record) {
				r.Simple["REBALANCE_MODE"], r.Simple["REPLICAS"] = "FULL_AUTO", "2"
			})
			return nil
		},
		"is warming up": func(b bench) error {
			b.edit("INSTANCES/"+id+"/MESSAGES/m", func(r *helix.Record) {
				r.Simple = map[string]string{
					"MSG_TYPE":       "STRAND_WARM_UP",
					"TGT_SESSION_ID": b.record("LIVEINSTANCES/" + id).Simple["SESSION_ID"],
					"RESOURCE_NAME":  "db",
					"PARTITION_NAME": "db_3",
				}
			})
			return nil
		},
		"has yet to get its share": func(b bench) error {
			b.edit("IDEALSTATES/db", func(r *helix.Record) { r.Simple["REBALANCE_MODE"] = "FULL_AUTO" })
			b.edit("LIVEINSTANCES/new_1", func(r *helix.Record) { r.Simple["SESSION_ID"] = "1" })
			return b.AddInstance(ctx, "new_1")
		},
	} {
		t.Run(want, func(t *testing.T) {
			b := loaded(t, "master-slave-semi-auto")
			require.NoError(t, change(b))
			p, err := b.Progress(ctx, "db")
			require.NoError(t, err)
			require.Contains(t, p.String(), want)
			require.Equal(t, []string{"db"}, p.Resources())
		})
	}
}

func TestATimeoutSaysWhatHasNotConverged(t *testing.T) {
	b := loaded(t, "error-replica")
	require.ErrorIs(t, b.WaitConverged(t.Context(), "typo"), helix.ErrNotFound)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last error
	for _, last = range b.WatchConvergence(ctx) {
		cancel()
	}
	require.ErrorIs(t, last, context.Canceled)
	failure, ok := errors.AsType[*admin.NotConvergedError](last)
	require.True(t, ok)
	require.Equal(t, helix.Error, failure.Progress.Problems[0].State)
}

func TestDecisionsNeedTheWholeTopic(t *testing.T) {
	snap, err := spectator.New(loaded(t, "error-replica").Cluster()).Read(t.Context(), spectator.IdealStates())
	require.NoError(t, err)
	_, err = admin.CheckConverged(snap)
	require.ErrorIs(t, err, helix.ErrNotReady)
	_, err = admin.CheckStop(snap, time.Now(), 0, "a")
	require.ErrorIs(t, err, helix.ErrNotReady)
}

func TestEachChangeConverges(t *testing.T) {
	cluster, ctx := helixtest.NewCluster(t), minute(t)
	a := cluster.Admin()
	join(t, cluster, "a_1", nil)
	join(t, cluster, "b_1", nil)
	c := join(t, cluster, "c_1", nil)
	converges := func(err error) {
		t.Helper()
		require.NoError(t, err)
		require.NoError(t, a.WaitConverged(ctx))
	}
	held := func(p *participant.Participant, resource string) (n int) {
		for replica := range p.Replicas() {
			if replica.Resource == resource && replica.State != helix.Offline {
				n++
			}
		}
		return n
	}
	converges(errors.Join(
		a.AddResource(ctx, "semi", "MasterSlave", helix.SemiAuto, admin.WithPartitions(6), admin.WithReplicas(2)),
		a.AddResource(ctx, "full", "MasterSlave", helix.FullAuto, admin.WithPartitions(6), admin.WithReplicas(2)),
		a.AddResource(ctx, "custom", "OnlineOffline", helix.Customized,
			admin.WithPlacement("p", map[string]string{"a_1": "ONLINE", "c_1": "ONLINE"}))))
	require.Equal(t, []int{4, 4, 1}, []int{held(c, "semi"), held(c, "full"), held(c, "custom")})

	converges(a.DisableInstance(ctx, "c_1", ""))
	require.Zero(t, held(c, "semi")+held(c, "full")+held(c, "custom"))
	converges(a.EnableInstance(ctx, "c_1"))
	require.Positive(t, held(c, "full"))
	converges(a.DisablePartitions(ctx, "c_1", "full", "full_0", "full_1"))
	converges(a.EnablePartitions(ctx, "c_1", "full", "full_0", "full_1"))
	converges(a.DisableResource(ctx, "full"))
	require.Zero(t, held(c, "full"))
	converges(a.EnableResource(ctx, "full"))

	d := join(t, cluster, "d_1", nil)
	converges(a.Rebalance(ctx, "semi", 4))
	require.Equal(t, 6, held(d, "semi"))
	require.Positive(t, held(d, "full"))
	converges(a.SetOperation(ctx, "d_1", instanceconfig.Evacuate, ""))
	require.Zero(t, held(d, "full"))
	converges(c.Close())
	converges(a.DropResource(ctx, "semi"))
	require.Zero(t, held(d, "semi"))
}

func TestResetBringsAReplicaBack(t *testing.T) {
	cluster, ctx := helixtest.NewCluster(t), minute(t)
	a := cluster.Admin()
	var failed atomic.Bool
	p := join(t, cluster, "a_1", func(_ context.Context, tr participant.Transition) error {
		if tr.Partition == "db_1" && !failed.Swap(true) {
			return errors.New("disk full")
		}
		return nil
	})
	require.NoError(t, a.AddResource(ctx, "db", "OnlineOffline", helix.SemiAuto, admin.WithPartitions(2),
		admin.WithReplicas(1)))
	for progress, err := range a.WatchConvergence(ctx) {
		require.NoError(t, err)
		if len(progress.Problems) == 1 && progress.Problems[0].State == helix.Error {
			break
		}
	}
	_, err := a.Reset(ctx, "db", "a_1", "db_1", "db_0")
	require.ErrorIs(t, err, helix.ErrInvalid)
	_, err = a.Reset(ctx, "db", "b_1")
	require.ErrorIs(t, err, helix.ErrNotFound)
	_, err = a.Reset(ctx, "typo", "")
	require.ErrorIs(t, err, helix.ErrNotFound)

	sent, err := a.Reset(ctx, "", "")
	require.NoError(t, err)
	require.Equal(t, []admin.Replica{{Resource: "db", Partition: "db_1", Instance: "a_1"}}, sent)
	require.NoError(t, a.WaitConverged(ctx))
	require.Equal(t, helix.Online, p.State("db", "db_1"))
}

func TestResetLeavesAPendingReplicaAlone(t *testing.T) {
	sent, err := loaded(t, "message-error-reset").Reset(t.Context(), "cache", "")
	require.NoError(t, err)
	require.Empty(t, sent)
}

// Between two batches of moves, and before the first, no transition is pending.
func TestFullAutoHasNotConvergedWhileOurControllerHasMovesLeft(t *testing.T) {
	cluster, ctx := helixtest.NewCluster(t), minute(t)
	a := cluster.Admin()
	join(t, cluster, "a_1", nil)
	join(t, cluster, "b_1", nil)
	lacks := func(want string, lists ...[]string) {
		t.Helper()
		var opts []admin.ResourceOption
		for i, list := range lists {
			opts = append(opts, admin.WithPreference(fmt.Sprint("db_", i), list...))
		}
		require.NoError(t, errors.Join(a.AddResource(ctx, "db", "MasterSlave", helix.SemiAuto, opts...),
			a.WaitConverged(ctx),
			a.Pause(ctx, ""), a.UpdateResource(ctx, "db", admin.WithResourceField("REBALANCE_MODE", "FULL_AUTO"))))
		p, err := a.Progress(ctx)
		require.NoError(t, err)
		require.Contains(t, p.String(), want)
		require.NoError(t, errors.Join(a.Resume(ctx), a.WaitConverged(ctx), a.DropResource(ctx, "db"),
			a.WaitConverged(ctx)))
	}
	onA, onBoth := []string{"a_1"}, []string{"a_1", "b_1"}
	lacks(`on "b_1" is OFFLINE, and should be SLAVE`, onA, onA, onA, []string{"b_1"})
	lacks(`on "b_1" is SLAVE, and should be MASTER`, onBoth, onBoth)

	zone := instanceconfig.Domain("zone=east")
	require.NoError(t, errors.Join(a.UpdateInstance(ctx, "a_1", zone), a.UpdateInstance(ctx, "b_1", zone),
		a.SetClusterField(ctx, "TOPOLOGY_AWARE_ENABLED", "true")))
	lacks(`on "b_1" is OFFLINE, and should be SLAVE`, onA, onA)
}

func TestOnlyFullAutoIsPlacedByCapability(t *testing.T) {
	err := created(t).AddResource(t.Context(), "db", "MasterSlave", helix.SemiAuto,
		admin.WithRequiredCapabilities(capability.Capability{Name: "INDEX", Revision: 1}))
	require.ErrorIs(t, err, helix.ErrInvalid)
}
