package planner

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// A partition's plan is a function of the plan's arguments and of its own memory. A result
// keeps those arguments as its premises, and the next plan compares them with its own. So
// whatever a step of planning reads has to be here, and be compared in touched.go if it is
// about some partitions or instances, or else be among the conditions.

// premises is what a result was made from. It copies what a caller may go on to change.
type premises struct {
	conditions conditions
	now        time.Time

	ideal   *helix.IdealState
	states  map[string]*helix.CurrentState // Of the live instances.
	pending Queued
	warmUps map[Replica]WarmUp
	holders holders.Index
	pasts   map[string]Past
	// instances holds those that some partition depends on.
	instances map[string]sighting
}

// conditions is what the plan of any partition may rest on.
type conditions struct {
	cluster     rules.Cluster
	maintenance bool
	instances   int // How many there are.
	swaps       []rules.Swap

	settings rules.Resource
	// fields is those of the ideal state, but for its count of partitions. That changes with
	// each one that is added, and bears only on those that are not listed.
	fields          map[string]string
	options         rules.Options
	weights         *rules.Weights
	model           *helix.StateModel
	remembers       bool
	holdersOutdated bool
}

// A sighting is what a plan can tell of an instance. It is zero for one that is not in the cluster.
type sighting struct {
	Instance
	warmsUp bool
}

// premises leaves the instances for compile to fill in.
func (p *planning) premises() *premises {
	c, r := p.cluster, p.resource
	var fields map[string]string
	if r.Ideal != nil {
		fields = r.Ideal.View().Fields()
		delete(fields, field.Partitions)
	}
	states := maps.Clone(r.States)
	maps.DeleteFunc(states, func(instance string, _ *helix.CurrentState) bool { return !c.Instances[instance].Live() })
	return &premises{
		conditions: conditions{
			cluster:         c.Settings,
			maintenance:     c.Maintenance,
			instances:       len(c.Names),
			swaps:           slices.Clone(c.Swaps),
			settings:        r.Settings.WithoutFields(),
			fields:          fields,
			options:         p.options,
			weights:         r.Weights,
			model:           r.Model,
			remembers:       p.remembers,
			holdersOutdated: r.HoldersOutdated,
		},
		now:     c.Now,
		ideal:   r.Ideal,
		states:  states,
		pending: r.Pending,
		warmUps: maps.Clone(r.WarmUps),
		holders: r.Holders,
		pasts:   maps.Clone(r.Pasts),
	}
}

func (p *planning) sight(instance string) sighting {
	i := p.cluster.Instances[instance]
	if i == nil {
		return sighting{}
	}
	return sighting{Instance: *i, warmsUp: p.warmsUp(instance)}
}

// conditionsHold reports whether all is as it was that any partition of the base may rest on.
// A FULL_AUTO resource also compares its layout's basis, and later its pace.
func (p *planning) conditionsHold() bool {
	now, then := p.result.premises, p.base.premises
	sameEveryone := p.base.everyone == nil || slices.Equal(p.base.everyone, p.cluster.everyone())
	sameUnread := p.base.withUnread == nil || slices.Equal(p.base.withUnread, p.cluster.withUnreadMessage())
	clockWentBack := now.now.Before(then.now)
	return sameEveryone && sameUnread && !clockWentBack && reflect.DeepEqual(&now.conditions, &then.conditions)
}
