package broker_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/wire"
	"github.com/strand/strand/broker/internal/wire/wiretest"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/interop/pinotquery"
)

const howToRecord = "if that is meant, run go test -tags interop ./interop/pinotquery -run TestRecord -update"

// Each query must send what real servers were sent, and make of their replies what Java's broker answered.
func TestRepliesOfRealServersGiveJavasAnswers(t *testing.T) {
	recording, err := pinotquery.ReadRecording("testdata/replay.json.gz")
	require.NoError(t, err)
	require.NotEmpty(t, recording.Queries)

	var current atomic.Pointer[pinotquery.RecordedQuery]
	var ports []int
	for _, recordedPort := range recording.Ports {
		server := wiretest.NewServer(t, func(ctx context.Context, r wire.Request) []byte {
			recorded := current.Load()
			for _, exchange := range recorded.Exchanges {
				_, sent, err := wiretest.ReadRequest(bytes.NewReader(exchange.Request))
				if assert.NoError(t, err) && exchange.Port == recordedPort && sameRequest(r, sent) {
					return exchange.Reply[4:]
				}
			}
			t.Errorf("%s\nsends a request that was not recorded; %s", recorded.SQL, howToRecord)
			return failing(query.Invalid)(ctx, r)
		})
		ports = append(ports, server.Port())
	}
	s := &site{t: t, name: recording.Cluster, zk: helixtest.NewServer(t)}
	require.NoError(t, s.zk.Load(strings.NewReader(recording.TreeWith(ports))))
	web := httptest.NewServer(s.broker())
	defer web.Close()

	for i, recorded := range recording.Queries {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			current.Store(&recorded)
			got := answerOverHTTP(t, web, recorded.SQL)
			want := recorded.Java
			assert.False(t, got.Forwarded, recorded.SQL)
			assert.Equal(t, want.Partial, got.Partial, recorded.SQL)
			require.Equal(t, want.Codes, got.Codes, "%s\n%s", recorded.SQL, got.Message)
			if want.Codes == nil {
				assert.Equal(t, want.Names, got.Names, recorded.SQL)
				assert.Equal(t, want.Types, got.Types, recorded.SQL)
				assert.Equal(t, want.Rows, got.Rows, recorded.SQL)
			}
		})
	}
}

func answerOverHTTP(t *testing.T, web *httptest.Server, sql string) pinotquery.Answer {
	response, err := web.Client().Get(web.URL + "/query/sql?sql=" + url.QueryEscape(sql))
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
	var body bytes.Buffer
	_, err = body.ReadFrom(response.Body)
	require.NoError(t, err)
	answer, err := pinotquery.ParseAnswer(response.StatusCode, body.Bytes())
	require.NoError(t, err)
	return answer
}

// sameRequest leaves aside the ids and the time that is left.
func sameRequest(a, b wire.Request) bool {
	x, y := a.Query, b.Query
	expressions := func(q *query.Query) [][]*query.Expr {
		return [][]*query.Expr{q.Select, {q.Where}, q.GroupBy, {q.Having}, q.OrderBy}
	}
	sameClause := func(x, y []*query.Expr) bool { return slices.EqualFunc(x, y, (*query.Expr).Equal) }
	options := func(q *query.Query) map[string]string {
		lasting := maps.Clone(q.Options)
		delete(lasting, "timeoutMs")
		return lasting
	}
	segments := func(r wire.Request) []string { return slices.Sorted(slices.Values(r.Segments.Names())) }
	return x.Table == y.Table && x.Limit == y.Limit && x.Offset == y.Offset &&
		slices.EqualFunc(expressions(x), expressions(y), sameClause) &&
		maps.Equal(options(x), options(y)) &&
		slices.Equal(segments(a), segments(b))
}
