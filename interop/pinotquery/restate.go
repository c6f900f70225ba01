package pinotquery

import (
	"fmt"
	"slices"

	"github.com/strand/strand/interop/querygen"
)

// compareRestated checks Strand's answer against Java's to a query that means
// the same, and is free of the differences.
func (t trial) compareRestated(differences []Difference) error {
	restated := t.query
	for _, d := range differences {
		if d.refused {
			return sameHeading(t.ours, Answer{Codes: []int{invalid}, Partial: true})
		}
		if d.restate != nil {
			restated = d.restate(restated)
		}
	}
	sortHere := slices.ContainsFunc(differences, func(d Difference) bool { return d.sortsWrongly })
	asked := unlimited(restated)
	if sortHere {
		asked.OrderBy = nil
	}
	all, err := t.askJava(asked.String())
	if err != nil {
		return err
	}

	extra := len(asked.Select) - len(restated.Select)
	want, err := t.rightHeading(asked, all, extra)
	if err != nil {
		return err
	}
	if err := sameHeading(t.ours, want); err != nil {
		return fmt.Errorf("%w: to %s Java gives %v", err, asked, all)
	}
	if all.failed() {
		return nil
	}
	w := whole{query: restated, rows: all.Rows}
	if sortHere {
		w = w.sorted(all.Types)
	}
	return w.admits(t.ours.Rows)
}

// rightHeading is that of the restated query less its extra columns, under the
// names that Java gave to the query itself.
func (t trial) rightHeading(asked querygen.Query, all Answer, extra int) (Answer, error) {
	width := len(all.Types) - extra
	if all.failed() || width < 0 {
		return all, nil
	}
	want := Answer{Names: all.Names[:width], Types: all.Types[:width], Partial: all.Partial}
	if t.java.Names != nil {
		want.Names = t.java.Names
	}
	if len(all.Rows) > 0 || slices.Equal(t.ours.Types, want.Types) || len(t.ours.Types) != width {
		return want, nil
	}

	// With no rows Java guesses at types. Strand may differ only by giving those that rows have.
	asked.Where, asked.Having, asked.OrderBy, asked.Limit = "", "", nil, 1
	filled, err := t.askJava(asked.String())
	if err != nil || filled.failed() {
		return want, err
	}
	want.Types = slices.Clone(want.Types)
	for i, ours := range t.ours.Types {
		if ours == filled.Types[i] {
			want.Types[i] = ours
		}
	}
	return want, nil
}
