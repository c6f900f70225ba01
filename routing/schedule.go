package routing

import (
	"math"
	"runtime"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/shrink"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/spectator"
)

// unitOf names what an entry is built and published with. The halves of a hybrid table are
// one unit, since the time boundary ties them together. Any other entry is one by itself.
func unitOf(k key) key {
	if k.kind == tableKind {
		k.name, _ = pinot.SplitTable(k.name)
	}
	return k
}

// A round is one turn of the router's loop.
type round struct {
	number uint64
	before *spectator.Snapshot // That of the round before.
}

// A job is the work that has come up for one unit since its last job began. All
// of it is done on one snapshot, and published in one state.
type job struct {
	unit  key
	since round // When the first of that work came up.
	first bool  // It has an entry's first build.
	// changed has the entries to be built, each with those of its records that have changed.
	changed map[key][]helix.Path
	// relisted has the unit's tables that have come or gone. The catalog learns of them
	// when the job ends, lest one half's end be seen before the other half's earlier changes.
	relisted []string

	// These are set when it begins.
	state *state
	tasks []task
}

// A schedule decides which jobs run: the oldest first, at most one for each unit, and a
// bounded number in all.
type schedule struct {
	workers int
	queue   []*job                // In the order of their rounds.
	queued  shrink.Map[key, *job] // The same, by unit.
	running map[key]*job          // By unit.
	firsts  int                   // How many of the queued and running jobs are first builds.
}

func newSchedule() *schedule {
	// More workers than processors let a small job share one with large jobs, and not wait for them.
	const fewestWorkers = 8
	return &schedule{
		workers: max(runtime.GOMAXPROCS(0), fewestWorkers),
		running: map[key]*job{},
	}
}

// jobFor returns the queued job of an entry's unit, which it adds if there is none.
func (s *schedule) jobFor(k key, now round) *job {
	unit := unitOf(k)
	j := s.queued.Get(unit)
	if j == nil {
		j = &job{unit: unit, since: now, changed: map[key][]helix.Path{}}
		s.queued.Set(unit, j)
		s.queue = append(s.queue, j)
	}
	return j
}

// add has an entry built again, after a change to some of its records or to none.
func (s *schedule) add(k key, now round, records ...helix.Path) {
	j := s.jobFor(k, now)
	j.changed[k] = append(j.changed[k], records...)
}

// hasRoomForFirst reports whether another first build may be added. Those read a whole
// table, so they get only half of the workers, and updates never queue behind them.
func (s *schedule) hasRoomForFirst() bool { return s.firsts < s.workers/2 }

func (s *schedule) addFirst(k key, now round) {
	s.add(k, now)
	j := s.jobFor(k, now)
	if !j.first {
		j.first = true
		s.firsts++
	}
}

// cancel forgets an entry's queued build.
func (s *schedule) cancel(k key) {
	if j := s.queued.Get(unitOf(k)); j != nil {
		delete(j.changed, k)
	}
}

// busy reports whether an entry's unit has a job.
func (s *schedule) busy(k key) bool {
	return s.queued.Get(unitOf(k)) != nil || s.running[unitOf(k)] != nil
}

// forgetRelisted is for when the catalog is read anew, which no older snapshot may undo.
func (s *schedule) forgetRelisted() {
	for _, j := range s.queue {
		j.relisted = nil
	}
	for _, j := range s.running {
		j.relisted = nil
	}
}

// begin returns the next job to run, or nil if none may.
func (s *schedule) begin() *job {
	if len(s.running) == s.workers {
		return nil
	}
	i := slices.IndexFunc(s.queue, func(j *job) bool { return s.running[j.unit] == nil })
	if i < 0 {
		return nil
	}
	j := s.queue[i]
	s.queue = slices.Delete(s.queue, i, i+1)
	s.queued.Delete(j.unit)
	s.running[j.unit] = j
	return j
}

func (s *schedule) end(j *job) {
	delete(s.running, j.unit)
	if j.first {
		s.firsts--
	}
}

// oldest returns the first round whose work is not all done. With no job, that is a round
// after all others, and it has no snapshot.
func (s *schedule) oldest() round {
	oldest := round{number: math.MaxUint64}
	if len(s.queue) > 0 {
		oldest = s.queue[0].since
	}
	for _, j := range s.running {
		if j.since.number < oldest.number {
			oldest = j.since
		}
	}
	return oldest
}
