package httpguard_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/strand/strand/httpguard"
)

func TestHosts(t *testing.T) {
	server := start(t, httpguard.Hosts{"Status.Test", "proxy.test.:443"}.Protect(echo))
	ask := func(host string) int {
		return server.Send("GET / HTTP/1.1\r\nHost: " + host + "\r\n\r\n").Reply().Status
	}
	for _, host := range []string{
		"localhost", "LocalHost.:8080", "127.0.0.1", "192.0.2.7:8080", "[::1]", "[2001:DB8::1]:80",
		"status.test", "STATUS.test.:1", "proxy.test",
	} {
		assert.Equal(t, http.StatusOK, ask(host), host)
	}
	for _, host := range []string{
		"rebound.test", "example.com", "localhost.rebound.test", "127.0.0.1.rebound.test",
		"a.status.test", "status", "*",
	} {
		assert.Equal(t, http.StatusForbidden, ask(host), host)
	}
	assert.Equal(t, http.StatusOK, server.Send("GET / HTTP/1.0\r\n\r\n").Reply().Status)

	long := server.Send("GET / HTTP/1.1\r\nHost: " + strings.Repeat("a", 100_000) + "\r\n\r\n").Reply()
	assert.Contains(t, long.Body, "Host header")
	assert.Less(t, len(long.Body), 300)

	server = start(t, httpguard.Hosts{httpguard.AnyHost}.Protect(echo))
	assert.Equal(t, http.StatusOK, ask("rebound.test"))
}

func TestAHostThatNoRequestCouldHave(t *testing.T) {
	assert.NoError(t, httpguard.Hosts{"a.test", "A_b.test.:80", "fd00::1", httpguard.AnyHost}.Check())
	for _, name := range []string{"http://a.test", "*.a.test", "a.test,b.test", "a.test b.test"} {
		assert.ErrorContains(t, httpguard.Hosts{name}.Check(), name)
	}
}
