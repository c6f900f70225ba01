package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSQLMayBeginWithAComment(t *testing.T) {
	const sql = "-- a=b\r\nSELECT 1"
	root := new(app).root()
	cmd, rest, err := root.Find(shieldComments(root, []string{"--cluster", "east", "query", sql, "--json"}))
	require.NoError(t, err)
	require.NoError(t, cmd.ParseFlags(rest))
	assert.Equal(t, []string{" " + sql}, cmd.Flags().Args())
	assert.True(t, cmd.Flags().Changed("json"))
}
