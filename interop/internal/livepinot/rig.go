//go:build interop

// Package livepinot runs two Pinot clusters on loopback, loaded with the tables of package pinotdata.
// The controllers and brokers are Pinot's own. The servers are put together in interop/pinot, from
// Pinot's table managers and query executor.
//
// East has two servers and two replicas. Its broker and its second server each have a JVM to
// themselves, so that a test can kill them. West has two servers and one replica, in one JVM.
package livepinot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/interop/internal/pinotdata"
)

// RigVariable is the environment variable that makes [Open] attach to a running rig.
const RigVariable = "PINOT_RIG"

// startTimeout leaves room for the first build, which downloads Pinot.
const startTimeout = 8 * time.Minute

// A Rig is ZooKeeper and the two clusters.
type Rig struct {
	ZooKeeper  string
	East, West *Cluster

	dir       string          // Empty if another process runs the rig.
	zooKeeper *java.ZooKeeper // Nil in that case.
}

// Options adjust a rig that is started.
type Options struct {
	// Benchmark gives east the benchmark's table alone, lets its servers use the optimizing compiler,
	// and leaves west out.
	Benchmark bool
}

// Open attaches to the rig whose file $PINOT_RIG names, or else starts one.
func Open(ctx context.Context, o Options) (*Rig, error) {
	if file := os.Getenv(RigVariable); file != "" {
		return Attach(file)
	}
	return Start(ctx, o)
}

// Attach reads the file of a rig that another process runs.
func Attach(file string) (*Rig, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	r := &Rig{}
	return r, json.Unmarshal(data, r)
}

// Start starts a rig, and returns once every replica has all its rows.
func Start(ctx context.Context, o Options) (*Rig, error) {
	dir, err := os.MkdirTemp("", "strand-pinot-")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	r := &Rig{dir: dir}
	if err := r.start(ctx, o); err != nil {
		return nil, errors.Join(fmt.Errorf("start Pinot: %w\n%s", err, r.Stderr()), r.Close())
	}
	return r, nil
}

func (r *Rig) start(ctx context.Context, o Options) error {
	var err error
	if r.zooKeeper, err = java.StartZooKeeper(ctx); err != nil {
		return err
	}
	r.ZooKeeper = r.zooKeeper.Addr()

	if r.East, err = newCluster(pinotdata.East, r.ZooKeeper, r.dir); err != nil {
		return err
	}
	if o.Benchmark {
		r.East.jvm = []java.Option{java.WithJVMFlags("-Xmx1g")}
		return r.East.start(ctx, eastLayout, []pinotdata.Table{pinotdata.Wide()})
	}
	if r.West, err = newCluster(pinotdata.West, r.ZooKeeper, r.dir); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.East.start(ctx, eastLayout, pinotdata.Tables(pinotdata.East)) })
	group.Go(func() error { return r.West.start(ctx, westLayout, pinotdata.Tables(pinotdata.West)) })
	return group.Wait()
}

// Attached reports whether another process runs the rig. Its JVMs cannot then be killed or started.
func (r *Rig) Attached() bool { return r.dir == "" }

// Hold writes the rig's file, prints how to attach to it, and waits until ctx ends.
func (r *Rig) Hold(ctx context.Context) error {
	data, err := json.Marshal(r, jsontext.Multiline(true))
	if err != nil {
		return err
	}
	file := filepath.Join(r.dir, "rig.json")
	if err := os.WriteFile(file, data, 0o644); err != nil {
		return err
	}
	fmt.Printf("%s\nexport %s=%s\n", data, RigVariable, file)
	<-ctx.Done()
	return nil
}

func (r *Rig) nodes() []java.PinotNode {
	var nodes []java.PinotNode
	for _, c := range []*Cluster{r.East, r.West} {
		if c != nil {
			nodes = append(nodes, c.nodes()...)
		}
	}
	return nodes
}

// Stderr is the end of what each JVM has printed.
func (r *Rig) Stderr() string {
	var all strings.Builder
	for _, node := range r.nodes() {
		all.WriteString(node.Stderr())
	}
	return all.String()
}

// Close kills the JVMs and removes their data, unless the rig is attached.
func (r *Rig) Close() error {
	var errs []error
	for _, node := range r.nodes() {
		errs = append(errs, node.Close())
	}
	if r.zooKeeper != nil {
		errs = append(errs, r.zooKeeper.Close())
	}
	return errors.Join(append(errs, os.RemoveAll(r.dir))...)
}
