package helix

import "context"

// A SASL logs a client in to ZooKeeper. It is safe for concurrent use.
type SASL interface {
	// Mechanism returns the mechanism's name, such as "GSSAPI", for errors and logs.
	Mechanism() string
	// Login runs one whole login, on a new connection to the named host. Exchange sends
	// the server a token, and returns its reply. Login must return when ctx ends, and
	// keep secrets out of its error.
	Login(ctx context.Context, host string, exchange func(token []byte) (reply []byte, err error)) error
}
