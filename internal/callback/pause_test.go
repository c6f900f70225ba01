//go:build unix

package callback_test

import (
	"context"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/strand/strand/internal/callback"
)

func TestAPauseOfTheProcessDoesNotUseUpAGrace(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	pause := exec.CommandContext(t.Context(), "sh", "-c",
		"sleep 0.1; kill -STOP $PPID; sleep 3; kill -CONT $PPID; sleep 0.1")
	require.NoError(t, pause.Start())
	err := callback.NewMonitor(zap.NewNop()).Call(ctx, 3*time.Second, "f", func() error {
		cancel()
		return pause.Wait()
	})
	require.NoError(t, err)
}
