package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/strand/strand/controller"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// A Check tells how one part of a process is doing.
type Check struct {
	Name string
	// Err returns nil if the part is ready. An error that wraps [helix.ErrClosed] or
	// [helix.ErrStuck] says that it needs a restart. It must be quick, and safe for concurrent use.
	Err func() error
}

// Ready returns a handler that fails while any check does.
func Ready(checks ...Check) http.Handler {
	return handler(checks, func(err error) bool { return err != nil })
}

// Live returns a handler that fails only where a restart would help: once a part has
// been closed, and while it is stuck in a callback.
func Live(checks ...Check) http.Handler {
	return handler(checks, needsRestart)
}

func needsRestart(err error) bool {
	return errors.Is(err, helix.ErrClosed) || errors.Is(err, helix.ErrStuck)
}

func handler(checks []Check, fails func(error) bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		status := http.StatusOK
		var lines strings.Builder
		for _, check := range checks {
			if err := check.Err(); fails(err) {
				status = http.StatusServiceUnavailable
				fmt.Fprintf(&lines, "%s: %q\n", check.Name, err)
			} else {
				fmt.Fprintf(&lines, "%s: ok\n", check.Name)
			}
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(status)
		fmt.Fprint(w, cmp.Or(lines.String(), "ok\n"))
	})
}

// Participant is ready while the instance is joined, and neither loading under
// [participant.WithReadiness] nor leaving, nor unable to store a state. It is neither
// ready nor live while a handler or another callback is stuck.
func Participant(p *participant.Participant) Check {
	return Check{Name: "participant", Err: func() error {
		s := p.Status()
		// A failed Start closes its link too, but then there has been no join.
		closed := s.ZooKeeper.Connection == helix.Closed && s.Joins > 0
		switch {
		case closed:
			return helix.ErrClosed
		case errors.Is(s.Err, helix.ErrStuck):
			return s.Err
		case errors.Is(s.ZooKeeper.Err, helix.ErrStuck):
			return s.ZooKeeper.Err
		case !s.Joined:
			return notReady("not joined", s.Err)
		case !s.Serving && s.Unstored != nil:
			return notReady("cannot store states", s.Unstored)
		case !s.Serving:
			return errors.New("loading or leaving")
		}
		return nil
	}}
}

// Controller is ready while it has a session to stand for election on, whether or
// not it leads.
func Controller(c *controller.Controller) Check {
	return Check{Name: "controller", Err: func() error {
		s := c.Status()
		switch {
		case errors.Is(s.Err, helix.ErrClosed):
			return helix.ErrClosed
		case errors.Is(s.Err, helix.ErrStuck):
			return s.Err
		case errors.Is(s.ZooKeeper.Err, helix.ErrStuck):
			return s.ZooKeeper.Err
		case s.ZooKeeper.Session == "":
			return notReady("no session", s.ZooKeeper.Err)
		}
		return nil
	}}
}

// Router is ready from its Start to its Close.
func Router(r *routing.ClusterRouter) Check {
	return Check{Name: "router", Err: func() error { return cmp.Or(r.Stuck(), usable(r.View().Status())) }}
}

// Federation is ready while it can plan a federated request: it has started, and
// it has a usable view of some cluster, and of each required one or a copy.
func Federation(f *federation.Router) Check {
	return Check{Name: "federation", Err: func() error {
		if closed(f) {
			return helix.ErrClosed
		}
		return cmp.Or(f.Stuck(), plannable(f.Clusters()))
	}}
}

// closed asks the federation itself, since a primary that the caller started outlives it.
func closed(f *federation.Router) bool {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	err := f.Wait(ended)
	aboutOneCluster := errors.Is(err, helix.ErrUnavailable)
	return errors.Is(err, helix.ErrClosed) && !aboutOneCluster
}

// Listener is ready from its Start to its Close.
func Listener(l *spectator.Listener) Check {
	return Check{Name: "listener", Err: func() error {
		snap := l.Snapshot()
		switch {
		case errors.Is(snap.Err(), helix.ErrClosed):
			return helix.ErrClosed
		case snap.SessionTimeout() == 0:
			return errors.New("not read yet")
		}
		return nil
	}}
}

func usable(s routing.ClusterStatus) error {
	if s.Status != routing.StatusUnavailable {
		return nil
	}
	return fmt.Errorf("cluster %s: %w", s.Name, cmp.Or(s.Err, helix.ErrUnavailable))
}

func plannable(clusters []federation.Cluster) error {
	if len(clusters) == 0 {
		return errors.New("not running")
	}
	if err := usable(clusters[0].ClusterStatus); errors.Is(err, helix.ErrClosed) {
		return err
	}
	// A cluster is covered if it or a copy of it is usable.
	original := func(c federation.Cluster) string { return cmp.Or(c.Remote.CopyOf, c.Name) }
	covered := map[string]bool{}
	for _, c := range clusters {
		if usable(c.ClusterStatus) == nil {
			covered[original(c)] = true
		}
	}
	for _, c := range clusters {
		needed := c.Remote.Required || len(covered) == 0
		if needed && !covered[original(c)] {
			return notReady("cluster "+c.Name+" is unavailable", c.Err)
		}
	}
	return nil
}

// notReady does not wrap its cause, whose closed session is no reason to restart.
func notReady(why string, cause error) error {
	if cause != nil {
		why += ": " + cause.Error()
	}
	return errors.New(why)
}
