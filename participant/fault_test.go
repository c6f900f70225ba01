package participant_test

import (
	"context"
	"io/fs"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/restore"
	"github.com/strand/strand/participant"
)

// A bomb panics whenever it is printed, with a value that does the same.
type bomb struct{}

func (b bomb) Error() string { panic(b) }

// faults are the ways in which a callback can fail without returning a proper error.
var faults = map[string]func() error{
	"typed nil":      func() error { return (*fs.PathError)(nil) },
	"bad error":      func() error { return bomb{} },
	"panic":          func() error { panic(struct{}{}) },
	"panic with nil": func() error { panic((*fs.PathError)(nil)) },
	"bad panic":      func() error { panic(bomb{}) },
	"Goexit": func() error {
		runtime.Goexit()
		return nil
	},
}

func TestFaultsOfCallbacksAreErrors(t *testing.T) {
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			handler := func(context.Context, participant.Message) (map[string]string, error) { return nil, fault() }
			p := r.start(
				participant.WithMessageHandler(participant.UserMessage, handler),
				participant.WithReset(func(participant.Replica) { _ = fault() }))
			r.on("db_0", func(context.Context, participant.Transition) error { return fault() })
			r.walk("db_0", "OFFLINE", "SLAVE")
			assert.Equal(t, "ERROR", r.stored("db_0"))
			assert.NotEmpty(t, r.record(r.statePath("db")).Maps["db_0"]["INFO"])
			r.run(r.message(participant.UserMessage))

			r.expire()
			r.awaitJoins(p, 2)
			assert.Equal(t, "OFFLINE", r.stored("db_0"))

			assert.ErrorContains(t, p.Leave(t.Context(), func(context.Context) error { return fault() }), "drain")
			assert.False(t, r.exists(livePath))
		})
	}
}

func TestConfigEditThatFailsOrHangsFailsOnlyThatJoin(t *testing.T) {
	r := newRig(t)
	block, release := r.gate()
	script := make(chan func() error, len(faults)+1)
	edit := participant.WithConfig(func(config *helix.Record) error {
		defer func() { config.Simple["edited"] = "true" }()
		select {
		case fault := <-script:
			return fault()
		default:
			return nil
		}
	})
	p := r.build(id, impatient, edit)
	for name, fault := range faults {
		script <- fault
		assert.Error(t, p.Start(t.Context()), name)
	}
	require.NoError(t, p.Start(t.Context()))

	script <- func() error {
		block()
		return nil
	}
	r.expire()
	r.awaitJoins(p, 2)
	assert.ErrorIs(t, p.Status().Err, helix.ErrStuck)
	release()
	r.awaitUnstuck(p)
	assert.Equal(t, "true", r.record(configPath).Simple["edited"])
}

func TestInventoryThatFailsOrHangsFailsOnlyThatJoin(t *testing.T) {
	r := newRig(t)
	restored := with(helix.NewRecord("restored"), "FORMAT_VERSION", "1", "TOKEN_OFFSET", "0")
	r.put("/demo/"+string(restore.Path), restored)
	script := make(chan func() error, 1)
	p := r.build(id, impatient, participant.WithInventory(func(context.Context) ([]participant.Copy, error) {
		return nil, (<-script)()
	}))
	for name, fault := range faults {
		script <- fault
		assert.ErrorContains(t, p.Start(t.Context()), "take the inventory", name)
	}

	block, release := r.gate()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	script <- func() error {
		cancel()
		block()
		return nil
	}
	assert.ErrorIs(t, p.Start(ctx), helix.ErrStuck)
	assert.ErrorIs(t, p.Status().Err, helix.ErrStuck)
	release()
	r.awaitUnstuck(p)
	script <- func() error { return nil }
	require.NoError(t, p.Start(t.Context()))
}
