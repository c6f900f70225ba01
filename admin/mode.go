package admin

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// oldModes holds the modes that Strand can place, by their older names.
var oldModes = map[helix.Mode]string{
	helix.FullAuto:   "AUTO_REBALANCE",
	helix.SemiAuto:   "AUTO",
	helix.Customized: "CUSTOMIZED",
}

func checkMode(mode helix.Mode) error {
	if oldModes[mode] == "" {
		return fmt.Errorf("%w: mode %q is none of %s, %s and %s",
			helix.ErrInvalid, mode, helix.FullAuto, helix.SemiAuto, helix.Customized)
	}
	return nil
}

// changeMode rewrites a draft's placement for the mode that its fields now give. Each mode
// reads its own kind of field, and would else find an empty or an outdated placement there.
func (t *txn) changeMode(d *draft, exists bool) error {
	mode := headOf(d.record).Mode()
	if mode == helix.Task && d.mode != helix.Task {
		return fmt.Errorf("%w: mode %s is for the jobs that Helix's Task framework makes", helix.ErrInvalid, mode)
	}
	if mode == d.mode || oldModes[mode] == "" { // What Java's own code reads is not ours to write.
		d.mode = mode
		return nil
	}
	present := map[string][]string{}
	if exists {
		r, err := t.admin.surveyResource(t.ctx, d.record.ID)
		if err != nil {
			return err
		}
		if err := d.checkStatesCanBeDealt(sortedKeys(r.held)); err != nil {
			return err
		}
		present = r.presentPlacement()
	}
	d.freeze(mode, present)
	return nil
}

// checkStatesCanBeDealt refuses a CUSTOMIZED placement of a running partition that no list
// gives, such as one with a CONSUMING replica. Any other mode would change those states.
func (d *draft) checkStatesCanBeDealt(running []string) error {
	if d.mode != helix.Customized {
		return nil
	}
	for _, partition := range running {
		asked := slices.Sorted(maps.Values(d.record.Maps[partition]))
		asked = slices.DeleteFunc(asked, func(state string) bool { return state == helix.Dropped })
		var dealt []string
		for _, state := range rules.Deal(d.model, asked, nil) {
			dealt = append(dealt, state)
		}
		slices.Sort(dealt)
		if !slices.Equal(asked, dealt) {
			return fmt.Errorf("%w: %q is placed as %q, and in another mode would be %q: place it so first",
				helix.ErrInvalid, partition, asked, dealt)
		}
	}
	return nil
}

// freeze writes a placement, as lists with the leaders first, in the fields of a new mode.
func (d *draft) freeze(mode helix.Mode, present map[string][]string) {
	// An earlier change of mode, made by hand, may have left partitions in either kind of field.
	partitions := union(sortedKeys(d.record.Lists), sortedKeys(d.record.Maps))
	if d.mode != helix.Customized && len(d.record.Lists) > 0 {
		partitions = sortedKeys(d.record.Lists) // A map may then be a controller's, of a deleted partition.
	}
	d.mode = mode
	d.record.Simple[field.RebalanceMode] = string(mode)
	d.record.Simple[field.IdealStateMode] = oldModes[mode]
	clear(d.record.Lists)
	clear(d.record.Maps)

	longest := 0
	for _, partition := range partitions {
		list := present[partition]
		longest = max(longest, len(list))
		switch {
		case mode == helix.Customized:
			d.record.Maps[partition] = maps.Collect(rules.Deal(d.model, list, nil))
		case mode == helix.SemiAuto && len(list) > 0:
			d.setList(partition, list)
		default:
			d.record.Lists[partition] = []string{}
			d.record.Maps[partition] = map[string]string{}
			d.added = append(d.added, partition)
		}
	}
	if !d.onEveryInstance() && d.record.Int(field.Replicas, 0) < int64(longest) {
		d.record.Simple[field.Replicas] = strconv.Itoa(longest)
	}
}

// presentPlacement returns the instances of each partition, the most advanced first. One that
// is down keeps its place, behind those that are up.
func (r *resource) presentPlacement() map[string][]string {
	lost := inputs.HeldByLost(r.snap, r.cluster, r.Resource)
	replicas := r.Settings.Replicas(r.model, len(r.cluster.Names))
	present := map[string][]string{}
	for _, partition := range union(r.Ideal.Partitions(), sortedKeys(r.held)) {
		list := slices.Clone(r.cluster.Expand(r.Settings.Named(r.Ideal, partition)))
		byOperator := len(list) > 0
		if !byOperator {
			list = union(sortedKeys(r.held[partition]), sortedKeys(lost[partition]))
		}
		slices.SortStableFunc(list, func(a, b string) int { return r.compareReplicas(partition, a, b) })
		if !byOperator && replicas > 0 { // A move that is under way has one too many.
			list = list[:min(len(list), replicas)]
		}
		present[partition] = list
	}
	return present
}

// compareReplicas orders by state, then puts first a current copy, and then one that may stay.
func (r *resource) compareReplicas(partition, a, b string) int {
	last := func(is bool) int {
		if is {
			return 1
		}
		return 0
	}
	entry, _ := r.Holders.Get(partition)
	stale := func(id string) int { return last(entry.Marks[id] != holders.Current) }
	leaving := func(id string) int { return last(r.mustLeave(partition, id)) }
	down := func(id string) int { return last(r.liveConfig(id) == nil) }
	return cmp.Or(
		cmp.Compare(r.model.Rank(r.state(partition, a)), r.model.Rank(r.state(partition, b))),
		cmp.Compare(stale(a), stale(b)),
		cmp.Compare(leaving(a), leaving(b)),
		cmp.Compare(down(a), down(b)),
	)
}
