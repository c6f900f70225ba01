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
	p := &planner{Rand: rand.New(rand.NewPCG(seed, 0)), old: servers}
	kinds := []func() step{
		p.rollingRestart, p.rollingRestart, p.rollingRestart, p.changeBuild, p.changeBuild,
		p.mishaps, p.mishaps, p.mishaps, p.mishaps, p.mishaps,
		p.loseLeader, p.cutFollower, p.relink, p.moveSegment,
	}
	// Every seed gives every invariant something to check.
	steps := []step{p.changeBuild(), p.loseQuorum()}
	faults := steps[0].faults + steps[1].faults
	for faults < faultsPerSeed {
		var next step
		// An old build keeps the gate shut, so it does not stay for long.
		if len(p.old) > 0 && p.IntN(2) == 0 {
			next = p.changeBuild()
		} else {
			next = pick(p, kinds)()
		}
		steps = append(steps, next)
		faults += next.faults
	}
	return steps
}

func pick[T any](p *planner, items []T) T { return items[p.IntN(len(items))] }

// length is shorter than a session timeout as often as it is longer.
func (p *planner) length() time.Duration {
	const shortest, spread = node.SessionTimeout / 4, node.SessionTimeout * 3 / 2
	length := shortest + time.Duration(p.Int64N(int64(spread)))
	return length.Round(100 * time.Millisecond)
}

func (p *planner) rollingRestart() step {
	names := pick(p, [][]string{eastServers, westServers})
	return step{
		name:     fmt.Sprint("rolling restart of ", names),
		faults:   len(names),
		restarts: len(names),
		play: func(ctx context.Context, r *rig, e *history.Episode) error {
			e.Planned = true
			e.Open = r.allNew()
			return r.restartInTurn(ctx, names, 0)
		},
	}
}

// changeBuild upgrades the servers that run the old build, or if none does rolls one back.
func (p *planner) changeBuild() step {
	if len(p.old) > 0 {
		return p.upgrade()
	}
	return p.rollBack()
}

func (p *planner) upgrade() step {
	names := p.old
	p.old = nil
	return step{
		name:     fmt.Sprint("rolling upgrade of ", names, " under an operator's edits"),
		faults:   len(names) + 1,
		restarts: len(names),
		play: func(ctx context.Context, r *rig, e *history.Episode) error {
			e.Planned = true
			return r.whileEditing(ctx, func() error { return r.restartInTurn(ctx, names, node.NewBuild) })
		},
	}
}

func (p *planner) rollBack() step {
	name := pick(p, servers)
	p.old = []string{name}
	deaf := p.IntN(2) == 0
	held := p.IntN(2) == 0
	if held {
		return step{
			name:     fmt.Sprintf("rollback of %s under a hold, the broker deaf: %t", name, deaf),
			faults:   1,
			restarts: 1,
			play: func(ctx context.Context, r *rig, e *history.Episode) error {
				e.Planned = true
				e.Deaf = deaf
				return r.rollBackHeld(ctx, name, deaf, e)
			},
		}
	}
	return step{
		name:     fmt.Sprintf("rollback of %s with no hold, the broker deaf: %t", name, deaf),
		faults:   1,
		restarts: 1,
		play: func(ctx context.Context, r *rig, e *history.Episode) error {
			e.Deaf = deaf
			return r.rollBackUnheld(ctx, name, deaf, e)
		},
	}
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
		m := mishap{
			verb:   pick(p, verbs),
			target: targets[i],
			after:  time.Duration(p.IntN(5)) * 100 * time.Millisecond,
			length: p.length(),
		}
		all = append(all, m)
		names = append(names, fmt.Sprintf("%s %s for %v", m.verb, m.target, m.length))
	}
	return step{
		name:   strings.Join(names, ", "),
		faults: len(all),
		play:   func(ctx context.Context, r *rig, _ *history.Episode) error { return r.strike(ctx, all...) },
	}
}

func (p *planner) loseLeader() step {
	verb := pick(p, []string{"kill", "pause"})
	length := p.length()
	return step{
		name:   fmt.Sprintf("%s ZooKeeper's leader for %v", verb, length),
		faults: 1,
		play: func(ctx context.Context, r *rig, _ *history.Episode) error {
			leader, err := r.keepers.leader(ctx)
			if err != nil {
				return err
			}
			return r.strike(ctx, mishap{verb: verb, target: keeperNames[leader], length: length})
		},
	}
}

func (p *planner) loseQuorum() step {
	var all []mishap
	length := p.length()
	for _, i := range p.Perm(3)[:2+p.IntN(2)] {
		all = append(all, mishap{verb: "kill", target: keeperNames[i], length: length})
	}
	return step{
		name:   fmt.Sprintf("kill %d of ZooKeeper's 3 for %v", len(all), length),
		faults: 1,
		play: func(ctx context.Context, r *rig, e *history.Episode) error {
			e.Outage = true
			return r.strike(ctx, all...)
		},
	}
}

func (p *planner) cutFollower() step {
	afterLeader := 1 + p.IntN(2)
	length := node.SessionTimeout + p.length()/2
	return step{
		name:   fmt.Sprintf("cut a follower from its leader, not from its clients, for %v", length),
		faults: 1,
		play: func(ctx context.Context, r *rig, _ *history.Episode) error {
			leader, err := r.keepers.leader(ctx)
			if err != nil {
				return err
			}
			follower := keeperNames[(leader+afterLeader)%3]
			return r.strike(ctx, mishap{verb: "silence", target: follower, length: length})
		},
	}
}

func (p *planner) relink() step {
	length := p.length() / 4
	return step{
		name:   fmt.Sprintf("remove the secondary for %v", length),
		faults: 1,
		play: func(ctx context.Context, r *rig, e *history.Episode) error {
			e.Unlinked = true
			return r.relink(ctx, length)
		},
	}
}

func (p *planner) moveSegment() step {
	segment := node.SegmentName(p.IntN(history.SegmentsEach))
	return step{
		name:   "move " + segment,
		faults: 1,
		play:   func(ctx context.Context, r *rig, _ *history.Episode) error { return r.moveSegment(ctx, segment) },
	}
}
