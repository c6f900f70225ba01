//go:build interop

// Bench measures Strand beside Java Helix, each in its own process and in turn,
// against one real ZooKeeper and the same data. It prints a table, and then one
// line of JSON with the medians.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/interop/internal/java"
)

const helixVersion = "2.0.1"

// The JVM's own defaults, with its optimizing compiler, and room to spare. The compilers'
// threads are kept, so that their time can be told from the rest.
var jvm = []java.Option{
	java.WithHelixVersion(helixVersion),
	java.WithJVMFlags("-Xms2g", "-Xmx6g", "-XX:-UseDynamicNumberOfCompilerThreads"),
	java.WithProperty("jute.maxbuffer", strconv.Itoa(maxLargeRecord+24<<10)),
	java.WithProperty("zk.serializer.znrecord.write.size.limit.bytes", strconv.Itoa(maxLargeRecord)),
}

// maxLargeRecord makes room for the ideal state of 100,000 segments, which passes the
// default limit even when it is compressed.
const maxLargeRecord = 4 << 20

func main() {
	log.SetFlags(log.Ltime)
	b := &bench{strand: samples{}, java: samples{}, javaOver: map[string]time.Duration{}}
	only := flag.String("only", "spectator,members,failover,roles,changes,growth,idle,placement",
		"the `parts` to run, placement_five, placement_usual or placement_grown, or single rows of changes: "+
			changeNames())
	flag.BoolVar(&b.withJava, "java", true, "measure Java Helix too")
	flag.IntVar(&b.size, "size", 0, "run the rows of changes at this one size")
	flag.IntVar(&b.seeds, "seeds", 15, "the most clusters that each case of placement is run on")
	flag.DurationVar(&b.limit, "limit", time.Minute,
		"the time that a row of changes gets at each size, and Java for one placement")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	ctx, cancel := context.WithTimeout(ctx, 45*time.Minute)
	var err error
	if flag.NArg() > 0 {
		err = runChild(ctx, flag.Args())
	} else {
		err = b.run(ctx, strings.Split(strings.ReplaceAll(*only, " ", ""), ","))
	}
	cancel()
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// A bench is one run: its ZooKeeper, and what has been measured.
type bench struct {
	zookeeper    *java.ZooKeeper
	client       *helix.Client
	withJava     bool
	size, seeds  int
	limit        time.Duration
	strand, java samples
	// questions counts the four-letter commands that tally has sent.
	questions float64
	// unfinished names the rows of changes that ran out of time.
	unfinished []string
	// failures has the errors of those that could not be run, or ended wrongly.
	failures []error
	// failed names the runs of placement that are among them.
	failed []string
	// javaOver holds, by key, the time limit that Java passed.
	javaOver map[string]time.Duration
}

func (b *bench) run(ctx context.Context, parts []string) error {
	known := map[string]func(context.Context) error{
		"spectator": b.spectators,
		"members":   b.members,
		"failover":  b.failovers,
		"roles":     b.roles,
		"growth":    b.growth,
		"idle":      b.idle,
		"changes":   b.changes,
	}
	for _, c := range changes {
		known[c.name] = func(ctx context.Context) error { return b.change(ctx, c) }
	}
	known["placement"] = func(ctx context.Context) error { return b.placements(ctx, placementCases...) }
	for _, c := range placementCases {
		known[c.name] = func(ctx context.Context) error { return b.placements(ctx, c) }
	}
	if i := slices.IndexFunc(parts, func(part string) bool { return known[part] == nil }); i >= 0 {
		return fmt.Errorf("no part is named %q", parts[i])
	}
	if !slices.ContainsFunc(parts, needsZooKeeper) {
		return b.measure(ctx, parts, known)
	}

	var err error
	durable := []java.Option{java.WithZooConfig("forceSync", "yes"), java.WithZooConfig("preAllocSize", "65536")}
	b.zookeeper, err = java.StartZooKeeper(ctx, slices.Concat(jvm, durable)...)
	if err != nil {
		return err
	}
	defer b.zookeeper.Close()
	b.client, err = b.newClient()
	if err != nil {
		return err
	}
	defer b.client.Close()
	return b.measure(ctx, parts, known)
}

func needsZooKeeper(part string) bool { return !strings.HasPrefix(part, "placement") }

// measure runs the parts in turn, and reports.
func (b *bench) measure(ctx context.Context, parts []string, known map[string]func(context.Context) error) error {
	for _, part := range parts {
		log.Println("measuring:", part)
		if err := known[part](ctx); err != nil {
			reportErr := b.report(os.Stdout) // What was measured so far.
			return errors.Join(fmt.Errorf("%s: %w", part, err), context.Cause(ctx), reportErr)
		}
	}
	return errors.Join(append(b.failures, b.report(os.Stdout))...)
}

// newClient returns a client of the benchmark's ZooKeeper, with a session of its own.
func (b *bench) newClient(opts ...helix.Option) (*helix.Client, error) {
	return helix.NewClient(b.zookeeper.Addr(), append(opts, helix.WithSessionTimeout(2*time.Minute))...)
}
