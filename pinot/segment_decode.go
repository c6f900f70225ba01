package pinot

import (
	"slices"
	"sync"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/recordjson"
)

// DecodeSegment is [helix.ParseRecord] and [ParseSegment] in one quicker step, for a reader of
// many segments. Its error says that the data is no record; a field that does not parse is just
// unknown. Segments may share their Partitions, which are therefore not to be changed.
func DecodeSegment(data []byte) (*Segment, error) {
	d := segmentDecoders.Get().(*segmentDecoder)
	defer segmentDecoders.Put(d)
	d.record.ID = ""
	d.clearFields()
	if err := recordjson.Read(data, d.readMember); err != nil {
		return nil, err
	}
	segment, _ := ParseSegment(d.record)
	segment.Partitions = d.partitions
	if i := slices.Index(segmentStatuses, segment.Status); i >= 0 {
		segment.Status = segmentStatuses[i] // The constant takes no memory.
	}
	return &segment, nil
}

var segmentStatuses = []SegmentStatus{SegmentInProgress, SegmentCommitting, SegmentDone, SegmentUploaded}

// A segmentDecoder keeps of a record only what [ParseSegment] reads.
type segmentDecoder struct {
	// record lacks the field of the partitions, which is parsed at once.
	record     *helix.Record
	partitions []SegmentPartitions
	// known has parsed partitions by their text. They are the dearest and largest part of a
	// segment, and a table has about as many different ones as it has partitions.
	known map[string][]SegmentPartitions
}

// How many texts a decoder remembers, and how long each may be.
const (
	maxKnownPartitions = 4096
	maxKnownText       = 4096
)

var segmentDecoders = sync.Pool{New: func() any {
	return &segmentDecoder{record: helix.NewRecord(""), known: map[string][]SegmentPartitions{}}
}}

func (d *segmentDecoder) clearFields() {
	clear(d.record.Simple)
	d.partitions = nil
}

func (d *segmentDecoder) readMember(r *recordjson.Reader, member []byte) {
	switch string(member) {
	case recordjson.ID:
		id, _ := r.Scalar()
		d.record.ID = string(id)
	case recordjson.SimpleFields:
		d.clearFields()
		r.Members(func(name []byte) {
			if text, ok := r.Scalar(); ok {
				d.setField(name, text)
			}
		})
	default:
		r.Skip(member)
	}
}

func (d *segmentDecoder) setField(name, text []byte) {
	if string(name) == partitionsField {
		d.partitions = d.parsePartitions(text)
		return
	}
	for _, field := range plainSegmentFields {
		if string(name) == field {
			d.record.Simple[field] = string(text)
			return
		}
	}
}

func (d *segmentDecoder) parsePartitions(text []byte) []SegmentPartitions {
	partitions, ok := d.known[string(text)]
	if ok {
		return partitions
	}
	if len(d.known) == maxKnownPartitions {
		clear(d.known)
	}
	partitions, _ = parseSegmentPartitions(string(text))
	if len(text) <= maxKnownText {
		d.known[string(text)] = partitions
	}
	return partitions
}
