package controller_test

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/waged"
)

const (
	assignmentsDir = "/demo/ASSIGNMENT_METADATA"
	bestPointer    = assignmentsDir + "/BEST_POSSIBLE/LAST_SUCCESSFUL_WRITE"
)

// addWAGED stores a MasterSlave resource with two replicas.
func (r *rig) addWAGED(name string, partitions int) {
	r.ideal(name, helix.FullAuto, "MasterSlave", make([][]string, partitions), "REPLICAS", "2",
		"REBALANCER_CLASS_NAME", "org.apache.helix.controller.rebalancer.waged.WagedRebalancer")
}

// assignmentReader returns a function that reads what is stored for Java, or nil while the two kinds differ.
func (r *rig) assignmentReader() func() map[string]states {
	cluster := (*core.Cluster)(r.cluster(r.zk.Addr()))
	session, err := cluster.Link().Connected(r.Context())
	require.NoError(r, err)
	store := waged.Store{Cluster: cluster, Session: session}
	return func() map[string]states {
		best, err := store.Read(r.Context(), waged.BestPossible)
		require.NoError(r, err)
		baseline, err := store.Read(r.Context(), waged.Baseline)
		require.NoError(r, err)
		if !maps.Equal(best, baseline) {
			return nil
		}
		stored := map[string]states{}
		for name, entry := range best {
			stored[name], err = entry.States()
			require.NoError(r, err)
		}
		return stored
	}
}

// awaitStored has the puppets obey until just these resources are stored, as their views
// show them and on every live puppet.
func (r *rig) awaitStored(resources ...string) map[string]states {
	r.Helper()
	read := r.assignmentReader()
	views := map[string]states{}
	r.await("the placement to be stored", func() bool {
		r.obey()
		used := map[string]string{}
		for _, name := range resources {
			views[name] = r.view(name)
			for _, replicas := range views[name] {
				maps.Copy(used, replicas)
			}
		}
		return reflect.DeepEqual(views, read()) && (len(resources) == 0 || len(used) == len(r.sessions))
	})
	return views
}

// onAssignments has f see the requests of one kind for Java's assignments.
func (r *rig) onAssignments(op helixtest.Op, f func(path string) error) (remove func()) {
	return r.zk.Intercept(func(req helixtest.Request) error {
		if req.Op != op || !strings.HasPrefix(req.Path, assignmentsDir) {
			return nil
		}
		return f(req.Path)
	})
}

func TestJavasAssignmentsFollowThePlacement(t *testing.T) {
	r := emptyRig(t, "a", "b")
	r.addWAGED("db", 6)
	r.addWAGED("logs", 3)
	r.ideal("other", helix.FullAuto, "MasterSlave", make([][]string, 3), "REPLICAS", "2")
	r.start("c")
	r.awaitStored("db", "logs")
	r.join("c")
	r.set("IDEALSTATES/logs", "REBALANCER_CLASS_NAME", "")
	r.awaitStored("db")
	r.zk.Delete("/demo/IDEALSTATES/db")
	r.awaitStored()
	r.await("old versions to go", func() bool { return len(r.zk.Children(assignmentsDir+"/BASELINE")) == 4 })
}

func TestJavasAssignmentsFollowAReplacedModel(t *testing.T) {
	r := emptyRig(t, "a", "b")
	r.addWAGED("db", 1)
	r.start("c")
	r.awaitStored("db")

	// The counts stay, so the placement does too.
	const path = "/demo/STATEMODELDEFS/MasterSlave"
	model, _ := r.zk.Get(path)
	r.zk.Put(path, []byte(strings.ReplaceAll(string(model), helix.Slave, helix.Standby)))
	read := r.assignmentReader()
	r.await("the new state to be stored", func() bool {
		return slices.Contains(slices.Collect(maps.Values(read()["db"]["db_0"])), helix.Standby)
	})
}

func TestWithoutWAGEDNoAssignmentIsTouched(t *testing.T) {
	r := emptyRig(t, "a")
	var requests atomic.Int64
	r.zk.Intercept(func(req helixtest.Request) error {
		if strings.HasPrefix(req.Path, assignmentsDir) {
			requests.Add(1)
		}
		return nil
	})
	r.ideal("db", helix.FullAuto, "MasterSlave", make([][]string, 1), "REPLICAS", "1")
	r.start("c")
	r.converge("db", one("db_0", "a", helix.Master))
	r.zk.Delete("/demo/IDEALSTATES/db")
	r.settle()
	require.Zero(t, requests.Load())
}

func TestAnEntryOutlastsWhatKeepsItsResourceFromBeingPlaced(t *testing.T) {
	r := emptyRig(t, "a", "b")
	for _, name := range []string{"broken", "disabled", "dropped"} {
		r.addWAGED(name, 2)
	}
	first := r.start("first")
	want := r.awaitStored("broken", "disabled", "dropped")
	require.NoError(t, first.Close())

	r.zk.Put("/demo/IDEALSTATES/broken", []byte("{"))
	r.set("IDEALSTATES/disabled", "HELIX_ENABLED", "false")
	r.set("CONTROLLER/MAINTENANCE", "TRIGGERED_BY", "USER")
	r.start("second")
	r.settle()
	r.zk.Delete("/demo/IDEALSTATES/dropped")
	delete(want, "dropped")
	read := r.assignmentReader()
	r.await("one entry to go", func() bool { return len(read()) == 2 })
	require.Equal(t, want, read())
}

// An offer waits for the assignments, so by then the leader has written all that it will.
func TestANewLeaderStoresNothingThatIsStored(t *testing.T) {
	r := emptyRig(t, "a", "b", "c")
	r.addWAGED("db", 6)
	first := r.start("first")
	r.awaitStored("db")
	require.NoError(t, first.Close())
	version, _ := r.zk.Get(bestPointer)

	r.startAt(standing, "second")
	r.settle()
	r.addWorkflow()
	r.awaitOffer()
	now, _ := r.zk.Get(bestPointer)
	require.Equal(t, version, now)
}

func TestAnOfferFindsThePlacementStored(t *testing.T) {
	r := emptyRig(t, "a", "b")
	r.addWAGED("db", 6)
	r.startAt(standing, "c")
	r.awaitStored("db")
	r.addWAGED("logs", 2)
	r.awaitQueue("a", 1)
	r.addWorkflow()
	r.awaitOffer()
	require.Contains(t, r.assignmentReader()(), "logs")
}

func TestANewPartitionIsStoredBeforeItIsLoaded(t *testing.T) {
	r := emptyRig(t, "a", "b")
	r.addWAGED("db", 1)
	c := r.start("first")
	r.awaitStored("db")
	var early atomic.Bool
	var before atomic.Value // The stored version that lacks the partition.
	grow := func(partitions int) {
		version, _ := r.zk.Get(bestPointer)
		before.Store(string(version))
		r.addWAGED("db", partitions)
	}
	loads := func() {
		r.awaitQueue("a", 1)
		require.False(t, early.Load())
		r.awaitStored("db")
	}
	r.zk.Intercept(func(req helixtest.Request) error {
		version, _ := r.zk.Get(bestPointer)
		isMessage := req.Op == helixtest.OpCreate && strings.Contains(req.Path, "/a/MESSAGES/")
		if isMessage && before.Load() == string(version) {
			early.Store(true)
		}
		return nil
	})
	grow(2)
	loads()

	require.NoError(t, c.Close())
	grow(3)
	r.start("second")
	loads()
}

func TestAssignmentsThatCannotBeStoredHoldNothingUp(t *testing.T) {
	r := emptyRig(t, "a", "b")
	allow := r.onAssignments(helixtest.OpCreate, func(string) error { return helixtest.ErrDeny })
	r.addWAGED("db", 1)
	c := r.startAt(brisk, "c")
	require.ErrorIs(t, r.awaitProblem(c, "", ""), helix.ErrDenied)
	r.kill("a")
	r.converge("db", one("db_0", "b", helix.Master))
	offers := r.countOffers()
	r.addWorkflow()
	r.awaitMore(offers, 1)

	r.zk.Delete("/demo/" + workflowNode)
	r.join("a")
	allow()
	r.awaitStored("db")
	r.await("the problem to go", func() bool { return len(c.Status().Problems) == 0 })
}

func TestADeposedLeaderFinishesNoAssignment(t *testing.T) {
	r := emptyRig(t, "a", "b")
	var depose sync.Once
	r.onAssignments(helixtest.OpCreate, func(path string) error {
		if strings.HasSuffix(path, "/0/METADATA") {
			depose.Do(func() {
				r.zk.Delete("/demo/" + leaderNode)
				r.set(leaderNode, "SESSION_ID", "fe")
			})
		}
		return nil
	})
	r.addWAGED("db", 2)
	c := r.start("c")
	r.await("the term to end", func() bool { return !c.Status().Leading })
	require.Equal(t, []string{"0"}, r.zk.Children(assignmentsDir+"/BEST_POSSIBLE/0"))
	require.Empty(t, r.assignmentReader()())
}
