package restore_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/examples/dataservice/client"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/spectator"
)

const (
	patience       = time.Minute
	sessionTimeout = 2 * time.Second
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestOnTheEmbeddedServer(t *testing.T) {
	runDrills(t, func(t *testing.T) (addr string, wipe func()) {
		server := helixtest.NewServer(t)
		return server.Addr(), func() {
			require.NoError(t, server.Close())
			server = helixtest.NewServer(t, helixtest.WithListenAddress(server.Addr()))
		}
	})
}

// runDrills gives each drill a ZooKeeper of its own, which wipe replaces by an empty one.
func runDrills(t *testing.T, startZooKeeper func(*testing.T) (addr string, wipe func())) {
	programs := t.TempDir()
	build := exec.Command("go", "build", "-o", programs, "../../cmd/strand", "../../examples/dataservice")
	out, err := build.CombinedOutput()
	require.NoError(t, err, "%s", out)

	for name, between := range map[string]func(d *drill, wipe func()){
		"every process runs on": func(d *drill, wipe func()) {
			d.write()
			wipe()
		},
		// The dump's master has a stale copy, and is back first.
		"after a fail-over": func(d *drill, wipe func()) {
			stale := d.failOver()
			wipe()
			d.start(stale)
		},
		// No process remembers anything, so only the disks can tell which copies are stale.
		"after a fail-over and a power cut": func(d *drill, wipe func()) {
			d.failOver()
			for _, n := range d.nodes {
				n.kill()
			}
			wipe()
			for _, n := range d.nodes {
				d.start(n)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			addr, wipe := startZooKeeper(t)
			d := newDrill(t, programs, addr)
			d.write()
			saved := filepath.Join(t.TempDir(), "dump.jsonl")
			require.NoError(t, os.WriteFile(saved, d.strand("dump"), 0o600))
			var earlier int64
			between(d, func() {
				earlier = slices.Max(d.tokens())
				wipe()
			})

			d.strand("restore", saved, "--yes")
			d.converge()
			d.readAll()
			d.write()
			d.readAll()
			assert.Greater(t, slices.Min(d.tokens()), earlier)
		})
	}
}

// A drill is four nodes of the store, and a client that runs throughout.
type drill struct {
	*testing.T
	ctx          context.Context
	programs, zk string
	admin        *admin.Admin
	client       *client.Client
	nodes        []*node
	written      int
}

type node struct {
	*exec.Cmd
	data string
}

func newDrill(t *testing.T, programs, zk string) *drill {
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	t.Cleanup(cancel)
	zookeeper, err := helix.NewClient(zk, helix.WithSessionTimeout(sessionTimeout))
	require.NoError(t, err)
	t.Cleanup(func() { zookeeper.Close() })
	d := &drill{T: t, ctx: ctx, programs: programs, zk: zk, admin: admin.New(zookeeper.Cluster("dataservice"))}
	for range 4 {
		n := &node{data: t.TempDir()}
		d.nodes = append(d.nodes, n)
		d.start(n)
	}
	d.converge()
	d.client, err = client.Open(ctx, d.admin.Cluster())
	require.NoError(t, err)
	t.Cleanup(func() { d.client.Close() })
	return d
}

func (d *drill) start(n *node) {
	n.Cmd = exec.Command(filepath.Join(d.programs, "dataservice"),
		"-zk", d.zk, "-session-timeout", sessionTimeout.String(), "-data", n.data)
	n.Stderr = d.Output()
	require.NoError(d, n.Start())
	d.Cleanup(n.kill)
}

func (n *node) kill() {
	_ = n.Process.Kill() // It may be down already.
	_ = n.Wait()
}

func (d *drill) strand(args ...string) []byte {
	cmd := exec.CommandContext(d.ctx, filepath.Join(d.programs, "strand"),
		append(args, "--zk", d.zk, "--cluster", "dataservice", "--timeout", patience.String())...)
	cmd.Stderr = d.Output()
	out, err := cmd.Output()
	require.NoError(d, err)
	return out
}

// converge waits until the nodes that run are live, and the cluster has settled on them.
func (d *drill) converge() {
	running := 0
	for _, n := range d.nodes {
		if n.ProcessState == nil {
			running++
		}
	}
	require.EventuallyWithT(d, func(t *assert.CollectT) {
		snap, err := spectator.New(d.admin.Cluster()).Read(d.ctx, spectator.LiveInstances())
		require.NoError(t, err)
		require.Len(t, snap.LiveInstances().Names(), running)
	}, patience, 20*time.Millisecond)
	require.NoError(d, d.admin.WaitConverged(d.ctx, client.Resource))
}

// failOver kills the master of the first partition, and writes without it.
func (d *drill) failOver() (killed *node) {
	views := spectator.FromExternalViews()
	snap, err := spectator.New(d.admin.Cluster()).Read(d.ctx, spectator.Replicas(views))
	require.NoError(d, err)
	for id, state := range snap.Replicas(views).Replicas(client.Resource, client.Resource+"_0") {
		isHome := func(n *node) bool {
			_, err := os.Stat(filepath.Join(n.data, "dataservice", id))
			return err == nil
		}
		if state == helix.Master {
			killed = d.nodes[slices.IndexFunc(d.nodes, isHome)]
		}
	}
	require.NotNil(d, killed)
	killed.kill()
	d.converge()
	d.write()
	return killed
}

// write adds keys until every partition has a new one.
func (d *drill) write() {
	for reached := map[int]bool{}; len(reached) < client.Partitions; d.written++ {
		key := strconv.Itoa(d.written)
		require.NoError(d, d.client.Put(d.ctx, key, []byte(strings.Repeat(key, 2))))
		reached[client.PartitionOf(key)] = true
	}
}

func (d *drill) readAll() {
	for i := range d.written {
		key := strconv.Itoa(i)
		value, err := d.client.Get(d.ctx, key)
		require.NoError(d, err, "key %s of %d", key, d.written)
		require.Equal(d, strings.Repeat(key, 2), string(value))
	}
}

// tokens returns for each partition the greatest fencing token on any disk.
func (d *drill) tokens() []int64 {
	tokens := make([]int64, client.Partitions)
	for partition := range tokens {
		for _, n := range d.nodes {
			logs, err := filepath.Glob(filepath.Join(n.data, "*", "*", fmt.Sprintf("*_%d.log", partition)))
			require.NoError(d, err)
			for _, path := range logs {
				tokens[partition] = max(tokens[partition], d.lastToken(path))
			}
		}
		require.Positive(d, tokens[partition])
	}
	return tokens
}

func (d *drill) lastToken(path string) int64 {
	log, err := os.ReadFile(path)
	require.NoError(d, err)
	var entry struct{ Token int64 }
	for line := range bytes.Lines(log) {
		require.NoError(d, json.Unmarshal(line, &entry))
	}
	return entry.Token
}
