package helix_test

import (
	"path"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/testkit/recorded"
)

func TestBuiltInModelsAreJavas(t *testing.T) {
	java := map[string]*helix.Record{}
	for _, node := range recorded.Nodes("empty-cluster") {
		if path.Dir(node.Path) == "/demo/STATEMODELDEFS" {
			java[path.Base(node.Path)], _ = helix.ParseRecord(node.Data)
		}
	}
	for _, ours := range helix.BuiltInModels() {
		for _, stored := range []*helix.Record{java[ours.Name()], ours.Record()} {
			read, err := helix.ParseStateModel(stored)
			require.NoError(t, err)
			require.Equal(t, ours.Initial(), read.Initial())
			require.Equal(t, ours.States(), read.States())
			require.Equal(t, ours.Hops(), read.Hops())
			states := append(ours.States(), helix.State{Name: helix.Error})
			for _, from := range states {
				for _, to := range states {
					want := read.Next(from.Name, to.Name)
					got := ours.Next(from.Name, to.Name)
					require.Equal(t, want, got, "%s: %s to %s", ours.Name(), from.Name, to.Name)
				}
			}
		}
	}
}

func TestBadModelsAreRefused(t *testing.T) {
	up, down := helix.State{Name: "UP", Count: 1}, helix.State{Name: "DOWN"}
	both := []helix.Hop{{From: "DOWN", To: "UP"}, {From: "UP", To: "DOWN"}}
	for want, c := range map[string]struct {
		states []helix.State
		hops   []helix.Hop
	}{
		"is not among its states":  {[]helix.State{up}, nil},
		"names an unknown state":   {[]helix.State{down}, both},
		"listed twice":             {[]helix.State{up, down, up}, both},
		"UP has no way to DROPPED": {[]helix.State{up, down}, both[:1]},
		"holds a hyphen":           {[]helix.State{{Name: "A-B"}, down}, nil},
	} {
		_, err := helix.NewStateModel("m", "DOWN", c.states, c.hops)
		require.ErrorIs(t, err, helix.ErrInvalid)
		require.ErrorContains(t, err, want)
	}
}

func TestStoredModelsThatCannotBeRunAreInvalid(t *testing.T) {
	for want, spoil := range map[string]func(*helix.Record){
		`state MASTER has count "1 "`: func(r *helix.Record) { r.Maps["MASTER.meta"]["count"] = "1 " },
		`state SLAVE has count "all"`: func(r *helix.Record) { r.Maps["SLAVE.meta"]["count"] = "all" },
		`state MASTER has count ""`:   func(r *helix.Record) { delete(r.Maps, "MASTER.meta") },
		"to MASTER goes in a circle: OFFLINE, SLAVE, OFFLINE": func(r *helix.Record) {
			r.Maps["SLAVE.next"]["MASTER"] = "OFFLINE"
		},
		"circle: MASTER, MASTER":          func(r *helix.Record) { r.Maps["MASTER.next"]["SLAVE"] = "MASTER" },
		"to DROPPED ends at SLAVE":        func(r *helix.Record) { delete(r.Maps["SLAVE.next"], "DROPPED") },
		"MASTER has no way to DROPPED":    func(r *helix.Record) { delete(r.Maps["MASTER.next"], "DROPPED") },
		"no way leads there from OFFLINE": func(r *helix.Record) { delete(r.Maps["OFFLINE.next"], "MASTER") },
		`"SLAV"; did you mean SLAVE?`:     func(r *helix.Record) { r.Maps["OFFLINE.next"]["MASTER"] = "SLAV" },
		"did you mean OFFLINE?":           func(r *helix.Record) { r.Simple["INITIAL_STATE"] = "offline" },
	} {
		definition := helix.MasterSlave().Record()
		spoil(definition)
		model, err := helix.ParseStateModel(definition)
		require.NoError(t, err, want)
		require.ErrorIs(t, model.Validate(), helix.ErrInvalid, want)
		require.ErrorContains(t, model.Validate(), want)
	}
}
