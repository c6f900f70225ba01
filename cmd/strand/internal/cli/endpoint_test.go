package cli

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/strand/strand/broker"
	"github.com/strand/strand/internal/testkit/testenv"
)

// handlersOffLoopback returns those of serve and of broker. Nothing listens.
func handlersOffLoopback(t *testing.T) map[string]http.Handler {
	env := testenv.New(t, "empty-cluster")
	a := &app{zk: env.Addr(), cluster: "demo", timeout: time.Minute, sessionTimeout: time.Minute, log: zap.NewNop()}
	t.Cleanup(a.disconnect)
	site, err := a.site(t.Context(), secondaries{}, nil, false)
	require.NoError(t, err)

	r, err := a.meteredRouters("broker", secondaries{})
	require.NoError(t, err)
	require.NoError(t, a.startRouters(t.Context(), r))
	b, err := broker.New(r.federated, broker.WithoutCredentials())
	require.NoError(t, err)
	a.closeLater(b)
	return map[string]http.Handler{"serve": site, "broker": (&station{routers: r}).handler(t.Context(), b, false)}
}

func answerTo(handler http.Handler, r *http.Request) int {
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, r)
	return reply.Code
}

func TestOffLoopbackOnlyProbesAnswerUnderAnyName(t *testing.T) {
	for name, handler := range handlersOffLoopback(t) {
		for path, want := range map[string]int{
			"/livez": http.StatusOK, "/readyz": http.StatusOK, "/metrics": http.StatusForbidden,
		} {
			r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://balancer.test"+path, nil)
			assert.Equal(t, want, answerTo(handler, r), "%s %s", name, path)
		}
	}
}

func TestAnUncleanPathDoesNotGetRoundTheLimits(t *testing.T) {
	for name, handler := range handlersOffLoopback(t) {
		for _, path := range []string{"/a/../query/sql", "/a/../livez"} {
			r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, strings.NewReader("{}"))
			r.ContentLength = 1 << 40
			assert.Equal(t, http.StatusRequestEntityTooLarge, answerTo(handler, r), "%s %s", name, path)
		}
	}
}
