package zkwire

// Sizes in bytes of the fixed parts of packets.
const (
	LengthSize        = 4  // before each packet, string and list
	RequestHeaderSize = 8  // the request's id and type
	ReplyHeaderSize   = 16 // the request's id, a zxid and a code
	MultiHeaderSize   = 9  // before each operation of a multi, and after the last

	// EmptyMultiSize is the size of a multi request without operations.
	EmptyMultiSize = RequestHeaderSize + MultiHeaderSize

	intSize = 4
)

// A Write is a change to one node, or a check of its version, alone or in a multi.
type Write struct {
	Op      Op // OpCreate, OpSetData, OpDelete or OpCheck
	Path    string
	Data    []byte // of a create or a set
	Flags   int32  // of a create
	Version int32  // of the others
}

// Size returns the encoded length of w without any header. A create carries acl.
func (w Write) Size(acl []ACL) int {
	size := LengthSize + len(w.Path) + intSize // Each kind has either flags or a version.
	if w.Op == OpCreate || w.Op == OpSetData {
		size += LengthSize + len(w.Data)
	}
	if w.Op == OpCreate {
		size += LengthSize
		for _, entry := range acl {
			size += intSize + LengthSize + len(entry.Scheme) + LengthSize + len(entry.ID)
		}
	}
	return size
}
