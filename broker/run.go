package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/reduce"
	"github.com/strand/strand/broker/internal/rewrite"
	"github.com/strand/strand/broker/internal/sql"
	"github.com/strand/strand/routing"
)

var errMultiStage = &query.Unsupported{What: "the multi-stage engine"}

// planTries is how often a query is planned, if its table gains parts meanwhile.
const planTries = 3

// A run is one query on its way through the broker.
type run struct {
	broker  *Broker
	request Request
	memory  *allowance
	id      int64
	began   time.Time
	// described is when the router had first read the query's table.
	described time.Time

	options queryOptions
	wishes  wishes
	// functions has the name of each that the query calls.
	functions []string
	federated bool
	// charged keeps a query that is planned again from counting twice toward a quota.
	charged bool

	answer answer
}

// execute fills in the answer, or returns why there is none.
func (r *run) execute(ctx context.Context) error {
	trees, err := r.broker.memory.reserveFor(r.request.SQL)
	if err != nil {
		return err
	}
	defer trees.release()

	err = r.executeHere(ctx)
	for try := 1; try < planTries && errors.Is(err, errTableGrew); try++ {
		err = r.executeHere(ctx)
	}
	if unsupported, ok := errors.AsType[*query.Unsupported](err); ok {
		return r.forward(ctx, unsupported)
	}
	return err
}

// executeHere takes the steps of Pinot's broker in their order, so that a query
// with several faults gets the same error code.
func (r *run) executeHere(ctx context.Context) error {
	parsed, err := r.parse()
	if err != nil {
		return err
	}
	// A query of literals is answered whether or not its table exists.
	var t table
	described, noTable := r.describe(ctx, parsed.Table, r.request.Database)
	if noTable == nil {
		t = described.Descriptions
		r.federated = described.Federated || r.wishes.federate == routing.On
		parsed = t.withDefaults(parsed)
	}
	compiled, err := rewrite.Compile(parsed, r.began)
	if err != nil {
		return err
	}
	if literals, ok := reduce.Literals(compiled); ok {
		r.answer.table = literals
		return nil
	}
	if noTable != nil {
		return noTable
	}
	r.answer.tableName = t.name()

	bound, err := r.bind(ctx, parsed, compiled, t)
	if err != nil {
		return err
	}
	reducer, err := reduce.New(bound, t[0].Schema)
	if err != nil {
		return err
	}
	if err := r.chargeQuotas(t); err != nil {
		return err
	}
	replies, err := r.gather(ctx, t, r.routingRequest(t, parsed, bound), reducer.ServerQuery())
	if errors.Is(err, errOnlyExceptions) {
		return nil
	}
	if err != nil {
		return err
	}

	reducing := time.Now()
	r.answer.table, err = r.merge(ctx, t, reducer, replies)
	r.answer.reduceTook = time.Since(reducing)
	if r.options.is(optionDropResults) {
		r.answer.table = nil
	}
	return err
}

func (r *run) chargeQuotas(t table) error {
	if r.charged {
		return nil
	}
	r.charged = true
	return r.broker.meter.admit(t.quotas(r.broker.id, r.options[optionApplication]), r.began)
}

// leastMergeTime keeps a very short timeout from costing a partial answer its rows.
const leastMergeTime = time.Second

// merge has the query's timeout anew, since a silent server may have used it all.
func (r *run) merge(
	ctx context.Context, t table, reducer *reduce.Reducer, replies []*datatable.Table,
) (*query.Table, error) {
	ctx, cancel := context.WithTimeout(ctx, max(cmp.Or(r.wishes.timeout, t.timeout()), leastMergeTime))
	defer cancel()
	merged, err := reducer.Reduce(ctx, replies, r.memory.reserve)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("merge the servers' replies: %w", err)
	}
	return merged, err
}

// parse returns the query with the request's options in it.
func (r *run) parse() (*query.Query, error) {
	if mergeOptions(r.request.Options, nil).is(optionMultiStage) && !r.choosesSingleStage() {
		// That engine's dialect is wider, so only a Java broker can judge the text.
		return nil, errMultiStage
	}
	parsed, err := sql.Parse(r.request.SQL)
	if err != nil {
		return nil, err
	}
	if err := r.readOptions(parsed.Options); err != nil {
		return nil, err
	}
	parsed.Options = r.options
	switch {
	case r.options.is(optionMultiStage):
		return nil, errMultiStage
	case r.options[optionSampler] != "":
		return nil, &query.Unsupported{What: "a table sampler"}
	}
	return parsed, nil
}

// choosesSingleStage reports whether the SQL overrules a request for the other engine.
func (r *run) choosesSingleStage() bool {
	outline, err := sql.Survey(r.request.SQL)
	return err == nil && !mergeOptions(r.request.Options, outline.Options).is(optionMultiStage)
}

func (r *run) readOptions(ofSQL map[string]string) error {
	r.options = mergeOptions(r.request.Options, ofSQL)
	r.answer.clientRequestID = r.options[optionClientID]
	var err error
	r.wishes, err = r.options.wishes()
	return err
}

// bind fits a query to its table, and refuses what the table does not allow.
func (r *run) bind(ctx context.Context, parsed, compiled *query.Query, t table) (*query.Query, error) {
	if t[0].Settings.UnescapeOnce && strings.Contains(r.request.SQL, "''''") {
		return nil, &query.Unsupported{What: "two quotes in a string, which this cluster reads in its own way"}
	}
	bound, err := rewrite.Bind(compiled, t.binding())
	if unknown, ok := errors.AsType[*query.Error](err); ok && unknown.Code == query.UnknownColumn && r.federated {
		return nil, query.Errorf(query.UnknownColumn, "%s in cluster %s", unknown.Message, t[0].Cluster)
	}
	if err != nil {
		return nil, err
	}
	// Rewriting both adds functions and evaluates some away.
	for _, q := range []*query.Query{parsed, bound} {
		outline, err := sql.SurveyTree(q)
		if err != nil {
			return nil, err
		}
		r.functions = append(r.functions, outline.Functions...)
		if err := r.authorizeLookups(ctx, outline.Lookups); err != nil {
			return nil, err
		}
	}
	if r.usesGroovy() && !t.allowsGroovy() {
		return nil, errGroovy
	}
	limited := *bound
	limited.Limit, err = t.limit(bound.Limit)
	return &limited, err
}

func (r *run) routingRequest(t table, parsed, bound *query.Query) routing.Request {
	columns := rewrite.Columns(bound)
	if slices.ContainsFunc(parsed.Select, (*query.Expr).IsStar) {
		columns = t.columns()
	}
	return routing.Request{
		Table:          t[0].Name,
		ID:             uint64(r.id),
		Filter:         rewrite.Filter(bound, t[0].Schema),
		Columns:        columns,
		ExactColumns:   true,
		Require:        r.broker.neededBy(r.functions),
		Federate:       r.wishes.federate,
		FixedReplica:   r.wishes.fixedReplica,
		ReplicaGroups:  r.wishes.replicaGroups,
		PreferredPools: r.wishes.pools,
	}
}

func (r *run) usesGroovy() bool {
	return slices.Contains(r.functions, groovy)
}

// deadline returns when the query's time is up. A table's own timeout is meant for
// brokers that have read the table already, so reading it does not count.
func (r *run) deadline(t table) time.Time {
	if r.wishes.timeout > 0 {
		return r.began.Add(r.wishes.timeout)
	}
	return r.described.Add(t.timeout())
}
