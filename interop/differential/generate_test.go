package differential

import (
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func eventsOf(helix string, seeds uint64) []Event {
	var all []Event
	for seed := range seeds {
		all = append(all, Generate(seed+1, helix).Events...)
		all = append(all, GenerateWeighted(seed+1, helix).Events...)
	}
	return all
}

func TestASeedGivesOneScenario(t *testing.T) {
	first := Generate(7, "2.0.1")
	require.Equal(t, first, Generate(7, "2.0.1"))
	require.NotEqual(t, first.Events, Generate(8, "2.0.1").Events)
}

func TestEachEventBeginsWhereTheLastEnded(t *testing.T) {
	var last Event
	for _, e := range eventsOf("2.0.1", 200) {
		if e.Kind != Create {
			require.Equal(t, last.After, e.Before, e)
		}
		if slices.Contains([]Kind{Add, Start, Stop, Operate, Resize, FinishSwap, Pin, DropResource}, e.Kind) {
			require.NotEqual(t, e.Before, e.After, "%s changed the cluster before it too", e)
		}
		require.NotEmpty(t, filter(e.After.Instances, Instance.inService), e)
		last = e
	}
}

// noteFields adds the names of a struct's fields to used, as true if they are set in value.
func noteFields[T any](used map[string]bool, value T) {
	for field, content := range reflect.ValueOf(value).Fields() {
		name := reflect.TypeFor[T]().Name() + "." + field.Name
		used[name] = used[name] || !content.IsZero()
	}
}

func TestFiftySeedsUseEverything(t *testing.T) {
	used := map[string]bool{}
	for _, name := range []string{
		string(Create), string(Add), string(Start), string(Stop), string(Operate), string(Retag), string(FinishSwap),
		string(SwitchPartitions), string(Reset), string(PutResource), string(Pin), string(DropResource),
		string(Overload), string(SwitchDelay), string(EnterMaintenance), string(ExitMaintenance), string(HandOver),
		string(Resize), string(Reweigh), string(Paused), string(MidFlight),
		string(Disabled), string(SwitchedOff), string(Evacuating), string(Unknown), string(SwappingIn),
		masterSlave.Name, leaderStandby.Name, onlineOffline.Name, pinotSegment.Name, schemata.Name, twoLeaders.Name,
	} {
		used[name] = false
	}
	for _, e := range eventsOf("2.0.1", 50) {
		used[string(e.Kind)], used[string(e.Manner)] = true, true
		noteFields(used, e.After.Settings)
		for _, in := range e.After.Instances {
			used[string(in.Operation)] = true
			noteFields(used, in)
		}
		for _, r := range e.After.Resources {
			used[r.Model.Name] = true
			noteFields(used, r)
		}
	}
	require.Empty(t, filter(keysOf(used), func(name string) bool { return !used[name] }))
}

func TestOldHelixGetsOnlyOperationsThatItKnows(t *testing.T) {
	for _, e := range eventsOf("1.3.2", 200) {
		for _, in := range e.After.Instances {
			require.Contains(t, []Operation{Enabled, SwitchedOff, Evacuating}, in.Operation)
		}
	}
}
