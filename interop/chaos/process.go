//go:build interop

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/interop/chaos/node"
	"github.com/strand/strand/interop/internal/java"
)

// A process is anything that the rig can strike.
type process interface {
	// start launches it, and returns without waiting for ZooKeeper.
	start(context.Context) error
	Kill()
	Pause() error
	Resume() error
	expire(context.Context) error
	// links are its ways to ZooKeeper; for a member of the ensemble, to the others.
	links() []*helixtest.Proxy
}

type wiring []*helixtest.Proxy

func (w wiring) links() []*helixtest.Proxy { return w }

func (w wiring) connect() string {
	var addrs []string
	for _, proxy := range w {
		addrs = append(addrs, proxy.Addr())
	}
	return strings.Join(addrs, ",")
}

// A goProcess is this program, run as a node.
type goProcess struct {
	wiring
	config node.Config
	cmd    *exec.Cmd
	exited chan struct{}
}

func (p *goProcess) start(context.Context) error {
	config, err := json.Marshal(p.config)
	if err != nil {
		return err
	}
	stderr, err := os.OpenFile(p.config.Log+".log", os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	defer stderr.Close()
	cmd := exec.Command(os.Args[0], "-node", string(config))
	cmd.Stderr = stderr
	// The open pipe tells the child that we live. If it is paused when we die, the
	// kernel hangs up on its orphaned group.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := cmd.StdinPipe(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // Its state is read once exited is closed.
		close(exited)
	}()
	p.cmd = cmd
	p.exited = exited
	return nil
}

func (p *goProcess) Pause() error  { return p.cmd.Process.Signal(syscall.SIGSTOP) }
func (p *goProcess) Resume() error { return p.cmd.Process.Signal(syscall.SIGCONT) }

func (p *goProcess) Kill() {
	if p.cmd != nil {
		_ = p.cmd.Process.Kill() // It fails only if the process is gone.
		<-p.exited
	}
}

// terminate stops the process politely.
func (p *goProcess) terminate(ctx context.Context) error {
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	select {
	case <-p.exited:
	case <-ctx.Done():
		return ctx.Err()
	}
	if !p.cmd.ProcessState.Success() {
		return fmt.Errorf("%s left with %v", p.config.Log, p.cmd.ProcessState)
	}
	return nil
}

func (p *goProcess) expire(ctx context.Context) error {
	_, err := p.get(ctx, "/expire")
	return err
}

func (p *goProcess) get(ctx context.Context, path string) (v node.View, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.config.Control+path, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	err = json.NewDecoder(resp.Body).Decode(&v)
	return v, err
}

// A javaController is a JVM with Java Helix's controller.
type javaController struct {
	wiring
	*java.Peer
	cluster    string
	controller java.Controller
	// connecting ends once the controller has stood for election, which it cannot
	// while ZooKeeper is away.
	connecting chan error
}

func (j *javaController) start(ctx context.Context) error {
	peer, err := java.StartPeer(ctx, j.connect())
	if err != nil {
		return err
	}
	j.Peer = peer
	j.connecting = make(chan error, 1)
	go func() {
		var err error
		timeout := java.WithSessionTimeout(node.SessionTimeout)
		j.controller, err = peer.Cluster(j.cluster).StartController(ctx, "java-controller", timeout)
		j.connecting <- err
	}()
	return nil
}

func (j *javaController) awaitConnected() error {
	if j.connecting == nil {
		return nil
	}
	err := <-j.connecting
	j.connecting = nil
	return err
}

func (j *javaController) Kill() {
	if j.Peer != nil {
		_ = errors.Join(j.Close(), j.awaitConnected())
	}
}

func (j *javaController) expire(ctx context.Context) error {
	// Another mishap may have taken ZooKeeper away, and then this one does not happen.
	ctx, cancel := context.WithTimeout(ctx, node.SessionTimeout)
	defer cancel()
	_ = j.controller.ExpireSession(ctx)
	return nil
}
