//go:build interop

// Broker measures strand broker beside Pinot's own broker, each in its own process and in turn, over
// HTTP and on the same live servers. It needs Linux, and takes under four minutes.
//
// To tune, run it once with -hold, and set PINOT_RIG as that says. Later runs then use the same servers
// and the same Java broker, and leave out that broker's start.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/interop/internal/livepinot"
)

// The JVM's own compilers and collector. The heap starts small and grows as the collector sees fit,
// which takes less memory than the 4 GB that Pinot's scripts give.
var jvm = java.WithJVMFlags("-Xmx2g")

// A plan says what to measure, and for how long.
type plan struct {
	program   string
	workloads []workload
	clients   int
	rounds    int
	round     time.Duration // For one workload on one broker.
	warmUp    time.Duration // Of the Java broker, over all workloads.
}

func main() {
	log.SetFlags(log.Ltime)
	p := plan{}
	flag.StringVar(&p.program, "strand", "", "the strand `program` to measure (default: build it)")
	flag.IntVar(&p.clients, "clients", 1, "how many queries are sent at a time")
	flag.IntVar(&p.rounds, "rounds", 3, "how often each query is measured on each broker")
	flag.DurationVar(&p.round, "round", 3*time.Second, "the length of one such measurement")
	flag.DurationVar(&p.warmUp, "warm-up", 100*time.Second, "how long the Java broker is warmed up")
	only := flag.String("only", "count,groups,sorted", "the `queries` to run")
	short := flag.Bool("short", false, "measure once for a second, after 3 seconds of warming up")
	hold := flag.Bool("hold", false, "afterwards, keep Pinot running until interrupted")
	flag.Parse()
	if *short {
		p.rounds, p.round, p.warmUp = 1, time.Second, 3*time.Second
	}
	var err error
	if p.workloads, err = chooseWorkloads(*only); err != nil {
		log.Fatal(err)
	}
	if p.clients < 1 || p.rounds < 1 || p.round <= 0 {
		log.Fatal("-clients, -rounds and -round must be above zero")
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = run(ctx, p, *hold)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, p plan, hold bool) error {
	dir, err := os.MkdirTemp("", "strand-program-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if p.program == "" {
		if p.program, err = livepinot.BuildStrand(ctx, dir); err != nil {
			return err
		}
	}
	log.Print("starting Pinot")
	rig, err := livepinot.Open(ctx, livepinot.Options{Benchmark: true})
	if err != nil {
		return err
	}
	err = p.compare(ctx, rig)
	if err == nil && hold && !rig.Attached() {
		err = rig.Hold(ctx)
	}
	return errors.Join(err, rig.Close())
}

func (p plan) compare(ctx context.Context, rig *livepinot.Rig) error {
	theirs, err := startJava(ctx, rig)
	if err != nil {
		return err
	}
	log.Print("warming up")
	if err := theirs.warmUp(ctx, p.workloads, p.warmUp); err != nil {
		return err
	}
	ours, process, err := startStrand(ctx, rig.East, p.program)
	if err != nil {
		return err
	}
	if err := errors.Join(p.measure(ctx, ours, theirs), process.Close()); err != nil {
		return err
	}
	return report(os.Stdout, ours.samples, theirs.samples)
}

func (p plan) measure(ctx context.Context, ours, theirs *subject) error {
	for _, w := range p.workloads {
		if err := w.compare(ctx, ours.url, theirs.url); err != nil {
			return err
		}
	}
	if err := ours.warmUp(ctx, p.workloads, p.round); err != nil {
		return err
	}
	for range p.rounds {
		for _, w := range p.workloads {
			for _, s := range []*subject{ours, theirs} {
				if err := s.measure(ctx, w, p.clients, p.round); err != nil {
					return err
				}
			}
		}
	}
	return errors.Join(ours.measureMemory(), theirs.measureMemory())
}

// startJava replaces the rig's broker, which was started for a quick start, with one as in production.
func startJava(ctx context.Context, rig *livepinot.Rig) (*subject, error) {
	cluster := rig.East
	s := &subject{name: "Java", url: cluster.Broker, pid: cluster.BrokerPID, samples: samples{}}
	if rig.Attached() {
		if s.pid == 0 {
			return nil, fmt.Errorf("%s must name a rig of this program's -hold", livepinot.RigVariable)
		}
		return s, nil
	}
	if err := cluster.KillBroker(ctx); err != nil {
		return nil, err
	}
	start := time.Now()
	if err := cluster.RestartBroker(ctx, jvm); err != nil {
		return nil, err
	}
	s.pid = cluster.BrokerPID
	return s, s.awaitFirstAnswer(ctx, start)
}

func startStrand(ctx context.Context, cluster *livepinot.Cluster, program string) (*subject, *livepinot.Strand, error) {
	start := time.Now()
	process, err := cluster.StartStrand(ctx, program)
	if err != nil {
		return nil, nil, err
	}
	s := &subject{name: "Strand", url: process.URL, pid: process.PID(), samples: samples{}}
	if err := s.awaitFirstAnswer(ctx, start); err != nil {
		return nil, nil, errors.Join(err, process.Close())
	}
	return s, process, nil
}
