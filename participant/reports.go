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
	"github.com/strand/strand/internal/helix/warmup"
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
	if _, err := t.own.Codec().Encode(t.abs(path), trial); err != nil {
		return err
	}
	return p.reports.store(ctx, t.store, path, s)
}

func (s CustomizedState) apply(r *helix.Record, now time.Time) {
	if s.State == "" {
		delete(r.Maps, s.Partition)
		return
	}
	if previous := r.Maps[s.Partition][currentStateField]; previous != "" && previous != s.State {
		r.SetEntry(s.Partition, "PREVIOUS_STATE", previous)
	}
	r.SetEntry(s.Partition, "START_TIME", message.Millis(now))
	maps.Copy(r.Maps[s.Partition], s.Fields)
	r.SetEntry(s.Partition, currentStateField, s.State)
}

// reports groups the writes of customized states. Whoever has the turn writes
// for all who wait on the same record.
type reports struct {
	turn chan struct{}

	mu      sync.Mutex
	waiting map[helix.Path]map[*report]bool
}

type report struct {
	state CustomizedState
	done  chan error
}

func (rs *reports) store(ctx context.Context, store *helix.Store, path helix.Path, s CustomizedState) error {
	own := &report{state: s, done: make(chan error, 1)}
	rs.mu.Lock()
	if rs.waiting[path] == nil {
		rs.waiting[path] = map[*report]bool{}
	}
	rs.waiting[path][own] = true
	rs.mu.Unlock()
	defer rs.withdraw(path, own)

	select {
	case err := <-own.done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case rs.turn <- struct{}{}:
		defer func() { <-rs.turn }()
	}
	if len(own.done) > 0 {
		return <-own.done
	}
	rs.mu.Lock()
	group := maps.Clone(rs.waiting[path])
	rs.mu.Unlock()
	err := writeReports(ctx, store, path, group)
	if err == nil { // After a failure the others try for themselves.
		for r := range group {
			rs.withdraw(path, r)
			r.done <- nil
		}
	}
	return err
}

func (rs *reports) withdraw(path helix.Path, r *report) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if delete(rs.waiting[path], r); len(rs.waiting[path]) == 0 {
		delete(rs.waiting, path)
	}
}

func writeReports(ctx context.Context, store *helix.Store, path helix.Path, group map[*report]bool) error {
	errEmpty, now := errors.New("no partition is left"), time.Now()
	err := store.Upsert(ctx, path, func(record *helix.Record) error {
		for r := range group {
			r.state.apply(record, now)
		}
		if len(record.Maps) == 0 {
			return errEmpty
		}
		return nil
	})
	if errors.Is(err, errEmpty) {
		return store.Delete(ctx, path)
	}
	return err
}

// ReportHealth stores a health report under its ID, in place of the last of that
// name. Unless the participant is joined, the error is a [helix.ErrNotReady].
func (p *Participant) ReportHealth(ctx context.Context, report *helix.Record) error {
	t, err := p.joined()
	if err == nil {
		err = t.store.Upsert(ctx, layout.HealthReports(p.id).Child(report.ID), func(r *helix.Record) error {
			*r = *report.Clone()
			return nil
		})
	}
	if err != nil {
		return fmt.Errorf("report health %s: %w", report.ID, err)
	}
	return nil
}
