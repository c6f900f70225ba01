//go:build interop

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/strand/strand/interop/chaos/history"
	"github.com/strand/strand/interop/chaos/node"
)

const faultsPerSeed = 26

// The rig's processes.
var (
	eastServers = []string{"east-a", "east-b", "east-c"}
	westServers = []string{"west-a", "west-b"}
	servers     = slices.Concat(eastServers, westServers)
	clients     = slices.Concat(servers, []string{"broker", "east-controller", "java-controller", "west-controller"})
	keeperNames = []string{"zk-0", "zk-1", "zk-2", "zk-west"}
)

// A step is one episode of a schedule.
type step struct {
	name             string
	faults, restarts int
	play             func(ctx context.Context, r *rig, e *history.Episode) error
}

// A planner draws steps. It knows which servers will then run the old build.
type planner struct {
	*rand.Rand
	old []string
}

// schedule is a function of the seed alone. Every run starts on the old build.
func schedule(seed uint64) []step {
	p := &planner{rand.New(rand.NewPCG(seed, 0)), servers}
	kinds := []func() step{
		p.rollingRestart, p.rollingRestart, p.rollingRestart, p.changeBuild, p.changeBuild,
		p.mishaps, p.mishaps, p.mishaps, p.mishaps, p.mishaps,
		p.loseLeader, p.cutFollower, p.relink, p.moveSegment,
	}
	// Every seed gives every invariant something to check.
	steps, faults := []step{p.changeBuild(), p.loseQuorum()}, 0
	for _, s := range steps {
		faults += s.faults
	}
	for ; faults < faultsPerSeed; faults += steps[len(steps)-1].faults {
		// An old build keeps the gate shut, so it does not stay for long.
		if len(p.old) > 0 && p.IntN(2) == 0 {
			steps = append(steps, p.changeBuild())
		} else {
			steps = append(steps, pick(p, kinds)())
		}
	}
	return steps
}

func pick[T any](p *planner, items []T) T { return items[p.IntN(len(items))] }

// length is shorter than a session timeout as often as it is longer.
func (p *planner) length() time.Duration {
	return (node.SessionTimeout/4 + time.Duration(p.Int64N(int64(node.SessionTimeout)*3/2))).Round(100 * time.Millisecond)
}

func (p *planner) rollingRestart() step {
	names := pick(p, [][]string{eastServers, westServers})
	return step{fmt.Sprint("rolling restart of ", names), len(names), len(names), func(ctx context.Context, r *rig, e *history.Episode) error {
		e.Planned, e.Open = true, r.allNew()
		return r.restartInTurn(ctx, names, 0)
	}}
}

func (p *planner) changeBuild() step {
	if names := p.old; len(names) > 0 {
		p.old = nil
		return step{fmt.Sprint("rolling upgrade of ", names, " under an operator's edits"), len(names) + 1, len(names),
			func(ctx context.Context, r *rig, e *history.Episode) error {
				e.Planned = true
				return r.whileEditing(ctx, func() error { return r.restartInTurn(ctx, names, node.NewBuild) })
			}}
	}
	name := pick(p, servers)
	p.old = []string{name}
	deaf := p.IntN(2) == 0
	if p.IntN(2) == 0 {
		return step{fmt.Sprintf("rollback of %s under a hold, the broker deaf: %t", name, deaf), 1, 1, func(ctx context.Context, r *rig, e *history.Episode) error {
			e.Planned = true
			return r.rollBackHeld(ctx, name, deaf, e)
		}}
	}
	return step{fmt.Sprintf("rollback of %s with no hold, the broker deaf: %t", name, deaf), 1, 1, func(ctx context.Context, r *rig, e *history.Episode) error {
		return r.rollBackUnheld(ctx, name, deaf, e)
	}}
}

// A mishap is one unplanned fault of one process.
type mishap struct {
	verb, target  string
	after, length time.Duration
}

// mishaps strikes up to three processes at about the same time.
func (p *planner) mishaps() step {
	var all []mishap
	var names []string
	targets := slices.Concat(clients, keeperNames)
	for _, i := range p.Perm(len(targets))[:1+p.IntN(3)] {
		verbs := []string{"kill", "pause"}
		if i < len(clients) {
			verbs = append(verbs, "cut", "silence", "delay", "expire")
		}
		m := mishap{pick(p, verbs), targets[i], time.Duration(p.IntN(5)) * 100 * time.Millisecond, p.length()}
		all, names = append(all, m), append(names, fmt.Sprintf("%s %s for %v", m.verb, m.target, m.length))
	}
	return step{strings.Join(names, ", "), len(all), 0, func(ctx context.Context, r *rig, _ *history.Episode) error {
		return r.strike(ctx, all...)
	}}
}

func (p *planner) loseLeader() step {
	verb, length := pick(p, []string{"kill", "pause"}), p.length()
	return step{fmt.Sprintf("%s ZooKeeper's leader for %v", verb, length), 1, 0, func(ctx context.Context, r *rig, _ *history.Episode) error {
		leader, err := r.keepers.leader(ctx)
		if err != nil {
			return err
		}
		return r.strike(ctx, mishap{verb, keeperNames[leader], 0, length})
	}}
}

func (p *planner) loseQuorum() step {
	var all []mishap
	length := p.length()
	for _, i := range p.Perm(3)[:2+p.IntN(2)] {
		all = append(all, mishap{"kill", keeperNames[i], 0, length})
	}
	return step{fmt.Sprintf("kill %d of ZooKeeper's 3 for %v", len(all), length), 1, 0, func(ctx context.Context, r *rig, e *history.Episode) error {
		e.Outage = true
		return r.strike(ctx, all...)
	}}
}

func (p *planner) cutFollower() step {
	which, length := 1+p.IntN(2), node.SessionTimeout+p.length()/2
	return step{fmt.Sprintf("cut a follower from its leader, not from its clients, for %v", length), 1, 0, func(ctx context.Context, r *rig, _ *history.Episode) error {
		leader, err := r.keepers.leader(ctx)
		if err != nil {
			return err
		}
		return r.strike(ctx, mishap{"silence", keeperNames[(leader+which)%3], 0, length})
	}}
}

func (p *planner) relink() step {
	length := p.length() / 4
	return step{fmt.Sprintf("remove the secondary for %v", length), 1, 0, func(ctx context.Context, r *rig, e *history.Episode) error {
		e.Unlinked = true
		return r.relink(ctx, length)
	}}
}

func (p *planner) moveSegment() step {
	n := p.IntN(history.SegmentsEach)
	return step{"move " + node.SegmentName(n), 1, 0, func(ctx context.Context, r *rig, _ *history.Episode) error {
		return r.moveSegment(ctx, node.SegmentName(n))
	}}
}
