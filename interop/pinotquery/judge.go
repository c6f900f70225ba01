package pinotquery

import (
	"errors"
	"fmt"
	"slices"

	"github.com/strand/strand/interop/querygen"
)

// An Outcome says why an answer was accepted.
type Outcome string

// The outcomes.
const (
	// Identical is the same names, types and rows, in the same order.
	Identical Outcome = "identical"
	// SameError is the same error codes.
	SameError Outcome = "same error"
	// EquallyRight is other rows than Java's, of a query that leaves them open.
	// Both answers were checked against Java's without the limit.
	EquallyRight Outcome = "equally right"
	// Listed is one of the [Differences].
	Listed Outcome = "listed difference"
)

// A Verdict is the judge's word on an answer that it accepts.
type Verdict struct {
	Outcome Outcome
	// Differences names those that it took to accept the answer.
	Differences []string
}

// An Asker sends SQL to a broker.
type Asker func(sql string) (Answer, error)

// Judge holds Strand's answer to a query to that of Java's broker. It returns an
// error for an answer that is wrong, or differs in a way that is not listed.
func Judge(q querygen.Query, ours Answer, askJava Asker) (Verdict, error) {
	if ours.Forwarded {
		return Verdict{}, errors.New("it was forwarded")
	}
	java, err := askJava(q.String())
	if err != nil {
		return Verdict{}, err
	}
	t := trial{query: q, ours: ours, java: java, askJava: remembering(askJava)}
	verdict, err := t.judge()
	if err != nil {
		return Verdict{}, fmt.Errorf("%w\nStrand: %v\nJava:   %v", err, ours, java)
	}
	return verdict, nil
}

// A trial is one query with both answers.
type trial struct {
	query      querygen.Query
	ours, java Answer
	askJava    Asker
}

func (t trial) judge() (Verdict, error) {
	outcome, err := t.compare()
	differences := t.differences()
	if len(differences) == 0 || outcome == SameError {
		return Verdict{Outcome: outcome}, err
	}

	// Where Java is known to err, agreeing with it proves nothing.
	var names []string
	for _, d := range differences {
		names = append(names, d.Name)
	}
	if err := t.compareRestated(differences); err != nil {
		return Verdict{}, fmt.Errorf("allowing for %v, %w", names, err)
	}
	if err != nil {
		return Verdict{Outcome: Listed, Differences: names}, nil
	}
	return Verdict{Outcome: outcome}, nil
}

// compare accepts only what is no difference at all.
func (t trial) compare() (Outcome, error) {
	if err := sameHeading(t.ours, t.java); err != nil {
		return "", err
	}
	if t.java.failed() {
		return SameError, nil
	}
	if t.ours.sameRows(t.java) {
		return Identical, nil
	}
	all, err := t.askJava(unlimited(t.query).String())
	if err != nil {
		return "", err
	}
	if all.failed() {
		return "", fmt.Errorf("the rows differ, and without the limit Java gives %v", all)
	}
	w := whole{query: t.query, rows: all.Rows}
	if err := w.admits(t.ours.Rows); err != nil {
		return "", err
	}
	if err := w.admits(t.java.Rows); err != nil {
		return "", fmt.Errorf("in Java's own answer %w", err)
	}
	return EquallyRight, nil
}

func sameHeading(ours, java Answer) error {
	switch {
	case !slices.Equal(ours.Codes, java.Codes):
		return fmt.Errorf("the error codes are %v, and should be %v", ours.Codes, java.Codes)
	case ours.Partial != java.Partial:
		return errors.New("only one answer is partial")
	case java.failed():
		// Rows beside an error are those of the servers that had none, and so depend on the choice of replicas.
		return nil
	case !slices.Equal(ours.Names, java.Names):
		return errors.New("the column names differ")
	case !slices.Equal(ours.Types, java.Types):
		return errors.New("the column types differ")
	}
	return nil
}

// remembering asks each thing once.
func remembering(ask Asker) Asker {
	answers := map[string]Answer{}
	return func(sql string) (Answer, error) {
		if answer, asked := answers[sql]; asked {
			return answer, nil
		}
		answer, err := ask(sql)
		if err == nil {
			answers[sql] = answer
		}
		return answer, err
	}
}
