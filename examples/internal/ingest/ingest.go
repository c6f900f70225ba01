// Package ingest turns log records into a table of a cluster.
package ingest

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/examples/internal/logs"
	"github.com/strand/strand/pinot"
)

const (
	maxSegments = 6
	maxReplicas = 2
)

// Table adds an offline table with the records, in segments of consecutive times.
// The segments go to the servers that the cluster has, live or not, two for each.
func Table(ctx context.Context, a *admin.Admin, storage logs.Storage, name string, records []logs.Record) error {
	servers, err := a.Instances(ctx)
	if err != nil {
		return err
	}
	config := pinot.TableConfig{
		Name:       pinot.Offline.Table(name),
		TimeColumn: logs.TimeColumn,
		Replicas:   min(len(servers), maxReplicas),
		Pruners:    []pinot.Pruner{pinot.PruneTime},
	}
	if err := a.AddTable(ctx, config, Schema()); err != nil {
		return err
	}

	// The files come first, since a server loads a segment as soon as it is added.
	var segments []admin.Segment
	byTime := func(a, b logs.Record) int { return cmp.Compare(a.Time, b.Time) }
	sorted := slices.SortedFunc(slices.Values(records), byTime)
	for chunk := range slices.Chunk(sorted, len(sorted)/maxSegments+1) {
		segment := pinot.Segment{
			Name:  fmt.Sprint(name, "_", len(segments)),
			Start: chunk[0].Time,
			End:   chunk[len(chunk)-1].Time,
			Docs:  int64(len(chunk)),
		}
		if err := storage.Write(config.Name, segment.Name, chunk); err != nil {
			return err
		}
		segments = append(segments, admin.Segment{Metadata: segment})
	}
	return a.AddSegments(ctx, config.Name, segments...)
}

// Schema returns the columns of a table of logs.
func Schema() pinot.Schema {
	columns := []pinot.Column{
		{Name: logs.TimeColumn, DataType: "LONG", Format: "1:MILLISECONDS:EPOCH", Granularity: "1:MILLISECONDS"},
	}
	for _, field := range logs.Fields {
		columns = append(columns, pinot.Column{Name: field, DataType: "STRING"})
	}
	return pinot.Schema{Columns: columns}
}
