package participant_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/participant"
)

func newZonedRig(t *testing.T) *rig {
	r := newRig(t)
	r.edit("/demo/CONFIGS/CLUSTER/demo", func(c *helix.Record) {
		with(c, "TOPOLOGY_AWARE_ENABLED", "true", "TOPOLOGY", "/zone/host", "FAULT_ZONE_TYPE", "zone")
	})
	return r
}

func onHost(host string) participant.Option {
	return participant.WithConfig(instanceconfig.Domain("zone=a,host=" + host))
}

func (r *rig) operation(id string) instanceconfig.Operation {
	return instanceconfig.Parse(r.record("/demo/CONFIGS/PARTICIPANT/" + id)).Operation()
}

func TestATwinJoinsAsUnknown(t *testing.T) {
	r := newZonedRig(t)
	r.startAs("old", onHost("h1"))
	require.NoError(t, r.startAs("new", onHost("h1")).Close())
	r.startAs("new", onHost("h1"))
	assert.Equal(t, instanceconfig.Enable, r.operation("old"))
	assert.Equal(t, instanceconfig.Unknown, r.operation("new"))
	assert.ErrorIs(t, r.build("third", onHost("h1")).Start(t.Context()), helix.ErrInvalid)

	r.startAs("other", onHost("h2"))
	require.NoError(t, r.startAs("mover", onHost("h3")).Close())
	err := r.build("mover", onHost("h2")).Start(t.Context())
	assert.ErrorIs(t, err, helix.ErrInvalid)
	assert.ErrorContains(t, err, "other has the same place")
	assert.False(t, r.exists("/demo/LIVEINSTANCES/mover"))
}

func TestOfTwinsThatJoinAtOnceOneIsEnabled(t *testing.T) {
	r := newZonedRig(t)
	// In the second round the place's fence is there already.
	for round := range 2 {
		ids := []string{fmt.Sprint("a_", round), fmt.Sprint("b_", round)}
		// Neither claim goes through until both have found the place free.
		var decided sync.WaitGroup
		decided.Add(len(ids))
		arrive := map[string]func(){}
		for _, id := range ids {
			arrive["/demo/LIVEINSTANCES/"+id] = sync.OnceFunc(decided.Done)
		}
		stop := r.Intercept(func(req helixtest.Request) error {
			if req.Op == helixtest.OpCreate && arrive[req.Path] != nil {
				arrive[req.Path]()
				decided.Wait()
			}
			return nil
		})
		var starts sync.WaitGroup
		for _, id := range ids {
			p := r.build(id, onHost("h1"))
			starts.Go(func() { assert.NoError(t, p.Start(t.Context())) })
		}
		starts.Wait()
		stop()

		got := []instanceconfig.Operation{r.operation(ids[0]), r.operation(ids[1])}
		assert.ElementsMatch(t, []instanceconfig.Operation{instanceconfig.Enable, instanceconfig.Unknown}, got)
		for _, id := range ids {
			r.Delete("/demo/CONFIGS/PARTICIPANT/" + id)
		}
	}
}

func TestAForceKilledParticipantStaysOut(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.walk("db_0", "OFFLINE", "SLAVE", "MASTER")
	lease, held := p.Lease("db", "db_0")
	require.True(t, held)

	unknown := instanceconfig.SetOperation(instanceconfig.Unknown, instanceconfig.ByUser, "Force kill instance")
	require.NoError(t, instanceconfig.Update(t.Context(), r.cluster, id, unknown))
	r.Delete(livePath)
	r.awaitStatus(p, func(s participant.Status) bool { return errors.Is(s.Err, participant.ErrKilled) || s.Joins > 1 })
	require.ErrorIs(t, p.WaitServing(t.Context()), participant.ErrKilled)
	assert.False(t, lease.Valid())
	assert.Contains(t, r.log(), "db_0 reset from MASTER")
	_, err := p.Send(t.Context(), participant.Criteria{}, participant.Message{})
	assert.ErrorIs(t, err, participant.ErrKilled)

	// A restart is live again, and is left to the operator to enable.
	r.start(participant.WithTakeoverWait(0))
	assert.Equal(t, instanceconfig.Unknown, r.operation(id))
	assert.NoError(t, p.Leave(t.Context(), nil))
	assert.Equal(t, 1, p.Status().Joins)
}

func TestAParticipantKilledAndDroppedWhileCutOffStaysOut(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	operator := admin.New(r.cluster)
	proxy := helixtest.NewProxy(t, r.Addr())
	r.cluster = r.connect(proxy.Addr())
	p := r.start()

	proxy.Cut()
	require.NoError(t, operator.SetOperation(ctx, id, instanceconfig.Unknown, "Force kill instance"))
	r.Delete(livePath)
	require.NoError(t, operator.DropInstance(ctx, id))
	proxy.Restore()
	r.awaitStatus(p, func(s participant.Status) bool { return errors.Is(s.Err, participant.ErrKilled) || s.Joins > 1 })
	assert.ErrorIs(t, p.Status().Err, participant.ErrKilled)
	assert.False(t, r.exists("/demo/CONFIGS/PARTICIPANT/"+id))
}

func TestTheStartUpWriteCompletesADomainOnce(t *testing.T) {
	const config = "/demo/CONFIGS/PARTICIPANT/a_1"
	r := newZonedRig(t)
	inZone := participant.WithConfig(instanceconfig.Domain("zone=a"))
	require.NoError(t, r.startAs("a_1", inZone).Close())
	assert.Equal(t, "zone=a,host=a_1", r.record(config).Simple["DOMAIN"])

	writes := r.count(helixtest.OpSet, config)
	require.NoError(t, r.startAs("a_1", inZone).Close())
	assert.Zero(t, writes.Load())

	r.edit(config, func(c *helix.Record) { c.Simple["DOMAIN"] = "zone=a" })
	r.startAs("a_1", inZone)
	assert.Equal(t, "zone=a,host=a_1", r.record(config).Simple["DOMAIN"])
	assert.ErrorIs(t, r.build("b,1", inZone).Start(t.Context()), helix.ErrInvalid)
}

func TestATwinThatHelix13PlacesCanRestart(t *testing.T) {
	r := newZonedRig(t)
	r.edit("/demo/CONTROLLER/LEADER", func(c *helix.Record) { c.Simple["HELIX_VERSION"] = "1.3.2" })
	r.startAs("first", onHost("h1"))
	elsewhere := participant.WithConfig(instanceconfig.Domain("host=h1, zone=b"))
	assert.ErrorContains(t, r.build("second", elsewhere).Start(t.Context()), "upgrade")

	r.edit("/demo/CONFIGS/PARTICIPANT/second", func(c *helix.Record) { c.Simple["DOMAIN"] = "zone=b,host=h1" })
	r.startAs("second", elsewhere)
	assert.Equal(t, instanceconfig.Enable, r.operation("second"))
}

func TestAnInstanceThatAskedToBeSwappedInRejoinsAfterTheSwap(t *testing.T) {
	r := newZonedRig(t)
	r.startAs("old", onHost("h1"))
	swapIn := instanceconfig.SetOperation(instanceconfig.SwapIn, instanceconfig.ByUser, "")
	p := r.startAs("new", onHost("h1"), participant.WithConfig(swapIn))
	require.Equal(t, instanceconfig.SwapIn, r.operation("new"))
	require.NoError(t, admin.New(r.cluster).CompleteSwap(t.Context(), "new"))
	require.NoError(t, p.Close())

	r.startAs("new", onHost("h1"), participant.WithConfig(swapIn, instanceconfig.Field("grpcPort", "1")))
	assert.Equal(t, instanceconfig.Enable, r.operation("new"))
	assert.Equal(t, "1", r.record("/demo/CONFIGS/PARTICIPANT/new").Simple["grpcPort"], "the other edits hold")
}
