//go:build interop

package main

import (
	"context"
	"errors"
	"log"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/interop/internal/java"
)

// A subject is a broker's process, and what has been measured of it.
type subject struct {
	name    string
	url     string
	pid     int
	samples samples
}

func (s *subject) awaitFirstAnswer(ctx context.Context, start time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := java.Poll(ctx, func() error { return count.send(ctx, s.url) }); err != nil {
		return err
	}
	s.samples.add("first_answer_ms", time.Since(start).Seconds()*1e3)
	return nil
}

// warmUp takes the workloads in turn several times, since a new one makes Java discard compiled code.
func (s *subject) warmUp(ctx context.Context, workloads []workload, length time.Duration) error {
	const turns, clients = 4, 2
	shares := 0
	for _, w := range workloads {
		shares += w.share
	}
	sent := map[string]int{}
	for range turns {
		for _, w := range workloads {
			latencies, err := s.load(ctx, w, clients, length*time.Duration(w.share)/time.Duration(turns*shares))
			if err != nil {
				return err
			}
			sent[w.name] += len(latencies)
		}
	}
	log.Printf("%s warmed up on %v", s.name, sent)
	return nil
}

// measure charges the queries with all the CPU time of the process, its collector and compilers included.
func (s *subject) measure(ctx context.Context, w workload, clients int, length time.Duration) error {
	before, err1 := s.stat()
	latencies, err2 := s.load(ctx, w, clients, length)
	after, err3 := s.stat()
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	cpu := (after.CPUTime() - before.CPUTime()) * 1e6 / float64(len(latencies))
	s.samples.add(w.name+"_cpu_us", cpu)
	s.samples.add(w.name+"_latency_us", latencies...)
	log.Printf("%-6s %-6s %6d queries, %8.1f us of CPU each", s.name, w.name, len(latencies), cpu)
	return nil
}

// load has each client send one query after another, and returns their latencies in microseconds.
func (s *subject) load(ctx context.Context, w workload, clients int, length time.Duration) ([]float64, error) {
	end := time.Now().Add(length)
	latencies := make([][]float64, clients)
	group, ctx := errgroup.WithContext(ctx)
	for client := range clients {
		group.Go(func() error {
			for start := time.Now(); start.Before(end); start = time.Now() {
				if err := w.send(ctx, s.url); err != nil {
					return err
				}
				latencies[client] = append(latencies[client], time.Since(start).Seconds()*1e6)
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.Concat(latencies...), err
}

func (s *subject) measureMemory() error {
	stat, err := s.stat()
	s.samples.add("resident_mib", float64(stat.ResidentMemory())/(1<<20))
	return err
}

func (s *subject) stat() (procfs.ProcStat, error) {
	process, err := procfs.NewProc(s.pid)
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return process.Stat()
}
