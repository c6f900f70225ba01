package admin

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// withNamedPartitions adds those of some partitions that the resource lacks.
func withNamedPartitions(names []string) ResourceOption {
	return func(d *draft) error {
		for _, name := range names {
			if err := helix.CheckName(name); err != nil {
				return err
			}
			d.addPartition(name)
		}
		return nil
	}
}

// placedPartitions returns the sorted partitions of the definition's placement.
func (r ResourceDefinition) placedPartitions() []string {
	return union(sortedKeys(r.Lists), sortedKeys(r.States))
}

// partitionChanges returns the partitions to add, and those to remove.
func (r resourceApplier) partitionChanges(present storedResource) (added, removed []string, _ error) {
	wanted, err := r.wantedPartitions(present)
	if err != nil || wanted == nil {
		return nil, nil, err
	}
	for _, name := range r.def.placedPartitions() {
		if !wanted[name] {
			return nil, nil, invalidAt(r.at.child("placement", name), "it is not among the resource's partitions")
		}
	}
	stored := setOf(present.ideal.Partitions())
	for _, name := range missingFrom(wanted, stored) {
		if r.prunes(r.at.child("partitions", name)) {
			removed = append(removed, name)
		}
	}
	return missingFrom(stored, wanted), removed, nil
}

// wantedPartitions returns the set of the partitions that the definition means, or nil if it asks for no change.
func (r resourceApplier) wantedPartitions(present storedResource) (map[string]bool, error) {
	at := r.at.child("partitions")
	given, stored := r.def.Partitions, present.partitions()
	placesNone := len(r.def.Lists)+len(r.def.States) == 0
	switch {
	case given == nil && placesNone:
		return nil, nil
	case given == nil:
		return setOf(r.def.placedPartitions()), nil
	case given.Names != nil && len(distinct(given.Names)) < len(given.Names):
		return nil, invalidAt(at, "it names a partition twice")
	case given.Names != nil:
		return setOf(given.Names), nil
	case stored.Names == nil && given.Count == stored.Count && placesNone:
		return nil, nil // They may be only declared, as after Java's addResource, and then stay so.
	case given.Count < 0 || given.Count > MaxPartitions:
		return nil, invalidAt(at, "%d is not from 0 to %d", given.Count, MaxPartitions)
	case stored.Names != nil && !slices.ContainsFunc(stored.Names, r.isNumbered):
		return nil, invalidAt(at, "they are not called %s_0 and up, so list them by name", r.name)
	case given.Count < stored.Count && !r.prune:
		return nil, invalidAt(at, "it has %d, and only pruning removes partitions, with their data", stored.Count)
	default:
		return setOf(numbered(r.name, given.Count)), nil
	}
}

func (r resourceApplier) isNumbered(partition string) bool {
	number, hasPrefix := strings.CutPrefix(partition, r.name+"_")
	_, err := strconv.Atoi(number)
	return hasPrefix && err == nil
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// placementOptions returns the options that bring in the placement and the replica count. If
// either differs it gives both whole, so that they are checked against each other.
func (r resourceApplier) placementOptions(present storedResource) ([]ResourceOption, error) {
	replicas, err := r.wantedReplicas()
	if err != nil {
		return nil, faultAt(r.at.child("replicas"), err)
	}
	mode := present.ideal.Mode()
	differs := replicas != "" && replicas != present.replicas()
	var opts []ResourceOption
	for _, partition := range sortedKeys(r.def.Lists) {
		list := r.def.Lists[partition]
		differs = differs || mode != helix.SemiAuto || !slices.Equal(list, present.record.Lists[partition])
		opts = append(opts, optionAt(r.at.child("placement", partition), WithPreference(partition, list...)))
	}
	for _, partition := range sortedKeys(r.def.States) {
		states := r.def.States[partition]
		differs = differs || mode != helix.Customized || !maps.Equal(states, present.record.Maps[partition])
		opts = append(opts, optionAt(r.at.child("placement", partition), WithPlacement(partition, states)))
	}
	if !differs {
		return nil, nil
	}
	if err := r.checkListLengths(replicas); err != nil {
		return nil, err
	}
	if replicas != "" {
		opts = append(opts, optionAt(r.at.child("replicas"), withReplicaText(replicas)))
	}
	return opts, nil
}

func (r resourceApplier) wantedReplicas() (string, error) {
	_, replicas, err := parseSetting(rules.IdealState, field.Replicas, Setting{Text: r.def.Replicas})
	return replicas.Text, err
}

// checkListLengths finds the list that is to blame, which the check of the whole ideal state would
// name only in its text.
func (r resourceApplier) checkListLengths(replicas string) error {
	want, err := strconv.Atoi(replicas)
	if err != nil {
		return nil //nolint:nilerr // With no number, the lists set it.
	}
	for _, partition := range sortedKeys(r.def.Lists) {
		if n := len(r.def.Lists[partition]); n != want {
			return invalidAt(r.at.child("placement", partition), "it has %s for %s: change the lists too, "+
				"or leave the placement out to have it worked out", counted(n, "instance"), counted(want, "replica"))
		}
	}
	return nil
}

// withReplicaText is [WithReplicas] that also takes 0 and ANY_LIVEINSTANCE, as Java stores them.
func withReplicaText(replicas string) ResourceOption {
	if n, err := strconv.Atoi(replicas); err == nil && n != 0 {
		return WithReplicas(n)
	}
	return func(d *draft) error {
		d.rebalance = d.rebalance || d.record.Simple[field.Replicas] != replicas
		d.record.Simple[field.Replicas] = replicas
		return nil
	}
}

func optionAt(at Place, opt ResourceOption) ResourceOption {
	return func(d *draft) error { return faultAt(at, opt(d)) }
}
