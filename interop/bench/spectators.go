//go:build interop

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/strand/strand/interop/internal/java"
)

// An outcome is what a spectator's process prints.
type outcome struct {
	Samples samples `json:"samples"`
	Digest  uint32  `json:"digest"`
}

func (b *bench) spectators(ctx context.Context) error {
	args, digest, err := b.prepare(ctx, "watched", 1000)
	if err != nil {
		return err
	}
	// ZooKeeper is a JVM too, and whoever goes first should not have to warm it up.
	if _, err := child(ctx, "warm", args...).Output(); err != nil {
		return err
	}
	printed, err := child(ctx, "spectator", args...).Output()
	if err == nil {
		err = b.strand.collect("", printed, digest)
	}
	if err != nil || !b.withJava {
		return err
	}
	printed, err = java.Run(ctx, "SpectatorBench", args, jvm...)
	if err != nil {
		return err
	}
	return b.java.collect("", printed, digest)
}

// growth repeats Strand's measurements on ten times the instances and resources.
func (b *bench) growth(ctx context.Context) error {
	args, digest, err := b.prepare(ctx, "grown", 10_000)
	if err != nil {
		return err
	}
	printed, err := child(ctx, "spectator", args...).Output()
	if err != nil {
		return err
	}
	return b.strand.collect("grown_", printed, digest)
}

func (b *bench) prepare(ctx context.Context, cluster string, size int) (args []string, digest uint32, err error) {
	digest, err = populate(ctx, b.client.Cluster(cluster), size)
	return []string{b.zookeeper.Addr(), cluster, strconv.Itoa(size)}, digest, err
}

func (s samples) collect(prefix string, printed []byte, digest uint32) error {
	var o outcome
	if err := json.Unmarshal(printed, &o); err != nil {
		return fmt.Errorf("%w in %q", err, printed)
	}
	if o.Digest != digest {
		return fmt.Errorf("a spectator's table has digest %x, and the data has %x", o.Digest, digest)
	}
	for key, values := range o.Samples {
		s[prefix+key] = values
	}
	return nil
}
