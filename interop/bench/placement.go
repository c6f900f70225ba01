//go:build interop

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/interop/internal/weighted"
)

// A placer is one side's placement by weight, on one cluster at a time.
type placer interface {
	process
	// begin starts on a cluster in which nothing is placed. Its instances come with setInstances.
	begin(ctx context.Context, c weighted.Cluster) error
	setInstances(ctx context.Context, c weighted.Cluster) error
	// compute is the one step that is timed. It returns the time of the algorithm alone, or zero.
	compute(ctx context.Context) (time.Duration, error)
	lists(ctx context.Context) (weighted.Lists, error)
	// carryOut sets the current states to the lists.
	carryOut(ctx context.Context) error
}

// A placementCase is one shape of cluster, with the prefix of its keys.
type placementCase struct {
	name, prefix     string
	shape            weighted.Shape
	seeds, javaSeeds int
	// long says that Java is expected to run out of time, which then is a result and no failure.
	long bool
}

// The grown case is last, since a JVM that has run out of time is still computing.
var placementCases = []placementCase{
	{name: "placement_five", prefix: "five_", shape: weighted.Five(), seeds: 15, javaSeeds: 15},
	{name: "placement_usual", shape: weighted.Fleet(1), seeds: 5, javaSeeds: 5},
	{name: "placement_grown", prefix: "grown_", shape: weighted.Fleet(10), seeds: 5, javaSeeds: 1, long: true},
}

// maxRounds bounds the computations that may follow one event.
const maxRounds = 30

var errOutOfTime = errors.New("out of time")

func (b *bench) placements(ctx context.Context, cases ...placementCase) error {
	if b.seeds < 1 {
		return fmt.Errorf("-seeds is %d, and must be at least 1", b.seeds)
	}
	b.placeWith(ctx, &strandPlacer{}, cases)
	if !b.withJava || ctx.Err() != nil {
		return ctx.Err()
	}
	rebalancer, err := java.StartRebalancer(ctx, jvm...)
	if err != nil {
		return err
	}
	defer rebalancer.Close()
	b.placeWith(ctx, javaPlacer{rebalancer}, cases)
	return ctx.Err()
}

// placeWith runs the cases on one side, which first warms up on a cluster of the usual size.
// A run that fails is named in the report, and the others go on.
func (b *bench) placeWith(ctx context.Context, p placer, cases []placementCase) {
	side, into := "Strand", b.strand
	_, isJava := p.(javaPlacer)
	if isJava {
		side, into = "Java", b.java
	}
	warmUp := placementCase{name: "warm-up", prefix: "warm_", shape: weighted.Fleet(1), seeds: 1, javaSeeds: 1}
	for _, c := range slices.Concat([]placementCase{warmUp}, cases) {
		seeds := c.seeds
		if isJava {
			seeds = c.javaSeeds
		}
		for seed := 1; seed <= min(seeds, b.seeds); seed++ {
			name := fmt.Sprintf("%s, %s, seed %d", side, c.name, seed)
			run := placing{placer: p, name: name, prefix: c.prefix, samples: into, limit: b.limit}
			event, err := run.run(ctx, c.shape, seed)
			outOfTime := isJava && errors.Is(err, errOutOfTime)
			if outOfTime {
				b.javaOver[c.prefix+event+"_ms"] = b.limit
			}
			if err != nil && (!outOfTime || !c.long) {
				b.failures = append(b.failures, err)
				b.failed = append(b.failed, name)
			}
			if outOfTime || ctx.Err() != nil {
				return
			}
		}
	}
}

// A placing takes one side through the events on one cluster.
type placing struct {
	placer
	name, prefix string
	samples      samples
	limit        time.Duration // For one computation.
}

// run places a cluster from nothing, has an instance join, and loses another. With an error it
// returns the event that failed.
func (p placing) run(ctx context.Context, shape weighted.Shape, seed int) (string, error) {
	first := weighted.Generate(shape, seed)
	if err := p.begin(ctx, first); err != nil {
		return "", err
	}
	joined := first.WithNewcomer(seed)
	clusters := []weighted.Cluster{first, joined, joined.WithLoss(seed)}
	var before weighted.Lists
	for i, event := range placementEvents {
		c := clusters[i]
		after, err := p.settle(ctx, event, c)
		if err != nil {
			return event, fmt.Errorf("%s, %s: %w", p.name, event, err)
		}
		p.recordEvenness(event, c, after)
		if i > 0 {
			m := c.Movement(clusters[i-1], before, after)
			log.Printf("%s, %s: moved %.3f%% of the weight, at least %.3f%%", p.name, event, 100*m.Moved, 100*m.Least)
			p.record(event, "moved", m.Moved/m.Least)
			p.record(event, "moved_percent", 100*m.Moved)
			p.record(event, "new_masters_percent", 100*m.Masters)
		}
		before = after
	}
	return "", nil
}

func (p placing) record(event, key string, value float64) {
	p.samples.record(0, p.prefix+event+"_"+key, value)
}

func (p placing) recordEvenness(event string, c weighted.Cluster, lists weighted.Lists) {
	all, masters := c.Spreads(lists, weighted.Replicas), c.Spreads(lists, 1)
	fullest := c.Fullest(lists)
	log.Printf("%s, %s: fullest %.3f; %v: use %v, masters %v", p.name, event, fullest, c.Shape.Keys, all, masters)
	emptiest, mostLed := 1.0, 1.0
	for k := range all {
		emptiest = min(emptiest, all[k].Low)
		mostLed = max(mostLed, masters[k].High)
	}
	p.record(event, "fullest", fullest)
	p.record(event, "emptiest", emptiest)
	p.record(event, "fullest_of_masters", mostLed)
}

// settle computes and carries out placements until one is the same as the last, and holds each
// to the hard rules. The first computation is the event's time. The time to rest counts them all.
func (p placing) settle(ctx context.Context, event string, c weighted.Cluster) (weighted.Lists, error) {
	if err := p.setInstances(ctx, c); err != nil {
		return nil, err
	}
	var last weighted.Lists
	var toRest time.Duration
	for round := range maxRounds {
		took, err := p.timeCompute(ctx, event, round)
		if err != nil {
			return nil, err
		}
		lists, err := p.lists(ctx)
		if err != nil {
			return nil, err
		}
		if err := c.Check(lists); err != nil {
			return nil, err
		}
		toRest += took.cpu
		if round == 0 {
			p.record(event, "ms", took.wall.Seconds()*1000)
			p.record(event, "cpu_ms", took.cpu.Seconds()*1000)
		}
		if round == 0 && took.algorithm > 0 {
			p.record(event, "algorithm_ms", took.algorithm.Seconds()*1000)
		}
		if lists.Equal(last) {
			p.record(event, "rest_cpu_ms", toRest.Seconds()*1000)
			p.record(event, "rounds", float64(round+1))
			return lists, nil
		}
		if err := p.carryOut(ctx); err != nil {
			return nil, err
		}
		last = lists
	}
	return nil, fmt.Errorf("not at rest after %d computations", maxRounds)
}

// A timing is what one computation took.
type timing struct{ wall, cpu, algorithm time.Duration }

func (p placing) timeCompute(ctx context.Context, event string, round int) (timing, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, p.limit, errOutOfTime)
	defer cancel()
	if _, ours := p.placer.(*strandPlacer); ours {
		profile, err := startProfile(fmt.Sprint(p.prefix, event, "_round", round))
		if err != nil {
			return timing{}, err
		}
		defer profile.stop()
	}
	before, beforeErr := workTime(p)
	start := time.Now()
	algorithm, err := p.compute(ctx)
	wall := time.Since(start)
	after, afterErr := workTime(p)
	return timing{wall: wall, cpu: after - before, algorithm: algorithm}, errors.Join(err, beforeErr, afterErr)
}
