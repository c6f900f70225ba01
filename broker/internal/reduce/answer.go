package reduce

import (
	"slices"

	"github.com/strand/strand/broker/internal/query"
)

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
	if len(ids) == 0 {
		return query.TableOf(columns, nil), nil
	}
	width := len(operands)
	cells, err := allocate[query.Value](m, len(ids)*width)
	if err != nil {
		return nil, err
	}

	// Rows are filled in the order of their ids, which reads the replies from front
	// to back. Reading them in the answer's order misses the cache at every cell.
	rowNumbers, err := allocate[int32](m, int(slices.Max(ids))+1)
	if err != nil {
		return nil, err
	}
	for i, id := range ids {
		rowNumbers[id] = int32(i) + 1
	}
	for id, number := range rowNumbers {
		if number == 0 {
			continue
		}
		row := cells[int(number-1)*width:][:width]
		if err := fill(row, operands, int32(id), m); err != nil {
			return nil, err
		}
	}
	return query.TableOf(columns, cells), nil
}

func fill(row []query.Value, operands []operand, id int32, m *meter) error {
	bytes := 0
	for col, o := range operands {
		v, err := o.eval(id)
		if err != nil {
			return err
		}
		row[col] = v
		bytes += v.Weight()
	}
	if err := m.take(bytes); err != nil {
		return err
	}
	return m.step(len(operands))
}
