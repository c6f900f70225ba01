//go:build interop

package main

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/strand/strand/interop/chaos/store/history"
)

// A step is one episode's faults. It starts from a calm cluster, and leaves every node
// running and every setting as it was.
type step struct {
	name string
	kind history.Kind
	play func(*rig, context.Context) error
}

// schedule returns each kind of step once, in random order. The steps draw their own
// victims and times.
func schedule(random *rand.Rand) []step {
	steps := []step{
		{"a power cut", history.Fault, (*rig).powerCut},
		{"a power cut that wipes the first node to return", history.Wipe, (*rig).powerCutWithWipe},
		{"a wiped disk", history.Wipe, (*rig).wipe},
		{"half of the nodes disabled", history.Fault, (*rig).disableHalf},
		{"an evacuation", history.Fault, (*rig).evacuate},
		{"a change of mode", history.Fault, (*rig).changeMode},
		{"an ideal state with no lists", history.Fault, (*rig).removeLists},
		{"a rolling restart", history.RollingRestart, (*rig).rollingRestart},
		{"a kill, a pause and a broken link", history.Fault, (*rig).mishaps},
	}
	random.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
	return steps
}

// between draws a time.
func (r *rig) between(least, most time.Duration) time.Duration {
	return least + time.Duration(r.random.Int64N(int64(most-least)))
}

// shuffled returns the nodes in random order.
func (r *rig) shuffled() []*node {
	var nodes []*node
	for _, i := range r.random.Perm(len(r.nodes)) {
		nodes = append(nodes, r.nodes[i])
	}
	return nodes
}
