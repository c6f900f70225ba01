//go:build interop

package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
)

// A tally is what ZooKeeper has counted.
type tally struct {
	requests float64 // But for those of the session that asks.
	watches  float64
	listings float64
}

// tally reads ZooKeeper's counters, leaving out the requests of one session.
func (b *bench) tally(ctx context.Context, own int64) (tally, error) {
	metrics, err := b.zookeeper.Metrics(ctx)
	if err != nil {
		return tally{}, err
	}
	connections, err := b.zookeeper.Command(ctx, "cons")
	if err != nil {
		return tally{}, err
	}
	b.questions += 2 // Each counts as a request.
	ours, err := firstNumber(regexp.MustCompile(fmt.Sprintf(`recved=(\d+),sent=\d+,sid=%#x,`, own)), connections)
	metric := func(name string) float64 {
		value, parseErr := strconv.ParseFloat(metrics[name], 64)
		err = errors.Join(err, parseErr)
		return value
	}
	const lists = "zk_response_packet_get_children_cache_"
	counted := tally{
		requests: metric("zk_packets_received") - ours - b.questions,
		watches:  metric("zk_watch_count"),
		listings: metric(lists+"hits") + metric(lists+"misses"),
	}
	return counted, err
}

// count runs work, and returns by how much ZooKeeper's counters rose.
func (b *bench) count(ctx context.Context, own int64, work func() error) (tally, error) {
	before, err := b.tally(ctx, own)
	if err != nil {
		return tally{}, err
	}
	if err := work(); err != nil {
		return tally{}, err
	}
	after, err := b.tally(ctx, own)
	return tally{
		requests: after.requests - before.requests,
		watches:  after.watches - before.watches,
		listings: after.listings - before.listings,
	}, err
}
