package rules_test

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

// modelOf reads a stored model whose states have these counts, and start in IDLE.
func modelOf(t *testing.T, states ...helix.State) rules.Model {
	t.Helper()
	r := helix.NewRecord("Test")
	r.Simple["INITIAL_STATE"] = "IDLE"
	for _, state := range states {
		r.Lists["STATE_PRIORITY_LIST"] = append(r.Lists["STATE_PRIORITY_LIST"], state.Name)
		r.SetEntry(state.Name+".meta", "count", state.Count.String())
	}
	model, err := helix.ParseStateModel(r)
	require.NoError(t, err)
	return rules.NewModel(model)
}

func TestOnlyAStateThatReplicasAreLeftInServes(t *testing.T) {
	model := modelOf(t,
		helix.State{Name: "HOT", Count: 1},
		helix.State{Name: "WARM", Count: helix.AllReplicas},
		helix.State{Name: "LOADING"},
		helix.State{Name: "IDLE", Count: helix.AllReplicas},
		helix.State{Name: helix.Error, Count: 1},
		helix.State{Name: helix.Dropped, Count: 1})
	states := []string{"HOT", "WARM", "LOADING", "IDLE", helix.Error, helix.Dropped, "OTHER", ""}
	rule := rules.NewServing(nil, model.StateModel)
	serving := slices.DeleteFunc(states, func(state string) bool { return !rule.Serves("p", state) })
	require.Equal(t, []string{"HOT", "WARM"}, serving)
	require.Equal(t, serving, rule.States())
}

func TestDeal(t *testing.T) {
	masterSlave := rules.NewModel(helix.MasterSlave())
	onlineOffline := rules.NewModel(helix.OnlineOffline())
	counted := modelOf(t, helix.State{Name: "HOT", Count: 2}, helix.State{Name: "WARM", Count: 1})
	require.Equal(t, math.MaxInt, masterSlave.Places())
	require.Equal(t, 3, counted.Places())

	// An entry in capitals may not lead.
	mayLead := func(entry string) bool { return entry == strings.ToLower(entry) }
	type dealt = map[string]string
	for _, test := range []struct {
		model rules.Model
		list  string
		want  dealt
	}{
		{masterSlave, "", dealt{}},
		{masterSlave, "a b c", dealt{"a": "MASTER", "b": "SLAVE", "c": "SLAVE"}},
		{masterSlave, "A b", dealt{"A": "SLAVE", "b": "MASTER"}},
		{masterSlave, "A B", dealt{"A": "SLAVE", "B": "SLAVE"}},
		{onlineOffline, "A b", dealt{"A": "ONLINE", "b": "ONLINE"}},
		{counted, "a b c d", dealt{"a": "HOT", "b": "HOT", "c": "WARM"}},
		{counted, "A b c d", dealt{"b": "HOT", "c": "HOT", "d": "WARM"}},
		{counted, "A B c", dealt{"c": "HOT", "A": "WARM"}},
	} {
		list := strings.Fields(test.list)
		require.Equal(t, test.want, maps.Collect(rules.Deal(test.model, list, mayLead)), test.list)
		require.Equal(t, strings.Fields(test.list), list, "the list was changed")
	}
}
