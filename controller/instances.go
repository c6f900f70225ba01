package controller

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/zk/zkconn"
)

// observeInstances follows the instances that have changed, and marks the
// resources that depend on them.
func (t *term) observeInstances(c changes) {
	var altered []string
	maps.Copy(c.queues, c.instances)
	for name := range c.queues {
		if t.observeInstance(name) || c.instances[name] {
			altered = append(altered, name)
		}
	}
	if len(altered) == 0 {
		return
	}
	t.membersDirty = true
	t.shared.Names = slices.Sorted(maps.Keys(t.shared.Instances))
	for resource, result := range t.results {
		if len(t.opaque) > 0 || slices.ContainsFunc(altered, result.DependsOn) {
			t.dirty[resource] = true
		}
	}
}

// observeInstance reports whether an instance has changed for the pipeline.
func (t *term) observeInstance(name string) bool {
	before, wasOpaque := t.shared.Instances[name], t.opaque[name] != nil
	session, opaque := t.sessionOf(name)
	i, problem := t.readInstance(name, session)
	if delete(t.opaque, name); opaque != nil {
		t.opaque[name] = opaque
	}
	about := subject{instance: name}
	if before == nil || before.Session != session {
		t.board.report(about.writing(), nil)
	}
	switch {
	case session != "" || opaque != nil:
		delete(t.absences, name)
	case isMissing(t.snap.InstanceConfigs().Err(name)):
		delete(t.absences, name)
		delete(t.shared.Instances, name)
		t.board.report(about, nil)
		t.board.report(about.writing(), nil)
		return before != nil
	case before != nil && before.Session != "":
		t.absences[name] = &absence{lost: t.shared.Now}
	case before != nil:
		i.OfflineSince = before.OfflineSince
	}
	if problem = errors.Join(opaque, problem); problem != nil {
		problem = fmt.Errorf("instance %s: %w", name, problem)
	}
	t.board.report(about, problem)
	if before != nil && *before == *i && wasOpaque == (opaque != nil) {
		return false
	}
	t.shared.Instances[name] = i
	return true
}

// sessionOf returns an instance's live session, or "". The error says why its
// replicas cannot be known.
func (t *term) sessionOf(name string) (session string, opaque error) {
	live, err := t.snap.LiveInstances().Get(name)
	switch {
	case err != nil:
		return "", zkconn.Ignore(err, helix.ErrNotFound)
	case live.Field(statusField) == frozen:
		return live.Session(), errFrozen
	default:
		return live.Session(), errors.Join(t.snap.LiveInstances().Doubt(name), t.snap.CurrentStates(name).Doubt(""))
	}
}

// readInstance takes in an instance's config and queue. The error says what is
// wrong with them; the instance is usable even so.
func (t *term) readInstance(name, session string) (*planner.Instance, error) {
	unread, unlisted := t.queues.update(name, session, t.snap.Messages(name), t.dirty)
	i := &planner.Instance{Name: name, Session: session, UnreadMessage: t.queues.hides(name) || unlisted != nil}
	// With no list of what it has been sent, it must not be sent more.
	err := errors.Join(t.snap.InstanceConfigs().Err(name), unlisted)
	if err == nil {
		i.Config, _ = t.snap.InstanceConfigs().Get(name)
		_, err = t.shared.Settings.Zone(i.Config)
	}
	return i, errors.Join(err, unread)
}
