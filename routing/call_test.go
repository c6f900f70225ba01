package routing_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/routing"
)

var errRefused = errors.New("refused")

// db writes a converged MasterSlave resource with one partition.
func (f *fixture) db(replicas string, fields ...string) {
	f.put("STATEMODELDEFS/MasterSlave", helix.MasterSlave().Record())
	f.external("db", placement{"db_0": replicas})
	f.ideal("db", placement{"db_0": replicas}, append(fields, "STATE_MODEL_DEF_REF=MasterSlave")...)
}

// move changes db's external view, and returns once the router has seen that.
func (r router) move(f *fixture, replicas string) {
	f.external("db", placement{"db_0": replicas})
	require.NoError(r.t, r.Sync(r.t.Context()))
}

// call returns the host that answered.
func (r router) call(ctx context.Context, state string, send func(context.Context, string) error) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return routing.Call(ctx, r.ClusterRouter, "db", "key", state,
		func(ctx context.Context, s routing.Server) (string, error) { return s.Host, send(ctx, s.Host) })
}

func accept(context.Context, string) error { return nil }

func TestCallFollowsAHandOff(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.db("a:MASTER b:SLAVE")
	r := f.router()
	var asked []string
	host, err := r.call(t.Context(), helix.Master, func(_ context.Context, host string) error {
		asked = append(asked, host)
		if len(asked) == 3 {
			r.move(f, "a:SLAVE b:MASTER")
		}
		if host == "a" {
			return errRefused
		}
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, "b", host)
	assert.Equal(t, []string{"a", "a", "a", "b"}, asked)
}

func TestCallWaitsForAHolder(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.db("a:SLAVE b:SLAVE")
	r := f.router()
	require.Empty(t, r.holders("db", "db_0", helix.Master))
	answered := make(chan string)
	go func() {
		host, err := r.call(t.Context(), helix.Master, accept)
		assert.NoError(t, err)
		answered <- host
	}()

	short, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := r.call(short, helix.Master, accept)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	assert.ErrorIs(t, err, routing.ErrSegmentUnavailable)
	assert.ErrorContains(t, err, "no server has db_0 in state MASTER")

	r.move(f, "a:SLAVE b:MASTER")
	assert.Equal(t, "b", <-answered)
}

func TestCallLeavesAHungServerOnlyForANewHolder(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.db("a:MASTER b:SLAVE")
	r := f.router()
	host, err := r.call(t.Context(), helix.Master, func(ctx context.Context, host string) error {
		if host == "b" {
			return nil
		}
		r.move(f, "a:MASTER b:OFFLINE")
		r.move(f, "b:SLAVE")
		assert.NoError(t, ctx.Err(), "nobody else could answer yet")
		r.move(f, "b:MASTER")
		<-ctx.Done()
		return ctx.Err()
	})
	require.NoError(t, err)
	assert.Equal(t, "b", host)
}

func TestCallKeepsAnAnswerThatComesAfterTheMove(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.db("a:MASTER b:SLAVE")
	r := f.router()
	host, err := r.call(t.Context(), helix.Master, func(ctx context.Context, _ string) error {
		r.move(f, "a:SLAVE b:MASTER")
		<-ctx.Done()
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, "a", host)
}

func TestCallTriesEachHolderBeforeAnyAgain(t *testing.T) {
	f := newFixture(t, "a", "b", "c")
	f.db("a:MASTER b:SLAVE c:SLAVE")
	var asked []string
	_, err := f.router().call(t.Context(), routing.AnyState, func(_ context.Context, host string) error {
		asked = append(asked, host)
		if len(asked) < 6 {
			return errRefused
		}
		return nil
	})
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"a", "b", "c"}, asked[:3])
	assert.ElementsMatch(t, []string{"a", "b", "c"}, asked[3:])
}

func TestCallsSpreadOverHoldersAndShunOneThatFailed(t *testing.T) {
	f := newFixture(t, "a", "b", "c")
	f.db("a:SLAVE b:SLAVE c:SLAVE")
	r := f.router(routing.WithEjection(time.Hour, time.Hour))
	asked := map[string]int{}
	for range 200 {
		_, err := r.call(t.Context(), helix.Slave, func(_ context.Context, host string) error {
			asked[host]++
			if host == "a" {
				return errRefused
			}
			return nil
		})
		require.NoError(t, err)
	}
	assert.Equal(t, 1, asked["a"])
	assert.Positive(t, asked["b"])
	assert.Positive(t, asked["c"])
}

func TestCallBacksOffAndReportsTheLastCause(t *testing.T) {
	f := newFixture(t, "a")
	f.db("a:MASTER")
	r := f.router(routing.WithHooks(routing.Hooks{
		Ejected: func(_, instance string, _ bool) { t.Errorf("the sole holder %s was ejected", instance) },
	}))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	attempts := 0
	began := time.Now()
	_, err := r.call(ctx, helix.Master, func(ctx context.Context, _ string) error {
		attempts++
		if attempts < 8 {
			return errRefused
		}
		cancel()
		return ctx.Err()
	})
	assert.ErrorIs(t, err, context.Canceled)
	assert.ErrorIs(t, err, errRefused)
	assert.ErrorContains(t, err, "db_0 on "+id("a"))
	assert.Greater(t, time.Since(began), 70*time.Millisecond, "the least that seven pauses add up to")
}

func TestCallStopsOnAbort(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.db("a:SLAVE b:SLAVE")
	attempts := 0
	host, err := f.router().call(t.Context(), helix.Slave, func(context.Context, string) error {
		attempts++
		return routing.Abort(errRefused)
	})
	assert.ErrorIs(t, err, errRefused)
	assert.Empty(t, host)
	assert.Equal(t, 1, attempts)
}

func TestCallDoesNotWaitForWhatOnlyAnOperatorCanMend(t *testing.T) {
	f := newFixture(t, "a")
	r := f.router()
	refusal := func(state string) error {
		_, err := r.call(t.Context(), state, accept)
		require.NotErrorIs(t, err, context.DeadlineExceeded)
		return err
	}
	assert.ErrorIs(t, refusal(helix.Master), routing.ErrNoTable)

	f.db("a:MASTER")
	assert.NoError(t, refusal(helix.Master), "a resource that was just added is found")
	assert.ErrorIs(t, refusal("master"), helix.ErrInvalid)
	assert.ErrorIs(t, refusal(""), helix.ErrInvalid)

	f.db("a:MASTER", "HELIX_ENABLED=false")
	assert.ErrorIs(t, refusal(helix.Slave), routing.ErrTableDisabled)
}

func TestCallEndsWhenTheRouterCloses(t *testing.T) {
	f := newFixture(t, "a")
	f.db("a:MASTER")
	r := f.router()
	_, err := r.call(t.Context(), helix.Master, func(context.Context, string) error {
		assert.NoError(t, r.Close())
		return errRefused
	})
	assert.ErrorIs(t, err, helix.ErrClosed)
	assert.ErrorIs(t, err, errRefused)
}
