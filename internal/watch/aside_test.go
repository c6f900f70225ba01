package watch_test

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/zk/zkserver"
)

// large returns a text that is decoded aside.
func large(start string) string { return start + strings.Repeat(" ", 40<<10) }

// stallDecoding writes a large node, and small ones in the same transaction. It returns once
// the large one is being decoded, which ends only with release.
func (f *fixture) stallDecoding(largePath string, smallPaths ...string) (release func()) {
	text := large("new")
	decoding := make(chan struct{})
	released := make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	f.t.Cleanup(release)
	stall := func(decoded string) {
		if decoded == text {
			close(decoding)
			<-released
		}
	}
	f.onDecode.Store(&stall)

	nodes := []zkserver.Node{{Path: root + "/" + largePath, Data: []byte(text)}}
	for _, path := range smallPaths {
		nodes = append(nodes, zkserver.Node{Path: root + "/" + path, Data: []byte("new")})
	}
	require.NoError(f.t, f.server.Put(nodes...))
	<-decoding
	return release
}

func TestALargeNodeHoldsUpOnlyItsOwnGroup(t *testing.T) {
	f := newFixture(t)
	for _, path := range []string{"group1/large", "group1/small", "group1/dir/a", "group2/a", "lead/a"} {
		f.put(path, "old")
	}
	f.subscribe(data("group1/large"), data("group2/a"), data("lead/a"))
	neighbour := f.subscribe(data("group1/small"), dir("group1/dir"))

	release := f.stallDecoding("group1/large", "group1/small", "group1/dir/b")
	for _, text := range []string{"1", "2"} {
		f.put("group2/a", text)
		f.put("lead/a", text)
		f.awaitValue("group2/a", text)
		f.awaitValue("lead/a", text)
	}
	changed := neighbour.Changed()
	release()
	f.await("the group's changes, and word of them", func(t *tree) bool {
		return value(t, "group1/dir/b") == "new" && isClosed(changed)
	})

	for _, p := range f.history() {
		shown := value(p.tree, "group1/large") == large("new")
		require.Equal(t, shown, value(p.tree, "group1/small") == "new")
		require.Equal(t, shown, value(p.tree, "group1/dir/b") == "new")
	}
}

func TestHugeNodesThatWaitLeaveTheCoresToOthers(t *testing.T) {
	f := newFixture(t)
	f.put("group/large", "old")
	f.subscribe(data("group/large"))
	var paths []string
	for i := range runtime.GOMAXPROCS(0) {
		paths = append(paths, fmt.Sprint("group", i, "/huge"))
		f.put(paths[i], "old")
		f.subscribe(data(paths[i]))
	}

	// Gzip's mark, and a trailer that states 100 MiB.
	huge := string(binary.LittleEndian.AppendUint32([]byte("\x1f\x8b"+strings.Repeat(" ", 200<<10)), 100<<20))
	waiting := make(chan struct{}, len(paths))
	released := make(chan struct{})
	defer close(released)
	stall := func(decoded string) {
		if decoded == huge {
			waiting <- struct{}{}
			<-released
		}
	}
	f.onDecode.Store(&stall)
	for _, path := range paths {
		f.put(path, huge)
		<-waiting
	}
	f.put("group/large", large("new"))
	f.awaitValue("group/large", large("new"))
}

func TestAChangeToAHeldGroupFollowsItsRelease(t *testing.T) {
	f := newFixture(t)
	f.put("group/large", "old")
	f.put("other", "old")
	f.subscribe(data("group/large"), data("other"))

	release := f.stallDecoding("group/large")
	f.put("group/large", "newest")
	f.put("other", "new")
	require.Equal(t, "old", value(f.awaitValue("other", "new"), "group/large"))
	release()
	f.awaitValue("group/large", "newest")
}

func TestAwaitWaitsForWhatIsDecodedAside(t *testing.T) {
	f := newFixture(t)
	f.put("group/large", "old")
	s := f.subscribe(data("group/large"))

	release := f.stallDecoding("group/large")
	var releaser sync.WaitGroup
	defer releaser.Wait()
	releaser.Go(release)
	require.Equal(t, large("new"), value(f.sync(s), "group/large"))
}

func TestANewNodeOfAHeldGroupIsShownWithTheListThatNamesIt(t *testing.T) {
	f := newFixture(t)
	f.put("views/group-offline", "old")
	f.subscribe(dir("views"))

	release := f.stallDecoding("views/group-offline")
	awaitArrival, answer := f.hold(list("views"))
	f.put("views/group-realtime", "new")
	awaitArrival()
	answer()
	release()
	f.awaitValue("views/group-realtime", "new")
	for _, p := range f.history() {
		if p.Has(dir("views")) {
			require.Equal(t, len(p.Dir("views").Listing.Names), p.Dir("views").Nodes.Len())
		}
	}
}

func TestWhatIsHeldWhenTheConnectionIsLostIsInDoubt(t *testing.T) {
	f := newFixture(t)
	f.put("group/large", "old")
	f.subscribe(data("group/large"))

	release := f.stallDecoding("group/large")
	f.server.Stop()
	f.await("staleness", func(t *tree) bool { return !isFresh(t) })
	release()
	f.await("doubt", func(t *tree) bool { return t.Doubt("group", "large") != nil })
	require.NoError(t, f.server.Restart())
	require.NoError(t, f.awaitValue("group/large", large("new")).Doubt("group", "large"))
}

func TestANodeOfAHeldGroupLeavesItsListOnlyAfterTheGroupsEarlierChanges(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"group-large", "group-small", "group-dropped"} {
		f.put("views/"+name, "old")
	}
	f.subscribe(want{Path: "views", Rule: namesRule}, data("views/group-large"), data("views/group-small"))

	release := f.stallDecoding("views/group-large")
	awaitArrival, answer := f.hold(list("views"))
	f.put("views/group-small", "new")
	f.remove("views/group-dropped")
	awaitArrival()
	answer()
	release()

	isDropped := func(t *tree) bool { return t.Dir("views").Listing != nil && len(t.Dir("views").Listing.Names) == 2 }
	f.await("the shorter list", isDropped)
	for _, p := range f.history() {
		if isDropped(p.tree) {
			require.Equal(t, "new", value(p.tree, "views/group-small"))
			require.Equal(t, "new", strings.TrimSpace(value(p.tree, "views/group-large")))
		}
	}
}
