package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/helixtest"
)

// asNode makes the test binary the service, so that a test can kill it.
const asNode = "DATASERVICE_NODE"

func TestMain(m *testing.M) {
	if os.Getenv(asNode) != "" {
		main()
		return
	}
	goleak.VerifyTestMain(m)
}

type node struct {
	*exec.Cmd
	url string
}

func startNode(t *testing.T, zk, dir string) node {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-zk", zk, "-data", dir, "-session-timeout", "2s")
	cmd.Env, cmd.Stderr = append(os.Environ(), asNode+"=1"), os.Stderr
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	return node{cmd, strings.TrimSpace(strings.TrimPrefix(line, "serving on "))}
}

// request retries through a fail-over, and returns the body and who gave it.
func (n node) request(t *testing.T, method, key, value string, status int) (body, from string) {
	t.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		request, err := http.NewRequest(method, n.url+"/"+key, strings.NewReader(value))
		require.NoError(t, err)
		response, err := client.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.Equal(t, status, response.StatusCode, "%s", text)
		body, from = string(text), "http://"+response.Request.URL.Host
	}, time.Minute, 5*time.Millisecond)
	return body, from
}

func TestFailOver(t *testing.T) {
	const keys = 24
	server, dir := helixtest.NewServer(t), t.TempDir()
	first, second := startNode(t, server.Addr(), dir), startNode(t, server.Addr(), dir)
	write := func(n node, value string) {
		for i := range keys {
			n.request(t, http.MethodPut, fmt.Sprint("key", i), fmt.Sprint(value, i), http.StatusNoContent)
		}
	}
	read := func(n node, value string) map[string]bool {
		servers := map[string]bool{}
		for i := range keys {
			body, from := n.request(t, http.MethodGet, fmt.Sprint("key", i), "", http.StatusOK)
			require.Equal(t, fmt.Sprint(value, i), body)
			servers[from] = true
		}
		return servers
	}
	write(first, "old")
	for deadline := time.Now().Add(time.Minute); len(read(second, "old")) < 2; {
		require.True(t, time.Now().Before(deadline), "both nodes should come to lead")
	}

	require.NoError(t, first.Process.Kill()) // It was the controller too.
	assert.Equal(t, map[string]bool{second.url: true}, read(second, "old"))
	write(second, "new")

	server.Stop()
	second.request(t, http.MethodPut, "unleased", "", http.StatusServiceUnavailable)
	require.NoError(t, server.Restart())
	second.request(t, http.MethodGet, "absent", "", http.StatusNotFound)
	second.request(t, http.MethodPut, "large", strings.Repeat("x", maxValue+1), http.StatusBadRequest)

	third := startNode(t, server.Addr(), dir)
	require.NoError(t, second.Process.Signal(syscall.SIGTERM))
	require.NoError(t, second.Wait())
	read(third, "new")
}

func TestDeposedLeaderIsFenced(t *testing.T) {
	dir := t.TempDir()
	open := func(token int64) *shard {
		s, err := openShard(dir, "kv_0", token)
		require.NoError(t, err)
		t.Cleanup(s.close)
		return s
	}
	deposed := open(9)
	require.NoError(t, deposed.put("key", []byte("acknowledged")))
	_, err := deposed.log.WriteString(`{"Key":"a2`)
	require.NoError(t, err)
	heir := open(10)
	// Its lease may still be valid, if an operator deleted its live node.
	assert.ErrorContains(t, deposed.put("key", []byte("too late")), "later leader")

	// A successor that is still reading the log counts too.
	require.NoError(t, os.WriteFile(filepath.Join(dir, "kv_0", "00000000000000000011.log.new"), nil, 0o600))
	assert.ErrorContains(t, heir.put("other", nil), "later leader")

	open(12)
	value, _ := open(12).get("key")
	assert.Equal(t, "acknowledged", string(value))
	_, err = openShard(dir, "kv_0", 10)
	assert.ErrorContains(t, err, "later leader")
}

func TestAddressWithoutAHostIsRefused(t *testing.T) {
	err := run(helixtest.NewServer(t).Addr(), "demo", ":0", t.TempDir(), time.Second)
	assert.ErrorContains(t, err, "no host")
}
