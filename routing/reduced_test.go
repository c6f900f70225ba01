package routing_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// A replica in ERROR is left out of a reduced view, and then looks like one that is loading.
func TestAReducedViewMakesItsTableStaleAndSparesNoSegment(t *testing.T) {
	f, r := newGraceFixture(t)
	f.table(pinot.TableConfig{Name: "other_OFFLINE"}, placement{"s1": "z"})
	f.push("a")
	f.put("EXTERNALVIEW/logs_OFFLINE", placement{"old": "z"}.record("logs_OFFLINE", "STRAND_REDUCED=1:IDLE"))

	logs := routing.Request{Table: "logs"}
	assert.Equal(t, "z[old] !new", r.show(logs))
	assert.ErrorIs(t, r.plan(logs).Clusters[0].Err, helix.ErrTooLarge)
	assert.Equal(t, routing.StatusOK, r.plan(routing.Request{Table: "other"}).Clusters[0].Status)
	scans := []routing.Scan{{Table: "other"}, {Table: "logs"}}
	join, err := r.RouteStages(t.Context(), routing.StageRequest{Scans: scans})
	require.NoError(t, err)
	assert.Equal(t, routing.StatusStale, join.Clusters[0].Status)

	f.loaded("a")
	assert.Equal(t, routing.StatusOK, r.plan(logs).Clusters[0].Status)
}
