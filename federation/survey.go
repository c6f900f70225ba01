package federation

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/routing"
)

// A survey is what each cluster has for one query, from one view of each.
type survey struct {
	*Router
	roster *roster
	// requests has one for each table of the query. All else in them is the same.
	requests []routing.Request
	// parts is in the roster's order, without the secondaries that the query leaves out.
	parts []part
}

// A part is one cluster's place in a survey.
type part struct {
	*cluster
	// view and status are zero, but for the status's name, until the cluster has been read.
	view   routing.View
	status routing.ClusterStatus
	tables []holding // By request.
	// fault is why the cluster cannot be asked. It may then hold any table.
	fault error
	// pending says that the fault may soon pass.
	pending bool
	// excluded marks a primary that the request leaves out. It still defines the
	// logical tables.
	excluded bool
}

func (p *part) usable() bool { return p.fault == nil && !p.excluded }

func (p *part) hasView() bool { return p.status.Status != "" }

// newSurvey returns a survey that has looked at every cluster. It never waits.
//
// A secondary that has just connected may be a cluster that the roster has under
// another name. That is known before its view can be seen, so the survey is good if
// the verdicts are still the roster's afterwards.
func (r *Router) newSurvey(ro *roster, requests []routing.Request) *survey {
	for {
		s := &survey{Router: r, roster: ro, requests: requests}
		s.chooseParts()
		s.look()
		regrouped := ro.under(r.identifier.current.Load())
		if regrouped == ro {
			return s
		}
		ro = regrouped
	}
}

func (s *survey) chooseParts() {
	var only []string
	if len(s.requests) > 0 {
		only = s.requests[0].Clusters
	}
	clusters, tables := s.roster.clusters, len(s.requests)
	s.parts = make([]part, len(clusters))
	holdings := make([]holding, len(clusters)*tables)
	chosen := 0
	for i := range clusters {
		excluded := len(only) > 0 && !slices.Contains(only, clusters[i].Alias)
		if excluded && !clusters[i].primary {
			continue
		}
		p := &s.parts[chosen]
		p.cluster = &clusters[i]
		p.excluded = excluded
		p.tables = holdings[i*tables : (i+1)*tables]
		chosen++
	}
	s.parts = s.parts[:chosen]
}

// hasSecondaries reports whether there is any part but the primary's, which a survey always has.
func (s *survey) hasSecondaries() bool { return len(s.parts) > 1 }

// look takes a new view of every cluster.
func (s *survey) look() {
	for i := range s.parts {
		p := &s.parts[i]
		s.observe(p)
		if len(s.requests) == 0 {
			p.checkExists()
		}
		for n := range s.requests {
			p.tables[n] = holding{}
			s.describe(p, n)
		}
	}
	for n := range s.requests {
		s.lendLogicalTable(n)
	}
	for _, both := range s.roster.undecided {
		s.leaveOutEither(both[0], both[1])
	}
}

// observe finds a cluster's view, its status, and any fault that they show.
func (r *Router) observe(p *part) {
	router := r.routerOf(p.cluster)
	if router != nil {
		p.view = router.View()
		p.status = p.view.Status()
	} else {
		p.status = routing.ClusterStatus{Name: p.Alias}
	}

	p.fault = nil
	p.pending = false
	switch {
	case p.err != nil:
		p.fault = p.err
	case p.unknownOriginal != nil:
		p.fault = p.unknownOriginal
	case p.link != nil && p.link.ended():
		p.fault = helix.ErrClosed
		p.pending = true // There is a newer roster.
	case router == nil:
		p.fault = *p.link.failure.Load()
		// In this order, a link that has become ready since the first line is still pending.
		p.pending = !p.link.hasTried() || p.link.router.Load() != nil
	case p.status.Status == routing.StatusUnavailable:
		p.fault = p.status.Err
	case p.status.Age > r.maxStaleness:
		p.fault = fmt.Errorf("its last view is %v old: %w", p.status.Age.Round(time.Millisecond), p.status.Err)
	}
}

// routerOf returns nil for a secondary that has not been read.
func (r *Router) routerOf(c *cluster) *routing.ClusterRouter {
	switch {
	case c.primary:
		return r.primary
	case c.link != nil:
		return c.link.router.Load()
	}
	return nil
}

// describe finds what a request's table stands for in a cluster.
func (s *survey) describe(p *part, n int) {
	if p.fault != nil {
		return
	}
	d, err := p.view.Describe(s.requests[n])
	h := &p.tables[n]
	h.Logical = d.Logical
	h.Schema = d.Schema
	h.Tables = d.Tables
	h.ExactCase = d.ExactCase
	switch {
	case err == nil:
	case errors.Is(err, routing.ErrNoTable):
		if errors.Is(err, routing.ErrNotAssigned) {
			h.unassigned = true
		}
		p.checkExists()
	default:
		p.fault = err
		p.pending = errors.Is(err, helix.ErrNotReady) && p.status.Status == routing.StatusOK
	}
}

// checkExists keeps a cluster that has been dropped from passing for one that holds no
// table.
func (p *part) checkExists() {
	if p.fault == nil && p.source.dropped() {
		p.fault = fmt.Errorf("%w: %s is no longer in its ZooKeeper", helix.ErrNoCluster, p.Cluster)
	}
}

// leaveOutEither keeps a query from asking both of two clusters that may be one. The
// staler is left out, and so are its copies, which have the same rows.
func (s *survey) leaveOutEither(a, b *cluster) {
	if !s.canAsk(a.group) || !s.canAsk(b.group) {
		return
	}
	ageA, ageB := a.source.listener.Snapshot().Age(), b.source.listener.Snapshot().Age()
	kept, left := a, b
	if cmp.Or(cmp.Compare(ageA, ageB), trueFirst(a.primary, b.primary)) > 0 {
		kept, left = b, a
	}
	for i := range s.parts {
		if p := &s.parts[i]; p.group == left.group && p.usable() {
			p.fault = fmt.Errorf("%s may be the same cluster as %s, and the two could not be compared yet",
				left.Alias, kept.Alias)
		}
	}
}

func (s *survey) canAsk(group string) bool {
	return slices.ContainsFunc(s.parts, func(p part) bool { return p.group == group && p.usable() })
}

// partOf returns the part of a cluster that the survey has.
func (s *survey) partOf(alias string) *part {
	for i := range s.parts {
		if s.parts[i].Alias == alias {
			return &s.parts[i]
		}
	}
	return nil
}

// checkAssigned keeps a table that this broker may not route from passing for one
// that the primary lacks.
func (s *survey) checkAssigned() error {
	primary := s.partOf(s.name)
	for n := range s.requests {
		if primary.fault == nil && primary.tables[n].unassigned {
			return fmt.Errorf("%s of cluster %s: %w", s.requests[n].Table, primary.Alias, routing.ErrNotAssigned)
		}
	}
	return nil
}

// groups yields each set of copies. Most are of one cluster.
func (s *survey) groups() iter.Seq[[]part] {
	return func(yield func([]part) bool) {
		rest := s.parts
		for len(rest) > 0 {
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
		status.Status = routing.StatusUnavailable
		status.Err = p.fault
	}
	return status
}

// unavailable returns the [helix.ErrUnavailable] of a cluster with a fault.
func (p *part) unavailable() error {
	coverage := routing.Coverage{Clusters: []routing.ClusterStatus{p.reported()}}
	return coverage.Check()
}
