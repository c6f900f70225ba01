package zkconn

// maxInFlight bounds a session's goroutines that wait inside the client, abandoned calls included.
const maxInFlight = 256

// slots lets callers walk away from the client's calls, which take no context.
// Every wait ends when the caller's or the connection's channel closes.
type slots chan struct{}

func (s slots) take(cancelled, lost <-chan struct{}) bool {
	select {
	case s <- struct{}{}:
		return true
	default:
	}
	select {
	case s <- struct{}{}:
		return true
	case <-cancelled:
	case <-lost:
	}
	return false
}

func (s slots) release() { <-s }

// run spends a taken slot on request. If the wait is cut short it returns
// errAbandoned, and request may still be running.
func (s slots) run(cancelled, lost <-chan struct{}, request func() error) error {
	done := make(chan error, 1)
	go func() {
		done <- translate(request())
		s.release()
	}()
	select {
	case err := <-done:
		return err
	case <-cancelled:
	case <-lost:
	}
	select {
	case err := <-done:
		return err
	default:
		return errAbandoned
	}
}

// drain waits until no request is running. It reports false if the wait was cut short.
func (s slots) drain(cancelled, lost <-chan struct{}) bool {
	for range cap(s) {
		if !s.take(cancelled, lost) {
			return false
		}
		defer s.release()
	}
	return true
}
