package reduce

import (
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/reduce/aggregate"
	"github.com/strand/strand/broker/internal/scalar"
)

// A scope evaluates expressions of the keys and aggregations of one merge's groups.
type scope struct {
	plan   *grouping
	groups *groups
	meter  *meter
	// columns has an operand for each of the plan's, so that repeats share a merge.
	columns []operand
}

func (g *grouping) newScope(found *groups, types []query.Type, m *meter) *scope {
	s := &scope{plan: g, groups: found, meter: m, columns: make([]operand, len(types))}
	for col, typ := range types {
		if col < g.keys {
			s.columns[col] = found.column(col, typ)
		} else {
			s.columns[col] = s.aggregation(col, g.functions[col-g.keys])
		}
	}
	return s
}

// choose returns the groups that are on the page, in its order.
func (s *scope) choose() ([]int32, error) {
	plan := s.plan
	if len(s.groups.heads) == 0 || plan.page.limit == 0 {
		return nil, nil
	}
	heads, err := s.filter(s.groups.heads)
	if err != nil {
		return nil, err
	}
	// With no ORDER BY, the keys' order says which groups every server has sent,
	// and lets pages follow each other. Neither matters if all are on the page.
	allOnPage := plan.page.offset == 0 && len(heads) <= plan.page.limit
	if len(plan.order) == 0 && allOnPage {
		return heads, nil
	}
	keys, err := s.sortKeys()
	if err != nil {
		return nil, err
	}
	heads, err = top(heads, keys, plan.page.depth(), s.meter)
	return plan.page.cut(heads), err
}

func (s *scope) outputs() (operands []operand, err error) {
	operands = make([]operand, len(s.plan.outputs))
	for i, o := range s.plan.outputs {
		if operands[i], err = s.operand(o.expr); err != nil {
			return nil, err
		}
		if operands[i].typ == query.Object {
			operands[i] = asObjectCell(operands[i])
		}
	}
	return operands, nil
}

func asObjectCell(o operand) operand {
	return operand{typ: o.typ, eval: func(head int32) (query.Value, error) {
		v, err := o.eval(head)
		return scalar.ObjectCell(v), err
	}}
}

func (s *scope) sortKeys() (keys []sortKey, err error) {
	terms := s.plan.thenByKeys(s.plan.order)
	keys = make([]sortKey, len(terms))
	for i, t := range terms {
		keys[i].direction = t.direction
		if keys[i].operand, err = s.compared(t.expr); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// compared is [scope.operand] for an expression that is sorted by or tested.
func (s *scope) compared(e *query.Expr) (operand, error) {
	if col, ok := s.plan.columns.Index(e); ok && col >= s.plan.keys {
		if f := s.plan.functions[col-s.plan.keys].Compared; f != nil {
			return s.aggregation(col, f), nil
		}
	}
	return s.operand(e)
}

// operand takes an expression that [grouping.collect] has accepted.
func (s *scope) operand(e *query.Expr) (operand, error) {
	if e.Kind == query.Literal {
		return constant(e.Value), nil
	}
	if col, ok := s.plan.columns.Index(e); ok {
		return s.columns[col], nil
	}
	args := make([]operand, len(e.Args))
	for i, arg := range e.Args {
		var err error
		if args[i], err = s.operand(arg); err != nil {
			return operand{}, err
		}
	}
	return s.call(e.Name, args...)
}

func constant(v query.Value) operand {
	typ := v.Type()
	if v.IsNull() {
		typ = query.String // As in Pinot, which has no other type for it here.
	}
	return operand{typ: typ, eval: func(int32) (query.Value, error) { return v, nil }}
}

// call applies a scalar function.
func (s *scope) call(name string, args ...operand) (operand, error) {
	types := make([]query.Type, len(args))
	for i, arg := range args {
		types[i] = arg.typ
	}
	f, err := scalar.Resolve(name, types)
	if err != nil {
		return operand{}, err
	}
	values := make([]query.Value, len(args))
	// A result is held until the next group's replaces it, and nested calls can make
	// it far larger than any cell. So each call reserves room for its longest.
	longest := 0
	return operand{typ: f.Result, eval: func(head int32) (v query.Value, err error) {
		if err := s.meter.step(len(args)); err != nil {
			return v, err
		}
		for i, arg := range args {
			if values[i], err = arg.eval(head); err != nil {
				return v, err
			}
		}
		if v, err = f.Call(values); err != nil {
			return v, err
		}
		growth := max(len(v.Text())-longest, 0)
		longest += growth
		return v, s.meter.take(growth)
	}}, nil
}

// aggregation merges a column over the rows of a group. It remembers the last
// group, since an expression may use the value many times.
func (s *scope) aggregation(col int, f *aggregate.Function) operand {
	if f.MergeAll != nil && s.groups.hasOnlyValues(col) {
		return s.mergedAtOnce(col, f)
	}
	var merger *aggregate.Merger
	var last query.Value
	lastHead := int32(-1)
	return operand{typ: f.Result, eval: func(head int32) (query.Value, error) {
		if head == lastHead {
			return last, nil
		}
		if merger == nil {
			merger = f.NewMerger(s.meter.take)
		}
		if err := s.groups.merge(head, col, merger, s.meter); err != nil {
			return query.Value{}, err
		}
		last, lastHead = merger.Result(), head
		return last, nil
	}}
}

// mergedAtOnce merges a column for all groups when the first one's value is wanted.
func (s *scope) mergedAtOnce(col int, f *aggregate.Function) operand {
	var result func(head int32) query.Value
	return operand{typ: f.Result, eval: func(head int32) (query.Value, error) {
		if result == nil {
			if err := s.meter.take(len(s.groups.headOf) * aggregate.BytesPerRow); err != nil {
				return query.Value{}, err
			}
			result = f.MergeAll(s.groups.replies, col, s.groups.headOf)
		}
		return result(head), nil
	}}
}
