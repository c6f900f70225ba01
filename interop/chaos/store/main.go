//go:build interop

// Store runs examples/dataservice under seeded faults, as separate processes on
// loopback with real ZooKeeper, and checks that it keeps what it acknowledged.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/strand/strand/interop/internal/java"
)

const (
	example     = "github.com/strand/strand/examples/dataservice"
	seedLimit   = 5 * time.Minute
	searchLimit = time.Minute
)

func main() {
	log.SetFlags(log.Ltime | log.Lmicroseconds)
	first := flag.Uint64("seed", 1, "the first seed")
	seeds := flag.Uint64("seeds", 20, "how many seeds to run")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *first, *seeds)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, first, seeds uint64) error {
	dir, err := os.MkdirTemp("", "strand-store-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	program := filepath.Join(dir, "dataservice")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", program, example).CombinedOutput(); err != nil {
		return fmt.Errorf("build the store: %w\n%s", err, out)
	}
	zookeeper, err := java.StartZooKeeper(ctx)
	if err != nil {
		return err
	}
	defer zookeeper.Close()

	var total totals
	for seed := first; seed < first+seeds && ctx.Err() == nil; seed++ {
		if err := runSeed(ctx, program, zookeeper.Addr(), seed, &total); err != nil {
			log.Printf("BROKEN seed %d: %v", seed, err)
			total.failed = append(total.failed, seed)
		}
	}
	fmt.Println(total)
	if len(total.failed) > 0 {
		return fmt.Errorf("seeds %v failed", total.failed)
	}
	return ctx.Err()
}

// runSeed keeps the logs and disks of a seed that fails.
func runSeed(ctx context.Context, program, zookeeper string, seed uint64, total *totals) error {
	ctx, cancel := context.WithTimeout(ctx, seedLimit)
	defer cancel()
	dir, err := os.MkdirTemp("", fmt.Sprintf("strand-store-%d-", seed))
	if err != nil {
		return err
	}
	log.Printf("store seed %d (again: make chaos RIGS=store SEED=%d SEEDS=1), logs in %s", seed, seed, dir)
	r := &rig{program: program, zookeeper: zookeeper, seed: seed, dir: dir}
	h, err := r.play(ctx)
	violations := h.Check(searchLimit)
	log.Printf("store seed %d: %d calls, %d violations; longest stall in a rolling restart %v",
		seed, len(h.Ops), len(violations), h.LongestStall().Round(time.Millisecond))
	total.add(h, violations)
	if len(violations) > 0 {
		err = errors.Join(err, summarize(violations))
	}
	if err != nil {
		return errors.Join(err, saveJSON(filepath.Join(dir, "history.json"), h))
	}
	return os.RemoveAll(dir)
}

func saveJSON[T any](path string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o644)
}
