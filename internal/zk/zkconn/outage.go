package zkconn

import "fmt"

// Outage returns an [ErrDisconnected] unless the link is connected at this moment.
// If a login keeps it out, that is an [ErrDenied] too. It neither waits nor starts the link.
func (l *Link) Outage() error {
	if l.Status().State == Connected {
		return nil
	}
	if denial := l.Denial(); denial != nil {
		return fmt.Errorf("%w at %s: %w", ErrDisconnected, l.cfg.Connect, denial)
	}
	return fmt.Errorf("%w at %s", ErrDisconnected, l.Config().Connect)
}
