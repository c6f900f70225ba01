package roster

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules/operation"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zktxn"
)

const (
	// fenceCount is how many fences a cluster has at most. Places share them, so that
	// none is left behind for each host that has come and gone.
	fenceCount = 256
	// recordsPerRead is how many records one request asks for.
	recordsPerRead = 50
)

// A stored is a record as it was read.
type stored struct {
	name   string
	record *helix.Record
	stat   zkconn.Stat
}

// Twins returns the other instances in the place that a config names. It adds the guards
// under which that answer holds.
func (c *Check) Twins(ctx context.Context, id string, config *helix.Record) ([]operation.Twin, error) {
	topology, err := c.readTopology(ctx)
	if err != nil {
		return nil, err
	}
	place := topology.Place(domainOf(config), id)
	if !topology.Aware && place == id {
		return nil, nil // Ids are unique, so a cluster with no topology is spared the reads.
	}
	// The fence comes first. Whoever enters the place after we have read it raises it.
	if err := c.raiseFence(ctx, place); err != nil {
		return nil, err
	}
	configs, err := c.readAll(ctx, layout.InstanceConfigs)
	if err != nil {
		return nil, err
	}
	var twins []operation.Twin
	for _, other := range configs {
		if other.name != id && other.placeIn(topology) == place {
			twins = append(twins, operation.Twin{ID: other.name, Operation: asTwin(other.record)})
			c.relyOn(layout.InstanceConfigs.Child(other.name), other.stat)
		}
	}
	return twins, nil
}

// readTopology reads the cluster's topology once, and guards it.
func (c *Check) readTopology(ctx context.Context) (operation.Topology, error) {
	if c.topology != nil {
		return *c.topology, nil
	}
	// A refusal sends no version by which it would show that this server lags.
	if err := c.reader.Sync(ctx, c.cluster.Root()); err != nil {
		return operation.Topology{}, err
	}
	path := layout.ClusterConfigs.Child(c.cluster.Name())
	config, err := c.read(ctx, path)
	if err != nil {
		return operation.Topology{}, err
	}
	c.relyOn(path, config.stat)
	c.topology = new(topologyOf(config.record))
	return *c.topology, nil
}

// raiseFence has the transaction raise the version of a place's fence, an empty node. Of
// two that have both found the place free, only one can then commit. ZooKeeper has no
// check that a directory has gained no child.
func (c *Check) raiseFence(ctx context.Context, place string) error {
	own := layout.PropertyStore.Child(string(layout.Own))
	fences := own.Child("PLACES")
	fence := fences.Child(fmt.Sprintf("%02x", crc32.ChecksumIEEE([]byte(place))%fenceCount))
	for _, path := range []helix.Path{own, fences, fence} {
		stat, err := c.reader.Stat(ctx, c.abs(path))
		switch {
		case errors.Is(err, helix.ErrNotFound):
			c.fences = append(c.fences, zktxn.Create(c.abs(path), nil))
		case err != nil:
			return err
		case path == fence:
			c.fences = append(c.fences, zktxn.Set(c.abs(path), nil, stat))
		}
	}
	return nil
}

func (c *Check) abs(path helix.Path) string { return layout.Abs(c.cluster, path) }

func (c *Check) read(ctx context.Context, path helix.Path) (stored, error) {
	data, stat, err := c.reader.Get(ctx, c.abs(path))
	if err != nil {
		return stored{}, err
	}
	record, err := core.Decode(ctx, c.cluster.Codec(), c.abs(path), data, helix.ParseRecord)
	return stored{record: record, stat: stat}, err
}

// readAll reads the records of a directory. It leaves out those that are gone or
// corrupt, as controllers do.
func (c *Check) readAll(ctx context.Context, dir helix.Path) ([]stored, error) {
	names, _, err := c.reader.Children(ctx, c.abs(dir))
	if err != nil {
		return nil, err
	}
	var records []stored
	for batch := range slices.Chunk(names, recordsPerRead) {
		paths := make([]string, len(batch))
		for i, name := range batch {
			paths[i] = core.Join(c.abs(dir), name)
		}
		for i, read := range c.reader.GetMany(ctx, paths) {
			if zkconn.Ignore(read.Err, helix.ErrNotFound) != nil {
				return nil, read.Err
			}
			record, err := core.Decode(ctx, c.cluster.Codec().With(core.Kept), paths[i], read.Data, helix.ParseRecord)
			if err != nil && !errors.Is(err, helix.ErrBadRecord) {
				return nil, err
			}
			if read.Err == nil && err == nil {
				records = append(records, stored{name: batch[i], record: record, stat: read.Stat})
			}
		}
	}
	return records, nil
}
