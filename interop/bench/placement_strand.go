//go:build interop

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/interop/internal/weighted"
)

// A strandPlacer is Strand's planner, in this process. Its instances declare no storage, as
// Java's do not, so it keeps no record of holders.
type strandPlacer struct {
	cluster   planner.Cluster
	resources []*weightedResource
	results   map[string]*planner.Result
	reached   weighted.Lists // What the current states were last set to.
}

// A weightedResource is one resource's records, as a snapshot would hold them.
type weightedResource struct {
	ideal  *helix.IdealState
	config *helix.Record
	states map[string]*helix.CurrentState
	// weights are parsed by the first computation and then kept, as a controller keeps them
	// until the config changes.
	weights *rules.Weights
}

func (*strandPlacer) PID() int { return os.Getpid() }

func (p *strandPlacer) begin(_ context.Context, c weighted.Cluster) error {
	settings, err := rules.ParseCluster(c.Config())
	*p = strandPlacer{
		cluster: planner.Cluster{Now: time.Now(), Settings: settings},
		results: map[string]*planner.Result{},
	}
	ideals, configs := c.Resources()
	for i, ideal := range ideals {
		p.resources = append(p.resources, &weightedResource{ideal: helix.NewIdealState(ideal), config: configs[i]})
	}
	return err
}

// setInstances keeps the values of the records that have not changed, as a snapshot does.
func (p *strandPlacer) setInstances(_ context.Context, c weighted.Cluster) error {
	known := p.cluster.Instances
	p.cluster.Instances = map[string]*planner.Instance{}
	p.cluster.Names = nil
	for i, config := range c.InstanceConfigs() {
		name := config.ID
		instance := known[name]
		switch {
		case instance == nil:
			instance = &planner.Instance{Name: name, Session: name, Config: instanceconfig.Parse(config)}
		case c.Instances[i].Lost:
			instance = &planner.Instance{Name: name, Config: instance.Config, OfflineSince: p.cluster.Now}
			for _, r := range p.resources {
				r.states = maps.Clone(r.states)
				delete(r.states, name)
			}
		}
		p.cluster.Instances[name] = instance
		p.cluster.Names = append(p.cluster.Names, name)
	}
	runtime.GC() // The next computation is not to pay for this garbage.
	return nil
}

// compute reads each resource's settings from its records, and plans them all.
func (p *strandPlacer) compute(context.Context) (time.Duration, error) {
	cluster := p.cluster
	var changed []*planner.Resource
	for _, r := range p.resources {
		settings := rules.NewResource(r.ideal, r.config, cluster.Settings)
		if r.weights == nil {
			r.weights = settings.Weights(cluster.Settings.Capacities)
		}
		changed = append(changed, &planner.Resource{
			Name:     r.config.ID,
			Ideal:    r.ideal,
			Settings: settings,
			Model:    masterSlave,
			Weights:  r.weights,
			States:   r.states,
		})
	}
	maps.Copy(p.results, planner.PlanAll(&cluster, changed, p.results))
	return 0, nil
}

var masterSlave = helix.MasterSlave()

// lists fails if the planner wants more than its lists show, since it would then pass for being at rest.
func (p *strandPlacer) lists(context.Context) (weighted.Lists, error) {
	lists := weighted.Lists{}
	busy := false
	for name, result := range p.results {
		if result.Err != nil {
			return nil, fmt.Errorf("%s: %w", name, result.Err)
		}
		maps.Insert(lists, result.Lists())
		busy = busy || result.Busy()
	}
	if busy && lists.Equal(p.reached) {
		return nil, errors.New("transitions are wanted although the lists are reached")
	}
	return lists, nil
}

func (p *strandPlacer) carryOut(context.Context) error {
	p.reached = weighted.Lists{}
	for _, r := range p.resources {
		result := p.results[r.config.ID]
		r.states = statesAt(r.config.ID, result)
		maps.Insert(p.reached, result.Lists())
	}
	runtime.GC()
	return nil
}

// statesAt returns, by instance, what is reported once a result's lists are reached.
func statesAt(resource string, result *planner.Result) map[string]*helix.CurrentState {
	records := map[string]*helix.Record{}
	for partition, list := range result.Lists() {
		state := helix.Master
		for _, instance := range list {
			if records[instance] == nil {
				records[instance] = helix.NewRecord(resource)
			}
			records[instance].SetEntry(partition, field.CurrentState, state)
			state = helix.Slave
		}
	}
	states := map[string]*helix.CurrentState{}
	for instance, record := range records {
		states[instance] = helix.NewCurrentState(record)
	}
	return states
}
