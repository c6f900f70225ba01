package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/strand/strand/broker"
	"github.com/strand/strand/cmd/strand/internal/console"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/routing"
)

func (a *app) query() *cobra.Command {
	var (
		e       engine
		request broker.Request
	)
	cmd := &cobra.Command{
		Use:   "query SQL",
		Short: "Run one query of Pinot's SQL, with no broker process",
		Long: `Run one query on Pinot's servers, as "strand broker" would, and print a table, or with --json Pinot's
reply. Options go before the query, as in "SET enableNullHandling=true; SELECT ...".
With - for SQL, it is read from standard input. As in Pinot, a query with no LIMIT gives 10 rows.
A missing cluster or segment makes the answer partial (exit 3).`,
		Example: `  strand query 'SELECT service, count(*) FROM logs GROUP BY service'
  strand query --federate 'SELECT count(*) FROM logs'`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if request.SQL, err = readSQL(cmd.Context(), args[0]); err != nil {
				return err
			}
			return a.runQuery(cmd.Context(), &e, request)
		},
	}
	e.flags(cmd)
	cmd.Flags().StringVar(&request.Database, "database", "", "the `NAME` of the database that has the table")
	return cmd
}

// longestSQLInput is past the broker's own limit, so that SQL which was cut is refused.
const longestSQLInput = 4 << 20

func readSQL(ctx context.Context, argument string) (string, error) {
	if argument != "-" {
		return argument, nil
	}
	data, err := fromStdin(ctx, func(r io.Reader) ([]byte, error) {
		return io.ReadAll(io.LimitReader(r, longestSQLInput))
	})
	return string(data), err
}

// shieldComments keeps SQL whose first line is a comment from being taken for a flag.
func shieldComments(root *cobra.Command, args []string) []string {
	if cmd, _, _ := root.Find(args); cmd.Name() != "query" {
		return args
	}
	return convertAll(args, func(arg string) string {
		if strings.HasPrefix(arg, "--") && strings.Contains(strings.TrimSpace(arg), "\n") {
			return " " + arg
		}
		return arg
	})
}

func (a *app) runQuery(ctx context.Context, e *engine, request broker.Request) error {
	opts, err := e.options()
	if err != nil {
		return err
	}
	// Secondaries are left in peace unless the query may ask for them.
	e.others.onRequest = strings.Contains(strings.ToLower(request.SQL), "enablemulticlusterrouting")
	if !e.others.federate && !e.others.onRequest && len(e.others.named) > 0 {
		a.warnf("only cluster %s is asked, since --remote counts only with --federate", a.cluster)
		e.others.named = nil
	}
	r, err := a.startFederation(ctx, e.others, append(e.federationOptions(), federation.WithWait(a.timeout))...)
	if err != nil {
		return err
	}
	b, err := a.newBroker(r.federated, opts...)
	if err != nil {
		return err
	}
	if a.timeoutGiven() {
		request.Options = map[string]string{"timeoutMs": strconv.FormatInt(max(a.timeout.Milliseconds(), 1), 10)}
	}

	reply, err := b.Query(ctx, request)
	partial := errors.Is(err, broker.ErrPartial)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// A reply to a query that has the option names its clusters, even if there is one.
	if (e.others.federate || e.others.onRequest && reply.Clusters != nil) && r.alone() {
		a.warnf(noSecondaries)
	}
	if err != nil && !partial {
		return queryFailure(err, reply)
	}
	a.print(reply, func() { a.printRows(reply) })
	a.explainReply(reply, err)
	return exitPartial.when(partial)
}

// A failedQuery has Pinot's reply, whose members --json prints beside the error.
type failedQuery struct {
	error
	reply []byte
}

func (f failedQuery) Unwrap() error { return f.error }

// queryFailure adds the later exceptions to the error of a query, which has only the first.
func queryFailure(err error, reply *broker.Reply) error {
	for i := 1; i < len(reply.Exceptions); i++ {
		err = fmt.Errorf("%w; %w", err, &reply.Exceptions[i])
	}
	text, marshalErr := reply.MarshalJSON()
	return failedQuery{error: errors.Join(err, marshalErr), reply: text}
}

func (a *app) printRows(reply *broker.Reply) {
	headings := make([]string, len(reply.Columns))
	for i, column := range reply.Columns {
		headings[i] = column.Name
	}
	table := console.NewTable(headings...)
	cells := make([]string, len(headings))
	for _, row := range reply.Rows {
		for i, value := range row {
			cells[i] = value.String()
		}
		table.Add(console.Plain, cells...)
	}
	a.out.Table(table, "No rows.")
}

// explainReply says on standard error what the rows do not show. why is nil unless they are partial.
func (a *app) explainReply(reply *broker.Reply, why error) {
	if reply.ForwardedTo != "" {
		a.warnf("the Java broker %s answered", reply.ForwardedTo)
	}
	for _, cluster := range reply.Clusters {
		if cluster.Status == routing.StatusStale {
			a.warnOfClusters([]clusterStatus{statusOf(cluster)})
		}
	}
	for _, exception := range reply.Exceptions {
		a.warnf("%v", &exception)
	}
	if why != nil && len(reply.Exceptions) == 0 {
		a.warnf("%v", why)
	}
}
