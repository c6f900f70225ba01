//go:build interop

// Chaos runs Strand under seeded faults, as separate processes on loopback with
// real ZooKeeper, and checks its promises against what happened.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/strand/strand/interop/chaos/history"
	"github.com/strand/strand/interop/chaos/node"
)

const seedLimit = 5 * time.Minute

func main() {
	log.SetFlags(log.Ltime | log.Lmicroseconds)
	first := flag.Uint64("seed", 1, "the first seed")
	seeds := flag.Uint64("seeds", 20, "how many seeds to run")
	expiries := flag.Int("expiries", 1000, "how many sessions to expire in the search for leaks")
	child := flag.String("node", "", "run as one of the rig's processes, with this `config`")
	flag.Parse()

	var err error
	if *child != "" {
		var config node.Config
		err = json.Unmarshal([]byte(*child), &config)
		if err == nil {
			err = node.Run(config)
		}
	} else {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = run(ctx, *first, *seeds, *expiries)
		stop()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, first, seeds uint64, expiries int) error {
	opening, cancel := context.WithTimeout(ctx, seedLimit)
	defer cancel()
	keepers, err := startKeepers(opening)
	if err != nil {
		return err
	}
	defer keepers.close()

	var total totals
	if expiries > 0 {
		before, after, err := expireRepeatedly(opening, keepers.single, expiries)
		if err != nil {
			return fmt.Errorf("expire sessions: %w", err)
		}
		log.Printf("%d expiries: %+v before, %+v after", expiries, before, after)
		total.addViolations(history.CheckLeaks(before, after))
	}
	for seed := first; seed < first+seeds; seed++ {
		if err := runSeed(ctx, keepers, seed, &total); err != nil {
			return fmt.Errorf("seed %d: %w", seed, err)
		}
	}
	fmt.Println(total)
	if total.violations > 0 {
		return errors.New("invariants were broken")
	}
	return nil
}

func runSeed(ctx context.Context, keepers *keepers, seed uint64, total *totals) error {
	ctx, cancel := context.WithTimeout(ctx, seedLimit)
	defer cancel()
	dir, err := os.MkdirTemp("", fmt.Sprintf("strand-chaos-%d-", seed))
	if err != nil {
		return err
	}
	steps := schedule(seed)
	log.Printf("seed %d (again: make chaos SEED=%d SEEDS=1), logs in %s", seed, seed, dir)

	r := &rig{keepers: keepers, seed: seed, dir: dir, name: fmt.Sprint("chaos-", seed)}
	h, err := r.play(ctx, steps)
	violations := h.Check()
	log.Printf("seed %d: %d queries, %d violations", seed, len(h.Queries), len(violations))
	total.add(steps, h)
	total.addViolations(violations)
	if err != nil || len(violations) > 0 {
		return err // The logs stay.
	}
	return os.RemoveAll(dir)
}
