package routing

import (
	"errors"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
)

type logicalTable struct {
	pinot.LogicalTable
	schema *pinot.Schema // Nil if it has none, or is defined by another cluster.
}

// A logicalBuilder reads the logical table of its name. The members are built
// on their own.
type logicalBuilder string

func (b logicalBuilder) sources() sources {
	name := string(b)
	return recordSources(inStore(pinot.LogicalTablePath(name)), inStore(pinot.SchemaPath(name)))
}

func (logicalBuilder) changed(helix.Path) {}
func (logicalBuilder) expiry() time.Time  { return time.Time{} }

func (b logicalBuilder) build(s *state, _ time.Time) (*entry, error) {
	l, err := readProperty(s.snap, pinot.LogicalTablePath(string(b)), pinot.ParseLogicalTable)
	if errors.Is(err, helix.ErrNotFound) {
		return nil, ErrNoTable
	}
	if err != nil {
		return nil, err
	}
	l.Name = string(b)
	schema, err := readSchema(s.snap, l.Name)
	if err != nil {
		return nil, err
	}
	return &entry{logical: &logicalTable{LogicalTable: l, schema: schema}}, nil
}
