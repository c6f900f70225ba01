package zksuite

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/zk/zkwire"
)

func testStat(t *testing.T, s site) {
	c := s.connect(t)
	path := s.path("node")
	made := decode(zkwire.OpCreate2, c.must(create2(path, []byte("abc"), 0)).Reader)
	zxid := made.Stat.Czxid
	millis := made.Stat.Ctime
	want := zkwire.Stat{Czxid: zxid, Mzxid: zxid, Pzxid: zxid, Ctime: millis, Mtime: millis, DataLength: 3}
	require.Equal(t, result{Op: zkwire.OpCreate2, Path: path, Stat: want}, made)
	require.WithinDuration(t, time.Now(), time.UnixMilli(millis), patience)
	require.Equal(t, zxid, c.stat(s.root).Pzxid)

	changed := c.must(set(path, []byte("abcde"), 0)).Stat()
	require.Greater(t, changed.Mzxid, zxid)
	require.GreaterOrEqual(t, changed.Mtime, millis)
	want.Mzxid = changed.Mzxid
	want.Mtime = changed.Mtime
	want.Version = 1
	want.DataLength = 5
	require.Equal(t, want, changed)

	last := c.must(create(path+"/a", nil, 0), create(path+"/b", nil, 0), remove(path+"/a", 0))
	want.Pzxid = last.zxid
	want.Cversion = 3
	want.NumChildren = 1
	require.Equal(t, result{Op: zkwire.OpGetChildren2, Children: []string{"b"}, Stat: want},
		decode(zkwire.OpGetChildren2, c.must(read(zkwire.OpGetChildren2, path)).Reader))

	want.Aversion = 1
	require.Equal(t, want, c.must(setACL(path, 0, anyone(zkwire.PermAll))).Stat())
	require.Equal(t, result{Op: zkwire.OpGetData, Data: []byte("abcde"), Stat: want},
		decode(zkwire.OpGetData, c.must(read(zkwire.OpGetData, path)).Reader))
}

func testNilAndEmptyData(t *testing.T, s site) {
	c := s.connect(t)
	require.Nil(t, c.must(read(zkwire.OpGetData, s.root)).Bytes())
	require.Equal(t, []byte{}, c.must(set(s.root, []byte{}, 0), read(zkwire.OpGetData, s.root)).Bytes())
	require.Nil(t, c.must(set(s.root, nil, 1), read(zkwire.OpGetData, s.root)).Bytes())
}

func testSequential(t *testing.T, s site) {
	c := s.connect(t)
	require.Equal(t, s.path("n-0000000000"), c.must(create(s.path("n-"), nil, zkwire.Sequential)).Text())
	c.must(create(s.path("plain"), nil, 0), remove(s.path("plain"), 0))
	// Every create takes a number and no delete does. The name may be empty.
	require.Equal(t, s.path("0000000002"), c.must(create(s.path(""), nil, zkwire.Sequential|zkwire.Ephemeral)).Text())
	require.Equal(t, c.session, c.stat(s.path("0000000002")).Owner)
}

func testErrors(t *testing.T, s site) {
	c := s.connect(t)
	missing := s.path("missing")
	live := s.path("live")
	c.must(create(live, nil, zkwire.Ephemeral))
	c.expect(zkwire.NoNode,
		read(zkwire.OpExists, missing),
		read(zkwire.OpGetData, missing),
		read(zkwire.OpGetChildren, missing),
		getACL(missing),
		create(missing+"/a", nil, 0),
		set(missing, nil, 0),
		remove(missing, 0),
		setACL(missing, 0, anyone(zkwire.PermAll)))
	c.expect(zkwire.NodeExists, create(live, nil, 0), create("/", nil, 0))
	c.expect(zkwire.NoChildrenForEphemerals, create(live+"/a", nil, 0))
	c.expect(zkwire.BadVersion, set(live, nil, 1), remove(live, 1), remove(s.root, 1))
	c.expect(zkwire.NotEmpty, remove(s.root, 0))
	require.Equal(t, missing, c.must(syncPath(missing)).Text())
}

func testPaths(t *testing.T, s site) {
	c := s.connect(t)
	for _, name := range []string{"a b", "...", ".a", "é", "表", "\uf900", "a\\b"} {
		c.must(create(s.path(name), nil, 0), remove(s.path(name), 0))
	}
	bad := []string{"", "relative"}
	for _, name := range []string{"", ".", "..", "\x00", "\x01", "\x7f", "\u009f", "\ue000", "\ufff0", "😀", "\xff"} {
		bad = append(bad, s.path(name))
	}
	for _, path := range bad {
		c.expect(zkwire.BadArguments, create(path, nil, 0), set(path, nil, 0), setACL(path, 0, anyone(zkwire.PermAll)))
	}
	c.expect(zkwire.NoNode, create(s.path("/a"), nil, 0), read(zkwire.OpGetData, s.path("")), remove(s.path(".."), 0))
	c.expect(zkwire.BadArguments, remove("relative", 0), remove("/", zkwire.AnyVersion))
	require.Contains(t, c.must(read(zkwire.OpGetChildren, "/")).Texts(), "zookeeper")
}

func testMulti(t *testing.T, s site) {
	c := s.connect(t)
	a := s.path("a")
	b := s.path("b")
	r := c.must(multi(create(a, nil, 0), set(a, []byte("x"), 0), check(a, 1), create(b, nil, 0), remove(b, 0)))
	stat := c.stat(a)
	require.Equal(t, []result{
		{Op: zkwire.OpCreate, Path: a},
		{Op: zkwire.OpSetData, Stat: stat},
		{Op: zkwire.OpCheck},
		{Op: zkwire.OpCreate, Path: b},
		{Op: zkwire.OpDelete},
	}, results(zkwire.OpMulti, r.Reader))
	require.Equal(t, []int64{r.zxid, r.zxid}, []int64{stat.Czxid, stat.Mzxid}, "a multi is one transaction")
	require.Empty(t, results(zkwire.OpMulti, c.must(multi()).Reader))
}

func testMultiFailure(t *testing.T, s site) {
	c := s.connect(t)
	old := s.path("old")
	c.must(create(old, nil, zkwire.Ephemeral), watch(zkwire.OpGetData, old), watch(zkwire.OpGetChildren, s.root))
	stats := func() []zkwire.Stat { return []zkwire.Stat{c.stat(s.root), c.stat(old)} }
	before := stats()

	r := c.must(multi(
		create(s.path("new"), nil, 0),
		set(old, []byte("x"), 0),
		remove(old, 1),
		check(s.root, 7),
		check(s.root, 0)))
	var want zkwire.Buffer
	for _, code := range []zkwire.Code{zkwire.OK, zkwire.OK, zkwire.OK, zkwire.BadVersion, zkwire.NotTried} {
		want = want.MultiHeader(zkwire.OpError, code).Int(int32(code))
	}
	require.Equal(t, *zkwire.NewReader(want.MultiEnd()), *r.Reader)

	require.Equal(t, before, stats())
	require.Empty(t, c.takeEvents())
	require.Equal(t, s.path("0000000001"), c.must(create(s.path(""), nil, zkwire.Sequential)).Text())
}
