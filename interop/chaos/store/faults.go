//go:build interop

package main

import (
	"context"
	"errors"
	"log"
	"os"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/internal/concur"
)

// powerCut may bring the first node back before the old sessions have timed out. The
// others come after that, so each finds a cluster that has had to do without it.
func (r *rig) powerCut(ctx context.Context) error {
	kill(r.nodes...)
	first := r.between(0, sessionTimeout)
	nodes := r.shuffled()
	if err := nodes[0].startAfter(ctx, first); err != nil {
		return err
	}
	if err := concur.Sleep(ctx, sessionTimeout-first); err != nil {
		return err
	}
	return r.startInTurn(ctx, nodes[1:])
}

// powerCutWithWipe starts nobody until all the old sessions have timed out. They do so
// one by one, and a controller that saw the wiped node outlast its peers would record
// it as the only current copy, which is a loss that only an operator can accept.
func (r *rig) powerCutWithWipe(ctx context.Context) error {
	kill(r.nodes...)
	nodes := r.shuffled()
	if err := errors.Join(os.RemoveAll(nodes[0].data), r.awaitNoneLive(ctx), nodes[0].start()); err != nil {
		return err
	}
	return r.startInTurn(ctx, nodes[1:])
}

func (r *rig) startInTurn(ctx context.Context, nodes []*node) error {
	for _, n := range nodes {
		if err := n.startAfter(ctx, r.between(200*time.Millisecond, 800*time.Millisecond)); err != nil {
			return err
		}
	}
	return nil
}

func (n *node) startAfter(ctx context.Context, d time.Duration) error {
	if err := concur.Sleep(ctx, d); err != nil {
		return err
	}
	return n.start()
}

// wipe may bring the node back while its old session still says that it has replicas.
func (r *rig) wipe(ctx context.Context) error {
	victim := r.shuffled()[0]
	kill(victim)
	if err := os.RemoveAll(victim.data); err != nil {
		return err
	}
	return victim.startAfter(ctx, r.between(0, sessionTimeout*3/2))
}

// A mishap befalls a node for a time.
type mishap struct {
	name   string
	befall func(ctx context.Context, n *node, length time.Duration) error
}

// mishaps strikes three nodes at overlapping times, which may be all of a partition's
// holders. The pause and the broken link most often outlast a session.
func (r *rig) mishaps(ctx context.Context) error {
	linkFaults := []mishap{{"cut off", cutLink}, {"silenced", silenceLink}}
	chosen := []mishap{{"killed", crash}, {"paused", pause}, linkFaults[r.random.IntN(len(linkFaults))]}
	victims := r.shuffled()
	var group errgroup.Group
	for i, m := range chosen {
		after := r.between(0, sessionTimeout*3/4)
		length := r.between(sessionTimeout*3/4, sessionTimeout*7/4)
		log.Printf("         %s is %s after %.1fs, for %.1fs", victims[i].id, m.name, after.Seconds(), length.Seconds())
		group.Go(func() error {
			if err := concur.Sleep(ctx, after); err != nil {
				return err
			}
			return m.befall(ctx, victims[i], length)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	// A session that is about to time out looks sound, and must not do so in the next episode.
	return concur.Sleep(ctx, sessionTimeout/2)
}

func crash(ctx context.Context, n *node, length time.Duration) error {
	kill(n)
	return n.startAfter(ctx, length)
}

func pause(ctx context.Context, n *node, length time.Duration) error {
	return errors.Join(n.signal(syscall.SIGSTOP), concur.Sleep(ctx, length), n.signal(syscall.SIGCONT))
}

func cutLink(ctx context.Context, n *node, length time.Duration) error {
	n.link.Cut()
	defer n.link.Restore()
	return concur.Sleep(ctx, length)
}

func silenceLink(ctx context.Context, n *node, length time.Duration) error {
	n.link.Silence()
	defer n.link.Restore()
	return concur.Sleep(ctx, length)
}
