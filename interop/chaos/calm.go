//go:build interop

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/interop/chaos/node"
)

// patience is well past what the invariants allow, so that a late recovery is
// told from none.
const patience = 8 * node.SessionTimeout

// poll repeats try until it succeeds, and else returns its last failure.
func poll(ctx context.Context, try func() error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := try()
		if err == nil || concur.Sleep(ctx, 40*time.Millisecond) != nil {
			return err
		}
	}
}

// awaitCalm waits until both clusters have converged, and every process's view
// equals what is read straight from ZooKeeper.
func (r *rig) awaitCalm(ctx context.Context) error {
	return poll(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, node.SessionTimeout)
		defer cancel()
		broker := node.View{"ungated": "whole", "gated": "refused"}
		if r.allNew() {
			broker["gated"] = "whole"
		}
		for _, s := range []*site{r.east, r.west} {
			if err := errors.Join(r.checkServers(ctx, s), r.checkController(ctx, s)); err != nil {
				return err
			}
			if progress, err := s.Progress(ctx); err != nil || !progress.Done() {
				return errors.Join(err, fmt.Errorf("%s: %v", s.alias, progress))
			}
			if err := s.addRecords(ctx, broker); err != nil {
				return err
			}
		}
		return r.compare(ctx, "broker", broker)
	})
}

func (r *rig) allNew() bool {
	return !slices.ContainsFunc(servers, func(name string) bool { return r.node(name).config.Build != node.NewBuild })
}

func (r *rig) checkServers(ctx context.Context, s *site) error {
	store := s.Cluster().Store()
	resources, err := store.List(ctx, "EXTERNALVIEW")
	if err != nil {
		return err
	}
	want := map[string]node.View{}
	for _, name := range s.servers {
		want[instanceID(name)] = node.View{"connection": "connected", "serving": "true"}
	}
	for _, resource := range resources {
		view, err := store.Get(ctx, helix.Path("EXTERNALVIEW").Child(resource))
		if err != nil {
			return err
		}
		for partition, states := range view.Maps {
			for instance, state := range states {
				want[instance][partition] = state
			}
		}
	}
	for _, name := range s.servers {
		if err := r.compare(ctx, name, want[instanceID(name)]); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) checkController(ctx context.Context, s *site) error {
	leader, err := s.Cluster().Store().Get(ctx, "CONTROLLER/LEADER")
	if err != nil {
		return err
	}
	name := "west-controller"
	if s == r.east {
		name = "east-controller"
		// A dead leader's node stays for a session timeout, and nothing is calm till then.
		javaLeads, err := r.java.controller.IsLeader(ctx)
		if err != nil || javaLeads != (leader.ID == "java-controller") {
			disagreement := fmt.Errorf("%s leads, and Java's controller thinks that it does: %t", leader.ID, javaLeads)
			return errors.Join(err, disagreement)
		}
	}
	want := node.View{"connection": "connected", "leader": leader.ID, "leading": fmt.Sprint(leader.ID == name)}
	return r.compare(ctx, name, want)
}

// addRecords adds what a broker should see of the site.
func (s *site) addRecords(ctx context.Context, want node.View) error {
	store := s.Cluster().Store()
	records, err := node.ViewOf(
		func(dir helix.Path) ([]string, error) { return store.List(ctx, dir) },
		func(path helix.Path) (*helix.Record, error) { return store.Get(ctx, path) })
	want[s.alias] = "ok"
	for path, json := range records {
		want[s.alias+"/"+path] = json
	}
	return err
}

func (r *rig) compare(ctx context.Context, name string, want node.View) error {
	got, err := r.node(name).get(ctx, "/view")
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got))) {
		if got[key] != want[key] {
			return fmt.Errorf("%s has %s as %.300q, and ZooKeeper as %.300q", name, key, got[key], want[key])
		}
	}
	return nil
}
