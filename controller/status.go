package controller

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
)

// Status describes a controller.
type Status struct {
	// Leading reports whether it won the last election that it knows of. While
	// ZooKeeper is out of reach, another may have been elected. It stays true through
	// an offer of the lead that no Java controller takes.
	Leading bool
	// Leader is the name of the leading controller, or "" if none is known.
	Leader string
	// Terms counts the elections that it has won.
	Terms int
	// Paused and Maintenance are the cluster's modes. Only a leader knows them.
	Paused, Maintenance bool
	// Problems is what a leader cannot run as asked, sorted. It also has the records
	// that are near the size limit, and an election that ZooKeeper refuses.
	Problems []Problem
	// ZooKeeper describes the controller's own session.
	ZooKeeper helix.Status
	// Err is what keeps it from standing or leading, or nil. While a hook is blocked
	// it is a [helix.ErrStuck], and after Close it is [helix.ErrClosed].
	Err error
}

// A Problem concerns a resource, an instance, or with neither the whole cluster.
type Problem struct {
	Resource string
	Instance string
	// Err is a [helix.ErrBadRecord] where a record cannot be understood, a
	// [helix.ErrTooLarge] where one does not fit its znode, and a [helix.ErrDenied]
	// where an ACL or a quota refuses a write. It is an
	// [errors.ErrUnsupported] for a resource that only a Java controller can run
	// as asked, and for the whole cluster while it needs one that has not
	// taken the lead. That is the critical problem needs_java of the strand command.
	Err error
}

// A subject is what a problem is about. It has one problem of each aspect.
type subject struct {
	resource, instance string
	aspect             string
}

// writeAspect ends the aspect of a write that fails.
const writeAspect = " write"

func (s subject) writing() subject {
	s.aspect += writeAspect
	return s
}

// A board is where a controller's goroutine posts its status for others to read.
type board struct {
	log   *zap.Logger
	name  string
	hooks *hooks

	mu       sync.Mutex
	own      *core.Cluster
	status   Status
	problems map[subject]error
}

func newBoard(cluster *core.Cluster, name string, hooks []Hooks) *board {
	log := cluster.Log("controller").With(zap.String("instance", name))
	return &board{
		log:      log,
		name:     name,
		hooks:    newHooks(log, hooks),
		status:   Status{ZooKeeper: helix.Status{Connection: helix.Idle}},
		problems: map[subject]error{},
	}
}

func (b *board) read() Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.status
	s.Err = cmp.Or(b.hooks.monitor.Err(), s.Err)
	if b.own != nil {
		s.ZooKeeper = (*helix.Cluster)(b.own).Client().Status()
	}
	for about, err := range b.problems {
		s.Problems = append(s.Problems, Problem{Resource: about.resource, Instance: about.instance, Err: err})
	}
	slices.SortFunc(s.Problems, func(a, b Problem) int {
		return cmp.Or(
			cmp.Compare(a.Resource, b.Resource),
			cmp.Compare(a.Instance, b.Instance),
			cmp.Compare(a.Err.Error(), b.Err.Error()),
		)
	})
	return s
}

func (b *board) update(change func(*Status)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change(&b.status)
}

func (b *board) connect(own *core.Cluster) { b.update(func(*Status) { b.own = own }) }

func (b *board) beginTerm() {
	b.update(func(s *Status) { *s = Status{Leading: true, Leader: b.name, Terms: s.Terms + 1} })
	b.log.Info("leading")
	b.hooks.leadership(true)
}

func (b *board) endTerm(why error) {
	b.update(func(s *Status) {
		*s = Status{Terms: s.Terms}
		clear(b.problems)
	})
	b.log.Info("no longer leading", zap.Error(why))
	b.hooks.leadership(false)
}

// report posts a problem, or with a nil error takes it down. It is logged when
// it first appears.
func (b *board) report(about subject, err error) {
	b.mu.Lock()
	_, known := b.problems[about]
	if err == nil {
		delete(b.problems, about)
	} else {
		b.problems[about] = err
	}
	b.mu.Unlock()
	if err == nil || known {
		return
	}
	if size, ok := errors.AsType[sizeError](err); ok {
		b.log.Warn("a record is oversized", zap.String("path", string(size.Path)), zap.Error(err))
	} else if about.resource != "" {
		b.log.Warn("cannot run a resource as asked", zap.String("resource", about.resource), zap.Error(err))
	} else {
		b.log.Warn("cannot run the cluster as asked", zap.Error(err))
	}
}
