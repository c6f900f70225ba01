package participant_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
)

const modelPath = "/demo/STATEMODELDEFS/MasterSlave"

// replaceModel stores a MasterSlave that is a ladder of states, from the initial one up.
// Leaders is how many replicas may have the last.
func (r *rig) replaceModel(leaders helix.Count, ladder ...string) {
	states := []helix.State{{Name: ladder[0], Count: helix.Unassigned}}
	var hops []helix.Hop
	for i, name := range ladder[1:] {
		states = append([]helix.State{{Name: name, Count: leaders}}, states...)
		if i > 0 {
			states[1].Count = 5
		}
		hops = append(hops, helix.Hop{From: ladder[i], To: name}, helix.Hop{From: name, To: ladder[i]})
	}
	model, err := helix.NewStateModel("MasterSlave", ladder[0], states, hops)
	require.NoError(r, err)
	r.put(modelPath, model.Record())
}

func TestReplacedModelAppliesToTheVeryNextMessage(t *testing.T) {
	r := newRig(t)
	r.start()
	r.walk("db_0", "OFFLINE", "SLAVE")
	for i, top := range []string{"A", "B", "C", "D", "E", "F"} {
		if i%2 == 0 {
			r.Delete(modelPath)
		}
		r.replaceModel(1, "OFFLINE", "SLAVE", top)
		r.walk("db_0", "SLAVE", top)
		assert.Equal(t, top, r.stored("db_0"))
		r.walk("db_0", top, "SLAVE")
	}

	reads := r.count(helixtest.OpGet, modelPath)
	r.walk("db_1", "OFFLINE", "SLAVE", "F")
	assert.Zero(t, reads.Load(), "a model that has not changed is not read again")
}

func TestModelThatIsGoneStandsUntilItIsBack(t *testing.T) {
	r := newRig(t)
	r.start()
	r.walk("db_0", "OFFLINE", "SLAVE")
	r.Delete(modelPath)
	r.walk("db_0", "SLAVE", "MASTER", "SLAVE")
	r.Put(modelPath, []byte("{"))
	r.walk("db_0", "SLAVE", "OFFLINE")
	r.replaceModel(1, "IDLE", "SLAVE")
	r.awaitStored("db_0", "IDLE")
}

func TestReplicasFollowANewInitialState(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.walk("db_0", "OFFLINE", "SLAVE", "OFFLINE")
	r.walk("db_1", "OFFLINE", "SLAVE")
	r.walk("db_2", "OFFLINE", "SLAVE")
	release := r.jam("db_2", "SLAVE", "OFFLINE")

	r.replaceModel(1, "IDLE", "SLAVE", "MASTER")
	r.awaitStored("db_0", "IDLE")
	release()
	r.awaitStored("db_2", "IDLE")
	r.walk("db_3", "IDLE", "SLAVE")
	assert.Equal(t, []string{"SLAVE", "SLAVE"}, []string{r.stored("db_1"), r.stored("db_3")})

	r.Stop()
	r.expire()
	r.replaceModel(1, "COLD", "SLAVE", "MASTER")
	require.NoError(t, r.Restart())
	r.awaitJoins(p, 2)
	for _, partition := range []string{"db_0", "db_1", "db_2", "db_3"} {
		assert.Equal(t, "COLD", r.stored(partition))
	}
	assert.Len(t, r.callsOf("db_0"), 2, "an idle replica is neither moved nor reset")
}

func TestLeaseEndsWhenItsStateCeasesToBeExclusive(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.walk("db_0", "OFFLINE", "SLAVE", "MASTER")
	lease := r.lease(p, "db_0")
	r.replaceModel(1, "OFFLINE", "SLAVE", "MASTER")
	r.settle()
	assert.True(t, lease.Valid())

	r.replaceModel(2, "OFFLINE", "SLAVE", "MASTER")
	r.settle()
	assert.False(t, lease.Valid())
	assert.Equal(t, "MASTER", r.stored("db_0"))
}

func TestTransitionWaitsForAModelThatHasNeverBeenSeen(t *testing.T) {
	r := newRig(t)
	r.Delete(modelPath)
	p := r.start()
	withdrawn := r.send(r.transition("db_0", "OFFLINE", "SLAVE"))
	unhandled := r.send(r.transition("db_1", "OFFLINE", "STANDBY", "STATE_MODEL_DEF", "LeaderStandby"))
	r.settle()
	waiting := r.send(r.transition("db_2", "OFFLINE", "SLAVE"))
	r.settle()
	assert.ErrorContains(t, p.Status().Err, `state model "MasterSlave", which is missing`)
	r.Delete(withdrawn)

	r.replaceModel(1, "OFFLINE", "SLAVE", "MASTER")
	r.awaitGone(waiting)
	assert.Equal(t, "SLAVE", r.stored("db_2"))
	assert.Equal(t, []string{"db_2 OFFLINE-SLAVE"}, r.log())
	assert.True(t, r.exists(unhandled))
}
