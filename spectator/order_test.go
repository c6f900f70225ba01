package spectator

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// Admin writes a new resource's weights before its ideal state. A controller that saw the
// second without the first would place the resource as if it weighed nothing.
func TestAResourcesConfigIsShownInOrderWithItsIdealState(t *testing.T) {
	ofConfig, _ := order("CONFIGS/RESOURCE/db")
	ofIdealState, _ := order("IDEALSTATES/db")
	require.Equal(t, "db", ofConfig)
	require.Equal(t, ofIdealState, ofConfig)
}
