package admin

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/strand/strand/helix"
)

// A draft is an ideal state that options are changing.
type draft struct {
	record *helix.Record
	mode   helix.Mode
	model  *helix.StateModel

	rebalance   bool // The lists no longer suit the counts, or new ones were asked for.
	listed      bool // An option set a list.
	replicasSet bool
}

func (t *txn) changeResource(stored storedIdealState, opts []ResourceOption) error {
	r := stored.merged
	fields, err := parseIdealState(&helix.Record{Simple: r.Simple})
	if err != nil {
		return err
	}
	model, err := t.readModel(fields.Model())
	if err != nil {
		return err
	}
	d := &draft{record: r, mode: fields.Mode(), model: model}
	before := d.count()
	for _, opt := range opts {
		if err := opt(d); err != nil {
			return err
		}
	}
	if err := d.place(t.candidates); err != nil {
		return err
	}
	if d.count() != before {
		r.Simple[partitionsField] = strconv.Itoa(d.count())
	}
	if err := d.check(); err != nil {
		return err
	}
	return t.writeIdealState(stored)
}

func (d *draft) count() int {
	if d.mode == helix.Customized {
		return len(d.record.Maps)
	}
	return len(d.record.Lists)
}

// grow adds empty partitions until there are n.
func (d *draft) grow(n int) {
	for i := 0; d.count() < n; i++ {
		partition := d.record.ID + "_" + strconv.Itoa(i)
		if d.record.Maps[partition] == nil {
			d.record.Maps[partition] = map[string]string{}
		}
		if _, ok := d.record.Lists[partition]; !ok && d.mode != helix.Customized {
			d.record.Lists[partition], d.rebalance = []string{}, true
		}
	}
}

// setList also sets the partition's map, which Java's tools show and address
// messages by.
func (d *draft) setList(partition string, instances []string) {
	if stored, ok := d.record.Lists[partition]; !ok || !slices.Equal(stored, instances) {
		d.record.Lists[partition], d.record.Maps[partition] = slices.Clone(instances), deal(d.model, instances)
	}
}

func (d *draft) checkPartition(mode helix.Mode, partition string, instances []string) error {
	if d.mode != mode {
		return fmt.Errorf("%w: that placement is for %s resources, and this one is %s", helix.ErrInvalid, mode, d.mode)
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
		d.grow(int(min(d.record.Int(partitionsField, 0), MaxPartitions)))
	}
	replicas := int(d.record.Int(replicasField, 0))
	switch {
	case d.mode != helix.SemiAuto:
	case d.listed:
		return d.checkLists()
	case !d.rebalance:
	case d.record.Simple[replicasField] == anyLiveInstance:
		for partition := range d.record.Lists {
			d.record.Lists[partition] = []string{anyLiveInstance}
		}
	case replicas > 0 && d.count() > 0:
		instances, err := candidates(d.record.Simple[tagField])
		if err != nil {
			return err
		}
		if len(instances) < replicas {
			return fmt.Errorf("%w: %d replicas, and only %d instances can take them", helix.ErrInvalid, replicas, len(instances))
		}
		for partition, list := range balance(d.record.Lists, instances, replicas) {
			d.setList(partition, list)
		}
	}
	return nil
}

// checkLists lets the replica count follow the lists, unless it was given too.
func (d *draft) checkLists() error {
	if d.record.Simple[replicasField] == anyLiveInstance {
		return nil
	}
	for i, partition := range slices.Sorted(maps.Keys(d.record.Lists)) {
		n := len(d.record.Lists[partition])
		if i == 0 && !d.replicasSet {
			d.record.Simple[replicasField] = strconv.Itoa(n)
		}
		if want := d.record.Int(replicasField, 0); int64(n) != want {
			return fmt.Errorf("%w: the list of %q has %d instances, and every list must have %d", helix.ErrInvalid, partition, n, want)
		}
	}
	return nil
}

// check refuses what would make Java's tools call the ideal state invalid.
func (d *draft) check() error {
	r := d.record
	switch {
	case r.Simple[modelField] != d.model.Name():
		return fmt.Errorf("%w: a resource's state model cannot change", helix.ErrInvalid)
	case r.Int(partitionsField, 0) < 0:
		return fmt.Errorf("%w: %s is %q", helix.ErrInvalid, partitionsField, r.Simple[partitionsField])
	case r.Simple[replicasField] != "" && r.Simple[replicasField] != anyLiveInstance && r.Int(replicasField, -1) < 0:
		return fmt.Errorf("%w: %s is %q", helix.ErrInvalid, replicasField, r.Simple[replicasField])
	default:
		return nil
	}
}
