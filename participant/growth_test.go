package participant_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/participant"
)

func TestCustomizedStateThatDoesNotFitFailsAlone(t *testing.T) {
	r := newRig(t, helix.WithMaxRecordSize(4000))
	p := r.start()
	set := func(partition string, size int) error {
		return p.SetCustomizedState(t.Context(), participant.CustomizedState{
			Type: "push", Resource: "db", Partition: partition, State: "DONE",
			Fields: map[string]string{"note": noise(size)},
		})
	}
	require.NoError(t, set("db_0", 3500))
	var callers sync.WaitGroup
	for _, partition := range numbered("small", 5) {
		callers.Go(func() {
			for range 10 {
				assert.NoError(t, set(partition, 10))
			}
		})
		callers.Go(func() {
			for range 10 {
				assert.ErrorIs(t, set("large"+partition, 3500), helix.ErrTooLarge)
			}
		})
	}
	callers.Wait()

	assert.ErrorIs(t, p.ReportHealth(t.Context(), with(helix.NewRecord("disk"), "log", noise(9000))), helix.ErrTooLarge)
	assert.NoError(t, p.ReportHealth(t.Context(), helix.NewRecord("disk")))
}

func TestSendRefusesAQueueThatNobodyEmpties(t *testing.T) {
	r := newRig(t)
	p := r.start()
	const theirs = "/demo/INSTANCES/a/MESSAGES"
	r.Intercept(func(req helixtest.Request) error {
		if req.Op == helixtest.OpChildren && req.Path == theirs {
			return errDisk
		}
		return nil
	})
	r.startAs("a")
	for i := range 10_000 {
		r.Put(fmt.Sprint(theirs, "/", i), nil)
	}
	r.startAs("b")
	sent, err := p.Send(t.Context(), participant.Criteria{}, participant.Message{})
	assert.ErrorIs(t, err, helix.ErrTooLarge)
	assert.ErrorContains(t, err, theirs)
	assert.Equal(t, 1, sent)
	assert.Len(t, r.Children(theirs), 10_000)
}

func TestHandOffThatDoesNotFitStillTurnsRoutersAway(t *testing.T) {
	r, p := newLeader(t, "")
	long := "db_" + noise(2000)
	r.edit("/demo/IDEALSTATES/db", func(ideal *helix.Record) { ideal.Lists[long] = []string{id, "a"} })
	r.edit("/demo/EXTERNALVIEW/db", func(view *helix.Record) { view.SetEntry(long, "a", "SLAVE") })
	r.edit("/demo/INSTANCES/a/CURRENTSTATES/abc/db", func(s *helix.Record) { s.Maps[long] = s.Maps["db_0"] })
	r.walk(long, "OFFLINE", "SLAVE", "MASTER")
	stored, _ := r.Get(configPath)
	require.NoError(t, r.SetQuota(configPath, helixtest.Quota{Bytes: len(stored) + 1000}))
	err := p.Leave(t.Context(), func(context.Context) error {
		assert.NotEmpty(t, r.record(configPath).Simple["shutdownInProgress"])
		return nil
	})
	assert.ErrorContains(t, err, "hand off")
	assert.NotContains(t, err.Error(), "not serving")
}

func TestHungLoadsLeaveWorkersForAnotherResource(t *testing.T) {
	r := newRig(t)
	r.start()
	hung := numbered("big", 50)
	defer r.hold(hung...)()
	var loads []*helix.Record
	for _, partition := range hung {
		loads = append(loads, r.transition(partition, "OFFLINE", "SLAVE"))
	}
	r.together(loads...)
	r.await("the loads", func() bool { return len(r.log()) >= 27 })
	r.walk("db_0", "OFFLINE", "SLAVE")
}
