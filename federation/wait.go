package federation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// unlimited is the patience that only a context ends.
const unlimited time.Duration = -1

// Wait waits, side by side, until each cluster has been read and has built the
// requests' tables, or has failed for a reason other than silence. It returns nil
// if all can be asked, and else a [helix.ErrUnavailable] that names the others.
//
// A program that plans one query calls it with a timeout, and then routes whatever
// it returned: the plan has each cluster's status. With [WithWait] at 0, that Route
// waits no further.
func (r *Router) Wait(ctx context.Context, requests ...routing.Request) error {
	s, err := r.gather(ctx, requests, unlimited)
	if err != nil {
		return fmt.Errorf("wait for clusters: %w", err)
	}
	for i := range s.parts {
		if p := &s.parts[i]; p.fault != nil && !p.excluded {
			err = errors.Join(err, p.unavailable())
		}
	}
	return err
}

// prepare returns the survey that a query is planned from.
func (r *Router) prepare(ctx context.Context, requests ...routing.Request) (*survey, error) {
	s, err := r.gather(ctx, requests, r.wait)
	if err != nil {
		return nil, err
	}
	for i := range s.parts {
		if p := &s.parts[i]; p.worthWaitingFor(r.wait) && p.interrupted(ctx) {
			return nil, fmt.Errorf("cluster %s: %w: %w", p.Alias, helix.ErrNotReady, context.Cause(ctx))
		}
	}
	if err := s.checkAssigned(); err != nil {
		return nil, err
	}
	s.passOverLesserCopies()
	return s, nil
}

// interrupted reports whether the end of ctx fails a query that was waiting for the
// cluster. A deadline that has passed only leaves a secondary out.
func (p *part) interrupted(ctx context.Context) bool {
	if p.primary {
		return ctx.Err() != nil
	}
	return errors.Is(ctx.Err(), context.Canceled)
}

// gather surveys the clusters, giving the secondaries that are not ready some time.
func (r *Router) gather(ctx context.Context, requests []routing.Request, patience time.Duration) (*survey, error) {
	for i := range requests {
		if err := checkRequest(&requests[i]); err != nil {
			return nil, err
		}
	}
	for {
		ro, err := r.rosterOf(ctx)
		if err != nil {
			return nil, err
		}
		if err := ro.checkNamed(requests); err != nil {
			return nil, err
		}
		s := r.newSurvey(ro, requests)
		if !s.worthWaiting(patience) {
			return s, nil
		}
		links := ro.links()
		if !r.pool.retain(links...) {
			continue // A link has ended, so there is a newer roster.
		}
		s = s.awaited(ctx, patience)
		r.pool.release(links...)
		return s, nil
	}
}

// checkRequest finds what is wrong with a request before it can pass for a fault
// of some cluster.
func checkRequest(req *routing.Request) error {
	if err := req.Check(); err != nil {
		return err
	}
	if req.State != "" {
		return nil // A plain resource may have any name.
	}
	_, err := pinot.StoredName(req.Table)
	return err
}

// checkNamed refuses a query that limits itself to a cluster which the roster lacks.
func (ro *roster) checkNamed(requests []routing.Request) error {
	if len(requests) == 0 {
		return nil
	}
	for _, name := range requests[0].Clusters {
		if ro.find(name) == nil {
			return fmt.Errorf("%w: no cluster is called %.*q", helix.ErrInvalid, longestName, name)
		}
	}
	return nil
}

func (s *survey) worthWaiting(patience time.Duration) bool {
	for i := range s.parts {
		if s.parts[i].worthWaitingFor(patience) {
			return true
		}
	}
	return false
}

// worthWaitingFor is false for a secondary that has been silent for as long as the
// patience. That spares every later request the wait.
func (p *part) worthWaitingFor(patience time.Duration) bool {
	if !p.pending {
		return false
	}
	connecting := p.link != nil && !p.link.ended() && p.link.router.Load() == nil
	if !connecting || patience == unlimited {
		return true
	}
	return time.Since(p.link.opened) < patience
}

// awaited waits for the pending clusters, and returns the survey as it is then. It is
// a new one if what has connected meanwhile changes which clusters are one.
func (s *survey) awaited(ctx context.Context, patience time.Duration) *survey {
	s.await(ctx, patience)
	if regrouped := s.roster.under(s.identifier.current.Load()); regrouped != s.roster {
		return s.newSurvey(regrouped, s.requests)
	}
	return s
}

// await runs one load at a time for each pending cluster, and returns when none is
// running. It looks again whenever one ends, since what a cluster has read may give the
// others a logical table to load. Only ctx limits the wait for the primary.
func (s *survey) await(ctx context.Context, patience time.Duration) {
	forSecondaries, cancel := withPatience(ctx, patience)
	defer cancel()

	type outcome struct {
		part       int
		gotFurther bool
	}
	outcomes := make(chan outcome)
	loading := make([]bool, len(s.parts))
	// A cluster waits to be read, for its own table, and for each definition lent.
	loadsLeft := slices.Repeat([]int{len(s.parts) + 2}, len(s.parts))
	for {
		// Each goroutine gets a copy of its part, since look changes the original.
		for i, p := range s.parts {
			if loading[i] || loadsLeft[i] == 0 || !p.worthWaitingFor(patience) {
				continue
			}
			limit := forSecondaries
			if p.primary {
				limit = ctx
			}
			loading[i] = true
			loadsLeft[i]--
			go func() { outcomes <- outcome{part: i, gotFurther: p.load(limit, s.requests, patience)} }()
		}
		if !slices.Contains(loading, true) {
			return
		}
		ended := <-outcomes
		loading[ended.part] = false
		if !ended.gotFurther {
			loadsLeft[ended.part] = 0
		}
		s.look()
	}
}

// withPatience limits a wait to the patience, and to half of the time that ctx has left.
func withPatience(ctx context.Context, patience time.Duration) (context.Context, context.CancelFunc) {
	if patience == unlimited {
		return context.WithCancel(ctx)
	}
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/2)
	}
	return context.WithTimeout(ctx, patience)
}

// load waits for a cluster's tables, or first for its connection. It reports whether
// the cluster got further in time.
func (p *part) load(ctx context.Context, requests []routing.Request, patience time.Duration) bool {
	if p.hasView() {
		_, err := p.view.Load(ctx, requests...)
		return err == nil
	}
	var overdue <-chan time.Time
	if patience != unlimited {
		overdue = time.After(time.Until(p.link.opened.Add(patience)))
	}
	select {
	case <-p.link.tried.Done():
		return true
	case <-overdue:
	case <-ctx.Done():
	}
	return false
}
