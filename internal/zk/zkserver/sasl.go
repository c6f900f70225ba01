package zkserver

import (
	"maps"

	"github.com/strand/strand/internal/zk/digestmd5"
	"github.com/strand/strand/internal/zk/zkwire"
)

// SASL says who may log in by DIGEST-MD5. With the zero value, the server has no SASL set up.
type SASL struct {
	Passwords map[string]string // by user
	// Required is ZooKeeper's sessionRequireClientSASLAuth.
	Required bool
	// AllowFailed is its allowSaslFailedClients, which Required overrides.
	AllowFailed bool
}

// SetSASL replaces the settings. Connections that have logged in keep their identity.
func (s *Server) SetSASL(sasl SASL) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sasl.Passwords = maps.Clone(sasl.Passwords)
	s.sasl = sasl
}

// lacksLogin reports whether a request must be refused for want of a login. That goes
// for a ping and a close too. The refusal ends the connection, and not its session.
func (s *Server) lacksLogin(c *conn, op zkwire.Op) bool {
	return s.sasl.Required && c.who.user == "" && op != zkwire.OpSASL && op != zkwire.OpAuth
}

// logIn answers one token. A server that has nothing to say answers with a null one.
func (s *Server) logIn(c *conn, token []byte) (zkwire.Buffer, zkwire.Code) {
	nothing := zkwire.Buffer{}.Bytes(nil)
	if s.sasl.Passwords == nil || token == nil {
		return nothing, zkwire.OK
	}
	challenge := c.challenge
	c.challenge = nil
	if challenge == nil {
		c.challenge = digestmd5.NewChallenge()
		return zkwire.Buffer{}.Bytes(c.challenge.Token()), zkwire.OK
	}
	user, reply, ok := challenge.Verify(token, s.sasl.Passwords)
	switch {
	case ok:
		c.who.user = user
		return zkwire.Buffer{}.Bytes(reply), zkwire.OK
	case s.sasl.Required:
		return nothing, zkwire.AuthRequired
	case s.sasl.AllowFailed:
		return nothing, zkwire.OK
	default:
		return nothing, zkwire.AuthFailed
	}
}
