//go:build interop

package java

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const loopback = "127.0.0.1"

// A ZooKeeper is a real ZooKeeper server, alone or in an [Ensemble]. It grants
// session timeouts from 400 ms to two minutes. Restart and Close must not run
// at the same time as its other methods.
type ZooKeeper struct {
	*process
	options options
	dir     string
	port    string
	stderr  tail
}

// StartZooKeeper starts a standalone server and returns once it serves.
func StartZooKeeper(ctx context.Context, opts ...Option) (*ZooKeeper, error) {
	z, err := launchZooKeeper(ctx, newOptions(opts), 1, nil)
	if err != nil {
		return nil, err
	}
	if err := z.AwaitServing(ctx); err != nil {
		return nil, errors.Join(err, z.Close())
	}
	return z, nil
}

// launchZooKeeper starts a server on empty data. The zoo.cfg entries in members
// list its ensemble, if it has one.
func launchZooKeeper(ctx context.Context, o options, id int, members map[string]string) (*ZooKeeper, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "strand-zookeeper-")
	if err != nil {
		return nil, err
	}
	z := &ZooKeeper{options: o, dir: dir, port: port}
	err = z.writeConfig(id, members)
	if err == nil {
		err = z.launch(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return z, nil
}

func (z *ZooKeeper) writeConfig(id int, members map[string]string) error {
	config := map[string]string{
		"dataDir":                z.dir,
		"clientPortAddress":      loopback,
		"clientPort":             z.port,
		"tickTime":               "200",
		"initLimit":              "100",
		"syncLimit":              "25",
		"maxSessionTimeout":      "120000",
		"maxClientCnxns":         "0",
		"admin.enableServer":     "false",
		"4lw.commands.whitelist": "srvr,mntr,cons,wchs",
		"preAllocSize":           "4096",
		"forceSync":              "no", // The page cache outlives a killed process.
	}
	maps.Copy(config, members)
	maps.Copy(config, z.options.zooConfig)
	var text []byte
	for key, value := range config {
		text = fmt.Appendf(text, "%s=%s\n", key, value)
	}
	return errors.Join(
		os.WriteFile(filepath.Join(z.dir, "zoo.cfg"), text, 0o644),
		os.WriteFile(filepath.Join(z.dir, "myid"), []byte(strconv.Itoa(id)), 0o644),
	)
}

func (z *ZooKeeper) launch(ctx context.Context) error {
	p, err := startProcess(ctx, z.options, &z.stderr, &z.stderr, "ZooKeeperMain", filepath.Join(z.dir, "zoo.cfg"))
	if err == nil {
		z.process = p
	}
	return err
}

// Addr is the host:port for clients. It stays the same across restarts.
func (z *ZooKeeper) Addr() string { return net.JoinHostPort(loopback, z.port) }

// Stderr is the end of what the server has printed, over all its runs.
func (z *ZooKeeper) Stderr() string { return z.stderr.String() }

// Relaunch kills the server if it runs and starts it on the same data and port.
// It does not wait, since a member of an ensemble serves only in a quorum.
func (z *ZooKeeper) Relaunch(ctx context.Context) error {
	z.Kill()
	return z.launch(ctx)
}

// Restart is Relaunch, then AwaitServing. Sessions survive it.
func (z *ZooKeeper) Restart(ctx context.Context) error {
	if err := z.Relaunch(ctx); err != nil {
		return err
	}
	return z.AwaitServing(ctx)
}

// Wipe is Restart on empty data, as after the loss of the server's disk.
func (z *ZooKeeper) Wipe(ctx context.Context) error {
	z.Kill()
	if err := os.RemoveAll(filepath.Join(z.dir, "version-2")); err != nil {
		return err
	}
	return z.Restart(ctx)
}

// AwaitServing returns once the server accepts sessions.
func (z *ZooKeeper) AwaitServing(ctx context.Context) error {
	ctx, cancel := z.whileRunning(ctx)
	defer cancel()
	err := Poll(ctx, func() error {
		_, err := z.Mode(ctx)
		return err
	})
	if err != nil {
		return fmt.Errorf("await ZooKeeper at %s: %w\n%s", z.Addr(), err, z.Stderr())
	}
	return nil
}

// Close kills the server and removes its data. It is safe to repeat.
func (z *ZooKeeper) Close() error {
	z.Kill()
	return os.RemoveAll(z.dir)
}

// Mode is "standalone", "leader" or "follower". It fails unless the server serves.
func (z *ZooKeeper) Mode(ctx context.Context) (string, error) {
	fields, err := z.fields(ctx, "srvr", ": ")
	return fields["Mode"], err
}

// Metrics is the answer to mntr, with keys such as zk_packets_received and
// zk_watch_count. Asking counts as one packet received.
func (z *ZooKeeper) Metrics(ctx context.Context) (map[string]string, error) {
	return z.fields(ctx, "mntr", "\t")
}

func (z *ZooKeeper) fields(ctx context.Context, command, separator string) (map[string]string, error) {
	answer, err := z.Command(ctx, command)
	if err != nil {
		return nil, err
	}
	fields := map[string]string{}
	for line := range strings.Lines(answer) {
		if key, value, ok := strings.Cut(line, separator); ok {
			fields[key] = strings.TrimSpace(value)
		}
	}
	if len(fields) == 0 {
		return nil, fmt.Errorf("%s at %s answered %q", command, z.Addr(), answer)
	}
	return fields, nil
}

// Command sends a four-letter command: srvr, mntr, cons or wchs. It gives up
// after five seconds, since a paused server accepts connections and never answers.
func (z *ZooKeeper) Command(ctx context.Context, command string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", z.Addr())
	if err != nil {
		return "", err
	}
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stop()
	if _, err := io.WriteString(conn, command); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(conn)
	return string(answer), err
}
