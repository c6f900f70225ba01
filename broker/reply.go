package broker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"unsafe"

	"github.com/strand/strand/routing"
)

// ErrPartial reports an answer that lacks a cluster, a segment or some groups.
var ErrPartial = errors.New("partial answer")

// A Reply is the answer to a query, or says why there is none. Do not change it.
type Reply struct {
	// Columns is nil if there is no answer.
	Columns []Column
	Rows    [][]Value
	// Exceptions say why there is no answer, or what it lacks.
	Exceptions []Error
	// Clusters has the status of each cluster of a federated query. For another
	// query it is nil, unless its one cluster is stale or unavailable.
	Clusters []routing.ClusterStatus
	// ForwardedTo is the id of the Java broker that gave the reply, if one did.
	ForwardedTo string

	answer *answer
}

// A Column is the heading of one column of a reply.
type Column struct {
	Name string
	// Type is Pinot's name for it, such as "LONG" or "STRING_ARRAY".
	Type string
}

// An Error is one of Pinot's exceptions.
type Error struct {
	Message string `json:"message"`
	// Code is Pinot's, such as 190 for a table that does not exist.
	Code int `json:"errorCode"`

	cause error
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s (code %d)", e.Message, e.Code)
}

// Unwrap returns the error behind the exception, such as a router's, or nil.
func (e *Error) Unwrap() error {
	return e.cause
}

func newReply(ctx context.Context, a *answer, memory *allowance) (*Reply, error) {
	reply := &Reply{Clusters: a.clusters, answer: a}
	if err := reply.fill(memory); err != nil {
		a.forwarded = nil
		a.fail(exceptionOf(ctx, err))
	}
	reply.Exceptions = a.exceptions
	if a.forwarded != nil {
		reply.ForwardedTo = a.forwarded.broker
	}
	return reply, verdict(a)
}

// fill copies the answer's rows, which over HTTP are never all in memory as values.
func (r *Reply) fill(memory *allowance) (err error) {
	table := r.answer.table
	if r.answer.forwarded != nil {
		table, err = r.answer.forwarded.table()
	}
	if table == nil {
		return err
	}
	var rows [][]Value
	for row := range table.Rows {
		bytes := int(unsafe.Sizeof(row))
		for _, cell := range row {
			bytes += int(unsafe.Sizeof(cell)) + cell.Weight()
		}
		if err := memory.reserve(bytes); err != nil {
			return err
		}
		rows = append(rows, exportValues(row))
	}
	r.Rows = rows
	r.Columns = make([]Column, len(table.Columns))
	for i, column := range table.Columns {
		r.Columns[i] = Column{Name: column.Name, Type: column.Type.String()}
	}
	return nil
}

// verdict returns the error that [Broker.Query] promises.
func verdict(a *answer) error {
	switch {
	case !a.partial():
		return nil
	case len(a.exceptions) == 0:
		return fmt.Errorf("%w: a server reached a limit, such as the option numGroupsLimit", ErrPartial)
	case a.hasTable():
		return fmt.Errorf("%w: %w", ErrPartial, &a.exceptions[0])
	}
	return &a.exceptions[0]
}

// MarshalJSON returns what the broker sends over HTTP, with Pinot's statistics.
func (r *Reply) MarshalJSON() ([]byte, error) {
	if r.answer == nil {
		return nil, errors.New("the reply did not come from a broker")
	}
	var text bytes.Buffer
	err := r.answer.writeJSON(&text)
	return text.Bytes(), err
}
