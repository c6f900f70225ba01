package promises_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/history"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/warmup"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/spectator"
)

// The sample is what a running cluster held, with a participant that was leaving,
// and another's leader and warm-up request.
func TestRecordsOfFormat1Open(t *testing.T) {
	const id = "a_7000"
	env, ctx := testenv.New(t, "empty-cluster"), testenv.Context(t)
	sample, err := os.Open("testdata/format-1.jsonl")
	require.NoError(t, err)
	defer sample.Close()
	require.NoError(t, env.Load(sample))
	read := func() *spectator.Snapshot {
		snap, err := spectator.New(env.Cluster).Read(ctx, capability.Topic(), spectator.IdealStates(),
			spectator.CustomizedStates(warmup.Name), spectator.Messages("new"), spectator.Controller())
		require.NoError(t, err)
		return snap
	}
	snap := read()

	reading := capability.Read(snap)
	holds, err := reading.Holds()
	require.NoError(t, err)
	require.Equal(t, []capability.Hold{
		{Name: "INDEX", Revision: 2, Reason: "rolling back", Since: holds[0].Since},
	}, holds)
	require.Equal(t, 2026, holds[0].Since.Year())
	require.Equal(t, 3, reading.Members(capability.Server, "INDEX")[0].Revision)
	require.Equal(t, 2, reading.Minimum(capability.Server, "INDEX"))

	remotes, err := federation.Remotes(ctx, env.Cluster)
	require.NoError(t, err)
	require.Equal(t, []federation.Remote{{
		Alias: "west", Cluster: "Pinot", Connect: "zk1:2181,zk2:2181/prod", Required: true, CopyOf: "demo",
		Preference: 2, Timeout: 1500 * time.Millisecond,
	}}, remotes)

	ideal, err := snap.IdealStates().Get("db")
	require.NoError(t, err)
	spec, err := rules.ParseOptions(ideal.Field)
	require.NoError(t, err)
	require.Equal(t, rules.Options{Required: map[string]int{"INDEX": 1}, WarmUp: true}, spec)

	live, err := snap.LiveInstances().Get(id)
	require.NoError(t, err)
	progress, err := snap.Record(layout.CustomizedStates(id).Child(warmup.Name, "db"))
	require.NoError(t, err)
	require.Equal(t, warmup.Format, progress.Simple[warmup.FormatField])
	require.Equal(t, warmup.Warm, progress.Maps["db_0"][warmup.StateKey])
	require.Equal(t, live.Session(), progress.Maps["db_0"][warmup.SessionKey])

	queue := snap.Messages("new")
	request, err := queue.Get(queue.Names()[0])
	require.NoError(t, err)
	m := message.Parse(request)
	require.Equal(t, []string{warmup.Name, "db", "db_1", "MASTER"}, []string{m.Type, m.Resource, m.Partition, m.To})

	leader, err := snap.Leader()
	require.NoError(t, err)
	require.Equal(t, "1", leader.Field(field.Placement), "admin takes such a leader for one like Java's")

	// Both marks show their meaning once another build has the id.
	config, err := snap.InstanceConfigs().Get(id)
	require.NoError(t, err)
	require.True(t, config.NotServing(live))
	require.Equal(t, rules.Local, rules.StorageOf(live))
	env.Delete("/demo/LIVEINSTANCES/" + id)
	env.Write("LIVEINSTANCES", helix.NewRecord(id))
	snap = read()
	successor, err := snap.LiveInstances().Get(id)
	require.NoError(t, err)
	require.False(t, config.NotServing(successor))
	require.Equal(t, capability.RolledBack, capability.Read(snap).Members(capability.Server, "INDEX")[0].Reason)
}

// readSample loads a sample into an empty cluster, and reads some of it back.
func readSample(t *testing.T, name string, topics ...spectator.Topic) *spectator.Snapshot {
	env := testenv.New(t, "empty-cluster")
	sample, err := os.Open("testdata/" + name + ".jsonl")
	require.NoError(t, err)
	defer sample.Close()
	require.NoError(t, env.Load(sample))
	snap, err := spectator.New(env.Cluster).Read(testenv.Context(t), topics...)
	require.NoError(t, err)
	return snap
}

func TestLeadersOfEachPlacementOpen(t *testing.T) {
	for _, number := range []string{"2", rules.Placement} { // A new number needs a sample of its own.
		leader, err := readSample(t, "placement-"+number, spectator.Controller()).Leader()
		require.NoError(t, err)
		require.Equal(t, number, leader.Field(field.Placement))
	}
}

func TestOfferOfFormat1Opens(t *testing.T) {
	snap := readSample(t, "offer-1", spectator.Controller())
	leader, err := snap.Leader()
	require.NoError(t, err)
	require.Equal(t, "offerer", leader.ID())
	require.Equal(t, "3", leader.Field(field.Placement))
	require.EqualValues(t, 1798799000000, inputs.Elected(snap).UnixMilli())
}

func TestHoldersOfFormat1Open(t *testing.T) {
	snap := readSample(t, "holders-1",
		spectator.Records(holders.Dir), spectator.IdealStates(), spectator.LiveInstances(),
		spectator.Sessions("a_7000"), spectator.Record(layout.ControllerHistory))
	table, err := inputs.Holders(snap, "db")
	require.NoError(t, err)
	type marks = map[string]holders.Mark
	require.Equal(t, holders.Table{
		"db_0": {
			Marks:  marks{"a_7000": holders.Current, "b_7000": holders.Copying},
			Former: []string{"c_7000", "b_7000"},
		},
		"db_1": {Marks: marks{"a_7000": holders.Void, "c_7000": holders.Current}},
		"db_2": {Marks: marks{"a_7000": holders.First}},
		"db_3": {Marks: marks{}},
	}, table)
	stored, err := snap.Record(holders.Path("db"))
	require.NoError(t, err)
	require.True(t, stored.Equal(table.Record("db", 0)), "the sample is as this build writes it")

	ideal, err := snap.IdealStates().Get("db")
	require.NoError(t, err)
	options, err := rules.ParseOptions(ideal.Field)
	require.NoError(t, err)
	require.Equal(t, rules.Local, options.Storage)
	live, err := snap.LiveInstances().Get("a_7000")
	require.NoError(t, err)
	require.Equal(t, rules.Rebuildable, rules.StorageOf(live))

	carried, err := snap.Record(layout.Sessions("a_7000").Child("150b83ef8fd0002", "db"))
	require.NoError(t, err)
	promoted, led := rules.NewModel(helix.MasterSlave()).Promoted(carried.Maps["db_0"])
	require.True(t, led)
	require.EqualValues(t, 1798790000000, promoted.UnixMilli())
	terms, err := snap.Record(layout.ControllerHistory)
	require.NoError(t, err)
	require.Len(t, terms.Lists[field.History], 1)
	require.True(t, history.HoldersKept(terms))
}
