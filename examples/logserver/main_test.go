package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/examples/internal/ingest"
	"github.com/strand/strand/examples/internal/logs"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestServesItsSegmentsAndLeaves(t *testing.T) {
	c := helixtest.NewCluster(t)
	*zk = c.Server().Addr()
	*cluster = "test"
	*storage = t.TempDir()
	*listen = "127.0.0.1:0"
	*id = "Server_1"
	*notice = 0
	require.NoError(t, c.Admin().AddInstance(t.Context(), "Server_1"))
	records := []logs.Record{{Time: 1, Level: "INFO"}}
	require.NoError(t, ingest.Table(t.Context(), c.Admin(), logs.Storage(*storage), "logs", records))

	ctx, interrupt := context.WithTimeout(t.Context(), time.Minute)
	defer interrupt()
	output, out := io.Pipe()
	go func() { out.CloseWithError(run(ctx, out)) }()
	var addr string
	_, err := fmt.Fscanf(output, "ready: Server_1 on %s\n", &addr)
	require.NoError(t, err)

	response, err := http.Post("http://"+addr+"/scan", "application/json",
		strings.NewReader(`{"table":"logs_OFFLINE","segments":["logs_0","logs_9"],"query":{"groupBy":"level"}}`))
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.JSONEq(t, `{"matched":1,"groups":{"INFO":{"count":1}},"missing":["logs_9"]}`, string(body))

	interrupt()
	_, err = io.ReadAll(output)
	require.NoError(t, err)
	assert.Empty(t, c.Server().Children("/test/LIVEINSTANCES"))
}

func TestRefusesAnUnknownCluster(t *testing.T) {
	*zk, *cluster, *storage, *listen = helixtest.NewServer(t).Addr(), "absent", t.TempDir(), "127.0.0.1:0"
	assert.ErrorIs(t, run(t.Context(), io.Discard), helix.ErrNoCluster)
}
