package routing

import (
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
)

// A task is a job's build of one entry.
type task struct {
	key     key
	watched *watched
	changed []helix.Path

	// The worker sets these.
	entry  *entry
	expiry time.Time
}

// dispatch begins the jobs that may run, on a state that is complete. Each has a goroutine,
// to which its tasks and their builders belong until the job arrives in u.finished.
func (u *updater) dispatch(s *state) {
	for j := u.schedule.begin(); j != nil; j = u.schedule.begin() {
		j.state = s
		for k, records := range j.changed {
			j.tasks = append(j.tasks, task{key: k, watched: u.builders.Get(k), changed: records})
		}
		u.workers.Go(func() {
			for i := range j.tasks {
				u.router.build(&j.tasks[i], s)
			}
			u.finished <- j
		})
	}
}

func (r *ClusterRouter) build(t *task, s *state) {
	for _, record := range t.changed {
		t.watched.changed(record)
	}
	if !isListed(s.snap, t.key) {
		t.entry = &entry{err: ErrNoTable} // It is about to be dropped, which is no failure.
		return
	}

	started := time.Now()
	e, err := t.watched.build(s, started)
	if err != nil {
		e = &entry{err: err}
		r.log.Warn("cannot route table", zap.String("resource", t.key.name), zap.Error(err))
	} else {
		e.under(s) // So that the first plan need not.
		t.expiry = t.watched.expiry()
	}
	t.entry = e
	r.hooks.rebuilt(r.name, t.key.name, time.Since(started), err)
}

// finish enters a job's results in a state, but for the entries that were dropped meanwhile.
func (u *updater) finish(s *state, j *job) {
	u.schedule.end(j)
	for _, t := range j.tasks {
		k := t.key
		if u.builders.Get(k) != t.watched {
			continue
		}
		u.reviewMembers(s.entry(k))
		u.reviewMembers(t.entry)
		s.entries[k.kind] = s.entries[k.kind].Set(k.name, t.entry)
		s.loading[k.kind] = s.loading[k.kind].Delete(k.name)
		if t.expiry.IsZero() {
			u.expiries.Delete(k)
		} else {
			u.expiries.Set(k, t.expiry)
		}
	}
	for _, name := range j.relisted {
		u.relist(s, j.state.snap, tableKey(name))
	}
}
