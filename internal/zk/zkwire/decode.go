package zkwire

import (
	"encoding/binary"
	"fmt"
	"io"
)

// ReadPacket reads one packet of at most limit bytes, and returns it without its length.
func ReadPacket(r io.Reader, limit int) ([]byte, error) {
	var prefix [4]byte
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(prefix[:])
	if int64(size) > int64(limit) {
		return nil, fmt.Errorf("packet of %d bytes is over the limit of %d", size, limit)
	}
	packet := make([]byte, size)
	_, err := io.ReadFull(r, packet)
	return packet, err
}

// A Reader decodes a packet. Past its end, methods return zero values and Short reports true.
type Reader struct {
	rest  []byte
	short bool
}

// NewReader returns a Reader of packet.
func NewReader(packet []byte) *Reader { return &Reader{rest: packet} }

// Short reports whether the packet ended before something that was read from it.
func (r *Reader) Short() bool { return r.short }

// Len returns the number of unread bytes.
func (r *Reader) Len() int { return len(r.rest) }

func (r *Reader) take(n int) []byte {
	if n < 0 || n > len(r.rest) {
		r.rest = nil
		r.short = true
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

// Int reads a 32-bit integer.
func (r *Reader) Int() int32 {
	b := r.take(4)
	if r.short {
		return 0
	}
	return int32(binary.BigEndian.Uint32(b))
}

// Long reads a 64-bit integer.
func (r *Reader) Long() int64 {
	b := r.take(8)
	if r.short {
		return 0
	}
	return int64(binary.BigEndian.Uint64(b))
}

// Bool reads one byte.
func (r *Reader) Bool() bool {
	b := r.take(1)
	return !r.short && b[0] != 0
}

// Bytes reads a byte string, which shares the packet's memory.
func (r *Reader) Bytes() []byte {
	length := r.Int()
	if length == -1 {
		return nil
	}
	return r.take(int(length))
}

// Text reads a string.
func (r *Reader) Text() string { return string(r.Bytes()) }

// Texts reads a list of strings.
func (r *Reader) Texts() []string { return readList(r, r.Text) }

// ACL reads an access control list.
func (r *Reader) ACL() []ACL {
	return readList(r, func() ACL { return ACL{Perms: r.Int(), Scheme: r.Text(), ID: r.Text()} })
}

// Stat reads a node's metadata.
func (r *Reader) Stat() Stat {
	return Stat{
		Czxid:       r.Long(),
		Mzxid:       r.Long(),
		Ctime:       r.Long(),
		Mtime:       r.Long(),
		Version:     r.Int(),
		Cversion:    r.Int(),
		Aversion:    r.Int(),
		Owner:       r.Long(),
		DataLength:  r.Int(),
		NumChildren: r.Int(),
		Pzxid:       r.Long(),
	}
}

// MultiHeader reads what precedes each operation or result of a multi. After the last, more is false.
func (r *Reader) MultiHeader() (op Op, more bool) {
	op = Op(r.Int())
	done := r.Bool()
	r.Int() // an error code, which the body of a failed result repeats
	return op, !done && !r.short
}

// readList grows the list as it reads, since the count is only the sender's claim.
func readList[T any](r *Reader, item func() T) []T {
	var list []T
	for n := r.Int(); n > 0 && !r.short; n-- {
		list = append(list, item())
	}
	return list
}
