package controller_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/message"
)

func (r *rig) constrain(attributes map[string]string) {
	constraints := helix.NewRecord("MESSAGE_CONSTRAINT")
	constraints.Maps["only"] = attributes
	r.put("CONFIGS/CONSTRAINT/MESSAGE_CONSTRAINT", constraints)
}

func TestConstraintsHoldBackWhatJavasWould(t *testing.T) {
	t.Parallel()
	type attributes = map[string]string
	for name, test := range map[string]struct {
		constraint attributes
		sent       int // Of three transitions to one instance.
	}{
		"in lower case":            {attributes{"instance": ".*", "constraint_value": "1"}, 1},
		"with an unknown key":      {attributes{"INSTANCE": "a", "NOTE": "slow disk", "CONSTRAINT_VALUE": "1"}, 1},
		"naming a model":           {attributes{"INSTANCE": "a", "STATE_MODEL": "Other", "CONSTRAINT_VALUE": "2"}, 2},
		"with a negative limit":    {attributes{"INSTANCE": "a", "CONSTRAINT_VALUE": "-1"}, 0},
		"in Java's syntax":         {attributes{"RESOURCE": "(?!logs).*", "CONSTRAINT_VALUE": "1"}, 1},
		"of states, not messages":  {attributes{"STATE": ".*", "CONSTRAINT_VALUE": "1"}, 3},
		"with nothing but a limit": {attributes{"CONSTRAINT_VALUE": "1"}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			r := emptyRig(t, "a")
			r.constrain(test.constraint)
			r.ideal("db", helix.SemiAuto, "MasterSlave", [][]string{{"a"}, {"a"}, {"a"}})
			r.start("strand")
			r.settle()
			require.Len(t, r.queue("a"), test.sent)
		})
	}
}

func TestAConstraintCountsTheMessagesOfAResourceThatIsLeftAlone(t *testing.T) {
	r := emptyRig(t, "a")
	r.constrain(map[string]string{"INSTANCE": ".*", "CONSTRAINT_VALUE": "1"})
	r.ideal("db", helix.UserDefined, "MasterSlave", [][]string{{"a"}})
	javas := r.transition("a", "OFFLINE", "SLAVE")
	r.put("INSTANCES/a/MESSAGES/"+javas.ID, javas.Record())
	r.masterSlave("logs", "a")
	r.start("strand")
	r.settle()
	require.Len(t, r.queue("a"), 1)

	r.converge("logs", one("logs_0", "a", "MASTER"))
}

func TestAConstraintCanLimitCancellations(t *testing.T) {
	r := emptyRig(t, "a", "b")
	r.configure("STATE_TRANSITION_CANCELLATION_ENABLED", "true")
	r.constrain(map[string]string{"MESSAGE_TYPE": message.TypeCancellation, "CONSTRAINT_VALUE": "1"})
	r.ideal("db", helix.SemiAuto, "MasterSlave", [][]string{{"a"}, {"a"}})
	r.start("strand")
	r.awaitQueue("a", 2)

	r.ideal("db", helix.SemiAuto, "MasterSlave", [][]string{{"b"}, {"b"}})
	r.settle()
	require.Len(t, r.queue("a"), 3)
}

func TestTransitionsCarryWhatAJavaHandlerMayRead(t *testing.T) {
	r := emptyRig(t, "a", "b")
	for name := range r.sessions {
		config := r.get("CONFIGS/PARTICIPANT/" + name)
		config.Lists["TAG_LIST"] = []string{"hot"}
		r.put("CONFIGS/PARTICIPANT/"+name, config)
	}
	r.ideal("db", helix.FullAuto, "MasterSlave", [][]string{{}},
		"REPLICAS", "1", "NUM_PARTITIONS", "1", "INSTANCE_GROUP_TAG", "hot", "RESOURCE_GROUP_NAME", "stores")
	r.store(r.transition("a", "OFFLINE", "SLAVE"))
	r.start("strand")
	requireNext := func(instance, to, rebalanceType, active string) {
		t.Helper()
		m := r.awaitQueue(instance, 1)[0]
		require.Subset(t, r.get("INSTANCES/"+instance+"/MESSAGES/"+m.ID).Simple, map[string]string{
			"TO_STATE":                      to,
			"RESOURCE_GROUP_NAME":           "stores",
			"RESOURCE_TAG":                  "hot",
			"ST_REBALANCE_TYPE":             rebalanceType,
			"CURRENT_ACTIVE_REPLICA_NUMBER": active,
		})
		r.store(m)
		r.discard(m)
	}
	requireNext("a", "MASTER", "RECOVERY_REBALANCE", "1")
	r.awaitView("db", one("db_0", "a", "MASTER"))

	r.set("CONFIGS/PARTICIPANT/a", "INSTANCE_OPERATION", "EVACUATE")
	requireNext("b", "SLAVE", "LOAD_REBALANCE", "1")
	requireNext("a", "SLAVE", "LOAD_REBALANCE", "-1")
}
