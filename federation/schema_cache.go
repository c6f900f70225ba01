package federation

import (
	"hash/maphash"
	"slices"
	"sync/atomic"

	"github.com/strand/strand/pinot"
)

// A schemaCache finds comparisons by the identity of their schemas, which are the
// same pointers until they change. Each comparison has two slots to choose from,
// and a collision costs only the comparing.
type schemaCache [2048]atomic.Pointer[comparison]

var schemaSeed = maphash.MakeSeed()

func (c *schemaCache) compare(shapes []shape) *comparison {
	var hash uint64
	for i := range shapes {
		hash = hash*31 + maphash.Comparable(schemaSeed, shapes[i].schema)
	}
	size := uint64(len(c))
	slots := [...]*atomic.Pointer[comparison]{&c[hash%size], &c[hash/size%size]}
	for _, slot := range slots {
		if known := slot.Load(); known != nil && slices.Equal(known.shapes, shapes) {
			return known
		}
	}
	fresh := compare(shapes)
	if !slots[0].CompareAndSwap(nil, fresh) {
		slots[0].Store(slots[1].Swap(fresh))
	}
	return fresh
}

// compare compares a table over the clusters that could be asked for it. Copies
// count too, so that a query does not start to fail just when one is needed.
func (s *survey) compare(n int) *comparison {
	shapes := make([]shape, 0, 16)
	for _, primary := range [...]bool{true, false} { // The others are held to the primary.
		for i := range s.parts {
			if p := &s.parts[i]; p.primary == primary && p.fault == nil {
				shapes = p.tables[n].appendShapes(shapes, p.Alias, !p.excluded)
			}
		}
	}
	return s.schemas.compare(shapes)
}

// appendShapes adds a logical table's own schema even where it is only defined,
// since the clusters that borrow the definition must match it.
func (h *holding) appendShapes(shapes []shape, cluster string, asked bool) []shape {
	own := shape{cluster: cluster, schema: h.Schema, exactCase: h.ExactCase, wider: h.borrowed}
	if h.held() {
		own.timeColumn = timeColumn(h.Tables[0].Config)
	}
	if !h.borrowed {
		if asked && h.enabled() || h.Logical != nil && h.Schema != nil {
			shapes = append(shapes, own)
		}
		return shapes
	}
	for _, t := range h.Tables {
		if own.schema, own.timeColumn = t.Schema, timeColumn(t.Config); asked && !t.Disabled {
			shapes = append(shapes, own)
		}
	}
	return shapes
}

func timeColumn(config *pinot.TableConfig) string {
	if config == nil {
		return ""
	}
	return config.TimeColumn
}

func (s *survey) checkSchemas() error {
	for n := range s.requests {
		if err := s.compare(n).check(&s.requests[n]); err != nil {
			return err
		}
	}
	return nil
}
