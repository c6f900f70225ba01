//go:build interop

package java

import (
	"bytes"
	"context"
	"fmt"
	"net"
)

// Run runs a main class of the Maven project to its end, and returns what it
// printed on standard output.
func Run(ctx context.Context, class string, args []string, opts ...Option) ([]byte, error) {
	var stdout bytes.Buffer
	var stderr tail
	p, err := startProcess(ctx, newOptions(opts), &stdout, &stderr, class, args...)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, p.Kill)
	defer stop()
	<-p.exited.Done()
	if !p.cmd.ProcessState.Success() {
		return nil, fmt.Errorf("%w\n%s", context.Cause(p.exited), stderr.String())
	}
	return stdout.Bytes(), nil
}

// FreeAddress returns a loopback address for a server that will be restarted on it.
func FreeAddress() (string, error) {
	port, err := freePort()
	return net.JoinHostPort(loopback, port), err
}
