package participant_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/helix/restore"
	"github.com/strand/strand/observe/health"
	"github.com/strand/strand/participant"
)

// noise returns a text that does not compress.
func noise(length int) string {
	var text strings.Builder
	for text.Len() < length {
		text.WriteString(rand.Text())
	}
	return text.String()[:length]
}

// control starts a controller, and returns an admin.
func (r *rig) control(opts ...controller.Option) *admin.Admin {
	cluster := r.connect(r.Addr())
	c, err := controller.New(cluster, "c", opts...)
	require.NoError(r, err)
	r.Cleanup(func() { c.Close() })
	require.NoError(r, c.Start(r.Context()))
	return admin.New(cluster)
}

// place adds a MasterSlave resource that lies on the instance alone.
func (r *rig) place(resource string, partitions ...string) {
	ideal := with(helix.NewRecord(resource), "REBALANCE_MODE", "SEMI_AUTO", "STATE_MODEL_DEF_REF", "MasterSlave",
		"REPLICAS", "1", "NUM_PARTITIONS", fmt.Sprint(len(partitions)))
	for _, partition := range partitions {
		ideal.Lists[partition] = []string{id}
	}
	r.put("/demo/IDEALSTATES/"+resource, ideal)
}

func numbered(prefix string, n int) (partitions []string) {
	for i := range n {
		partitions = append(partitions, fmt.Sprint(prefix, "_", i))
	}
	return partitions
}

// countStored returns how many partitions of a resource are stored in a state.
func (r *rig) countStored(resource, state string) (n int) {
	for _, entry := range r.record(r.statePath(resource)).Maps {
		if entry["CURRENT_STATE"] == state {
			n++
		}
	}
	return n
}

func (r *rig) awaitDropped(p *participant.Participant, resource string) {
	r.Helper()
	r.await("the drop of "+resource, func() bool {
		for replica := range p.Replicas() {
			if replica.Resource == resource {
				return false
			}
		}
		return !r.exists(r.statePath(resource)) && len(r.Children(queue)) == 0
	})
}

func TestErrorTextsGiveWayToStates(t *testing.T) {
	const partitions = 400
	r := newRig(t, helix.WithMaxRecordSize(40_000))
	failLoads := func(_ context.Context, t participant.Transition) error {
		if t.Resource == "big" && t.To == helix.Slave {
			return errors.New(noise(1000))
		}
		return nil
	}
	p, err := participant.New(r.cluster, id, participant.WithModel("MasterSlave", failLoads))
	require.NoError(t, err)
	t.Cleanup(func() { p.Close() })
	require.NoError(t, p.Start(t.Context()))
	operator := r.control(controller.WithMaxPending(partitions / 10))

	r.place("big", numbered("big", partitions)...)
	r.await("every failure", func() bool { return r.countStored("big", helix.Error) == partitions })
	whole := 0
	for _, entry := range r.record(r.statePath("big")).Maps {
		assert.NotEmpty(t, entry["INFO"])
		if len(entry["INFO"]) == 256 {
			whole++
		}
	}
	assert.GreaterOrEqual(t, whole, 10)
	r.place("db", "db_0")
	r.await("the other resource", func() bool { return r.stored("db_0") == helix.Master })
	assert.NoError(t, p.Status().Err)

	r.expire()
	r.awaitJoins(p, 2)
	r.await("every failure again", func() bool { return r.countStored("big", helix.Error) == partitions })
	require.NoError(t, operator.DropResource(t.Context(), "big"))
	r.awaitDropped(p, "big")
}

func isUnstored(s participant.Status) bool { return s.Unstored != nil }

// deny refuses some kinds of write to a resource's current state, in any session.
func (r *rig) deny(resource string, ops ...helixtest.Op) (allow func()) {
	return r.Intercept(func(req helixtest.Request) error {
		ofResource := strings.HasPrefix(req.Path, home+"/CURRENTSTATES/") && strings.HasSuffix(req.Path, "/"+resource)
		if ofResource && slices.Contains(ops, req.Op) {
			return helixtest.ErrDeny
		}
		return nil
	})
}

func TestRecordThatIsTooLargeWithoutTextsStoresWhatFits(t *testing.T) {
	r := newRig(t, helix.WithMaxRecordSize(4000))
	p := r.start()
	operator := r.control(controller.WithMaxPending(20))
	var partitions []string
	for i := range 150 {
		partitions = append(partitions, fmt.Sprint(noise(60), "_", i))
	}
	r.place("big", partitions...)
	r.awaitStatus(p, isUnstored)
	assert.ErrorIs(t, p.Status().Unstored, helix.ErrTooLarge)
	assert.ErrorContains(t, health.Participant(p).Err(), "cannot store states: resource big")
	assert.False(t, p.Status().Serving)
	assert.NoError(t, p.WaitServing(t.Context()))

	for joins := 1; joins <= 2; joins++ {
		r.awaitJoins(p, joins)
		other := fmt.Sprint("db", joins)
		r.place(other, other+"_0")
		r.await("the other resource", func() bool { return r.stored(other+"_0") == helix.Master })
		r.await(fmt.Sprint("what fits, session ", joins), func() bool {
			return r.countStored("big", helix.Master) >= 40
		})
		if joins == 1 {
			r.expire()
		}
	}
	require.NoError(t, operator.DropResource(t.Context(), "big"))
	r.awaitDropped(p, "big")
	r.awaitStatus(p, func(s participant.Status) bool { return s.Serving })
}

func TestRefusedStateHoldsUpNoOtherResource(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.walk("big_0", "OFFLINE", "SLAVE", "MASTER")
	allow := r.deny("big", helixtest.OpSet, helixtest.OpCreate)
	demotion := r.send(r.transition("big_0", "MASTER", "SLAVE"))
	r.awaitStatus(p, isUnstored)
	assert.ErrorIs(t, p.Status().Unstored, helix.ErrDenied)
	assert.ErrorContains(t, p.Status().Unstored, "big_0 shows as MASTER but is SLAVE")
	assert.False(t, p.Status().Serving)
	r.walk("db_0", "OFFLINE", "SLAVE")
	assert.True(t, r.exists(demotion))

	r.expire()
	r.awaitJoins(p, 2)
	r.awaitStatus(p, isUnstored)
	r.walk("db_0", "OFFLINE", "SLAVE")

	allow()
	r.awaitStatus(p, func(s participant.Status) bool { return s.Serving })
	assert.Equal(t, "OFFLINE", r.stored("big_0"))
}

func TestStateThatMayNotBeDeletedIsEmptied(t *testing.T) {
	r := newRig(t)
	r.start()
	r.walk("db_0", "OFFLINE", "SLAVE", "OFFLINE")
	r.deny("db", helixtest.OpDelete)
	r.walk("db_0", "OFFLINE", "DROPPED")
	assert.Empty(t, r.stored("db_0"))
	r.walk("db_1", "OFFLINE", "SLAVE")
	assert.Equal(t, "SLAVE", r.stored("db_1"))
}

func TestResourceWhoseStatesWereRefusedIsDroppedOnceTheyAreStored(t *testing.T) {
	for _, op := range []helixtest.Op{helixtest.OpCreate, helixtest.OpSet} {
		t.Run(string(op), func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			p := r.start()
			operator := r.control(controller.WithMaxPending(5))
			allow := r.deny("big", op)
			r.place("big", numbered("big", 20)...)
			r.awaitStatus(p, isUnstored)
			require.NoError(t, operator.DropResource(t.Context(), "big"))
			allow()
			r.awaitDropped(p, "big")
			r.awaitStatus(p, func(s participant.Status) bool { return s.Serving })
		})
	}
}

// A missing ideal state does not show that a resource was deleted: only a controller can tell.
func TestCopyThatADumpLacksIsKeptThoughItCannotBeReported(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.put("/demo/"+string(restore.Path), with(helix.NewRecord("restore"), "FORMAT_VERSION", "1", "TOKEN_OFFSET", "0"))
	p := r.start(participant.WithInventory(func(context.Context) ([]participant.Copy, error) {
		return []participant.Copy{{Resource: "db", Partition: "db_0", Model: "MasterSlave"}}, nil
	}))
	r.control()
	var refusals atomic.Int64
	allow := r.Intercept(func(req helixtest.Request) error {
		if req.Op == helixtest.OpCreate && strings.HasPrefix(req.Path, home) && strings.HasSuffix(req.Path, "/db") {
			refusals.Add(1)
			return helixtest.ErrDeny
		}
		return nil
	})
	r.expire()
	r.await("many attempts", func() bool { return refusals.Load() >= 11 || p.State("db", "db_0") == "" })
	require.NotContains(t, r.log(), "db_0 OFFLINE-DROPPED")
	allow()
	r.await("the report", func() bool { return r.stored("db_0") == helix.Offline })
}

func TestQuotaTakesTextsAndLoadsButNoDrop(t *testing.T) {
	r := newRig(t)
	p := r.start()
	require.NoError(t, r.SetQuota(home+"/CURRENTSTATES", helixtest.Quota{Bytes: 3000}))
	failing := numbered("db", 20)
	for _, partition := range failing {
		r.on(partition, func(_ context.Context, t participant.Transition) error {
			if t.To == helix.Slave {
				return errors.New(noise(256))
			}
			return nil
		})
		r.walk(partition, "OFFLINE", "SLAVE")
	}
	assert.Equal(t, len(failing), r.countStored("db", helix.Error))

	for _, partition := range numbered("db", 200)[len(failing):] {
		r.send(r.transition(partition, "OFFLINE", "SLAVE"))
	}
	r.awaitStatus(p, isUnstored)
	r.walk("db_0", "ERROR", "DROPPED")
	assert.Empty(t, r.stored("db_0"))

	// The old session's states leave no room for a copy.
	r.expire()
	r.awaitJoins(p, 2)
	r.await("what fits", func() bool { return r.countStored("db", helix.Offline) >= len(failing) })
	require.NoError(t, r.SetQuota(home+"/CURRENTSTATES", helixtest.Quota{}))
	r.await("the rest", func() bool { return r.countStored("db", helix.Offline) == 199 })
	r.awaitStatus(p, func(s participant.Status) bool { return s.Serving })
}

func TestTextsOfAnEarlierSessionAreNotCarriedOver(t *testing.T) {
	r := newRig(t, helix.WithMaxRecordSize(4000))
	old := with(helix.NewRecord("db"), "STATE_MODEL_DEF", "MasterSlave")
	for _, partition := range numbered("db", 50) {
		old.Maps[partition] = map[string]string{"CURRENT_STATE": helix.Error, "INFO": noise(5000)}
	}
	r.put(home+"/CURRENTSTATES/1234/db", old)
	p := r.start()
	assert.Equal(t, 50, r.countStored("db", helix.Offline))
	assert.NoError(t, p.Status().Err)
}
