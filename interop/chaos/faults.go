//go:build interop

package main

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/interop/chaos/history"
)

// strike returns once every mishap is over, and every JVM is up again.
func (r *rig) strike(ctx context.Context, all ...mishap) error {
	var mishaps errgroup.Group
	faults := make([]history.Fault, len(all))
	for i, m := range all {
		mishaps.Go(func() error {
			if err := concur.Sleep(ctx, m.after); err != nil {
				return err
			}
			from := history.Now()
			err := m.befall(ctx, r.processes[m.target])
			span := history.Span{From: from, Until: history.Now()}
			faults[i] = history.Fault{Span: span, Verb: m.verb, Target: m.target}
			return err
		})
	}
	err := mishaps.Wait()
	r.history.Faults = append(r.history.Faults, faults...)
	if err != nil {
		return err
	}
	return errors.Join(r.keepers.awaitServing(ctx), r.java.awaitConnected())
}

var linkFaults = map[string]func(*helixtest.Proxy){
	"cut":     (*helixtest.Proxy).Cut,
	"silence": (*helixtest.Proxy).Silence,
	"delay":   func(p *helixtest.Proxy) { p.Delay(700 * time.Millisecond) },
}

func (m mishap) befall(ctx context.Context, p process) error {
	switch m.verb {
	case "expire":
		return p.expire(ctx)
	case "kill":
		p.Kill()
		return errors.Join(concur.Sleep(ctx, m.length), p.start(ctx))
	case "pause":
		return errors.Join(p.Pause(), concur.Sleep(ctx, m.length), p.Resume())
	default:
		restore := breakLinks(p, linkFaults[m.verb])
		defer restore()
		return concur.Sleep(ctx, m.length)
	}
}

func breakLinks(p process, fault func(*helixtest.Proxy)) (restore func()) {
	for _, link := range p.links() {
		fault(link)
	}
	return func() {
		for _, link := range p.links() {
			link.Restore()
		}
	}
}
