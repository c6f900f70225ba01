package reduce

import "github.com/strand/strand/broker/internal/query"

// An operand gives an expression's value for a row, or for the group that the row heads.
type operand struct {
	typ  query.Type
	eval func(id int32) (query.Value, error)
}

// answer returns the table that has a row for each id, and a column for each operand.
func answer(names []string, operands []operand, ids []int32, m *meter) (*query.Table, error) {
	columns := make([]query.Column, len(operands))
	for i, o := range operands {
		columns[i] = query.Column{Name: names[i], Type: o.typ}
	}
	cells, err := allocate[query.Value](m, len(ids)*len(operands))
	if err != nil {
		return nil, err
	}
	table := &query.Table{Columns: columns, Cells: cells}
	for i, id := range ids {
		if err := m.step(len(operands)); err != nil {
			return nil, err
		}
		row := table.Row(i)
		for col, o := range operands {
			if row[col], err = o.eval(id); err != nil {
				return nil, err
			}
			if err := m.take(weight(row[col])); err != nil {
				return nil, err
			}
		}
	}
	return table, nil
}
