// Package sample fills a cluster with stand-in servers and Pinot tables, so that
// there is something to look at.
package sample

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/pinot"
)

const (
	port = 8098
	// firstDay is 28 December 2025, in days since the epoch.
	firstDay     = 20450
	offlineDays  = 4
	millisPerDay = int64(24 * time.Hour / time.Millisecond)
)

// builds are in mid-upgrade: one server still holds FAST_SCAN down.
var builds = []struct {
	host, version string
	fastScan      int
}{
	{host: "a", version: "1.1.0", fastScan: 2},
	{host: "b", version: "1.1.0", fastScan: 2},
	{host: "c", version: "1.0.0", fastScan: 1},
}

var (
	byService = pinot.Partitioning{Function: "Murmur", Count: 2}
	logs      = pinot.Schema{Columns: []pinot.Column{
		{Name: "day", DataType: "INT", Format: "1:DAYS:EPOCH", Granularity: "1:DAYS"},
		{Name: "service", DataType: "STRING"},
		{Name: "message", DataType: "STRING"},
	}}
	services = pinot.Schema{Columns: []pinot.Column{
		{Name: "service", DataType: "STRING"},
		{Name: "team", DataType: "STRING"},
	}}
)

// Servers are the running stand-ins.
type Servers []*participant.Participant

// Start adds the hybrid table "logs" and the offline table "services" to a cluster
// that has a controller, and returns once three servers hold them.
func Start(ctx context.Context, cluster *helix.Cluster) (Servers, error) {
	var servers Servers
	err := servers.start(ctx, cluster)
	if err == nil {
		err = addTables(ctx, admin.New(cluster))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("add samples: %w", err), servers.Close())
	}
	return servers, nil
}

func (s *Servers) start(ctx context.Context, cluster *helix.Cluster) error {
	succeed := func(context.Context, participant.Transition) error { return nil }
	for _, build := range builds {
		declared := []capability.Capability{{Name: "FAST_SCAN", Revision: build.fastScan}}
		registry, err := capability.NewRegistry(declared, capability.WithBuildVersion(build.version))
		if err != nil {
			return err
		}
		opts := []participant.Option{
			participant.WithCapabilities(registry),
			participant.WithConfig(instanceconfig.Address(build.host, port)),
		}
		for _, model := range append(helix.BuiltInModels(), pinot.SegmentModel()) {
			opts = append(opts, participant.WithModel(model.Name(), succeed))
		}
		server, err := participant.New(cluster, fmt.Sprintf("Server_%s_%d", build.host, port), opts...)
		if err != nil {
			return err
		}
		*s = append(*s, server)
		if err := server.Start(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Close stops the servers.
func (s Servers) Close() (err error) {
	for _, server := range s {
		err = errors.Join(err, server.Close())
	}
	return err
}

func addTables(ctx context.Context, adm *admin.Admin) error {
	offline, realtime := logsSegments()
	servicesSegment := pinot.Segment{Name: "services_0", Docs: 12, Pushed: firstDay * millisPerDay}
	for _, table := range []struct {
		config   pinot.TableConfig
		schema   pinot.Schema
		segments []admin.Segment
	}{
		{config: logsConfig(pinot.Offline), schema: logs, segments: offline},
		{config: logsConfig(pinot.Realtime), schema: logs, segments: realtime},
		{
			config:   pinot.TableConfig{Name: "services_OFFLINE", Replicas: 2},
			schema:   services,
			segments: []admin.Segment{{Metadata: servicesSegment}},
		},
	} {
		if err := adm.AddTable(ctx, table.config, table.schema); err != nil {
			return err
		}
		if err := adm.AddSegments(ctx, table.config.Name, table.segments...); err != nil {
			return err
		}
	}
	return adm.WaitConverged(ctx)
}

// logsSegments returns, for each partition, an offline segment of each day, and a
// consuming one that began on the last of those days.
func logsSegments() (offline, realtime []admin.Segment) {
	for partition := range byService.Count {
		holds := []pinot.SegmentPartitions{{Column: "service", Partitioning: byService, IDs: []int{partition}}}
		for day := int64(firstDay); day < firstDay+offlineDays; day++ {
			offline = append(offline, admin.Segment{Metadata: pinot.Segment{
				Name:       fmt.Sprintf("logs_%d_%d", day, partition),
				Start:      day * millisPerDay,
				End:        day * millisPerDay,
				Docs:       1000,
				Pushed:     (day + 1) * millisPerDay,
				Partitions: holds,
			}})
		}
		began := (firstDay + offlineDays - 1) * millisPerDay
		name := pinot.RealtimeName{Table: "logs", Partition: partition, Created: time.UnixMilli(began)}
		realtime = append(realtime, admin.Segment{Metadata: pinot.Segment{
			Name:       name.String(),
			Created:    began,
			Status:     pinot.SegmentInProgress,
			Partitions: holds,
		}})
	}
	return offline, realtime
}

func logsConfig(kind pinot.TableType) pinot.TableConfig {
	return pinot.TableConfig{
		Name:          kind.Table("logs"),
		TimeColumn:    "day",
		Replicas:      2,
		PushFrequency: "DAILY",
		Pruners:       []pinot.Pruner{pinot.PruneTime, pinot.PrunePartition},
		Partitioning:  map[string]pinot.Partitioning{"service": byService},
	}
}
