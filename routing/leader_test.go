package routing_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/routing"
)

const notServing = "shutdownInProgress=true"

func TestALeaderIsRoutedToWhileItsInstanceIsNotServing(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.logs(placement{"s1": "a b"})
	f.db("")
	db := placement{"db_0": "a:MASTER b:SLAVE", "db_1": "a:SLAVE b:MASTER"}
	f.ideal("db", db, "STATE_MODEL_DEF_REF=MasterSlave")
	f.external("db", db)
	f.storeModel(helix.AllReplicas)
	f.ideal("cache", placement{"cache_0": "a:HOT b:HOT"}, "STATE_MODEL_DEF_REF=Cache")
	f.external("cache", placement{"cache_0": "a:HOT b:HOT"})
	r := f.router()
	require.Equal(t, "a", r.holders("db", "db_1", helix.Slave))

	f.server("a", notServing)
	assert.Equal(t, "a", r.holders("db", "db_0", helix.Master))
	assert.Equal(t, "a b", r.holders("db", "db_0", routing.AnyState))
	assert.Equal(t, "a[db_0] b[db_1]", r.show(request{Table: "db", State: helix.Master}))
	assert.Equal(t, "b", r.holders("db", "db_1", routing.AnyState), "its followers are hidden")
	assert.Equal(t, "b", r.holders("cache", "cache_0", "HOT"), "and so is a top state that all have")
	assert.Equal(t, "b[s1]", r.show(request{}), "and a table's segments")

	why, err := r.Explain(t.Context(), request{Table: "db", State: helix.Slave})
	require.NoError(t, err)
	assert.Equal(t, "it is MASTER in the external view", why.Segments[0].PassedOver[0].Reason)
	assert.Equal(t, "it is starting or shutting down", why.Segments[1].PassedOver[0].Reason)
}

func TestOtherReasonsStillHideALeader(t *testing.T) {
	for name, edit := range map[string]instanceconfig.Edit{
		"disabled":         instanceconfig.SetOperation(instanceconfig.Disable, instanceconfig.ByAdmin, ""),
		"unknown":          instanceconfig.SetOperation(instanceconfig.Unknown, instanceconfig.ByAdmin, ""),
		"queries disabled": instanceconfig.Field("queriesDisabled", "true"),
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.server("a", notServing)
			f.db("a:MASTER")
			r := f.router()
			require.Equal(t, "a", r.holders("db", "db_0", helix.Master))
			f.edit("a", edit)
			assert.Empty(t, r.holders("db", "db_0", helix.Master))
		})
	}
}

func TestARetryGoesToANewLeaderThatIsNotServing(t *testing.T) {
	f := newFixture(t, "a")
	f.server("b", notServing)
	f.db("a:MASTER b:SLAVE")
	r := f.router()
	plan := r.plan(request{Table: "db", State: helix.Master})
	r.move(f, "b:MASTER")
	assert.Equal(t, "b[db_0]", showResult(scatter(t, plan, fleet{"a": dead})))
}
