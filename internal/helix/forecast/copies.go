package forecast

import (
	"context"
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/pinot"
)

// That a partition has replicas in the end does not show that it has its data: they may
// have come up empty. So the data is followed from the copies that have it now, to each
// replica that is loaded while one of those serves.

// copies holds the instances that have each partition's data. A partition that had no data
// at the start has no entry, and one that has lost it has an empty one.
type copies map[string]map[string]bool

func (c copies) clone() copies {
	cloned := make(copies, len(c))
	for partition, instances := range c {
		cloned[partition] = maps.Clone(instances)
	}
	return cloned
}

func (c copies) add(replica planner.Replica) {
	if instances, hadData := c[replica.Partition]; hadData {
		instances[replica.Instance] = true
	}
}

func (c copies) remove(replica planner.Replica) { delete(c[replica.Partition], replica.Instance) }

// begin gives a partition its first copies, unless it has some.
func (c copies) begin(partition string, instances []string) {
	if c[partition] != nil || len(instances) == 0 {
		return
	}
	c[partition] = map[string]bool{}
	for _, instance := range instances {
		c[partition][instance] = true
	}
}

// findCopies finds where each resource's data is at the start.
func (w *world) findCopies(ctx context.Context) error {
	remembering := slices.DeleteFunc(w.running(), func(r *resource) bool {
		return !planner.Remembers(w.cluster, r.Resource)
	})
	plans, err := w.planAfresh(ctx, remembering)
	if err != nil {
		return err
	}
	all := w.sorted()
	return sideBySide(ctx, len(all), func(i int) { all[i].findCopies(plans[all[i].Name]) })
}

// findCopies goes by the best evidence for each partition: the record of holders, as a first
// plan would have it, else the replicas that are loaded, else any that is or was reported.
func (r *resource) findCopies(first *planner.Result) {
	found := copies{}
	r.copies = found
	r.rebuildable = r.allRebuild()
	recorded := r.Holders
	if first != nil && !first.Stopped && planner.Remembers(r.cluster, r.Resource) {
		recorded = first.Holders
		for _, waiting := range first.Awaiting() {
			found.begin(waiting.Partition, waiting.Holders)
			r.unconfirmed[waiting.Partition] = waiting.NeedsAll
		}
	}
	for partition, entry := range recorded.All() {
		found.begin(partition, entry.With(holders.Current))
	}

	for partition, replicas := range r.start {
		found.begin(partition, r.loadedAmong(replicas))
	}

	lost := inputs.HeldByLost(r.snap, r.cluster, r.Resource)
	for _, partition := range slices.AppendSeq(slices.Collect(maps.Keys(r.start)), maps.Keys(lost)) {
		if _, known := recorded.Get(partition); known {
			continue
		}
		// A replica that was idle when it was lost is behind any that went on.
		found.begin(partition, slices.AppendSeq(r.loadedAmong(lost[partition]), maps.Keys(r.start[partition])))
		found.begin(partition, slices.Collect(maps.Keys(lost[partition])))
	}
}

// inheritCopies starts from the data of the same resource without the change.
func (r *resource) inheritCopies(unchanged *resource) {
	r.copies = unchanged.copies.clone()
	r.unconfirmed = unchanged.unconfirmed
	r.options = unchanged.options
	r.rebuildable = unchanged.rebuildable
}

// loadedAmong returns the instances whose replicas are loaded, of some states by instance.
func (r *resource) loadedAmong(replicas map[string]string) []string {
	var loaded []string
	for instance, state := range replicas {
		if r.isLoaded(state) {
			loaded = append(loaded, instance)
		}
	}
	return loaded
}

// sources returns the partitions with a copy that serves, and that the last plan lets go on
// serving. One that is being taken down is no source, though that may take several steps.
func (r *resource) sources() map[string]bool {
	sourced := map[string]bool{}
	for replica, target := range r.result.Targets() {
		serves := r.serving.Serves(replica.Partition, r.states[replica.Partition][replica.Instance])
		if serves && r.isLoaded(target) && r.copies[replica.Partition][replica.Instance] {
			sourced[replica.Partition] = true
		}
	}
	return sourced
}

// rebuilds reports whether an instance gets a replica's data with no other to copy from.
// Pinot's own servers do, from the deep store or the stream.
func (r *resource) rebuilds(instance string) bool {
	storage := r.options.StorageOn(r.cluster.Instances[instance].Storage)
	if storage == rules.Undeclared && r.Settings.Model == segmentModel {
		return true
	}
	return storage == rules.Rebuildable || r.holdsNoData()
}

// allRebuild goes by the live instances, since a lost one declares nothing. A record of
// holders shows that some instance does keep local data.
func (r *resource) allRebuild() bool {
	if r.options.Storage != rules.Undeclared {
		return r.options.Storage == rules.Rebuildable
	}
	declared := false
	for _, instance := range r.cluster.Instances {
		if instance.Live() && instance.Storage != rules.Rebuildable {
			return false
		}
		declared = declared || instance.Live()
	}
	return declared && r.Holders.Len() == 0
}

var segmentModel = pinot.SegmentModel().Name()

// hasLost reports whether a partition's data is gone, or is about to be overwritten since
// the partition has gone on without it.
func (r *resource) hasLost(partition string) bool {
	if r.rebuildable {
		return !r.isWanted(partition)
	}
	kept := slices.DeleteFunc(slices.Collect(maps.Keys(r.copies[partition])), func(instance string) bool {
		return !r.keeps(partition, instance)
	})
	if r.unconfirmed[partition] {
		return len(kept) < len(r.copies[partition])
	}
	served := false
	for instance, state := range r.states[partition] {
		if !r.serving.Serves(partition, state) {
			continue
		}
		if slices.Contains(kept, instance) {
			return false
		}
		served = true
	}
	return served || len(kept) == 0
}

// keeps reports whether a copy that has not been dropped still counts.
func (r *resource) keeps(partition, name string) bool {
	instance := r.cluster.Instances[name]
	if instance == nil {
		return false
	}
	if entry, recorded := r.Holders.Get(partition); recorded {
		mark := entry.Marks[name]
		counts := mark == holders.Current || mark == holders.First || entry.Restored != nil
		return counts || r.isLoaded(r.states[partition][name])
	}
	if instance.Live() {
		return r.states[partition][name] != ""
	}
	// It is dropped when its instance returns, unless it has a place then.
	return r.listed[partition] && (r.Settings.Mode == helix.FullAuto || r.names(partition, name))
}

// names reports whether an operator's placement of a partition has an instance.
func (r *resource) names(partition, instance string) bool {
	named := r.Settings.Named(r.Ideal, partition)
	return rules.OnEveryInstance(named) || slices.Contains(named, instance)
}
