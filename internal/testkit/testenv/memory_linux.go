//go:build !race

package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// cappedTest is the variable that names the test for which a child process was started.
const cappedTest = "STRAND_CAPPED_TEST"

// UnderMemoryCap runs body in a child process whose heap and stacks the kernel holds to limit
// bytes. It must be all that the test or subtest does, since the child runs that again from its start.
// The runtime takes about 100 MiB of the limit for itself, and garbage counts until it is collected.
// The test is skipped under the race detector, and on systems other than Linux.
func UnderMemoryCap(t *testing.T, limit uint64, body func()) {
	t.Helper()
	if os.Getenv(cappedTest) == t.Name() {
		runCapped(t, limit, body)
		return
	}
	output, err := runChild(t, t.Name())
	require.NoError(t, err, "under a cap of %d MiB:\n%.4000s", limit>>20, output)
	require.Contains(t, output, "--- PASS: "+t.Name()+" ")
	t.Log(output)
}

func runCapped(t *testing.T, limit uint64, body func()) {
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: limit, Max: limit}))
	body()
	// Go maps its heap over addresses that it has reserved. Linux lets one such mapping pass
	// the limit, however large it is, and refuses only the next. So ask for one more.
	page, err := syscall.Mmap(-1, 0, os.Getpagesize(), syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	require.NoError(t, err, "out of memory")
	require.NoError(t, syscall.Munmap(page))
}

// runChild runs the named test alone in a new process, and returns what that printed.
func runChild(t *testing.T, name string) (string, error) {
	var levels []string
	for level := range strings.SplitSeq(name, "/") {
		levels = append(levels, "^"+regexp.QuoteMeta(level)+"$")
	}
	child := exec.CommandContext(t.Context(), os.Args[0],
		"-test.v", "-test.run="+strings.Join(levels, "/"), fmt.Sprint("-test.timeout=", 10*Patience))
	// Each thread's stack counts, so the cap would otherwise mean less on a larger machine.
	child.Env = append(os.Environ(), cappedTest+"="+name, "GOMAXPROCS=4")
	output, err := child.CombinedOutput()
	return string(output), err
}
