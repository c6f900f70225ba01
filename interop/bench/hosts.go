//go:build interop

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"syscall"

	"github.com/strand/strand/interop/internal/java"
)

// A host is one side's process, which runs participants and controllers whose
// transitions do nothing. Each member has a session of its own.
type host interface {
	join(ctx context.Context, cluster, id string) error
	lead(ctx context.Context, cluster, id string) error
	leave(ctx context.Context, id string) error
	PID() int
	Pause() error
	Resume() error
	Close() error
}

type javaHost struct {
	*java.Peer
	members map[string]java.Member
	leading []java.MemberOption // A controller's options.
}

func startJavaHost(ctx context.Context, address string, leading ...java.MemberOption) (javaHost, error) {
	peer, err := java.StartPeer(ctx, address, jvm...)
	return javaHost{Peer: peer, members: map[string]java.Member{}, leading: leading}, err
}

func (h javaHost) join(ctx context.Context, cluster, id string) error {
	p, err := h.Cluster(cluster).StartParticipant(ctx, id)
	h.members[id] = p.Member
	return err
}

func (h javaHost) lead(ctx context.Context, cluster, id string) error {
	c, err := h.Cluster(cluster).StartController(ctx, id, h.leading...)
	h.members[id] = c.Member
	return err
}

func (h javaHost) leave(ctx context.Context, id string) error { return h.members[id].Leave(ctx) }

// A strandHost talks to hostMembers in a child process.
type strandHost struct {
	cmd     *exec.Cmd
	orders  io.WriteCloser
	answers *bufio.Reader
}

// startStrandHost starts a process with the default settings, but for the options
// named: [largeRecords] or [rebuildable].
func startStrandHost(ctx context.Context, address string, options ...string) (*strandHost, error) {
	cmd := child(ctx, "members", append([]string{address}, options...)...)
	orders, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &strandHost{cmd: cmd, orders: orders, answers: bufio.NewReader(answers)}, cmd.Start()
}

func (h *strandHost) ask(verb, cluster, id string) (answer float64, err error) {
	if _, err := fmt.Fprintln(h.orders, verb, cluster, id); err != nil {
		return 0, err
	}
	if _, err := fmt.Fscanln(h.answers, &answer); err != nil {
		return 0, fmt.Errorf("%s %s %s: %w", verb, cluster, id, err)
	}
	return answer, nil
}

func (h *strandHost) tell(verb, cluster, id string) error {
	_, err := h.ask(verb, cluster, id)
	return err
}

func (h *strandHost) join(_ context.Context, cluster, id string) error {
	return h.tell("join", cluster, id)
}

func (h *strandHost) lead(_ context.Context, cluster, id string) error {
	return h.tell("lead", cluster, id)
}

func (h *strandHost) leave(_ context.Context, id string) error { return h.tell("leave", "-", id) }

func (h *strandHost) PID() int      { return h.cmd.Process.Pid }
func (h *strandHost) Pause() error  { return h.cmd.Process.Signal(syscall.SIGSTOP) }
func (h *strandHost) Resume() error { return h.cmd.Process.Signal(syscall.SIGCONT) }
func (h *strandHost) Close() error  { return errors.Join(h.Resume(), h.orders.Close(), h.cmd.Wait()) }
