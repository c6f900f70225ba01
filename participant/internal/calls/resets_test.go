package calls_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/callback"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/participant/internal/calls"
	"github.com/strand/strand/participant/internal/replica"
)

const (
	grace    = 10 * time.Second
	replicas = 100
	workers  = 4
)

// beginResets resets a table of masters.
func beginResets(tell func(replica.Entry)) (*calls.Resets, *replica.Table) {
	model := rules.NewModel(helix.MasterSlave())
	table := new(replica.Table)
	for i := range replicas {
		key := replica.Key{Resource: "db", Partition: fmt.Sprint("db_", i)}
		table.Put(key, replica.Replica{Model: &model, State: helix.Master})
	}
	resets := calls.NewResets(calls.NewRunner(callback.NewMonitor(zap.NewNop()), grace), table, workers, tell)
	resets.Begin(table.Keys())
	return resets, table
}

func states(table *replica.Table) map[string]int {
	counts := map[string]int{}
	for _, r := range table.All() {
		counts[r.State]++
	}
	return counts
}

func TestSlowResetsAreAllWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const each = 3*grace - time.Second
		began := time.Now()
		resets, table := beginResets(func(replica.Entry) { time.Sleep(each) })
		resets.Wait()
		assert.Equal(t, replicas/workers*each, time.Since(began))
		assert.Equal(t, map[string]int{helix.Offline: replicas}, states(table))
		assert.Zero(t, resets.Owed())
	})
}

func TestOneResetThatHangsCostsTheOthersNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		var told atomic.Int64
		resets, table := beginResets(func(replica.Entry) {
			if told.Add(1) == 1 {
				<-release
				return
			}
			time.Sleep(grace)
		})
		resets.Wait()
		assert.Equal(t, map[string]int{helix.Offline: replicas - 1, helix.Error: 1}, states(table))
	})
}

func TestWaitIsBoundedWhenEveryResetHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		var told atomic.Int64
		began := time.Now()
		resets, table := beginResets(func(replica.Entry) {
			told.Add(1)
			<-release
		})
		resets.Wait()
		resets.Begin(table.Keys()) // Another session is lost.
		resets.Wait()
		assert.Equal(t, 4*grace, time.Since(began))
		assert.Equal(t, map[string]int{helix.Error: replicas}, states(table))

		close(release)
		synctest.Wait()
		assert.Len(t, resets.Settle(), replicas)
		assert.Equal(t, map[string]int{helix.Offline: replicas}, states(table))
		assert.EqualValues(t, replicas, told.Load())
	})
}

func TestNoResetBeginsAfterClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		var told atomic.Int64
		resets, _ := beginResets(func(replica.Entry) {
			told.Add(1)
			<-release
		})
		resets.Wait()
		resets.Close()
		before := told.Load()
		close(release)
		synctest.Wait()
		assert.Equal(t, before, told.Load())
	})
}
