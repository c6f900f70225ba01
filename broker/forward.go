package broker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/sql"
	"github.com/strand/strand/routing"
)

// javaGrace lets a Java broker's own account of a timeout arrive.
const javaGrace = time.Second

// forward has a Java broker answer a query. That one may trust whoever can reach
// it, so the query first passes every guard that it would pass here.
func (r *run) forward(ctx context.Context, why *query.Unsupported) error {
	outline, err := sql.Survey(r.request.SQL)
	if err != nil {
		return err
	}
	if err := r.readOptions(outline.Options); err != nil {
		return err
	}
	r.request.SQL = outline.Text
	r.functions = outline.Functions
	if err := r.authorizeLookups(ctx, outline.Lookups); err != nil {
		return err
	}
	tables, err := r.admitTables(ctx, outline, why)
	if err != nil {
		return err
	}
	r.answer.tableName = tables[0].name()
	brokers := javaBrokersOf(tables)
	if len(brokers) == 0 {
		return query.Errorf(query.NoBroker, "%v, which needs a Java broker, and none is online for its tables", why)
	}

	ctx, cancel := context.WithDeadline(ctx, r.deadline(tables[0]).Add(javaGrace))
	defer cancel()
	reply, err := r.askJavaBrokers(ctx, brokers)
	if err != nil {
		return err
	}
	r.answer.forwarded = reply
	r.answer.exceptions = reply.exceptions
	return nil
}

// javaBrokersOf returns those that route all of the tables.
func javaBrokersOf(tables []table) []routing.Broker {
	brokers := slices.Clone(tables[0][0].Brokers)
	for _, t := range tables {
		brokers = slices.DeleteFunc(brokers, func(b routing.Broker) bool {
			return !b.Java || !slices.Contains(t[0].Brokers, b)
		})
	}
	return brokers
}

// admitTables returns the tables that a Java broker would route the query to, or
// the primary's description if it names none.
func (r *run) admitTables(ctx context.Context, outline sql.Outline, why *query.Unsupported) ([]table, error) {
	names := outline.Tables
	if len(names) == 0 {
		names = []string{""}
	}
	var tables, lookedUp []table
	var unknown error
	for _, name := range names {
		t, err := r.admitTable(ctx, name, why)
		switch {
		case errors.Is(err, routing.ErrNoTable) && !errors.Is(err, routing.ErrNotAssigned) && !r.usesGroovy():
			// An outline may take the name of a WITH clause for a table's. Java can tell.
			unknown = err
		case err != nil:
			return nil, err
		case slices.Contains(outline.Lookups, name):
			lookedUp = append(lookedUp, t)
		default:
			tables = append(tables, t)
		}
	}
	// Servers read a lookUp's table by themselves, so the broker need not route it.
	if len(tables) == 0 {
		tables = lookedUp
	}
	if len(tables) == 0 {
		return nil, unknown
	}
	return tables, nil
}

// admitTable returns one of a query's tables, if the query may be forwarded as
// far as that table goes.
func (r *run) admitTable(ctx context.Context, name string, why *query.Unsupported) (table, error) {
	database := r.request.Database
	if r.options.is(optionMultiStage) {
		// Only that engine heeds the option. Java refuses one that differs from the header.
		database = cmp.Or(database, r.options[optionDatabase])
	}
	described, err := r.describe(ctx, name, database)
	if err != nil {
		return nil, err
	}
	t := table(described.Descriptions)
	if name != "" && (described.Federated || r.wishes.federate == routing.On) {
		return nil, query.Errorf(query.Invalid,
			"%v, which only a Java broker can run, and that would not answer for every cluster; "+
				"to ask this cluster alone, SET %s=false", why, optionFederate)
	}
	if r.usesGroovy() && !t.allowsGroovy() {
		return nil, errGroovy
	}
	// Java knows nothing of capabilities, and may choose any server.
	if needed := r.broker.neededBy(r.functions); len(needed) > 0 && name != "" {
		_, err = r.broker.router.Route(ctx, routing.Request{Table: t[0].Name, Require: needed, Federate: routing.Off})
	}
	return t, err
}
