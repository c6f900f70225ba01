//go:build interop

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/strand/strand/internal/concur"
)

const (
	// A process is quiet once it has used under a fiftieth of a core for a lull. The long
	// one ends a measurement, and leaves time for writes that were put off.
	shortLull = 100 * time.Millisecond
	longLull  = 500 * time.Millisecond

	planEvery = 100 * time.Microsecond
	pollEvery = 10 * time.Millisecond
)

type process interface{ PID() int }

// until tries a condition, with pauses, until it holds or fails.
func until(ctx context.Context, pause time.Duration, holds func() (bool, error)) error {
	for {
		done, err := holds()
		if done || err != nil {
			return err
		}
		if err := concur.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// cpuTime returns what all threads of a process have used, in the kernel too.
func cpuTime(p process) (time.Duration, error) {
	clock := int32(^p.PID()<<3 | 2) // As clock_getcpuclockid makes it on Linux.
	var used unix.Timespec
	if err := unix.ClockGettime(clock, &used); err != nil {
		return 0, fmt.Errorf("CPU time of process %d: %w", p.PID(), err)
	}
	return time.Duration(used.Nano()), nil
}

// workTime is cpuTime without the threads of a JVM's compilers, which in a process that had run
// for hours would have nothing left to do.
func workTime(p process) (time.Duration, error) {
	used, err := cpuTime(p)
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", p.PID())) // The pattern is sound.
	for _, thread := range threads {
		name, _ := os.ReadFile(thread + "/comm") // A thread that has ended was no compiler.
		if !bytes.Contains(name, []byte("CompilerThre")) {
			continue
		}
		var compiling time.Duration
		stat, readErr := os.ReadFile(thread + "/schedstat")
		_, scanErr := fmt.Sscan(string(stat), &compiling)
		err = errors.Join(err, readErr, scanErr)
		used -= compiling
	}
	return used, err
}

// awaitQuiet returns once some processes have all been quiet for a lull.
func awaitQuiet(ctx context.Context, lull time.Duration, processes ...process) error {
	var since time.Time
	var before time.Duration
	return until(ctx, pollEvery, func() (bool, error) {
		var total time.Duration
		for _, p := range processes {
			used, err := cpuTime(p)
			if err != nil {
				return false, err
			}
			total += used
		}
		if since.IsZero() || total-before > lull/50 {
			since = time.Now()
			before = total
		}
		return time.Since(since) >= lull, nil
	})
}

// A subject is a process whose CPU is measured, and the key that this is recorded under.
type subject struct {
	key string
	process
}

// profiled runs work while the subjects that are Strand's take their profiles.
func profiled(work func() error, subjects ...subject) error {
	tell := func(verb string) error {
		for _, s := range subjects {
			if host, ours := s.process.(*strandHost); ours {
				if err := host.tell(verb, s.key, "-"); err != nil {
					return err
				}
			}
		}
		return nil
	}
	if err := tell("profile"); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	return tell("unprofile")
}

// meter runs work, which makes some number of like changes, and records each subject's CPU
// for one of them. It counts from when all are quiet until they are quiet again.
func (t *trial) meter(ctx context.Context, changes int, work func() error, subjects ...subject) error {
	var processes []process
	for _, s := range subjects {
		processes = append(processes, s)
	}
	read := func(lull time.Duration) (used []time.Duration, err error) {
		err = awaitQuiet(ctx, lull, processes...)
		used = make([]time.Duration, len(subjects))
		for i := 0; i < len(used) && err == nil; i++ {
			used[i], err = workTime(subjects[i])
		}
		return used, err
	}
	return profiled(func() error {
		before, err := read(shortLull)
		if err != nil {
			return err
		}
		if err := work(); err != nil {
			return err
		}
		after, err := read(longLull)
		if err != nil {
			return err
		}
		for i, s := range subjects {
			t.record(s.key, (after[i]-before[i]).Seconds()*1000/float64(changes))
		}
		return nil
	}, subjects...)
}

var bytesRead = regexp.MustCompile(`rchar: (\d+)`)

// readKiB returns all that some processes have read, which once they run is ZooKeeper's replies.
func readKiB(processes ...process) (kib float64, err error) {
	for _, p := range processes {
		counters, err := os.ReadFile(fmt.Sprintf("/proc/%d/io", p.PID()))
		if err != nil {
			return 0, err
		}
		n, err := firstNumber(bytesRead, string(counters))
		if err != nil {
			return 0, err
		}
		kib += n / 1024
	}
	return kib, nil
}

func firstNumber(pattern *regexp.Regexp, text string) (float64, error) {
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("found no %s in %q", pattern, text)
	}
	return strconv.ParseFloat(match[1], 64)
}
