package admin

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
)

// A serverPool hands out the servers that hold the fewest of a table's segments.
type serverPool struct {
	load map[string]int
	// mirrors has, for each of the table's instance partitions, the sets of servers that hold
	// the same segments: those at one position in its replica groups.
	mirrors [][][]string
	// servers and replicas are for a table with no replica groups.
	servers  []string
	replicas int
}

func (t *txn) serverPool(config pinot.TableConfig, ideal *helix.Record) (*serverPool, error) {
	p := &serverPool{load: map[string]int{}, replicas: max(config.Replicas, 1)}
	for _, states := range ideal.Maps {
		for server := range states {
			p.load[server]++
		}
	}
	n, err := t.readOrNew(property(pinot.InstancePartitionsPath(config.Name)))
	if err != nil {
		return nil, err
	}
	partitions, err := pinot.ParseInstancePartitions(n.record)
	if err != nil {
		return nil, err
	}
	switch {
	case len(partitions) == 0:
		p.servers, err = t.tenantServers(config)
	case len(partitions[0]) == 1: // So Pinot lists the servers of a table that has no replica groups.
		for _, groups := range partitions {
			p.servers = union(p.servers, groups[0])
		}
	default:
		p.mirrors, err = mirrorSets(partitions)
		return p, err
	}
	if err == nil && len(p.servers) < p.replicas {
		err = fmt.Errorf("%w: %d replicas, and only %d servers can take them",
			helix.ErrInvalid, p.replicas, len(p.servers))
	}
	return p, err
}

func (t *txn) tenantServers(config pinot.TableConfig) ([]string, error) {
	var tag string
	if config.ServerTenant != "" {
		_, kind := pinot.SplitTable(config.Name)
		tag = kind.Table(config.ServerTenant) // A tenant's tags are named like tables.
	}
	instances, err := t.candidates(tag)
	notServer := func(id string) bool { return capability.PinotType(id) != capability.Server }
	return slices.DeleteFunc(instances, notServer), err
}

func mirrorSets(partitions pinot.InstancePartitions) ([][][]string, error) {
	mirrors := make([][][]string, len(partitions))
	for i, groups := range partitions {
		byLength := func(a, b []string) int { return cmp.Compare(len(a), len(b)) }
		if len(slices.MinFunc(groups, byLength)) == 0 {
			return nil, fmt.Errorf("%w: instance partition %d has an empty replica group", helix.ErrBadRecord, i)
		}
		for position := range slices.MaxFunc(groups, byLength) {
			var set []string
			for _, group := range groups {
				set = append(set, group[position%len(group)])
			}
			mirrors[i] = append(mirrors[i], set)
		}
	}
	return mirrors, nil
}

// take returns the sorted servers for one more segment, whose partition may be known.
func (p *serverPool) take(partition int, known bool) []string {
	var taken []string
	if p.mirrors == nil {
		slices.SortStableFunc(p.servers, func(a, b string) int { return cmp.Compare(p.load[a], p.load[b]) })
		taken = p.servers[:p.replicas]
	} else {
		sets := slices.Concat(p.mirrors...)
		if known && partition >= 0 {
			sets = p.mirrors[partition%len(p.mirrors)]
		}
		taken = slices.MinFunc(sets, func(a, b []string) int { return cmp.Compare(p.total(a), p.total(b)) })
	}
	for _, server := range taken {
		p.load[server]++
	}
	return distinct(taken)
}

func (p *serverPool) total(servers []string) (segments int) {
	for _, server := range servers {
		segments += p.load[server]
	}
	return segments
}
