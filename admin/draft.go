package admin

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// A draft is an ideal state that options are changing.
type draft struct {
	record *helix.Record
	mode   helix.Mode
	model  rules.Model

	rebalance   bool // The lists no longer suit the replica count, or new ones were asked for.
	listed      bool // An option set a list.
	replicasSet bool // An option set the replica count.
	// added holds the partitions that were given an empty list, and deleted those that an option named.
	added, deleted []string
	weights        []weightEdit
}

// changeResource applies options to an ideal state, and writes what then differs.
func (t *txn) changeResource(stored storedRecord, opts []ResourceOption) error {
	r := stored.merged
	model, err := t.readModel(r.Simple[field.ModelRef])
	if err != nil {
		return err
	}
	d := &draft{record: r, mode: headOf(r).Mode(), model: rules.NewModel(model)}
	before, declared := d.count(), d.declared()
	original := stored.original
	if original == nil {
		original = r.Clone()
	}
	for _, opt := range opts {
		if err := t.applyOption(d, opt, stored.original != nil); err != nil {
			return err
		}
	}
	if err := t.normalize(rules.IdealState, original, r); err != nil {
		return err
	}
	if err := d.place(t.candidates); err != nil {
		return err
	}
	if d.count() != before {
		r.Simple[field.Partitions] = strconv.Itoa(partitionCount(declared, before, d.count()))
	}
	if err := d.check(); err != nil {
		return err
	}
	for _, partition := range d.deleted {
		t.givenUp[Partition{Resource: r.ID, Partition: partition}] = true
	}
	// The weights come first, so that a change which is cut short leaves no partition unweighed.
	if err := t.changeWeights(d); err != nil {
		return err
	}
	return t.writeWhole(stored)
}

// applyOption also has the partitions follow the fields that describe them, which an
// option may have set by name.
func (t *txn) applyOption(d *draft, opt ResourceOption, exists bool) error {
	stated := func() [2]string {
		return [2]string{d.record.Simple[field.RebalanceMode], d.record.Simple[field.IdealStateMode]}
	}
	modeFields, declared := stated(), d.declared()
	if err := opt(d); err != nil {
		return err
	}
	if n := d.declared(); n != declared {
		if n < d.count() || n > MaxPartitions {
			return fmt.Errorf("%w: %s is %d, and can be from %d to %d",
				helix.ErrInvalid, field.Partitions, n, d.count(), MaxPartitions)
		}
		d.grow(n)
	}
	if stated() == modeFields {
		return nil
	}
	return t.changeMode(d, exists)
}

// count returns the number of partitions.
func (d *draft) count() int {
	if d.mode == helix.Customized {
		return len(d.record.Maps)
	}
	return len(d.record.Lists)
}

// declared returns the number of partitions that the ideal state says it has. That is more
// than it lists after Java's addResource, a change of mode, or a write in part.
func (d *draft) declared() int { return int(d.record.Int(field.Partitions, 0)) }

// partitionCount returns what to declare once the listed partitions have changed in number.
// It goes on counting any that were left out, since the controller takes those for
// deleted as soon as it does not.
func partitionCount(declared, listedBefore, listed int) int {
	removed := max(listedBefore-listed, 0)
	return max(listed, declared-removed)
}

// grow adds empty partitions until there are n.
func (d *draft) grow(n int) {
	for i := 0; d.count() < n; i++ {
		d.addPartition(d.record.ID + "_" + strconv.Itoa(i))
	}
}

// addPartition adds a partition with no replicas, unless the resource has it.
func (d *draft) addPartition(partition string) {
	if d.record.Maps[partition] == nil {
		d.record.Maps[partition] = map[string]string{}
	}
	_, listed := d.record.Lists[partition]
	if !listed && d.mode != helix.Customized {
		d.record.Lists[partition] = []string{}
		d.added = append(d.added, partition)
	}
}

// setList also sets the partition's map, which Java's tools show and address
// messages by.
func (d *draft) setList(partition string, instances []string) {
	if stored, ok := d.record.Lists[partition]; ok && slices.Equal(stored, instances) {
		return
	}
	d.record.Lists[partition] = slices.Clone(instances)
	d.record.Maps[partition] = maps.Collect(rules.Deal(d.model, instances, nil))
}

// onEveryInstance reports whether the replica count stands for all live instances.
func (d *draft) onEveryInstance() bool {
	return d.record.Simple[field.Replicas] == field.AnyLiveInstance
}

// checkPartition refuses a placement that is meant for another mode, or has a bad name.
func (d *draft) checkPartition(mode helix.Mode, partition string, instances []string) error {
	if d.mode != mode {
		return fmt.Errorf("%w: that placement is for %s resources, and this one is %s",
			helix.ErrInvalid, mode, d.mode)
	}
	for _, name := range append([]string{partition}, instances...) {
		if err := helix.CheckName(name); err != nil {
			return err
		}
	}
	return nil
}

// place makes the preference lists agree with the counts.
func (d *draft) place(candidates func(tag string) ([]string, error)) error {
	if d.rebalance && d.count() == 0 { // Java's addResource stores only the number.
		d.grow(int(min(d.record.Int(field.Partitions, 0), MaxPartitions)))
	}
	if d.mode != helix.SemiAuto { // Only there does admin decide the lists.
		return nil
	}
	open := slices.DeleteFunc(d.added, func(partition string) bool {
		list, kept := d.record.Lists[partition]
		return !kept || len(list) > 0
	})
	if d.listed {
		if err := d.checkLists(open); err != nil {
			return err
		}
	} else if d.rebalance {
		open = sortedKeys(d.record.Lists)
	}
	return d.makeLists(open, candidates)
}

// makeLists gives some partitions their lists anew, and leaves all others as they are.
func (d *draft) makeLists(partitions []string, candidates func(tag string) ([]string, error)) error {
	if d.onEveryInstance() {
		for _, partition := range partitions {
			d.record.Lists[partition] = []string{field.AnyLiveInstance}
		}
		return nil
	}
	replicas := int(d.record.Int(field.Replicas, 0))
	if replicas <= 0 || len(partitions) == 0 { // The other count is yet to be given.
		return nil
	}
	instances, err := candidates(d.record.Simple[field.GroupTag])
	if err != nil {
		return err
	}
	if len(instances) < replicas {
		return fmt.Errorf("%w: %d replicas, and only %d instances can take them",
			helix.ErrInvalid, replicas, len(instances))
	}
	var lists map[string][]string
	if len(partitions) == d.count() {
		lists = balance(d.record.Lists, instances, replicas)
	} else {
		lists = extend(d.record.Lists, partitions, instances, replicas)
	}
	for partition, list := range lists {
		d.setList(partition, list)
	}
	return nil
}

// checkLists lets the replica count follow the lists, unless it was given too. It passes
// over the partitions that are yet to get theirs.
func (d *draft) checkLists(open []string) error {
	if d.onEveryInstance() {
		return nil
	}
	given := maps.Clone(d.record.Lists)
	for _, partition := range open {
		delete(given, partition)
	}
	for i, partition := range sortedKeys(given) {
		n := len(d.record.Lists[partition])
		if i == 0 && !d.replicasSet {
			d.record.Simple[field.Replicas] = strconv.Itoa(n)
		}
		if want := d.record.Int(field.Replicas, 0); int64(n) != want {
			return fmt.Errorf("%w: the list of %q has %d instances, and every list must have %d",
				helix.ErrInvalid, partition, n, want)
		}
	}
	return nil
}

// check refuses what would make Java's tools call the ideal state invalid.
func (d *draft) check() error {
	r := d.record
	hasReplicaCount := r.Simple[field.Replicas] != "" && !d.onEveryInstance()
	switch {
	case r.Simple[field.ModelRef] != d.model.Name():
		return fmt.Errorf("%w: a resource's state model cannot change", helix.ErrInvalid)
	case r.Int(field.Partitions, 0) < 0:
		return fmt.Errorf("%w: %s is %q", helix.ErrInvalid, field.Partitions, r.Simple[field.Partitions])
	case hasReplicaCount && r.Int(field.Replicas, -1) < 0:
		return fmt.Errorf("%w: %s is %q", helix.ErrInvalid, field.Replicas, r.Simple[field.Replicas])
	default:
		return nil
	}
}
