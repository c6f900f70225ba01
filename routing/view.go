package routing

import (
	"context"
	"fmt"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/spectator"
)

// A View is a router at one moment, for a caller whose checks must hold for the
// very plan that it gets. It is an immutable value, and only [View.Load] can wait.
type View struct {
	router  *ClusterRouter
	state   *state
	member  *Member
	defined []*logicalTable // By Define.
}

// View returns the router as it is now, with the tables built so far.
func (r *ClusterRouter) View() View { return View{router: r, state: r.state.Load(), member: r.member} }

// Load returns the view itself if the requests' tables are built or known not to
// exist, and else the first newer one of which that is so. If ctx ends first, it
// returns [helix.ErrNotReady] and the tables go on loading. What is wrong with a
// table is left for the view's other methods to report.
func (v View) Load(ctx context.Context, requests ...Request) (View, error) {
	for {
		if v.state.down != nil {
			v.state = v.router.state.Load() // It may have started since.
		}
		if v.state.down != nil {
			return v, fmt.Errorf("cluster %s: %w", v.member.Name, v.state.down)
		}
		var unbuilt []key
		for i := range requests {
			unbuilt = append(unbuilt, v.state.unbuilt(&requests[i], v.defined)...)
		}
		if unbuilt == nil {
			return v, nil
		}
		// Asking again for what is loading would wake the router, and so us, for ever.
		if unwatched := where(unbuilt, func(k key) bool { return !v.state.isLoading(k) }); unwatched != nil {
			v.router.want(unwatched)
		}
		select {
		case <-v.state.replaced:
			v.state = v.router.state.Load()
		case <-ctx.Done():
			notReady := &unbuiltError{keys: unbuilt}
			return v, fmt.Errorf("cluster %s: %w: %w", v.member.Name, notReady, context.Cause(ctx))
		}
	}
}

// Status returns how fresh the view is, by the clock at the time of the call.
func (v View) Status() ClusterStatus {
	status := ClusterStatus{Name: v.member.Name, Status: StatusOK}
	if v.state.down != nil {
		status.Status = StatusUnavailable
		status.Err = v.state.down
		return status
	}
	// After an outage the snapshot is fresh before the tables have caught up with it.
	for _, snap := range [...]*spectator.Snapshot{v.state.reflected, v.state.snap} {
		if snap == nil {
			continue
		}
		if age := snap.Age(); age > 0 {
			status.Status = StatusStale
			status.Age = age
			status.Err = snap.Err()
		}
	}
	return status
}

// whyStale returns nil unless a table's external view is reduced or has frozen.
func (v View) whyStale(t *table) error {
	if t.reduced != nil {
		return t.reduced
	}
	return v.router.auditor.whyFrozen(t.external)
}

// Capabilities returns what the view's gate reads, or nil before Start.
func (v View) Capabilities() *capability.Reading { return v.state.gate }

// Tables returns the sorted names of the cluster's typed and logical tables,
// built or not.
func (v View) Tables() []string {
	if v.state.catalog == nil {
		return nil
	}
	c := v.state.catalog
	return where(c.exact.Keys(), func(name string) bool {
		return c.has(logicalKey(name)) || c.has(resourceKey(name))
	})
}

// routeError adds the table and the cluster to an error, which may be nil.
func (v View) routeError(table string, err error) error {
	if err == nil {
		return nil
	}
	const longest = 256
	return fmt.Errorf("route %.*q in cluster %s: %w", longest, table, v.member.Name, err)
}

// planned calls the hooks. Coverage is nil with an error.
func (v View) planned(coverage *Coverage, err error) {
	v.router.hooks.planned(v.member.Name, coverage != nil && coverage.Partial(), err)
}
