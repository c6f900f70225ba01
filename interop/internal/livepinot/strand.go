//go:build interop

package livepinot

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/strand/strand/interop/internal/java"
)

// BuildStrand compiles the strand command into a folder, and returns its path.
func BuildStrand(ctx context.Context, dir string) (string, error) {
	program := filepath.Join(dir, "strand")
	build := exec.CommandContext(ctx, "go", "build", "-o", program, "github.com/strand/strand/cmd/strand")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build strand: %w\n%s", err, output)
	}
	return program, nil
}

// Flags point the strand command at the cluster.
func (c *Cluster) Flags() []string { return []string{"--zk", c.ZooKeeper, "--cluster", c.Name} }

// A Strand is a running strand broker.
type Strand struct {
	URL string

	cmd    *exec.Cmd
	stop   context.CancelFunc
	stderr bytes.Buffer
}

// StartStrand runs the broker command of a program on a free port, and returns once it is ready. The
// broker gets SIGTERM when ctx ends.
func (c *Cluster) StartStrand(ctx context.Context, program string, flags ...string) (*Strand, error) {
	address, err := java.FreeAddress()
	if err != nil {
		return nil, err
	}
	s := &Strand{URL: "http://" + address}
	ctx, s.stop = context.WithCancel(ctx)
	args := slices.Concat([]string{"broker", "--listen", address}, c.Flags(), flags)
	s.cmd = exec.CommandContext(ctx, program, args...)
	s.cmd.Cancel = func() error { return s.cmd.Process.Signal(syscall.SIGTERM) }
	s.cmd.WaitDelay = time.Minute
	s.cmd.Stderr = &s.stderr
	stdout, err := s.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	if !strings.HasPrefix(line, "ready") {
		return nil, errors.Join(fmt.Errorf("strand broker printed %q, and not that it is ready", line), s.Close())
	}
	return s, nil
}

// PID is the broker's process id.
func (s *Strand) PID() int { return s.cmd.Process.Pid }

// Close sends SIGTERM and waits. It fails unless the broker exits with status 0. It is safe to repeat.
func (s *Strand) Close() error {
	s.stop()
	_ = s.cmd.Wait() // After a signal it reports the context's error, whatever the status.
	if !s.cmd.ProcessState.Success() {
		return fmt.Errorf("strand broker ended with %v:\n%s", s.cmd.ProcessState, s.Stderr())
	}
	return nil
}

// Stderr is the broker's log. Call it only after Close.
func (s *Strand) Stderr() string { return s.stderr.String() }
