package controller_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/helix/message"
)

// A relayRig has the queue that a Java controller leaves behind: the master a is to step down
// and pass a promotion to b. The preference list has since changed in favour of c.
type relayRig struct {
	*rig
	demotion, promotion message.Message
}

func newRelayRig(t *testing.T, expiry string) *relayRig {
	r := &relayRig{rig: emptyRig(t, "a", "b", "c")}
	r.configure("P2P_MESSAGE_ENABLED", "true", "STATE_TRANSITION_CANCELLATION_ENABLED", "true")
	r.masterSlave("db", "c", "b", "a")
	r.store(r.transition("a", "SLAVE", "MASTER"))
	r.store(r.transition("b", "OFFLINE", "SLAVE"))
	r.store(r.transition("c", "OFFLINE", "SLAVE"))
	r.demotion = r.transition("a", "MASTER", "SLAVE")
	r.promotion = r.transition("b", "SLAVE", "MASTER")
	r.promotion.Subtype = message.SubtypeRelayed

	carrier := r.demotion.Record()
	carrier.Lists["RELAY_PARTICIPANTS"] = []string{"b"}
	carrier.Maps["b"] = r.promotion.Record().Simple
	carrier.Maps["b"]["EXPIRY_PERIOD"] = expiry
	r.put("INSTANCES/a/MESSAGES/"+carrier.ID, carrier)
	r.start("strand")
	r.settle()
	return r
}

func (r *rig) transition(instance, from, to string) message.Message {
	return message.Message{
		ID: message.NewID(), Type: message.TypeTransition, Target: instance, TargetSession: r.sessions[instance],
		Resource: "db", Partition: "db_0", Model: "MasterSlave", From: from, To: to,
	}
}

func (r *relayRig) requireNothingSent() {
	r.Helper()
	r.settle()
	require.Empty(r, r.queue("c"), "c is promoted while b may be")
	require.Empty(r, r.queue("b"), "a relay is not in the queue, and cannot be cancelled")
}

// endless outlasts a test's patience, so that only its arrival ends the wait for a relay.
const endless = "60000"

func TestARelayedPromotionTakesUpTheTopState(t *testing.T) {
	r := newRelayRig(t, endless)
	r.store(r.demotion)
	r.requireNothingSent()
	r.discard(r.demotion)
	r.requireNothingSent()

	r.put("INSTANCES/b/MESSAGES/"+r.promotion.ID, r.promotion.Record())
	r.converge("db", one("db_0", "a", "SLAVE", "b", "SLAVE", "c", "MASTER"))
}

func TestARelayOutlivesTheInstanceThatCarriedIt(t *testing.T) {
	r := newRelayRig(t, endless)
	r.kill("a")
	r.requireNothingSent()

	r.store(r.promotion) // It came and went between two snapshots.
	r.converge("db", one("db_0", "b", "SLAVE", "c", "MASTER"))
}

func TestARelayDiesWithItsTargetsSession(t *testing.T) {
	r := newRelayRig(t, endless)
	r.kill("b")
	r.join("b")
	r.converge("db", one("db_0", "a", "SLAVE", "b", "SLAVE", "c", "MASTER"))
}

func TestARelayThatNeverComesIsGivenUp(t *testing.T) {
	r := newRelayRig(t, "200")
	r.converge("db", one("db_0", "a", "SLAVE", "b", "SLAVE", "c", "MASTER"))
}
