package routing_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// A server that is killed stays live for a session timeout, and so seems to be loading
// each segment that begins meanwhile. Its peers are already serving that segment's rows.

func TestANewSegmentIsNotLeftToAServerThatIsNotAsked(t *testing.T) {
	for _, selector := range []pinot.Selector{pinot.Balanced, pinot.StrictReplicaGroup} {
		f := newFixture(t, "a", "b", "c", "d")
		f.live("a", "b", "c", "d")
		config := pinot.TableConfig{Name: "logs_OFFLINE", Selector: selector}
		f.table(config, placement{"old": "d"})
		r := f.router(routing.WithTables("logs"))
		f.ideal(config.Name, placement{"old": "d", "new": "a b"})
		f.external(config.Name, placement{"old": "d", "new": "b"})
		for id := range uint64(2) {
			plan := r.plan(request{ID: id})
			assert.Equal(t, "b[new] d[old]", show(targets(plan), &plan.Coverage), selector)
			assert.Empty(t, plan.Loading)
		}
	}
}

func TestNewSegmentsOfAStrictGroupMoveTogether(t *testing.T) {
	f := newFixture(t, "a", "b", "c", "d")
	f.live("a", "b", "c", "d")
	config := pinot.TableConfig{Name: "logs_OFFLINE", Selector: pinot.StrictReplicaGroup}
	f.table(config, placement{"old": "d"})
	r := f.router(routing.WithTables("logs"))
	f.ideal(config.Name, placement{"old": "d", "n1": "a b c", "n2": "a b c", "n3": "a b c"})
	f.external(config.Name, placement{"old": "d", "n2": "b", "n3": "c"})
	assert.Equal(t, "b[n2 n1? n3?] d[old]", r.show(request{}))
}

func TestANewSegmentOutlivesItsFailedServer(t *testing.T) {
	f := newFixture(t, "a", "b", "c")
	f.live("a", "b", "c")
	f.table(grouped, placement{"old": "a b"})
	r := f.router(routing.WithEjection(time.Hour, time.Hour), routing.WithTables("logs"))
	f.ideal(grouped.Name, placement{"old": "a b", "new": "a c"})
	f.external(grouped.Name, placement{"old": "a b", "new": "c"})
	plan := r.plan(request{})
	assert.Equal(t, "a[old new?]", show(targets(plan), &plan.Coverage))
	assert.Equal(t, "b[old] c[new]", showResult(scatter(t, plan, fleet{"a": dead})), "retried")
	assert.Equal(t, "b[old] c[new]", showResult(scatter(t, plan, nil)), "diverted")
}
