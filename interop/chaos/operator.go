//go:build interop

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/interop/chaos/history"
	"github.com/strand/strand/interop/chaos/node"
	"github.com/strand/strand/pinot"
)

// settle is how long a replica must have been routable for its twin to stop.
const settle = 200 * time.Millisecond

// oldSegment is past the grace that new segments get, so that it is never left
// out without being named.
func oldSegment(n int) admin.Segment {
	past := time.Now().Add(-time.Hour).UnixMilli()
	return admin.Segment{Metadata: pinot.Segment{
		Name:    node.SegmentName(n),
		Start:   int64(10*n + 1),
		End:     int64(10*n + 9),
		Docs:    1,
		Created: past,
		Pushed:  past,
	}}
}

// restartInTurn restarts servers as the manual says to. Build 0 keeps each one's.
func (r *rig) restartInTurn(ctx context.Context, names []string, build int) error {
	for _, name := range names {
		if err := r.stopServer(ctx, name); err != nil {
			return err
		}
		p := r.node(name)
		p.config.Build = cmp.Or(build, p.config.Build)
		if err := p.start(ctx); err != nil {
			return err
		}
		if err := awaitServing(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) stopServer(ctx context.Context, name string) error {
	err := poll(ctx, func() error {
		verdict, err := r.site(name).CanStop(ctx, settle, instanceID(name))
		if err == nil && !verdict.Safe() {
			return errors.New(verdict.String())
		}
		return err
	})
	if err != nil {
		return err
	}
	return r.node(name).terminate(ctx)
}

// awaitServing allows a restarted server what the invariants allow a recovery.
func awaitServing(ctx context.Context, p *goProcess) error {
	ctx, cancel := context.WithTimeout(ctx, 3*node.SessionTimeout)
	defer cancel()
	return poll(ctx, func() error {
		v, err := p.get(ctx, "/view")
		if err == nil && v["serving"] != "true" {
			return fmt.Errorf("%s is not serving", p.config.ID)
		}
		return err
	})
}

// rollBackHeld follows the manual's procedure. A deaf broker hears of neither the
// hold nor the rollback.
func (r *rig) rollBackHeld(ctx context.Context, name string, deaf bool, e *history.Episode) error {
	if deaf {
		restore := r.deafenBroker()
		defer restore()
	}
	s := r.site(name)
	holdErr := s.SetHold(ctx, node.Capability, node.OldBuild, "rolling back")
	lapseErr := concur.Sleep(ctx, node.SessionTimeout) // By now a broker has heard, or its view has lapsed.
	e.Held.From = history.Now()
	drainErr := concur.Sleep(ctx, node.QueryTimeout)
	err := errors.Join(holdErr, lapseErr, drainErr)
	if err == nil {
		err = r.restartInTurn(ctx, []string{name}, node.OldBuild)
	}
	e.Held.Until = history.Now()
	return errors.Join(err, s.ReleaseHold(ctx, node.Capability))
}

func (r *rig) deafenBroker() (restore func()) {
	return breakLinks(r.processes["broker"], (*helixtest.Proxy).Silence)
}

func (r *rig) rollBackUnheld(ctx context.Context, name string, deaf bool, e *history.Episode) error {
	if deaf {
		restore := r.deafenBroker()
		defer restore()
	}
	if err := r.stopServer(ctx, name); err != nil {
		return err
	}
	p := r.node(name)
	p.config.Build = node.OldBuild
	e.Unheld = history.Now()
	if err := errors.Join(p.start(ctx), awaitServing(ctx, p)); err != nil || !deaf {
		return err
	}
	return concur.Sleep(ctx, node.SessionTimeout+time.Second)
}

// whileEditing runs work while an operator keeps adding fields to the configs of
// whichever servers are not running, and so about to write them.
func (r *rig) whileEditing(ctx context.Context, work func() error) error {
	editing, stop := context.WithCancel(ctx)
	var operator errgroup.Group
	operator.Go(func() error {
		for concur.Sleep(editing, 5*time.Millisecond) == nil {
			for _, name := range servers {
				if err := r.editUnlessServing(ctx, name); err != nil {
					return err
				}
			}
		}
		return nil
	})
	err := work()
	stop()
	return errors.Join(err, operator.Wait())
}

// editUnlessServing leaves a serving instance alone, since an edit of its config
// restarts its settle time and no restart would ever be allowed.
func (r *rig) editUnlessServing(ctx context.Context, name string) error {
	s := r.site(name)
	field := "edit" + strconv.Itoa(len(r.history.Written))
	edited := false
	err := s.UpdateInstance(ctx, instanceID(name), func(config *helix.Record) error {
		edited = instanceconfig.Parse(config).NotServing(nil)
		if edited {
			config.Simple[field] = name
			config.SetEntry("operator", field, name)
		}
		return nil
	})
	if err == nil && edited {
		r.history.Written = append(r.history.Written, name+"/"+field+"="+name, name+"/operator."+field+"="+name)
	}
	return err
}

func (r *rig) readFields(ctx context.Context) error {
	for _, name := range servers {
		config, err := instanceconfig.Get(ctx, r.site(name).Cluster(), instanceID(name))
		if err != nil {
			return err
		}
		for field, value := range config.Record().Simple {
			r.history.Kept = append(r.history.Kept, name+"/"+field+"="+value)
		}
		for field, value := range config.Map("operator") {
			r.history.Kept = append(r.history.Kept, name+"/operator."+field+"="+value)
		}
	}
	return nil
}

func (r *rig) relink(ctx context.Context, length time.Duration) error {
	return errors.Join(
		federation.RemoveRemote(ctx, r.east.Cluster(), node.Alias),
		concur.Sleep(ctx, length),
		federation.AddRemote(ctx, r.east.Cluster(), r.remote))
}

// moveSegment swaps one replica for another in a single edit, so that the ideal
// state runs ahead of the external view.
func (r *rig) moveSegment(ctx context.Context, segment string) error {
	ideal, err := r.east.IdealState(ctx, node.Table)
	if err != nil {
		return err
	}
	states := maps.Collect(ideal.View().Replicas(segment).All())
	leaving := slices.Min(slices.Collect(maps.Keys(states)))
	for _, server := range eastServers {
		states[instanceID(server)] = helix.Online
	}
	delete(states, leaving)
	return r.east.Allowing(admin.AnyHarm).UpdateResource(ctx, node.Table, admin.WithPlacement(segment, states))
}
