package controller_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/helix/rules"
)

// recordWrites returns a function that lists the paths which clients have written since, in order.
func (r *rig) recordWrites() func() []string {
	var mu sync.Mutex
	var paths []string
	r.Cleanup(r.zk.Intercept(func(req helixtest.Request) error {
		if req.Op == helixtest.OpCreate || req.Op == helixtest.OpSet || req.Op == helixtest.OpDelete {
			mu.Lock()
			defer mu.Unlock()
			paths = append(paths, strings.TrimPrefix(req.Path, "/demo/"))
		}
		return nil
	}))
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(paths)
	}
}

func under(dir string, paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool { return !strings.HasPrefix(path, dir) })
}

// report replaces a puppet's current state with one in which the first n partitions are online.
func (r *rig) report(instance, resource string, n int) {
	current := helix.NewRecord(resource)
	current.Simple["STATE_MODEL_DEF"] = "OnlineOffline"
	for i := range n {
		current.SetEntry(fmt.Sprintf("%s_%d", resource, i), "CURRENT_STATE", helix.Online)
	}
	r.put(r.statePath(instance, resource), current)
}

// table stores an OnlineOffline resource with all of its partitions on one instance.
func (r *rig) table(name string, partitions int, instance string, fields ...string) {
	lists := slices.Repeat([][]string{{instance}}, partitions)
	fields = append(fields, "NUM_PARTITIONS", fmt.Sprint(partitions))
	r.ideal(name, helix.SemiAuto, "OnlineOffline", lists, fields...)
}

// bucketedView merges a view's buckets.
func (r *rig) bucketedView(resource string) states {
	merged := r.view(resource)
	for _, bucket := range r.zk.Children("/demo/EXTERNALVIEW/" + resource) {
		maps.Copy(merged, r.view(resource+"/"+bucket))
	}
	return merged
}

func TestOnlyChangedBucketsAreWritten(t *testing.T) {
	r := emptyRig(t, "a")
	r.table("db", 100, "a", "BUCKET_SIZE", "1", "STRAND_STORAGE", "LOCAL")
	r.report("a", "db", 99)
	r.start("c")
	load := r.awaitQueue("a", 1)[0]
	r.settle()

	written := r.recordWrites()
	r.store(load)
	r.discard(load)
	r.await("the last partition", func() bool { return len(r.bucketedView("db")) == 100 })
	r.settle()
	require.Equal(t, []string{"EXTERNALVIEW/db/db_p99-p99", "EXTERNALVIEW/db"}, under("EXTERNALVIEW", written()))
	require.Equal(t, []string{holdersOfDB + "/db_p99-p99", holdersOfDB}, under(holdersOfDB, written()))
}

func TestANewLeaderWritesOnlyChangedBucketsOfAView(t *testing.T) {
	r := emptyRig(t, "a")
	r.table("db", 20, "a", "BUCKET_SIZE", "2")
	r.report("a", "db", 19)
	first := r.start("first")
	r.settle()
	require.NoError(t, first.Close())

	written := r.recordWrites()
	r.start("second")
	r.settle()
	r.report("a", "db", 20)
	r.settle()
	require.Equal(t, []string{"EXTERNALVIEW/db/db_p18-p19", "EXTERNALVIEW/db"}, under("EXTERNALVIEW", written()))
}

func TestOldBucketsDoNotComeBackWithAnotherBucketSize(t *testing.T) {
	r := emptyRig(t, "a")
	r.table("db", 4, "a", "BUCKET_SIZE", "2", "STRAND_STORAGE", "LOCAL")
	r.report("a", "db", 1)
	first := r.start("first")
	r.settle()
	require.NoError(t, first.Close())

	r.set("IDEALSTATES/db", "BUCKET_SIZE", "0")
	r.report("a", "db", 2)
	r.start("second")
	r.settle()
	r.put("EXTERNALVIEW/db/db_p0-p1", helix.NewRecord("db"))

	r.set("IDEALSTATES/db", "BUCKET_SIZE", "4")
	r.settle()
	written := r.recordWrites()
	r.report("a", "db", 3)
	r.settle()
	require.Equal(t, []string{"db_p0-p3"}, r.zk.Children("/demo/EXTERNALVIEW/db"))
	require.Equal(t, []string{"db_p0-p3"}, r.zk.Children("/demo/"+holdersOfDB))
	require.Len(t, under(holdersOfDB, written()), 4, "one write: the bucket, the head and two deletions")
}

func TestAViewComesRightAfterOthersWritesAndFailedOnes(t *testing.T) {
	r := emptyRig(t, "a")
	const partitions = 12
	r.table("db", partitions, "a")
	r.start("c")
	random := rand.New(rand.NewPCG(1, 2))
	foreign := helix.NewRecord("db")
	foreign.Maps = states{"db_1": {"z": helix.Online}, "db_40": {"z": helix.Online}}
	someNode := func() string {
		nodes := append(r.zk.Children("/demo/EXTERNALVIEW/db"), "")
		return strings.TrimSuffix("EXTERNALVIEW/db/"+nodes[random.IntN(len(nodes))], "/")
	}
	failOnce := func(err error) {
		var once sync.Once
		r.Cleanup(r.zk.Intercept(func(req helixtest.Request) (result error) {
			if req.Op == helixtest.OpSet && strings.HasPrefix(req.Path, "/demo/EXTERNALVIEW/db") {
				once.Do(func() { result = err })
			}
			return result
		}))
	}
	faults := []func(){
		func() { r.put(someNode(), foreign) },
		func() { r.zk.Put("/demo/"+someNode(), []byte("not a record")) },
		func() { r.zk.Delete("/demo/" + someNode()) },
		func() { r.put("EXTERNALVIEW/db/stray", foreign) },
		func() { r.set("IDEALSTATES/db", "BUCKET_SIZE", fmt.Sprint(random.IntN(4))) },
		func() { failOnce(helixtest.ErrDeny) },
		func() { failOnce(helixtest.ErrLoseReply) },
	}
	for range 40 {
		faults[random.IntN(len(faults))]()
		online := random.IntN(partitions + 1)
		r.report("a", "db", online)
		want := states{}
		for i := range online {
			want[fmt.Sprint("db_", i)] = map[string]string{"a": helix.Online}
		}
		r.await(fmt.Sprint("the view ", want), func() bool {
			head := r.get("EXTERNALVIEW/db")
			view := head.Maps
			if head.Simple["BUCKET_SIZE"] != "0" {
				view = r.bucketedView("db")
			}
			return head.Simple["NUM_PARTITIONS"] != "" && maps.EqualFunc(want, view, maps.Equal)
		})
	}
}

func TestWritesOfALargeViewAndItsHoldersAreCoalesced(t *testing.T) {
	r := emptyRig(t, "a")
	const partitions, loads = 3 * rules.LargeResource, 10
	r.table("db", partitions, "a", "STRAND_STORAGE", "LOCAL")
	r.report("a", "db", partitions-loads)
	r.start("c")
	r.settle()

	written := r.recordWrites()
	start := time.Now()
	for n := partitions - loads + 1; n <= partitions; n++ {
		r.report("a", "db", n)
		r.settle()
	}
	r.await("the last load to show", func() bool { return len(r.view("db")) == partitions })
	pauses := time.Since(start) / rules.ViewPause(partitions-loads)
	require.LessOrEqual(t, len(under("EXTERNALVIEW", written())), 1+int(pauses))
	r.await("the last load to be on record", func() bool {
		return r.get(holdersOfDB).Maps[fmt.Sprint("db_", partitions-1)]["a"] == "CURRENT"
	})
	// The last write waits for nothing.
	pauses = time.Since(start) / rules.ViewPause(partitions)
	require.LessOrEqual(t, len(under(holdersOfDB, written())), 2+int(pauses))
}

func TestAFailOverGoesAheadOfBulkWork(t *testing.T) {
	r := emptyRig(t, "a", "b", "loader")
	r.masterSlave("db", "a", "b")
	var mu sync.Mutex
	var passes []controller.Pass
	c := r.start("c", controller.WithMaxPending(rules.LargeResource), controller.WithHooks(controller.Hooks{
		Pass: func(p controller.Pass) {
			mu.Lock()
			defer mu.Unlock()
			if p.Messages > 0 {
				passes = append(passes, p)
			}
		},
	}))
	r.converge("db", one("db_0", "a", helix.Master, "b", helix.Slave))

	// The pause has one pass find both.
	r.set("CONTROLLER/PAUSE", "REASON", "test")
	r.await("the pause", func() bool { return c.Status().Paused })
	r.table("bulk", rules.LargeResource, "loader")
	r.kill("a")
	r.settle()
	mu.Lock()
	passes = nil
	mu.Unlock()
	sent := c.messages.Load()
	written := r.recordWrites()
	r.zk.Delete("/demo/CONTROLLER/PAUSE")
	r.await("all the loads", func() bool { return c.messages.Load()-sent == 1+rules.LargeResource })
	r.settle()

	require.Contains(t, under("INSTANCES", written())[0], "INSTANCES/b/MESSAGES/")
	mu.Lock()
	defer mu.Unlock()
	require.Equal(t, 1, passes[0].Resources, "the large resource was planned before the fail-over was sent")
	for _, p := range passes {
		require.LessOrEqual(t, p.Messages, 512)
	}
}

func TestAPromotionWaitsForHoldersThatWerePutOff(t *testing.T) {
	r := emptyRig(t, "a")
	lists := slices.Repeat([][]string{{"a"}}, 3*rules.LargeResource)
	r.ideal("db", helix.SemiAuto, "MasterSlave", lists, "STRAND_STORAGE", "LOCAL")
	r.start("c", controller.WithMaxPending(5))
	for promotions := 0; promotions < 5; {
		for _, m := range r.awaitQueue("a", 1) {
			if m.To == helix.Master {
				require.Equal(t, "CURRENT", r.get(holdersOfDB).Maps[m.Partition]["a"])
				promotions++
			}
			r.store(m)
			r.discard(m)
		}
	}
}
