// Package broker answers a query from all the log servers that hold its table.
// It is given a [routing.Router], and so works alike on one cluster and on many.
package broker

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/examples/internal/logs"
	"github.com/strand/strand/examples/internal/logserver"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/routing"
)

// A Broker plans, sends and merges queries. It is safe for concurrent use.
type Broker struct {
	Router  routing.Router
	Servers logserver.Client
}

// A Request is a query, and how to run it.
type Request struct {
	Table string `json:"table"`
	logs.Query
	// Federate includes the secondary clusters.
	Federate bool `json:"federate,omitempty"`
	// Strict asks for an error in place of a partial answer.
	Strict bool `json:"strict,omitempty"`
	// Shuffle merges the groups on the servers, in a second stage. That spares the
	// broker where groups are many or large.
	Shuffle bool `json:"shuffle,omitempty"`
}

// Query answers a request. If ctx has a deadline, servers that miss it make the
// answer partial. A refusal by the gate is a [capability.UnmetError].
func (b *Broker) Query(ctx context.Context, req Request) (*Answer, error) {
	if err := req.Check(); err != nil {
		return nil, fmt.Errorf("%w: %w", helix.ErrInvalid, err)
	}
	if req.Shuffle {
		return b.queryInStages(ctx, req)
	}
	plan, err := b.Router.Route(ctx, req.routing())
	if err != nil {
		return nil, err
	}
	scans, err := routing.Scatter(ctx, plan, func(ctx context.Context, t routing.Target) (logserver.Scan, error) {
		return b.Servers.Scan(ctx, t, req.Query, 0)
	})
	if err != nil {
		return nil, err
	}
	groups := logs.Groups{}
	for _, scan := range scans.Answers {
		groups.Merge(scan.Value.Groups)
	}
	return newAnswer(groups.Rows(), scans), nil
}

// routing tells the router what it needs to know of the request.
func (r Request) routing() routing.Request {
	req := routing.Request{
		Table:    r.Table,
		ID:       rand.Uint64(), // Spreads queries over the replicas.
		Filter:   r.filter(),
		Columns:  r.Columns(),
		Strict:   r.Strict,
		Federate: routing.Off,
	}
	if r.Federate {
		req.Federate = routing.On
	}
	// What every build can run is not gated. It then goes on through a ZooKeeper
	// outage, during which capabilities lapse.
	if revision := r.Revision(); revision > 1 {
		req.Require = []capability.Capability{logserver.QueryLanguage(revision)}
	}
	return req
}

// filter lets the router leave out the segments that lie outside the query's times.
func (r Request) filter() routing.Filter {
	var bounds []routing.Filter
	if !r.From.IsZero() {
		bounds = append(bounds, routing.AtLeast(logs.TimeColumn, strconv.FormatInt(r.From.UnixMilli(), 10)))
	}
	if !r.To.IsZero() {
		bounds = append(bounds, routing.AtMost(logs.TimeColumn, strconv.FormatInt(r.To.UnixMilli(), 10)))
	}
	return routing.And(bounds...)
}
