package participant

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/warmup"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/participant/internal/session"
)

// A CustomizedState is a state of the application's own for one replica, such as
// how far it has ingested. It outlives sessions. The controller gathers the types
// that the cluster names into customized views.
type CustomizedState struct {
	Type, Resource, Partition string
	// State is the new state. Empty removes the partition's entry.
	State string
	// Fields are stored beside the state, over those from earlier calls.
	Fields map[string]string
}

// SetCustomizedState stores a customized state. Concurrent calls for one resource
// share a write. Unless the participant is joined, the error is a
// [helix.ErrNotReady].
func (p *Participant) SetCustomizedState(ctx context.Context, s CustomizedState) error {
	if err := p.setCustomizedState(ctx, s); err != nil {
		return fmt.Errorf("set customized state %s of %s: %w", s.Type, s.Partition, err)
	}
	return nil
}

func (p *Participant) setCustomizedState(ctx context.Context, s CustomizedState) error {
	if s.Partition == "" || s.Type == warmup.Name {
		return fmt.Errorf("%w: the partition is empty or the type is reserved", helix.ErrInvalid)
	}
	t, err := p.joined()
	if err != nil {
		return err
	}
	s.Fields = maps.Clone(s.Fields)
	path := layout.CustomizedStates(p.id).Child(s.Type, s.Resource)
	// Tried alone first, so that bad content fails no other call in its group.
	trial := helix.NewRecord(s.Resource)
	s.apply(trial, time.Now())
	if _, err := p.cluster.Codec().Encode(t.session.Abs(path), trial); err != nil {
		return err
	}
	return p.customized.store(ctx, t.session.Store, path, s)
}

func (s CustomizedState) apply(r *helix.Record, now time.Time) {
	if s.State == "" {
		delete(r.Maps, s.Partition)
		return
	}
	previous := r.Maps[s.Partition][field.CurrentState]
	if previous != "" && previous != s.State {
		r.SetEntry(s.Partition, field.PreviousState, previous)
	}
	r.SetEntry(s.Partition, field.StartTime, message.Millis(now))
	maps.Copy(r.Maps[s.Partition], s.Fields)
	r.SetEntry(s.Partition, field.CurrentState, s.State)
}

// customizedStates groups the writes of customized states. Whoever has the turn
// writes for all who wait on the same record.
type customizedStates struct {
	// turn is a lock that can be waited for under a context. It is held through a
	// write, and is taken before mu.
	turn chan struct{}

	mu      sync.Mutex
	waiting map[helix.Path]map[*pendingState]bool // It holds no empty set.
}

// A pendingState is a state whose caller is waiting.
type pendingState struct {
	state CustomizedState
	// stored is closed, by the holder of the turn, once the state is stored.
	stored chan struct{}
}

func newCustomizedStates() *customizedStates {
	return &customizedStates{turn: make(chan struct{}, 1), waiting: map[helix.Path]map[*pendingState]bool{}}
}

func (c *customizedStates) store(ctx context.Context, store *helix.Store, path helix.Path, s CustomizedState) error {
	own := &pendingState{state: s, stored: make(chan struct{})}
	c.add(path, own)
	defer c.remove(path, own)

	select {
	case <-own.stored:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	}
	group := c.waitingOn(path)
	if !group[own] {
		return nil // The last holder of the turn stored it.
	}
	err := writeCustomizedStates(ctx, store, path, group)
	if len(group) > 1 && session.IsAny(err, helix.ErrTooLarge, zkconn.ErrQuota) {
		group = map[*pendingState]bool{own: true} // It may be another's that does not fit.
		err = writeCustomizedStates(ctx, store, path, group)
	}
	if err != nil {
		return err // The others try for themselves.
	}
	for pending := range group {
		c.remove(path, pending)
		close(pending.stored)
	}
	return nil
}

func (c *customizedStates) add(path helix.Path, pending *pendingState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting[path] == nil {
		c.waiting[path] = map[*pendingState]bool{}
	}
	c.waiting[path][pending] = true
}

func (c *customizedStates) remove(path helix.Path, pending *pendingState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.waiting[path], pending)
	if len(c.waiting[path]) == 0 {
		delete(c.waiting, path)
	}
}

func (c *customizedStates) waitingOn(path helix.Path) map[*pendingState]bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.waiting[path])
}

// errNoPartitionLeft stops the write of a record that is to be deleted in its place.
var errNoPartitionLeft = errors.New("no partition is left")

func writeCustomizedStates(
	ctx context.Context, store *helix.Store, path helix.Path, group map[*pendingState]bool,
) error {
	now := time.Now()
	err := store.Upsert(ctx, path, func(record *helix.Record) error {
		for pending := range group {
			pending.state.apply(record, now)
		}
		if len(record.Maps) == 0 {
			return errNoPartitionLeft
		}
		return nil
	})
	if errors.Is(err, errNoPartitionLeft) {
		return store.Delete(ctx, path)
	}
	return err
}

// ReportHealth stores a health report under its ID, in place of the last of that
// name. Unless the participant is joined, the error is a [helix.ErrNotReady].
func (p *Participant) ReportHealth(ctx context.Context, report *helix.Record) error {
	if err := p.reportHealth(ctx, report); err != nil {
		return fmt.Errorf("report health %s: %w", report.ID, err)
	}
	return nil
}

func (p *Participant) reportHealth(ctx context.Context, report *helix.Record) error {
	t, err := p.joined()
	if err != nil {
		return err
	}
	return t.session.Store.Upsert(ctx, layout.HealthReports(p.id).Child(report.ID), func(r *helix.Record) error {
		*r = *report.Clone()
		return nil
	})
}
