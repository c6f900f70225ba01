//go:build interop

package main

import (
	"context"
	"errors"
	"regexp"
	"strconv"

	"github.com/strand/strand/internal/core"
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
	sessions, err := b.requestsBySession(ctx)
	if err != nil {
		return tally{}, err
	}
	b.questions += 2 // Each counts as a request.
	metric := func(name string) float64 {
		value, parseErr := strconv.ParseFloat(metrics[name], 64)
		err = errors.Join(err, parseErr)
		return value
	}
	const lists = "zk_response_packet_get_children_cache_"
	counted := tally{
		requests: metric("zk_packets_received") - sessions[core.SessionName(own)] - b.questions,
		watches:  metric("zk_watch_count"),
		listings: metric(lists+"hits") + metric(lists+"misses"),
	}
	return counted, err
}

var connection = regexp.MustCompile(`recved=(\d+),sent=\d+,sid=0x(\w+)`)

// requestsBySession returns the requests so far on each connection, by its session's name.
func (b *bench) requestsBySession(ctx context.Context) (map[string]float64, error) {
	text, err := b.zookeeper.Command(ctx, "cons")
	requests := map[string]float64{}
	for _, match := range connection.FindAllStringSubmatch(text, -1) {
		requests[match[2]], _ = strconv.ParseFloat(match[1], 64) // It is all digits.
	}
	return requests, err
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
