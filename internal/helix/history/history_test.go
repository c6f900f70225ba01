package history_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/history"
)

var noon = time.Date(2026, time.March, 4, 12, 5, 6, 7_000_000, time.UTC)

func TestAnInstancesHistory(t *testing.T) {
	r := helix.NewRecord("a_1")
	for range 2 { // As after a lost reply.
		history.NoteOffline(r, noon)
	}
	require.Equal(t, []string{"2026-03-04T12:05:06:007"}, r.Lists["OFFLINE"])
	require.True(t, noon.Equal(history.OfflineSince(r)))

	history.NoteOnline(r, "host", "1f", noon)
	entry := "{DATE=2026-03-04T12:05:06:007, VERSION=1.4.3-strand, HOST=host, SESSION=1f, TIME=1772625906007}"
	require.Equal(t, []string{entry}, r.Lists["HISTORY"])
	require.Zero(t, history.OfflineSince(r))
}

func TestTheControllersHistoryKeepsTheNewestEntries(t *testing.T) {
	r := helix.NewRecord("HISTORY")
	for range 30 {
		history.NoteTerm(r, "demo", "old", noon)
		history.NoteMaintenance(r, history.Exit, "", "", noon)
	}
	history.NoteTerm(r, "demo", "new", noon)
	history.NoteMaintenance(r, history.Enter, "", "disk", noon)

	require.Len(t, r.Lists["demo"], 10)
	require.Equal(t, "{DATE=2026-03-04-12:05:06, CONTROLLER=new, VERSION=1.4.3-strand, TIME=1772625906007}",
		r.Lists["HISTORY"][9])
	require.Len(t, r.Lists["MAINTENANCE_HISTORY"], 20)
	require.JSONEq(t, `{"DATE": "2026-03-04-12:05:06", "TIMESTAMP": "1772625906007",
		"OPERATION_TYPE": "ENTER", "REASON": "disk", "TRIGGERED_BY": "USER"}`, r.Lists["MAINTENANCE_HISTORY"][19])
}

func TestAControllersMaintenanceHasItsTriggerInTheHistory(t *testing.T) {
	r := helix.NewRecord("HISTORY")
	history.NoteMaintenance(r, history.Enter, "MAX_PARTITION_PER_INSTANCE_EXCEEDED", "full", noon)
	entry := r.Lists["MAINTENANCE_HISTORY"][0]
	require.Contains(t, entry, `"AUTO_TRIGGER_REASON":"MAX_PARTITION_PER_INSTANCE_EXCEEDED"`)
	require.Contains(t, entry, `"TRIGGERED_BY":"CONTROLLER"`)
}
