package restore

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/znrecord"
)

// doubtHolders marks the entry of each partition that may have local data as restored. It
// adds one where the dump has none, since the partition may have got its data afterwards.
func (p *Plan) doubtHolders(ctx context.Context, ideals map[string]*helix.IdealState) error {
	running := p.runningInstances()
	awaited := map[string]bool{}
	for _, resource := range slices.Sorted(maps.Keys(ideals)) {
		ideal := ideals[resource]
		table, err := p.dumpedHolders(ctx, resource)
		if err != nil {
			continue // It comes back as it is, and the controller leaves its resource alone.
		}
		instances, hasLocalData := p.possibleHolders(resource, ideal, running)
		if len(table) == 0 && !hasLocalData {
			continue
		}
		table = asRestored(table, ideal.Partitions(), instances)
		if len(table) == 0 {
			continue
		}
		if err := p.replaceHolders(resource, table.Record(resource, rules.BucketSize(ideal.Field))); err != nil {
			return err
		}
		p.Unconfirmed = append(p.Unconfirmed, resource)
		for _, entry := range table {
			for _, instance := range entry.Witnesses() {
				awaited[instance] = true
			}
		}
	}
	p.Awaited = slices.Sorted(maps.Keys(awaited))
	return nil
}

func (p *Plan) dumpedHolders(ctx context.Context, resource string) (holders.Table, error) {
	record, err := p.dump.record(ctx, p.cluster.Codec(), holders.Path(resource))
	if errors.Is(err, helix.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return holders.Parse(record)
}

// runningInstances returns the storage that each live instance declared. A dump with none
// says nothing of which ran afterwards, so then each instance counts as one with local data.
func (p *Plan) runningInstances() map[string]rules.Storage {
	running := map[string]rules.Storage{}
	for _, name := range p.dump.children[layout.LiveInstances] {
		running[name] = rules.Local
		if live, err := helix.ParseLiveInstance(p.dump.nodes[layout.LiveInstances.Child(name)].Data, ""); err == nil {
			running[name] = rules.StorageOf(live)
		}
	}
	if len(running) == 0 {
		for _, name := range p.dump.children[layout.InstanceConfigs] {
			running[name] = rules.Local
		}
	}
	return running
}

// possibleHolders returns the running instances that would keep a copy of a resource on their
// own disks, and whether the resource is of the kind that has a record of holders.
func (p *Plan) possibleHolders(
	resource string, ideal *helix.IdealState, running map[string]rules.Storage,
) (instances []string, hasLocalData bool) {
	options, _ := rules.ParseOptions(ideal.Field) // With bad ones, the instances' word counts.
	for name, declared := range running {
		if options.StorageOn(declared) == rules.Local {
			instances = append(instances, name)
		}
	}
	if ideal.Mode() != helix.Customized || options.Storage == rules.Local {
		return instances, len(instances) > 0
	}
	// A table of Java's servers is no concern of a Go member that has some other purpose.
	reportsIt := func(instance string) bool {
		isIn := func(session string) bool { return p.dump.has(layout.Sessions(instance).Child(session, resource)) }
		wasLive := p.dump.has(layout.LiveInstances.Child(instance))
		return wasLive && slices.ContainsFunc(p.dump.children[layout.Sessions(instance)], isIn)
	}
	return instances, slices.ContainsFunc(instances, reportsIt)
}

// asRestored returns a table in which the dumped entries, and one for each other partition,
// wait for some instances. A dump of a cluster that was still waiting adds those it waited for.
func asRestored(dumped holders.Table, partitions, instances []string) holders.Table {
	for _, entry := range dumped {
		if entry.Restored != nil {
			instances = slices.Concat(instances, entry.Restored.Instances)
			break // They all have the same.
		}
	}
	restored := &holders.Restored{Instances: slices.Compact(slices.Sorted(slices.Values(instances)))}
	table := holders.Table{}
	for _, partition := range slices.AppendSeq(slices.Clone(partitions), maps.Keys(dumped)) {
		entry := dumped[partition]
		entry.Restored = restored
		table[partition] = entry
	}
	return table
}

func (p *Plan) replaceHolders(resource string, record *helix.Record) error {
	path := holders.Path(resource)
	parts, err := znrecord.Replace(path, p.dump.has(path), p.dump.children[path], record)
	if err != nil {
		return err
	}
	for _, part := range parts {
		if part.Record == nil {
			delete(p.data, part.Path)
			continue
		}
		data, err := p.cluster.Codec().Encode(layout.Abs(p.cluster, part.Path), part.Record)
		if err != nil {
			return err
		}
		p.put(part.Path, data)
	}
	return nil
}
