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
