package cli

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// A query is the flags of route.
type query struct {
	request  routing.Request
	from, to *string
	equals   []pair
	others   secondaries
	explain  bool
}

func (a *app) route() *cobra.Command {
	var q query
	cmd := &cobra.Command{
		Use:   "route TABLE",
		Short: "Show which servers a query would go to, and why",
		Long: `Show the plan that a broker would use for one query of a raw, typed or logical Pinot table, or
with --state of a plain resource, whose partitions are then the segments.
With --key, show each key's partition of a plain resource, and all the servers that have it in the
state. Keys are hashed as a router does by default: Murmur3, modulo the number of partitions.
A missing cluster or segment makes the answer partial (exit 3). Times with no zone are UTC.`,
		Example: `  strand route logs --from 20450 --to 20453 --eq service=checkout
  strand route logs --federate --require FAST_SCAN=1 --strict
  strand route logs --explain
  strand route orders --state MASTER
  strand route orders --key customer-7`,
		Args:              takes(1, 1),
		ValidArgsFunction: a.completing(allTables),
		RunE: func(cmd *cobra.Command, args []string) error {
			q.request.Table = args[0]
			return a.runRoute(cmd.Context(), &q)
		},
	}
	literal := func(text string) (*string, error) { return &text, nil }
	flags := cmd.Flags()
	flags.Var(one(&q.request.ID, "N", parseRequestID), "request-id", "seeds the choice among replicas (default 0)")
	flags.Var(one(&q.from, "V", literal), "from",
		"the inclusive lower bound on the time column, in that column's format")
	flags.Var(one(&q.to, "V", literal), "to", "the inclusive upper bound")
	flags.Var(repeated(&q.equals, "COLUMN=VALUE", parsePair), "eq",
		"repeatable: values of one column are alternatives, and columns must all match")
	flags.Var(names(&q.request.Columns, "A,B"), "columns",
		"the columns that the query uses besides its filter's (default: all)")
	flags.Var(list(&q.request.Require, "NAME=REVISION", capability.Parse), "require",
		"fail unless every server of every cluster in the plan has this; repeatable")
	flags.StringVar(&q.request.State, "state", "", "route a plain Helix resource, to its replicas in this `STATE`")
	flags.Var(repeated(&q.request.Keys, "KEY", verbatim), "key",
		"show where this key is; repeatable (default state: the leader's, or with none any that serves)")
	flags.BoolVar(&q.request.Strict, "strict", false, "fail rather than answer partially")
	flags.BoolVar(&q.explain, "explain", false, "say what became of each segment, and why each server was passed over")
	q.others.flags(cmd)
	for _, other := range []string{"from", "to", "eq", "columns", "federate"} {
		cmd.MarkFlagsMutuallyExclusive("key", other)
	}
	return cmd
}

func parseRequestID(text string) (uint64, error) {
	id, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, errors.New("want a whole number from 0 up")
	}
	return id, nil
}

func (a *app) runRoute(ctx context.Context, q *query) error {
	if q.others.federate {
		q.request.Federate = routing.On
	} else {
		q.others.named = nil
	}
	if len(q.request.Keys) > 0 && q.request.State == "" {
		state, err := a.stateForKeys(ctx, q.request.Table)
		if err != nil {
			return err
		}
		q.request.State = state
	}
	wholeTable := routing.Request{Table: q.request.Table, State: q.request.State, Federate: q.request.Federate}
	r, err := a.survey(ctx, q.others, wholeTable)
	if err != nil {
		return err
	}
	// Every cluster has had its time, so this only stops a second wait for the primary.
	ctx, cancel := context.WithTimeout(ctx, min(a.timeout, time.Second))
	defer cancel()
	// Whether case matters is known even of a table that the primary lacks.
	described, _ := r.local.View().Describe(routing.Request{Table: q.request.Table})
	q.request.Filter = q.filter(described.ExactCase)
	why, err := q.plan(ctx, r.federated)
	if err != nil {
		return a.withAdvice(ctx, r.local.Spectator().Cluster(), err)
	}
	for _, column := range q.unknownColumns(described) {
		a.warnf("table %s in cluster %s has no column %s", described.Name, a.cluster, column)
	}
	keys, err := placesOf(ctx, r.local, q.request)
	if err != nil {
		return err
	}
	return a.printPlan(why, keys, q.explain)
}

// unknownColumns finds typing errors, which a router takes for conditions that prune nothing.
func (q *query) unknownColumns(table routing.Description) []string {
	if table.Schema == nil {
		return nil
	}
	sameName := strings.EqualFold
	if table.ExactCase {
		sameName = func(a, b string) bool { return a == b }
	}
	known := func(name string) bool {
		named := func(c pinot.Column) bool { return sameName(c.Name, name) }
		return name == routing.TimeColumn || slices.ContainsFunc(table.Schema.Columns, named)
	}
	used := sortedSet(slices.Concat(q.request.Columns, q.request.Filter.Columns()))
	return slices.DeleteFunc(used, known)
}

// plan routes the query, with reasons only if they were asked for.
func (q *query) plan(ctx context.Context, router routing.Router) (routing.Explanation, error) {
	if !q.explain {
		plan, err := router.Route(ctx, q.request)
		return routing.Explanation{Plan: plan}, err
	}
	why, err := router.Explain(ctx, q.request)
	if err != nil {
		return routing.Explanation{}, err
	}
	return *why, nil
}

func (q *query) filter(exactCase bool) routing.Filter {
	var all []routing.Filter
	if q.from != nil {
		all = append(all, routing.AtLeast(routing.TimeColumn, *q.from))
	}
	if q.to != nil {
		all = append(all, routing.AtMost(routing.TimeColumn, *q.to))
	}
	// Spellings that name one column share a key, so that their values are alternatives.
	spelling := map[string]string{}
	values := map[string][]string{}
	for _, eq := range q.equals {
		column := eq.name
		if !exactCase {
			column = strings.ToLower(column)
		}
		spelling[column] = eq.name
		values[column] = append(values[column], eq.value)
	}
	for _, column := range sortedKeys(values) {
		all = append(all, routing.In(spelling[column], values[column]...))
	}
	return routing.And(all...)
}
