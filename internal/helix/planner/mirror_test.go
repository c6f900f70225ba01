package planner_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
)

// swapping returns a converged cluster in which "new" has just begun to replace n0.
func swapping(t *testing.T, model *helix.StateModel, define func(*world)) *world {
	w := newWorld(t, model)
	w.configure(map[string]string{
		"TOPOLOGY_AWARE_ENABLED": "true", "TOPOLOGY": "/zone/host", "FAULT_ZONE_TYPE": "zone",
	})
	for _, name := range nodes(4) {
		w.join(name, instanceconfig.Domain("zone="+name+",host="+name))
	}
	define(w)
	w.converge()
	w.join("new", instanceconfig.Domain("zone=n0,host=n0"), operation(instanceconfig.SwapIn))
	return w
}

func TestAMirrorFollowsItsTwinInEveryMode(t *testing.T) {
	for name, define := range map[string]func(*world){
		"full auto": func(w *world) { w.fullAuto(12, 2) },
		"semi-auto": func(w *world) { w.semiAuto([]string{"n0", "n1"}) },
		"customized": func(w *world) {
			w.define(helix.Customized, func(r *helix.Record) {
				r.Maps["db_0"] = replicas{"n0": helix.Master, "n1": helix.Slave}
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := swapping(t, helix.MasterSlave(), define)
			old := maps.Clone(w.states["n0"])
			following := replicas{}
			for partition := range old {
				following[partition] = helix.Slave
			}
			w.converge()
			require.Equal(t, following, w.states["new"])
			require.Equal(t, old, w.states["n0"])

			w.result = nil
			require.Empty(t, w.pass(), "a new leader keeps the mirror")
			w.cluster.Maintenance = true
			require.Empty(t, w.pass(), "so does maintenance")
			w.cluster.Maintenance = false

			w.kill("n0")
			w.converge()
			require.Equal(t, following, w.states["new"], "and the loss of the old instance")

			w.join("n0")
			w.edit("new", operation(instanceconfig.Unknown))
			w.converge()
			require.Empty(t, w.states["new"], "a swap that is called off")
		})
	}
}

func TestACompletedSwapCopiesNothing(t *testing.T) {
	w := swapping(t, helix.MasterSlave(), func(w *world) { w.fullAuto(12, 2) })
	w.converge()
	w.made = 0
	w.edit("n0", operation(instanceconfig.Unknown))
	w.edit("new", operation(instanceconfig.Enable))
	w.converge(w.serving(12, 2))
	require.Zero(t, w.made)
	require.Empty(t, w.states["n0"])
	w.requireEven("new", "n1", "n2", "n3")
}

func TestAMirrorTakesNoPlaceThatIsCounted(t *testing.T) {
	w := swapping(t, lockModel(t), func(w *world) { w.semiAuto([]string{"n0", "n1"}) })
	require.Empty(t, w.pass())

	w = swapping(t, helix.MasterSlave(), func(w *world) { w.fullAuto(12, 2) })
	w.converge()
	w.configure(map[string]string{
		"TOPOLOGY_AWARE_ENABLED": "true", "TOPOLOGY": "/zone/host", "FAULT_ZONE_TYPE": "zone",
	}, throttle("LOAD_BALANCE", "CLUSTER", 0))
	w.kill("n1")
	w.converge()
	for partition, replicas := range w.view() {
		delete(replicas, "new")
		require.Len(t, replicas, 2, "%s is short, and the mirror does not make up for that", partition)
	}
}

func TestAListMayNameTheNewHostBeforeOrAfterTheSwap(t *testing.T) {
	complete := func(w *world) {
		w.edit("n0", operation(instanceconfig.Unknown))
		w.edit("new", operation(instanceconfig.Enable))
	}
	relist := func(w *world) { w.semiAuto([]string{"new"}) }
	for master, steps := range map[string][2]func(*world){"n0": {relist, complete}, "new": {complete, relist}} {
		w := swapping(t, helix.MasterSlave(), func(w *world) { w.semiAuto([]string{"n0"}) })
		w.converge()
		w.made = 0
		steps[0](w)
		w.converge()
		require.Equal(t, helix.Master, w.view()["db_0"][master])
		steps[1](w)
		w.converge()
		require.Equal(t, replicas{"new": helix.Master}, w.view()["db_0"])
		require.Zero(t, w.made)
	}
}

func TestACustomizedPlacementCannotMakeAHiddenInstanceLead(t *testing.T) {
	ledBy := func(master string) func(*world) {
		return func(w *world) {
			w.define(helix.Customized, func(r *helix.Record) { r.Maps["db_0"] = replicas{master: helix.Master} })
		}
	}
	w := swapping(t, helix.MasterSlave(), ledBy("n0"))
	w.converge()
	ledBy("new")(w)
	w.converge()
	require.Equal(t, replicas{"n0": helix.Master, "new": helix.Slave}, w.view()["db_0"])
	require.ErrorContains(t, w.result.Err, `cannot be led from "new", whose operation is SWAP_IN`)
}
