//go:build interop

package interop_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/interop/internal/java"
)

// TestMainJob runs examples/federation on two real ZooKeepers. The program starts
// no controller; it names each cluster that it creates, and Java's lead them.
func TestMainJob(t *testing.T) {
	east, west := java.NewZooKeeper(t), java.NewZooKeeper(t)
	peer := java.NewPeer(t, east.Addr())
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()

	program := filepath.Join(t.TempDir(), "federation")
	built, err := exec.CommandContext(ctx, "go", "build", "-o", program, "../examples/federation").CombinedOutput()
	require.NoError(t, err, "%s", built)
	job := exec.CommandContext(ctx, program, "-no-controllers", "-east-zk", east.Addr(), "-west-zk", west.Addr())
	job.Stderr = os.Stderr
	output, err := job.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, job.Start())

	var transcript strings.Builder
	var leaders []mainJobLeader
	for lines := bufio.NewScanner(output); lines.Scan(); {
		line := lines.Text()
		t.Log(line)
		transcript.WriteString(line + "\n")
		var name, zk string
		if _, err := fmt.Sscanf(line, "Start a controller of cluster %s at %s", &name, &zk); err == nil {
			leaders = append(leaders, startMainJobLeader(ctx, t, peer, name, zk))
		}
		if strings.HasPrefix(line, "Stop the controllers") {
			for _, leader := range leaders {
				leader.checkAndLeave(ctx, t)
			}
		}
	}
	require.NoError(t, job.Wait())
	assert.Contains(t, transcript.String(), "All six steps agree with the data.")
	assert.Equal(t, 2, strings.Count(transcript.String(), "led by java_controller."))
	require.Len(t, leaders, 2)
	for _, leader := range leaders {
		left, err := admin.Clusters(ctx, leader.cluster.Client())
		require.NoError(t, err)
		assert.Empty(t, left)
	}
}

type mainJobLeader struct {
	java.Controller
	cluster *helix.Cluster
}

func startMainJobLeader(ctx context.Context, t *testing.T, peer *java.Peer, name, zk string) mainJobLeader {
	controller, err := peer.Cluster(name).StartController(ctx, "java_controller", java.WithConnectString(zk))
	require.NoError(t, err)
	client, err := helix.NewClient(zk)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	return mainJobLeader{controller, client.Cluster(name)}
}

// checkAndLeave shows that the Java controller leads, and that no other ever has.
func (l mainJobLeader) checkAndLeave(ctx context.Context, t *testing.T) {
	session, err := l.Session(ctx)
	require.NoError(t, err)
	leader, err := l.cluster.Store().Get(ctx, "CONTROLLER/LEADER")
	require.NoError(t, err)
	assert.Equal(t, session, leader.Simple["SESSION_ID"])
	assert.Equal(t, java.HelixVersion(), leader.Simple["HELIX_VERSION"])

	history, err := l.cluster.Store().Get(ctx, "CONTROLLER/HISTORY")
	require.NoError(t, err)
	require.NotEmpty(t, history.Lists["HISTORY"])
	for _, term := range history.Lists["HISTORY"] {
		assert.Contains(t, term, "CONTROLLER=java_controller")
	}
	require.NoError(t, l.Leave(ctx))
}
