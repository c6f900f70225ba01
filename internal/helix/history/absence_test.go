package history_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/history"
)

func TestLongestAbsence(t *testing.T) {
	at := func(minute int) time.Time { return time.Date(2026, 1, 1, 0, minute, 0, 7e6, time.UTC) }
	r := helix.NewRecord("a")
	history.NoteOnline(r, "host", "1", at(0))
	require.Zero(t, history.LongestAbsence(r, "1", at(0), time.Time{}))

	history.NoteOffline(r, at(10))
	history.NoteOffline(r, at(15))
	history.NoteOnline(r, "host", "2", at(30))
	history.NoteOnline(r, "host", "3", at(40)) // Nobody saw it go.
	history.NoteOffline(r, at(50))
	for range 2 {
		require.Equal(t, 20*time.Minute, history.LongestAbsence(r, "4", at(52), at(29)))
		require.Equal(t, 2*time.Minute, history.LongestAbsence(r, "4", at(52), at(31)))
		require.Zero(t, history.LongestAbsence(r, "4", at(52), at(53)))
		history.NoteOnline(r, "host", "4", at(59))
	}
}
