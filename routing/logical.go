package routing

import (
	"errors"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/spectator"
)

type logicalTable struct {
	pinot.LogicalTable
	schema *pinot.Schema // Nil if it has none, or is defined by another cluster.
}

// A logicalBuilder reads the logical table of its name. The members are built
// on their own.
type logicalBuilder string

func (b logicalBuilder) sources() (records, dirs []helix.Path) {
	name := string(b)
	return []helix.Path{inStore(pinot.LogicalTablePath(name)), inStore(pinot.SchemaPath(name))}, nil
}

func (logicalBuilder) prepare(*spectator.Snapshot) bool { return true }
func (logicalBuilder) changed(helix.Path)               {}
func (logicalBuilder) expiry() time.Time                { return time.Time{} }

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
