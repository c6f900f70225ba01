//go:build interop

package main

import (
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
)

// A profile is a CPU profile under way. It is nil unless $BENCH_PROFILE names a directory.
type profile struct{ file *os.File }

func startProfile(name string) (*profile, error) {
	dir := os.Getenv("BENCH_PROFILE")
	if dir == "" {
		return nil, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, name+"-*.cpu")
	if err != nil {
		return nil, err
	}
	return &profile{file}, pprof.StartCPUProfile(file)
}

// stop ends the CPU profile, and leaves one of the heap beside it.
func (p *profile) stop() {
	if p == nil {
		return
	}
	pprof.StopCPUProfile()
	defer p.file.Close()
	heap, err := os.Create(strings.TrimSuffix(p.file.Name(), ".cpu") + ".heap")
	if err == nil {
		defer heap.Close()
		runtime.GC() // The profile is as of the last collection.
		err = pprof.WriteHeapProfile(heap)
	}
	if err != nil {
		log.Println("no heap profile:", err)
	}
}
