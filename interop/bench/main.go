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
	"strings"
	"syscall"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/interop/internal/java"
)

const helixVersion = "2.0.1"

// The JVM's own defaults, with its optimizing compiler, and room to spare.
var jvm = []java.Option{java.WithHelixVersion(helixVersion), java.WithJVMFlags("-Xms2g", "-Xmx6g")}

func main() {
	log.SetFlags(log.Ltime)
	only := flag.String("only", "spectator,members,roles,growth,idle", "the `parts` to run")
	withJava := flag.Bool("java", true, "measure Java Helix too")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	ctx, cancel := context.WithTimeout(ctx, 28*time.Minute)
	var err error
	if flag.NArg() > 0 {
		err = runChild(ctx, flag.Args())
	} else {
		err = run(ctx, strings.Split(strings.ReplaceAll(*only, " ", ""), ","), *withJava)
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
	strand, java samples
}

func run(ctx context.Context, parts []string, withJava bool) error {
	b := &bench{withJava: withJava, strand: samples{}, java: samples{}}
	known := map[string]func(context.Context) error{
		"spectator": b.spectators,
		"members":   b.members,
		"roles":     b.roles,
		"growth":    b.growth,
		"idle":      b.idle,
	}
	if i := slices.IndexFunc(parts, func(part string) bool { return known[part] == nil }); i >= 0 {
		return fmt.Errorf("no part is named %q", parts[i])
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

	for _, part := range parts {
		log.Println("measuring:", part)
		if err := known[part](ctx); err != nil {
			reportErr := report(os.Stdout, b.strand, b.java) // What was measured so far.
			return errors.Join(fmt.Errorf("%s: %w", part, err), context.Cause(ctx), reportErr)
		}
	}
	return report(os.Stdout, b.strand, b.java)
}

// newClient returns a client of the benchmark's ZooKeeper, with a session of its own.
func (b *bench) newClient() (*helix.Client, error) {
	return helix.NewClient(b.zookeeper.Addr(), helix.WithSessionTimeout(2*time.Minute))
}
