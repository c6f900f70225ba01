package broker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// loadTimeout bounds the wait for a table that the router has not read yet. Its
// own timeout is among what is being read.
const loadTimeout = 10 * time.Second

// groovy is the function that runs a script on the servers.
const groovy = "groovy"

var errGroovy = query.Errorf(query.Invalid,
	"groovy is disabled for queries; a table allows it with disableGroovy=false in its query config")

// describe returns a plan with the descriptions of a table, if the user may query it.
// With no name it describes the primary.
func (r *run) describe(ctx context.Context, name, database string) (*routing.Plan, error) {
	name, err := qualify(name, database)
	if err != nil {
		return nil, err
	}
	loading, cancel := context.WithDeadline(ctx, r.began.Add(cmp.Or(r.wishes.timeout, loadTimeout)))
	defer cancel()
	plan, err := r.broker.router.Route(loading, routing.Request{
		Table:        name,
		Federate:     r.wishes.federate,
		DescribeOnly: true,
	})
	if r.described.IsZero() {
		r.described = time.Now()
	}
	switch {
	case err != nil && name != "":
		raw, _ := pinot.SplitTable(name)
		return nil, cmp.Or(r.authorize(ctx, raw), err)
	case err != nil:
		return nil, err
	case len(plan.Descriptions) == 0:
		return nil, cmp.Or(plan.Check(), errors.New("the router does not heed Request.DescribeOnly"))
	case name == "" || r.broker.authorize == nil:
		return plan, nil
	}
	for _, raw := range table(plan.Descriptions).rawNames() {
		if err := r.authorize(ctx, raw); err != nil {
			return nil, err
		}
	}
	return plan, nil
}

// qualify returns a table's name as it would be stored, in a request's database.
func qualify(name, database string) (string, error) {
	if name == "" {
		return "", nil
	}
	own, _, qualified := strings.Cut(name, ".")
	switch {
	case database == "":
	case !qualified:
		name = database + "." + name
	case !strings.EqualFold(own, database):
		return "", query.Errorf(query.Invalid, "table %.200q is not in database %.200q, which the request names",
			name, database)
	}
	return pinot.StoredName(name)
}

func (r *run) authorize(ctx context.Context, table string) error {
	if r.broker.authorize == nil {
		return nil
	}
	if err := r.broker.authorize(ctx, r.request.User, table); err != nil {
		return query.Errorf(query.AccessDenied, "access to table %.200q is denied: %v", table, err)
	}
	return nil
}

// authorizeLookups covers the tables that servers read through the function lookUp.
// They know nothing of the request's database.
func (r *run) authorizeLookups(ctx context.Context, tables []string) error {
	if r.broker.authorize == nil {
		return nil
	}
	for _, name := range tables {
		if _, err := r.describe(ctx, name, ""); err != nil {
			return err
		}
	}
	return nil
}

// neededBy returns the capabilities that [WithCapability] gave the functions.
func (s *settings) neededBy(functions []string) []capability.Capability {
	var needed []capability.Capability
	for function, capabilities := range s.needs {
		if slices.Contains(functions, function) {
			needed = append(needed, capabilities...)
		}
	}
	return needed
}
