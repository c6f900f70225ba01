package admin

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/pinot"
)

// compressAbove is the number of segments past which Pinot gzips an ideal state.
const compressAbove = 1000

func (t *txn) placeSegments(config pinot.TableConfig, arrivals []arrival) error {
	stored, err := t.readIdealState(config.Name)
	if err != nil {
		return err
	}
	ideal := stored.merged
	if err := mustBeOfType(capability.Server, newServers(ideal, arrivals)); err != nil {
		return err
	}
	p := placer{
		ideal: ideal,
		// The pool reads every instance's config, so it is made only if a segment needs it.
		pool: sync.OnceValues(func() (*serverPool, error) { return t.serverPool(config, ideal) }),
	}
	if config.Upsert || config.Dedup {
		p.homes, err = t.partitionHomes(config.Name, ideal, arrivals)
		if err != nil {
			return err
		}
	}
	opts := make([]ResourceOption, 0, len(arrivals)+1)
	for _, a := range arrivals {
		states, err := p.place(a)
		if err != nil {
			return fmt.Errorf("segment %q: %w", a.Metadata.Name, err)
		}
		opts = append(opts, WithPlacement(a.Metadata.Name, states))
	}
	return t.changeResource(stored, append(opts, compressIfLarge))
}

// newServers returns the servers that are named for a segment which they do not hold yet.
func newServers(ideal *helix.Record, arrivals []arrival) (servers []string) {
	for _, a := range arrivals {
		servers = append(servers, without(a.Servers, sortedKeys(ideal.Maps[a.Metadata.Name]))...)
	}
	return servers
}

// wanted returns, sorted, the servers that a segment names, or else those that it has.
func (a arrival) wanted(ideal *helix.Record) []string {
	if len(a.Servers) > 0 {
		return distinct(a.Servers)
	}
	return sortedKeys(ideal.Maps[a.Metadata.Name])
}

func compressIfLarge(d *draft) error {
	if d.count() > compressAbove {
		d.record.Simple[field.Compression] = "true"
	}
	return nil
}

// A placer chooses the replicas of one table's segments.
type placer struct {
	ideal *helix.Record
	pool  func() (*serverPool, error)
	// homes has each partition's sorted servers. It is nil unless the table needs a partition
	// kept together.
	homes map[int][]string
}

// place returns a segment's states by server.
func (p placer) place(a arrival) (map[string]string, error) {
	held := p.ideal.Maps[a.Metadata.Name]
	servers := a.wanted(p.ideal)
	stays := len(held) > 0 && len(a.Servers) == 0
	if !stays || a.partitionChanged {
		var err error
		servers, err = p.choose(a.Metadata, servers)
		if err != nil {
			return nil, err
		}
	}
	state := helix.Online
	if a.Metadata.Status == pinot.SegmentInProgress {
		state = pinot.Consuming
	}
	if stays && !a.statusChanged && !servesOtherwise(held, state) {
		return held, nil // A replica that is held OFFLINE stays so.
	}
	return allIn(state, servers), nil
}

// servesOtherwise reports whether a replica serves in another state than the given one. A change
// that was cut short between the metadata and the ideal state leaves such.
func servesOtherwise(held map[string]string, state string) bool {
	differs := func(other string) bool { return other != state && other != helix.Offline }
	return slices.ContainsFunc(slices.Collect(maps.Values(held)), differs)
}

// choose returns a segment's servers, given the sorted ones that it has or asks for.
func (p placer) choose(segment pinot.Segment, servers []string) ([]string, error) {
	partition, known := segment.Partition()
	together := p.homes != nil
	home := p.homes[partition]
	switch {
	case together && !known && len(servers) == 0:
		return nil, fmt.Errorf("%w: in an upsert or dedup table it must go to the servers of its partition, "+
			"and neither its name nor its metadata says which that is", helix.ErrInvalid)
	case together && known && home != nil:
		if len(servers) > 0 && !slices.Equal(servers, home) {
			return nil, fmt.Errorf("%w: its partition %d is on %s, and on other servers its keys would count twice",
				helix.ErrInvalid, partition, abridged(home))
		}
		return home, nil
	case len(servers) == 0:
		pool, err := p.pool()
		if err != nil {
			return nil, err
		}
		servers = pool.take(partition, known)
	}
	if together && known {
		p.homes[partition] = servers
	}
	return servers, nil
}

// partitionHomes returns the servers of each partition that some arriving segments belong to.
// Those are the servers of its segments that stay, or else those that an arrival names.
func (t *txn) partitionHomes(table string, ideal *helix.Record, arrivals []arrival) (map[int][]string, error) {
	homes := map[int][]string{}
	moving := map[string]bool{}
	for _, a := range arrivals {
		moving[a.Metadata.Name] = len(a.Servers) > 0 || a.partitionChanged
	}
	var unnamed []string // Only their metadata tells their partition.
	for _, name := range stayingSegments(ideal, moving) {
		if partition, known := (pinot.Segment{Name: name}).Partition(); known {
			settle(homes, partition, sortedKeys(ideal.Maps[name]))
		} else {
			unnamed = append(unnamed, name)
		}
	}
	homeless := func(a arrival) bool {
		partition, known := a.Metadata.Partition()
		return known && homes[partition] == nil
	}
	if !slices.ContainsFunc(arrivals, homeless) {
		return homes, nil
	}
	nodes, err := t.readMetadata(table, unnamed)
	if err != nil {
		return nil, err
	}
	for i, n := range nodes {
		segment, _ := pinot.ParseSegment(n.record)
		if partition, known := segment.Partition(); known {
			settle(homes, partition, sortedKeys(ideal.Maps[unnamed[i]]))
		}
	}
	for _, a := range arrivals {
		if partition, known := a.Metadata.Partition(); known {
			settle(homes, partition, a.wanted(ideal))
		}
	}
	return homes, nil
}

// settle gives a partition its home, unless it has one.
func settle(homes map[int][]string, partition int, servers []string) {
	if homes[partition] == nil && len(servers) > 0 {
		homes[partition] = servers
	}
}

// stayingSegments returns the served segments that are not moving, the latest from a stream
// first: the older ones of a dedup table may have moved to another tier. As in Pinot, a segment
// that is OFFLINE everywhere does not count, since a rebalance leaves it behind.
func stayingSegments(ideal *helix.Record, moving map[string]bool) (names []string) {
	sequences := map[string]int{}
	for _, name := range sortedKeys(ideal.Maps) {
		served := servesOtherwise(ideal.Maps[name], helix.Offline)
		if moving[name] || !served {
			continue
		}
		names = append(names, name)
		if consumed, ok := pinot.ParseRealtimeName(name); ok {
			sequences[name] = consumed.Sequence + 1
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(sequences[b], sequences[a]) })
	return names
}
