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
	schema *pinot.Schema
}

// A logicalBuilder reads the logical table of its name. The members are built
// on their own.
type logicalBuilder string

func (b logicalBuilder) sources() (records, dirs []helix.Path) {
	return []helix.Path{inStore(pinot.LogicalTablePath(string(b))), inStore(pinot.SchemaPath(string(b)))}, nil
}

func (logicalBuilder) prepare(*spectator.Snapshot) bool { return true }
func (logicalBuilder) changed(helix.Path)               {}
func (logicalBuilder) expiry() time.Time                { return time.Time{} }

func (b logicalBuilder) build(s *state, _ time.Time) (*entry, error) {
	l, err := readProperty(s.snap, pinot.LogicalTablePath(string(b)), pinot.ParseLogicalTable)
	if errors.Is(err, helix.ErrNotFound) {
		return nil, ErrNoTable
	} else if err != nil {
		return nil, err
	}
	l.Name = string(b)
	schema, err := readSchema(s.snap, l.Name)
	return &entry{logical: &logicalTable{l, schema}}, err
}
