package zkconn

import "fmt"

// Outage returns an [ErrDisconnected] unless the link is connected at this moment.
// It neither waits nor starts the link.
func (l *Link) Outage() error {
	if l.Status().State == Connected {
		return nil
	}
	return fmt.Errorf("%w at %s", ErrDisconnected, l.Config().Connect)
}
