package httpguard_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/httpguard"
	"github.com/strand/strand/internal/testkit/pipeserver"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T, handler http.Handler) *pipeserver.Server {
	return pipeserver.Start(t, httpguard.NewServer(handler))
}

func request(line string, headers ...string) string {
	return strings.Join(append([]string{line + " HTTP/1.1", "Host: localhost"}, headers...), "\r\n") + "\r\n\r\n"
}

// echo answers with the request's body, or with why that cannot be read.
var echo = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_, _ = w.Write(body)
})

func TestRequestsThatAreRefused(t *testing.T) {
	const chunked = "Transfer-Encoding: chunked"
	for name, c := range map[string]struct {
		body    int64
		request string
		status  int
		why     string
		after   time.Duration
	}{
		"long query":   {0, request("GET /?" + strings.Repeat("a", 900_000)), 414, "4096 bytes", 0},
		"long path":    {0, request("GET /" + strings.Repeat("a", 5000)), 414, "4096 bytes", 0},
		"unasked body": {0, request("GET /", "Content-Length: 5"), 413, "takes none", 0},
		"in chunks":    {0, request("GET /", chunked), 413, "takes none", 0},
		"long body":    {4, request("POST /", "Content-Length: 5"), 413, "4 bytes", 0},
		"long chunk":   {4, request("POST /", chunked) + "5\r\n12345\r\n", 400, "too large", 0},
		"no body":      {9, request("POST /", "Content-Length: 5"), 400, "paused for 5s", 5 * time.Second},
		"half a body":  {9, request("POST /", "Content-Length: 5") + "12", 400, "paused for 5s", 5 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				client := start(t, httpguard.Limits{Body: c.body}.Protect(echo)).Send(c.request)
				reply := client.Reply()
				assert.Equal(t, c.status, reply.Status)
				assert.Contains(t, reply.Body, c.why)
				assert.Less(t, len(reply.Body), 200)
				assert.Equal(t, c.after, time.Since(began))
				if c.status != http.StatusRequestURITooLong {
					client.Drain()
					assert.Less(t, time.Since(began), 6*time.Second, "the connection is closed")
				}
				time.Sleep(time.Second) // The server pauses before it closes some connections.
			})
		})
	}
}

func TestABodyThatIsNotReadIsNotAwaitedForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		server := start(t, httpguard.Limits{Body: 9}.Protect(http.NotFoundHandler()))
		assert.Positive(t, server.Send(request("POST /", "Content-Length: 5")).Drain())
		assert.Equal(t, 5*time.Second, time.Since(began))
	})
}

func TestABodyMayComeSlowlyForAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := start(t, httpguard.Limits{Body: 99}.Protect(echo))
		for length, status := range map[string]int{"14": http.StatusOK, "15": http.StatusBadRequest} {
			began := time.Now()
			client := server.Send(request("POST /", "Content-Length: "+length))
			for range 14 {
				time.Sleep(4 * time.Second)
				_, err := io.WriteString(client, "a")
				require.NoError(t, err)
			}
			assert.Equal(t, status, client.Reply().Status)
			assert.LessOrEqual(t, time.Since(began), time.Minute)
		}
	})
}

func TestAHandlerMayTakeLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			_, _ = r.Body.Read(make([]byte, 1))
			time.Sleep(time.Hour)
			assert.NoError(t, r.Context().Err())
			_, _ = w.Write(body)
		})
		server := start(t, httpguard.Limits{Body: 9}.Protect(slow))
		assert.Equal(t, "12345", server.Send(request("POST /", "Content-Length: 5")+"12345").Reply().Body)
		assert.Equal(t, http.StatusOK, server.Send(request("GET /")).Reply().Status)
	})
}

func TestAClientThatStallsLosesItsConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		server := start(t, httpguard.Limits{}.Protect(echo))
		server.Send("GET / HTTP/1.1\r\n").Drain()
		assert.Equal(t, 10*time.Second, time.Since(began))

		deaf := server.Send(request("GET /"))
		time.Sleep(time.Minute + time.Second)
		assert.Zero(t, deaf.Drain())
	})
}
