package recorded_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/testkit/recorded"
	"github.com/strand/strand/internal/zk/znodes"
)

func TestEveryTreeIsWrittenBackAsRecorded(t *testing.T) {
	require.Len(t, recorded.Names(), 22)
	for _, name := range recorded.Names() {
		var written bytes.Buffer
		for _, node := range recorded.Nodes(name) {
			require.NoError(t, znodes.Write(&written, node))
		}
		require.Equal(t, string(recorded.File(name+".jsonl")), written.String(), name)
	}
}

func TestUnknownNamePanics(t *testing.T) {
	require.PanicsWithError(t, "recorded: open testdata/nothing.jsonl: file does not exist", func() {
		recorded.Open("nothing")
	})
}
