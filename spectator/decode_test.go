package spectator_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/spectator"
)

func TestEveryKindOfRecordIsRefusedIfGzippedTwice(t *testing.T) {
	const limit = 1 << 16
	env := testenv.New(t, "bucketized", helix.WithMaxInflatedSize(limit))
	large := helix.MasterSlave().Record()
	large.Simple["NOTE"] = strings.Repeat("x", limit)
	json, err := large.MarshalJSON()
	require.NoError(t, err)
	for stored, read := range map[helix.Path]helix.Path{
		"EXTERNALVIEW/a":                 "EXTERNALVIEW/a",
		"EXTERNALVIEW/cache/cache_p0-p1": "EXTERNALVIEW/cache",
		"IDEALSTATES/a":                  "IDEALSTATES/a",
		"LIVEINSTANCES/a":                "LIVEINSTANCES/a",
		"CONFIGS/PARTICIPANT/a":          "CONFIGS/PARTICIPANT/a",
		"STATEMODELDEFS/a":               "STATEMODELDEFS/a",
		"INSTANCES/a/CURRENTSTATES/1/a":  "INSTANCES/a/CURRENTSTATES/1/a",
		"PROPERTYSTORE/a":                "PROPERTYSTORE/a",
	} {
		env.Put("/demo/"+string(stored), testenv.Gzip(testenv.Gzip(json)))
		snap, err := spectator.New(env.Cluster).Read(testenv.Context(t), spectator.Record(read))
		require.NoError(t, err)
		_, err = snap.Record(read)
		require.ErrorIs(t, err, helix.ErrBadRecord, stored)
		require.ErrorContains(t, err, string(stored))
	}
}

func TestACurrentStateInBucketsGivesItsWholeRecordBack(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	const dir = "INSTANCES/a/CURRENTSTATES/1"
	head := helix.NewRecord("db")
	head.Simple["BUCKET_SIZE"] = "2"
	env.Write(dir, head)
	bucket := helix.NewRecord("db_p0-p1")
	bucket.Maps["db_1"] = map[string]string{"CURRENT_STATE": helix.Master, "INFO": "kept"}
	env.Write(dir+"/db", bucket)

	snap, err := spectator.New(env.Cluster).Read(testenv.Context(t), spectator.Records(dir))
	require.NoError(t, err)
	for range 2 {
		r, err := snap.Record(dir + "/db")
		require.NoError(t, err)
		require.Equal(t, bucket.Maps, r.Maps)
		clear(r.Maps["db_1"]) // It is the caller's own.
	}
}

func TestAChangedBucketIsMergedWithTheOthers(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	head := helix.NewRecord("db")
	head.Simple["BUCKET_SIZE"] = "1"
	env.Write(views, head)
	write := func(name, partition, state string) {
		bucket := helix.NewRecord(name)
		bucket.Simple = head.Simple
		bucket.SetEntry(partition, "a", state)
		env.Write(views+"/db", bucket)
	}
	write("db_p2-p2", "db_2", helix.Slave)
	write("db_p10-p10", "db_10", helix.Slave)
	listener := listen(t, spectator.New(env.Cluster), spectator.ExternalViews())
	view := func() (*helix.View, error) {
		snap, err := listener.Sync(testenv.Context(t))
		require.NoError(t, err)
		return snap.ExternalViews().Get("db")
	}
	before, err := view()
	require.NoError(t, err)

	env.Put("/demo/EXTERNALVIEW/db/db_p2-p2", []byte("{"))
	_, err = view()
	require.ErrorIs(t, err, helix.ErrBadRecord)
	require.ErrorContains(t, err, "db_p2-p2")

	write("db_p2-p2", "db_2", helix.Master)
	after, err := view()
	require.NoError(t, err)
	require.Equal(t, []string{"db_2"}, slices.Collect(after.Changes(before)))
	require.Equal(t, []string{"db_10", "db_2"}, slices.Collect(after.Changes(nil)))
	require.Equal(t, helix.Master, after.Replicas("db_2").State("a"))
}
