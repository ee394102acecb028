package admissionextension

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"go.opentelemetry.io/collector/extension/extensionmiddleware"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/streams"
)

const (
	// longestWait ends a wait in line before the sender gives up, which HTTP does not tell while a body is unread.
	longestWait = 3 * time.Second
	// longestLinger is how long a refused sender may go on writing.
	longestLinger = 10 * time.Second
)

var _ extensionmiddleware.HTTPServer = (*gate)(nil)

// GetHTTPHandler implements extensionmiddleware.HTTPServer.
func (g *gate) GetHTTPHandler(context.Context) (extensionmiddleware.WrapHTTPHandlerFunc, error) {
	return func(_ context.Context, next http.Handler) (http.Handler, error) {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { g.serve(w, r, next) }), nil
	}, nil
}

func (g *gate) serve(w http.ResponseWriter, r *http.Request, next http.Handler) {
	var v *visit
	if !g.refuses(r.Context()) {
		ctx, cancel := context.WithTimeout(r.Context(), longestWait)
		v = g.enter(ctx, r.ContentLength)
		cancel()
	}
	if v == nil {
		refuseUnread(w, r)
		return
	}
	answer := &watchedAnswer{ResponseWriter: w}
	defer func() { v.leave(answer.status == http.StatusServiceUnavailable) }()
	r.Body = &measuredBody{ReadCloser: r.Body, visit: v}
	next.ServeHTTP(answer, r)
}

// watchedAnswer keeps the status of an answer.
type watchedAnswer struct {
	http.ResponseWriter
	status int
}

func (a *watchedAnswer) WriteHeader(status int) {
	a.status = status
	a.ResponseWriter.WriteHeader(status)
}

// Unwrap serves http.ResponseController.
func (a *watchedAnswer) Unwrap() http.ResponseWriter { return a.ResponseWriter }

// refuseUnread answers 503 without decompressing the body, which would take the CPU from the admitted requests.
//
// The server would close an HTTP/1 connection with a large body unread. A sender that is still writing would then see
// a broken connection instead of the answer, and not all of them retry that. So the sender gets to hang up first.
func refuseUnread(w http.ResponseWriter, r *http.Request) {
	if r.ProtoMajor == 1 {
		w.Header().Set("Connection", "close")
	}
	streams.Refuse(w, r, http.StatusServiceUnavailable, overloaded.Code(), overloaded.Message())
	controller := http.NewResponseController(w)
	_ = controller.Flush() // The sender may have gone.
	connection, _, err := controller.Hijack()
	if err != nil {
		return // HTTP/2 can end a request whose body is unread.
	}
	defer connection.Close()
	_ = connection.SetReadDeadline(time.Now().Add(longestLinger))
	_, _ = io.Copy(io.Discard, connection)
}

// measuredBody tells a visit its size. The receiver's middlewares see a body after its decompression.
type measuredBody struct {
	io.ReadCloser
	visit *visit
	size  int64
}

func (b *measuredBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	b.size += int64(n)
	if errors.Is(err, io.EOF) {
		b.visit.wasRead(b.size)
	}
	return n, err
}
