package broker

import (
	"cmp"
	"context"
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
	names := outline.Tables
	if len(names) == 0 {
		names = []string{""}
	}
	var brokers []routing.Broker
	var deadline time.Time
	for i, name := range names {
		t, err := r.admitForwarded(ctx, name, why)
		if err != nil {
			return err
		}
		if i == 0 {
			r.answer.tableName = t.name()
			brokers = slices.Clone(t[0].Brokers)
			deadline = r.deadline(t)
		}
		// A multi-stage query needs a broker that routes all its tables.
		brokers = slices.DeleteFunc(brokers, func(b routing.Broker) bool {
			lacksTable := r.options.is(optionMultiStage) && !slices.Contains(t[0].Brokers, b)
			return !b.Java || lacksTable
		})
	}
	if len(brokers) == 0 {
		return query.Errorf(query.NoBroker, "%v, which needs a Java broker, and none is online for its tables", why)
	}

	ctx, cancel := context.WithDeadline(ctx, deadline.Add(javaGrace))
	defer cancel()
	reply, err := r.askJavaBrokers(ctx, brokers)
	if err != nil {
		return err
	}
	r.answer.forwarded = reply
	r.answer.exceptions = reply.exceptions
	return nil
}

// admitForwarded returns one of a query's tables, if the query may be forwarded as
// far as that table goes.
func (r *run) admitForwarded(ctx context.Context, name string, why *query.Unsupported) (table, error) {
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
