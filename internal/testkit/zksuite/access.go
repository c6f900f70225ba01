package zksuite

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/zk/zkwire"
)

// A digest identity is the user and the Base64 of the SHA-1 of "user:password".
const (
	credentials = "ann:secret"
	digestID    = "ann:7RJfAeIvrl4zdj6sS2fXrQHDvHM="
)

func testPermissions(t *testing.T, s site) {
	c := s.connect(t)
	perms := []int32{zkwire.PermRead, zkwire.PermWrite, zkwire.PermCreate, zkwire.PermDelete, zkwire.PermAdmin}
	for _, perm := range perms {
		path := s.path(strconv.Itoa(int(perm)))
		c.must(create(path, nil, 0), create(path+"/old", nil, 0), setACL(path, 0, anyone(perm)))
		needs := func(anyOf int32, requests ...request) {
			want := zkwire.NoAuth
			if perm&anyOf != 0 {
				want = zkwire.OK
			}
			c.expect(want, requests...)
		}
		for _, op := range []zkwire.Op{zkwire.OpGetData, zkwire.OpGetChildren, zkwire.OpExists} {
			needs(zkwire.PermRead, read(op, path))
		}
		needs(zkwire.PermRead|zkwire.PermAdmin, getACL(path))
		needs(zkwire.PermWrite, set(path, nil, 0))
		needs(zkwire.PermCreate, create(path+"/new", nil, 0))
		needs(zkwire.PermDelete, remove(path+"/old", 0))
		needs(zkwire.PermAdmin, setACL(path, 1, anyone(perm)))
	}
}

func testDigest(t *testing.T, s site) {
	owner := s.connect(t)
	other := s.connect(t)
	path := s.path("private")
	creator := zkwire.ACL{Perms: zkwire.PermAll, Scheme: "auth"}
	owner.expect(zkwire.InvalidACL, createWithACL(path, creator))
	owner.must(auth("digest", credentials), createWithACL(path, creator, anyone(zkwire.PermRead)))

	ann := zkwire.ACL{Perms: zkwire.PermAll, Scheme: "digest", ID: digestID}
	require.Equal(t, []zkwire.ACL{ann, anyone(zkwire.PermRead)}, owner.must(getACL(path)).ACL())
	ann.ID = "ann:x"
	require.Equal(t, []zkwire.ACL{ann, anyone(zkwire.PermRead)}, other.must(getACL(path)).ACL())

	other.must(auth("digest", "ann:wrong"))
	other.expect(zkwire.NoAuth, set(path, nil, 0))
	other.must(auth("digest", credentials), set(path, nil, 0))

	// Credentials end with their connection.
	s.present(t, owner.ticket).expect(zkwire.NoAuth, set(path, nil, 1))
}

func testSetACL(t *testing.T, s site) {
	c := s.connect(t)
	all := anyone(zkwire.PermAll)
	c.expect(zkwire.InvalidACL, setACL(s.root, 0), createWithACL(s.path("a")))
	for scheme, id := range map[string]string{"world": "someone", "digest": "no-hash", "ip": "host", "unknown": "x"} {
		c.expect(zkwire.InvalidACL, setACL(s.root, 0, all, zkwire.ACL{Perms: zkwire.PermAll, Scheme: scheme, ID: id}))
	}
	c.expect(zkwire.BadVersion, setACL(s.root, 1, all))
	require.Equal(t, []zkwire.ACL{all}, c.must(setACL(s.root, 0, all, all), getACL(s.root)).ACL())

	c.must(setACL(s.root, 1,
		zkwire.ACL{Perms: zkwire.PermRead, Scheme: "ip", ID: "127.0.0.0/8"},
		zkwire.ACL{Perms: zkwire.PermWrite, Scheme: "ip", ID: "192.0.2.1"}))
	c.must(read(zkwire.OpGetData, s.root))
	c.expect(zkwire.NoAuth, set(s.root, nil, 0))
}

func testWatchNeedsReadPermission(t *testing.T, s site) {
	c := s.connect(t)
	c.must(watch(zkwire.OpGetData, s.root), setACL(s.root, 0, anyone(zkwire.PermWrite)), set(s.root, nil, 0))
	require.Empty(t, c.takeEvents())
}
