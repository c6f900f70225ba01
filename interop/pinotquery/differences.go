package pinotquery

import (
	"fmt"
	"slices"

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

// differences returns those that bear on the trial.
func (t trial) differences() []Difference {
	return slices.DeleteFunc(slices.Clone(Differences), func(d Difference) bool { return !d.applies(t) })
}

// compareRestated checks Strand's answer against Java's to a query that is free of the differences.
func (t trial) compareRestated(differences []Difference) error {
	restated := t.query
	for _, d := range differences {
		if d.restate != nil {
			restated = d.restate(restated)
		}
	}
	asked := unlimited(restated)
	all, err := t.askJava(asked.String())
	if err != nil {
		return err
	}
	if err := sameHeading(t.ours, t.rightHeading(all, len(asked.Select)-len(restated.Select))); err != nil {
		return fmt.Errorf("%w: %v", err, all)
	}
	if all.failed() {
		return nil
	}
	return whole{query: restated, rows: all.Rows}.admits(t.ours.Rows)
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
