//go:build interop

package livepinot

import (
	"strconv"
	"strings"

	"github.com/strand/strand/interop/internal/pinotdata"
)

// An object is JSON for Pinot's controller.
type object map[string]any

var timeFormats = map[string]string{"dt": "1:DAYS:EPOCH", "ts": "TIMESTAMP"}

func schema(t pinotdata.Table) object {
	var dimensions, metrics, times []object
	for _, column := range t.Columns {
		field := object{"name": column.Name, "dataType": column.Type, "singleValueField": !column.Multi}
		switch column.Name {
		case "dt", "ts":
			field["format"] = timeFormats[column.Name]
			field["granularity"] = "1:DAYS"
			times = append(times, field)
		case "qty", "price", "amount":
			metrics = append(metrics, field)
		default:
			dimensions = append(dimensions, field)
		}
	}
	return object{
		"schemaName":          t.Name,
		"dimensionFieldSpecs": dimensions,
		"metricFieldSpecs":    metrics,
		"dateTimeFieldSpecs":  times,
		"primaryKeyColumns":   []string{"id"},
	}
}

func tableConfig(t pinotdata.Table, kind string, replicas int) object {
	indexes := object{"nullHandlingEnabled": true}
	config := object{
		"tableName":        t.Name,
		"tableType":        kind,
		"segmentsConfig":   object{"timeColumnName": "dt", "replication": strconv.Itoa(replicas)},
		"tableIndexConfig": indexes,
		"tenants":          object{},
		"metadata":         object{},
	}
	if t.Partitioned {
		function := object{"functionName": "Modulo", "numPartitions": 4}
		indexes["segmentPartitionConfig"] = object{"columnPartitionMap": object{"part": function}}
		config["routing"] = object{"segmentPrunerTypes": []string{"partition", "time"}}
	}
	if t.Upsert {
		// Without SYNC, a server may show a query both revisions of a row, or neither.
		config["upsertConfig"] = object{"mode": "FULL", "comparisonColumns": []string{"rev"}, "consistencyMode": "SYNC"}
		config["routing"] = object{"instanceSelectorType": "strictReplicaGroup"}
	}
	return config
}

func realtimeConfig(t pinotdata.Table, replicas int, folder string) object {
	stream := map[string]string{
		"streamType":                                  "file",
		"stream.file.folder":                          folder,
		"stream.file.topic.name":                      t.Name,
		"stream.file.consumer.factory.class.name":     "strand.interop.FileStream",
		"stream.file.decoder.class.name":              "strand.interop.JsonRows",
		"stream.file.consumer.prop.auto.offset.reset": "smallest",
		"realtime.segment.flush.threshold.rows":       strconv.Itoa(t.SegmentRows),
	}
	config := tableConfig(t, "REALTIME", replicas)
	config["ingestionConfig"] = object{"streamIngestionConfig": object{"streamConfigMaps": []map[string]string{stream}}}
	return config
}

func logicalConfig(t pinotdata.Table) object {
	physical := object{}
	config := object{"tableName": t.Name, "brokerTenant": "DefaultTenant", "physicalTableConfigMap": physical}
	for _, table := range t.Over {
		physical[table] = object{}
		if strings.HasSuffix(table, "_OFFLINE") {
			config["refOfflineTableName"] = table
			continue
		}
		config["refRealtimeTableName"] = table
		fromOffline := object{"includedTables": t.Over[:1]}
		config["timeBoundaryConfig"] = object{"boundaryStrategy": "min", "parameters": fromOffline}
	}
	return config
}
