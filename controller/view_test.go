package controller

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/znrecord"
)

// justWritten returns a MasterSlave view with masters on a and slaves on b, after an edit.
func justWritten(partitions int, now time.Time, edit func(*helix.Record)) *view {
	record := helix.NewRecord("db")
	for i := range partitions {
		record.Maps[fmt.Sprint("db_", i)] = map[string]string{"a": helix.Master, "b": helix.Slave}
	}
	v := &view{keptRecord: keptRecord{Encoder: znrecord.NewEncoder(core.Codec{}, "/db", "db")}, written: now}
	v.follow(helix.NewView(record), inOneNode)
	v.update(contentOf(record))

	edit(record)
	c := contentOf(record)
	c.mayWait = rules.NewServing(nil, helix.MasterSlave()).MayShowLate
	v.update(c)
	return v
}

func setting(partition, instance, state string) func(*helix.Record) {
	return func(r *helix.Record) { r.SetEntry(partition, instance, state) }
}

func TestWhichChangesOfAViewWait(t *testing.T) {
	const large = rules.LargeResource
	now := time.Now()
	for name, test := range map[string]struct {
		partitions int
		edit       func(*helix.Record)
		waits      bool
	}{
		"a new slave":                 {large, setting("db_0", "c", helix.Slave), true},
		"a new slave in a small view": {large - 1, setting("db_0", "c", helix.Slave), false},
		"a new master":                {large, setting("db_new", "c", helix.Master), false},
		"a demotion":                  {large, setting("db_0", "a", helix.Slave), false},
		"a slave that stops":          {large, setting("db_0", "b", helix.Offline), false},
		"a slave that fails":          {large, setting("db_0", "b", helix.Error), false},
		"a slave that is lost":        {large, func(r *helix.Record) { delete(r.Maps["db_0"], "b") }, false},
		"a partition that goes":       {large, func(r *helix.Record) { delete(r.Maps, "db_0") }, false},
		"a field":                     {large, func(r *helix.Record) { r.Simple["REPLICAS"] = "3" }, false},
	} {
		v := justWritten(test.partitions, now, test.edit)
		require.False(t, v.upToDate(), name)
		require.Equal(t, test.waits, v.due().After(now), name)
	}
}

func TestAViewStopsWaitingWhenAReplicaIsToldToStop(t *testing.T) {
	now := time.Now()
	v := justWritten(rules.LargeResource, now, setting("db_0", "c", helix.Slave))
	leader := &term{waiting: map[string]*view{"db": v}, shared: planner.Cluster{Now: now}}

	leader.hurryViews([]planner.Send{{Resource: "db", Hop: helix.Hop{From: helix.Offline, To: helix.Slave}}})
	require.Empty(t, leader.dueViews())
	require.Equal(t, now.Add(rules.ViewPause(rules.LargeResource)), leader.nextDeadline())

	leader.hurryViews([]planner.Send{{Resource: "db", Hop: helix.Hop{From: helix.Slave, To: helix.Offline}}})
	require.Len(t, leader.dueViews(), 1)
}

func TestAPauseLeavesNoViewWaiting(t *testing.T) {
	now := time.Now()
	v := justWritten(rules.LargeResource, now, setting("db_0", "c", helix.Slave))
	leader := &term{waiting: map[string]*view{"db": v}, shared: planner.Cluster{Now: now}, paused: true}
	require.Len(t, leader.dueViews(), 1)
	require.Empty(t, leader.waiting)
}

func TestAViewIsRewrittenIfItsLastWriteDoesNotShow(t *testing.T) {
	now := time.Now()
	v := justWritten(rules.LargeResource, now, setting("db_0", "a", helix.Slave))
	v.MarkStored()
	v.follow(v.stored, inOneNode)
	require.False(t, v.inStep, "later writes would be of other buckets only, and the old master would stay")
}
