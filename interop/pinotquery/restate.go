package pinotquery

import (
	"fmt"
	"slices"
	"strings"

	"github.com/strand/strand/interop/querygen"
)

// compareRestated checks Strand's answer against Java's to a query that means
// the same, and is free of the differences.
func (t trial) compareRestated(differences []Difference) error {
	// Without this option a lone server would finish the groups itself.
	restated := with("serverReturnFinalResult=false")(t.query)
	for _, d := range differences {
		if d.refused {
			return refuses(t.ours)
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
	if restated.Limit == 0 {
		// Rows could fail a query that asks for none.
		asked.Limit = 0
	}
	all, err := t.askJava(asked.String())
	if err != nil {
		return err
	}

	extra := len(asked.Select) - len(restated.Select)
	want, err := t.rightHeading(all, extra)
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

func refuses(ours Answer) error {
	if !slices.Equal(ours.Codes, []int{badSQL}) && !slices.Equal(ours.Codes, []int{invalid}) {
		return fmt.Errorf("the error codes are %v, and should be %d or %d", ours.Codes, badSQL, invalid)
	}
	return nil
}

// rightHeading is that of the restated query less its extra columns, under the
// names that Java gave to the query itself.
func (t trial) rightHeading(all Answer, extra int) (Answer, error) {
	width := len(all.Types) - extra
	if all.failed() || width < 0 {
		return all, nil
	}
	want := Answer{Names: all.Names[:width], Types: slices.Clone(all.Types[:width]), Partial: all.Partial}
	named, err := t.named()
	if err != nil {
		return want, err
	}
	if named.Names != nil {
		want.Names = named.Names
	}
	if len(t.ours.Types) != width {
		return want, nil
	}

	// Counted from the right, since a star on the left stands for many columns.
	star := width - len(t.query.Select)
	for i, item := range t.query.Select {
		column := star + i
		switch ours := t.ours.Types[column]; {
		case ours == want.Types[column]:
		case item.Safe != "" && ours == "STRING":
			want.Types[column] = ours
		case len(all.Rows) == 0:
			fits, err := t.fitsWithNoRows(item, column)
			if err != nil {
				return want, err
			}
			if fits {
				want.Types[column] = ours
			}
		}
	}
	return want, nil
}

// fitsWithNoRows judges a column's type where Java guesses it. Strand may make
// the same guess, or give the type that rows would have.
func (t trial) fitsWithNoRows(item querygen.Item, column int) (bool, error) {
	ours := t.ours.Types[column]
	sameGuess := len(t.java.Types) > column && ours == t.java.Types[column]
	// A server types what it computes only if it reads a segment.
	noServerTypedIt := t.ours.Segments == 0 && ours == "STRING" && strings.Contains(item.SQL, "(")
	if sameGuess || noServerTypedIt {
		return true, nil
	}
	sample, err := t.askJava(t.query.Sample(item).String())
	return len(sample.Types) > 0 && ours == sample.Types[0], err
}

// named returns an answer of Java's that has the query's column names, if it gives any.
func (t trial) named() (Answer, error) {
	if t.java.Names != nil || !t.textOfNull() {
		return t.java, nil
	}
	q := t.query
	q.Where, q.Having, q.OrderBy, q.Limit = "", "", nil, 0
	return t.askJava(q.String())
}
