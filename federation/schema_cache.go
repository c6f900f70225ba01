package federation

import (
	"hash/maphash"
	"slices"
	"sync/atomic"

	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// A schemaCache finds comparisons by the identity of their schemas, which are the
// same pointers until they change. Each comparison has two slots to choose from,
// and a collision costs only the comparing. Without the cache each plan would compare
// every column of every cluster, which takes far longer than the planning.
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
		// The first slot gets the second's, so the older of the two is the one to go.
		displaced := slots[1].Swap(fresh)
		slots[0].Store(displaced)
	}
	return fresh
}

func (c *schemaCache) clear() {
	for i := range c {
		c[i].Store(nil)
	}
}

// compare compares a table over the clusters that could be asked for it. Copies
// count too, so that a query does not start to fail just when one is needed.
func (s *survey) compare(n int) *comparison {
	shapes := make([]shape, 0, 16) // With a constant size it stays on the stack.
	// The primary comes first, since the others are held to the first.
	if primary := s.partOf(s.name); primary.fault == nil {
		shapes = primary.tables[n].appendShapes(shapes, primary.Alias, !primary.excluded)
	}
	for i := range s.parts {
		if p := &s.parts[i]; !p.primary && p.fault == nil {
			shapes = p.tables[n].appendShapes(shapes, p.Alias, !p.excluded)
		}
	}
	return s.schemas.compare(shapes)
}

// appendShapes adds a logical table's own schema even where it is only defined,
// since the clusters that borrow the definition must match it.
func (h *holding) appendShapes(shapes []shape, cluster string, asked bool) []shape {
	if h.borrowed {
		return h.appendMemberShapes(shapes, cluster, asked)
	}
	scanned := asked && h.enabled()
	defined := h.Logical != nil && h.Schema != nil
	if !scanned && !defined {
		return shapes
	}
	own := shape{cluster: cluster, schema: h.Schema, exactCase: h.ExactCase}
	if h.held() {
		own.timeColumn = timeColumn(h.Tables[0].Config)
	}
	return append(shapes, own)
}

// appendMemberShapes is for a borrowed logical table, which has no schema in the cluster.
func (h *holding) appendMemberShapes(shapes []shape, cluster string, asked bool) []shape {
	for _, t := range h.Tables {
		if asked && !t.Disabled {
			shapes = append(shapes, shape{
				cluster:    cluster,
				schema:     t.Schema,
				timeColumn: timeColumn(t.Config),
				exactCase:  h.ExactCase,
				wider:      true,
			})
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
		for i := range s.parts {
			if err := s.checkBoundary(&s.parts[i], n); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkBoundary refuses a borrowed logical table whose members in one cluster are of both
// types and differ in their time column. One boundary cuts them all, whatever columns the
// query uses, and no controller has checked them against each other.
func (s *survey) checkBoundary(p *part, n int) error {
	h := &p.tables[n]
	if !h.borrowed || !p.usable() || !h.hybrid() {
		return nil
	}
	members := s.schemas.compare(h.appendMemberShapes(nil, p.Alias, true))
	if differences := members.byColumn[routing.TimeColumn]; len(differences) > 0 {
		return differences[0]
	}
	return nil
}
