package inputs

import (
	"errors"
	"fmt"
	"maps"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/warmup"
	"github.com/strand/strand/spectator"
)

// Resource reads one resource, but for its LastHeld. The error says why it cannot be
// planned; what could be read of it is returned even so. A resource with nothing
// left to run has no model and no error.
//
// A current state that cannot be read is left out, and is the caller's to look for:
// that takes a look at every instance, or an index.
func Resource(snap *spectator.Snapshot, c *planner.Cluster, queues *Queues, name string) (*planner.Resource, error) {
	return NewReader().Resource(snap, c, queues, name)
}

// Resource is the function [Resource].
func (rd *Reader) Resource(
	snap *spectator.Snapshot,
	c *planner.Cluster,
	queues *Queues,
	name string,
) (*planner.Resource, error) {
	r := &planner.Resource{Name: name, States: maps.Collect(snap.Holders(name)), Pending: queues.queued(name)}
	withoutLeftOut(c, r)
	r.Ideal, _ = snap.IdealStates().Get(name)
	config, configErr := rd.config(snap, name)
	if r.Ideal != nil {
		r.Settings = rules.NewResource(r.Ideal, config, c.Settings)
	} else {
		r.Settings = rules.DroppedResource(r.States, config, c.Settings)
	}

	r.Weights = rd.of(name).config.weightsOf(r.Settings, c.Settings.Capacities)

	if err := snap.IdealStates().Err(name); err != nil && !isMissing(err) {
		return r, err
	}
	if r.Ideal == nil && len(r.States) == 0 {
		return r, nil
	}
	if configErr != nil && !isMissing(configErr) {
		return r, configErr
	}
	model, err := snap.StateModels().Get(r.Settings.Model)
	if err != nil {
		return r, fmt.Errorf("state model %q: %w", r.Settings.Model, err)
	}
	r.Model = model
	if options, err := r.Settings.Options(); err == nil && options.WarmUp {
		r.WarmUps = warmUps(snap, c, name)
	}
	if r.Ideal != nil {
		r.Holders, err = rd.Holders(snap, name)
		if err != nil {
			return r, err
		}
	}

	doubt := snap.LiveInstances().Doubt("")
	if r.Holders.Len() > 0 {
		// A holder that is missing from the list of instances would pass for a dropped one.
		doubt = errors.Join(snap.InstanceConfigs().Doubt(""), doubt)
	}
	if r.Settings.Mode == helix.FullAuto {
		// Placement rests on the cluster's zones, and on knowing every instance.
		_, err := snap.ClusterConfig()
		doubt = errors.Join(err, snap.InstanceConfigs().Doubt(""), doubt)
	}
	return r, doubt
}

// Holders returns a resource's record of holders, which is empty if it has none.
func Holders(snap *spectator.Snapshot, resource string) (holders.Table, error) {
	index, err := NewReader().Holders(snap, resource)
	return index.Table(), err
}

// Holders is the function [Holders], for an index.
func (rd *Reader) Holders(snap *spectator.Snapshot, resource string) (holders.Index, error) {
	records := snap.HolderRecords()
	record, err := records.Get(resource)
	switch {
	case isMissing(err):
		rd.of(resource).holders = holders.Reader{}
		return holders.Index{}, records.Doubt("")
	case err != nil:
		return holders.Index{}, err
	}
	index, err := rd.of(resource).holders.Read(record)
	return index, errors.Join(err, records.Doubt(resource))
}

// warmUps returns what live instances report, of their present sessions, in a format
// that this build knows.
func warmUps(snap *spectator.Snapshot, cluster *planner.Cluster, resource string) map[planner.Replica]planner.WarmUp {
	reports := map[planner.Replica]planner.WarmUp{}
	for name, instance := range cluster.Instances {
		r, err := snap.Record(layout.CustomizedStates(name).Child(warmup.Name, resource))
		if err != nil || r.Simple[warmup.FormatField] != warmup.Format {
			continue
		}
		for partition, entry := range r.Maps {
			if entry[warmup.SessionKey] != instance.Session {
				continue
			}
			reports[planner.Replica{Instance: name, Partition: partition}] = planner.WarmUp{
				Request: entry[warmup.RequestKey],
				Warm:    entry[warmup.StateKey] == warmup.Warm,
				Failed:  entry[warmup.StateKey] == warmup.Failed,
			}
		}
	}
	return reports
}
