package admin

import (
	"errors"
	"fmt"
	"slices"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/pinot"
)

// ErrPinotOwned reports a change that was refused because a Pinot controller belongs to the
// cluster, and only that can make it properly. No consent overrules it. Its text names the
// call of Pinot's REST API to use.
var ErrPinotOwned = errors.New("it must be left to Pinot")

// leaveToPinot refuses the staged changes that Pinot's controller must make itself, and in
// any cluster the drop of a logical table's member.
func (t *txn) leaveToPinot() error { return t.guardPinot(t.changes) }

// guardPinot reads nothing unless a change drops an instance or touches a record of Pinot's.
func (t *txn) guardPinot(changes []Change) error {
	var droppedTables, droppedInstances []string
	for _, c := range changes {
		switch dir, name := c.split(); {
		case c.After != nil:
		case dir == layout.InstanceConfigs:
			droppedInstances = append(droppedInstances, name)
		case dir == property(pinot.TableConfigsDir), dir == layout.IdealStates && isTable(name):
			droppedTables = append(droppedTables, name)
		}
	}
	advice := pinotsWay(changes)
	if advice == "" && len(droppedInstances) == 0 {
		return nil
	}
	// A drop of the whole cluster begins with this directory, and leaves nothing to protect.
	if stands, err := t.exists(layout.LiveInstances); !stands {
		return err
	}
	controller, err := t.pinotController()
	if err != nil {
		return err
	}
	if controller == "" {
		return t.keepMembers(droppedTables)
	}
	if advice == "" {
		advice, err = t.pinotsWayToDrop(droppedInstances)
	}
	if advice == "" {
		return err
	}
	return fmt.Errorf("%w, whose controller %s belongs to the cluster: %s", ErrPinotOwned, controller, advice)
}

// pinotControllerTag is what a Pinot controller with no tags gives itself.
const pinotControllerTag = "controller"

// pinotController returns the id of a Pinot controller that belongs to the cluster, live or
// not, or "". Each one leaves two things behind when it stops: [rules.PinotLeadResource], and a
// config under an id with Pinot's prefix. Any member may have that prefix, so it counts only
// beside the resource or, should that have been lost, with Pinot's tag.
//
// It judges the cluster as it was before this transaction, so that a change cannot
// excuse itself by also dropping the controller, nor be refused for adding it.
func (t *txn) pinotController() (string, error) {
	ids, err := t.children(layout.InstanceConfigs)
	if err != nil {
		return "", zkconn.Ignore(err, helix.ErrNotFound)
	}
	for _, c := range t.differences {
		if dir, id := c.split(); dir == layout.InstanceConfigs {
			ids = append(ids, id)
		}
	}
	for _, id := range distinct(ids) {
		if capability.PinotType(id) != capability.Controller {
			continue
		}
		if is, err := t.isPinotController(id); is || err != nil {
			return id, err
		}
	}
	return "", nil
}

func (t *txn) isPinotController(id string) (bool, error) {
	config, err := t.readUnchanged(layout.InstanceConfigs.Child(id))
	if config == nil {
		return false, err
	}
	data, _, err := t.plan.Get(t.ctx, t.abs(layout.LiveInstances.Child(id)))
	if zkconn.Ignore(err, helix.ErrNotFound) != nil {
		return false, err
	}
	if live, err := helix.ParseLiveInstance(data, ""); err == nil && rules.IsStrandMember(live) {
		return false, nil
	}
	if slices.Contains(instanceconfig.Parse(config).Tags(), pinotControllerTag) {
		return true, nil
	}
	lead, err := t.readUnchanged(layout.IdealStates.Child(rules.PinotLeadResource))
	return lead != nil, err
}

// readUnchanged returns a record as it was before this transaction, or nil if there was none.
// One that the transaction deletes has no fields.
func (t *txn) readUnchanged(path helix.Path) (*helix.Record, error) {
	if c, changed := t.differences[path]; changed {
		return c.Before, nil
	}
	n, err := t.readOrNew(path)
	if err != nil {
		return nil, err
	}
	return n.stored(), nil
}

// pinotsWayToDrop says how to drop the first of some instances that Pinot still gives work to,
// or returns "" if there is none. Pinot's API fails on an ideal state that names an instance
// with no config. Those of its controllers are no matter, since Helix places them anew.
func (t *txn) pinotsWayToDrop(instances []string) (string, error) {
	resources, err := t.children(layout.IdealStates)
	if err != nil {
		return "", err
	}
	for _, resource := range resources {
		if !isTable(resource) && resource != pinot.BrokerResource {
			continue
		}
		ideal, err := t.readIdealState(resource)
		if errors.Is(err, helix.ErrNotFound) {
			continue
		}
		if err != nil {
			return "", err
		}
		for _, id := range instances {
			if namesInstance(ideal.merged, id) {
				return instanceAdvice(id, resource), nil
			}
		}
	}
	return "", nil
}

func namesInstance(ideal *helix.Record, id string) bool {
	for _, states := range ideal.Maps {
		if _, named := states[id]; named {
			return true
		}
	}
	return false
}

func isTable(resource string) bool {
	_, kind := pinot.SplitTable(resource)
	return kind != ""
}
