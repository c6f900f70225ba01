package reduce

import (
	"github.com/strand/strand/broker/internal/query"
)

// A truth is one of SQL's three. NOT mirrors them.
type truth int

const (
	isFalse truth = iota
	isUnknown
	isTrue
)

func truthOf(b bool) truth {
	if b {
		return isTrue
	}
	return isFalse
}

// A condition tests a group.
type condition func(head int32) (truth, error)

func isConnective(e *query.Expr) bool {
	return e.IsCall("AND") || e.IsCall("OR") || e.IsCall("NOT") && len(e.Args) == 1
}

// collectCondition is [grouping.collect] for HAVING, which may be nil.
func (g *grouping) collectCondition(e *query.Expr) error {
	if e == nil {
		return nil
	}
	if !isConnective(e) {
		p, err := readPredicate(e)
		if err != nil {
			return err
		}
		if !p.testable() {
			return &query.Unsupported{What: p.name + " in HAVING"}
		}
		return g.collect(p.subject, query.MergeFailed)
	}
	for _, arg := range e.Args {
		if err := g.collectCondition(arg); err != nil {
			return err
		}
	}
	return nil
}

// filter keeps the groups that pass HAVING, in place.
func (s *scope) filter(heads []int32) ([]int32, error) {
	if s.plan.having == nil {
		return heads, nil
	}
	having, err := s.condition(s.plan.having)
	if err != nil {
		return nil, err
	}
	kept := heads[:0]
	for _, head := range heads {
		passes, err := having(head)
		if err != nil {
			return nil, err
		}
		if passes == isTrue {
			kept = append(kept, head)
		}
	}
	return kept, nil
}

func (s *scope) condition(e *query.Expr) (condition, error) {
	if !isConnective(e) {
		return s.predicate(e)
	}
	parts := make([]condition, len(e.Args))
	for i, arg := range e.Args {
		var err error
		if parts[i], err = s.condition(arg); err != nil {
			return nil, err
		}
	}
	switch e.Name {
	case "AND":
		return settledBy(isFalse, parts), nil
	case "OR":
		return settledBy(isTrue, parts), nil
	default:
		return func(head int32) (truth, error) {
			t, err := parts[0](head)
			return isTrue - t, err
		}, nil
	}
}

// settledBy joins parts of which the first to be decisive settles the whole.
func settledBy(decisive truth, parts []condition) condition {
	return func(head int32) (truth, error) {
		whole := isTrue - decisive
		for _, part := range parts {
			t, err := part(head)
			if err != nil || t == decisive {
				return t, err
			}
			if t == isUnknown {
				whole = isUnknown
			}
		}
		return whole, nil
	}
}

func (s *scope) predicate(e *query.Expr) (condition, error) {
	p, err := readPredicate(e)
	if err != nil {
		return nil, err
	}
	subject, err := s.compared(p.subject)
	if err != nil {
		return nil, err
	}
	// The values of CASE and its kin have types of their own, and each type takes its own test.
	var tests [query.Map]test
	if subject.typ < query.Map {
		if tests[subject.typ], err = p.test(subject.typ, false); err != nil {
			return nil, err
		}
	}
	return func(head int32) (truth, error) {
		if err := s.meter.step(1); err != nil {
			return isUnknown, err
		}
		v, err := subject.eval(head)
		if err != nil {
			return isUnknown, err
		}
		if v.Type() >= query.Map {
			return isUnknown, query.Errorf(query.MergeFailed, "HAVING cannot test a value of the type %s", v.Type())
		}
		if tests[v.Type()] == nil {
			if tests[v.Type()], err = p.test(v.Type(), true); err != nil {
				return isUnknown, err
			}
		}
		return tests[v.Type()](v), nil
	}, nil
}
