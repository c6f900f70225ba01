package pinotquery

import (
	"fmt"

	"github.com/strand/strand/interop/querygen"
)

// A Difference is a way in which Strand answers otherwise than Pinot, on purpose.
// docs/broker.md gives the reason for each.
type Difference struct {
	Name    string
	applies func(trial) bool
	// restate returns a query that means the same, and that Java answers rightly
	// once it has no limit. It is nil if taking the limit away is enough.
	restate func(querygen.Query) querygen.Query
}

// Differences lists all that the judge allows.
var Differences = []Difference{
	{Name: "offset", applies: trial.offsetIgnored},
	{Name: "whole-groups", applies: trial.sharesLost},
}

// explain returns the differences that bear on the trial, and checks Strand's
// answer against Java's to a query that is free of them.
func (t trial) explain() ([]string, error) {
	var names []string
	restated := t.query
	for _, d := range Differences {
		if !d.applies(t) {
			continue
		}
		names = append(names, d.Name)
		if d.restate != nil {
			restated = d.restate(restated)
		}
	}
	if len(names) == 0 {
		return nil, nil
	}

	all, err := t.askJava(unlimited(restated).String())
	if err != nil {
		return names, err
	}
	if err := sameHeading(t.ours, t.rightHeading(all, len(unlimited(restated).Select)-len(restated.Select))); err != nil {
		return names, fmt.Errorf("%w: %v", err, all)
	}
	if all.failed() {
		return names, nil
	}
	return names, whole{query: restated, rows: all.Rows}.admits(t.ours.Rows)
}

// rightHeading is that of the restated query less its extra columns, under the
// names that Java gave the query itself.
func (t trial) rightHeading(all Answer, extra int) Answer {
	if all.failed() || len(all.Types) < extra {
		return all
	}
	all.Types = all.Types[:len(all.Types)-extra]
	all.Names = all.Names[:len(all.Types)]
	if t.java.Names != nil {
		all.Names = t.java.Names
	}
	return all
}

// Pinot applies an offset only to a sorted selection.
func (t trial) offsetIgnored() bool {
	return t.query.Offset > 0 && t.query.Shape != querygen.Sorted
}

// With no ORDER BY, each of Pinot's servers sends any groups up to the limit.
func (t trial) sharesLost() bool {
	q := t.query
	return len(q.GroupBy) > 0 && q.Shape != querygen.Distinct && len(q.OrderBy) == 0 && len(t.java.Rows) == q.Limit
}
