package helix

import (
	"maps"

	"github.com/strand/strand/internal/helix/rules/field"
)

// A LiveInstance is the ephemeral record of a running participant, or of the
// leading controller. It is immutable.
type LiveInstance struct {
	record  *Record
	session string
}

// ParseLiveInstance reads the data of a live instance's znode. The session is
// that of the node's owner, which Helix trusts over the record's own field; if
// it is empty, the field is used.
func ParseLiveInstance(data []byte, session string) (*LiveInstance, error) {
	r, err := ParseRecord(data)
	if err != nil {
		return nil, err
	}
	if session == "" {
		session = r.Simple[field.Session]
	}
	return &LiveInstance{record: r, session: session}, nil
}

// ID returns the instance's id, or the controller's name.
func (l *LiveInstance) ID() string { return l.record.ID }

// Session returns the id of the session that holds the node.
func (l *LiveInstance) Session() string { return l.session }

// Field returns a simple field, such as HELIX_VERSION, or "" if it is absent.
func (l *LiveInstance) Field(name string) string { return l.record.Simple[name] }

// Map returns a copy of a map field, or nil if it is absent.
func (l *LiveInstance) Map(name string) map[string]string { return maps.Clone(l.record.Maps[name]) }

// Record returns a copy of the record.
func (l *LiveInstance) Record() *Record { return l.record.Clone() }
