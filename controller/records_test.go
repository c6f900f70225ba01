package controller_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/testkit/testenv"
)

// inflatingPast returns a record that is gzipped so many times, and whose JSON is over size.
func inflatingPast(t *testing.T, id string, size, times int) []byte {
	r := helix.NewRecord(id)
	r.Simple["NOTE"] = strings.Repeat("x", size)
	data, err := r.MarshalJSON()
	require.NoError(t, err)
	for range times {
		data = testenv.Gzip(data)
	}
	return data
}

const inflateLimit = 1 << 16

func TestTheLeadersRecordIsReadWithinTheClientsLimit(t *testing.T) {
	r := emptyRig(t)
	r.zk.Put("/demo/CONTROLLER/LEADER", inflatingPast(t, "other", inflateLimit, 1))
	c := r.startOn(r.cluster(r.zk.Addr(), helix.WithMaxInflatedSize(inflateLimit)), "c")
	require.False(t, c.Status().Leading)
	require.Empty(t, c.Status().Leader)
}

func TestAHistoryThatIsGzippedTwiceIsLeftAsItIs(t *testing.T) {
	r := emptyRig(t)
	history := inflatingPast(t, "HISTORY", inflateLimit, 2)
	r.zk.Put("/demo/CONTROLLER/HISTORY", history)
	c := r.startOn(r.cluster(r.zk.Addr(), helix.WithMaxInflatedSize(inflateLimit)), "c")
	require.True(t, c.Status().Leading)
	stored, _ := r.zk.Get("/demo/CONTROLLER/HISTORY")
	require.Equal(t, history, stored)
}
