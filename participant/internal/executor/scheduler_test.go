package executor

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/strand/strand/helix"
)

func TestScheduler(t *testing.T) {
	var (
		load      = class{resource: "db", hop: helix.Hop{From: "OFFLINE", To: "SLAVE"}, load: true}
		promotion = class{resource: "db", hop: helix.Hop{From: "SLAVE", To: "MASTER"}}
		other     = class{resource: "other", hop: load.hop, load: true}
		note      = class{kind: messageJob}
	)
	for name, c := range map[string]struct {
		limits Limits
		queued []class
		starts []int // At first.
		then   []int // Once the first of those is done.
	}{
		"loads leave a worker free": {Limits{Workers: 4}, []class{load, load, load, load}, []int{0, 1, 2}, []int{3}},
		"a promotion goes first":    {Limits{Workers: 1}, []class{load, promotion, load}, []int{1}, []int{0}},
		"the total is bounded":      {Limits{Workers: 2}, []class{promotion, promotion, load}, []int{0, 1}, []int{2}},
		"messages run apart":        {Limits{Workers: 1}, []class{load, note, note}, []int{0, 1}, nil},
		"resources take turns":      {Limits{Workers: 1}, []class{load, load, load, other}, []int{0}, []int{3}},
		"the last load is kept for another resource": {
			Limits{Workers: 14},
			append(slices.Repeat([]class{load}, 11), promotion), []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 11}, []int{9},
		},
		"a resource has its own": {
			Limits{Workers: 1, Resources: map[string]int{"db": 3}},
			[]class{load, load, load, other}, []int{0, 1, 3}, []int{2},
		},
		"a transition's limit wins": {
			Limits{Workers: 9, Resources: map[string]int{"db": 1}, Hops: map[helix.Hop]int{load.hop: 1}},
			[]class{load, other, promotion}, []int{0, 2}, []int{1},
		},
	} {
		s := newScheduler[int](c.limits)
		drain := func() (started []int) {
			for i, ok := s.next(); ok; i, ok = s.next() {
				started = append(started, i)
			}
			return started
		}
		for i, class := range c.queued {
			s.add(class, i)
		}
		assert.ElementsMatch(t, c.starts, drain(), name)
		s.done(c.queued[c.starts[0]])
		assert.ElementsMatch(t, c.then, drain(), name)
	}
}
