package broker

import (
	"time"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// An answer is all that a query came to. A [Reply] and Pinot's JSON are two views of it.
type answer struct {
	brokerID  string
	requestID int64
	// clientRequestID is the query's option clientQueryId.
	clientRequestID string
	// tableName is empty unless the query names a table that exists.
	tableName string

	// table is nil if there is no answer, or if the query was forwarded.
	table      *query.Table
	exceptions []Error
	// clusters is nil unless the query was federated, or its cluster is not ok.
	clusters  []routing.ClusterStatus
	forwarded *javaReply

	offline, realtime                datatable.Stats
	serversQueried, serversResponded int
	prunedByBroker                   int
	pools                            []int
	traces                           map[string]string
	took, reduceTook                 time.Duration
}

// fail leaves the answer with no rows.
func (a *answer) fail(e Error) {
	a.table = nil
	a.exceptions = append(a.exceptions, e)
}

func (a *answer) hasTable() bool {
	return a.table != nil || a.forwarded != nil && a.forwarded.hasTable
}

// partial is Pinot's partialResult, which is also true of a query that failed.
func (a *answer) partial() bool {
	stats := a.stats()
	droppedRows := stats.GroupsLimitReached || stats.EndedEarly
	return len(a.exceptions) > 0 || droppedRows || a.forwarded != nil && a.forwarded.partial
}

func (a *answer) firstCode() int {
	if len(a.exceptions) == 0 {
		return 0
	}
	return a.exceptions[0].Code
}

// stats returns the sum over both halves of the table.
func (a *answer) stats() datatable.Stats {
	sum := a.offline
	sum.Add(a.realtime)
	return sum
}

// half returns the statistics of a typed table's kind.
func (a *answer) half(table string) *datatable.Stats {
	if _, kind := pinot.SplitTable(table); kind == pinot.Realtime {
		return &a.realtime
	}
	return &a.offline
}
