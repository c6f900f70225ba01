package participant_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/participant"
)

// singleModel has a place for one replica, so the second in a list gets none.
func singleModel(t *testing.T) *helix.StateModel {
	states := []helix.State{{Name: "ON", Count: 1}, {Name: "OFFLINE"}}
	hops := []helix.Hop{{From: "OFFLINE", To: "ON"}, {From: "ON", To: "OFFLINE"}}
	model, err := helix.NewStateModel("Single", "OFFLINE", states, hops)
	require.NoError(t, err)
	return model
}

// Under a real controller, an instance serves, and does so only with all that it is given.
func TestReadinessAgreesWithTheController(t *testing.T) {
	const enable, evacuate, unknown = instanceconfig.Enable, instanceconfig.Evacuate, instanceconfig.Unknown
	for name, c := range map[string]struct {
		model   string
		list    string // Or empty for a CUSTOMIZED placement, in which me is the SLAVE.
		me, you instanceconfig.Operation
		want    string
	}{
		"evacuating leads":       {"MasterSlave", "me you", evacuate, enable, "MASTER"},
		"unknown follows":        {"MasterSlave", "me you", unknown, enable, "SLAVE"},
		"swap-in follows":        {"MasterSlave", "me", instanceconfig.SwapIn, enable, "SLAVE"},
		"second to a leader":     {"Single", "you me", enable, enable, ""},
		"second to an unknown":   {"Single", "you me", enable, unknown, "ON"},
		"second to one not live": {"Single", "absent me", enable, enable, "ON"},
		"unknown may not lead":   {"Single", "me", unknown, enable, ""},
		"wildcard beside a name": {"MasterSlave", "you ANY_LIVEINSTANCE", enable, enable, ""},
		"customized":             {"MasterSlave", "", enable, enable, "SLAVE"},
		"customized, evacuating": {"MasterSlave", "", evacuate, enable, ""},
	} {
		t.Run(name, func(t *testing.T) {
			ctx := testenv.Context(t)
			cluster := helixtest.NewCluster(t)
			require.NoError(t, cluster.Admin().AddStateModel(ctx, singleModel(t)))
			require.NoError(t, cluster.Helix().Store().Create(ctx, "IDEALSTATES/db", idealState(c.model, c.list)))
			startWithOperation(t, cluster.Helix(), "you", c.model, c.you)

			logged, entries := observer.New(zap.DebugLevel)
			observed, err := cluster.Connect(helix.WithLogger(zap.New(logged)))
			require.NoError(t, err)
			me := startWithOperation(t, observed, "me", c.model, c.me, participant.WithReadiness())
			require.NoError(t, me.WaitServing(ctx))
			waitedFor := entries.FilterMessage("waiting for replicas").All()[0].ContextMap()["assigned"]
			assert.Equal(t, c.want != "", waitedFor == int64(1), "it waited for %d replicas", waitedFor)

			require.NoError(t, cluster.WaitConverged(ctx))
			testenv.Eventually(t, func() bool { return me.State("db", "db_0") == c.want }, "state "+c.want)
		})
	}
}

func idealState(model, list string) *helix.Record {
	ideal := with(helix.NewRecord("db"), "STATE_MODEL_DEF_REF", model, "NUM_PARTITIONS", "1", "REPLICAS", "2")
	if list == "" {
		ideal.Maps["db_0"] = map[string]string{"you": "MASTER", "me": "SLAVE"}
		return with(ideal, "REBALANCE_MODE", "CUSTOMIZED")
	}
	ideal.Lists["db_0"] = strings.Fields(list)
	return with(ideal, "REBALANCE_MODE", "SEMI_AUTO")
}

func startWithOperation(
	t *testing.T, cluster *helix.Cluster, id, model string, op instanceconfig.Operation, opts ...participant.Option,
) *participant.Participant {
	opts = append(opts,
		participant.WithModel(model, succeed),
		participant.WithConfig(instanceconfig.SetOperation(op, instanceconfig.ByUser, "")))
	p, err := participant.New(cluster, id, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { p.Close() })
	require.NoError(t, p.Start(t.Context()))
	return p
}

func succeed(context.Context, participant.Transition) error { return nil }

func TestReadinessLeavesNoSessionOrWatchBehind(t *testing.T) {
	r := newRig(t)
	for i := range 200 {
		ideal := idealState("MasterSlave", "you")
		ideal.ID = fmt.Sprint("db", i)
		r.put("/demo/IDEALSTATES/"+ideal.ID, ideal)
	}
	p := r.start(participant.WithReadiness())
	for joins := 1; joins <= 2; joins++ {
		r.awaitStatus(p, func(s participant.Status) bool { return s.Serving && s.Joins == joins })
		r.await("one session, which watches the live node, the config and the queue", func() bool {
			stats := r.Stats()
			return stats.Sessions == 1 && stats.Watches == 3
		})
		r.expire()
	}
}

func TestReadinessDoesNotWaitForALostHolder(t *testing.T) {
	lost := marks{"a": holders.Current}
	for name, c := range map[string]struct {
		marks      marks
		placement  string
		state      string // Of a's replica.
		opts       []participant.Option
		waits      bool
		customized bool
	}{
		"CUSTOMIZED":      {marks: lost, placement: rules.Placement, state: "OFFLINE", customized: true},
		"holder lost":     {marks: lost, placement: rules.Placement, state: "OFFLINE"},
		"first copy lost": {marks: marks{"a": holders.First}, placement: rules.Placement, state: "OFFLINE"},
		"holder serves":   {marks: lost, placement: rules.Placement, state: "MASTER", waits: true},
		"a holder itself": {
			marks: marks{id: holders.Current}, placement: rules.Placement, state: "OFFLINE", waits: true,
		},
		"Java ignores that": {marks: lost, state: "OFFLINE", waits: true},
		"rebuildable": {
			marks: lost, placement: rules.Placement, state: "OFFLINE", waits: true,
			opts: []participant.Option{participant.WithRebuildable()},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newDataRig(t, c.placement)
			r.other(id, false, "SLAVE")
			r.other("a", true, c.state)
			r.view(c.state)
			r.mark(c.marks)
			if c.customized {
				r.edit("/demo/IDEALSTATES/db", func(ideal *helix.Record) {
					ideal.Simple["REBALANCE_MODE"] = "CUSTOMIZED"
					ideal.Maps["db_0"] = map[string]string{"a": helix.Master, id: helix.Slave}
				})
			}
			p := r.start(append(c.opts, participant.WithReadiness())...)
			if c.waits {
				brief, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
				defer cancel()
				require.ErrorIs(t, p.WaitServing(brief), context.DeadlineExceeded)
				r.walk("db_0", "OFFLINE", "SLAVE")
			}
			require.NoError(t, p.WaitServing(testenv.Context(t)))
		})
	}
}

func TestReadinessDoesNotWaitForAReplicaWithNoData(t *testing.T) {
	r := newDataRig(t, "")
	p := r.start(participant.WithReadiness())
	r.on("db_0", func(context.Context, participant.Transition) error { return participant.ErrNoData })
	r.walk("db_0", "OFFLINE", "SLAVE")
	require.NoError(t, p.WaitServing(testenv.Context(t)))
}
