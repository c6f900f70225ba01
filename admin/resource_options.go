package admin

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// MaxPartitions is the most that [WithPartitions] makes.
const MaxPartitions = 1 << 18

// A ResourceOption sets one thing about a new or an existing resource.
type ResourceOption func(*draft) error

// WithPartitions gives a resource n partitions, named RESOURCE_0 and up. It only
// adds: removing partitions loses their data, and takes [WithoutPartitions]. The present
// ones stay where they are. If they have data, their keys do not: that is a [KeyMove].
func WithPartitions(n int) ResourceOption {
	return func(d *draft) error {
		least := max(d.count(), d.declared(), 1)
		if n < least || n > MaxPartitions {
			return fmt.Errorf("%w: %d partitions; it can have from %d to %d", helix.ErrInvalid, n, least, MaxPartitions)
		}
		d.grow(n)
		return nil
	}
}

// WithoutPartitions removes partitions, whose replicas the controller then drops, and their weights.
// Their loss needs no further consent, but a [KeyMove] among those that stay does.
func WithoutPartitions(partitions ...string) ResourceOption {
	return func(d *draft) error {
		for _, partition := range partitions {
			delete(d.record.Lists, partition)
			delete(d.record.Maps, partition)
		}
		d.deleted = append(d.deleted, partitions...)
		return nil
	}
}

// WithReplicas sets the number of replicas of each partition. For a SEMI_AUTO
// resource a new number brings an [Admin.Rebalance], unless [WithPreference] comes with it.
func WithReplicas(n int) ResourceOption {
	return func(d *draft) error {
		if n < 1 {
			return fmt.Errorf("%w: %d replicas", helix.ErrInvalid, n)
		}
		if d.record.Int(field.Replicas, 0) != int64(n) {
			d.rebalance = true
		}
		d.record.Simple[field.Replicas] = strconv.Itoa(n)
		d.replicasSet = true
		return nil
	}
}

// WithMode changes a resource's mode to FULL_AUTO, SEMI_AUTO or CUSTOMIZED, and freezes its
// present placement: the lists or maps of the new mode put each replica and each leader
// where it is now. FULL_AUTO starts from there, and evens out.
func WithMode(mode helix.Mode) ResourceOption {
	return func(d *draft) error {
		if err := checkMode(mode); err != nil {
			return err
		}
		if mode != d.mode {
			d.record.Simple[field.RebalanceMode] = string(mode)
		}
		return nil
	}
}

// WithPlacement sets the state of each replica of one partition of a CUSTOMIZED
// resource, by instance. It adds the partition if need be.
func WithPlacement(partition string, states map[string]string) ResourceOption {
	return func(d *draft) error {
		if err := d.checkPartition(helix.Customized, partition, slices.Collect(maps.Keys(states))); err != nil {
			return err
		}
		placement := map[string]string{}
		taken := map[string]int{} // By state.
		for instance, typed := range states {
			state, err := d.model.StateNamed(typed)
			if err != nil {
				return fmt.Errorf("%q on %q: %w", partition, instance, err)
			}
			placement[instance] = state
			taken[state]++
			if bound := d.model.Bound(state); bound > 0 && taken[state] > bound {
				return fmt.Errorf("%w: model %s lets only %s of %q be %s",
					helix.ErrInvalid, d.model.Name(), counted(bound, "replica"), partition, state)
			}
		}
		d.record.Maps[partition] = placement
		if d.record.Simple[field.Replicas] == "0" {
			d.record.Simple[field.Replicas] = strconv.Itoa(len(states))
		}
		return nil
	}
}

// WithPreference sets the instances of one partition of a SEMI_AUTO resource,
// best first. It adds the partition if need be. Java's tools demand that all of a
// resource's lists are equally long.
func WithPreference(partition string, instances ...string) ResourceOption {
	return func(d *draft) error {
		if err := d.checkPartition(helix.SemiAuto, partition, instances); err != nil {
			return err
		}
		if len(distinct(instances)) < len(instances) {
			return fmt.Errorf("%w: the list of %q names an instance twice", helix.ErrInvalid, partition)
		}
		d.setList(partition, instances)
		d.listed = true
		return nil
	}
}

// WithGroupTag keeps a FULL_AUTO resource, and the rebalancing of a SEMI_AUTO
// one, to the instances with a tag. "" removes the limit.
func WithGroupTag(tag string) ResourceOption { return WithResourceField(field.GroupTag, tag) }

// WithMinActiveReplicas sets how many replicas of each partition must stay up.
// [Admin.CanStop] guards them in place of a majority, and a delayed rebalance restores
// them at once.
func WithMinActiveReplicas(n int) ResourceOption {
	return func(d *draft) error {
		if n < 0 {
			return fmt.Errorf("%w: %d minimum active replicas", helix.ErrInvalid, n)
		}
		return setField(d.record, field.MinActiveReplicas, strconv.Itoa(n))
	}
}

// WithRebalanceDelay sets how long a lost or disabled instance keeps its place in
// a FULL_AUTO resource. It overrides the cluster's delay, and the five minutes that
// Strand's controller gives an instance that left for a restart.
//
// A delay acts only with [WithMinActiveReplicas]. A resource with no minimum gets the one that
// [Admin.CanStop] assumes. With a single replica it is a [helix.ErrInvalid] to give none.
func WithRebalanceDelay(delay time.Duration) ResourceOption {
	return func(d *draft) error {
		if delay < 0 {
			return fmt.Errorf("%w: rebalance delay %s", helix.ErrInvalid, delay)
		}
		return setField(d.record, field.RebalanceDelay, strconv.FormatInt(delay.Milliseconds(), 10))
	}
}

// WithRequiredCapabilities makes Strand's controller give new replicas of a
// FULL_AUTO resource only to instances with all of these, whatever their Type.
// Of two with one name the last counts. None removes the demand. Java's
// controller ignores it.
func WithRequiredCapabilities(needs ...capability.Capability) ResourceOption {
	revisions := map[string]int{}
	for _, need := range needs {
		revisions[need.Name] = need.Revision
	}
	return func(d *draft) error {
		if len(revisions) > 0 && d.mode != helix.FullAuto {
			return fmt.Errorf("%w: only %s resources are placed by capability, and this one is %s",
				helix.ErrInvalid, helix.FullAuto, d.mode)
		}
		return withOptions(func(o *rules.Options) { o.Required = revisions })(d)
	}
}

// WithWarmUp makes Strand's controller warm a replica up before a top state
// moves to it, on the instances that can. Java's controller ignores it.
func WithWarmUp(on bool) ResourceOption {
	return withOptions(func(o *rules.Options) { o.WarmUp = on })
}

// A Storage says where a resource's data is kept.
type Storage string

// The kinds of storage.
const (
	// DeclaredStorage goes by each participant. One of Strand's keeps local data unless it
	// says otherwise, and one of Java's gets Java's fail-over.
	DeclaredStorage = Storage(rules.Undeclared)
	// LocalStorage is on each instance's own disk. A partition waits for a current copy.
	LocalStorage = Storage(rules.Local)
	// RebuildableStorage lets any instance rebuild a replica, so that no partition waits.
	RebuildableStorage = Storage(rules.Rebuildable)
)

// WithStorage overrules, for Strand's controller, what the participants say of a
// resource's data. Java's controller ignores it.
func WithStorage(storage Storage) ResourceOption {
	return func(d *draft) error {
		parsed, err := rules.ParseStorage(string(storage))
		if err != nil {
			return err
		}
		return withOptions(func(o *rules.Options) { o.Storage = parsed })(d)
	}
}

// withOptions changes what the resource asks of Strand's controller alone.
func withOptions(change func(*rules.Options)) ResourceOption {
	return func(d *draft) error {
		options, err := rules.ParseOptions(rules.FieldsOf(d.record.Simple))
		if err != nil {
			return err
		}
		change(&options)
		return options.Write(d.record)
	}
}

// WithResourceField sets any simple field of the ideal state, such as
// BUCKET_SIZE or HYBRID_TABLE_TIME_BOUNDARY, or removes it if the value is "".
// It reads names and values as [Admin.SetClusterField] does.
// REBALANCE_MODE, NUM_PARTITIONS and REPLICAS have the effect of their own options.
func WithResourceField(name, value string) ResourceOption {
	return func(d *draft) error {
		replicas := d.record.Simple[field.Replicas]
		if err := rules.SetField(rules.IdealState, d.record, name, value); err != nil {
			return err
		}
		if d.record.Simple[field.Replicas] == replicas {
			return nil
		}
		d.rebalance = true
		d.replicasSet = true
		if d.mode == helix.Customized || d.onEveryInstance() {
			return nil
		}
		return WithReplicas(int(d.record.Int(field.Replicas, 0)))(d)
	}
}
