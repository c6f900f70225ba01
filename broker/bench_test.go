package broker_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/datatable/datatabletest"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/wire"
)

// BenchmarkHTTP includes the client and two stand-in servers, which do little.
func BenchmarkHTTP(b *testing.B) {
	sorted := datatabletest.Reply{Columns: []query.Column{{Type: query.Int}, {Type: query.String}, {Type: query.Int}}}
	for i := range int32(10_000) {
		app := query.StringValue(fmt.Sprint("app", i*7919%10_000))
		sorted.Rows = append(sorted.Rows, []query.Value{query.IntValue(i), app, query.IntValue(20_000 + i%100)})
	}
	for _, c := range []struct {
		name, sql string
		reply     []byte
	}{
		{"count", countLogs, countOf(2).Bytes()},
		{"sorted", "SELECT userId, app, day FROM logs ORDER BY userId LIMIT 10000", sorted.Bytes()},
	} {
		b.Run(c.name, func(b *testing.B) {
			east := newSite(b, "east")
			east.bothDo(func(context.Context, wire.Request) []byte { return c.reply })
			web := httptest.NewServer(east.broker())
			defer web.Close()
			b.ReportAllocs()
			for b.Loop() {
				body := strings.NewReader(`{"sql":"` + c.sql + `"}`)
				response, err := http.Post(web.URL+"/query/sql", "application/json", body)
				require.NoError(b, err)
				_, err = io.Copy(io.Discard, response.Body)
				require.NoError(b, err)
				require.NoError(b, response.Body.Close())
				require.Equal(b, "-1", response.Header.Get("X-Pinot-Error-Code"))
				east.requests()
			}
		})
	}
}
