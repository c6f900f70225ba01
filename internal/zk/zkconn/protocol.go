package zkconn

import (
	"encoding/binary"
	"io"
	"time"
)

// The few places in ZooKeeper's packets that we touch. Offsets count from the length prefix.
const (
	lengthSize = 4
	headerSize = 20 // the prefix and 16 bytes, which every reply has

	helloZxidAt       = 8
	helloTimeoutAt    = 16
	helloPasswordAt   = 28
	helloSize         = 48
	welcomeTimeoutAt  = 8
	welcomeSessionAt  = 12
	longestWelcome    = 1024
	xidAt             = 4
	requestOpAt       = 8
	setWatchesZxidAt  = 12
	replyZxidAt       = 8
	replyCodeAt       = 16
	opSetWatches      = 101
	opClose           = -11
	restorePacket     = 128 << 10 // the client's limit for one setWatches packet
	codeReplyTooLarge = -9001     // ours, not ZooKeeper's
)

func int32At(p []byte, at int) int32 { return int32(binary.BigEndian.Uint32(p[at:])) }
func int64At(p []byte, at int) int64 { return int64(binary.BigEndian.Uint64(p[at:])) }

func putInt32(p []byte, at int, v int32) { binary.BigEndian.PutUint32(p[at:], uint32(v)) }
func putInt64(p []byte, at int, v int64) { binary.BigEndian.PutUint64(p[at:], uint64(v)) }

// grantsSession asks the server on conn for a new session, and closes it again.
func grantsSession(conn io.ReadWriter, timeout time.Duration) bool {
	hello := make([]byte, helloSize)
	putInt32(hello, 0, helloSize-lengthSize)
	putInt32(hello, helloTimeoutAt, int32(timeout.Milliseconds()))
	putInt32(hello, helloPasswordAt, helloSize-helloPasswordAt-lengthSize)
	if _, err := conn.Write(hello); err != nil {
		return false
	}
	welcome := make([]byte, headerSize)
	if _, err := io.ReadFull(conn, welcome); err != nil || !isWelcome(welcome) || int64At(welcome, welcomeSessionAt) == 0 {
		return false
	}
	goodbye := make([]byte, requestOpAt+4)
	putInt32(goodbye, 0, int32(len(goodbye)-lengthSize))
	putInt32(goodbye, requestOpAt, opClose)
	// If this fails, the empty session just times out.
	if _, err := conn.Write(goodbye); err == nil {
		_, _ = io.CopyN(io.Discard, conn, int64(int32At(welcome, 0))+lengthSize)
	}
	return true
}

// isWelcome reports whether header can begin the answer to a handshake.
func isWelcome(header []byte) bool {
	size := int32At(header, 0)
	expired := int64At(header, welcomeSessionAt) == 0
	return size >= headerSize && size <= longestWelcome && (expired || int32At(header, welcomeTimeoutAt) > 0)
}
