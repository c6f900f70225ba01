package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/examples/dataservice/client"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/spectator"
)

// asProgram makes the test binary the program, so that a test can kill it.
const asProgram = "DATASERVICE_PROGRAM"

const patience = time.Minute

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	nextPort.Store(uint32(os.Getpid()) * 100) // Apart from those of other runs.
	goleak.VerifyTestMain(m)
}

// A store is some processes on one ZooKeeper, and what has been written to them.
type store struct {
	*testing.T
	ctx     context.Context
	zk      string
	admin   *admin.Admin
	client  *client.Client
	nodes   []*process
	written int
}

type process struct {
	*exec.Cmd
	data, address, id string
	stderr            strings.Builder // Of all its runs. Read it only while it is down.
}

func newStore(t *testing.T, nodes int) *store {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	t.Cleanup(cancel)
	s := &store{T: t, ctx: ctx, zk: helixtest.NewServer(t).Addr()}
	zookeeper, err := helix.NewClient(s.zk)
	require.NoError(t, err)
	t.Cleanup(func() { zookeeper.Close() })
	s.admin = admin.New(zookeeper.Cluster("dataservice"))
	for range nodes {
		p := &process{data: t.TempDir()}
		s.nodes = append(s.nodes, p)
		s.start(p)
	}
	s.converge()
	s.client, err = client.Open(ctx, s.admin.Cluster())
	require.NoError(t, err)
	t.Cleanup(func() { s.client.Close() })
	return s
}

func (s *store) command(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], append([]string{"-zk", s.zk, "-session-timeout", "2s"}, args...)...)
	cmd.Env = append(os.Environ(), asProgram+"=1", "GORACE=atexit_sleep_ms=0")
	return cmd
}

func (s *store) start(p *process) {
	if p.Cmd == nil {
		p.address = freeAddress(s.T)
		p.id = strings.Replace(p.address, ":", "_", 1)
		s.Cleanup(func() {
			p.kill()
			assert.NotContains(s, p.stderr.String(), "DATA RACE")
			if s.Failed() {
				s.Logf("%s:\n%s", p.id, &p.stderr)
			}
		})
	}
	p.Cmd = s.command("-data", p.data, "-listen", p.address)
	p.Stderr = &p.stderr
	stdout, err := p.StdoutPipe()
	require.NoError(s, err)
	require.NoError(s, p.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(s, err)
	require.Equal(s, "serving on http://"+p.address+"\n", line)
}

func (p *process) kill() {
	_ = p.Process.Kill() // It may be down already.
	_ = p.Wait()
}

// powerCut returns once ZooKeeper knows of it.
func (s *store) powerCut() {
	for _, p := range s.nodes {
		require.NoError(s, p.Process.Kill())
	}
	for _, p := range s.nodes {
		p.kill()
	}
	require.EventuallyWithT(s, func(t *assert.CollectT) {
		assert.Empty(t, s.read(t).LiveInstances().Names())
	}, patience, 20*time.Millisecond)
}

func (s *store) read(t require.TestingT) *spectator.Snapshot {
	snap, err := spectator.New(s.admin.Cluster()).Read(s.ctx,
		spectator.LiveInstances(), spectator.Replicas(spectator.FromExternalViews()))
	require.NoError(t, err)
	return snap
}

// split returns the nodes that hold kv_0, and the others.
func (s *store) split() (holders, others []*process) {
	states := maps.Collect(s.read(s).Replicas(spectator.FromExternalViews()).Replicas(resource, "kv_0"))
	for _, p := range s.nodes {
		if states[p.id] != "" {
			holders = append(holders, p)
		} else {
			others = append(others, p)
		}
	}
	require.Len(s, holders, replicas)
	return holders, others
}

func (s *store) converge() { require.NoError(s, s.admin.WaitConverged(s.ctx)) }

func (s *store) writeNext() error {
	key := fmt.Sprint("key", s.written)
	err := s.client.Put(s.ctx, key, []byte("of "+key))
	if err == nil {
		s.written++
	}
	return err
}

// write is sure to reach every partition.
func (s *store) write() {
	reached := map[int]bool{}
	for len(reached) < partitions {
		reached[client.PartitionOf(fmt.Sprint("key", s.written))] = true
		require.NoError(s, s.writeNext())
	}
}

func (s *store) readAll() {
	for i := range s.written {
		key := fmt.Sprint("key", i)
		value, err := s.client.Get(s.ctx, key)
		require.NoError(s, err, key)
		require.Equal(s, "of "+key, string(value))
	}
}

// requireNoEmptyCopy fails if kv_0 denies a key. It may answer, or wait.
func (s *store) requireNoEmptyCopy() {
	key := "key0"
	for i := 1; client.PartitionOf(key) != 0; i++ {
		key = fmt.Sprint("key", i)
	}
	ctx, cancel := context.WithTimeout(s.ctx, time.Second)
	defer cancel()
	value, err := s.client.Get(ctx, key)
	if err == nil {
		require.Equal(s, "of "+key, string(value))
		return
	}
	require.ErrorIs(s, err, context.DeadlineExceeded)
}

func TestPowerCutAndStaggeredReturn(t *testing.T) {
	s := newStore(t, 5)
	s.write()
	holders, others := s.split()
	s.powerCut()
	for _, p := range others {
		s.start(p)
	}
	s.requireNoEmptyCopy()
	for _, p := range holders {
		s.start(p)
	}
	s.write()
	s.converge()
	s.readAll()
}

func TestDisablingHalfOfTheNodes(t *testing.T) {
	s := newStore(t, 6)
	s.write()
	holders, _ := s.split()
	for _, p := range holders {
		require.NoError(t, s.admin.Allowing(admin.Outage).DisableInstance(s.ctx, p.id, "test"))
	}
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		states := maps.Collect(s.read(t).Replicas(spectator.FromExternalViews()).Replicas(resource, "kv_0"))
		for _, p := range holders {
			assert.NotContains(t, []string{helix.Master, helix.Slave}, states[p.id])
		}
	}, patience, 20*time.Millisecond)
	s.requireNoEmptyCopy()
	for _, p := range holders {
		require.NoError(t, s.admin.EnableInstance(s.ctx, p.id))
	}
	s.converge()
	s.readAll()
}

func TestAWipedNodeThatReturnsFirstIsRefilled(t *testing.T) {
	s := newStore(t, 3)
	s.write()
	s.powerCut()
	wiped, rest := s.nodes[0], s.nodes[1:]
	require.NoError(t, os.RemoveAll(wiped.data))
	s.start(wiped)
	s.requireNoEmptyCopy()
	for _, p := range rest {
		s.start(p)
	}
	s.converge()
	s.write()

	for _, p := range rest {
		p.kill()
	}
	s.readAll()
}

func TestARollingRestartFailsNoWriteAndCopiesNothing(t *testing.T) {
	s := newStore(t, 4)
	s.write()
	writing, stop := context.WithCancel(s.ctx)
	var writer errgroup.Group
	writer.Go(func() error {
		for sleep(writing, 5*time.Millisecond) == nil {
			if err := s.writeNext(); err != nil {
				return err
			}
		}
		return nil
	})
	defer func() { _ = writer.Wait() }()
	defer stop()

	before := s.logs()
	for _, p := range s.nodes {
		require.Eventually(t, func() bool {
			verdict, err := s.admin.CanStop(s.ctx, 0, p.id)
			return err == nil && verdict.Safe()
		}, patience, 20*time.Millisecond)
		require.NoError(t, p.Process.Signal(syscall.SIGTERM))
		require.NoError(t, p.Wait())
		p.stderr.Reset()
		require.NoError(t, s.client.Put(s.ctx, "while down", []byte(p.id)))
		s.start(p)
		s.converge()
	}
	stop()
	require.NoError(t, writer.Wait())
	s.readAll()
	assert.Equal(t, before, s.logs())
	for _, p := range s.nodes {
		p.kill()
		assert.NotContains(t, p.stderr.String(), "from its start")
	}
}

func (s *store) logs() (paths []string) {
	for _, p := range s.nodes {
		found, err := filepath.Glob(filepath.Join(p.data, "*", p.id, "*.log"))
		require.NoError(s, err)
		paths = slices.Concat(paths, found)
	}
	require.Len(s, paths, partitions*replicas)
	return paths
}

func TestCommandsAndPlainHTTP(t *testing.T) {
	s := newStore(t, 2)
	require.NoError(t, s.command("put", "a/../b c", "world").Run())
	out, err := s.command("get", "a/../b c").Output()
	require.NoError(t, err)
	assert.Equal(t, "world\n", string(out))
	out, err = s.command("get", "absent").CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(out), "no such key")
	require.NoError(t, s.client.Put(s.ctx, "..", nil))
	assert.ErrorContains(t, s.client.Put(s.ctx, "large", make([]byte, maxValue+1)), "at most")
	assert.ErrorContains(t, s.client.Put(s.ctx, "\xff", nil), "UTF-8")

	// Only one of the nodes is the master, so the other redirects.
	for _, p := range s.nodes {
		p.request(t, http.MethodPut, p.id, http.StatusNoContent)
		assert.Equal(t, p.id, p.request(t, http.MethodGet, "", http.StatusOK))
	}
}

func (p *process) request(t *testing.T, method, value string, status int) (body string) {
	curl := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		request, err := http.NewRequest(method, "http://"+p.address+"/hello", strings.NewReader(value))
		require.NoError(t, err)
		response, err := curl.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.Equal(t, status, response.StatusCode, "%s", text)
		body = string(text)
	}, patience, 5*time.Millisecond)
	return body
}

// freeAddress is below the ports that the kernel hands out, so that no connection
// takes it while its node is down.
func freeAddress(t *testing.T) string {
	for range 100 {
		address := fmt.Sprint("127.0.0.1:", 12000+nextPort.Add(1)%20000)
		if listener, err := net.Listen("tcp", address); err == nil {
			require.NoError(t, listener.Close())
			return address
		}
	}
	t.Fatal("no port is free")
	return ""
}

var nextPort atomic.Uint32
