//go:build interop

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/interop/internal/java"
)

// What the store prints once it has joined, and when it is sent a whole log.
const (
	joinedLine = "serving on"
	copyLine   = "receiving the log from its start"
)

// A node is one instance of the store, over all its runs.
type node struct {
	id, data, output string
	command          []string
	link             *helixtest.Proxy // Its way to ZooKeeper.

	joinsBefore int           // How many of its earlier runs joined.
	cmd         *exec.Cmd     // Nil while the rig has it down.
	exited      chan struct{} // Closed once cmd.ProcessState is set.
	// crashes describes each run that ended unasked, or with an error when told to leave.
	crashes []string
}

func (r *rig) newNode() (*node, error) {
	address, err := java.FreeAddress()
	if err != nil {
		return nil, err
	}
	link, err := helixtest.StartProxy(r.zookeeper)
	if err != nil {
		return nil, err
	}
	id := strings.Replace(address, ":", "_", 1)
	n := &node{id: id, data: filepath.Join(r.dir, id), output: filepath.Join(r.dir, id+".out"), link: link}
	n.command = []string{
		r.program, "-zk", link.Addr(), "-cluster", r.admin.Cluster().Name(),
		"-listen", address, "-data", n.data, "-session-timeout", sessionTimeout.String(),
	}
	return n, nil
}

// start returns without waiting for the node to join.
func (n *node) start() error {
	output, err := os.OpenFile(n.output, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := exec.Command(n.command[0], n.command[1:]...)
	cmd.Stdout = output
	cmd.Stderr = output
	n.joinsBefore = len(n.printed(joinedLine))
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // Its state is read once exited is closed.
		close(exited)
	}()
	n.cmd = cmd
	n.exited = exited
	return nil
}

// joined reports whether this run has gone live. A live node may be its predecessor's.
func (n *node) joined() bool { return len(n.printed(joinedLine)) > n.joinsBefore }

// printed returns the lines of all the node's runs that contain a text. An output that
// cannot be read has none, and then the node never counts as joined.
func (n *node) printed(text string) []string {
	output, _ := os.ReadFile(n.output)
	var lines []string
	for line := range strings.Lines(string(output)) {
		if strings.Contains(line, text) {
			lines = append(lines, n.id+": "+strings.TrimSpace(line))
		}
	}
	return lines
}

func (n *node) signal(s syscall.Signal) error { return n.cmd.Process.Signal(s) }

// kill ends some nodes at one moment, and returns when they are gone.
func kill(nodes ...*node) {
	for _, n := range nodes {
		if n.cmd != nil {
			_ = n.signal(syscall.SIGKILL) // It fails only if the process is gone, which shows below.
		}
	}
	for _, n := range nodes {
		if n.cmd != nil {
			<-n.exited
			killed := n.cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
			n.noteExit(killed)
		}
	}
}

// terminate stops the node politely.
func (n *node) terminate(ctx context.Context) error {
	if err := n.signal(syscall.SIGTERM); err != nil {
		return err
	}
	select {
	case <-n.exited:
		n.noteExit(n.cmd.ProcessState.Success())
		return nil
	case <-ctx.Done():
		return errors.Join(fmt.Errorf("%s did not leave", n.id), ctx.Err())
	}
}

func (n *node) noteExit(asExpected bool) {
	if !asExpected {
		n.crashes = append(n.crashes, fmt.Sprintf("%s ended with %v: see %s", n.id, n.cmd.ProcessState, n.output))
	}
	n.cmd = nil
}
