//go:build interop

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/pinot"
)

// The cluster that the sizing guide is worked out from.
const (
	sizedCluster  = "sized"
	sizedServers  = 1000
	sizedTables   = 20
	sizedSegments = 500 // In each table.
)

func serverName(i int) string { return fmt.Sprintf("Server_host%d_8098", i) }

func tableNames() (names []string) {
	for t := range sizedTables {
		names = append(names, fmt.Sprintf("table%d_OFFLINE", t))
	}
	return names
}

// A rolesRun keeps each role running while it measures the next.
type rolesRun struct {
	*bench
	hosts []*strandHost
}

// roles measures what each role holds and watches in a running Pinot cluster.
func (b *bench) roles(ctx context.Context) (err error) {
	r := &rolesRun{bench: b}
	a := admin.New(b.client.Cluster(sizedCluster))
	defer func() {
		for _, host := range r.hosts {
			err = errors.Join(err, host.Close())
		}
	}()
	if err := a.CreateCluster(ctx, admin.WithAutoJoin()); err != nil {
		return err
	}
	// The participants' heap is taken later, once they have their replicas.
	servers, err := r.measure(ctx, "participant", "serve", sizedServers, nil)
	if err != nil {
		return err
	}
	if err := addTables(ctx, a); err != nil {
		return err
	}
	leader, err := r.measure(ctx, "controller", "lead", 1, func() error { return r.waitConverged(ctx) })
	if err != nil {
		return err
	}
	tracker, err := r.measure(ctx, "tracker", "track", 1, nil)
	if err != nil {
		return err
	}
	return errors.Join(servers(), leader(), tracker(), r.routers(ctx))
}

// waitConverged waits on a session of its own, so that the wait's requests and watches do not
// count as the controller's.
func (r *rolesRun) waitConverged(ctx context.Context) error {
	client, err := r.newClient()
	if err != nil {
		return err
	}
	err = admin.New(client.Cluster(sizedCluster)).WaitConverged(ctx)
	return errors.Join(err, client.Close(), r.awaitSteadyWatches(ctx))
}

// awaitSteadyWatches waits for ZooKeeper, which removes a session's watches after it has
// confirmed its end.
func (r *rolesRun) awaitSteadyWatches(ctx context.Context) error {
	last := -1.0
	for {
		count, err := r.watches(ctx)
		if err != nil || count == last {
			return err
		}
		last = count
		time.Sleep(500 * time.Millisecond)
	}
}

func addTables(ctx context.Context, a *admin.Admin) error {
	const day = 24 * 60 * 60 * 1000
	random := rand.New(rand.NewPCG(1, 1))
	timeColumn := pinot.Column{Name: "day", DataType: "LONG", Format: "1:DAYS:EPOCH", Granularity: "1:DAYS"}
	schema := pinot.Schema{Columns: []pinot.Column{timeColumn}}
	for _, table := range tableNames() {
		segments := make([]admin.Segment, sizedSegments)
		for i := range segments {
			at := int64(i+1) * day
			segments[i].Metadata = pinot.Segment{Name: fmt.Sprintf("%s_%d", table, i), Start: at, End: at, Docs: 1}
			for _, server := range random.Perm(sizedServers)[:3] {
				segments[i].Servers = append(segments[i].Servers, serverName(server))
			}
		}
		config := pinot.TableConfig{Name: table, TimeColumn: "day", Pruners: []pinot.Pruner{pinot.PruneTime}}
		if err := a.AddTable(ctx, config, schema); err != nil {
			return err
		}
		if err := a.AddSegments(ctx, table, segments...); err != nil {
			return err
		}
	}
	return nil
}

// measure starts n members of a role in a new process, and records what each
// has requested and watches once settled. The function that it returns records the heap of each.
func (r *rolesRun) measure(ctx context.Context, role, verb string, n int, settle func() error) (func() error, error) {
	host, err := startStrandHost(ctx, r.zookeeper.Addr())
	if err != nil {
		return nil, err
	}
	r.hosts = append(r.hosts, host)
	empty, heapErr := host.ask("heap", "-", "-")
	before, err := r.watches(ctx)
	others, othersErr := r.requestsBySession(ctx)
	err = errors.Join(err, heapErr, othersErr)
	start := time.Now()
	for i := 0; i < n && err == nil; i++ {
		err = host.tell(verb, sizedCluster, serverName(i))
	}
	r.strand.record(0, role+"_start_ms", millisSince(start)/float64(n))
	if err == nil && settle != nil {
		err = settle()
	}
	after, countErr := r.watches(ctx)
	sessions, sessionsErr := r.requestsBySession(ctx)
	requests := 0.0
	for session, sent := range sessions {
		if _, other := others[session]; !other {
			requests += sent
		}
	}
	r.strand.record(0, role+"_start_requests", requests/float64(n))
	r.strand.record(0, role+"_watches", (after-before)/float64(n))
	return func() error {
		heap, err := host.ask("heap", "-", "-")
		r.strand.record(0, role+"_heap_mib", (heap-empty)/float64(n))
		return err
	}, errors.Join(err, countErr, sessionsErr)
}

// routers also finds what a router's session and watches cost ZooKeeper.
func (r *rolesRun) routers(ctx context.Context) error {
	const routers = 5
	var heaps []float64 // After each, since the first also fills ZooKeeper's cache of replies.
	for range routers {
		recordHeap, err := r.measure(ctx, "router", "route", 1, nil)
		if err != nil {
			return err
		}
		heap, err := r.zooKeeperHeap(ctx)
		if err := errors.Join(err, recordHeap()); err != nil {
			return err
		}
		heaps = append(heaps, heap)
	}
	for i := 1; i < routers; i++ {
		r.strand.record(0, "zookeeper_kib_per_router", (heaps[i]-heaps[i-1])/1024)
	}
	return nil
}

func (r *rolesRun) watches(ctx context.Context) (float64, error) {
	metrics, err := r.zookeeper.Metrics(ctx)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(metrics["zk_watch_count"], 64)
}

// zooKeeperHeap returns the live bytes, which end a histogram of the JVM's classes.
func (r *rolesRun) zooKeeperHeap(ctx context.Context) (float64, error) {
	histogram, err := exec.CommandContext(ctx, "jcmd", strconv.Itoa(r.zookeeper.PID()), "GC.class_histogram").Output()
	if err != nil {
		return 0, err
	}
	text := strings.TrimSpace(string(histogram))
	return strconv.ParseFloat(text[strings.LastIndexByte(text, ' ')+1:], 64)
}
