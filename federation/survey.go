package federation

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// A survey is what each cluster has for one query, from one view of each.
type survey struct {
	*Router
	// Requests has one for each table of the query. All else in them is the same.
	requests []routing.Request
	parts    []part
}

// A part is one cluster's place in a survey.
type part struct {
	*member
	view   routing.View
	status routing.ClusterStatus
	tables []holding // By request.
	// Fault is why the cluster cannot be asked. It may then hold any table.
	fault error
	// Pending says that the fault may soon pass.
	pending bool
	// Excluded marks a primary that the request leaves out. It still defines the
	// logical tables.
	excluded bool
}

// A holding is what one name stands for in one cluster.
type holding struct {
	routing.Description
	// Borrowed says that Logical is what other clusters define.
	borrowed bool
	// Withheld says that the cluster has not assigned its own table to this broker.
	withheld bool
}

func (h *holding) held() bool { return len(h.Tables) > 0 }

func (h *holding) enabled() bool {
	return slices.ContainsFunc(h.Tables, func(t routing.TableDescription) bool { return !t.Disabled })
}

func (p *part) usable() bool { return p.fault == nil && !p.excluded }

// newSurvey leaves out the secondaries that the requests do.
func (r *Router) newSurvey(ro roster, requests []routing.Request) (*survey, error) {
	var only []string
	if len(requests) > 0 {
		only = requests[0].Clusters
	}
	for _, name := range only {
		if ro.find(name) == nil {
			return nil, fmt.Errorf("%w: no cluster is called %.*q", helix.ErrInvalid, longestName, name)
		}
	}
	s := &survey{Router: r, requests: requests, parts: make([]part, 0, len(ro))}
	holdings := make([]holding, len(ro)*len(requests))
	for i := range ro {
		if excluded := len(only) > 0 && !slices.Contains(only, ro[i].Alias); !excluded || ro[i].primary {
			s.parts = s.parts[:len(s.parts)+1]
			p := &s.parts[len(s.parts)-1]
			p.member, p.excluded, p.tables = &ro[i], excluded, holdings[i*len(requests):][:len(requests)]
		}
	}
	return s, nil
}

// look takes a new view of every cluster. It never waits.
func (s *survey) look() {
	for i := range s.parts {
		p := &s.parts[i]
		if s.observe(p); len(s.requests) == 0 {
			s.checkExists(p)
		}
		for n := range s.requests {
			p.tables[n] = holding{}
			s.describe(p, n)
		}
	}
	for n := range s.requests {
		s.lend(n)
	}
}

// observe finds a cluster's view and status.
func (r *Router) observe(p *part) {
	p.status, p.fault, p.pending = routing.ClusterStatus{Name: p.Alias}, p.err, false
	router := r.routerOf(p.member)
	if router != nil {
		p.view = router.View()
		p.status = p.view.Status()
	}
	switch {
	case p.link != nil && p.link.life.Err() != nil:
		p.fault, p.pending = helix.ErrClosed, true
	case p.link != nil && router == nil:
		p.fault, p.pending = *p.link.failure.Load(), p.link.tried.Err() == nil || p.link.router.Load() != nil
	case p.status.Status == routing.StatusUnavailable:
		p.fault = p.status.Err
	case p.status.Age > r.maxStaleness:
		p.fault = fmt.Errorf("its last view is %v old: %w", p.status.Age.Round(time.Millisecond), p.status.Err)
	}
}

// routerOf returns nil for a secondary that has not been read.
func (r *Router) routerOf(m *member) *routing.ClusterRouter {
	switch {
	case m.primary:
		return r.primary
	case m.link != nil:
		return m.link.router.Load()
	}
	return nil
}

func (s *survey) describe(p *part, n int) {
	if p.fault != nil {
		return
	}
	var err error
	p.tables[n].Description, err = p.view.Describe(s.requests[n])
	if err != nil && !errors.Is(err, routing.ErrNoTable) {
		p.fault, p.pending = err, errors.Is(err, helix.ErrNotReady) && p.status.Status == routing.StatusOK
	} else if err != nil {
		p.tables[n].withheld = p.tables[n].withheld || errors.Is(err, routing.ErrNotAssigned)
		s.checkExists(p)
	}
}

// vitalSigns is a directory that has children for as long as its cluster exists.
const vitalSigns helix.Path = "CONFIGS"

// checkExists keeps a cluster that has been dropped, or whose ZooKeeper has come back
// empty, from passing for one that holds no table.
func (r *Router) checkExists(p *part) {
	if p.fault != nil {
		return
	}
	listener := r.listener
	if !p.primary {
		listener = p.link.listener
	}
	if signs := listener.Snapshot().Records(vitalSigns); len(signs.Names()) == 0 && signs.Doubt("") == nil {
		p.fault = fmt.Errorf("%w: %s is no longer in its ZooKeeper", helix.ErrNoCluster, p.Cluster)
	}
}

// lend gives a logical table to the clusters in which its name means nothing. It
// has the members of every definition, so that each broker finds the same ones.
func (s *survey) lend(n int) {
	var lent *pinot.LogicalTable
	for i := range s.parts {
		switch own := s.parts[i].tables[n].Logical; {
		case own == nil:
		case lent == nil:
			lent = new(*own)
		default:
			lent.Tables, lent.BoundaryTables = union(lent.Tables, own.Tables), union(lent.BoundaryTables, own.BoundaryTables)
		}
	}
	for i := 0; lent != nil && i < len(s.parts); i++ {
		if p := &s.parts[i]; p.fault == nil && p.tables[n].Logical == nil && !p.tables[n].held() {
			p.view, p.tables[n].borrowed = p.view.Define(*lent), true
			s.describe(p, n)
		}
	}
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// checkAssigned keeps a table that this broker may not route from passing for one
// that the primary lacks.
func (s *survey) checkAssigned() error {
	p := &s.parts[slices.IndexFunc(s.parts, func(p part) bool { return p.primary })]
	for n := range s.requests {
		if p.fault == nil && p.tables[n].withheld {
			return fmt.Errorf("%s of cluster %s: %w", s.requests[n].Table, p.Alias, routing.ErrNotAssigned)
		}
	}
	return nil
}

// groups yields each set of copies. Most are of one cluster.
func (s *survey) groups() iter.Seq[[]part] {
	return func(yield func([]part) bool) {
		for rest := s.parts; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].group == rest[0].group {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// reported returns a cluster's status as plans show it.
func (p *part) reported() routing.ClusterStatus {
	status := p.status
	if p.fault != nil {
		status.Status, status.Err = routing.StatusUnavailable, p.fault
	}
	return status
}

// unavailable returns the [helix.ErrUnavailable] of a cluster with a fault.
func (p *part) unavailable() error {
	return (&routing.Coverage{Clusters: []routing.ClusterStatus{p.reported()}}).Check()
}
