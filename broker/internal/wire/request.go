package wire

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"
	"sync"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/routing"
)

// A Request is Pinot's InstanceRequest, without its id, which the pool gives it.
type Request struct {
	// Query has the typed name of a table.
	Query *query.Query
	// Segments must be answered for. Optional ones are used if the server has them.
	Segments, Optional routing.Segments
	// BrokerID and CorrelationID appear in the server's logs.
	BrokerID, CorrelationID string
	Trace                   bool

	// Reserve, if not nil, is asked whether the reply may be kept, and its error
	// fails the request. It is called at most once, and never after
	// [Pool.Query] has returned. It must be quick, and must not use the pool.
	//
	// A reply names its request only in its last bytes. So Reserve is asked
	// before a reply is read only if no other request is unanswered on the same
	// connection, and otherwise just after. [Config.MaxReply] bounds the replies
	// that are being read for an unknown request.
	Reserve func(bytes int) error
}

// lengthSize is that of the number that begins a frame, and does not count itself.
const lengthSize = 4

// An encoder writes a request in Thrift's compact protocol. It writes to memory,
// so the errors of the protocol's methods are always nil.
type encoder struct {
	buffer   bytes.Buffer
	protocol *thrift.TCompactProtocol
	// err tells of a literal that has no form in Thrift.
	err error
}

var encoders = sync.Pool{New: func() any {
	e := new(encoder)
	e.protocol = thrift.NewTCompactProtocolConf(&thrift.TMemoryBuffer{Buffer: &e.buffer}, nil)
	return e
}}

// background is for the protocol's methods, which take a context and never wait.
var background = context.Background()

// frame returns a request as it is sent. The bytes are good until the next call.
func (e *encoder) frame(id int64, r *Request) ([]byte, error) {
	e.err = nil
	e.buffer.Reset()
	e.buffer.Write(make([]byte, lengthSize))
	e.request(id, r)
	frame := e.buffer.Bytes()
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-lengthSize))
	return frame, e.err
}

// request writes an InstanceRequest. The numbers here and below are the ids that
// Pinot's request.thrift and query.thrift give the fields.
func (e *encoder) request(id int64, r *Request) {
	e.begin()
	e.field(1, thrift.I64)
	_ = e.protocol.WriteI64(background, id)
	e.beginField(2) // BrokerRequest
	e.nameField(2, r.Query.Table)
	e.beginField(17)
	e.query(r.Query)
	e.end()
	e.end()
	e.segmentsField(3, r.Segments)
	if r.Trace {
		e.boolField(4, true)
	}
	e.stringField(5, r.BrokerID)
	if r.Optional.Len() > 0 {
		e.segmentsField(6, r.Optional)
	}
	if r.CorrelationID != "" {
		e.stringField(7, r.CorrelationID)
	}
	e.end()
}

// query writes the fields of a PinotQuery.
func (e *encoder) query(q *query.Query) {
	e.nameField(2, q.Table)
	e.exprsField(3, q.Select)
	e.exprField(4, q.Where)
	if len(q.GroupBy) > 0 {
		e.exprsField(5, q.GroupBy)
	}
	if len(q.OrderBy) > 0 {
		e.exprsField(6, q.OrderBy)
	}
	e.exprField(7, q.Having)
	e.intField(8, int32(min(q.Limit, math.MaxInt32)))
	if q.Offset > 0 {
		e.intField(9, int32(min(q.Offset, math.MaxInt32)))
	}
	e.mapField(11, thrift.STRING, len(q.Options))
	for name, value := range q.Options {
		e.string(name)
		e.string(value)
	}
	if len(q.Overrides) > 0 {
		e.mapField(13, thrift.STRUCT, len(q.Overrides))
		for _, override := range q.Overrides {
			e.expr(override.Expr)
			e.expr(override.With)
		}
	}
}

func (e *encoder) expr(x *query.Expr) {
	e.begin()
	e.intField(1, int32(x.Kind))
	switch x.Kind {
	case query.Function:
		e.beginField(2)
		e.stringField(1, x.Name)
		e.exprsField(2, x.Args)
		e.end()
	case query.Literal:
		e.beginField(3)
		e.literal(x.Value)
		e.end()
	case query.Identifier:
		e.nameField(4, x.Name)
	}
	e.end()
}

// literal writes the one field of a Literal, which is a union.
func (e *encoder) literal(v query.Value) {
	switch v.Type() {
	case query.Boolean:
		e.boolField(1, v.Bool())
	case query.Int:
		e.numberField(4, thrift.I32, v)
	case query.Long, query.Timestamp:
		e.numberField(5, thrift.I64, v)
	case query.Double:
		e.numberField(6, thrift.DOUBLE, v)
	case query.String, query.JSON:
		e.stringField(7, v.Text())
	case query.Bytes:
		e.stringField(8, v.Text())
	case query.Unknown:
		e.boolField(9, true)
	case query.BigDecimal:
		decimal, err := datatable.EncodeDecimal(v.Text())
		if err != nil {
			e.err = query.Errorf(query.Invalid, "%v", err)
		}
		e.stringField(10, string(decimal))
	case query.Float:
		e.numberField(11, thrift.I32, v)
	case query.IntArray:
		e.arrayField(12, thrift.I32, v)
	case query.LongArray:
		e.arrayField(13, thrift.I64, v)
	case query.FloatArray:
		e.arrayField(14, thrift.I32, v)
	case query.DoubleArray:
		e.arrayField(15, thrift.DOUBLE, v)
	case query.StringArray:
		e.arrayField(16, thrift.STRING, v)
	default:
		e.err = &query.Unsupported{What: "a literal of the type " + v.Type().String()}
	}
}

// element writes a number or a string, with no field's header.
func (e *encoder) element(v query.Value) {
	switch v.Type() {
	case query.Int:
		_ = e.protocol.WriteI32(background, int32(v.Int()))
	case query.Long, query.Timestamp:
		_ = e.protocol.WriteI64(background, v.Int())
	case query.Float:
		_ = e.protocol.WriteI32(background, int32(math.Float32bits(float32(v.Float()))))
	case query.Double:
		_ = e.protocol.WriteDouble(background, v.Float())
	default:
		e.string(v.Text())
	}
}

func (e *encoder) numberField(id int16, typ thrift.TType, v query.Value) {
	e.field(id, typ)
	e.element(v)
}

func (e *encoder) arrayField(id int16, typ thrift.TType, array query.Value) {
	e.listField(id, typ, len(array.Elements()))
	for _, v := range array.Elements() {
		if v.Type() != array.Type().Element() {
			e.err = &query.Unsupported{What: "an array with an element of the type " + v.Type().String()}
		}
		e.element(v)
	}
}

func (e *encoder) exprField(id int16, x *query.Expr) {
	if x != nil {
		e.field(id, thrift.STRUCT)
		e.expr(x)
	}
}

func (e *encoder) exprsField(id int16, list []*query.Expr) {
	e.listField(id, thrift.STRUCT, len(list))
	for _, x := range list {
		e.expr(x)
	}
}

func (e *encoder) segmentsField(id int16, segments routing.Segments) {
	e.listField(id, thrift.STRING, segments.Len())
	for name := range segments.All() {
		e.string(name)
	}
}

// nameField writes a struct whose only field is a name.
func (e *encoder) nameField(id int16, name string) {
	e.beginField(id)
	e.stringField(1, name)
	e.end()
}

func (e *encoder) stringField(id int16, s string) {
	e.field(id, thrift.STRING)
	e.string(s)
}

func (e *encoder) intField(id int16, n int32) {
	e.numberField(id, thrift.I32, query.IntValue(n))
}

func (e *encoder) boolField(id int16, b bool) {
	e.field(id, thrift.BOOL)
	_ = e.protocol.WriteBool(background, b)
}

func (e *encoder) listField(id int16, typ thrift.TType, size int) {
	e.field(id, thrift.LIST)
	_ = e.protocol.WriteListBegin(background, typ, size)
}

// mapField begins a map whose keys and values have the same type.
func (e *encoder) mapField(id int16, typ thrift.TType, size int) {
	e.field(id, thrift.MAP)
	_ = e.protocol.WriteMapBegin(background, typ, typ, size)
}

// beginField begins a field that is a struct.
func (e *encoder) beginField(id int16) {
	e.field(id, thrift.STRUCT)
	e.begin()
}

func (e *encoder) field(id int16, typ thrift.TType) {
	_ = e.protocol.WriteFieldBegin(background, "", typ, id)
}

func (e *encoder) string(s string) {
	_ = e.protocol.WriteString(background, s)
}

func (e *encoder) begin() {
	_ = e.protocol.WriteStructBegin(background, "")
}

func (e *encoder) end() {
	_ = e.protocol.WriteFieldStop(background)
	_ = e.protocol.WriteStructEnd(background)
}
