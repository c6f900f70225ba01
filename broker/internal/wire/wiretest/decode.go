package wiretest

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/wire"
	"github.com/strand/strand/routing"
)

// A node is any value of Thrift's. A nil one is a field that is absent.
type node struct {
	// value is a bool, an i32, an i64, a double or a string.
	value  query.Value
	fields map[int16]*node
	// items are a list's elements, or a map's keys and values in turn.
	items []*node
}

func (n *node) field(id int16) *node {
	if n == nil {
		return nil
	}
	return n.fields[id]
}

func (n *node) scalar() query.Value {
	if n == nil {
		return query.Value{}
	}
	return n.value
}

func (n *node) text() string {
	return n.scalar().Text()
}

func listOf[T any](n *node, convert func(*node) T) []T {
	if n == nil {
		return nil
	}
	var list []T
	for _, item := range n.items {
		list = append(list, convert(item))
	}
	return list
}

func decodeRequest(r io.Reader) (int64, wire.Request, error) {
	n, err := readNode(thrift.NewTCompactProtocolConf(thrift.NewStreamTransportR(r), nil), thrift.STRUCT)
	if err != nil {
		return 0, wire.Request{}, err
	}
	return n.field(1).scalar().Int(), wire.Request{
		Query:         queryOf(n.field(2).field(17)),
		Segments:      routing.NewSegments(listOf(n.field(3), (*node).text)...),
		Trace:         n.field(4).scalar().Bool(),
		BrokerID:      n.field(5).text(),
		Optional:      routing.NewSegments(listOf(n.field(6), (*node).text)...),
		CorrelationID: n.field(7).text(),
	}, nil
}

func queryOf(n *node) *query.Query {
	q := &query.Query{
		Table:   n.field(2).field(1).text(),
		Select:  listOf(n.field(3), exprOf),
		Where:   exprOf(n.field(4)),
		GroupBy: listOf(n.field(5), exprOf),
		OrderBy: listOf(n.field(6), exprOf),
		Having:  exprOf(n.field(7)),
		Limit:   int(n.field(8).scalar().Int()),
		Offset:  int(n.field(9).scalar().Int()),
		Options: map[string]string{},
	}
	for pair := range slices.Chunk(listOf(n.field(11), (*node).text), 2) {
		q.Options[pair[0]] = pair[1]
	}
	for pair := range slices.Chunk(listOf(n.field(13), exprOf), 2) {
		q.Overrides = append(q.Overrides, query.Override{Expr: pair[0], With: pair[1]})
	}
	return q
}

func exprOf(n *node) *query.Expr {
	if n == nil {
		return nil
	}
	switch query.Kind(n.field(1).scalar().Int()) {
	case query.Function:
		return query.Call(n.field(2).field(1).text(), listOf(n.field(2).field(2), exprOf)...)
	case query.Identifier:
		return query.Ident(n.field(4).field(1).text())
	default:
		return query.Lit(literalOf(n.field(3)))
	}
}

func literalOf(union *node) query.Value {
	arrays := map[int16]query.Type{
		12: query.IntArray, 13: query.LongArray, 15: query.DoubleArray, 16: query.StringArray,
	}
	for id, n := range union.fields {
		switch id {
		case 1, 4, 5, 6, 7:
			return n.value
		case 8:
			return query.TextValue(query.Bytes, n.text())
		case 10:
			digits, _ := datatable.Decimal([]byte(n.text()))
			return query.TextValue(query.BigDecimal, digits)
		case 11:
			return floatOf(n)
		case 14:
			return query.ArrayValue(query.FloatArray, listOf(n, floatOf))
		case 12, 13, 15, 16:
			return query.ArrayValue(arrays[id], listOf(n, (*node).scalar))
		}
	}
	return query.Value{}
}

func floatOf(n *node) query.Value {
	return query.FloatValue(math.Float32frombits(uint32(n.value.Int())))
}

func readNode(p thrift.TProtocol, typ thrift.TType) (*node, error) {
	ctx := context.Background()
	switch typ {
	case thrift.BOOL:
		b, err := p.ReadBool(ctx)
		return &node{value: query.BoolValue(b)}, err
	case thrift.I32:
		n, err := p.ReadI32(ctx)
		return &node{value: query.IntValue(n)}, err
	case thrift.I64:
		n, err := p.ReadI64(ctx)
		return &node{value: query.LongValue(n)}, err
	case thrift.DOUBLE:
		f, err := p.ReadDouble(ctx)
		return &node{value: query.DoubleValue(f)}, err
	case thrift.STRING:
		s, err := p.ReadString(ctx)
		return &node{value: query.StringValue(s)}, err
	case thrift.LIST:
		element, size, err := p.ReadListBegin(ctx)
		if err != nil {
			return nil, err
		}
		return readItems(p, element, size)
	case thrift.MAP:
		// In each of Pinot's maps the values have the type of the keys.
		key, _, size, err := p.ReadMapBegin(ctx)
		if err != nil {
			return nil, err
		}
		return readItems(p, key, 2*size)
	case thrift.STRUCT:
		return readStruct(ctx, p)
	default:
		return nil, fmt.Errorf("a request has no value of the type %v", typ)
	}
}

func readItems(p thrift.TProtocol, typ thrift.TType, size int) (*node, error) {
	n := new(node)
	for range size {
		item, err := readNode(p, typ)
		if err != nil {
			return nil, err
		}
		n.items = append(n.items, item)
	}
	return n, nil
}

func readStruct(ctx context.Context, p thrift.TProtocol) (*node, error) {
	if _, err := p.ReadStructBegin(ctx); err != nil {
		return nil, err
	}
	n := &node{fields: map[int16]*node{}}
	for {
		_, typ, id, err := p.ReadFieldBegin(ctx)
		if err != nil {
			return nil, err
		}
		if typ == thrift.STOP {
			return n, p.ReadStructEnd(ctx)
		}
		if n.fields[id], err = readNode(p, typ); err != nil {
			return nil, err
		}
	}
}
