//go:build interop

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/strand/strand/examples/dataservice/client"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/interop/chaos/store/history"
)

const (
	callers   = 8
	thinkTime = 20 * time.Millisecond
	// Callers contend for these. Each other key is written once, so its loss cannot be
	// hidden by a later write.
	hotKeys = 16

	// During faults a caller soon gives up, so that the partitions that work are still
	// written to, and some writes have no known outcome.
	briefDeadline = 700 * time.Millisecond
	// A write during a rolling restart has failed if it takes longer than this.
	fullDeadline = 5 * time.Second
)

// A load is the store's callers, and the record of their calls.
type load struct {
	store *client.Client
	began time.Time

	mu       sync.Mutex
	deadline time.Duration
	ops      []history.Op
}

func (l *load) now() time.Duration { return time.Since(l.began) }

// setDeadline returns the time from which calls have it.
func (l *load) setDeadline(d time.Duration) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.deadline = d
	return l.now()
}

// start runs the callers until stop is called, which waits for their last calls.
func (l *load) start(ctx context.Context, seed uint64) (stop func()) {
	running, cancel := context.WithCancel(ctx)
	var group sync.WaitGroup
	for caller := range callers {
		random := rand.New(rand.NewPCG(seed, uint64(caller)+1))
		group.Go(func() {
			for n := 0; concur.Sleep(running, thinkTime) == nil; n++ {
				l.call(ctx, draw(random, fmt.Sprintf("%d-%d", caller, n)))
			}
		})
	}
	return func() {
		cancel()
		group.Wait()
	}
}

func draw(random *rand.Rand, unique string) history.Op {
	hot := fmt.Sprint("hot-", random.IntN(hotKeys))
	switch random.IntN(3) {
	case 0:
		return history.Op{Put: true, Key: "once-" + unique, Value: unique}
	case 1:
		return history.Op{Put: true, Key: hot, Value: unique}
	default:
		return history.Op{Key: hot}
	}
}

// call makes a call, records it, and reports whether it was answered.
func (l *load) call(ctx context.Context, op history.Op) bool {
	l.mu.Lock()
	op.Call = l.now()
	ctx, cancel := context.WithTimeout(ctx, l.deadline)
	l.mu.Unlock()
	defer cancel()

	var err error
	if op.Put {
		err = l.store.Put(ctx, op.Key, []byte(op.Value))
	} else {
		var value []byte
		value, err = l.store.Get(ctx, op.Key)
		op.Value = string(value)
	}
	op.Return = l.now()
	absent := !op.Put && errors.Is(err, client.ErrNoKey)
	if err != nil && !absent {
		op.Err = err.Error()
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.ops = append(l.ops, op)
	return op.Err == ""
}

// reachEveryPartition has each master answer once. Only then does it send its followers
// the first entry of its log, which would else pass for a copy in the first episode.
func (l *load) reachEveryPartition(ctx context.Context) error {
	reached := map[int]bool{}
	for i := 0; len(reached) < client.Partitions; i++ {
		key := fmt.Sprint("first-", i)
		partition := client.PartitionOf(key)
		if reached[partition] {
			continue
		}
		if !l.call(ctx, history.Op{Key: key}) {
			return fmt.Errorf("partition %d does not answer", partition)
		}
		reached[partition] = true
	}
	return nil
}

// readBack reads each key whose put ended after a time. It gives up on a partition
// that does not answer.
func (l *load) readBack(ctx context.Context, since time.Duration) {
	keys := map[string]bool{}
	for _, op := range l.recorded() {
		if op.Put && op.Return >= since {
			keys[op.Key] = true
		}
	}
	var group sync.WaitGroup
	for partition := range client.Partitions {
		group.Go(func() {
			for _, key := range slices.Sorted(maps.Keys(keys)) {
				if client.PartitionOf(key) == partition && !l.call(ctx, history.Op{Key: key}) {
					return
				}
			}
		})
	}
	group.Wait()
}

func (l *load) recorded() []history.Op {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.ops)
}
