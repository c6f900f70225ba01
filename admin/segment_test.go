package admin_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
)

var (
	onAB = []string{"Server_a_1", "Server_b_1"}
	onCD = []string{"Server_c_1", "Server_d_1"}
)

func segment(name string, servers ...string) admin.Segment {
	return admin.Segment{Metadata: pinot.Segment{Name: name}, Servers: servers}
}

func consumed(partition, sequence int) string {
	return fmt.Sprintf("t__%d__%d__20260101T0000Z", partition, sequence)
}

func holding(name string, partition int) admin.Segment {
	s := segment(name)
	s.Metadata.Partitions = []pinot.SegmentPartitions{{Column: "key", Partitioning: byKey, IDs: []int{partition}}}
	return s
}

func (b bench) serversOf(table, segment string) []string {
	return slices.Sorted(maps.Keys(b.record(helix.Path("IDEALSTATES").Child(table)).Maps[segment]))
}

func (b bench) adds(table string, segments ...admin.Segment) func(*admin.Admin) error {
	return func(a *admin.Admin) error { return a.AddSegments(b.t.Context(), table, segments...) }
}

func TestBadValuesOfSegmentsAreRefused(t *testing.T) {
	b := withTable(t, pinot.TableConfig{Name: "t_OFFLINE"})
	for text, s := range map[string]admin.Segment{
		"before it starts":             {Metadata: pinot.Segment{Name: "s", Start: 2000, End: 1000}},
		"before 1970":                  {Metadata: pinot.Segment{Name: "s", Start: -2000, End: 1000}},
		"-5 rows":                      {Metadata: pinot.Segment{Name: "s", Docs: -5}},
		"did you mean DONE?":           {Metadata: pinot.Segment{Name: "s", Status: "DOEN"}},
		"only a realtime table":        {Metadata: pinot.Segment{Name: "s", Status: "in-progress"}},
		"no partition 4":               holding("s", 4),
		"did you mean Server_a_1?":     segment("s", "Server_a"),
		"is a broker and not a server": segment("s", "Broker_e_1"),
	} {
		b.refuses(helix.ErrInvalid, text, b.adds("t_OFFLINE", s))
	}
	require.NoError(t, b.AddResource(t.Context(), "db", "OnlineOffline", helix.FullAuto, admin.WithPartitions(1)))
	b.refuses(helix.ErrInvalid, "neither _OFFLINE nor _REALTIME", func(a *admin.Admin) error {
		return a.DropSegments(t.Context(), "db", "db_0")
	})
}

func TestAddingASegmentAgainChangesOnlyWhatIsGiven(t *testing.T) {
	const table, path = "t_REALTIME", "PROPERTYSTORE/SEGMENTS/t_REALTIME/s"
	b, ctx := withTable(t, pinot.TableConfig{Name: table, Replicas: 2}), t.Context()
	whole := holding("s", 1)
	whole.Metadata.Start, whole.Metadata.End, whole.Metadata.Docs = 1000, 2000, 7
	whole.Metadata.Created, whole.Metadata.Pushed, whole.Metadata.Refreshed = 1, 2, 3
	whole.Metadata.Status = pinot.SegmentInProgress
	require.NoError(t, b.AddSegments(ctx, table, whole))
	states := map[string]string{"Server_a_1": pinot.Consuming, "Server_b_1": helix.Offline}
	require.NoError(t, b.UpdateResource(ctx, table, admin.WithPlacement("s", states)))
	want := b.record(path).Simple
	want["segment.total.docs"] = "9"

	require.NoError(t, b.AddSegments(ctx, table, admin.Segment{Metadata: pinot.Segment{Name: "s", Docs: 9}}))
	require.Equal(t, want, b.record(path).Simple)
	require.Equal(t, states, b.record("IDEALSTATES/" + table).Maps["s"])
}

func TestAPartitionOfAnUpsertOrDedupTableStaysTogether(t *testing.T) {
	const table = "t_REALTIME"
	for _, config := range []pinot.TableConfig{{Upsert: true}, {Dedup: true}} {
		config.Name, config.Replicas = table, 2
		b, ctx := withTable(t, config), t.Context()
		require.NoError(t, b.AddSegments(ctx, table, segment(consumed(0, 0), onAB...)))
		all := []admin.Segment{segment(consumed(0, 1)), segment("up__t__0__20260101T0000Z__x"), holding("plain", 0)}
		for _, s := range all {
			require.NoError(t, b.AddSegments(ctx, table, s))
			require.Equal(t, onAB, b.serversOf(table, s.Metadata.Name), s.Metadata.Name)
		}
		b.refuses(helix.ErrInvalid, "count twice", b.adds(table, segment(consumed(0, 2), onCD...)))
		b.refuses(helix.ErrInvalid, "count twice", b.adds(table, segment("plain", onCD...)))
		b.refuses(helix.ErrInvalid, "count twice",
			b.adds(table, segment(consumed(1, 0), onAB...), segment(consumed(1, 1), onCD...)))
		b.refuses(helix.ErrInvalid, "says which that is", b.adds(table, segment("unknown")))

		batch := []admin.Segment{holding("p", 2), holding("q", 2), holding("r", 2), holding("s", 2)}
		require.NoError(t, b.AddSegments(ctx, table, batch...))
		require.NoError(t, b.AddSegments(ctx, table, segment(consumed(2, 0))))
		for _, name := range []string{"p", "q", "r", "s", consumed(2, 0)} {
			require.Equal(t, onCD, b.serversOf(table, name), name)
		}
		b.refuses(helix.ErrInvalid, "count twice", b.adds(table, holding("p", 0)))

		all = append(all, segment(consumed(0, 0)))
		for i := range all {
			all[i].Servers = onCD
		}
		require.NoError(t, b.AddSegments(ctx, table, all...), "a whole partition can move")
		require.Equal(t, onCD, b.serversOf(table, consumed(0, 0)))
	}
}

func TestASegmentGoesToOneServerOfEachReplicaGroup(t *testing.T) {
	const table = "t_OFFLINE"
	b, ctx := withTable(t, pinot.TableConfig{Name: table, Replicas: 2}), t.Context()
	require.NoError(t, b.SetInstancePartitions(ctx, table, pinot.InstancePartitions{{onAB, onCD}}))
	require.NoError(t, b.AddSegments(ctx, table, segment("s"), segment("u")))
	require.Equal(t, []string{"Server_a_1", "Server_c_1"}, b.serversOf(table, "s"))
	require.Equal(t, []string{"Server_b_1", "Server_d_1"}, b.serversOf(table, "u"))

	partitions := pinot.InstancePartitions{{onAB[:1], onAB[1:]}, {onCD[:1], onCD[1:]}}
	require.NoError(t, b.SetInstancePartitions(ctx, table, partitions))
	require.NoError(t, b.AddSegments(ctx, table, holding("third", 3)))
	require.Equal(t, onCD, b.serversOf(table, "third"))
}

func TestLineageNeitherHidesRowsNorDoublesThem(t *testing.T) {
	const table = "t_OFFLINE"
	b, ctx := withTable(t, pinot.TableConfig{Name: table}), t.Context()
	set := func(id, from, to string, state pinot.LineageState) func(*admin.Admin) error {
		entry := pinot.LineageEntry{From: []string{from}, To: []string{to}, State: state}
		return func(a *admin.Admin) error { return a.SetLineage(ctx, table, id, entry) }
	}
	require.NoError(t, b.AddSegments(ctx, table, segment("old"), segment("other")))
	b.refuses(helix.ErrInvalid, `no segment "odl"`, set("1", "odl", "new", pinot.LineageInProgress))
	_, err := b.DryRun(ctx, set("1", "old", "other", pinot.LineageInProgress))
	require.NoError(t, err, "it ends the doubling of rows by a segment that was added too soon")
	b.refuses(helix.ErrInvalid, "cannot replace itself", set("1", "old", "old", pinot.LineageCompleted))
	b.refuses(helix.ErrInvalid, "did you mean COMPLETED?", set("1", "old", "new", "complete"))

	require.NoError(t, set("1", "old", "new", "in progress")(b.Admin))
	b.refuses(helix.ErrInvalid, `no segment "new"`, set("1", "old", "new", pinot.LineageCompleted))
	b.refuses(helix.ErrInvalid, `replaces segment "old" already`, set("2", "old", "newer", pinot.LineageInProgress))
	require.NoError(t, b.AddSegments(ctx, table, segment("new")))
	require.NoError(t, set("1", "old", "new", pinot.LineageCompleted)(b.Admin))

	require.NoError(t, set("2", "new", "newer", pinot.LineageInProgress)(b.Admin))
	b.refuses(helix.ErrInvalid, `replaces segment "new" already`, set("1", "old", "new", pinot.LineageReverted))
	require.NoError(t, set("2", "new", "newer", pinot.LineageReverted)(b.Admin))
	require.NoError(t, b.DropSegments(ctx, table, "old"))
	b.refuses(helix.ErrInvalid, `no segment "old"`, set("1", "old", "new", pinot.LineageReverted))
	require.NoError(t, set("1", "old", "new", pinot.LineageCompleted)(b.Admin), "it is safe to repeat")
}
