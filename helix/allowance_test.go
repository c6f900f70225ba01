package helix_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/testkit/testenv"
)

// evenIdealState is as alike from one partition to the next as a real one can be, and so shrinks the most.
func evenIdealState(resource, instance string, partitions, replicas int) *helix.Record {
	r := helix.NewRecord(resource)
	states := map[string]string{}
	var list []string
	for i := range replicas {
		list = append(list, fmt.Sprint(instance, i))
		states[list[i]] = helix.Online
	}
	for i := range partitions {
		r.Maps[fmt.Sprint(resource, "_", i)] = states
		r.Lists[fmt.Sprint(resource, "_", i)] = list
	}
	return r
}

func TestTheMostEvenResourcesAreWithinTheirAllowances(t *testing.T) {
	const pod = "Server_pinot-server.pinot-server-headless.analytics.svc.cluster.local_809"
	for name, r := range map[string]*helix.Record{
		"long names":     evenIdealState(strings.Repeat("events_", 28), "i", 5000, 1),
		"long instances": evenIdealState("db", pod, 2000, 3),
		"many replicas":  evenIdealState("db", "s", 500, 100),
	} {
		json, err := r.MarshalJSON()
		require.NoError(t, err)
		data := testenv.Gzip(json)
		codec := core.Codec{MaxInflated: core.DefaultMaxInflated}
		_, err = core.DecodePartitions(t.Context(), codec, "/db", data, helix.ParseIdealState)
		require.NoError(t, err, name)
		_, err = core.Decode(t.Context(), codec, "/db", data, helix.ParseRecord)
		require.NoError(t, err, name)
	}
}

// Java's gzip, like the standard library's, shrinks such records further than ours does.
func javaGzip(t *testing.T, r *helix.Record) []byte {
	json, err := r.MarshalJSON()
	require.NoError(t, err)
	var data bytes.Buffer
	w := gzip.NewWriter(&data)
	_, err = w.Write(json)
	require.NoError(t, errors.Join(err, w.Close()))
	return data.Bytes()
}

func TestPartitionsThatEveryInstanceHoldsAreWithinTheirAllowance(t *testing.T) {
	r := evenIdealState("db", "n", 4000, 100)
	clear(r.Maps)
	codec := core.Codec{MaxInflated: core.DefaultMaxInflated}
	_, err := core.DecodePartitions(t.Context(), codec, "/db", javaGzip(t, r), helix.ParseIdealState)
	require.NoError(t, err)
}

func TestAConfigOfManyEqualTasksIsWithinItsAllowance(t *testing.T) {
	task := map[string]string{}
	for i := range 40 {
		task[fmt.Sprint("option.", i)] = fmt.Sprint("s3://warehouse/events/2024/part-", i)
	}
	job := helix.NewRecord("job")
	for i := range 4000 {
		job.Maps[fmt.Sprint("task_", i)] = task
	}
	env := testenv.New(t, "empty-cluster")
	env.Put("/demo/CONFIGS/RESOURCE/job", javaGzip(t, job))
	_, err := env.Cluster.Store().Get(testenv.Context(t), "CONFIGS/RESOURCE/job")
	require.NoError(t, err)
}

func TestNothingIsStoredThatItsReadersWouldRefuse(t *testing.T) {
	env, ctx := testenv.New(t, "empty-cluster"), testenv.Context(t)
	repeating := func(size int) *helix.Record {
		r := helix.NewRecord("r")
		r.Simple = map[string]string{"enableCompression": "true", "a": strings.Repeat("{},", size/3)}
		return r
	}
	for _, path := range []helix.Path{"CONFIGS/PARTICIPANT/r", "CONFIGS/RESOURCE/r", "IDEALSTATES/r"} {
		require.ErrorIs(t, env.Cluster.Store().Create(ctx, path, repeating(2<<20)), helix.ErrTooLarge, path)
		require.NoError(t, env.Cluster.Store().Create(ctx, path, repeating(1<<19)), "it fits without gzip")
		_, err := env.Cluster.Store().Get(ctx, path)
		require.NoError(t, err)
	}
	require.NoError(t, env.Cluster.PropertyStore().Create(ctx, "mine", repeating(2<<20)))
}

func TestRaisingTheLimitLiftsTheAllowances(t *testing.T) {
	data := testenv.Gzip([]byte(`{"simpleFields":{"a":"` + strings.Repeat("x", 2<<20) + `"}}`))
	codec := core.Codec{MaxInflated: core.DefaultMaxInflated}
	_, err := core.DecodePartitions(t.Context(), codec, "/db", data, helix.ParseView)
	require.ErrorIs(t, err, helix.ErrBadRecord)
	require.ErrorIs(t, err, helix.ErrTooLarge)

	codec.MaxInflated++
	view, err := core.DecodePartitions(t.Context(), codec, "/db", data, helix.ParseView)
	require.NoError(t, err)
	require.Len(t, view.Field("a"), 2<<20)
}

func TestErrorTextsDoNotCountAgainstACurrentState(t *testing.T) {
	info := strings.Repeat(`failed\n`, 1<<18)
	data := testenv.Gzip([]byte(`{"mapFields":{"db_0":{"INFO":"` + info + `","CURRENT_STATE":"ERROR"}}}`))
	state, err := helix.ParseCurrentState(data)
	require.NoError(t, err)
	require.Equal(t, helix.Error, state.State("db_0"))
}

func TestAStoreHoldsOnlyHelixsRecordsToTheirStoredSize(t *testing.T) {
	env, ctx := testenv.New(t, "empty-cluster"), testenv.Context(t)
	data := testenv.Gzip([]byte(`{"simpleFields":{"a":"` + strings.Repeat("x", 10<<20) + `"}}`))
	env.Put("/demo/EXTERNALVIEW/db", data)
	env.Put("/demo/PROPERTYSTORE/mine", data)
	_, err := env.Cluster.Store().Get(ctx, "EXTERNALVIEW/db")
	require.ErrorIs(t, err, helix.ErrBadRecord)
	_, err = env.Cluster.PropertyStore().Get(ctx, "mine")
	require.NoError(t, err)
}
