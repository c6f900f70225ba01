//go:build interop

package java

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"

	"github.com/strand/strand/internal/concur"
)

// A process is one run of a JVM.
type process struct {
	cmd   *exec.Cmd
	stdin io.Writer
	// exited ends once the process is gone, with the reason as its cause.
	exited context.Context
}

// startProcess runs a main class of the Maven project. The class must exit
// when its standard input closes, so that it cannot outlive this program.
func startProcess(
	ctx context.Context, o options, stdout, stderr io.Writer, class string, args ...string,
) (*process, error) {
	classPath, err := build(ctx, o.project)
	if err != nil {
		return nil, err
	}
	common := []string{
		"-cp", classPath,
		"-Djava.net.preferIPv4Stack=true",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=" + cmp.Or(os.Getenv("INTEROP_LOG"), "off"),
		"-Dorg.slf4j.simpleLogger.showDateTime=true",
	}
	mainClass := []string{"strand.interop." + class}
	cmd := exec.Command("java", slices.Concat(o.jvmFlags, common, o.properties, mainClass, args)...)
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	// A paused JVM cannot see its input close, but the kernel hangs up on a
	// stopped process group that loses its parent.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	exited, exit := context.WithCancelCause(context.Background())
	go func() {
		err := cmd.Wait()
		if err == nil {
			err = errors.New("exit status 0")
		}
		exit(fmt.Errorf("%s exited: %w", class, err))
	}()
	return &process{cmd: cmd, stdin: stdin, exited: exited}, nil
}

// PID is the process id.
func (p *process) PID() int { return p.cmd.Process.Pid }

// Pause freezes the process, as a long garbage collection would.
func (p *process) Pause() error { return p.cmd.Process.Signal(syscall.SIGSTOP) }

// Resume undoes Pause.
func (p *process) Resume() error { return p.cmd.Process.Signal(syscall.SIGCONT) }

// Kill ends the process as a crash would, and returns when it is gone. It is
// safe to repeat.
func (p *process) Kill() {
	_ = p.cmd.Process.Kill() // It fails only when the process is gone already.
	<-p.exited.Done()
}

// whileRunning derives a context that also ends when the process does.
func (p *process) whileRunning(ctx context.Context) (context.Context, context.CancelFunc) {
	return concur.Within(ctx, p.exited)
}

const tailSize = 256 << 10

// A tail keeps the last tailSize bytes written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	t.data = t.data[max(0, len(t.data)-tailSize):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data)
}
