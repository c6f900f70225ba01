package executor

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/strand/strand/helix"
)

// takes returns a handler that ignores its context, and succeeds after a time.
func takes(d time.Duration) func(context.Context, string, string) error {
	return func(context.Context, string, string) error {
		time.Sleep(d)
		return nil
	}
}

func TestLongLoadAndSlowStopAreNotStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		w.handler = takes(24*time.Hour + grace - time.Second)
		w.QueueTransition(w.order("OFFLINE", "SLAVE", "a"))
		w.expect("run a OFFLINE-SLAVE")
		time.Sleep(24 * time.Hour)
		w.CancelTransition(w.order("OFFLINE", "SLAVE", "a"))
		time.Sleep(grace)
		w.expect("delete m2", "store a SLAVE", "delete m1")
	})
}

func TestTransitionBehindAStuckWarmUpFailsWithoutItsHandler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		w.hold("a", helix.Slave)
		w.handler = takes(time.Hour)
		w.QueueWarmUp(w.order("", "MASTER", "a"))
		w.expect("store a WARMING 0", "run a warm-up")
		w.QueueTransition(w.order("SLAVE", "MASTER", "a"))
		w.expect()
		time.Sleep(grace)
		reason := ErrOccupied.Error()
		w.expect("delete m1", "store a ERROR "+reason, "delete m2: "+reason)

		w.QueueTransition(w.order("ERROR", "OFFLINE", "a"))
		w.CancelTransition(w.order("ERROR", "OFFLINE", "a"))
		w.expect("delete m4")
		time.Sleep(time.Hour)
		w.expect("delete m3: " + reason)
		w.QueueTransition(w.order("ERROR", "OFFLINE", "a"))
		w.expect("run a ERROR-OFFLINE")
		time.Sleep(time.Hour)
		w.expect("store a OFFLINE", "delete m5")
	})
}

func TestRunningHasTheReplicaThatAMessageNames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		w.handler = takes(time.Second)
		m := w.order("", "")
		m.Partition = "a"
		w.QueueMessage(m)
		w.QueueTransition(w.order("OFFLINE", "SLAVE", "a", "queued"))
		w.Dispatch()
		synctest.Wait()
		w.endSession(helix.ErrClosed)
		assert.Len(t, w.Running(), 1)
		assert.Len(t, w.Running()[key("a")], 2)
		w.Wait()
		assert.Empty(t, w.Running())
	})
}

func TestRecoverSettlesAResetWhoseSignalAnEarlierSessionTook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		w.hold("a", helix.Slave)
		w.cfg.Resets.Begin(w.cfg.Replicas.Keys())
		w.cfg.Resets.Finished().Clear()
		go func() { _ = w.Recover(t.Context()) }()
		synctest.Wait()
		assert.Zero(t, w.cfg.Resets.Owed())
	})
}
