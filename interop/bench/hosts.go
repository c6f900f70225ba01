//go:build interop

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// A host is one side's process, which runs participants and controllers whose
// transitions do nothing. Each member has a session of its own.
type host interface {
	join(ctx context.Context, cluster, id string) error
	lead(ctx context.Context, cluster, id string) error
	leave(ctx context.Context, id string) error
	Pause() error
	Resume() error
	Close() error
}

type javaHost struct {
	*java.Peer
	members map[string]java.Member
}

func (h javaHost) join(ctx context.Context, cluster, id string) error {
	p, err := h.Cluster(cluster).StartParticipant(ctx, id)
	h.members[id] = p.Member
	return err
}

func (h javaHost) lead(ctx context.Context, cluster, id string) error {
	c, err := h.Cluster(cluster).StartController(ctx, id)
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

func startStrandHost(ctx context.Context, address string) (*strandHost, error) {
	cmd := child(ctx, "members", address)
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
	_, err = fmt.Fscanln(h.answers, &answer)
	return answer, err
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

func (h *strandHost) Pause() error  { return h.cmd.Process.Signal(syscall.SIGSTOP) }
func (h *strandHost) Resume() error { return h.cmd.Process.Signal(syscall.SIGCONT) }
func (h *strandHost) Close() error  { return errors.Join(h.Resume(), h.orders.Close(), h.cmd.Wait()) }

type component interface {
	Start(context.Context) error
	Close() error
}

// hostMembers obeys a strandHost until its input closes.
func hostMembers(ctx context.Context, address string) error {
	client, err := helix.NewClient(address)
	if err != nil {
		return err
	}
	defer client.Close()
	running := map[string]component{}
	orders := bufio.NewReader(os.Stdin)
	for {
		var verb, cluster, id string
		if _, err := fmt.Fscanln(orders, &verb, &cluster, &id); errors.Is(err, io.EOF) {
			return nil
		}
		answer := 0.0
		switch verb {
		case "leave":
			err = running[id].Close()
			delete(running, id)
		case "heap":
			answer = heapMiB()
		case "idle":
			answer, err = idlePercent(ctx)
		default:
			running[id], err = newComponent(verb, client.Cluster(cluster), id)
			if err == nil {
				err = running[id].Start(ctx)
			}
		}
		if err != nil {
			return err
		}
		fmt.Println(answer)
	}
}

func newComponent(verb string, cluster *helix.Cluster, id string) (component, error) {
	doNothing := func(context.Context, participant.Transition) error { return nil }
	switch verb {
	case "join":
		return participant.New(cluster, id, participant.WithModel("MasterSlave", doNothing))
	case "serve":
		return participant.New(cluster, id, participant.WithModel(pinot.SegmentModel().Name(), doNothing))
	case "track":
		return capability.NewTracker(spectator.New(cluster))
	case "route":
		return routing.New(spectator.New(cluster), routing.WithTables(tableNames()...))
	case "lead":
		return controller.New(cluster, id)
	}
	return nil, fmt.Errorf("unknown order %q", verb)
}
