package routing_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/routing"
)

func TestSegmentsPrintAndEncodeAsTheirNames(t *testing.T) {
	lists := []routing.Segments{routing.NewSegments("b", "a"), {}}
	assert.Equal(t, "[[a b] []]", fmt.Sprint(lists))
	data, err := json.Marshal(lists)
	require.NoError(t, err)
	assert.JSONEq(t, `[["a","b"],[]]`, string(data))
}
