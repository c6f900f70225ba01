package zkdriver

import "github.com/strand/strand/internal/zk/zkwire"

// MaxInFlight bounds a session's calls that wait inside the driver, abandoned ones included.
const MaxInFlight = 256

// slots is a semaphore with one token for each goroutine that is inside the driver.
// The driver's calls take no context, so each runs on a goroutine of its own, which the
// caller can walk away from. Draining the slots is how those goroutines are waited for.
type slots chan struct{}

// take waits for a slot, and reports false if either channel closes first.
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

// drain waits until no request is running, by holding every slot at once. It reports
// false if lost closes first.
func (s slots) drain(lost <-chan struct{}) bool {
	for range cap(s) {
		if !s.take(nil, lost) {
			return false
		}
		defer s.release()
	}
	return true
}

type outcome[T any] struct {
	value T
	err   error
}

// runInSlot spends a slot that was taken on request. If either channel closes first it
// returns ConnectionLoss, and request keeps the slot until it returns.
func runInSlot[T any](s slots, cancelled, lost <-chan struct{}, request func() (T, error)) (T, error) {
	done := make(chan outcome[T], 1)
	go func() {
		value, err := request()
		done <- outcome[T]{value: value, err: translate(err)}
		s.release()
	}()
	select {
	case result := <-done:
		return result.value, result.err
	case <-cancelled:
	case <-lost:
	}
	// An answer that came at the same moment is better than none.
	select {
	case result := <-done:
		return result.value, result.err
	default:
		var none T
		return none, zkwire.ConnectionLoss
	}
}
