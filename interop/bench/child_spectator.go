//go:build interop

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/spectator"
)

// A spectatorRun measures Strand's spectator, step for step as SpectatorBench.java
// measures Java's.
type spectatorRun struct {
	address, cluster string
	resources        int
	samples          samples

	client   *helix.Client
	listener *spectator.Listener
	writer   *zk.Conn
}

var source = spectator.FromExternalViews()

func measureSpectator(ctx context.Context, address, cluster, size string, onlyWarm bool) error {
	resources, err := strconv.Atoi(size)
	if err != nil {
		return err
	}
	s := &spectatorRun{address: address, cluster: cluster, resources: resources, samples: samples{}}
	s.writer, err = bareClient(address)
	if err != nil {
		return err
	}
	defer s.writer.Close()
	defer s.disconnect()
	if onlyWarm {
		return inTurn(ctx, s.coldStarts, s.coldStarts, s.coldStarts, s.viewChanges, s.configChanges)
	}
	if err := inTurn(ctx, s.coldStarts, s.lookups, s.viewChanges, s.configChanges); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(outcome{Samples: s.samples, Digest: s.digest()})
}

func inTurn(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *spectatorRun) coldStarts(ctx context.Context) error {
	for round := -2; round < 5; round++ {
		s.disconnect()
		if err := s.readBare(round); err != nil {
			return err
		}
		before := heapMiB()
		start := time.Now()
		if err := s.connect(ctx); err != nil {
			return err
		}
		s.samples.record(round, "cold_start_ms", millisSince(start))
		s.samples.record(round, "heap_mib", heapMiB()-before)
	}
	return nil
}

func (s *spectatorRun) connect(ctx context.Context) (err error) {
	s.client, err = helix.NewClient(s.address)
	if err != nil {
		return err
	}
	// Java's provider always follows the live instances too.
	topics := []spectator.Topic{spectator.Replicas(source), spectator.LiveInstances()}
	s.listener = spectator.New(s.client.Cluster(s.cluster)).Listen(topics...)
	if err := s.listener.Start(ctx); err != nil {
		return err
	}
	masters(s.listener.Snapshot()) // The first lookup finishes the table.
	return nil
}

func (s *spectatorRun) disconnect() {
	if s.listener != nil {
		_ = s.listener.Close()
		_ = s.client.Close()
	}
	s.listener = nil
	s.client = nil
}

func heapMiB() float64 {
	for range 3 { // Pools and interned values each take a cycle to empty.
		runtime.GC()
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

func (s *spectatorRun) lookups(context.Context) error {
	const lookups = 1 << 20
	random := rand.New(rand.NewPCG(1, 1))
	names := make([][2]string, lookups)
	for i := range names {
		r := random.IntN(s.resources)
		names[i] = [2]string{resourceName(r), partitionName(r, random.IntN(partitionsEach))}
	}
	for round := -3; round < 7; round++ {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		found := 0
		start := time.Now()
		for _, name := range names {
			for range s.listener.Snapshot().Replicas(source).Instances(name[0], name[1], helix.Slave) {
				found++
			}
		}
		s.samples.record(round, "lookup_ns", millisSince(start)*1e6/lookups)
		runtime.ReadMemStats(&after)
		s.samples.record(round, "lookup_allocations", float64(after.Mallocs-before.Mallocs)/lookups)
		if found != 2*lookups {
			return fmt.Errorf("found %d replicas in %d lookups", found, lookups)
		}
	}
	return nil
}

func (s *spectatorRun) viewChanges(ctx context.Context) error {
	path := "/" + s.cluster + "/EXTERNALVIEW/r0"
	original, _, err := s.writer.Get(path)
	if err != nil {
		return err
	}
	// The version at each index gives partition r0_0 so many masters.
	versions := [2][]byte{bytes.Replace(original, []byte(`"MASTER"`), []byte(`"OFFLINE"`), 1), original}
	floor, err := s.watchBare("floor_ms", original)
	if err != nil {
		return err
	}
	defer floor.conn.Close()

	for round := -100; round < 200; round++ {
		before, err := s.requestsReceived()
		if err != nil {
			return err
		}
		shown := func(snap *spectator.Snapshot) bool { return len(masters(snap)) == round&1 }
		if err := s.change(ctx, round, "view_change_ms", path, versions[round&1], shown); err != nil {
			return err
		}
		after, err := s.requestsReceived()
		if err != nil {
			return err
		}
		// The write and one of the two questions are not the spectator's.
		s.samples.record(round, "requests_per_change", float64(after-before-2))
		if err := s.changeBare(round, floor, versions[round&1]); err != nil {
			return err
		}
	}
	return nil
}

func (s *spectatorRun) configChanges(ctx context.Context) error {
	path := "/" + s.cluster + "/CONFIGS/PARTICIPANT/" + masters(s.listener.Snapshot())[0]
	original, _, err := s.writer.Get(path)
	if err != nil {
		return err
	}
	floor, err := s.watchBare("config_floor_ms", original)
	if err != nil {
		return err
	}
	defer floor.conn.Close()

	for round := -100; round < 200; round++ {
		port := [2]string{"7001", "7000"}[round&1]
		data := bytes.Replace(original, []byte(`"7000"`), []byte(`"`+port+`"`), 1)
		shown := func(snap *spectator.Snapshot) bool {
			config, err := snap.InstanceConfigs().Get(masters(snap)[0])
			return err == nil && config.Port() == port
		}
		if err := s.change(ctx, round, "config_change_ms", path, data, shown); err != nil {
			return err
		}
		if err := s.changeBare(round, floor, data); err != nil {
			return err
		}
	}
	return nil
}

// restBetweenChanges lets any further requests be counted, and the next round
// start from rest.
const restBetweenChanges = 20 * time.Millisecond

// change times a write, from when it is sent until a snapshot shows it.
func (s *spectatorRun) change(
	ctx context.Context, round int, key, path string, data []byte, shown func(*spectator.Snapshot) bool,
) error {
	start := time.Now()
	if _, err := s.writer.Set(path, data, -1); err != nil {
		return err
	}
	for snap := range s.listener.Watch(ctx) {
		if shown(snap) {
			break
		}
	}
	s.samples.record(round, key, millisSince(start))
	time.Sleep(restBetweenChanges)
	return ctx.Err()
}

func masters(snap *spectator.Snapshot) []string {
	return slices.Collect(snap.Replicas(source).Instances("r0", "r0_0", helix.Master))
}

func (s *spectatorRun) digest() uint32 {
	table := s.listener.Snapshot().Replicas(source)
	digest := crc32.NewIEEE()
	for r := range s.resources {
		for p := range partitionsEach {
			for _, state := range []string{helix.Master, helix.Slave} {
				for instance := range table.Instances(resourceName(r), partitionName(r, p), state) {
					_, _ = io.WriteString(digest, instance+state)
				}
			}
		}
	}
	return digest.Sum32()
}

var received = regexp.MustCompile(`Received: (\d+)`)

func (s *spectatorRun) requestsReceived() (int, error) {
	conn, err := net.Dial("tcp", s.address)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, "srvr"); err != nil {
		return 0, err
	}
	answer, err := io.ReadAll(conn)
	if match := received.FindSubmatch(answer); match != nil {
		return strconv.Atoi(string(match[1]))
	}
	return 0, fmt.Errorf("srvr answered %q: %w", answer, err)
}
