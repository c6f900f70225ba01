package routing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/problems"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/spectator"
)

const (
	// auditPause is the time between two audits. A leader takes far less to write a view.
	auditPause = 10 * time.Second
	// shownWithin is how much older than a view a current state must be, for the view to
	// have been made from it for certain.
	shownWithin = time.Minute
)

// An auditor finds the external views that have frozen, because the leader cannot write them.
//
// Such a view has no mark, and only the current states show that it is behind. Those are too
// many for a router to follow. So it looks only at views that may have frozen and have not
// changed since the last audit, and reads each version of a current state once.
type auditor struct {
	cluster *helix.Cluster
	log     *zap.Logger
	pause   time.Duration
	// frozen says of each such view why it is. A newer version of it is another key, so the
	// verdict ends as soon as the view is written.
	frozen atomic.Pointer[map[*helix.View]error]
}

// An audit is what is known of one version of a view.
type audit struct {
	resource string
	view     *helix.View
	// compared has the current states that have been read.
	compared map[helix.Path]comparison
	// behindOn is an instance that the view did not show rightly the last time, or empty.
	behindOn string
}

type comparison struct {
	version int32 // Of the current state.
	shown   bool
}

// whyFrozen returns nil unless a view, which may be nil, has been found frozen.
func (a *auditor) whyFrozen(view *helix.View) error {
	if frozen := a.frozen.Load(); frozen != nil {
		return (*frozen)[view]
	}
	return nil
}

func (a *auditor) run(ctx context.Context, latest func() *state) {
	var audits map[*helix.View]*audit
	for concur.Sleep(ctx, a.pause) == nil {
		audits = a.auditAll(ctx, latest(), audits)
	}
}

// auditAll calls a view frozen if two audits in a row find it behind.
func (a *auditor) auditAll(ctx context.Context, s *state, last map[*helix.View]*audit) map[*helix.View]*audit {
	audits := map[*helix.View]*audit{}
	frozen := map[*helix.View]error{}
	for _, t := range s.mayBeFrozen() {
		au := last[t.external]
		if au == nil {
			audits[t.external] = &audit{resource: t.name, view: t.external, compared: map[helix.Path]comparison{}}
			continue
		}
		audits[t.external] = au
		wasBehind := au.behindOn != ""
		au.behindOn = a.firstNotShown(ctx, s, au, t.replicas.Instances)
		if !wasBehind || au.behindOn == "" {
			continue
		}
		err := fmt.Errorf("%s: the view has frozen, and does not show the replicas on %s as they are",
			t.name, au.behindOn)
		if a.whyFrozen(au.view) == nil {
			a.log.Warn("an external view has frozen", zap.String("resource", t.name), zap.Error(err))
		}
		frozen[au.view] = err
	}
	a.frozen.Store(&frozen)
	return audits
}

// mayBeFrozen returns the tables and resources whose views are near the size limit, or of
// which the leader says that it cannot write something. One that is reduced is stale anyway.
func (s *state) mayBeFrozen() (suspects []*table) {
	refused := refusedResources(s.snap)
	nearLimit := func(path helix.Path) bool {
		size, _ := s.snap.NearLimit(path)
		return size > 0
	}
	for _, entries := range s.entries {
		for name, e := range entries.All() {
			t := e.table
			if e.resource != nil {
				t = e.resource.states[0]
			}
			if t == nil || t.external == nil || t.reduced != nil {
				continue
			}
			// A view may pass the limit in one step. It is then the ideal state that is near it.
			if refused(name) || slices.ContainsFunc(viewPaths(name), nearLimit) {
				suspects = append(suspects, t)
			}
		}
	}
	return suspects
}

// refusedResources tells whose writes may be failing. The record is only a reason to look, so
// it does not matter whether its session still leads.
func refusedResources(snap *spectator.Snapshot) func(resource string) bool {
	var failures []problems.Problem
	var more bool
	if record, err := snap.Record(layout.Problems); err == nil {
		told, omitted := problems.Parse(record, record.Simple[field.Session])
		failures = where(told, func(p problems.Problem) bool { return p.Cause != problems.NearLimit })
		more = omitted > 0 && len(failures) == len(told) // The worst come first.
	}
	return func(resource string) bool {
		return more || slices.ContainsFunc(failures, func(p problems.Problem) bool { return p.Resource == resource })
	}
}

// firstNotShown returns an instance whose replicas are not as the view says, or "" if it finds none.
func (a *auditor) firstNotShown(ctx context.Context, s *state, au *audit, instances []string) string {
	for _, instance := range instances {
		if s.server(instance).whyNoLeaderQueries != "" {
			continue // No plan uses it, and Java leaves some such instances out of its views.
		}
		shown, err := a.isShown(ctx, s.snap, au, instance)
		if err != nil {
			a.log.Debug("cannot check an external view", zap.String("resource", au.resource), zap.Error(err))
		} else if !shown {
			return instance
		}
	}
	return ""
}

// isShown reports whether a view agrees with what an instance reports.
func (a *auditor) isShown(ctx context.Context, snap *spectator.Snapshot, au *audit, instance string) (bool, error) {
	live, err := snap.LiveInstances().Get(instance)
	if err != nil {
		return agrees(au.view, instance, nil), zkconn.Ignore(err, helix.ErrNotFound)
	}
	path := layout.Sessions(instance).Child(live.Session(), au.resource)
	stat, err := a.stat(ctx, path)
	if errors.Is(err, helix.ErrNotFound) {
		return agrees(au.view, instance, nil), nil
	}
	if err != nil {
		return false, err
	}
	viewWritten := snap.ExternalViews().Stat(au.resource).Modified
	if viewWritten.Sub(time.UnixMilli(stat.Mtime)) > shownWithin {
		return true, nil
	}
	if last, read := au.compared[path]; read && last.version == stat.Version {
		return last.shown, nil
	}
	reported, err := a.read(ctx, path)
	if err != nil {
		return false, err
	}
	shown := agrees(au.view, instance, reported)
	au.compared[path] = comparison{version: stat.Version, shown: shown}
	return shown, nil
}

func (a *auditor) stat(ctx context.Context, path helix.Path) (stat zkconn.Stat, err error) {
	cluster := (*core.Cluster)(a.cluster)
	err = zkconn.Retry(ctx, cluster.Link(), func(s *zkconn.Session) error {
		stat, err = s.Stat(ctx, layout.Abs(cluster, path))
		return err
	})
	return stat, err
}

func (a *auditor) read(ctx context.Context, path helix.Path) (*helix.CurrentState, error) {
	store := a.cluster.Store()
	head, err := store.Get(ctx, path)
	if err != nil {
		return nil, err
	}
	listBuckets := func() ([]string, error) { return store.List(ctx, path) }
	readBucket := func(name string) (*helix.Record, error) { return store.Get(ctx, path.Child(name)) }
	if err := znrecord.MergeBuckets(head, listBuckets, readBucket); err != nil {
		return nil, err
	}
	return helix.NewCurrentState(head), nil
}

// agrees reports whether a view has an instance's replicas as reported, which is nil for none.
// The states that never serve count as one.
func agrees(view *helix.View, instance string, reported *helix.CurrentState) bool {
	var anyModel rules.Serving
	for partition, replicas := range view.All() {
		shown := replicas.State(instance)
		if anyModel.Serves(partition, shown) && shown != reported.State(partition) {
			return false
		}
	}
	for partition, state := range reported.All() {
		if anyModel.Serves(partition, state) && state != view.Replicas(partition).State(instance) {
			return false
		}
	}
	return true
}
