//go:build !race

package testenv

import (
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestUnderMemoryCap(t *testing.T) {
	const limit = 256 << 20
	allocate := func(count, size int) {
		held := make([][]byte, count)
		for i := range held {
			held[i] = make([]byte, size)
		}
		runtime.KeepAlive(held)
	}
	t.Run("within", func(t *testing.T) {
		UnderMemoryCap(t, limit, func() { allocate(64, 1<<20) })
	})
	for name, count := range map[string]int{"beyond at once": 1, "beyond by steps": 512} {
		t.Run(name, func(t *testing.T) {
			if os.Getenv(cappedTest) != "" {
				UnderMemoryCap(t, limit, func() { allocate(count, 2*limit/count) })
				return
			}
			output, err := runChild(t, t.Name())
			require.Error(t, err)
			require.Regexp(t, "out of memory|cannot allocate memory", output)
		})
	}
}
