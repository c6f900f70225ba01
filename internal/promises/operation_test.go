package promises_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/spectator"
)

// The sample is an instance that Strand evacuated. Helix 1.3's admin has ended that, which
// only the mark shows.
func TestTheOperationMarkOpens(t *testing.T) {
	config, err := readSample(t, "operation-1", spectator.InstanceConfigs()).InstanceConfigs().Get("a_7000")
	require.NoError(t, err)
	require.Equal(t, instanceconfig.Enable, config.Operation())
}
