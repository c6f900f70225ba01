package helix_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/testkit/testenv"
)

func TestAModelWithTooManyStatesIsRefused(t *testing.T) {
	r := helix.MasterSlave().Record()
	r.Lists["STATE_PRIORITY_LIST"] = slices.Repeat([]string{helix.Master}, 129)
	_, err := helix.ParseStateModel(r)
	require.ErrorIs(t, err, helix.ErrBadRecord)

	var states []helix.State
	var hops []helix.Hop
	for i := range 129 {
		states = append(states, helix.State{Name: fmt.Sprint("S", i)})
		hops = append(hops, helix.Hop{From: fmt.Sprint("S", i), To: helix.Dropped})
	}
	_, err = helix.NewStateModel("Many", "S0", states, hops)
	require.ErrorIs(t, err, helix.ErrInvalid)
}

func TestAMisspeltStateOfAnyLengthIsCheapToReport(t *testing.T) {
	testenv.UnderMemoryCap(t, 256<<20, func() {
		long := strings.Repeat("A", 20_000)
		r := helix.MasterSlave().Record()
		r.Lists["STATE_PRIORITY_LIST"] = []string{long}
		r.Simple["INITIAL_STATE"] = long + "B"
		m, err := helix.ParseStateModel(r)
		require.NoError(t, err)
		require.ErrorIs(t, m.Validate(), helix.ErrInvalid)
	})
}
