package controller

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/spectator"
)

// A wantedView is what one of a resource's views should hold, and where it lies.
type wantedView struct {
	content
	dir helix.Path
	// stored is what the snapshot holds of dir.
	stored spectator.Set[*helix.View]
}

// wantedViews returns the views of a resource that are the leader's to store or delete. A
// resource that is stopped still needs its external and customized views to be true.
func (t *term) wantedViews(p plan) (views []wantedView) {
	if p.Settings.PartOfJava() {
		return nil
	}
	if !p.result.Stopped && t.shared.Settings.TargetViews {
		views = append(views, wantedView{content: targets(p), dir: layout.TargetViews, stored: t.snap.TargetViews()})
	}
	// An ideal state that cannot be read is no reason to delete a view.
	dropped := isMissing(t.snap.IdealStates().Err(p.Name))
	if c := t.externalContent(p); c.fields != nil || p.Ideal != nil || dropped {
		c.worth = planner.WorthIn(p.Resource)
		views = append(views, wantedView{content: c, dir: layout.ExternalViews, stored: t.snap.ExternalViews()})
	}
	for _, stateType := range t.viewTypes {
		c := contentOf(planner.CustomizedView(p.Resource, t.customizedStates(p.Name, stateType)))
		c.worth = func(_, _ string) (int, bool) { return 0, true } // Only the service knows what its states mean.
		views = append(views, wantedView{
			content: c,
			dir:     layout.CustomizedViews.Child(stateType),
			stored:  t.snap.CustomizedViews(stateType),
		})
	}
	return views
}

func targets(p plan) content {
	if p.Ideal == nil {
		return content{}
	}
	return content{fields: p.Ideal.View().Fields(), entry: p.result.Heading, plan: p.result}
}

func (t *term) externalContent(p plan) content {
	stored, _ := t.snap.ExternalViews().Get(p.Name)
	unknown := slices.AppendSeq(slices.Collect(maps.Keys(t.opaque)), maps.Keys(t.unreadable[p.Name]))
	if p.result.Stopped || len(unknown) > 0 {
		return contentOf(planner.ExternalView(p.Resource, p.result, stored, unknown))
	}
	empty := true
	for _, states := range p.States {
		empty = empty && states.Len() == 0
	}
	return content{
		fields:  planner.ViewFields(p.Resource, stored, empty),
		entry:   p.result.Shown,
		plan:    p.result,
		mayWait: rules.NewServing(p.Ideal, p.Model).MayShowLate,
	}
}

// customizedStates returns what the live instances report of a resource, by instance.
func (t *term) customizedStates(resource, stateType string) map[string]*helix.CurrentState {
	states := map[string]*helix.CurrentState{}
	for name, instance := range t.shared.Instances {
		state, err := t.snap.CustomizedStates(name, stateType).Get(resource)
		if err == nil && instance.Session != "" {
			states[name] = state
		}
	}
	return states
}

// publish returns the writes that a new plan calls for in its resource's views. An external
// view that can wait goes into t.waiting instead.
func (t *term) publish(p plan) (writes []write) {
	kept := map[helix.Path]*view{}
	delete(t.waiting, p.Name)
	for _, wanted := range t.wantedViews(p) {
		stored, err := wanted.stored.Get(p.Name)
		if wanted.fields == nil {
			if !isMissing(err) {
				writes = append(writes, t.removeView(wanted.dir, p.Name))
			}
			continue
		}
		v := t.views[p.Name][wanted.dir]
		if v == nil {
			v = &view{keptRecord: newKeptRecord(t.cluster, wanted.dir, p.Name)}
		}
		kept[wanted.dir] = v
		v.follow(stored, presenceOf(stored, err, wanted.fields))
		v.want(wanted.content, t.shared.Now)
		if due := v.searchDue(); !due.IsZero() {
			t.wakes[p.Name] = rules.Earliest(t.wakes[p.Name], due)
		}
		switch {
		case v.upToDate():
		case wanted.dir == layout.ExternalViews:
			t.waiting[p.Name] = v
		default:
			writes = append(writes, t.storeView(p.Name, v))
		}
	}
	t.views[p.Name] = kept
	if len(kept) == 0 {
		delete(t.views, p.Name)
	}
	return writes
}

// presenceOf takes what a snapshot says of a view, and the fields that it is to have.
func presenceOf(stored *helix.View, err error, fields map[string]string) presence {
	switch {
	case isMissing(err):
		return absent
	case err == nil && rules.BucketSize(stored.Field) == 0 && rules.BucketSize(rules.FieldsOf(fields)) == 0:
		return inOneNode
	default:
		return maybeInBuckets
	}
}

// hurryViews ends the wait of the views whose resources are about to stop or promote a
// replica. The one that replaces it may be among those that routers have yet to be shown.
func (t *term) hurryViews(sends []planner.Send) {
	for _, s := range sends {
		v := t.waiting[s.Resource]
		if v != nil && !v.urgent && s.Kind == planner.Transition {
			v.urgent = v.mayWait == nil || !v.mayWait(s.Partition, s.From, s.To)
		}
	}
}

// dueViews returns the writes of the waiting views whose time has come. A pause would keep
// them behind for as long as it lasts, so it ends their wait.
func (t *term) dueViews() (writes []write) {
	for resource, v := range t.waiting {
		due := t.paused || !v.due().After(t.shared.Now)
		if due && !t.shared.Postponed[resource] {
			delete(t.waiting, resource)
			writes = append(writes, t.storeView(resource, v))
		}
	}
	return writes
}

func (t *term) storeView(resource string, v *view) write {
	v.written = t.shared.Now
	prepare := func(ctx context.Context) ([]zkconn.Op, error) {
		if v.worth == nil {
			return t.storeOrDelete(ctx, v)
		}
		return t.storeReducing(ctx, v)
	}
	stored := func() {
		v.written = time.Now()
		if v.presence == absent {
			t.dirty[resource] = true // If it is deleted at once, no snapshot may show that it was there.
		}
	}
	failed := func(error) { v.inStep = false }
	return write{about: subject{resource: resource}, views: 1, prepare: prepare, onSuccess: stored, onFailure: failed}
}

func (t *term) removeView(dir helix.Path, resource string) write {
	prepare := func(ctx context.Context) ([]zkconn.Op, error) { return t.removeWithChildren(ctx, dir.Child(resource)) }
	return write{about: subject{resource: resource}, views: 1, prepare: prepare}
}

// tidyViewTypes deletes the customized views of types that are no longer aggregated.
func (t *term) tidyViewTypes() (writes []write) {
	_, err := t.snap.Record(layout.CustomizedStateConfig.Child(t.cluster.Name()))
	typesUnknown := err != nil && !isMissing(err)
	if t.paused || typesUnknown {
		return nil
	}
	for _, stateType := range t.snap.Records(layout.CustomizedViews).Names() {
		if slices.Contains(t.viewTypes, stateType) {
			continue
		}
		dir := layout.CustomizedViews.Child(stateType)
		prepare := func(ctx context.Context) ([]zkconn.Op, error) { return t.removeWithChildren(ctx, dir) }
		writes = append(writes, write{mayBeGone: true, prepare: prepare})
	}
	return writes
}
