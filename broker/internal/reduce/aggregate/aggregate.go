// Package aggregate merges the intermediate forms in which servers send their
// shares of an aggregation.
package aggregate

import (
	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/query"
)

// A Function is an aggregation together with its arguments.
type Function struct {
	// Label is the name that Pinot gives the result's column.
	Label string
	// Form is the type of the column that servers send.
	Form query.Type
	// Result is the type of the merged value.
	Result query.Type
	// Compared is set if the result is a STRING that stands for a number. It
	// merges the same shares into that number, for ORDER BY and HAVING.
	Compared *Function
	// MergeAll is set if a share is one number. It merges a column that has no nulls
	// for all groups in one pass, several times faster than a [Merger] does. The rows
	// of the replies are numbered in their order, and heads has the first of each one's group.
	// It takes up [BytesPerRow] for each.
	MergeAll func(replies []*datatable.Table, col int, heads []int32) (result func(head int32) query.Value)

	// nullIfNone makes the result null when there is no share.
	nullIfNone bool
	// growth is at most how many bytes a state holds for each byte of its shares.
	growth   int
	newState func() state
}

// BytesPerRow is the memory that [Function.MergeAll] needs.
const BytesPerRow = 8

// A Share is one server's part of one group's aggregation.
type Share struct {
	Reply    *datatable.Table
	Row, Col int
}

// A state is the sum of some shares. It keeps its buffers when it is reset.
type state interface {
	// reset leaves the state of an aggregation over no rows.
	reset()
	// add takes a share that is not null.
	add(Share) error
	result() query.Value
}

// A Merger merges one group after another, so that what it holds grows with
// the largest group and not with the number of groups.
type Merger struct {
	function *Function
	state    state
	reserve  func(bytes int) error
	// Which kinds of share the present group has had.
	hasNull, hasValue bool
	// The present group may take up needed bytes, and reserved is the most that any did.
	needed, reserved int
}

// NewMerger returns a merger that asks reserve before it takes more memory.
func (f *Function) NewMerger(reserve func(bytes int) error) *Merger {
	m := &Merger{function: f, state: f.newState(), reserve: reserve}
	m.Reset()
	return m
}

// Reset begins the next group.
func (m *Merger) Reset() {
	m.state.reset()
	m.hasNull, m.hasValue = false, false
	m.needed = 0
}

// Add merges a share into the group. The error is a [*query.Unsupported] for an
// object of a kind that the function is not known to send.
func (m *Merger) Add(share Share) error {
	if share.Reply.IsNull(share.Row, share.Col) {
		m.hasNull = true
		return nil
	}
	if m.function.growth > 0 {
		if err := m.makeRoom(share); err != nil {
			return err
		}
	}
	m.hasValue = true
	return m.state.add(share)
}

func (m *Merger) makeRoom(share Share) error {
	_, data := share.Reply.Object(share.Row, share.Col)
	m.needed += m.function.growth * len(data)
	if m.needed <= m.reserved {
		return nil
	}
	more := m.needed - m.reserved
	m.reserved = m.needed
	return m.reserve(more)
}

// Result ends the group, and returns its value.
func (m *Merger) Result() query.Value {
	if !m.hasValue && (m.hasNull || m.function.nullIfNone) {
		return query.Value{}
	}
	return m.state.result()
}
