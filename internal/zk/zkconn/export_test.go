package zkconn

// HoldCall acts as a call whose goroutine has not yet reached the client.
func (s *Session) HoldCall() (release func()) {
	s.slots.take(nil, nil)
	return s.slots.release
}
