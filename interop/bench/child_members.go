//go:build interop

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// The options of a host's process.
const (
	largeRecords = "large"       // Its client may write records of up to maxLargeRecord.
	rebuildable  = "rebuildable" // Its participants keep no data, so no record of holders is kept.
)

type component interface {
	Start(context.Context) error
	Close() error
}

// hosted is what runs in the process of a strandHost.
type hosted struct {
	client      *helix.Client
	options     []participant.Option
	running     map[string]component
	router      *routing.ClusterRouter // The last one started.
	transitions atomic.Int64
	profile     *profile
}

// hostMembers obeys a strandHost until its input closes.
func hostMembers(ctx context.Context, address string, options []string) (err error) {
	h := &hosted{running: map[string]component{}}
	var opts []helix.Option
	if slices.Contains(options, largeRecords) {
		opts = append(opts, helix.WithMaxRecordSize(maxLargeRecord))
	}
	if slices.Contains(options, rebuildable) {
		h.options = append(h.options, participant.WithRebuildable())
	}
	h.client, err = helix.NewClient(address, opts...)
	if err != nil {
		return err
	}
	defer h.client.Close()
	orders := bufio.NewReader(os.Stdin)
	for {
		var verb, subject, object string
		if _, err := fmt.Fscanln(orders, &verb, &subject, &object); errors.Is(err, io.EOF) {
			return nil
		}
		answer, err := h.obey(ctx, verb, subject, object)
		if err != nil {
			return err
		}
		fmt.Println(answer)
	}
}

func (h *hosted) obey(ctx context.Context, verb, subject, object string) (answer float64, err error) {
	switch verb {
	case "leave":
		err = h.running[object].Close()
		delete(h.running, object)
	case "heap":
		answer = heapMiB()
	case "idle":
		answer, err = idlePercent(ctx)
	case "transitions":
		answer = float64(h.transitions.Load())
	case "profile":
		h.profile, err = startProfile(subject)
	case "unprofile":
		h.profile.stop()
	case "segments":
		answer, err = h.routed(ctx, routing.Request{Table: subject})
	case "segments-at":
		answer, err = h.routed(ctx, routing.Request{Table: subject, Filter: routing.Eq(timeColumn, object)})
	case "await-segments":
		err = until(ctx, planEvery, func() (bool, error) {
			n, err := h.routed(ctx, routing.Request{Table: subject})
			return strconv.Itoa(int(n)) == object, err
		})
	case "await-use", "await-disuse":
		err = until(ctx, planEvery, func() (bool, error) {
			n, err := h.uses(ctx, subject, object)
			return (n > 0) == (verb == "await-use"), err
		})
	default:
		h.running[object], err = h.newComponent(verb, h.client.Cluster(subject), object)
		if err == nil {
			err = h.running[object].Start(ctx)
		}
	}
	return answer, err
}

func (h *hosted) newComponent(verb string, cluster *helix.Cluster, id string) (_ component, err error) {
	count := func(context.Context, participant.Transition) error {
		h.transitions.Add(1)
		return nil
	}
	models := map[string]string{"join": "MasterSlave", "hold": "OnlineOffline", "serve": pinot.SegmentModel().Name()}
	switch verb {
	case "join", "hold", "serve":
		return participant.New(cluster, id, append(h.options, participant.WithModel(models[verb], count))...)
	case "track":
		return capability.NewTracker(spectator.New(cluster))
	case "watch":
		return spectator.New(cluster).Listen(spectator.ExternalViews()), nil
	case "route":
		h.router, err = routing.New(spectator.New(cluster), routing.WithAllTables())
		return h.router, err
	case "lead":
		return controller.New(cluster, id)
	}
	return nil, fmt.Errorf("unknown order %q", verb)
}

// routed counts the segments that a plan's servers must answer for.
func (h *hosted) routed(ctx context.Context, req routing.Request) (float64, error) {
	plan, err := h.router.Route(ctx, req)
	if err != nil {
		return 0, err
	}
	segments := 0
	for target := range plan.Targets.All() {
		segments += target.Segments.Len()
	}
	return float64(segments), nil
}

// uses counts the plans of a table that have a server, of one plan for each replica.
func (h *hosted) uses(ctx context.Context, table, server string) (plans float64, err error) {
	for id := range uint64(replicas) {
		plan, err := h.router.Route(ctx, routing.Request{Table: table, ID: id, Strict: true})
		if err != nil {
			return 0, err
		}
		for target := range plan.Targets.All() {
			if target.Instance == server {
				plans++
			}
		}
	}
	return plans, nil
}
