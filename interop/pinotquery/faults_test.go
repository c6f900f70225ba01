//go:build interop

package pinotquery_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/interop/internal/pinotdata"
)

func TestCommittingSegmentsChangesNoAnswer(t *testing.T) {
	ask := askerOf(startBroker(t, rig.East).URL)
	t.Run("realtime", func(t *testing.T) {
		t.Parallel()
		commitNewRows(t, ask)
	})
	t.Run("upsert", func(t *testing.T) {
		t.Parallel()
		commitRevisions(t, ask)
	})
}

func commitNewRows(t *testing.T, ask asker) {
	const table, batches, batchRows = pinotdata.Growing, 5, 100
	first := pinotdata.Rows(pinotdata.East, table)[0].ID()
	next := number(t, "SELECT count(*) FROM "+table) + first
	// Rows from next on may or may not have arrived, but none may ever be there twice.
	noDuplicates := probe{sql: "SELECT id, count(*) FROM " + table + " GROUP BY id HAVING count(*) > 1"}
	// The function makes a server scan. It otherwise answers from a consuming segment's dictionary, which
	// runs ahead of the rows.
	arrived := func() probe {
		count := strconv.Itoa(next - first)
		sql := fmt.Sprintf("SELECT count(*), distinctcount(id) FROM %s WHERE abs(id) < %d", table, next)
		return probe{sql: sql, want: count + " " + count}
	}

	before := countSegments(t, table)
	traffic := startTraffic(t, ask, noDuplicates, arrived())
	for range batches {
		var rows []pinotdata.Row
		for range batchRows {
			rows = append(rows, pinotdata.NewRow(next, 0, pinotdata.FirstDay))
			next++
		}
		require.NoError(t, rig.East.Publish(table, rows))
		require.NoError(t, rig.East.AwaitAnswer(patience(t), arrived().sql, arrived().want))
		countSegments(t, table)
		traffic.send(noDuplicates, arrived())
		traffic.awaitRound()
	}
	require.GreaterOrEqual(t, countSegments(t, table)-before, 6, "commits")
	traffic.finish()
}

// commitRevisions repeats each row's other values, so the answers stay the same while every row moves
// from segment to segment.
func commitRevisions(t *testing.T, ask asker) {
	const table, revisions = pinotdata.Rewritten, 5
	latest := number(t, "SELECT rev FROM "+table+" ORDER BY rev DESC LIMIT 1")
	before := countSegments(t, table)
	traffic := startTraffic(t, ask, probesOf(t, rig.East, table)...)
	for range revisions {
		latest++
		var rows []pinotdata.Row
		for _, row := range pinotdata.Rows(pinotdata.East, table) {
			row = maps.Clone(row)
			row["rev"] = latest
			rows = append(rows, row)
		}
		require.NoError(t, rig.East.Publish(table, rows))
		arrived := fmt.Sprintf("SELECT count(*) FROM %s WHERE rev = %d", table, latest)
		require.NoError(t, rig.East.AwaitAnswer(patience(t), arrived, strconv.Itoa(len(rows))))
		traffic.awaitRound()
	}
	require.GreaterOrEqual(t, countSegments(t, table)-before, 6, "commits")
	traffic.finish()
}

func TestKillingAServerChangesNoAnswer(t *testing.T) {
	requireOwnRig(t)
	ask := askerOf(startBroker(t, rig.East).URL)
	everyKind := probesOf(t, rig.East, pinotdata.Queried...)
	offline := probesOf(t, rig.East, pinotdata.Plain, pinotdata.Parted, pinotdata.Logical)

	traffic := startTraffic(t, ask, everyKind...)
	require.NoError(t, rig.East.KillServer(patience(t)))
	traffic.awaitRound()

	// This server serves as soon as it joins, when its consuming segments have yet to catch up. No broker
	// can tell that, so only offline tables have one right answer meanwhile.
	traffic.send(offline...)
	require.NoError(t, rig.East.RestartServer(patience(t)))
	awaitStillTables(t)
	// The broker has ejected the server, and tries it again only after a pause that doubles.
	waiting := patience(t)
	for ask.whole(t, offline[0].sql).NumServersQueried < 2 {
		require.NoError(t, concur.Sleep(waiting, 100*time.Millisecond), "the server is never used again")
	}
	traffic.send(everyKind...)
	traffic.finish()
}

func TestRestartingTheJavaBrokerChangesNoAnswer(t *testing.T) {
	requireOwnRig(t)
	ask := askerOf(startBroker(t, rig.East).URL)
	require.NotEmpty(t, ask.whole(t, needsJava).ForwardedTo)

	traffic := startTraffic(t, ask, probesOf(t, rig.East, pinotdata.Queried...)...)
	require.NoError(t, rig.East.KillBroker(patience(t)))
	orphan, err := ask(t.Context(), needsJava)
	require.NoError(t, rig.East.RestartBroker(patience(t)))
	awaitStillTables(t)
	traffic.finish()

	require.NoError(t, err)
	require.Nil(t, orphan.ResultTable, "with no Java broker: %s", orphan.Body)
	require.NotEmpty(t, orphan.Exceptions)
	require.NoError(t, java.Poll(patience(t), func() error {
		reply, err := ask(t.Context(), needsJava)
		if err == nil && (reply.PartialResult || reply.ForwardedTo == "") {
			return fmt.Errorf("forwarding has not resumed: %s", reply.Body)
		}
		return err
	}))
}

func requireOwnRig(t *testing.T) {
	t.Helper()
	if rig.Attached() {
		t.Skip("another process runs the JVMs")
	}
}

// awaitStillTables waits until east is whole again.
func awaitStillTables(t *testing.T) {
	t.Helper()
	still := slices.DeleteFunc(slices.Clone(pinotdata.Tables(pinotdata.East)), func(table pinotdata.Table) bool {
		return table.Name == pinotdata.Growing
	})
	require.NoError(t, rig.East.AwaitLoaded(patience(t), still...))
	countSegments(t, pinotdata.Growing)
}

// number is the Java broker's answer to a query of one integer.
func number(t *testing.T, sql string) int {
	t.Helper()
	n, err := strconv.Atoi(askerOf(rig.East.Broker).whole(t, sql).Text())
	require.NoError(t, err)
	return n
}

// countSegments waits until a realtime table's replicas are in place.
func countSegments(t *testing.T, table string) int {
	t.Helper()
	view, err := rig.East.AwaitConverged(patience(t), table)
	require.NoError(t, err)
	return len(view["REALTIME"])
}
