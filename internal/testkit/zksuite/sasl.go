package zksuite

import (
	"crypto/rand"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/zk/digestmd5"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zkwire"
)

// Passwords returns the users that a server of [RunSASL] must have. Java hashes a
// text as ISO 8859-1 if it can, so some fit in that and some do not.
func Passwords() map[string]string {
	return map[string]string{
		"ann":    "secret",
		"quoted": `a"b\c,d=e:f g`,
		"jürgen": "пароль",
		"иван":   "größe",
	}
}

// RunSASL tests a standalone server that has the [Passwords] for DIGEST-MD5, and
// sessionRequireClientSASLAuth.
func RunSASL(t *testing.T, addr string) {
	for _, c := range []testCase{
		{"RequestBeforeLogin", testRequestBeforeLogin},
		{"WrongPassword", testWrongPassword},
		{"SASLIdentity", testSASLIdentity},
		{"LinkLogsIn", testLinkLogsIn},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := site{addr: addr, root: "/zksuite-" + rand.Text()}
			s.connectAs(t, "ann").must(create(s.root, nil, 0), request{op: zkwire.OpClose})
			c.test(t, s)
		})
	}
}

func saslToken(token []byte) request {
	return request{op: zkwire.OpSASL, body: zkwire.Buffer{}.Text(string(token))}
}

func (c *client) logIn(user, password string) error {
	return digestmd5.NewClient(user, password).Login(c.t.Context(), "", func(token []byte) ([]byte, error) {
		r := c.call(saslToken(token))
		if r.code != zkwire.OK {
			return nil, r.code
		}
		return r.Bytes(), nil
	})
}

func (s site) connectAs(t *testing.T, user string) *client {
	c := s.connect(t)
	require.NoError(t, c.logIn(user, Passwords()[user]))
	return c
}

// A server without SASL answers a token with nothing, and carries on.
func testNoSASL(t *testing.T, s site) {
	c := s.connect(t)
	require.Nil(t, c.must(saslToken(nil)).Bytes())
	c.must(syncPath("/"))
}

// A login ends with its connection. Any request before the next one ends that too, but never the session.
func testRequestBeforeLogin(t *testing.T, s site) {
	owner := s.connectAs(t, "ann")
	owner.must(create(s.path("live"), nil, zkwire.Ephemeral))
	for _, req := range []request{syncPath("/"), {op: zkwire.OpPing}, {op: zkwire.OpClose}} {
		c := s.present(t, owner.ticket)
		require.Equal(t, owner.session, c.session)
		c.must(auth("digest", credentials))
		c.expect(zkwire.AuthRequired, req)
		c.requireDropped()
	}
	require.Equal(t, owner.session, s.connectAs(t, "ann").stat(s.path("live")).Owner)
}

func testWrongPassword(t *testing.T, s site) {
	owner := s.connectAs(t, "ann")
	for _, user := range []string{"ann", "nobody"} {
		c := s.present(t, owner.ticket)
		require.ErrorIs(t, c.logIn(user, "wrong"), zkwire.AuthRequired)
		c.requireDropped()
	}
	require.Equal(t, owner.session, s.present(t, owner.ticket).session)
}

func testSASLIdentity(t *testing.T, s site) {
	owner := s.connectAs(t, "ann")
	path := s.path("private")
	owner.must(auth("digest", credentials), createWithACL(path, zkwire.ACL{Perms: zkwire.PermAll, Scheme: "auth"}))
	require.ElementsMatch(t, []zkwire.ACL{
		{Perms: zkwire.PermAll, Scheme: "sasl", ID: "ann"},
		{Perms: zkwire.PermAll, Scheme: "digest", ID: digestID},
	}, owner.must(getACL(path)).ACL())
	s.connectAs(t, "ann").must(set(path, nil, 0))
	s.connectAs(t, "quoted").expect(zkwire.NoAuth, set(path, nil, 1))
	owner.expect(zkwire.InvalidACL, setACL(path, 0, zkwire.ACL{Perms: zkwire.PermAll, Scheme: "sasl", ID: "a@b@c"}))
}

func testLinkLogsIn(t *testing.T, s site) {
	for user, password := range Passwords() {
		own := []zkconn.ACL{{Perms: zkwire.PermAll, Scheme: "sasl", ID: user}}
		_, session := s.link(t, zkconn.Config{SASL: digestmd5.NewClient(user, password), ACL: own})
		require.NoError(t, session.Create(t.Context(), "/"+user, nil, zkconn.Persistent))
		_, _, err := session.Get(t.Context(), "/"+user)
		require.NoError(t, err)
	}
}
