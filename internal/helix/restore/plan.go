package restore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/zk/znodes"
)

// A Plan is the znodes that a dump becomes. The same dump always gives the same plan.
type Plan struct {
	// Unconfirmed holds the resources whose records of holders may be out of date, sorted.
	Unconfirmed []string
	// Awaited holds the instances that must rejoin before those resources serve, sorted.
	Awaited []string

	cluster *core.Cluster
	dump    *Dump
	data    map[helix.Path][]byte
}

// NewPlan decides what comes back of a dump. It does no I/O.
func NewPlan(ctx context.Context, cluster *core.Cluster, d *Dump, now time.Time) (*Plan, error) {
	if cluster.Name() != d.Cluster {
		return nil, fmt.Errorf("%w: the dump is of cluster %s, whose records and services hold that name; "+
			"to have a second one, restore it under another chroot", helix.ErrInvalid, d.Cluster)
	}
	p := &Plan{cluster: cluster, dump: d, data: map[helix.Path][]byte{}}
	for path, node := range d.nodes {
		if !node.Ephemeral && !isTransient(path) {
			p.data[path] = node.Data
		}
	}
	ideals := d.idealStates(ctx, cluster.Codec())
	if err := errors.Join(p.checkModels(ideals), p.checkTime(ctx, now)); err != nil {
		return nil, err
	}
	p.completeInstances()
	if err := p.doubtHolders(ctx, ideals); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil { // Records may then have been taken for unreadable.
		return nil, err
	}
	p.put(Path, nil) // Its data is known only as it is written.
	return p, nil
}

// transientDirs hold what is true only while the sessions last that it speaks of. An old
// external view would send queries to replicas that have not been loaded.
var transientDirs = []helix.Path{
	layout.LiveInstances, layout.ExternalViews, layout.TargetViews, layout.CustomizedViews,
	layout.ControllerMessages, layout.Controller.Child("ERRORS"), layout.Controller.Child("STATUSUPDATES"),
}

func isTransient(path helix.Path) bool {
	if rest, ofInstance := strings.CutPrefix(string(path), string(layout.Instances)+"/"); ofInstance {
		instance, _, _ := strings.Cut(rest, "/")
		return isBelow(path, layout.Messages(instance))
	}
	return slices.ContainsFunc(transientDirs, func(dir helix.Path) bool { return isBelow(path, dir) })
}

func isBelow(path, dir helix.Path) bool { return strings.HasPrefix(string(path), string(dir)+"/") }

// put adds or replaces a node, and adds its missing parents.
func (p *Plan) put(path helix.Path, data []byte) {
	p.data[path] = data
	dir, _ := split(path)
	p.putDir(dir)
}

func (p *Plan) putDir(dir helix.Path) {
	if _, has := p.data[dir]; !has {
		p.put(dir, nil)
	}
}

// checkModels finds a dump with no summary that was cut short. Its lines are in the order of
// their paths, and the state models come after all else that a cluster needs.
func (p *Plan) checkModels(ideals map[string]*helix.IdealState) error {
	if p.dump.Verified {
		return nil
	}
	const problem = "%w: the dump seems to be cut short: it has no state model"
	if len(p.dump.children[layout.StateModels]) == 0 {
		return fmt.Errorf(problem, helix.ErrInvalid)
	}
	for _, resource := range slices.Sorted(maps.Keys(ideals)) {
		model := ideals[resource].Model()
		if model != "" && !p.dump.has(layout.StateModels.Child(model)) {
			return fmt.Errorf(problem+" %q, which resource %q uses", helix.ErrInvalid, model, resource)
		}
	}
	return nil
}

func (p *Plan) checkTime(ctx context.Context, now time.Time) error {
	var last Record
	if stored, err := p.dump.record(ctx, p.cluster.Codec(), Path); err == nil {
		last, _ = Parse(stored) // One that is not understood has no time to compare.
	}
	return checkClock(now, last.Time)
}

// completeInstances gives each instance its directories. The dump may have listed those
// before the instance was added, and its config after.
func (p *Plan) completeInstances() {
	for _, instance := range p.dump.children[layout.InstanceConfigs] {
		if p.dump.has(layout.Instances.Child(instance)) {
			continue
		}
		for _, dir := range layout.InstanceDirs(instance) {
			p.putDir(dir)
		}
	}
}

// Records yields the path and data of each node that has any, in the order of the paths.
func (p *Plan) Records(yield func(helix.Path, []byte) bool) {
	for _, path := range slices.Sorted(maps.Keys(p.data)) {
		hasData := len(p.data[path]) > 0 || path == Path
		if hasData && !yield(path, p.data[path]) {
			return
		}
	}
}

// gateDirs come into being with all that is in them, in the last transaction. Java's members
// and Strand's look for each before they join. Without them nobody can be live or lead, no
// router has a view to route by, and no resource can be added.
var gateDirs = []helix.Path{layout.Controller, layout.LiveInstances, layout.ExternalViews, layout.StateModels}

// phases sorts the nodes, but for the root and the [Record], into those of the first
// transaction, those of any number after it, and those of the last. Each comes after its parent.
//
// The first has the cluster's config, by which a tree is known for one that may be dropped.
// The order of the paths puts the ideal states before the current states. It has to, since a
// current state that is older than its ideal state is taken for that of an earlier resource.
func (p *Plan) phases() (first, middle, last []znodes.Node) {
	config := layout.ClusterConfigs.Child(p.cluster.Name())
	for _, path := range slices.Sorted(maps.Keys(p.data)) {
		node := znodes.Node{Path: layout.Abs(p.cluster, path), Data: p.data[path]}
		isGate := func(dir helix.Path) bool { return path == dir || isBelow(path, dir) }
		switch {
		case path == "" || path == Path:
		case path == config || isBelow(config, path):
			first = append(first, node)
		case slices.ContainsFunc(gateDirs, isGate):
			last = append(last, node)
		default:
			middle = append(middle, node)
		}
	}
	return first, middle, last
}
