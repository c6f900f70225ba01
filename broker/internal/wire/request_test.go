package wire

import (
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/routing"
)

func TestARequestHasTheBytesThatAServerAnswered(t *testing.T) {
	const answered = "" +
		"000000b9160e1c2c180e6576656e74735f4f46464c494e4500fc2c180e6576656e74735f4f46464c494e4500193c1502" +
		"3c180773657276696365000015041c1805636f756e74191c15023c18012a0000000015041c1803617667191c15023c18" +
		"03717479000000001c15041c1806455155414c53192c15023c180773657276696365000015002c780361706900000000" +
		"191c15023c180773657276696365000035143b0000001918086576656e74735f30280942726f6b65725f676f00"
	service := query.Ident("service")
	request := &Request{
		Query: &query.Query{
			Table: "events_OFFLINE",
			Select: []*query.Expr{
				service, query.Call("count", query.Ident("*")), query.Call("avg", query.Ident("qty")),
			},
			Where:   query.Call("EQUALS", service, query.Lit(query.StringValue("api"))),
			GroupBy: []*query.Expr{service},
			Limit:   10,
		},
		Segments: routing.NewSegments("events_0"),
		BrokerID: "Broker_go",
	}
	e := encoders.Get().(*encoder)
	frame, err := e.frame(7, request)
	require.NoError(t, err)
	assert.Equal(t, answered, hex.EncodeToString(frame))
	assert.Zero(t, testing.AllocsPerRun(10, func() { _, _ = e.frame(7, request) }))
}
