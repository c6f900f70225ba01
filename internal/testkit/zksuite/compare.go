package zksuite

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/zk/zkwire"
)

const (
	compareRounds = 40
	compareSteps  = 250
)

// Compare sends the same seeded random requests to two standalone servers, and requires the same
// answers: outcomes, bodies, events and the steps of the zxid. Nobody else may use either server,
// and no earlier session may be left to expire on it.
func Compare(t *testing.T, wantAddr, gotAddr string) {
	for round := range compareRounds {
		root := "/zksuite-compare-" + strconv.Itoa(round)
		want := newSubject(t, wantAddr, root)
		got := newSubject(t, gotAddr, root)
		random := generator{Rand: rand.New(rand.NewPCG(1, uint64(round))), root: root}
		for step := range compareSteps {
			req := random.request()
			require.Equal(t, want.observe(req), got.observe(req), "round %d, step %d: %v", round, step, req)
		}
		want.must(request{op: zkwire.OpClose})
		got.must(request{op: zkwire.OpClose})
	}
}

// A subject is a client whose observations leave out what differs between any two servers.
type subject struct {
	*client
	origin int64 // the zxid of the root's creation
}

type observation struct {
	Code    zkwire.Code
	Zxid    int64
	Results []result
	Unread  int
	Events  []zkwire.Event
}

func newSubject(t *testing.T, addr, root string) subject {
	c := newSite(t, addr, root).connect(t)
	return subject{client: c, origin: c.stat(root).Czxid}
}

func (s subject) observe(req request) observation {
	r := s.call(req)
	seen := observation{Code: r.code, Zxid: r.zxid - s.origin, Events: s.events}
	s.events = nil
	if r.code == zkwire.OK {
		seen.Results = results(req.op, r.Reader)
	}
	seen.Unread = r.Len()
	for i := range seen.Results {
		slices.Sort(seen.Results[i].Children)
		seen.Results[i].Stat = s.relative(seen.Results[i].Stat)
	}
	return seen
}

// relative counts zxids from the origin, drops the times, and calls the subject's own session 1.
func (s subject) relative(stat zkwire.Stat) zkwire.Stat {
	if stat == (zkwire.Stat{}) {
		return stat
	}
	stat.Czxid -= s.origin
	stat.Mzxid -= s.origin
	stat.Pzxid -= s.origin
	stat.Ctime = 0
	stat.Mtime = 0
	if stat.Owner == s.session {
		stat.Owner = 1
	}
	return stat
}

// A generator makes requests on so few paths that they often meet.
type generator struct {
	*rand.Rand
	root string
}

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) path() string {
	return g.root + pick(g, "/a", "/a", "/a", "/b", "/b", "/a/a", "/a/b", "/b/a", "/a/a/a", "/a/", "/a/..", "//a")
}

func (g generator) version() int32 {
	return pick[int32](g, zkwire.AnyVersion, zkwire.AnyVersion, 0, 0, 1)
}

func (g generator) data() []byte { return pick(g, nil, []byte{}, fmt.Append(nil, g.IntN(1000))) }

func (g generator) acl() zkwire.ACL {
	open := anyone(zkwire.PermAll)
	restricted := anyone(zkwire.PermAdmin | g.Int32N(zkwire.PermAll))
	invalid := zkwire.ACL{}
	return pick(g, open, open, restricted, invalid)
}

func (g generator) request() request {
	switch g.IntN(11) {
	case 0, 1, 2:
		op := pick(g, zkwire.OpExists, zkwire.OpGetData, zkwire.OpGetChildren, zkwire.OpGetChildren2)
		return pick(g, read, watch)(op, pick(g, g.path(), g.path(), g.root))
	case 3:
		return pick(g, getACL(g.path()), syncPath(g.path()), setACL(g.path(), g.version(), g.acl()))
	case 4, 5:
		ops := make([]request, g.IntN(4))
		for i := range ops {
			ops[i] = pick(g, g.write(), g.write(), check(g.path(), g.version()))
		}
		return multi(ops...)
	case 6:
		path := g.root + pick(g, "", "/a", "/a/a")
		kind := pick(g, zkwire.DataWatch, zkwire.ChildWatch, zkwire.TreeWatch, zkwire.AnyWatch)
		return pick(g, watchTree(path), unwatch(path, kind), unwatch(path, kind))
	default:
		return g.write()
	}
}

func (g generator) write() request {
	flags := pick[int32](g, 0, 0, 0, 0, 0, zkwire.Ephemeral, zkwire.Sequential, zkwire.Ephemeral|zkwire.Sequential)
	return pick(g,
		create(g.path(), g.data(), flags), create2(g.path(), g.data(), flags), createWithACL(g.path(), g.acl()),
		set(g.path(), g.data(), g.version()), remove(g.path(), g.version()), remove(g.path(), zkwire.AnyVersion))
}
