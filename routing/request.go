package routing

import (
	"context"
	"errors"
	"fmt"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

// A Router turns requests into plans, over one cluster or several.
//
// Beside this package's errors it returns [helix.ErrInvalid] for a bad request,
// [helix.ErrBadRecord] for a table with a broken record, [capability.ErrUnmet]
// when the gate refuses, [helix.ErrUnavailable] for a cluster that it cannot do
// without, and [helix.ErrNotReady] if ctx ends before a table is first read.
type Router interface {
	// Route plans a query that each server answers on its own.
	Route(ctx context.Context, req Request) (*Plan, error)
	// RouteStages plans a query whose servers pass rows to each other.
	RouteStages(ctx context.Context, req StageRequest) (*StagePlan, error)
	// Explain is Route with its reasons. It costs as much as the table is large.
	Explain(ctx context.Context, req Request) (*Explanation, error)
}

var (
	// ErrNoTable reports a table or resource that does not exist.
	ErrNoTable = errors.New("no such table")
	// ErrNotAssigned is the [ErrNoTable] of a table that exists, but that the
	// cluster has not assigned to this broker. See [WithAssignedTables].
	ErrNotAssigned = fmt.Errorf("%w: it is not assigned to this broker", ErrNoTable)
	// ErrTableDisabled reports a table of which no part is enabled, or of which
	// a strict request found any part disabled.
	ErrTableDisabled = errors.New("table disabled")
	// ErrSegmentUnavailable reports segments that no server can answer for,
	// where a partial answer will not do.
	ErrSegmentUnavailable = errors.New("segment unavailable")
)

// A Switch overrides a setting for one request. Its zero value leaves the
// setting as it is.
type Switch int8

// The positions of a [Switch].
const (
	On  Switch = 1
	Off Switch = -1
)

// Or returns the switch's position, or setting if it has none.
func (s Switch) Or(setting bool) bool {
	switch s {
	case On:
		return true
	case Off:
		return false
	default:
		return setting
	}
}

// AnyState as a request's state asks for replicas in any state that serves: one
// that the resource's state model gives a count, such as MASTER or SLAVE, or that
// a CUSTOMIZED ideal state asks for in that partition. The initial state, ERROR
// and DROPPED never serve, nor does a state that replicas only pass through, such
// as BOOTSTRAP. If the model is missing or unreadable, any state serves but
// OFFLINE, ERROR and DROPPED.
const AnyState = "*"

// A Request describes one query. Only Table is required.
type Request struct {
	// Table is a raw, typed or logical name, with its database if it has one.
	Table string
	// ID chooses among replicas. Set it from a counter or a random number, to
	// spread the load: equal ids get equal plans.
	ID uint64
	// Filter lets the table's pruners leave segments out.
	Filter Filter
	// Strict asks for an error in place of a partial plan or result.
	Strict bool
	// DescribeOnly asks Route for a plan with [Plan.Descriptions] and no targets, for a
	// caller that needs the schema to make its filter. It is cheap: there is no pruning,
	// schema check or gate, and no Planned hook is called. Only Route heeds it.
	// With no Table it describes the primary cluster: its settings and all its brokers.
	DescribeOnly bool
	// OmitSegments has Explain leave [Explanation.Segments] empty, which is nearly all of its
	// cost. [Explanation.Count] and [Explanation.WithFate] still know every segment.
	OmitSegments bool

	// Require lists the capabilities that the query needs. Every configured
	// server of every cluster in the plan must have them.
	Require []capability.Capability
	// CapableOnly relaxes Require: the plan uses only the servers that have the
	// capabilities, and is refused if that would cost it a segment. Each server
	// must have them all itself, whatever their Type.
	CapableOnly bool

	// FixedReplica overrides whether every query of the table goes to the same
	// replicas, whatever its ID.
	FixedReplica Switch
	// ReplicaGroups spreads a replica-group table's query over so many groups.
	ReplicaGroups int
	// PreferredPools are the pools that adaptive selection tries first, in order.
	PreferredPools []int

	// State, if set, makes Table the exact name of a plain Helix resource. Its
	// partitions are the plan's segments, served by their replicas in this state.
	State string
	// Partitions and Keys limit a plain resource to the partitions named and
	// those that hold the keys. With neither, the plan has every partition.
	Partitions, Keys []string

	// Federate overrides whether a federated router asks its secondaries. One
	// cluster's router ignores it, and Columns.
	Federate Switch
	// ExactColumns says that Columns and the filter name all that the query uses, even
	// if that is nothing, as in count(*), and in the letter case that every server is
	// sent. A cluster that spells one of them in another case then disagrees.
	ExactColumns bool
	// Clusters limits a request to the clusters named, and federates it unless it
	// says [Off]. It is an error to name one that the router would not ask.
	Clusters []string
	// Columns are those that the query uses besides its filter's, on which the
	// clusters must agree. With none, they must agree on every column, unless
	// ExactColumns is set.
	Columns []string
}

func (r *Request) choosesPartitions() bool { return len(r.Partitions)+len(r.Keys) > 0 }

// Check returns an [helix.ErrInvalid] for a request that no table could answer.
// Routers call it themselves.
func (r *Request) Check() error {
	switch {
	case r.Table == "" && !r.DescribeOnly:
		return fmt.Errorf("%w: the request names no table", helix.ErrInvalid)
	case r.ReplicaGroups < 0:
		return fmt.Errorf("%w: %d replica groups", helix.ErrInvalid, r.ReplicaGroups)
	case r.State == "" && r.choosesPartitions():
		return fmt.Errorf("%w: partitions and keys need a state", helix.ErrInvalid)
	}
	for _, need := range r.Require {
		if err := rules.CheckCapability(need.Name, need.Revision); err != nil {
			return err
		}
	}
	return r.Filter.check()
}
