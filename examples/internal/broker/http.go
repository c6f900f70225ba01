package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/httpguard"
	"github.com/strand/strand/routing"
)

const maxRequest = 1 << 20

// A Refusal is the reply to a request that has no answer.
type Refusal struct {
	Error string `json:"error"`
	// Needs and Blockers are set if the gate refused.
	Needs    string    `json:"needs,omitempty"`
	Blockers []Blocker `json:"blockers,omitempty"`
}

// A Blocker is a server that cannot run a query, or something about its whole cluster.
type Blocker struct {
	Cluster  string `json:"cluster"`
	Instance string `json:"instance,omitempty"`
	Revision int    `json:"revision"`
	Reason   string `json:"reason"`
}

// Handler serves POST /query. It takes a [Request] as JSON, and replies with an
// [Answer], partial or not, or with an error status and a [Refusal].
func (b *Broker) Handler(timeout time.Duration) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /query", func(w http.ResponseWriter, r *http.Request) {
		var req Request
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&req); err != nil {
			refuse(w, fmt.Errorf("%w: want a query as a JSON object of at most 1 MiB: %w", helix.ErrInvalid, err))
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), timeout)
		defer cancel()
		answer, err := b.Query(ctx, req)
		if err != nil {
			refuse(w, err)
			return
		}
		reply(w, http.StatusOK, answer)
	})
	return httpguard.Limits{Body: maxRequest}.Protect(mux)
}

func refuse(w http.ResponseWriter, err error) {
	status := http.StatusServiceUnavailable
	refusal := Refusal{Error: err.Error()}
	unmet, gated := errors.AsType[*capability.UnmetError](err)
	switch {
	case gated:
		status = http.StatusConflict
		refusal.Needs = unmet.Need.String()
		for _, m := range unmet.Blockers {
			blocker := Blocker{Cluster: m.Cluster, Instance: m.Instance, Revision: m.Revision, Reason: m.Why()}
			refusal.Blockers = append(refusal.Blockers, blocker)
		}
	case errors.Is(err, helix.ErrUnavailable): // Whatever its cause, the request is not to blame.
	case errors.Is(err, federation.ErrSchemaMismatch):
		status = http.StatusConflict
	case errors.Is(err, routing.ErrNoTable):
		status = http.StatusNotFound
	case errors.Is(err, helix.ErrInvalid):
		status = http.StatusBadRequest
	}
	reply(w, status, refusal)
}

func reply[Body Refusal | *Answer](w http.ResponseWriter, status int, body Body) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The caller sees a reply that is cut short.
}
