package federation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// A holding is what one table's name stands for in one cluster.
type holding struct {
	// These are of its [routing.Description], all of which would make each plan slower.
	Logical   *pinot.LogicalTable
	Schema    *pinot.Schema
	Tables    []routing.TableDescription
	ExactCase bool

	// borrowed says that Logical is what other clusters define.
	borrowed bool
	// unassigned says that the cluster has not assigned its own table to this broker.
	unassigned bool
}

// held reports whether the cluster has a typed table for the name.
func (h *holding) held() bool { return len(h.Tables) > 0 }

// enabled reports whether it has one that is enabled.
func (h *holding) enabled() bool {
	for i := range h.Tables {
		if !h.Tables[i].Disabled {
			return true
		}
	}
	return false
}

// hybrid reports whether it has both offline and realtime tables.
func (h *holding) hybrid() bool {
	has := func(want pinot.TableType) bool {
		return slices.ContainsFunc(h.Tables, func(t routing.TableDescription) bool {
			_, tableType := pinot.SplitTable(t.Name)
			return tableType == want
		})
	}
	return has(pinot.Offline) && has(pinot.Realtime)
}

// anyEnabled reports whether the cluster has something to scan for any of the requests.
func (p *part) anyEnabled() bool {
	for n := range p.tables {
		if p.tables[n].enabled() {
			return true
		}
	}
	return false
}

func (p *part) appendDisabled(names []routing.TableName, n int) []routing.TableName {
	for _, t := range p.tables[n].Tables {
		if t.Disabled {
			names = append(names, routing.TableName{Cluster: p.Alias, Table: t.Name})
		}
	}
	return names
}

// lendLogicalTable gives a logical table to the clusters in which its name means
// nothing. It has the members of every definition, so that each broker finds the same.
func (s *survey) lendLogicalTable(n int) {
	var lent *pinot.LogicalTable
	for i := range s.parts {
		own := s.parts[i].tables[n].Logical
		switch {
		case own == nil:
		case lent == nil:
			lent = new(*own)
		default:
			lent.Tables = union(lent.Tables, own.Tables)
			lent.BoundaryTables = union(lent.BoundaryTables, own.BoundaryTables)
		}
	}
	if lent == nil {
		return
	}
	for i := range s.parts {
		p := &s.parts[i]
		meansNothing := p.tables[n].Logical == nil && !p.tables[n].held()
		if p.fault == nil && meansNothing {
			p.view = p.view.Define(*lent)
			p.tables[n].borrowed = true
			s.describe(p, n)
		}
	}
}

func union(a, b []string) []string {
	both := slices.Concat(a, b)
	slices.Sort(both)
	return slices.Compact(both)
}

// passOverLesserCopies faults each copy that lacks some of another's typed tables,
// such as one half of a hybrid table. Its answer would be short, and look whole.
func (s *survey) passOverLesserCopies() {
	for copies := range s.groups() {
		for i := range copies {
			p := &copies[i]
			for j := range copies {
				if i != j && p.usable() && !copies[j].excluded {
					p.fault = p.checkHasAllOf(&copies[j])
				}
			}
		}
	}
}

func (p *part) checkHasAllOf(other *part) error {
	for n := range p.tables {
		own, theirs := &p.tables[n], &other.tables[n]
		if !own.enabled() || !theirs.enabled() {
			continue
		}
		// Copies of a logical table may each have members of their own naming.
		renamed := own.Logical != nil && own.beyond(theirs) != ""
		if lacked := theirs.beyond(own); lacked != "" && !renamed {
			return fmt.Errorf("it lacks table %s, which its copy %s has", lacked, other.Alias)
		}
	}
	return nil
}

// beyond returns a typed table that h has and other lacks, or "".
func (h *holding) beyond(other *holding) string {
	for _, t := range h.Tables {
		sameName := func(theirs routing.TableDescription) bool { return strings.EqualFold(theirs.Name, t.Name) }
		if !slices.ContainsFunc(other.Tables, sameName) {
			return t.Name
		}
	}
	return ""
}
