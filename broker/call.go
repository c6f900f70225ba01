package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/rewrite"
	"github.com/strand/strand/broker/internal/wire"
	"github.com/strand/strand/routing"
)

// errTableGrew reports a target in a cluster or a typed table that was read after the
// query was admitted and rewritten, and so had no say in either.
var errTableGrew = query.Errorf(query.BrokerTimeout,
	"the table kept gaining parts while the query was planned; try again")

// A serverCall puts one query to any server that [routing.Scatter] chooses.
type serverCall struct {
	*run
	table table
	query *query.Query
	// servers is the number that share the query's size limit.
	servers int
}

func (c *serverCall) ask(ctx context.Context, target routing.Target) (*datatable.Table, error) {
	if !c.table.has(&target) {
		return nil, routing.Abort(errTableGrew)
	}
	address, err := c.broker.addressOf(target.Host, target.Port, target.TLSPort)
	if err != nil {
		return nil, err
	}
	deadline, _ := ctx.Deadline()
	reply, err := c.broker.servers.Query(ctx, address, wire.Request{
		Query:         c.queryFor(&target, time.Until(deadline)),
		Segments:      target.Segments,
		Optional:      target.Optional,
		BrokerID:      c.broker.id,
		CorrelationID: cmp.Or(c.answer.clientRequestID, strconv.FormatInt(c.id, 10)),
		Trace:         c.options.is(optionTrace),
		Reserve:       c.memory.reserve,
	})
	if err != nil {
		return nil, judgeFailure(err)
	}
	if c.options.is(optionIgnoreMissing) {
		reply.CountsSegments = false
	}
	return reply, judgeReply(reply, target.Segments)
}

func (s *settings) addressOf(host string, port, tlsPort int) (string, error) {
	if s.tls == nil {
		return net.JoinHostPort(host, strconv.Itoa(port)), nil
	}
	if tlsPort == 0 {
		return "", errors.New("it advertises no TLS port")
	}
	return net.JoinHostPort(host, strconv.Itoa(tlsPort)), nil
}

// queryFor adds a target's typed table, its time boundary and its limits.
func (c *serverCall) queryFor(target *routing.Target, left time.Duration) *query.Query {
	q := *c.query
	if target.TimeBound != nil {
		q = *rewrite.WithTimeBound(c.query, *target.TimeBound)
	}
	q.Table = target.Table
	q.Options = make(map[string]string, len(c.query.Options)+2)
	maps.Copy(q.Options, c.query.Options)
	q.Options[optionTimeout] = strconv.FormatInt(max(left.Milliseconds(), 1), 10)
	if bytes := cmp.Or(c.wishes.size, c.table.sizeLimit(target)).share(c.servers); bytes > 0 {
		q.Options[optionServerBytes] = strconv.FormatInt(bytes, 10)
	}
	return &q
}

// judgeFailure marks the errors that any other replica would give too.
func judgeFailure(err error) error {
	_, overMemory := errors.AsType[*query.Error](err)
	_, unsupported := errors.AsType[*query.Unsupported](err)
	switch {
	case overMemory, unsupported:
		return routing.Abort(err)
	case errors.Is(err, wire.ErrTooLarge):
		return routing.Abort(query.Errorf(query.OverResourceLimit, "%v; ask for fewer rows or groups", err))
	}
	return err
}

// judgeReply tells [routing.Scatter] what a reply's exceptions mean: that other
// replicas should be asked for some segments, or for all, or that the query is at fault.
func judgeReply(reply *datatable.Table, asked routing.Segments) error {
	var lacking error
	named := 0
	for i := range reply.Exceptions {
		switch e := &reply.Exceptions[i]; e.Code {
		case query.SegmentsMissing:
			names, sure := datatable.MissingSegments(e.Message)
			if !sure || !allAmong(names, asked) {
				names = asked.Names()
			}
			lacking = lacks(e, names)
			named = len(names)
		case query.ServerLacksTable:
			// The server is sound for its other tables, and is not to be ejected.
			return lacks(e, asked.Names())
		case query.ServerShuttingDown, query.ServerOverloaded, query.QueueTimeout, query.ExecutionTimeout,
			query.Internal:
			return e
		default:
			return routing.Abort(e)
		}
	}
	// A server reports no error for a segment that it has just deleted. Only its count
	// shows that one is gone, and not which.
	if gone := int64(asked.Len()-named) - reply.Stats.SegmentsQueried; reply.CountsSegments && gone > 0 {
		short := query.Errorf(query.SegmentsMissing, "it has deleted %d of the segments", gone)
		return lacks(short, asked.Names())
	}
	return lacking
}

func allAmong(names []string, segments routing.Segments) bool {
	sorted := segments.Names()
	return !slices.ContainsFunc(names, func(name string) bool {
		_, found := slices.BinarySearch(sorted, name)
		return !found
	})
}

// lacks keeps the server's own words beside the error that Scatter acts on.
func lacks(exception error, segments []string) error {
	return fmt.Errorf("%w: %w", routing.SegmentsMissing(segments...), exception)
}
