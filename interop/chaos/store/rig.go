//go:build interop

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"time"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/examples/dataservice/client"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/interop/chaos/store/history"
)

const sessionTimeout = 2 * time.Second

// A rig is one seed's cluster. The rig reaches ZooKeeper with no proxy between.
type rig struct {
	program, zookeeper, dir string
	seed                    uint64

	random  *rand.Rand
	admin   *admin.Admin
	nodes   []*node
	load    *load
	history history.History
}

func (r *rig) play(ctx context.Context) (*history.History, error) {
	r.random = rand.New(rand.NewPCG(r.seed, 0))
	zookeeper, err := helix.NewClient(r.zookeeper)
	if err != nil {
		return &r.history, err
	}
	defer zookeeper.Close()
	r.admin = admin.New(zookeeper.Cluster(fmt.Sprint("store-", r.seed)))
	defer r.stopNodes()
	if err := r.startNodes(ctx, 5+int(r.seed%2)); err != nil {
		return &r.history, err
	}
	store, err := client.Open(ctx, r.admin.Cluster())
	if err != nil {
		return &r.history, err
	}
	defer store.Close()

	r.load = &load{store: store, began: time.Now(), deadline: fullDeadline}
	stop := r.load.start(ctx, r.seed)
	err = r.playEpisodes(ctx)
	stop()
	if err != nil {
		err = errors.Join(err, r.saveRecords(ctx))
	}
	r.load.setDeadline(fullDeadline)
	r.load.readBack(ctx, 0)
	r.history.Ops = r.load.recorded()
	return &r.history, err
}

func (r *rig) startNodes(ctx context.Context, count int) error {
	for range count {
		n, err := r.newNode()
		if err != nil {
			return err
		}
		r.nodes = append(r.nodes, n)
		if err := n.start(); err != nil {
			return err
		}
	}
	return r.awaitCalm(ctx)
}

func (r *rig) stopNodes() {
	kill(r.nodes...)
	for _, n := range r.nodes {
		r.history.Crashes = append(r.history.Crashes, n.crashes...)
		_ = n.link.Close()
	}
}

// playEpisodes stops at one that the cluster does not recover from, since the next
// might then destroy a last copy.
func (r *rig) playEpisodes(ctx context.Context) error {
	r.load.setDeadline(fullDeadline)
	if err := r.load.reachEveryPartition(ctx); err != nil {
		return err
	}
	var previous time.Duration
	for _, s := range schedule(r.random) {
		e, err := r.playEpisode(ctx, s)
		r.history.Episodes = append(r.history.Episodes, e)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		// A log loses its end first, so the latest keys are the ones to look for.
		r.load.readBack(ctx, previous)
		previous = e.From
	}
	return nil
}

func (r *rig) playEpisode(ctx context.Context, s step) (history.Episode, error) {
	copiesBefore, logsBefore := r.copies(), r.logs()
	e := history.Episode{Name: s.name, Kind: s.kind}
	if s.kind == history.RollingRestart {
		e.From = r.load.setDeadline(fullDeadline)
	} else {
		e.From = r.load.setDeadline(briefDeadline)
	}
	log.Printf("  %5.1fs %s", e.From.Seconds(), s.name)
	err := s.play(r, ctx)
	e.Healed = r.load.now()
	if err == nil {
		err = r.awaitCalm(ctx)
	}
	if err != nil {
		e.Unsettled = err.Error()
	}
	e.Until = r.load.setDeadline(fullDeadline)
	for i, all := range r.copies() {
		e.Copies = append(e.Copies, all[len(copiesBefore[i]):]...)
	}
	e.NewLogs = slices.DeleteFunc(r.logs(), func(path string) bool { return slices.Contains(logsBefore, path) })
	return e, err
}

// copies returns, for each node, the times that it has been sent a whole log.
func (r *rig) copies() [][]string {
	var copies [][]string
	for _, n := range r.nodes {
		copies = append(copies, n.printed(copyLine))
	}
	return copies
}

// logs returns the partitions' files on all disks.
func (r *rig) logs() []string {
	paths, _ := filepath.Glob(filepath.Join(r.dir, "*", "*", "*", "*.log")) // Finding none is never calm.
	return paths
}
