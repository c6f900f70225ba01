package httpguard

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

const (
	// headerPatience is how long a client may take to send a request's header.
	headerPatience = 10 * time.Second
	// stallPatience is how long a body may pause, or take to begin.
	stallPatience = 5 * time.Second
	// transferPatience is how long a client may take to send a whole request, and to read a reply.
	transferPatience = time.Minute
	// idlePatience is how long a connection is kept between requests.
	idlePatience = time.Minute
	// refusalLinger is how long a refused body is still taken. Closing a connection with
	// unread bytes resets it, and the client may then never see the refusal.
	refusalLinger = time.Second

	defaultURL = 4 << 10
)

// NewServer returns a server that gives a client 10 seconds for a request's header of up to
// 1 MiB, a minute for the whole request, and a minute between requests. It does not limit the
// time that a handler takes.
func NewServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: headerPatience,
		ReadTimeout:       transferPatience,
		IdleTimeout:       idlePatience,
	}
}

// Limits are the sizes that a request may have, in bytes.
type Limits struct {
	// URL is that of the path and the query together. Zero stands for 4 KiB.
	URL int
	// Body is zero for a handler that takes none.
	Body int64
}

// Protect answers a URL that is too long with status 414, and a body with 413. Reading a body
// of no declared length fails with an [*http.MaxBytesError] instead. Reading one that pauses
// for 5 seconds, or takes a minute, fails with [os.ErrDeadlineExceeded].
//
// The handler may take as long as it needs. From its first write, the client has a minute
// to read the reply.
func (l Limits) Protect(next http.Handler) http.Handler {
	longestURL := cmp.Or(l.URL, defaultURL)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := &timedWriter{ResponseWriter: w}
		switch {
		case len(r.URL.Path)+len(r.URL.RawQuery) > longestURL:
			refuse(reply, r, http.StatusRequestURITooLong,
				"the URL with its query string is longer than the limit of %d bytes", longestURL)
		case r.ContentLength == 0:
			next.ServeHTTP(reply, r)
		case l.Body == 0:
			refuse(reply, r, http.StatusRequestEntityTooLarge, "the request has a body, and this address takes none")
		case r.ContentLength > l.Body:
			refuse(reply, r, http.StatusRequestEntityTooLarge,
				"the request is longer than the limit of %d bytes", l.Body)
		default:
			limited := *r
			limited.Body = http.MaxBytesReader(w, newTimedBody(w, r.Body), l.Body)
			next.ServeHTTP(reply, &limited)
		}
	})
}

// refuse answers at once. The server would otherwise first wait for the request's body.
func refuse(w http.ResponseWriter, r *http.Request, status int, format string, args ...any) {
	if r.ContentLength != 0 {
		w.Header().Set("Connection", "close")
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(refusalLinger))
	}
	http.Error(w, fmt.Sprintf(format, args...), status)
}

// A timedBody moves the connection's deadline on as a body arrives. Here and elsewhere,
// setting a deadline fails only where there is no connection to wait for.
type timedBody struct {
	io.ReadCloser
	connection *http.ResponseController
	due        time.Time
	// ended stops the deadlines. The server then reads the connection to notice a client that
	// leaves, and a deadline would cancel the request.
	ended bool
}

func newTimedBody(w http.ResponseWriter, body io.ReadCloser) *timedBody {
	b := &timedBody{ReadCloser: body, connection: http.NewResponseController(w), due: time.Now().Add(transferPatience)}
	b.extend() // The server waits even for a body that the handler does not read.
	return b
}

func (b *timedBody) extend() {
	_ = b.connection.SetReadDeadline(time.Now().Add(min(stallPatience, time.Until(b.due))))
}

func (b *timedBody) Read(p []byte) (int, error) {
	if !b.ended {
		b.extend()
	}
	n, err := b.ReadCloser.Read(p)
	b.ended = err != nil
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("the request's body paused for %v, or took over %v: %w",
			stallPatience, transferPatience, os.ErrDeadlineExceeded)
	}
	return n, err
}

// A timedWriter starts the client's time to read when the reply begins.
type timedWriter struct {
	http.ResponseWriter
	begun bool
}

func (w *timedWriter) begin() {
	if !w.begun {
		w.begun = true
		_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(transferPatience))
	}
}

func (w *timedWriter) WriteHeader(status int) {
	w.begin()
	w.ResponseWriter.WriteHeader(status)
}

func (w *timedWriter) Write(p []byte) (int, error) {
	w.begin()
	return w.ResponseWriter.Write(p)
}

// Unwrap is for [http.ResponseController].
func (w *timedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
