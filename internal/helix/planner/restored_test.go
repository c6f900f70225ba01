package planner_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/planner"
)

// restore stops every instance, and puts back an entry of db_0 from when they all ran.
func (w *world) restore(dumped holders.Entry) {
	for _, name := range w.cluster.Names {
		w.kill(name)
	}
	dumped.Restored = &holders.Restored{Instances: w.cluster.Names}
	w.holders = holders.Table{"db_0": dumped}
	w.result = nil
	w.testimony = map[string]holders.Testimony{}
}

// rejoin has an instance return with a copy that has reached a token, or with 0 does not say.
func (w *world) rejoin(name string, reached int64) {
	w.join(name)
	w.testimony[name] = holders.Testimony{Reached: holders.Position{Token: reached}}
}

func (w *world) requireAwaitingAll(fallback string, names ...string) {
	w.Helper()
	require.Empty(w, w.pass())
	want := planner.Awaiting{Partition: "db_0", Holders: names, Fallback: fallback, NeedsAll: true}
	require.Equal(w, []planner.Awaiting{want}, w.result.Awaiting())
}

func TestARestoredPartitionGoesOnFromTheLatestCopy(t *testing.T) {
	for _, mode := range []helix.Mode{helix.FullAuto, helix.SemiAuto, helix.Customized} {
		w := held(t)
		dumped := w.holders["db_0"]
		w.join("c")
		w.states["c"]["db_0"] = helix.Master
		switch mode {
		case helix.SemiAuto:
			w.semiAuto([]string{"a", "b"})
		case helix.Customized:
			w.define(mode, func(r *helix.Record) { r.Maps["db_0"] = pairs("a=MASTER b=SLAVE") })
		}
		w.restore(dumped)

		w.rejoin("a", 0)
		w.requireAwaitingAll("a", "b", "c")
		w.rejoin("b", 5)
		w.requireAwaitingAll("b", "c")
		w.rejoin("c", 9)
		require.Equal(t, []string{"c OFFLINE>SLAVE"}, w.pass(), mode)
		require.Equal(t, []string{"c"}, w.current())
		w.converge()
		require.Len(t, w.current(), 2)
	}
}

func TestARestoredEntryStandsIfNoCopySaysOtherwise(t *testing.T) {
	w := held(t)
	w.loseInTurn()
	w.restore(w.holders["db_0"])
	w.rejoin("a", 0)
	w.rejoin("b", 0)
	require.Equal(t, []string{"b OFFLINE>SLAVE"}, w.pass())
}

func TestACopyThatWasStaleInTheDumpDoesNotWinAlone(t *testing.T) {
	w := held(t)
	w.loseInTurn()
	w.restore(w.holders["db_0"])
	w.rejoin("a", 5)
	w.rejoin("b", 0)
	w.requireAwaiting("b", "b")

	w.rejoin("b", 4)
	require.Equal(t, []string{"a OFFLINE>SLAVE"}, w.pass(), "it has been brought up to date since")
}

func TestAPartitionThatWasNewInTheDumpDoesNotStartEmpty(t *testing.T) {
	w := held(t)
	w.join("empty")
	w.restore(holders.Entry{})
	w.join("empty")
	w.requireAwaitingAll("", "a", "b")
	w.rejoin("a", 7)
	w.rejoin("b", 7)
	w.pass()
	require.Equal(t, []string{"a", "b"}, w.current())
}

func TestAcceptingALossEndsTheWaitAfterARestore(t *testing.T) {
	w := held(t)
	w.restore(w.holders["db_0"])
	w.rejoin("b", 5)
	w.requireAwaitingAll("b", "a")
	w.holders["db_0"] = w.holders["db_0"].GoOnFrom("b")
	require.Equal(t, []string{"b OFFLINE>SLAVE"}, w.pass())
}

func TestARestoredPartitionThatLeftItsHoldersWaitsForACopy(t *testing.T) {
	w := held(t)
	w.restore(w.holders["db_0"])
	for _, name := range []string{"a", "b"} {
		clear(w.states[name])
		w.rejoin(name, 0)
	}
	w.requireAwaiting("", "a", "b")

	w.join("new")
	w.states["new"]["db_0"] = helix.Offline
	w.rejoin("new", 9)
	require.Equal(t, []string{"new OFFLINE>SLAVE"}, w.pass())
}
