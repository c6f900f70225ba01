package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/routing"
)

// maxNamedSegments bounds the names in one exception. It always has their number.
const maxNamedSegments = 100

func exception(code query.Code, err error) Error {
	return Error{Code: int(code), Message: err.Error(), cause: err}
}

// exceptionOf returns the exception for an error that ended a query.
func exceptionOf(ctx context.Context, err error) Error {
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		// The cause tells Close and DELETE from a client that left.
		err = context.Cause(ctx)
	}
	if coded, ok := errors.AsType[*query.Error](err); ok {
		return Error{Code: int(coded.Code), Message: coded.Message, cause: err}
	}
	return exception(codeOf(err), err)
}

// codeOf returns Pinot's nearest code for an error of a router or a context.
func codeOf(err error) query.Code {
	switch {
	case errors.Is(err, routing.ErrNotAssigned):
		return query.NotAssigned
	case errors.Is(err, routing.ErrNoTable):
		return query.NoTable
	case errors.Is(err, routing.ErrTableDisabled):
		return query.TableDisabled
	case errors.Is(err, routing.ErrSegmentUnavailable):
		return query.SegmentUnavailable
	case errors.Is(err, federation.ErrSchemaMismatch):
		return query.UnknownColumn
	case errors.Is(err, helix.ErrUnavailable):
		return query.ClusterUnavailable
	case errors.Is(err, capability.ErrUnmet), errors.Is(err, helix.ErrInvalid):
		return query.Invalid
	case errors.Is(err, context.Canceled):
		return query.Cancelled
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, helix.ErrNotReady):
		return query.BrokerTimeout
	}
	return query.Internal
}

// shortfall names all that an answer lacks, and the failures that led to it. Those
// that a retry made up for are no exceptions.
func shortfall(coverage *routing.Coverage, failures []routing.Failure, federated bool) []Error {
	if !coverage.Partial() {
		return nil
	}
	var exceptions []Error
	for _, status := range coverage.Clusters {
		only := routing.Coverage{Clusters: []routing.ClusterStatus{status}}
		if err := only.Check(); err != nil && federated {
			exceptions = append(exceptions, exception(query.ClusterUnavailable, err))
		}
	}
	for _, name := range coverage.Disabled {
		only := routing.Coverage{Disabled: []routing.TableName{name}}
		exceptions = append(exceptions, exception(query.TableDisabled, only.Check()))
	}
	for _, failure := range failures {
		// A server that was also asked for another's segments may have failed twice alike.
		failed := exceptionOfCall(failure)
		if !slices.ContainsFunc(exceptions, func(e Error) bool { return e.Message == failed.Message }) {
			exceptions = append(exceptions, failed)
		}
	}
	exceptions = append(exceptions, unavailableSegments(coverage.Unavailable)...)
	if len(exceptions) == 0 {
		exceptions = append(exceptions, exception(query.ClusterUnavailable, coverage.Check()))
	}
	return exceptions
}

func exceptionOfCall(failure routing.Failure) Error {
	code, err := query.SendFailed, failure.Err
	if coded, ok := errors.AsType[*query.Error](err); ok {
		code = coded.Code
	} else if errors.Is(err, context.DeadlineExceeded) {
		code = query.ServerSilent
		err = fmt.Errorf("no reply within the timeout, which the option %s sets: %w", optionTimeout, err)
	}
	server := failure.Target.Server
	return exception(code, fmt.Errorf("%s in cluster %s: %w", server.Instance, server.Cluster, err))
}

// unavailableSegments returns an exception for each table of a sorted list.
func unavailableSegments(segments []routing.SegmentName) []Error {
	var exceptions []Error
	for len(segments) > 0 {
		first := segments[0]
		count := slices.IndexFunc(segments, func(s routing.SegmentName) bool {
			return s.Cluster != first.Cluster || s.Table != first.Table
		})
		if count < 0 {
			count = len(segments)
		}
		var names []string
		for _, s := range segments[:min(count, maxNamedSegments)] {
			names = append(names, s.Segment)
		}
		if count > maxNamedSegments {
			names = append(names, "...")
		}
		exceptions = append(exceptions, Error{
			Code: int(query.SegmentUnavailable),
			Message: fmt.Sprintf("%d segments unavailable in %s of cluster %s: [%s]",
				count, first.Table, first.Cluster, strings.Join(names, ", ")),
			cause: routing.ErrSegmentUnavailable,
		})
		segments = segments[count:]
	}
	return exceptions
}
