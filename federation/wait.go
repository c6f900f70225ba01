package federation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/strand/strand/helix"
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
		s, err := r.newSurvey(ro, requests)
		if err != nil {
			return nil, err
		}
		if s.look(); !s.worthWaiting(patience) {
			return s, nil
		}
		// If a link has ended, there is a newer roster.
		if links := ro.links(); r.pool.retain(links...) {
			s.await(ctx, patience)
			r.pool.release(links...)
			return s, nil
		}
	}
}

func (s *survey) worthWaiting(patience time.Duration) bool {
	for i := range s.parts {
		if p := &s.parts[i]; p.pending && !p.overdue(patience) {
			return true
		}
	}
	return false
}

// overdue spares every later request the wait for a secondary that stays silent.
func (p *part) overdue(patience time.Duration) bool {
	return patience != unlimited && p.link != nil && p.link.life.Err() == nil && p.link.router.Load() == nil && time.Since(p.link.opened) >= patience
}

// await looks again whenever a cluster has done what was asked of it, since what
// one has read may give the others a logical table to load.
func (s *survey) await(ctx context.Context, patience time.Duration) {
	brief := ctx
	if patience != unlimited {
		limit := patience
		if deadline, ok := ctx.Deadline(); ok {
			limit = min(limit, time.Until(deadline)/2)
		}
		var cancel context.CancelFunc
		brief, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	type ending struct {
		part   int
		failed bool
	}
	ended := make(chan ending)
	busy, rounds := make([]bool, len(s.parts)), make([]int, len(s.parts))
	// A cluster waits to be read, for its own table, and for each definition lent.
	mostRounds := len(s.parts) + 2
	for {
		for i, p := range s.parts {
			if !p.pending || p.overdue(patience) || busy[i] || rounds[i] >= mostRounds {
				continue
			}
			bound := brief
			if p.primary {
				bound = ctx
			}
			busy[i], rounds[i] = true, rounds[i]+1
			go func() { ended <- ending{i, !p.load(bound, s.requests, patience)} }()
		}
		if !slices.Contains(busy, true) {
			return
		}
		e := <-ended
		if busy[e.part] = false; e.failed {
			rounds[e.part] = mostRounds
		}
		s.look()
	}
}

// load reports whether the cluster got further in time.
func (p *part) load(ctx context.Context, requests []routing.Request, patience time.Duration) bool {
	if p.status.Status != "" {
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

// prepare returns the survey for a query whose clusters agree on its columns.
func (r *Router) prepare(ctx context.Context, requests ...routing.Request) (*survey, error) {
	s, err := r.gather(ctx, requests, r.wait)
	if err != nil {
		return nil, err
	}
	for i := range s.parts {
		// A deadline that has passed only leaves a secondary out.
		if p := &s.parts[i]; p.pending && !p.overdue(r.wait) && (p.primary && ctx.Err() != nil || errors.Is(ctx.Err(), context.Canceled)) {
			return nil, fmt.Errorf("cluster %s: %w: %w", p.Alias, helix.ErrNotReady, context.Cause(ctx))
		}
	}
	if err := s.checkAssigned(); err != nil {
		return nil, err
	}
	s.passOverLesserCopies()
	return s, s.checkSchemas()
}
