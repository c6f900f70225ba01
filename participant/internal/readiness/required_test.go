package readiness

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules"
)

// single is a model that puts one replica in ON, and the given count in OFFLINE.
func single(t *testing.T, offline helix.Count) *helix.StateModel {
	states := []helix.State{{Name: "ON", Count: 1}, {Name: "OFFLINE", Count: offline}}
	hops := []helix.Hop{{From: "OFFLINE", To: "ON"}, {From: "ON", To: "OFFLINE"}}
	model, err := helix.NewStateModel("Single", "OFFLINE", states, hops)
	require.NoError(t, err)
	return model
}

func assignmentOf(t *testing.T, ideal string, definition *helix.StateModel) assignment {
	parsed, err := helix.ParseIdealState([]byte(`{"id":"db",` + ideal + `}`))
	require.NoError(t, err)
	a := newAssignment("me", "db", parsed, definition)
	a.held = []string{"held"}
	return a
}

func configOf(t *testing.T, id string, edit instanceconfig.Edit) *instanceconfig.Config {
	r := instanceconfig.New(id)
	if edit != nil {
		require.NoError(t, instanceconfig.Apply(r, edit))
	}
	return instanceconfig.Parse(r)
}

const (
	customized = `"simpleFields":{"REBALANCE_MODE":"CUSTOMIZED"},` +
		`"mapFields":{"a":{"me":"SLAVE"},"b":{"me":"OFFLINE"},"c":{"you":"SLAVE"},"d":{"me":"NOWHERE"}}`
	semiAuto = `"listFields":{"a":["me","you"],"b":["you","me"],"c":["you"],"d":["ANY_LIVEINSTANCE"],` +
		`"e":["you","ANY_LIVEINSTANCE"]}`
	fullAuto         = `"simpleFields":{"REBALANCE_MODE":"FULL_AUTO"}`
	disabledResource = `"simpleFields":{"HELIX_ENABLED":"false"},` + semiAuto
)

func TestRequired(t *testing.T) {
	operation := func(op instanceconfig.Operation) instanceconfig.Edit {
		return instanceconfig.SetOperation(op, instanceconfig.ByUser, "")
	}
	var (
		usual      = helix.MasterSlave()
		one        = single(t, helix.Unassigned)
		disabled   = instanceconfig.Field("HELIX_ENABLED", "false")
		withoutAD  = instanceconfig.DisablePartitions("db", "a", "d")
		evacuating = operation(instanceconfig.Evacuate)
		unknown    = operation(instanceconfig.Unknown)
		swapping   = operation(instanceconfig.SwapIn)
	)
	for name, c := range map[string]struct {
		ideal   string
		model   *helix.StateModel
		me, you instanceconfig.Edit
		alone   bool
		want    string // A letter for each partition.
	}{
		"customized":             {ideal: customized, model: usual, want: "a"},
		"customized, evacuating": {ideal: customized, model: usual, me: evacuating},
		"customized, unknown":    {ideal: customized, model: usual, me: unknown},
		"customized, disabled":   {ideal: customized, model: usual, me: disabled},

		"semi-auto":          {ideal: semiAuto, model: usual, want: "abd"},
		"others not known":   {ideal: semiAuto, model: usual, alone: true, want: "abd"},
		"resource disabled":  {ideal: disabledResource, model: usual},
		"instance disabled":  {ideal: semiAuto, model: usual, me: disabled},
		"partition disabled": {ideal: semiAuto, model: usual, me: withoutAD, want: "b"},
		"evacuating holds":   {ideal: semiAuto, model: usual, me: evacuating, want: "ab"},
		"unknown follows":    {ideal: semiAuto, model: usual, me: unknown, want: "ab"},
		"swap-in follows":    {ideal: semiAuto, model: usual, me: swapping, want: "ab"},

		"past the last place":     {ideal: semiAuto, model: one, want: "ad"},
		"the rest stay offline":   {ideal: semiAuto, model: single(t, helix.AllCandidates), want: "ad"},
		"the first is not live":   {ideal: semiAuto, model: one, alone: true, want: "abd"},
		"the first is disabled":   {ideal: semiAuto, model: one, you: disabled, want: "abd"},
		"the first may not lead":  {ideal: semiAuto, model: one, you: unknown, want: "abd"},
		"only a leader is wanted": {ideal: semiAuto, model: one, me: unknown, alone: true},

		"full-auto":             {ideal: fullAuto, model: usual, want: "held"},
		"full-auto, evacuating": {ideal: fullAuto, model: usual, me: evacuating},
	} {
		a := assignmentOf(t, c.ideal, c.model)
		a.live = map[string]*instanceconfig.Config{"me": configOf(t, "me", c.me)}
		if !c.alone {
			a.live["you"] = configOf(t, "you", c.you)
		}
		var got string
		for _, r := range a.required() {
			got += r.key.Partition
			assert.False(t, r.metBy("OFFLINE"), name)
			assert.True(t, r.metBy("ERROR"), name)
			assert.Equal(t, name == "full-auto", r.metBy(""), name)
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestMetBy(t *testing.T) {
	serving := rules.NewServing(nil, helix.MasterSlave())
	assert.True(t, requirement{serving: &serving}.metBy("SLAVE"))
	assert.True(t, requirement{serving: &serving, state: "MASTER"}.metBy("MASTER"))
	assert.False(t, requirement{serving: &serving, state: "MASTER"}.metBy("SLAVE"))

	counted := rules.NewServing(nil, single(t, helix.AllCandidates))
	assert.False(t, requirement{serving: &counted}.metBy("OFFLINE"), "the initial state never serves")
}

func TestOthersMatterOnlyWhereAListCanRunOut(t *testing.T) {
	for _, model := range []*helix.StateModel{helix.MasterSlave(), helix.OnlineOffline(), helix.LeaderStandby()} {
		assert.False(t, assignmentOf(t, semiAuto, model).dependsOnOthers(), model.Name())
	}
	assert.True(t, assignmentOf(t, semiAuto, single(t, helix.Unassigned)).dependsOnOthers())
	assert.True(t, assignmentOf(t, semiAuto, single(t, helix.AllCandidates)).dependsOnOthers())
	assert.False(t, assignmentOf(t, customized, single(t, helix.Unassigned)).dependsOnOthers())
}

func TestAnEvacuatingInstanceWaitsForTheCustomizedReplicasThatItKeeps(t *testing.T) {
	const ideal = `"simpleFields":{"REBALANCE_MODE":"CUSTOMIZED"},` +
		`"mapFields":{"held":{"me":"SLAVE"},"new":{"me":"SLAVE"}}`
	a := assignmentOf(t, ideal, helix.MasterSlave())
	evacuate := instanceconfig.SetOperation(instanceconfig.Evacuate, instanceconfig.ByUser, "")
	a.live = map[string]*instanceconfig.Config{"me": configOf(t, "me", evacuate)}
	assert.Empty(t, a.required())

	a.keepsHeld = true
	required := a.required()
	require.Len(t, required, 1)
	assert.Equal(t, "held", required[0].key.Partition)
}
