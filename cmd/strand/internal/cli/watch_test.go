package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/spectator"
)

func TestWatchSaysWhenAViewIsReducedAndWholeAgain(t *testing.T) {
	zk := helixtest.NewServer(t)
	for _, node := range core.RequiredNodes("demo") {
		zk.Put("/demo/"+node, nil)
	}
	client, err := helix.NewClient(zk.Addr())
	require.NoError(t, err)
	defer client.Close()
	with := func(fields string) *spectator.Snapshot {
		zk.Put("/demo/EXTERNALVIEW/db", []byte(`{"id":"db","simpleFields":{`+fields+`}}`))
		snap, err := spectator.New(client.Cluster("demo")).Read(t.Context(), spectator.ExternalViews())
		require.NoError(t, err)
		return snap
	}
	whole, reduced := with(""), with(`"STRAND_REDUCED":"1:IDLE"`)

	events := resourceEvents(whole, reduced)
	require.Len(t, events, 1)
	assert.Equal(t, "reduced", events[0].To)
	assert.Contains(t, events[0].Message, "leaves out the replicas that do not serve")
	events = resourceEvents(reduced, whole)
	require.Len(t, events, 1)
	assert.Equal(t, "whole", events[0].To)
}
