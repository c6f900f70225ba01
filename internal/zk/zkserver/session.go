package zkserver

import (
	"bytes"
	"crypto/rand"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/strand/strand/internal/zk/zkwire"
)

type session struct {
	id       int64
	password []byte
	born     time.Time
	heard    atomic.Int64 // when the client last sent a packet, as a time.Duration since born

	// These are guarded by the server's lock.
	timeout time.Duration
	timer   *time.Timer
	conn    *conn // nil while the client is away
}

func (s *session) touch() { s.heard.Store(int64(time.Since(s.born))) }

func (s *session) remaining() time.Duration {
	return time.Duration(s.heard.Load()) + s.timeout - time.Since(s.born)
}

// renew grants a whole timeout from now.
func (s *session) renew() {
	s.touch()
	s.timer.Reset(s.timeout)
}

// admit answers a handshake, and returns the session that the connection now serves, if any.
func (s *Server) admit(c *conn, hello zkwire.ConnectRequest) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A client that has seen a later state than ours gets no answer, and tries another server.
	if c.ctx.Err() != nil || hello.LastZxid > s.tree.zxid {
		return nil
	}
	sess := s.sessions[hello.Session]
	// ZooKeeper ends the session's present connection before it looks at the password.
	if sess != nil && sess.conn != nil {
		s.drop(sess.conn)
	}
	if hello.Session == 0 {
		sess = s.newSession()
	} else if sess == nil || !bytes.Equal(sess.password, hello.Password) {
		expired := zkwire.ConnectResponse{Password: make([]byte, zkwire.PasswordSize), HasReadOnly: hello.HasReadOnly}
		c.out.send(expired.Encode(), nil)
		return nil
	}
	sess.conn = c
	c.session = sess
	c.who.session = sess.id
	sess.timeout = min(max(hello.Timeout, s.config.MinSessionTimeout), s.config.MaxSessionTimeout)
	sess.renew()
	granted := zkwire.ConnectResponse{
		Timeout:     sess.timeout,
		Session:     sess.id,
		Password:    sess.password,
		HasReadOnly: hello.HasReadOnly,
	}
	c.out.send(granted.Encode(), nil)
	return sess
}

func (s *Server) newSession() *session {
	s.tree.begin(time.Now()) // opening a session is a transaction
	s.lastSession++
	sess := &session{id: s.lastSession, password: []byte(rand.Text()[:zkwire.PasswordSize]), born: time.Now()}
	sess.timer = time.AfterFunc(s.config.MaxSessionTimeout, func() { s.expireIfSilent(sess) })
	s.sessions[sess.id] = sess
	return sess
}

func (s *Server) expireIfSilent(sess *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listener == nil || s.sessions[sess.id] != sess {
		return
	}
	if left := sess.remaining(); left > 0 {
		sess.timer.Reset(left)
		return
	}
	s.expire(sess.id)
}

func (s *Server) expire(id int64) {
	if sess := s.sessions[id]; sess != nil && sess.conn != nil {
		s.drop(sess.conn)
	}
	s.endSession(id)
}

// endSession also takes the id of an owner that never connected: see Put.
func (s *Server) endSession(id int64) {
	if sess := s.sessions[id]; sess != nil {
		sess.timer.Stop()
		delete(s.sessions, id)
	}
	tx := s.tree.begin(time.Now())
	for _, path := range slices.Sorted(maps.Keys(s.tree.ephemerals[id])) {
		tx.remove(path)
	}
	s.publish(tx)
}

// ExpireSession ends a session as if it had timed out, and deletes its ephemeral nodes.
func (s *Server) ExpireSession(id int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expire(id)
}

// ExpireSessions expires the session of every client.
func (s *Server) ExpireSessions() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropAll() // first, so that no client hears of another's end
	for _, id := range slices.Sorted(maps.Keys(s.sessions)) {
		s.endSession(id)
	}
}
