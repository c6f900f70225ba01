package broker_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker"
	"github.com/strand/strand/internal/testkit/pipeserver"
	"github.com/strand/strand/routing"
)

// serveOnPipes has a server with no limits of its own, as a program's may be.
func serveOnPipes(t *testing.T, opts ...broker.Option) *pipeserver.Server {
	b, err := broker.New(new(routing.ClusterRouter), opts...)
	require.NoError(t, err)
	t.Cleanup(func() { b.Close() })
	return pipeserver.Start(t, &http.Server{Handler: b})
}

const postHeader = "POST /query/sql HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100000\r\n\r\n"

func TestABodyThatNeverComesIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		reply := serveOnPipes(t).Send(postHeader).Reply()
		assert.Equal(t, http.StatusRequestTimeout, reply.Status)
		assert.Contains(t, reply.Body, "the request's body paused")
		assert.Equal(t, 5*time.Second, time.Since(began))

		stranger := serveOnPipes(t, broker.WithAuthenticator(basicUsers)).Send(postHeader)
		assert.Equal(t, http.StatusUnauthorized, stranger.Reply().Status)
	})
}

func TestBodiesCountTowardTheMemoryLimitAsTheyArrive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := serveOnPipes(t, broker.WithMemoryLimit(1000, 150_000))
		first := server.Send(postHeader + strings.Repeat(" ", 99_999))
		synctest.Wait()
		whole := postHeader + strings.Repeat(" ", 100_000)
		refusal := server.Send(whole).Reply()
		assert.Equal(t, http.StatusServiceUnavailable, refusal.Status)
		assert.Equal(t, "245", refusal.Header.Get("X-Pinot-Error-Code"))

		require.NoError(t, first.Close())
		synctest.Wait()
		assert.Contains(t, server.Send(whole).Reply().Body, "not a JSON object")
	})
}

func TestARefusalDoesNotRepeatALongRequest(t *testing.T) {
	b := newSite(t, "east").broker()
	long := strings.Repeat("\x01x", 20_000)
	sql := func(text string) string { return "GET /query/sql?sql=" + url.QueryEscape(text) }
	for name, line := range map[string]string{
		"table":    sql(`SELECT a FROM "` + long + `"`),
		"column":   sql(`SELECT "` + long + `" FROM logs`),
		"syntax":   sql(`SELECT a FROM logs LIMIT '` + long + `'`),
		"timeout":  sql(`SET timeoutMs='` + long + `'; ` + countLogs),
		"options":  sql(countLogs) + "&queryOptions=" + url.QueryEscape(long),
		"no route": "GET /" + url.PathEscape(long),
		"cancel":   "DELETE /query/" + url.PathEscape(long),
	} {
		assert.Less(t, len(b.serve(t, line, "").body), 5000, name)
	}
}
