package controller

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
)

func TestAHookThatIsAlwaysSlowDoesNotEndEveryTerm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHooks(zap.NewNop(), []Hooks{{Pass: func(Pass) { time.Sleep(10 * time.Second) }}})
		ctx, cancel := context.WithTimeout(t.Context(), 25*time.Minute)
		defer cancel()
		terms := 0
		for ; ctx.Err() == nil; terms++ {
			h.pass(Pass{}) // Each term begins with one.
			_ = h.awaitStuck(ctx)
		}
		time.Sleep(time.Minute)
		require.Equal(t, 2, terms)
	})
}
