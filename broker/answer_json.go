package broker

import (
	"io"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/routing"
)

// anyText mends invalid UTF-8 in a name or a message, which would else fail the reply.
var anyText = jsontext.AllowInvalidUTF8(true)

// chunkSize is how much JSON is gathered for one write. A large answer is never
// in memory a second time as text.
const chunkSize = 192 << 10

// A chunk has room for the cell that fills it.
type chunk [chunkSize + 16<<10]byte

var chunks = sync.Pool{New: func() any { return new(chunk) }}

// writeJSON writes the answer as Pinot's broker does.
func (a *answer) writeJSON(w io.Writer) error {
	if a.forwarded != nil {
		return a.forwarded.writeJSON(w)
	}
	summary, err := json.Marshal(a.summary(), anyText)
	if err != nil {
		return err
	}
	buffer := chunks.Get().(*chunk)
	defer chunks.Put(buffer)

	out := buffer[:0]
	out = append(out, '{')
	if a.table != nil {
		out = append(out, `"resultTable":`...)
		out, err = writeTable(w, out, a.table)
		if err != nil {
			return err
		}
		out = append(out, ',')
	}
	out = append(out, summary[len("{"):]...)
	_, err = w.Write(out)
	return err
}

// writeTable appends a table to out, and moves out to w whenever it holds a chunk.
// It returns what is not written yet.
func writeTable(w io.Writer, out []byte, table *query.Table) ([]byte, error) {
	schema, err := json.Marshal(schemaOf(table.Columns), anyText)
	if err != nil {
		return nil, err
	}
	out = append(out, `{"dataSchema":`...)
	out = append(out, schema...)
	out = append(out, `,"rows":[`...)
	opening := "["
	for row := range table.Rows {
		out, err = writeRow(w, append(out, opening...), row)
		if err != nil {
			return nil, err
		}
		opening = ",["
	}
	return append(out, "]}"...), nil
}

// writeRow is apart from the loop over rows so that out stays in registers.
func writeRow(w io.Writer, out []byte, row []query.Value) ([]byte, error) {
	for i, cell := range row {
		if i > 0 {
			out = append(out, ',')
		}
		out = cell.AppendJSON(out)
		if len(out) >= chunkSize {
			if _, err := w.Write(out); err != nil {
				return nil, err
			}
			out = out[:0]
		}
	}
	return append(out, ']'), nil
}

type dataSchema struct {
	ColumnNames     []string `json:"columnNames"`
	ColumnDataTypes []string `json:"columnDataTypes"`
}

func schemaOf(columns []query.Column) dataSchema {
	var schema dataSchema
	for _, column := range columns {
		schema.ColumnNames = append(schema.ColumnNames, column.Name)
		schema.ColumnDataTypes = append(schema.ColumnDataTypes, column.Type.String())
	}
	return schema
}

// A summary is the members of Pinot's reply that follow the rows. Clusters is Strand's own.
type summary struct {
	NumRowsResultSet             int                     `json:"numRowsResultSet"`
	PartialResult                bool                    `json:"partialResult"`
	Exceptions                   []Error                 `json:"exceptions"`
	Clusters                     []routing.ClusterStatus `json:"clusters,omitzero"`
	NumGroupsLimitReached        bool                    `json:"numGroupsLimitReached"`
	NumGroupsWarningLimitReached bool                    `json:"numGroupsWarningLimitReached"`
	GroupsTrimmed                bool                    `json:"groupsTrimmed"`
	RLSFiltersApplied            bool                    `json:"rlsFiltersApplied"`

	RequestID       string            `json:"requestId"`
	ClientRequestID *string           `json:"clientRequestId"`
	BrokerID        string            `json:"brokerId"`
	TablesQueried   []string          `json:"tablesQueried"`
	Pools           []int             `json:"pools"`
	TraceInfo       map[string]string `json:"traceInfo"`

	TimeUsedMs                  int64 `json:"timeUsedMs"`
	BrokerReduceTimeMs          int64 `json:"brokerReduceTimeMs"`
	MinConsumingFreshnessTimeMs int64 `json:"minConsumingFreshnessTimeMs"`

	NumDocsScanned              int64 `json:"numDocsScanned"`
	TotalDocs                   int64 `json:"totalDocs"`
	NumEntriesScannedInFilter   int64 `json:"numEntriesScannedInFilter"`
	NumEntriesScannedPostFilter int64 `json:"numEntriesScannedPostFilter"`
	NumServersQueried           int   `json:"numServersQueried"`
	NumServersResponded         int   `json:"numServersResponded"`

	NumSegmentsQueried            int64 `json:"numSegmentsQueried"`
	NumSegmentsProcessed          int64 `json:"numSegmentsProcessed"`
	NumSegmentsMatched            int64 `json:"numSegmentsMatched"`
	NumConsumingSegmentsQueried   int64 `json:"numConsumingSegmentsQueried"`
	NumConsumingSegmentsProcessed int64 `json:"numConsumingSegmentsProcessed"`
	NumConsumingSegmentsMatched   int64 `json:"numConsumingSegmentsMatched"`
	NumSegmentsPrunedByBroker     int   `json:"numSegmentsPrunedByBroker"`
	NumSegmentsPrunedByServer     int64 `json:"numSegmentsPrunedByServer"`
	NumSegmentsPrunedInvalid      int64 `json:"numSegmentsPrunedInvalid"`
	NumSegmentsPrunedByLimit      int64 `json:"numSegmentsPrunedByLimit"`
	NumSegmentsPrunedByValue      int64 `json:"numSegmentsPrunedByValue"`

	ExplainPlanNumEmptyFilterSegments    int64 `json:"explainPlanNumEmptyFilterSegments"`
	ExplainPlanNumMatchAllFilterSegments int64 `json:"explainPlanNumMatchAllFilterSegments"`

	OfflineThreadCPU         int64 `json:"offlineThreadCpuTimeNs"`
	OfflineSystemCPU         int64 `json:"offlineSystemActivitiesCpuTimeNs"`
	OfflineSerializationCPU  int64 `json:"offlineResponseSerializationCpuTimeNs"`
	OfflineTotalCPU          int64 `json:"offlineTotalCpuTimeNs"`
	OfflineThreadBytes       int64 `json:"offlineThreadMemAllocatedBytes"`
	OfflineSerializedBytes   int64 `json:"offlineResponseSerMemAllocatedBytes"`
	OfflineTotalBytes        int64 `json:"offlineTotalMemAllocatedBytes"`
	RealtimeThreadCPU        int64 `json:"realtimeThreadCpuTimeNs"`
	RealtimeSystemCPU        int64 `json:"realtimeSystemActivitiesCpuTimeNs"`
	RealtimeSerializationCPU int64 `json:"realtimeResponseSerializationCpuTimeNs"`
	RealtimeTotalCPU         int64 `json:"realtimeTotalCpuTimeNs"`
	RealtimeThreadBytes      int64 `json:"realtimeThreadMemAllocatedBytes"`
	RealtimeSerializedBytes  int64 `json:"realtimeResponseSerMemAllocatedBytes"`
	RealtimeTotalBytes       int64 `json:"realtimeTotalMemAllocatedBytes"`
}

func (a *answer) summary() *summary {
	all, offline, realtime := a.stats(), &a.offline, &a.realtime
	s := &summary{
		PartialResult:                a.partial(),
		Exceptions:                   a.exceptions,
		Clusters:                     a.clusters,
		NumGroupsLimitReached:        all.GroupsLimitReached,
		NumGroupsWarningLimitReached: all.GroupsWarningLimitReached,
		GroupsTrimmed:                all.GroupsTrimmed,

		RequestID: strconv.FormatInt(a.requestID, 10),
		BrokerID:  a.brokerID,
		Pools:     a.pools,
		TraceInfo: a.traces,

		TimeUsedMs:                  a.took.Milliseconds(),
		BrokerReduceTimeMs:          a.reduceTook.Milliseconds(),
		MinConsumingFreshnessTimeMs: all.FreshnessMillis,

		NumDocsScanned:              all.DocsScanned,
		TotalDocs:                   all.TotalDocs,
		NumEntriesScannedInFilter:   all.EntriesScannedInFilter,
		NumEntriesScannedPostFilter: all.EntriesScannedPostFilter,
		NumServersQueried:           a.serversQueried,
		NumServersResponded:         a.serversResponded,

		NumSegmentsQueried:            all.SegmentsQueried,
		NumSegmentsProcessed:          all.SegmentsProcessed,
		NumSegmentsMatched:            all.SegmentsMatched,
		NumConsumingSegmentsQueried:   all.ConsumingSegmentsQueried,
		NumConsumingSegmentsProcessed: all.ConsumingSegmentsProcessed,
		NumConsumingSegmentsMatched:   all.ConsumingSegmentsMatched,
		NumSegmentsPrunedByBroker:     a.prunedByBroker,
		NumSegmentsPrunedByServer:     all.SegmentsPrunedByServer,
		NumSegmentsPrunedInvalid:      all.SegmentsPrunedInvalid,
		NumSegmentsPrunedByLimit:      all.SegmentsPrunedByLimit,
		NumSegmentsPrunedByValue:      all.SegmentsPrunedByValue,

		ExplainPlanNumEmptyFilterSegments:    all.ExplainEmptyFilterSegments,
		ExplainPlanNumMatchAllFilterSegments: all.ExplainMatchAllSegments,

		OfflineThreadCPU:         offline.ThreadCPUNanos,
		OfflineSystemCPU:         offline.SystemCPUNanos,
		OfflineSerializationCPU:  offline.SerializationCPUNanos,
		OfflineTotalCPU:          offline.ThreadCPUNanos + offline.SystemCPUNanos + offline.SerializationCPUNanos,
		OfflineThreadBytes:       offline.ThreadAllocatedBytes,
		OfflineSerializedBytes:   offline.SerializationAllocatedBytes,
		OfflineTotalBytes:        offline.ThreadAllocatedBytes + offline.SerializationAllocatedBytes,
		RealtimeThreadCPU:        realtime.ThreadCPUNanos,
		RealtimeSystemCPU:        realtime.SystemCPUNanos,
		RealtimeSerializationCPU: realtime.SerializationCPUNanos,
		RealtimeTotalCPU:         realtime.ThreadCPUNanos + realtime.SystemCPUNanos + realtime.SerializationCPUNanos,
		RealtimeThreadBytes:      realtime.ThreadAllocatedBytes,
		RealtimeSerializedBytes:  realtime.SerializationAllocatedBytes,
		RealtimeTotalBytes:       realtime.ThreadAllocatedBytes + realtime.SerializationAllocatedBytes,
	}
	if a.table != nil {
		s.NumRowsResultSet = a.table.Len
	}
	if a.clientRequestID != "" {
		s.ClientRequestID = &a.clientRequestID
	}
	if a.tableName != "" {
		s.TablesQueried = []string{a.tableName}
	}
	return s
}
