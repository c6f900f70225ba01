package helix_test

import (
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

func TestRaisingTheLimitLiftsTheAllowances(t *testing.T) {
	data := testenv.Gzip([]byte(`{"simpleFields":{"a":"` + strings.Repeat("x", 2<<20) + `"}}`))
	codec := core.Codec{MaxInflated: core.DefaultMaxInflated}
	_, err := core.DecodePartitions(t.Context(), codec, "/db", data, helix.ParseView)
	require.ErrorIs(t, err, helix.ErrBadRecord)
	require.ErrorIs(t, err, helix.ErrTooLarge)

	codec.MaxInflated++
	view, err := core.DecodePartitions(t.Context(), codec, "/db", data, helix.ParseView)
	require.NoError(t, err)
	require.Equal(t, 2<<20, len(view.Field("a")))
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
