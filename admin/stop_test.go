package admin_test

import (
	"path"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/pinot"
)

// In the recorded cluster these two share cache_0 and cache_3, and the first
// shares cache_2 with a third.
const first, second = "server-1_12000", "server-2_12000"

func atRisk(v admin.Verdict) (partitions []string) {
	for _, risk := range v.Risks {
		partitions = append(partitions, risk.Partition)
	}
	return partitions
}

func (b bench) currentState(id string) helix.Path {
	dir := "INSTANCES/" + id + "/CURRENTSTATES"
	return helix.Path(dir).Child(b.server.Children("/demo/" + dir)[0], "cache")
}

func TestWhichReplicasCount(t *testing.T) {
	shared := []string{"cache_0", "cache_3"}
	config := func(edit instanceconfig.Edit) func(bench) {
		return func(b bench) { require.NoError(b.t, b.UpdateInstance(b.t.Context(), second, edit)) }
	}
	ideal := func(opt admin.ResourceOption) func(bench) {
		return func(b bench) { require.NoError(b.t, b.UpdateResource(b.t.Context(), "cache", opt)) }
	}
	for name, c := range map[string]struct {
		change func(bench)
		want   []string
	}{
		"healthy": {func(bench) {}, nil},
		"down":    {func(b bench) { b.server.Delete("/demo/LIVEINSTANCES/" + second) }, shared},
		"disabled": {
			config(instanceconfig.SetOperation(instanceconfig.Disable, instanceconfig.ByUser, "")), shared,
		},
		"not serving":        {config(instanceconfig.Field("shutdownInProgress", "true")), shared},
		"queries disabled":   {config(instanceconfig.Field("queriesDisabled", "true")), shared},
		"partition disabled": {config(instanceconfig.DisablePartitions("cache", "cache_3")), shared[1:]},
		"no longer wanted":   {ideal(admin.WithPlacement("cache_3", map[string]string{first: "ONLINE"})), shared[1:]},
		"minimum":            {ideal(admin.WithMinActiveReplicas(2)), []string{"cache_0", "cache_2", "cache_3"}},
		"minimum in the resource config": {func(b bench) {
			ideal(admin.WithMinActiveReplicas(1))(b)
			b.edit("CONFIGS/RESOURCE/cache", func(r *helix.Record) { r.Simple["MIN_ACTIVE_REPLICAS"] = "2" })
		}, []string{"cache_0", "cache_2", "cache_3"}},
		"not in the view": {func(b bench) {
			b.edit("EXTERNALVIEW/cache", func(r *helix.Record) { delete(r.Maps["cache_0"], second) })
		}, shared[:1]},
		"in error": {func(b bench) {
			b.edit(b.currentState(second), func(r *helix.Record) { r.Maps["cache_0"]["CURRENT_STATE"] = "ERROR" })
		}, shared[:1]},
		"going down": {func(b bench) {
			session := b.record("LIVEINSTANCES/" + second).Simple["SESSION_ID"]
			b.edit("INSTANCES/"+second+"/MESSAGES/m", func(r *helix.Record) {
				r.Simple = map[string]string{
					"MSG_TYPE":       "STATE_TRANSITION",
					"TGT_SESSION_ID": session,
					"RESOURCE_NAME":  "cache",
					"PARTITION_NAME": "cache_0",
					"FROM_STATE":     "ONLINE",
					"TO_STATE":       "OFFLINE",
				}
			})
		}, shared[:1]},
	} {
		t.Run(name, func(t *testing.T) {
			b := loaded(t, "online-offline-customized")
			c.change(b)
			v, err := b.CanStop(t.Context(), 0, first)
			require.NoError(t, err)
			require.Equal(t, c.want, atRisk(v))
		})
	}
}

func TestCanStopSeveralAndUnknown(t *testing.T) {
	b := loaded(t, "online-offline-customized")
	before := b.tree("/demo")
	v, err := b.CanStop(t.Context(), 0, first, second)
	require.NoError(t, err)
	require.Equal(t, []string{"cache_0", "cache_3"}, atRisk(v))
	require.Equal(t, before, b.tree("/demo"))

	defer b.server.Intercept(func(r helixtest.Request) error {
		if r.Op == helixtest.OpCreate {
			return helixtest.ErrDeny
		}
		return nil
	})()
	v, err = b.CanStop(t.Context(), 0, first)
	require.NoError(t, err, "a reader may ask")
	require.True(t, v.Safe())

	_, err = b.CanStop(t.Context(), 0, "typo")
	require.ErrorIs(t, err, helix.ErrNotFound)
	b.server.Put("/demo/"+string(b.currentState(first)), []byte("{"))
	_, err = b.CanStop(t.Context(), 0, first)
	require.ErrorIs(t, err, helix.ErrBadRecord)
}

// The participant's clock is wrong by years. Only cache_3 changed with the last
// write; the others did an hour before it.
func TestSettlingIgnoresTheParticipantsClock(t *testing.T) {
	for _, skew := range []time.Duration{-20_000 * time.Hour, 20_000 * time.Hour} {
		b := loaded(t, "online-offline-customized")
		started := b.snapshot().LiveInstances().Stat(second).Created
		const gap = 300 * time.Millisecond
		require.Eventually(t, func() bool { return time.Since(started) > 2*gap }, time.Minute, 10*time.Millisecond)
		b.edit(b.currentState(second), func(r *helix.Record) {
			end := time.Now().Add(skew)
			for _, report := range r.Maps {
				report["END_TIME"] = strconv.FormatInt(end.Add(-time.Hour).UnixMilli(), 10)
			}
			r.Maps["cache_3"]["END_TIME"] = strconv.FormatInt(end.UnixMilli(), 10)
		})
		snap := b.snapshot()
		written := snap.CurrentStates(second).Stat("cache").Modified
		const settle = time.Minute

		v, err := admin.CheckStop(snap, written.Add(settle-time.Millisecond), settle, first)
		require.NoError(t, err)
		require.Equal(t, []admin.Risk{
			{Resource: "cache", Partition: "cache_3", Needed: 1, Settling: []string{second}, Wait: time.Millisecond},
		}, v.Risks)
		v, err = admin.CheckStop(snap, written.Add(settle), settle, first)
		require.NoError(t, err)
		require.True(t, v.Safe())
	}
}

func TestSettlingAllowsForWritesThatWerePutOff(t *testing.T) {
	const (
		padding = 5000
		pause   = 100 * time.Millisecond // For so many partitions.
		settle  = time.Minute
	)
	b := loaded(t, "online-offline-customized")
	pad := func(r *helix.Record) {
		for i := range padding - len(r.Maps) {
			r.SetEntry("unlisted_"+strconv.Itoa(i), "CURRENT_STATE", helix.Offline)
		}
	}
	b.edit("EXTERNALVIEW/cache", pad)
	b.edit(b.currentState(second), func(r *helix.Record) {
		end := time.Now()
		for _, report := range r.Maps {
			report["END_TIME"] = strconv.FormatInt(end.Add(-pause).UnixMilli(), 10)
		}
		r.Maps["cache_3"]["END_TIME"] = strconv.FormatInt(end.UnixMilli(), 10)
		pad(r)
	})
	snap := b.snapshot()
	written := snap.CurrentStates(second).Stat("cache").Modified

	// The state of cache_0 may have waited for that of cache_3, and the view for both.
	v, err := admin.CheckStop(snap, written.Add(settle+pause-time.Millisecond), settle, first)
	require.NoError(t, err)
	require.Subset(t, atRisk(v), []string{"cache_0", "cache_3"})
	v, err = admin.CheckStop(snap, written.Add(settle+pause), settle, first)
	require.NoError(t, err)
	require.True(t, v.Safe())
}

func TestATwinMayStopOnlyAfterTheRestartedServerHasSettled(t *testing.T) {
	cluster, ctx := helixtest.NewCluster(t), minute(t)
	b := bench{cluster.Admin(), t, cluster.Server()}
	a := join(t, cluster, "a_1", nil)
	join(t, cluster, "b_1", nil)
	require.NoError(t, b.AddTable(ctx, pinot.TableConfig{Name: "logs_OFFLINE", Replicas: 2}, logsSchema))
	require.NoError(t, b.AddSegments(ctx, "logs_OFFLINE", admin.Segment{Metadata: pinot.Segment{Name: "logs_1"}}))
	require.NoError(t, b.WaitConverged(ctx))

	require.NoError(t, a.Close())
	v, err := b.CanStop(ctx, 0, "b_1")
	require.NoError(t, err)
	require.Equal(t, `not safe to stop: "logs_1" of "logs_OFFLINE" would keep 0 active replicas and needs 1`,
		v.String())

	restarted := time.Now()
	join(t, cluster, "a_1", nil)
	require.NoError(t, b.WaitConverged(ctx))
	v, err = b.CanStop(ctx, time.Hour, "b_1")
	require.NoError(t, err)
	require.Equal(t, []string{"a_1"}, v.Risks[0].Settling)

	safeAt := func(now time.Time) bool {
		v, err := admin.CheckStop(b.snapshot(), now, time.Hour, "b_1")
		require.NoError(t, err)
		return v.Safe()
	}
	require.False(t, safeAt(restarted.Add(time.Hour-2*time.Millisecond)))
	settled := time.Now().Add(time.Hour)
	require.True(t, safeAt(settled))

	require.Eventually(t, func() bool {
		return time.Until(settled) < time.Hour-5*time.Millisecond
	}, time.Minute, time.Millisecond)
	require.NoError(t, b.UpdateInstance(ctx, "a_1", instanceconfig.Field("shutdownInProgress", "false")))
	require.False(t, safeAt(settled), "marked as serving only now")
}

func TestWhatCannotBeReadIsNeitherSafeNorConverged(t *testing.T) {
	deny := func(b bench, path string) {
		b.server.Intercept(func(r helixtest.Request) error {
			if r.Path == "/demo/"+path {
				return helixtest.ErrDeny
			}
			return nil
		})
	}
	for name, hide := range map[string]func(bench){
		"live node": func(b bench) { b.server.Put("/demo/LIVEINSTANCES/"+first, []byte("{")) },
		"states":    func(b bench) { deny(b, path.Dir(string(b.currentState(first)))) },
		"queue":     func(b bench) { deny(b, "INSTANCES/"+second+"/MESSAGES") },
	} {
		t.Run(name, func(t *testing.T) {
			b := loaded(t, "online-offline-customized")
			hide(b)
			_, err := b.CanStop(t.Context(), 0, first)
			require.Error(t, err)
			p, err := b.Progress(t.Context())
			require.NoError(t, err)
			require.Contains(t, p.String(), "cannot be judged")
		})
	}
}

func TestAReplicaAboutToBeDroppedDoesNotCount(t *testing.T) {
	b := loaded(t, "online-offline-customized")
	b.edit("IDEALSTATES/cache", func(r *helix.Record) {
		r.Simple["REBALANCE_MODE"], r.Simple["REPLICAS"], r.Lists["cache_0"] = "FULL_AUTO", "1", []string{}
	})
	v, err := b.CanStop(t.Context(), 0, first)
	require.NoError(t, err)
	require.Equal(t, []admin.Risk{{Resource: "cache", Partition: "cache_0", Needed: 1}}, v.Risks)

	require.NoError(t, b.EnterMaintenance(t.Context(), ""))
	v, err = b.CanStop(t.Context(), 0, first)
	require.NoError(t, err)
	require.True(t, v.Safe(), "nothing is dropped in maintenance")
}

func TestAnElectionRestartsTheSettleTime(t *testing.T) {
	b := loaded(t, "online-offline-customized")
	old := time.Now()
	require.Eventually(t, func() bool { return time.Since(old) > 5*time.Millisecond }, time.Minute, time.Millisecond)
	safe := func() bool {
		v, err := admin.CheckStop(b.snapshot(), old.Add(time.Hour), time.Hour, first)
		require.NoError(t, err)
		return v.Safe()
	}
	require.True(t, safe())
	b.server.Delete("/demo/CONTROLLER/LEADER")
	b.edit("CONTROLLER/LEADER", func(r *helix.Record) { r.Simple["SESSION_ID"] = "1" })
	require.False(t, safe())
}
