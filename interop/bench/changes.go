//go:build interop

package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/zk/zkconn"
)

// A change is one kind of work, measured at its usual size and at ten times that. The keys of
// the larger size begin with grown_.
type change struct {
	name string
	size int // In partitions or segments, or for flap in tables.
	// java is nil unless the target names Java.
	strand, java func(*trial, context.Context) error
}

var changes = []change{
	{name: "throttled", size: 500, strand: (*trial).throttled},
	{name: "return", size: 10_000, strand: (*trial).serverReturns},
	{name: "load", size: 5000, strand: (*trial).load},
	{name: "segment", size: 10_000, strand: (*trial).segment, java: (*trial).javaSegment},
	{name: "segment_holders", size: 10_000, strand: (*trial).segmentWithHolders},
	{name: "busy_failover", size: 10_000, strand: (*trial).busyFailover},
	{name: "bucket", size: 1000, strand: (*trial).bucket},
	{name: "follow", size: 10_000, strand: (*trial).follow, java: (*trial).javaFollow},
	{name: "busy_update", size: 10_000, strand: (*trial).busyUpdate},
	{name: "first_route", size: 10_000, strand: (*trial).firstRoute},
	{name: "flap", size: 50, strand: (*trial).flap},
}

func changeNames() string {
	var names []string
	for _, c := range changes {
		names = append(names, c.name)
	}
	return strings.Join(names, ", ")
}

func (b *bench) changes(ctx context.Context) error {
	for _, c := range changes {
		if err := b.change(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) change(ctx context.Context, c change) error {
	sizes := []int{c.size, 10 * c.size}
	if b.size > 0 {
		sizes = []int{b.size}
	}
	for _, size := range sizes {
		t := &trial{bench: b, name: fmt.Sprint(c.name, "-", size), size: size, samples: b.strand}
		if size == 10*c.size {
			t.prefix = "grown_"
		}
		if err := t.run(ctx, b.limit, c.strand); err != nil {
			return err
		}
		if c.java == nil || !b.withJava || size != slices.Max(sizes) {
			continue
		}
		t = &trial{bench: b, name: t.name + "-java", size: size, prefix: t.prefix, samples: b.java}
		if err := t.run(ctx, 3*b.limit, c.java); err != nil {
			return err
		}
	}
	return nil
}

// A trial is one side's run of a change at one size.
type trial struct {
	*bench
	name    string
	size    int
	prefix  string
	samples samples

	opened   []io.Closer
	clusters int
}

// run notes a trial that fails or passes its time limit, so that the others still run. It
// returns an error only if ctx has ended.
func (t *trial) run(ctx context.Context, limit time.Duration, work func(*trial, context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	start := time.Now()
	err := work(t, limited)
	late := err != nil && limited.Err() != nil && ctx.Err() == nil
	for _, c := range slices.Backward(t.opened) {
		_ = c.Close() // The results are in, and a process that ran out of time was killed.
	}
	log.Printf("%s took %.1f s", t.name, time.Since(start).Seconds())
	switch {
	case late:
		t.unfinished = append(t.unfinished, t.name)
	case err != nil:
		t.failures = append(t.failures, fmt.Errorf("%s: %w", t.name, err))
		log.Printf("%s failed: %v", t.name, err)
	}
	return ctx.Err()
}

func (t *trial) record(key string, value float64) { t.samples.record(0, t.prefix+key, value) }

// repeat runs up to five rounds, but begins none after five seconds.
func repeat(round func() error) error {
	start := time.Now()
	for i := 0; i < 5 && time.Since(start) < 5*time.Second; i++ {
		if err := round(); err != nil {
			return err
		}
	}
	return nil
}

// startHost starts one of Strand's processes, for the length of the trial.
func (t *trial) startHost(ctx context.Context, options ...string) (*strandHost, error) {
	host, err := startStrandHost(ctx, t.zookeeper.Addr(), options...)
	if err == nil {
		t.opened = append(t.opened, host)
	}
	return host, err
}

// A site is a cluster of a trial's, as one session of the benchmark's own sees it.
type site struct {
	*admin.Admin
	name    string
	session *zkconn.Session
}

func (t *trial) connect(ctx context.Context, cluster string, opts ...helix.Option) (*site, error) {
	client, err := t.newClient(opts...)
	if err != nil {
		return nil, err
	}
	t.opened = append(t.opened, client)
	s := &site{Admin: admin.New(client.Cluster(cluster)), name: cluster}
	s.session, err = (*core.Cluster)(s.Cluster()).Link().Connected(ctx)
	return s, err
}

func (t *trial) newSite(ctx context.Context, opts ...helix.Option) (*site, error) {
	t.clusters++
	s, err := t.connect(ctx, fmt.Sprint(t.name, "-", t.clusters), opts...)
	if err != nil {
		return nil, err
	}
	return s, s.CreateCluster(ctx, admin.WithAutoJoin())
}

func (s *site) abs(path helix.Path) string { return layout.Abs((*core.Cluster)(s.Cluster()), path) }

func (s *site) set(ctx context.Context, path helix.Path, data []byte) error {
	_, err := s.session.Set(ctx, s.abs(path), data, -1)
	return err
}

// awaitView returns once a resource's stored view is right. It reads the view only while the
// processes that bring this about are quiet, so as not to take a core from them.
func (s *site) awaitView(ctx context.Context, resource string, right func(*helix.View) bool, busy ...process) error {
	path := s.abs(layout.ExternalViews.Child(resource))
	var seen zkconn.Stat
	return until(ctx, pollEvery, func() (bool, error) {
		if err := awaitQuiet(ctx, shortLull, busy...); err != nil {
			return false, err
		}
		stat, err := s.session.Stat(ctx, path)
		if err != nil || stat == seen {
			return false, zkconn.Ignore(err, helix.ErrNotFound)
		}
		seen = stat
		data, _, err := s.session.Get(ctx, path)
		if err != nil {
			return false, err
		}
		view, err := helix.ParseView(data)
		return err == nil && right(view), err
	})
}
