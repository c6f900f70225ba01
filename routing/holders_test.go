package routing_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/routing"
)

// operation writes through the store, which lets any operation follow any other.
func (f *fixture) operation(server string, op instanceconfig.Operation) {
	path := helix.Path("CONFIGS/PARTICIPANT").Child(id(server))
	edit := instanceconfig.SetOperation(op, instanceconfig.ByAdmin, "")
	require.NoError(f.t, f.cluster.Store().Update(f.t.Context(), path, edit))
}

// holders returns the hosts that a lookup finds, once the router has seen all that the test wrote.
func (r router) holders(resource, partition, state string) string {
	r.t.Helper()
	require.NoError(r.t, r.Sync(r.t.Context()))
	found, err := r.Resource(r.t.Context(), resource)
	require.NoError(r.t, err)
	return hosts(found.Replicas(partition, state))
}

func hosts(servers routing.Servers) string {
	var all []string
	for s := range servers.All() {
		all = append(all, s.Host)
	}
	return strings.Join(all, " ")
}

func TestOperationDecidesWhoTakesQueries(t *testing.T) {
	for op, takesQueries := range map[instanceconfig.Operation]bool{
		instanceconfig.Enable:   true,
		instanceconfig.Evacuate: true,
		instanceconfig.Disable:  false,
		instanceconfig.Unknown:  false,
		instanceconfig.SwapIn:   false,
	} {
		t.Run(string(op), func(t *testing.T) {
			f := newFixture(t, "a", "b")
			f.logs(placement{"s1": "a b"})
			db := placement{"db_0": "a:MASTER b:SLAVE"}
			f.ideal("db", db)
			f.external("db", db)
			r := f.router(routing.WithTables("logs"))
			require.Equal(t, "a", r.holders("db", "db_0", helix.Master))

			f.operation("a", op)
			if takesQueries {
				assert.Equal(t, "a[s1]", r.show(request{}))
				assert.Equal(t, "a[db_0]", r.show(request{Table: "db", State: helix.Master}))
				assert.Equal(t, "a b", r.holders("db", "db_0", routing.AnyState))
			} else {
				assert.Equal(t, "b[s1]", r.show(request{}))
				assert.Equal(t, "!db_0", r.show(request{Table: "db", State: helix.Master}))
				assert.Equal(t, "b", r.holders("db", "db_0", routing.AnyState))
			}
		})
	}
}

func TestRetrySkipsAServerThatHasBecomeUnknown(t *testing.T) {
	f := newFixture(t, "a", "b", "c")
	f.table(grouped, placement{"s1": "a b c"})
	r := f.router()
	plan := r.plan(request{})
	f.operation("b", instanceconfig.Unknown)
	require.NoError(t, r.Sync(t.Context()))
	assert.Equal(t, "c[s1]", showResult(scatter(t, plan, fleet{"a": dead})))
}

// storeModel stores the model "Cache", whose replicas go from COLD through BOOTSTRAP to HOT.
func (f *fixture) storeModel(hot helix.Count) {
	model, err := helix.NewStateModel("Cache", "COLD",
		[]helix.State{{Name: "HOT", Count: hot}, {Name: "BOOTSTRAP"}, {Name: "COLD"}},
		[]helix.Hop{
			{From: "COLD", To: "BOOTSTRAP"},
			{From: "BOOTSTRAP", To: "HOT"},
			{From: "BOOTSTRAP", To: "COLD"},
			{From: "HOT", To: "COLD"},
			{From: "COLD", To: helix.Dropped},
		})
	require.NoError(f.t, err)
	f.put("STATEMODELDEFS/Cache", model.Record())
}

func TestAnyStateIsAStateThatServes(t *testing.T) {
	const states = "a:HOT b:BOOTSTRAP c:COLD d:ERROR e:OFFLINE"
	for name, c := range map[string]struct {
		mode  helix.Mode
		hot   helix.Count
		asked string
		want  string
	}{
		"by its count":               {mode: helix.SemiAuto, hot: helix.AllReplicas, asked: "b:BOOTSTRAP", want: "a"},
		"on the way to what's asked": {mode: helix.Customized, hot: helix.AllReplicas, asked: "a:HOT b:HOT", want: "a"},
		"asked for, with no count":   {mode: helix.Customized, asked: "a:HOT b:HOT", want: "a"},
		"asked for elsewhere":        {mode: helix.Customized, asked: "c:HOT", want: "a"},
		"asked to stay half way":     {mode: helix.Customized, asked: "a:HOT b:BOOTSTRAP", want: "a b"},
		"asked not to serve":         {mode: helix.Customized, asked: "c:COLD d:ERROR", want: ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "a", "b", "c", "d", "e")
			f.storeModel(c.hot)
			ideal := placement{"db_0": c.asked, "db_1": "b:BOOTSTRAP"}.
				record("db", "STATE_MODEL_DEF_REF=Cache", "REBALANCE_MODE="+string(c.mode))
			ideal.Lists["db_0"] = []string{id("a")}
			f.put("IDEALSTATES/db", ideal)
			f.external("db", placement{"db_0": states})
			r := f.router()
			assert.Equal(t, c.want, r.holders("db", "db_0", routing.AnyState))
			assert.Equal(t, "b", r.holders("db", "db_0", "BOOTSTRAP"), "a state that is named need not serve")
		})
	}
}

func TestAnyStateFollowsTheStoredModel(t *testing.T) {
	f := newFixture(t, "a", "b", "c")
	f.ideal("db", placement{"db_0": "a:HOT b:HOT c:HOT"}, "STATE_MODEL_DEF_REF=Cache")
	f.external("db", placement{"db_0": "a:OFFLINE b:BOOTSTRAP c:HOT"})
	r := f.router()
	req := request{Table: "db", State: routing.AnyState}
	assert.Equal(t, "b[db_0]", r.show(req), "with no model, only OFFLINE is known not to serve")
	f.storeModel(helix.AllReplicas)
	assert.Equal(t, "c[db_0]", r.show(req))
	f.zk.Put("/east/STATEMODELDEFS/Cache", []byte("not JSON"))
	assert.Equal(t, "b c", r.holders("db", "db_0", routing.AnyState))
}

func TestKeysKeepTheirPartitionsWhileAPlacementIsMissing(t *testing.T) {
	f := newFixture(t, "a")
	whole := placement{"db_0": "a:MASTER", "db_1": "a:MASTER", "db_2": "a:MASTER"}
	f.ideal("db", whole)
	f.external("db", whole)
	r := f.router()
	partitions := func() (names []string) {
		require.NoError(t, r.Sync(t.Context()))
		found, err := r.Resource(t.Context(), "db")
		require.NoError(t, err)
		for key := range strings.FieldsSeq("a b c d e f g h i j") {
			names = append(names, found.Partition(key))
		}
		return names
	}
	before := partitions()

	f.external("db", placement{"db_1": "a:MASTER"})
	for _, listed := range []placement{{}, {"db_2": "a:MASTER"}} {
		f.ideal("db", listed, "NUM_PARTITIONS=3")
		assert.Equal(t, before, partitions(), listed)
	}
}
