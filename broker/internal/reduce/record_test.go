//go:build interop

package reduce_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/reduce"
	"github.com/strand/strand/broker/internal/wire"
	"github.com/strand/strand/routing"
)

// TestRecord writes the recordings anew. Start the clusters of interop/pinotquery/hold,
// and set PINOT_RECORD to the addresses of west's broker and two servers, with spaces between.
func TestRecord(t *testing.T) {
	addresses := strings.Fields(os.Getenv("PINOT_RECORD"))
	if len(addresses) == 0 {
		t.Skip("PINOT_RECORD is not set")
	}
	text, err := os.ReadFile("testdata/queries.sql")
	require.NoError(t, err)

	var all []recording
	for line := range strings.Lines(string(text)) {
		r := recording{SQL: strings.TrimSpace(line)}
		if r.SQL == "" || strings.HasPrefix(r.SQL, "--") {
			continue
		}
		response, err := http.Get("http://" + addresses[0] + "/query/sql?sql=" + url.QueryEscape(r.SQL))
		require.NoError(t, err)
		require.NoError(t, json.NewDecoder(response.Body).Decode(&r.Answer))
		require.NoError(t, response.Body.Close())

		q := parse(t, r.SQL)
		if _, literal := reduce.Literals(q); !literal && !strings.Contains(r.SQL, "WHERE false") {
			for _, server := range addresses[1:] {
				r.Replies = append(r.Replies, overhear(t, server, *newReducer(t, r.SQL).ServerQuery()))
			}
		}
		all = append(all, r)
	}

	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	encoder := json.NewEncoder(packer)
	encoder.SetEscapeHTML(false)
	require.NoError(t, encoder.Encode(all))
	require.NoError(t, packer.Close())
	require.NoError(t, os.WriteFile(recordings, packed.Bytes(), 0o644))
}

// overhear returns the bytes of a server's reply for the segments that it has.
func overhear(t *testing.T, address string, q query.Query) []byte {
	relay, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer relay.Close()
	server, err := net.Dial("tcp", address)
	require.NoError(t, err)

	var heard bytes.Buffer
	var relaying errgroup.Group
	relaying.Go(func() error {
		client, err := relay.Accept()
		if err != nil {
			return err
		}
		relaying.Go(func() error {
			defer client.Close()
			_, err := io.Copy(client, io.TeeReader(server, &heard))
			return err
		})
		defer server.Close()
		_, err = io.Copy(server, client)
		return err
	})

	q.Table = "plain_OFFLINE"
	segments := routing.NewSegments("plain_0", "plain_1", "plain_2", "plain_3", "plain_4", "plain_5")
	pool := wire.NewPool(wire.Config{})
	table, err := pool.Query(t.Context(), relay.Addr().String(), wire.Request{Query: &q, Optional: segments})
	pool.Close()
	require.NoError(t, err)
	require.Empty(t, table.Exceptions)
	require.ErrorIs(t, relaying.Wait(), net.ErrClosed)
	const frameLength = 4
	return heard.Bytes()[frameLength:]
}
