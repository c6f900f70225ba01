//go:build interop

package pinotquery_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/interop/internal/livepinot"
)

// The tests share the clusters. One that disturbs them must not be parallel, and must put them back.
var (
	rig     *livepinot.Rig
	program string // The strand command.
)

func TestMain(m *testing.M) {
	if err := runOnRig(m); err != nil {
		log.Fatal(err)
	}
}

func runOnRig(m *testing.M) error {
	dir, err := os.MkdirTemp("", "strand-program-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	ctx := context.Background()

	var build errgroup.Group
	build.Go(func() (err error) {
		program, err = livepinot.BuildStrand(ctx, dir)
		return err
	})
	rig, err = livepinot.Open(ctx, livepinot.Options{})
	if err != nil {
		return errors.Join(err, build.Wait())
	}
	err = build.Wait()
	if err == nil && m.Run() != 0 && os.Getenv("INTEROP_LOG") != "" {
		fmt.Print(rig.Stderr())
	}
	return errors.Join(err, rig.Close())
}

// startBroker runs strand broker on a cluster for the length of a test.
func startBroker(t *testing.T, cluster *livepinot.Cluster, flags ...string) *livepinot.Strand {
	t.Helper()
	broker, err := cluster.StartStrand(t.Context(), program, flags...)
	require.NoError(t, err)
	t.Cleanup(func() {
		if assert.NoError(t, broker.Close()) && t.Failed() {
			t.Logf("log of strand broker:\n%s", broker.Stderr())
		}
	})
	return broker
}

// remote is the flag that adds a secondary cluster.
func remote(c *livepinot.Cluster) string {
	return "--remote=" + c.Name + "=" + c.Name + "@" + c.ZooKeeper
}
