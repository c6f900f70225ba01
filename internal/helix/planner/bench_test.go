package planner_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules/field"
)

func (w *world) spread(mode helix.Mode, partitions int) {
	names := w.cluster.Names
	w.define(mode, func(r *helix.Record) {
		r.Simple[field.Replicas] = "3"
		for p := range partitions {
			list := []string{names[p%len(names)], names[(p+1)%len(names)], names[(p+2)%len(names)]}
			r.Lists[fmt.Sprint("db_", p)] = list
		}
	})
}

// BenchmarkFailOver plans for the loss of one instance in ten.
func BenchmarkFailOver(b *testing.B) {
	for _, mode := range []helix.Mode{helix.SemiAuto, helix.FullAuto} {
		b.Run(string(mode), func(b *testing.B) {
			w := newWorld(b, helix.MasterSlave(), nodes(10)...)
			w.spread(mode, 1024)
			w.converge()
			w.kill("n0")
			r := w.resource()
			r.Pasts = nil
			w.cluster.Instances["n0"].Session = "back"
			before := *r
			before.States = w.resource().States
			previous := planner.Plan(w.cluster, &before, nil)
			w.kill("n0")
			b.ReportAllocs()
			for b.Loop() {
				planner.Admit(w.cluster, w.limits, []*planner.Result{planner.Plan(w.cluster, r, previous)})
			}
		})
	}
}

// BenchmarkThrottledPass is a pass in which ten messages are sent, and all others wait.
func BenchmarkThrottledPass(b *testing.B) {
	for _, partitions := range []int{500, 5000, 50_000} {
		b.Run(fmt.Sprint(partitions), func(b *testing.B) {
			w := newWorld(b, helix.MasterSlave(), nodes(10)...)
			w.configure(nil, throttle("ANY", "CLUSTER", 10))
			w.spread(helix.FullAuto, partitions)
			r := w.resource()
			result := planner.Plan(w.cluster, r, nil)
			b.ReportAllocs()
			for b.Loop() {
				for _, s := range planner.Admit(w.cluster, w.limits, []*planner.Result{result}) {
					result.Sent(s, w.cluster.Now.Add(-time.Hour))
				}
				result = planner.Plan(w.cluster, r, result)
			}
		})
	}
}
