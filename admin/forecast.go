package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/forecast"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/spectator"
)

// mayHarm reports false for a change that can do no [Harm], whatever else the cluster
// holds. That is then made without reading the whole cluster.
func mayHarm(c Change) bool {
	switch dir, _ := c.split(); {
	case c.Path == layout.Pause, c.Path == layout.Maintenance:
		return c.After == nil // To stop the controller moves nothing.
	case dir == layout.IdealStates:
		return c.Before != nil && !onlyAddsPartitions(c)
	case dir == layout.InstanceConfigs:
		return c.Before != nil || !instanceconfig.Parse(c.After).Enabled()
	case dir == layout.StateModels, dir == layout.ClusterConfigs:
		return c.Before != nil
	default:
		return dir == layout.ResourceConfigs || dir == holders.Dir
	}
}

// onlyAddsPartitions reports a change that leaves the partitions of a CUSTOMIZED resource
// and their keys as they are, as does a new segment.
func onlyAddsPartitions(c Change) bool {
	if c.After == nil || headOf(c.Before).Mode() != helix.Customized {
		return false
	}
	for partition, replicas := range c.Before.Maps {
		if after, kept := c.After.Maps[partition]; !kept || !maps.Equal(replicas, after) {
			return false
		}
	}
	settings := func(r *helix.Record) map[string]string {
		simple := maps.Clone(r.Simple)
		for _, followsPartitions := range []string{field.Partitions, field.Replicas, field.Compression} {
			delete(simple, followsPartitions)
		}
		return simple
	}
	if !maps.Equal(settings(c.Before), settings(c.After)) {
		return false
	}
	return !rules.Keyed(helix.NewIdealState(c.Before), helix.NewIdealState(c.After))
}

// foresee returns what follows from some changes.
func (a *Admin) foresee(ctx context.Context, changes []Change) (Effects, error) {
	createsCluster := func(c Change) bool { return c.Path == a.configPath() && c.Before == nil }
	if len(changes) == 0 || slices.ContainsFunc(changes, createsCluster) {
		return Effects{}, nil
	}
	effects, err := a.runPlanner(ctx, changes)
	switch {
	case errors.Is(err, helix.ErrNoCluster): // What is left of one runs nothing.
		return Effects{}, nil
	case ctx.Err() != nil:
		return Effects{}, fmt.Errorf("foretell its effects: %w", cmp.Or(err, ctx.Err()))
	case err != nil:
		effects = Effects{Unforeseen: []Doubt{{Reason: err.Error()}}}
	}
	if !slices.ContainsFunc(changes, mayHarm) {
		effects.Lost = nil
		effects.Unserved = nil
		effects.Unforeseen = nil
	}
	return effects, nil
}

func (a *Admin) runPlanner(ctx context.Context, changes []Change) (Effects, error) {
	read := func(resources []string) (before, after *spectator.Snapshot, err error) {
		before, err = spectator.New(a.cluster).Read(ctx, inputs.Topic(resources...))
		if err != nil {
			return nil, nil, err
		}
		return before, before.Supposing(recordsAfter(changes)), nil
	}
	resources := confinedTo(changes)
	before, after, err := read(resources)
	if err == nil && len(resources) > 0 && forecast.BearOnOthers(before, after, resources) {
		resources = nil
		before, after, err = read(resources)
	}
	if err != nil {
		return Effects{}, err
	}
	foretold, err := forecast.Of(ctx, before, after, time.Now(), resources...)
	if err != nil {
		return Effects{}, err
	}
	effects := Effects{Estimated: foretold.UnderJava, Paused: inputs.Paused(after), Maintenance: foretold.Maintenance}
	effects.Room = roomOf(foretold)
	for _, outcome := range foretold.Outcomes {
		effects.add(outcome)
	}
	return effects, nil
}

// confinedTo returns the resources whose own records some changes are, or nil if one of
// them may bear on any resource.
func confinedTo(changes []Change) []string {
	var resources []string
	for _, c := range changes {
		switch dir, name := c.split(); {
		case dir == layout.IdealStates, dir == layout.ResourceConfigs, dir == holders.Dir:
			resources = append(resources, name)
		case c.Path == property(layout.Holds), !strings.HasPrefix(string(c.Path), string(layout.PropertyStore)+"/"):
			return nil
		}
	}
	return resources
}

func (e *Effects) add(o forecast.Outcome) {
	e.Loads += o.Loads
	e.Unloads += o.Unloads
	e.Drops += o.Drops
	e.Promotions += o.Promotions
	e.Delayed = e.Delayed || o.Delayed
	for _, partition := range o.Lost {
		e.Lost = append(e.Lost, Partition{Resource: o.Resource, Partition: partition})
	}
	for _, partition := range o.Unserved {
		e.Unserved = append(e.Unserved, Partition{Resource: o.Resource, Partition: partition})
	}
	if keys := o.Keys; keys.Moved > 0 {
		e.Rekeyed = append(e.Rekeyed, Rekeying{Resource: o.Resource, From: keys.From, To: keys.To, Share: keys.Moved})
	}
	if o.Doubt != nil {
		e.Unforeseen = append(e.Unforeseen, Doubt{Resource: o.Resource, Reason: o.Doubt.Error()})
	}
}
