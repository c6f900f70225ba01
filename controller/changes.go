package controller

import (
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/spectator"
)

// changes is what differs between two snapshots.
type changes struct {
	cluster   bool            // Something that every resource may depend on.
	instances map[string]bool // Their configs or live nodes.
	// subtrees holds the instances under which anything changed. That may be a
	// message, or doubt about their list of current states.
	subtrees  map[string]bool
	resources map[string]bool
	ideals    []string
	states    []stateName
	paths     []helix.Path // All that changed.
}

// A stateName names one current state.
type stateName struct{ instance, resource string }

func changesBetween(before, after *spectator.Snapshot) changes {
	c := changes{
		cluster:   before == nil || listsInDoubt(before) != listsInDoubt(after),
		instances: map[string]bool{},
		subtrees:  map[string]bool{},
		resources: map[string]bool{},
	}
	for path := range after.Changes(before) {
		c.note(path)
		c.paths = append(c.paths, path)
	}
	return c
}

// none reports that no change bears on a resource or an instance.
func (c changes) none() bool {
	return !c.cluster && len(c.instances)+len(c.subtrees)+len(c.resources) == 0
}

// doubts says which lists could not be read after their last change.
type doubts struct{ live, configs, holders bool }

func listsInDoubt(s *spectator.Snapshot) doubts {
	return doubts{
		live:    s.LiveInstances().Doubt("") != nil,
		configs: s.InstanceConfigs().Doubt("") != nil,
		holders: s.Records(holders.Dir).Doubt("") != nil,
	}
}

// nestedLists are the watched directories that are not at the cluster's top level.
var nestedLists = []helix.Path{layout.InstanceConfigs, layout.ResourceConfigs, layout.ControllerMessages, holders.Dir}

// note sorts one changed path by what it bears on.
func (c *changes) note(path helix.Path) {
	parent, name := core.Split(string(path))
	dir := helix.Path(parent)
	names := strings.Split(string(path), "/")
	top := helix.Path(names[0])
	switch {
	case dir == "", slices.Contains(nestedLists, path):
		// A list of names. The records in it tell what changed.
	case path == layout.Leader, path == layout.Offer:
		// Every offer changes these, and no plan rests on them.
	case dir == holders.Dir:
		c.resources[name] = true
	case dir == layout.LiveInstances, dir == layout.InstanceConfigs:
		c.instances[name] = true
	case dir == layout.IdealStates:
		c.resources[name] = true
		c.ideals = append(c.ideals, name)
	case dir == layout.ResourceConfigs, dir == layout.ExternalViews, dir == layout.TargetViews:
		c.resources[name] = true
	case top == layout.CustomizedViews:
		if len(names) == 3 { // CUSTOMIZEDVIEW/{type}/{resource}
			c.resources[name] = true
		}
	case top == layout.Instances && len(names) > 2:
		c.noteUnderInstance(names)
	default:
		c.cluster = true
	}
}

// noteUnderInstance takes the names of a path that begins INSTANCES/{instance}/{area}.
// Current and customized states go on with {session or type}/{resource}.
func (c *changes) noteUnderInstance(names []string) {
	instance, area, rest := names[1], names[2], names[3:]
	c.subtrees[instance] = true
	if len(rest) != 2 {
		return
	}
	resource := rest[1]
	c.resources[resource] = true
	if area == "CURRENTSTATES" {
		c.states = append(c.states, stateName{instance: instance, resource: resource})
	}
}
