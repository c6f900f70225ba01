package zkserver

import (
	"bytes"
	"maps"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/zk/zkwire"
)

// FuzzRequests parses and runs a stream of packets, and checks that the tree stays a tree.
func FuzzRequests(f *testing.F) {
	create := append(header(zkwire.OpCreate), createBody("/a", 0)...)
	multi := header(zkwire.OpMulti).MultiHeader(zkwire.OpCreate2, -1)
	multi = append(multi, createBody("/a/", zkwire.Ephemeral|zkwire.Sequential)...)
	byNetwork := []zkwire.ACL{{Perms: zkwire.PermAll, Scheme: "ip", ID: "::1/64"}}
	for _, packet := range []zkwire.Buffer{
		bytes.Clone(multi),
		zkwire.Buffer(bytes.Clone(multi)).MultiEnd(),
		multi.MultiHeader(zkwire.OpDelete, -1).Text("/a").Int(0).MultiEnd(),
		header(zkwire.OpMulti).MultiHeader(zkwire.OpMulti, -1).MultiEnd().MultiEnd(),
		header(zkwire.OpSetData).Text("/a").Bytes(nil).Int(0),
		header(zkwire.OpSetData).Text("/a").Int(-2),
		header(zkwire.OpDelete).Text("/").Int(zkwire.AnyVersion),
		header(zkwire.OpGetChildren2).Text("/a").Bool(true),
		header(zkwire.OpGetData).Int(math.MaxInt32),
		header(zkwire.OpSetACL).Text("/a").ACL(byNetwork).Int(0),
		header(zkwire.OpSetACL).Text("/a").Int(math.MaxInt32),
		header(zkwire.OpAuth).Int(0).Text("digest").Text("user:password"),
		header(zkwire.OpSetWatches).Long(0).Texts([]string{"/a"}).Texts([]string{""}).Texts([]string{"/"}),
		header(zkwire.OpClose),
	} {
		f.Add([]byte(zkwire.Buffer{}.Bytes(create).Bytes(packet)))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		zkwire.ParseConnectRequest(stream)
		zkwire.ParseConnectResponse(stream)
		s := &Server{tree: newTree(), watches: newWatchTable()}
		c := &conn{out: newOutbox(), who: caller{session: 1}, session: &session{id: 1}}
		for in := bytes.NewReader(stream); ; {
			packet, err := zkwire.ReadPacket(in, len(stream))
			if err != nil {
				break
			}
			if req, ok := parseRequest(packet); ok {
				_, _ = s.execute(c, &req) // Any answer will do, as long as the tree stays consistent.
			}
		}
		requireConsistent(t, s.tree)
	})
}

func requireConsistent(t *testing.T, tr *tree) {
	children, ephemerals := setMap[string, string]{}, setMap[int64, string]{}
	for path, n := range tr.nodes {
		require.True(t, validPath(path), path)
		if path != "/" {
			dir, name := split(path)
			require.Contains(t, tr.nodes, dir)
			children.add(dir, name)
		}
		if n.stat.Owner != 0 {
			require.Empty(t, n.children, path)
			ephemerals.add(n.stat.Owner, path)
		}
	}
	require.Equal(t, ephemerals, tr.ephemerals)
	for path, n := range tr.nodes {
		require.True(t, maps.Equal(children[path], n.children), path)
		require.Len(t, n.children, int(n.stat.NumChildren), path)
		require.Len(t, n.data, int(n.stat.DataLength), path)
	}
}
