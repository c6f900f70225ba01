package zkwire

import "time"

// PasswordSize is the length of a session's password.
const PasswordSize = 16

// MaxConnectResponse is far more than any ConnectResponse takes. A longer first packet is not ZooKeeper's.
const MaxConnectResponse = 1024

const protocolVersion = 0

// A ConnectRequest is the first packet that a client sends on a connection.
type ConnectRequest struct {
	LastZxid int64 // the newest that the client has seen
	Timeout  time.Duration
	Session  int64 // 0 asks for a new one
	Password []byte
	// HasReadOnly tells that the packet ends with the read-only flag, which old
	// clients neither send nor expect back.
	HasReadOnly bool
}

// Encode returns the packet without its length.
func (c ConnectRequest) Encode() Buffer {
	b := Buffer{}.Int(protocolVersion).Long(c.LastZxid).Int(int32(c.Timeout.Milliseconds()))
	b = b.Long(c.Session).Bytes(c.Password)
	if c.HasReadOnly {
		b = b.Bool(false)
	}
	return b
}

// ParseConnectRequest decodes a packet without its length, and reports whether it was complete.
func ParseConnectRequest(packet []byte) (ConnectRequest, bool) {
	r := NewReader(packet)
	r.Int() // the protocol's version
	request := ConnectRequest{
		LastZxid: r.Long(),
		Timeout:  time.Duration(r.Int()) * time.Millisecond,
		Session:  r.Long(),
		Password: r.Bytes(),
	}
	request.HasReadOnly = r.Len() > 0
	return request, !r.Short()
}

// A ConnectResponse is a server's answer to a ConnectRequest.
type ConnectResponse struct {
	Timeout     time.Duration // as granted
	Session     int64         // 0 means that the session has expired
	Password    []byte
	HasReadOnly bool // as in the request
}

// Encode returns the packet without its length.
func (c ConnectResponse) Encode() Buffer {
	b := Buffer{}.Int(protocolVersion).Int(int32(c.Timeout.Milliseconds())).Long(c.Session).Bytes(c.Password)
	if c.HasReadOnly {
		b = b.Bool(false)
	}
	return b
}

// ParseConnectResponse decodes a packet without its length, and reports whether a
// ZooKeeper server can have sent it.
func ParseConnectResponse(packet []byte) (ConnectResponse, bool) {
	r := NewReader(packet)
	r.Int() // the protocol's version
	response := ConnectResponse{
		Timeout:  time.Duration(r.Int()) * time.Millisecond,
		Session:  r.Long(),
		Password: r.Bytes(),
	}
	response.HasReadOnly = r.Len() > 0
	plausible := response.Session == 0 || response.Timeout > 0
	return response, plausible && !r.Short()
}
