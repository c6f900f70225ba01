package httpguard_test

import (
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/strand/strand/httpguard"
	"github.com/strand/strand/internal/testkit/pipeserver"
)

func TestAQueueRefusesWhatItCannotServeSoon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var worked atomic.Int32
		server := start(t, httpguard.NewQueue(2).Protect(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			worked.Add(1)
			time.Sleep(600 * time.Millisecond)
			w.WriteHeader(http.StatusAccepted)
		})))
		var clients []*pipeserver.Client
		for range 2 + 256 {
			clients = append(clients, server.Send(request("GET /")))
			synctest.Wait()
		}
		began := time.Now()
		refusal := server.Send(request("GET /")).Reply()
		assert.Zero(t, time.Since(began))
		assert.Equal(t, http.StatusServiceUnavailable, refusal.Status)
		assert.Equal(t, "2", refusal.Header.Get("Retry-After"))
		assert.Contains(t, refusal.Body, "busy")

		assert.NoError(t, clients[2].Close()) // It has gone, so the next has its turn.
		for _, client := range clients[5:] {
			assert.Equal(t, http.StatusServiceUnavailable, client.Reply().Status)
		}
		assert.Equal(t, time.Second, time.Since(began))
		for _, i := range []int{0, 1, 3, 4} {
			assert.Equal(t, http.StatusAccepted, clients[i].Reply().Status)
		}
		assert.Equal(t, int32(4), worked.Load())
	})
}

func TestSlowReadersKeepNoTurnAndLittleMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		page := make([]byte, 1<<20)
		large := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(page) })
		server := start(t, httpguard.Limits{}.Protect(httpguard.NewQueue(1).Protect(large)))
		var clients []*pipeserver.Client
		for range 20 {
			clients = append(clients, server.Send(request("GET /")))
			synctest.Wait()
		}
		for _, oldest := range clients[:4] {
			assert.Zero(t, oldest.Drain())
		}
		for _, newer := range clients[4:] {
			assert.Len(t, newer.Reply().Body, len(page))
		}
	})
}

func TestAPanicGivesItsTurnBack(t *testing.T) {
	abort := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	queue := httpguard.NewQueue(1)
	start(t, queue.Protect(abort)).Send(request("GET /")).Drain()
	assert.Equal(t, http.StatusOK, start(t, queue.Protect(echo)).Send(request("GET /")).Reply().Status)
}
